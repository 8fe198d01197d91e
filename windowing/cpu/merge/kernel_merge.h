/* The merge of two rising lists of keys, with no branch that depends on them.
 *
 * 1. Tag: keys of the right list get their spare bit set, so no two keys are equal.
 * 2. Sort: the lane-wise minimum of the next keys of one list and those of the other, reversed, is
 *    the next keys of the outcome, in bitonic order. The comparison alone tells how far each list
 *    has advanced, so the sorting network is off the critical path. Several parts of the
 *    outcome are merged side by side, to hide what latency is left.
 * 3. Fold: a key that both lists hold now stands twice, untagged and then tagged. Drop the first,
 *    and make the tags into presence bits. For an intersection, only mark such twins. */
#ifndef SPW_CPU_KERNEL_MERGE_H
#define SPW_CPU_KERNEL_MERGE_H

#include "src/arithmetic.h"
#include "windowing/cpu/simd/bits.h"
#include "windowing/cpu/simd/kernels.h"
#include "windowing/cpu/simd/lanes.h"

enum { PARTS = 4, KEYS_PER_STEP = 2 * LANES };

#define END_KEY (LANE_SIGN - 2)

/* Ends a list with enough keys above all others that no loop need watch for its end. */
static const lane *terminated(const spw_keys *keys, lane end) {
  lane *items = keys->items;
  for (int k = 0; k < spw_max((PARTS + 1) * KEYS_PER_STEP, 64); k += LANES) {
    lanes_store(items + keys->count + k, lanes_splat(end));
  }
  return items;
}

/* How many of the first `position` keys of a merge come from the left list. The keys of both are
 * `stride` apart. */
static int64_t share_of(const lane *left, int64_t left_count, const lane *right,
                        int64_t right_count, int64_t stride, int64_t position) {
  int64_t share = spw_max(position - right_count, 0);
  int64_t length = spw_min(position, left_count) - share;
  while (length > 0) {
    const int64_t middle = share + length / 2;
    const bool more = left[middle * stride] <= right[(position - middle - 1) * stride];
    share = more ? middle + 1 : share;
    length = (length - more) / 2;
  }
  return share;
}

/* Writes the next keys of the outcome, and returns how many came from the left list. */
SPW_INLINE int64_t sort_step(const lane *left, const lane *right, lane *sorted) {
  const lanes a[] = {lanes_load(left), lanes_load(left + LANES)};
  const lanes b[] = {lanes_load_reversed(right + LANES) | 1, lanes_load_reversed(right) | 1};
  const lanes front = lanes_min(a[0], b[0]), back = lanes_min(a[1], b[1]);
  lanes halves[] = {lanes_min(front, back), lanes_max(front, back)};
  lanes_sort_bitonic(halves);
  lanes_store(sorted, halves[0]);
  lanes_store(sorted + LANES, halves[1]);
  return (int64_t)lanes_count(lanes_less(a[0], b[0])) + lanes_count(lanes_less(a[1], b[1]));
}

static void sort_tagged(const spw_keys *left, const spw_keys *right, lane *restrict sorted,
                        spw_background *background) {
  const lane *left_items = terminated(left, END_KEY);
  const lane *right_items = terminated(right, END_KEY);
  const int64_t length =
      spw_divide_up(left->count + right->count, PARTS * KEYS_PER_STEP) * KEYS_PER_STEP;
  int64_t shares[PARTS];
  for (int s = 0; s < PARTS; s++) {
    shares[s] = share_of(left_items, left->count, right_items, right->count, 1, s * length);
  }
  for (int64_t done = 0; done < length; done += KEYS_PER_STEP) {
#pragma GCC unroll 4
    for (int s = 0; s < PARTS; s++) {
      if ((done * PARTS + s * KEYS_PER_STEP) % 64 == 0) {
        spw_background_step(background);
      }
      const int64_t position = s * length + done;
      shares[s] +=
          sort_step(left_items + shares[s], right_items + position - shares[s], sorted + position);
    }
  }
}

/* Of 64 sorted keys: which came from the right list, and which are the first of two equal ones. */
typedef struct marks {
  uint64_t tagged, twins;
} marks;

/* Both of these mark 64 keys, and may copy all but the twins, untagged, to a place that is no
 * later. */
