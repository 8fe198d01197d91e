/* Reading an operand's indices and offsets where they are, for blocks that need no keys. The
 * kernels' contracts are at spw_lane_kernels. */
#include "src/arithmetic.h"
#include "windowing/cpu/simd/bits.h"
#include "windowing/cpu/simd/kernels.h"
#include "windowing/cpu/simd/lanes.h"

/* Shifted so that the span starts at the lowest signed number, an index lies in it if it is below
 * one limit. */
static spw_coverage coverage(const void *indices, spw_span run, spw_span span,
                             spw_background *background) {
  const lane *items = indices;
  const lane shift = LANE_SIGN - (lane)span.first, limit = LANE_SIGN + (lane)spw_span_length(span);
  bool shows_any = false, hides_any = false;
  int64_t k = run.first;
  for (; k + 64 <= run.end && !(shows_any & hides_any); k += 64) {
    spw_prefetch_step(background);
    lanes low = lanes_load(items + k) + shift, high = low;
#pragma GCC unroll 16
    for (int i = LANES; i < 64; i += LANES) {
      low = lanes_min(low, lanes_load(items + k + i) + shift);
      high = lanes_max(high, lanes_load(items + k + i) + shift);
    }
    shows_any |= lanes_less(low, lanes_splat(limit)) != 0;
    hides_any |= lanes_less(high, lanes_splat(limit)) != ALL_LANES;
  }
  for (; k < run.end && !(shows_any & hides_any); k++) {
    const bool is_shown = (signed_lane)(items[k] + shift) < (signed_lane)limit;
    shows_any |= is_shown;
    hides_any |= !is_shown;
  }
  return !hides_any ? SPW_SHOWS_ALL : shows_any ? SPW_SHOWS_SOME : SPW_SHOWS_NONE;
}

static bool are_equal(spw_shifted left, spw_shifted right, int64_t count,
                      spw_background *background) {
  const lane *a = left.items, *b = right.items;
  const lane shift = (lane)(left.shift - right.shift);
  int64_t k = 0;
  for (; k + 64 <= count; k += 64) {
    spw_prefetch_step(background);
    lanes differences = {0};
#pragma GCC unroll 16
    for (int i = 0; i < 64; i += LANES) {
      differences |= (lanes_load(a + k + i) + shift) ^ lanes_load(b + k + i);
    }
    if (lanes_equal(differences, lanes_splat(0)) != ALL_LANES) {
      return false;
    }
  }
  while (k < count && a[k] + shift == b[k]) {
    k++;
  }
  return k == count;
}

static void rank(const uint64_t *bits, int64_t count, spw_shifted positions, int64_t position_count,
                 void *ranks, void *spare) {
  lane *before = spare; /* each word */
  lane total = 0;
  for (int64_t word = 0; 64 * word < count; word++) {
    before[word + 1] = total += (lane)__builtin_popcountll(bits[word]);
  }
  before[0] = 0;
#pragma GCC unroll 4
  for (int64_t k = 0; k < position_count; k++) {
    const lane position = ((const lane *)positions.items)[k] + (lane)positions.shift;
    const uint64_t lower = bits[position / 64] & ((UINT64_C(1) << position % 64) - 1);
    ((lane *)ranks)[k] = before[position / 64] + (lane)__builtin_popcountll(lower);
  }
}
