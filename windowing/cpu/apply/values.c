#include "windowing/cpu/apply/values.h"

#include "formats/types.h"
#include "src/arithmetic.h"
#include "windowing/cpu/apply/narrow.h"
#include "windowing/cpu/simd/bits.h"

#include <string.h>

static bool fills_a_lane(size_t size) { return size == 4 || size == 8; }

static bool is_narrow(size_t size) { return size < 4; }

static bool moves_in_words(spw_isa isa, size_t size) {
  return is_narrow(size) && isa != SPW_ISA_PORTABLE && !spw_pext_is_slow;
}

SPW_INLINE void fill_with(size_t size, char *restrict to, const void *restrict value,
                          int64_t count) {
  for (int64_t k = 0; k < count; k++) {
    memcpy(to + (size_t)k * size, value, size);
  }
}

SPW_INLINE bool has_no_bits(size_t size, const void *value) {
  uint64_t words[2] = {0, 0};
  memcpy(words, value, size);
  return (words[0] | words[1]) == 0;
}

bool spw_value_has_no_bits(const void *value, size_t size) {
  return SPW_WITH_SIZE(size, has_no_bits, value);
}

void spw_values_fill(void *to, const void *value, size_t size, int64_t count) {
  if (spw_value_has_no_bits(value, size)) {
    memset(to, 0, (size_t)count * size);
  } else {
    SPW_WITH_SIZE(size, fill_with, to, value, count);
  }
}

SPW_INLINE void scatter(size_t size, char *to, const char *from, const uint64_t *bits,
                        int64_t count, spw_background *background) {
  size_t taken = 0;
  for (int64_t first = 0; first < count; first += 64) {
    for (size_t part = 0; part < size; part += sizeof(uint64_t)) {
      spw_prefetch_step(background);
    }
    for (uint64_t word = bits[first / 64]; word != 0; word &= word - 1) {
      memcpy(to + (size_t)(first + __builtin_ctzll(word)) * size, from + taken++ * size, size);
    }
  }
}

void spw_values_expand(spw_isa isa, size_t size, void *to, const void *from, const uint64_t *bits,
                       int64_t count, const void *fill, spw_background *background) {
  if (fills_a_lane(size) && isa != SPW_ISA_PORTABLE) {
    spw_lane_kernels_for(isa, 8 * size)->expand(to, from, bits, count, fill, background);
  } else if (moves_in_words(isa, size)) {
    SPW_PICK_VARIANT(spw_narrow, isa)->expand(size, to, from, bits, count, fill, background);
  } else {
    spw_values_fill(to, fill, size, count);
    SPW_WITH_SIZE(size, scatter, to, from, bits, count, background);
  }
}

SPW_INLINE void close_up(size_t size, char *to, const char *items, const uint64_t *bits,
                         int64_t count) {
  size_t kept = 0;
  for (int64_t first = 0; first < count; first += 64) {
    for (uint64_t word = bits[first / 64]; word != 0; word &= word - 1) {
      memmove(to + kept++ * size, items + (size_t)(first + __builtin_ctzll(word)) * size, size);
    }
  }
}

void spw_values_compress(spw_isa isa, size_t size, void *to, const void *items,
                         const uint64_t *bits, int64_t count) {
  if (fills_a_lane(size)) {
    spw_lane_kernels_for(isa, 8 * size)->compress(to, items, bits, count);
  } else if (moves_in_words(isa, size)) {
    SPW_PICK_VARIANT(spw_narrow, isa)->compress(size, to, items, bits, count);
  } else {
    SPW_WITH_SIZE(size, close_up, to, items, bits, count);
  }
}

static uint64_t bits_of_infinity(size_t size) {
  return size == 2   ? UINT64_C(0x1F) << 10
         : size == 4 ? UINT64_C(0xFF) << 23
                     : UINT64_C(0x7FF) << 52;
}

