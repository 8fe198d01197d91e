/* The operations of lanes_portable.h in AVX-512. Include lanes.h, not this. */
#include <immintrin.h>

enum { LANES = 512 / LANE_BITS };
typedef lane lanes __attribute__((vector_size(64)));

#if LANE_BITS == 32
#define INTRINSIC(name, suffix) _mm512_##name##_epi32##suffix
typedef __mmask16 lane_mask;
#else
#define INTRINSIC(name, suffix) _mm512_##name##_epi64##suffix
typedef __mmask8 lane_mask;
#endif

SPW_INLINE lanes lanes_ramp(void);

/* GCC 12 joins a comparison with its widening, and may then spill the mask's own bytes alone and
 * read them back with stale ones above. The empty statement keeps the two apart. */
SPW_INLINE unsigned widened(lane_mask mask) {
  __asm__("" : "+k"(mask));
  return mask;
}

SPW_INLINE unsigned lanes_less(lanes a, lanes b) {
  return widened(INTRINSIC(cmplt, _mask)((__m512i)a, (__m512i)b));
}

SPW_INLINE unsigned lanes_equal(lanes a, lanes b) {
  return widened(INTRINSIC(cmpeq, _mask)((__m512i)a, (__m512i)b));
}

SPW_INLINE unsigned lanes_odd(lanes a) {
  return widened(INTRINSIC(test, _mask)((__m512i)a, (__m512i)((lanes){0} + 1)));
}

SPW_INLINE lanes lanes_count_less(lanes counts, lanes a, lanes b) {
  return (lanes)INTRINSIC(mask_add, )((__m512i)counts,
                                      INTRINSIC(cmplt, _mask)((__m512i)a, (__m512i)b),
                                      (__m512i)counts, (__m512i)((lanes){0} + 1));
}

SPW_INLINE lanes lanes_min(lanes a, lanes b) {
  return (lanes)INTRINSIC(min, )((__m512i)a, (__m512i)b);
}

SPW_INLINE lanes lanes_max(lanes a, lanes b) {
  return (lanes)INTRINSIC(max, )((__m512i)a, (__m512i)b);
}

SPW_INLINE lanes lanes_permute(lanes a, lanes order) {
  return (lanes)INTRINSIC(permutexvar, )((__m512i)order, (__m512i)a);
}

SPW_INLINE lanes lanes_prefix_max(lanes a) {
#pragma GCC unroll 4
  for (lane distance = 1; distance < LANES; distance *= 2) {
    a = lanes_max(a, lanes_permute(a, lanes_max(lanes_ramp() - distance, (lanes){0})));
  }
  return a;
}

SPW_INLINE lanes lanes_load_reversed(const lane *from) {
  return lanes_permute((lanes)_mm512_loadu_si512(from), LANES - 1 - lanes_ramp());
}

SPW_INLINE void interleave(lanes pair[2]) {
  const lanes front = (lanes_ramp() >> 1) + (lanes_ramp() & 1) * LANES, back = front + LANES / 2;
  const __m512i a = (__m512i)pair[0], b = (__m512i)pair[1];
  pair[0] = (lanes)INTRINSIC(permutex2var, )(a, (__m512i)front, b);
  pair[1] = (lanes)INTRINSIC(permutex2var, )(a, (__m512i)back, b);
}

/* Interleaving two vectors brings each step's partners into the same lane. */
SPW_INLINE void lanes_sort_bitonic(lanes pair[2]) {
  interleave(pair);
#pragma GCC unroll 4
  for (int distance = LANES / 2; distance > 0; distance /= 2) {
    const lanes low = lanes_min(pair[0], pair[1]);
    pair[1] = lanes_max(pair[0], pair[1]);
    pair[0] = low;
    interleave(pair);
  }
}

SPW_INLINE lanes lanes_compress(unsigned mask, lanes a) {
  return (lanes)INTRINSIC(mask_compress, )((__m512i)a, mask, (__m512i)a);
}

SPW_INLINE lanes lanes_expand(uint64_t word, int first, const char **next, lanes fill) {
  const lane_mask mask = (lane_mask)(word >> first);
  lanes a;
  memcpy(&a, *next, sizeof a);
  *next += (uint64_t)__builtin_popcountll(mask) * sizeof(lane);
  __asm__("" : "+v"(a)); /* from a register: on AMD, the form that reads memory is far slower */
  return (lanes)INTRINSIC(mask_expand, )((__m512i)fill, mask, (__m512i)a);
}

SPW_INLINE lanes lanes_gather(unsigned mask, const int32_t *table, lanes positions) {
#if LANE_BITS == 32
  return (lanes)_mm512_mask_i32gather_epi32(_mm512_set1_epi32(-1), (__mmask16)mask,
                                            (__m512i)positions, table, 4);
#else
  return (lanes)_mm512_cvtepi32_epi64(_mm512_mask_i64gather_epi32(
      _mm256_set1_epi32(-1), (__mmask8)mask, (__m512i)positions, table, 4));
#endif
}

SPW_INLINE void lanes_stream(void *to, lanes a) { _mm512_stream_si512(to, (__m512i)a); }
