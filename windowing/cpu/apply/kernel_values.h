/* Moving and testing values that are as wide as a lane, whatever their type. The kernels'
 * contracts are at spw_lane_kernels. */
#ifndef SPW_CPU_KERNEL_VALUES_H
#define SPW_CPU_KERNEL_VALUES_H

#include "windowing/cpu/simd/bits.h"
#include "windowing/cpu/simd/kernels.h"
#include "windowing/cpu/simd/lanes.h"

SPW_INLINE lanes splat_fill(const void *fill) {
  lane bits = 0;
  memcpy(&bits, fill, sizeof bits);
  return lanes_splat(bits);
}

SPW_INLINE void expand_with(lanes fill, lane *to, const char *next, const uint64_t *bits,
                            int64_t count, spw_background *background) {
  for (int64_t first = 0; first < count; first += 64) {
    spw_prefetch_step(background);
    const uint64_t word = bits[first / 64];
#pragma GCC unroll 16
    for (int k = 0; k < 64; k += LANES) {
      lanes_store(to + first + k, lanes_expand(word, k, &next, fill));
    }
  }
}

static void expand(void *to, const void *from, const uint64_t *bits, int64_t count,
                   const void *fill, spw_background *background) {
  if (memcmp(fill, &(lane){0}, sizeof(lane)) == 0) {
    expand_with(lanes_splat(0), to, from, bits, count, background);
  } else {
    expand_with(splat_fill(fill), to, from, bits, count, background);
  }
}

static void compress(void *kept, const void *items, const uint64_t *bits, int64_t count) {
  lane *to = kept;
  for (int64_t first = 0; first < count; first += 64) {
    const lane *from = (const lane *)items + first;
    uint64_t word = bits[first / 64];
    for (; LANES == 1 && word != 0; word &= word - 1) {
      lanes_store(to++, lanes_load(from + __builtin_ctzll(word)));
    }
    if (word == 0) {
      continue;
    }
#pragma GCC unroll 16
    for (int k = 0; k < 64; k += LANES) {
      const unsigned mask = word >> k & ALL_LANES;
      lanes_store(to, lanes_compress(mask, lanes_load(from + k)));
      to += lanes_count(mask);
    }
  }
}

static void mark_different(const void *values, int64_t count, const spw_fill_test *test,
                           uint64_t *bits) {
  const spw_fill_test fill = *test;
  for (int64_t first = 0; first < count; first += 64) {
    uint64_t different = 0;
#pragma GCC unroll 16
    for (int k = 0; k < 64; k += LANES) {
      const lanes value = lanes_load((const lane *)values + first + k);
      const lanes distance = (value & (lane)fill.mask) - (lane)fill.lowest;
      different |= lanes_bits(lanes_less_unsigned(lanes_splat((lane)fill.range), distance)) << k;
    }
    bits[first / 64] |= different & spw_low_bits(count - first);
  }
}

/* One unsigned range test, so that either zero matches a zero fill, and any NaN a NaN fill. */
SPW_INLINE lane is_fill(const void *values, int64_t position, const spw_fill_test *test) {
  lane value = 0;
  memcpy(&value, (const lane *)values + position, sizeof value);
  return (value & (lane)test->mask) - (lane)test->lowest <= (lane)test->range;
}

/* A complex value has two `parts`, real and imaginary, and is the fill only if both match. */
static bool any_is_fill(const void *values, int64_t count, int parts, const spw_fill_test *tests) {
  lane found = 0;
  int64_t k = 0;
  if (parts == 1 && tests->range == 0) { /* any fill but NaN: one masked comparison */
    lanes seen = {0};
#pragma GCC unroll 4
    for (; k + LANES <= count; k += LANES) {
      seen |= (lanes)((lanes_load((const lane *)values + k) & (lane)tests->mask) ==
                      (lane)tests->lowest);
    }
    found = lanes_odd(seen);
  }
  for (; parts == 1 && k < count; k++) {
    found |= is_fill(values, k, &tests[0]);
  }
  for (; parts == 2 && k < count; k++) {
    found |= is_fill(values, 2 * k, &tests[0]) & is_fill(values, 2 * k + 1, &tests[1]);
  }
  return found != 0;
}

#endif
