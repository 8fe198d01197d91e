/* Arrays of one bit an entry, the first entry in the lowest bit of the first word. */
#ifndef SPW_CPU_BITS_H
#define SPW_CPU_BITS_H

#include "src/isa.h"
#include "src/specialise.h"

#include <stdint.h>
#include <string.h>

#if defined(__BMI2__) || defined(__AVX2__)
#include <immintrin.h>
#endif

/* With a spare word, for the functions below that touch one ahead. */
static inline int64_t spw_words_for(int64_t bits) { return bits / 64 + 2; }

/* A word with its lowest `count` bits set, or all of them for a count above 63. */
SPW_INLINE uint64_t spw_low_bits(int64_t count) {
  return count >= 64 ? UINT64_MAX : (UINT64_C(1) << count) - 1;
}

/* Writes a word at bit `position`, from where on the array's present word must be zero. */
SPW_INLINE void spw_bits_append(uint64_t *words, int64_t position, uint64_t bits) {
  words[position >> 6] |= bits << (position & 63);
  words[(position >> 6) + 1] = bits >> 1 >> (63 - (position & 63));
}

SPW_INLINE uint64_t spw_bits_read(const uint64_t *words, int64_t position) {
  return words[position >> 6] >> (position & 63) | words[(position >> 6) + 1]
                                                       << 1 << (63 - (position & 63));
}

/* Which of 64 bytes are not zero. */
SPW_INLINE uint64_t spw_bits_of_bytes(const uint8_t *bytes) {
#ifdef __AVX2__
  uint64_t zeros = 0;
  for (int k = 0; k < 64; k += 32) {
    const __m256i part = _mm256_loadu_si256((const void *)(bytes + k));
    zeros |= (uint64_t)(uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(part, (__m256i){0})) << k;
  }
  return ~zeros;
#else
  /* An addition carries that to the top bit of each of eight, and a multiplication gathers those in
   * its top byte. */
  const uint64_t low_seven = UINT64_C(0x7F7F7F7F7F7F7F7F);
  uint64_t word = 0;
  for (int k = 0; k < 64; k += 8) {
    uint64_t eight = 0;
    memcpy(&eight, bytes + k, sizeof eight);
    const uint64_t tops = (((eight & low_seven) + low_seven) | eight) & ~low_seven;
    word |= tops * UINT64_C(0x0002040810204081) >> 56 << k;
  }
  return word;
#endif
}

/* Known at compile time for AVX-512, since pext is fast on every CPU that has that. */
SPW_INLINE bool spw_has_fast_pext(void) {
#ifdef __AVX512F__
  return true;
#else
  return __builtin_expect(!spw_pext_is_slow, true);
#endif
}

/* Takes the bits in `gaps` out of a word, and closes it up. */
SPW_INLINE uint64_t spw_bits_remove(uint64_t bits, uint64_t gaps) {
#ifdef __BMI2__
  if (spw_has_fast_pext()) {
    return _pext_u64(bits, ~gaps);
  }
#endif
  for (; gaps != 0; gaps = (gaps & (gaps - 1)) >> 1) {
    const uint64_t below = (gaps & -gaps) - 1;
    bits = (bits & below) | (bits >> 1 & ~below);
  }
  return bits;
}

/* The bits under `mask`, moved together. That is spw_bits_remove() of all the others, but without
 * pext its time follows the bits that are set, and not the gaps. */
SPW_INLINE uint64_t spw_bits_extract(uint64_t bits, uint64_t mask) {
#ifdef __BMI2__
  if (spw_has_fast_pext()) {
    return _pext_u64(bits, mask);
  }
#endif
  uint64_t extracted = 0;
  for (bits &= mask; bits != 0; bits &= bits - 1) {
    extracted |= UINT64_C(1) << __builtin_popcountll(mask & ((bits & -bits) - 1));
  }
  return extracted;
}

/* Spreads the lowest bits of a word over the places in `mask`. */
SPW_INLINE uint64_t spw_bits_deposit(uint64_t bits, uint64_t mask) {
#ifdef __BMI2__
  if (spw_has_fast_pext()) {
    return _pdep_u64(bits, mask);
  }
#endif
  uint64_t spread = 0;
  for (; mask != 0; mask &= mask - 1, bits >>= 1) {
    spread |= mask & -mask & -(bits & 1);
  }
  return spread;
}

#endif