SPW_INLINE marks fold_vectors(bool copies, lane *to, const lane *keys) {
  marks found = {0, 0};
#pragma GCC unroll 16
  for (int k = 0; k < 64; k += LANES) {
    const lanes key = lanes_load(keys + k);
    const uint64_t twin = lanes_bits(lanes_equal(key | 1, lanes_load(keys + k + 1)));
    const uint64_t kept = twin ^ ALL_LANES;
    if (copies) {
      lanes_store(to, lanes_compress((unsigned)kept, key & ~(lane)1));
      to += (uint64_t)__builtin_popcountll(kept);
    }
    found.tagged |= lanes_bits(lanes_odd(key)) << k;
    found.twins |= twin << k;
    __asm__("" : "+r"(found.tagged), "+r"(found.twins)); /* or GCC saves up the masks, in memory */
  }
  return found;
}

/* With one lane, loops over bytes are faster than shifting bits in: the compiler vectorises them.
 */
SPW_INLINE marks fold_plainly(bool copies, lane *to, const lane *keys) {
  uint8_t tagged[64], twins[64];
  lane untagged[64];
  for (int k = 0; k < 64; k++) {
    tagged[k] = keys[k] & 1;
    twins[k] = (keys[k] | 1) == keys[k + 1];
    untagged[k] = keys[k] & ~(lane)1;
  }
  const marks found = {spw_bits_of_bytes(tagged), spw_bits_of_bytes(twins)};
  if (!copies) {
    return found;
  }
  if (found.twins == 0) {
    memcpy(to, untagged, sizeof untagged);
    return found;
  }
#pragma GCC unroll 8
  for (int k = 0; k < 64; k++) {
    *to = untagged[k];
    to += 1 - twins[k];
  }
  return found;
}

static int64_t fold(lane *keys, int64_t count, uint64_t *in_left, uint64_t *in_right,
                    spw_background *background) {
  keys[count] = END_KEY;
  in_left[0] = in_right[0] = 0;
  int64_t kept = 0;
  uint64_t follows_twin = 0;
  for (int64_t first = 0; first < count; first += 64) {
    spw_background_step(background);
    const marks found = LANES > 1 ? fold_vectors(true, keys + kept, keys + first)
                                  : fold_plainly(true, keys + kept, keys + first);
    const uint64_t valid = spw_low_bits(count - first);
    const uint64_t left = ~found.tagged | found.twins << 1 | follows_twin;
    spw_bits_append(in_left, kept, spw_bits_remove(left & valid, found.twins));
    spw_bits_append(in_right, kept, spw_bits_remove(found.tagged & valid, found.twins));
    kept += __builtin_popcountll(valid & ~found.twins);
    follows_twin = found.twins >> 63;
  }
  return kept;
}

static void merge(const spw_keys *left, const spw_keys *right, spw_keys *both, uint64_t *in_left,
                  uint64_t *in_right, spw_background *background) {
  sort_tagged(left, right, both->items, background);
  both->count = fold(both->items, left->count + right->count, in_left, in_right, background);
}

static void intersect(const spw_keys *left, const spw_keys *right, uint64_t *of_left,
                      uint64_t *of_right, void *spare, spw_background *background) {
  lane *keys = spare;
  const int64_t count = left->count + right->count;
  sort_tagged(left, right, keys, background);
  keys[count] = END_KEY;
  of_left[0] = of_right[0] = 0;
  uint64_t follows_twin = 0;
  for (int64_t first = 0, from_right = 0; first < count; first += 64) {
    spw_background_step(background);
    spw_prefetch_step(background);
    const marks found = LANES > 1 ? fold_vectors(false, NULL, keys + first)
                                  : fold_plainly(false, NULL, keys + first);
    const uint64_t valid = spw_low_bits(count - first), tagged = found.tagged & valid;
    spw_bits_append(of_left, first - from_right, spw_bits_extract(found.twins, valid & ~tagged));
    spw_bits_append(of_right, from_right,
                    spw_bits_extract(found.twins << 1 | follows_twin, tagged));
    from_right += __builtin_popcountll(tagged);
    follows_twin = found.twins >> 63;
  }
}

#endif
