/* The keys that two rising lists share, for lists that share few.
 *
 * Each step takes a vector of keys from each list, compares all of one with all of the other, and
 * moves on in the list whose vector ends lower. The steps thus follow a merge of the vectors' last
 * keys, and are split into parts as in kernel_merge.h. Nothing is sorted, and only the few pairs of
 * vectors that share a key are looked at again. */
#ifndef SPW_CPU_KERNEL_MATCH_H
#define SPW_CPU_KERNEL_MATCH_H

#include "windowing/cpu/merge/kernel_merge.h"

/* Which of a vector of keys are also in another. */
SPW_INLINE unsigned lanes_among(const lane *keys, const lane *others) {
  const lanes own = lanes_load(keys);
  lanes found = {0};
#pragma GCC unroll 16
  for (int k = 0; k < LANES; k++) {
    found |= (lanes)(own == lanes_splat(others[k]));
  }
  return lanes_odd(found);
}

/* Two vectors that share a key, by where they start in their lists. */
typedef struct meeting {
  int32_t left, right;
} meeting;

static int64_t match(const spw_keys *left, const spw_keys *right, int64_t limit,
                     void *const found[3], void *spare, spw_background *background) {
  const lane *a = terminated(left, END_KEY), *b = terminated(right, END_KEY | 1);
  const int64_t vectors[] = {left->count / LANES, right->count / LANES};
  const int64_t length = spw_divide_up(spw_min(vectors[0] + vectors[1] + 1, limit / LANES), PARTS);
  int64_t shares[PARTS];
  meeting *next[PARTS];
  for (int s = 0; s < PARTS; s++) {
    const int64_t step = spw_min(s * length, vectors[0] + vectors[1]);
    shares[s] = (share_of(a + LANES - 1, vectors[0], b + LANES - 1, vectors[1], LANES, step) +
                 s * length - step) *
                LANES;
    next[s] = (meeting *)spare + s * length;
  }
  for (int64_t done = 0; done < length * LANES; done += LANES) {
    if (done % (16 / PARTS) == 0) {
      spw_prefetch_step(background);
      spw_prefetch_step(background);
    }
#pragma GCC unroll 4
    for (int s = 0; s < PARTS; s++) {
      const int64_t i = shares[s], j = s * length * LANES + done - i;
      *next[s] = (meeting){(int32_t)i, (int32_t)j};
      next[s] += lanes_among(a + i, b + j) != 0;
      shares[s] += (int64_t)lanes_bits(a[i + LANES - 1] <= b[j + LANES - 1]) * LANES;
    }
  }
  int64_t count = 0;
  for (int s = 0; s < PARTS; s++) {
    for (const meeting *at = (meeting *)spare + s * length; at < next[s]; at++) {
      const lane *own = a + at->left, *other = b + at->right;
      lanes_store((lane *)found[1] + count,
                  lanes_compress(lanes_among(other, own), lanes_ramp() + (lane)at->right));
      const unsigned shared = lanes_among(own, other);
      lanes_store((lane *)found[0] + count, lanes_compress(shared, lanes_ramp() + (lane)at->left));
      lanes_store((lane *)found[2] + count, lanes_compress(shared, lanes_load(own)));
      count += lanes_count(shared);
    }
  }
  return count;
}

#endif
