/* Arrays of one bit an entry, the first entry in the lowest bit of the first word. */
#ifndef SPW_CPU_BITS_H
#define SPW_CPU_BITS_H

#include "src/specialise.h"

#include <stdint.h>

#ifdef __BMI2__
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

/* Takes the bits in `gaps` out of a word, and closes it up. */
SPW_INLINE uint64_t spw_bits_remove(uint64_t bits, uint64_t gaps) {
#ifdef __BMI2__
  return _pext_u64(bits, ~gaps);
#else
  for (; gaps != 0; gaps = (gaps & (gaps - 1)) >> 1) {
    const uint64_t below = (gaps & -gaps) - 1;
    bits = (bits & below) | (bits >> 1 & ~below);
  }
  return bits;
#endif
}

/* Spreads the lowest bits of a word over the places in `mask`. */
SPW_INLINE uint64_t spw_bits_deposit(uint64_t bits, uint64_t mask) {
#ifdef __BMI2__
  return _pdep_u64(bits, mask);
#else
  uint64_t spread = 0;
  for (; mask != 0; mask &= mask - 1, bits >>= 1) {
    spread |= mask & -mask & -(bits & 1);
  }
  return spread;
#endif
}

#endif