/* For a value that is not complex, or for one part of a complex one. */
static spw_fill_test test_for(const void *fill, size_t size, spw_kind kind) {
  const uint64_t all = spw_low_bits(8 * (int64_t)size);
  const uint64_t bits = size == 1   ? *(const uint8_t *)fill
                        : size == 2 ? *(const uint16_t *)fill
                                    : (uint64_t)spw_index_get(fill, 8 * (int)size, 0) & all;
  if (kind == SPW_KIND_boolean && bits != 0) {
    return (spw_fill_test){all, 1, all - 1};
  }
  const bool is_real = kind >= SPW_KIND_real;
  const uint64_t unsigned_part = all >> 1;
  const uint64_t infinity = bits_of_infinity(size);
  if (is_real && (bits & unsigned_part) > infinity) {
    return (spw_fill_test){unsigned_part, infinity + 1, unsigned_part - infinity - 1};
  }
  return is_real && (bits & unsigned_part) == 0 ? (spw_fill_test){unsigned_part, 0, 0}
                                                : (spw_fill_test){all, bits, 0};
}

SPW_INLINE bool fails(const spw_fill_test *test, const char *part, size_t size) {
  uint32_t narrow = 0;
  uint64_t wide = 0;
  memcpy(size == 4 ? (void *)&narrow : (void *)&wide, part, size);
  return ((narrow | wide) & test->mask) - test->lowest > test->range;
}

SPW_INLINE void mark_complex(int part_bits, const char *values, int64_t count, const char *fill,
                             uint64_t *bits) {
  const size_t part = (size_t)part_bits / 8;
  const spw_fill_test real = test_for(fill, part, SPW_KIND_real);
  const spw_fill_test imaginary = test_for(fill + part, part, SPW_KIND_real);
  for (int64_t first = 0; first < count; first += 64) {
    uint64_t word = 0;
    for (int64_t k = spw_min(count - first, 64) - 1; k >= 0; k--) {
      const char *value = values + (size_t)(first + k) * 2 * part;
      word = word * 2 + (fails(&real, value, part) || fails(&imaginary, value + part, part));
    }
    bits[first / 64] |= word;
  }
}

void spw_values_mark_different(spw_isa isa, spw_type type, const void *values, int64_t count,
                               const spw_value *fill, uint64_t *bits) {
  const size_t size = spw_type_part_size(type);
  const spw_kind kind = spw_type_kind(type);
  const spw_fill_test test = test_for(fill, size, kind);
  if (is_narrow(size)) {
    SPW_PICK_VARIANT(spw_narrow, isa)->mark_different(size, values, count, &test, bits);
  } else if (kind == SPW_KIND_complex) {
    SPW_WITH_BITS(8 * size, mark_complex, values, count, (const char *)fill, bits);
  } else {
    spw_lane_kernels_for(isa, 8 * size)->mark_different(values, count, &test, bits);
  }
}

static bool any_passes(spw_isa isa, size_t size, const void *values, int64_t count, int parts,
                       const spw_fill_test *tests) {
  return is_narrow(size)
             ? SPW_PICK_VARIANT(spw_narrow, isa)->any_is_fill(size, values, count, tests)
             : spw_lane_kernels_for(isa, 8 * size)->any_is_fill(values, count, parts, tests);
}

bool spw_values_include_fill(spw_isa isa, spw_type type, const void *values, int64_t count,
                             const spw_value *fill) {
  const size_t size = spw_type_part_size(type);
  const spw_kind kind = spw_type_kind(type);
  const int parts = kind == SPW_KIND_complex ? 2 : 1;
  const spw_fill_test tests[] = {test_for(fill, size, kind),
                                 test_for((const char *)fill + (parts - 1) * size, size, kind)};
  return any_passes(isa, size, values, count, parts, tests);
}

bool spw_values_are_finite(spw_isa isa, spw_type type, const void *values, int64_t count) {
  const size_t size = spw_type_part_size(type);
  const spw_fill_test full_exponent = {bits_of_infinity(size), bits_of_infinity(size), 0};
  return spw_type_kind(type) < SPW_KIND_real ||
         !any_passes(isa, size, values, count * (int64_t)(spw_type_size(type) / size), 1,
                     &full_exponent);
}
