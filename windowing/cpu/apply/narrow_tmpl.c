#include "windowing/cpu/apply/narrow.h"

#include "windowing/cpu/simd/bits.h"

#define WITH_NARROW_SIZE(size, function, ...)                                                      \
  ((size) == 1 ? function(1, __VA_ARGS__) : function(2, __VA_ARGS__))

/* A word holds 8 or 4 values, which one instruction spreads under a mask or closes up. */
SPW_INLINE uint64_t lowest_bit_of_each(size_t size) {
  return UINT64_MAX / spw_low_bits(8 * (int64_t)size);
}

/* All the bits of those of a word's values whose bit is set in `present`. */
SPW_INLINE uint64_t value_mask(size_t size, uint64_t present) {
  return spw_bits_deposit(present, lowest_bit_of_each(size)) * spw_low_bits(8 * (int64_t)size);
}

SPW_INLINE uint64_t load_word(const char *from) {
  uint64_t word = 0;
  memcpy(&word, from, sizeof word);
  return word;
}

SPW_INLINE void expand_sized(size_t size, char *to, const char *from, const uint64_t *bits,
                             int64_t count, const void *fill, spw_background *background) {
  uint64_t fills = 0;
  memcpy(&fills, fill, size);
  fills *= lowest_bit_of_each(size);
  for (int64_t first = 0; first < count; first += 64) {
    spw_prefetch_step(background);
    const uint64_t present = bits[first / 64];
    for (size_t k = 0; k < 64; k += sizeof fills / size, to += sizeof fills) {
      const uint64_t mask = value_mask(size, present >> k);
      const uint64_t word = spw_bits_deposit(load_word(from), mask) | (fills & ~mask);
      memcpy(to, &word, sizeof word);
      from += (unsigned)__builtin_popcountll(mask) / 8;
    }
  }
}

static void expand(size_t size, void *to, const void *from, const uint64_t *bits, int64_t count,
                   const void *fill, spw_background *background) {
  WITH_NARROW_SIZE(size, expand_sized, to, from, bits, count, fill, background);
}

SPW_INLINE void compress_sized(size_t size, char *to, const char *from, const uint64_t *bits,
                               int64_t count) {
  for (int64_t first = 0; first < count; first += 64) {
    const uint64_t kept = bits[first / 64];
    for (size_t k = 0; k < 64; k += sizeof kept / size, from += sizeof kept) {
      const uint64_t mask = value_mask(size, kept >> k);
      const uint64_t word = spw_bits_remove(load_word(from), ~mask);
      memcpy(to, &word, sizeof word);
      to += (unsigned)__builtin_popcountll(mask) / 8;
    }
  }
}

static void compress(size_t size, void *to, const void *items, const uint64_t *bits,
                     int64_t count) {
  WITH_NARROW_SIZE(size, compress_sized, to, items, bits, count);
}

/* In the values' own width, so that the compiler fills its vectors with them. */
SPW_INLINE uint8_t is_fill(size_t size, const void *values, int64_t position, spw_fill_test test) {
  if (size == 1) {
    const uint8_t value = ((const uint8_t *)values)[position];
    return (uint8_t)((value & (uint8_t)test.mask) - (uint8_t)test.lowest) <= (uint8_t)test.range;
  }
  const uint16_t value = ((const uint16_t *)values)[position];
  return (uint16_t)((value & (uint16_t)test.mask) - (uint16_t)test.lowest) <= (uint16_t)test.range;
}

SPW_INLINE void mark_sized(size_t size, const void *values, int64_t count, spw_fill_test test,
                           uint64_t *bits) {
  for (int64_t first = 0; first < count; first += 64) {
    uint8_t are_fill[64];
    for (int k = 0; k < 64; k++) {
      are_fill[k] = is_fill(size, values, first + k, test);
    }
    bits[first / 64] |= ~spw_bits_of_bytes(are_fill) & spw_low_bits(count - first);
  }
}

static void mark_different(size_t size, const void *values, int64_t count,
                           const spw_fill_test *test, uint64_t *bits) {
  WITH_NARROW_SIZE(size, mark_sized, values, count, *test, bits);
}

SPW_INLINE bool holds_sized(size_t size, const void *values, int64_t count, spw_fill_test test) {
  uint8_t found = 0;
  for (int64_t k = 0; k < count; k++) {
    found |= is_fill(size, values, k, test);
  }
  return found != 0;
}

static bool any_is_fill(size_t size, const void *values, int64_t count, const spw_fill_test *test) {
  return WITH_NARROW_SIZE(size, holds_sized, values, count, *test);
}

const spw_narrow_kernels SPW_VARIANT_NAME(spw_narrow) = {expand, compress, mark_different,
                                                         any_is_fill};
