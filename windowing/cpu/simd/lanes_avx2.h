/* The operations of lanes_portable.h in AVX2. Include lanes.h, not this. */
#include <immintrin.h>

enum { LANES = 256 / LANE_BITS };
typedef lane lanes __attribute__((vector_size(32)));
typedef signed_lane signed_lanes __attribute__((vector_size(32)));

SPW_INLINE unsigned sign_bits(signed_lanes a) {
  return LANES == 8 ? _mm256_movemask_ps((__m256)a) : _mm256_movemask_pd((__m256d)a);
}

SPW_INLINE unsigned lanes_less(lanes a, lanes b) {
  return sign_bits((signed_lanes)a < (signed_lanes)b);
}

SPW_INLINE unsigned lanes_equal(lanes a, lanes b) { return sign_bits((signed_lanes)(a == b)); }

SPW_INLINE unsigned lanes_odd(lanes a) { return sign_bits((signed_lanes)(a << (LANE_BITS - 1))); }

SPW_INLINE lanes lanes_count_less(lanes counts, lanes a, lanes b) {
  return counts - (lanes)((signed_lanes)a < (signed_lanes)b);
}

SPW_INLINE __m256i smaller(__m256i a, __m256i b) {
  return LANES == 8 ? _mm256_min_epi32(a, b) : _mm256_blendv_epi8(a, b, _mm256_cmpgt_epi64(a, b));
}

SPW_INLINE __m256i larger(__m256i a, __m256i b) {
  return LANES == 8 ? _mm256_max_epi32(a, b) : _mm256_blendv_epi8(b, a, _mm256_cmpgt_epi64(a, b));
}

SPW_INLINE lanes lanes_min(lanes a, lanes b) { return (lanes)smaller((__m256i)a, (__m256i)b); }

SPW_INLINE lanes lanes_max(lanes a, lanes b) { return (lanes)larger((__m256i)a, (__m256i)b); }

SPW_INLINE lanes lanes_permute(lanes a, lanes order) {
  const lanes words = LANES == 8 ? order : order * 2 | (order * 2 + 1) << (LANE_BITS / 2);
  return (lanes)_mm256_permutevar8x32_epi32((__m256i)a, (__m256i)words);
}

/* Here and below, each half is loaded by itself, because a shuffle across the halves is slow. */
SPW_INLINE lanes lanes_load_reversed(const lane *from) {
  const __m256i halves = _mm256_loadu2_m128i((const void *)from, (const void *)(from + LANES / 2));
  return (lanes)_mm256_shuffle_epi32(halves, LANES == 8 ? 0x1B : 0x4E);
}

SPW_INLINE lanes lanes_prefix_max(lanes given) {
  __m256i a = (__m256i)given;
  a = LANES == 8 ? larger(a, _mm256_slli_si256(a, 4)) : a;
  a = larger(a, _mm256_slli_si256(a, 8));
  const __m256i lasts = _mm256_shuffle_epi32(a, LANES == 8 ? 0xFF : 0xEE);
  return (lanes)larger(a, _mm256_inserti128_si256((__m256i){0}, _mm256_castsi256_si128(lasts), 1));
}

/* From two vectors to their lower halves and their upper halves, or back. */
SPW_INLINE void transpose_halves(__m256i *a, __m256i *b) {
  const __m256i lower = _mm256_inserti128_si256(*a, _mm256_castsi256_si128(*b), 1);
  *b = _mm256_permute2x128_si256(*a, *b, 0x31);
  *a = lower;
}

/* Each vector is sorted within one half of two registers. Interleaving their minima and maxima
 * brings the next step's partners into the same lane. */
SPW_INLINE void lanes_sort_bitonic(lanes pair[2]) {
  __m256i a = (__m256i)pair[0], b = (__m256i)pair[1];
  transpose_halves(&a, &b);
#pragma GCC unroll 3
  for (int distance = LANES / 2; distance > 0; distance /= 2) {
    const __m256i low = smaller(a, b), high = larger(a, b);
    a = LANES == 8 ? _mm256_unpacklo_epi32(low, high) : _mm256_unpacklo_epi64(low, high);
    b = LANES == 8 ? _mm256_unpackhi_epi32(low, high) : _mm256_unpackhi_epi64(low, high);
  }
  transpose_halves(&a, &b);
  pair[0] = (lanes)a;
  pair[1] = (lanes)b;
}

/* AVX2 can neither compress nor expand, but it can permute. For each mask, these tables hold the
 * 32-bit word that each word takes, and the byte that each byte takes within its half: the
 * lower half holds the first items, and the upper half ends with the last. A negative byte gives
 * zero. */
static _Alignas(32) int32_t compressing[1 << LANES][8];
static _Alignas(32) int8_t expanding[1 << LANES][32];

__attribute__((constructor, target("arch=x86-64"))) static void build_orders(void) {
  for (int mask = 0; mask < 1 << LANES; mask++) {
    for (int word = 0, taken = 0; word < 8; word++) {
      compressing[mask][taken] = word;
      taken += mask >> (word * LANES / 8) & 1;
    }
    for (int byte = 0, taken = 0; byte < 32; byte++) {
      taken = byte == 16 ? 16 - __builtin_popcount(mask >> LANES / 2) * LANE_BITS / 8 : taken;
      expanding[mask][byte] = (int8_t)((mask >> (byte * LANES / 32) & 1) != 0 ? taken++ : -1);
    }
  }
}

SPW_INLINE lanes lanes_compress(unsigned mask, lanes a) {
  return (lanes)_mm256_permutevar8x32_epi32((__m256i)a, *(const __m256i *)compressing[mask]);
}

SPW_INLINE lanes lanes_expand(uint64_t word, int first, const char **next, lanes fill) {
  /* One rotation both finds the mask and scales it to a row of the table. */
  const int turn = (first - 5) & 63;
  const uint64_t row = (word >> turn | word << (-turn & 63)) & ((1U << LANES) - 1) << 5;
  const char *from = *next;
  *next += (uint64_t)__builtin_popcountll(row) * sizeof(lane);
  const lanes halves = (lanes)_mm256_loadu2_m128i((const void *)(*next - 16), (const void *)from);
  const __m256i order = *(const __m256i *)((const char *)expanding + row);
  return (lanes)_mm256_shuffle_epi8((__m256i)(halves ^ fill), order) ^ fill;
}

SPW_INLINE lanes lanes_gather(unsigned mask, const int32_t *table, lanes positions) {
  const lanes unused = (lanes)((signed_lanes) * (const __m256i *)expanding[mask] < 0);
  const __m256i safe = (__m256i)(positions & ~unused);
  return unused |
         (lanes)(LANES == 8 ? _mm256_i32gather_epi32(table, safe, 4)
                            : _mm256_cvtepi32_epi64(_mm256_i64gather_epi32(table, safe, 4)));
}

SPW_INLINE void lanes_stream(void *to, lanes a) { _mm256_stream_si256(to, (__m256i)a); }
