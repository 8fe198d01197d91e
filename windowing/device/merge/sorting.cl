/* Step 3 for one operand whose inner list does not rise: sorts the keys that show, leaves out the
 * others, and notes the slot that each came from.
 *
 * A line has as many buckets as slots, for equal ranges of its places. A counting sort brings each
 * key to its bucket, and there it counts the lower keys. That is few steps, unless the line's
 * places crowd together. */

/* Turns the buckets' counts into their starts, and returns the total. */
INLINE uint start_buckets(const block *b) {
  __local uint *own = b->space->buckets + work_item() * ITEMS;
  const int count = (int)b->size + 1 - (int)(work_item() * ITEMS);
  uint held = 0;
  FOR_PADDED(i, count, ITEMS) { held += own[i]; }
  const group_sum sum = group_scan(&b->space->scans[0], held);
  uint start = sum.before;
  FOR_PADDED(i, count, ITEMS) {
    const uint in_bucket = own[i];
    own[i] = start;
    start += in_bucket;
  }
  if (work_item() == 0) {
    b->space->buckets[CAPACITY] = sum.total;
  }
  local_barrier();
  return sum.total;
}

INLINE void sort_lines(block *b, position width) {
  __local key *keys = b->keys + work_item();
  __local uint *buckets = b->space->buckets;
  const int count = own_entries(b->size);
  FOR_PADDED(i, b->size + 1, ITEMS) { (buckets + work_item())[i * GROUP] = 0; }
  local_barrier();

  key own[ITEMS];
  uint homes[ITEMS]; /* a bucket in the high half and a position in it; later a rank */
  const float scale = native_divide(1.0f, (float)width);
  FOR_PADDED(i, count, ITEMS) {
    const uint slot = work_item() + i * GROUP;
    own[i] = i < count ? keys[i * GROUP] : NO_KEY;
    if (own[i] & 1) {
      const __local ushort *bounds = b->space->starts + line_of(b, slot);
      const uint length = bounds[1] - bounds[0];
      const uint bucket =
          bounds[0] + min((uint)((float)(uint)place_of(b, slot) * scale * length), length - 1);
      homes[i] = bucket << 16 | atomic_inc(buckets + bucket);
    }
  }
  local_barrier();
  const uint shown = start_buckets(b);
  FOR_PADDED(i, count, ITEMS) {
    if (own[i] & 1) {
      b->keys[buckets[homes[i] >> 16] + (homes[i] & 0xffff)] = own[i];
    }
  }
  local_barrier();
  FOR_PADDED(i, count, ITEMS) {
    if (own[i] & 1) {
      const uint begin = buckets[homes[i] >> 16], end = buckets[(homes[i] >> 16) + 1];
      homes[i] = begin;
#pragma unroll 1
      for (uint k = begin; k < end; k++) {
        homes[i] += b->keys[k] < own[i];
      }
    }
  }
  local_barrier();
  FOR_PADDED(i, count, ITEMS) {
    if (own[i] & 1) {
      b->keys[homes[i]] = own[i];
      b->slots[homes[i]] = work_item() + i * GROUP;
    }
    if (work_item() + i * GROUP >= shown) {
      keys[i * GROUP] = NO_KEY;
    }
  }
  b->size = shown;
  local_barrier();
}
