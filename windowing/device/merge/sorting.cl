/* Step 3 for one operand whose inner list does not rise: makes a key for each place that shows an
 * entry, sorts those, and notes the slot that each came from. The host defines REPEATS if the list
 * has an item twice.
 *
 * A line has as many buckets as slots, for equal ranges of its places. A counting sort brings each
 * key to its bucket, and there it counts the lower keys. That is few steps, unless the line's
 * places crowd together. */

/* One work-item follows all places of an item, so an item with more makes the block overflow. */
#define MOST_REPEATS 32

INLINE key place_mask(const block *b) { return (key)-1 >> (8 * sizeof(key) - b->place_bits); }

INLINE __local uint *bucket_of(const block *b, key own, float scale) {
  const __local ushort *bounds = b->space->starts + (uint)(own >> b->place_bits);
  const uint length = bounds[1] - bounds[0];
  const float share = (float)(uint)(own & place_mask(b)) * scale;
  return b->space->buckets + bounds[0] + min((uint)(share * length), length - 1);
}

/* The key of another place that shows the same entry, or after the last of them an even one. */
INLINE key next_repeat(const block *b, const __global long *tables, key own) {
  const __local spw_merge_axis *axis = &b->space->patterns->window.inner;
  const __global uint *next = (const __global uint *)(tables + axis->buckets) + axis->bucket_count;
  return REPEATS ? (own & ~place_mask(b)) | next[(own & place_mask(b)) >> 1] : 0;
}

/* Turns the buckets' counts into their ends, and returns the total. */
INLINE uint sum_buckets(const block *b) {
  __local uint *own = b->space->buckets + work_item() * ITEMS;
  uint held = 0;
  FOR_PADDED(i, b->size + 1, ITEMS) { held += own[i]; }
  const group_sum sum = group_scan(&b->space->scans[0], held);
  uint end = sum.before;
  FOR_PADDED(i, b->size + 1, ITEMS) { own[i] = end += own[i]; }
  if (work_item() == 0) {
    b->space->buckets[CAPACITY] = sum.total;
  }
  local_barrier();
  return sum.total;
}

/* Sets the block's size, and sorts nothing if that exceeds the capacity. */
INLINE void sort_lines(block *b, const __global long *tables, position width) {
  __local key *keys = b->keys + work_item();
  const int count = own_entries(b->size);
  const float scale = native_divide(0.5f, (float)width);
  key own[ITEMS];
  FOR_PADDED(i, b->size + 1, ITEMS) { (b->space->buckets + work_item())[i * GROUP] = 0; }
  FOR_PADDED(i, count, ITEMS) { own[i] = i < count ? keys[i * GROUP] : 0; }
  local_barrier();
  FOR_PADDED(i, count, ITEMS) {
    key shown = own[i];
#pragma unroll 1
    for (int repeats = 0; (shown & 1) != 0 && repeats <= MOST_REPEATS; repeats++) {
      atomic_add(bucket_of(b, shown, scale), repeats < MOST_REPEATS ? 1 : CAPACITY);
      shown = next_repeat(b, tables, shown);
    }
  }
  local_barrier();
  b->size = sum_buckets(b);
  const bool fits = b->size <= CAPACITY;

  /* Filling each bucket from its end leaves its start. */
  FOR_PADDED(i, count, ITEMS) {
#pragma unroll 1
    for (key shown = fits ? own[i] : 0; shown & 1; shown = next_repeat(b, tables, shown)) {
      const uint at = atomic_add(bucket_of(b, shown, scale), UINT_MAX) - 1;
      b->keys[at] = shown;
      b->slots[at] = work_item() + i * GROUP;
    }
  }
  local_barrier();
  const int held = fits ? own_entries(b->size) : 0;
  uint moves[ITEMS]; /* a key's rank, and in the high half its slot */
  FOR_ITEMS(i, held, ITEMS) {
    own[i] = keys[i * GROUP];
    const __local uint *bucket = bucket_of(b, own[i], scale);
    moves[i] = bucket[0] | (uint)(b->slots + work_item())[i * GROUP] << 16;
#pragma unroll 1
    for (uint k = bucket[0]; k < bucket[1]; k++) {
      moves[i] += b->keys[k] < own[i];
    }
  }
  local_barrier();
  FOR_PADDED(i, held, ITEMS) {
    if (i < held) {
      b->keys[moves[i] & 0xffff] = own[i];
      b->slots[moves[i] & 0xffff] = moves[i] >> 16;
    } else {
      keys[i * GROUP] = NO_KEY;
    }
  }
  local_barrier();
}
