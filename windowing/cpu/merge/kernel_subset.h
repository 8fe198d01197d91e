/* Whether one rising list of keys lies within another, as a diagonal or a mask does within its
 * matrix. The longer list is then the union, and nothing has to be sorted.
 *
 * Each vector of the longer list is compared with all of the next keys of the shorter, which moves
 * on by the number found. A key that is missing stops it for good. The steps are split into parts
 * as in kernel_merge.h. */
#include "windowing/cpu/merge/kernel_match.h"

/* The count of a list's keys that are below `key`. */
SPW_INLINE int64_t keys_below(const spw_keys *keys, lane key) {
  return spw_lower_bound(keys->items, LANE_BITS, 0, keys->count, (int64_t)key);
}

static bool is_subset(const spw_keys *shorter, const spw_keys *longer, uint64_t *in_shorter,
                      spw_background *background) {
  const lane *all = terminated(longer, END_KEY), *some = terminated(shorter, END_KEY | 1);
  const int64_t words = spw_divide_up(longer->count, 64), length = spw_divide_up(words, PARTS);
  /* Most lists that are no subset fail at their middle key or their first. */
  const lane middle = some[shorter->count / 2];
  if (shorter->count > 0 && (all[keys_below(longer, middle)] != middle || some[0] < all[0])) {
    return false;
  }
  /* Parts overlap where the words do not divide evenly. */
  int64_t starts[PARTS];
  const lane *next[PARTS];
  for (int s = 0; s < PARTS; s++) {
    starts[s] = spw_min(s * length, words - length);
    next[s] = some + keys_below(shorter, all[64 * starts[s]]);
  }
  for (int64_t done = 0; done < length; done++) {
    uint64_t bits[PARTS] = {0};
    for (int k = 0; k < 64; k += LANES) {
      if (k % (64 / PARTS) == 0) {
        spw_background_step(background);
        spw_background_step(background);
      }
#pragma GCC unroll 4
      for (int s = 0; s < PARTS; s++) {
        const uint64_t mask = lanes_bits(lanes_among(all + 64 * (starts[s] + done) + k, next[s]));
        next[s] += lanes_count((unsigned)mask);
        bits[s] |= mask << k;
      }
    }
    for (int s = 0; s < PARTS; s++) {
      in_shorter[starts[s] + done] = bits[s];
    }
    /* The first part has passed a key without finding it. For the others, the count below tells. */
    if (*next[0] < all[spw_min(64 * (done + 1), longer->count)]) {
      return false;
    }
  }
  in_shorter[words] = 0;
  int64_t found = 0;
  for (int64_t word = 0; word < words; word++) {
    found += __builtin_popcountll(in_shorter[word]);
  }
  return found == shorter->count;
}
