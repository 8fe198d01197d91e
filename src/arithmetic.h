/* Small integer helpers. */
#ifndef SPW_ARITHMETIC_H
#define SPW_ARITHMETIC_H

#include <stdint.h>

#define SPW_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

static inline int64_t spw_min(int64_t a, int64_t b) { return a < b ? a : b; }

static inline int64_t spw_max(int64_t a, int64_t b) { return a > b ? a : b; }

static inline int64_t spw_clamp(int64_t value, int64_t lowest, int64_t highest) {
  return spw_min(spw_max(value, lowest), highest);
}

/* For a count that is not negative and a positive divisor. */
static inline int64_t spw_divide_up(int64_t count, int64_t divisor) {
  return count / divisor + (count % divisor != 0);
}

/* For factors that are not negative. A size that saturates then fails to allocate. */
static inline int64_t spw_saturating_product(int64_t a, int64_t b) {
  int64_t product = 0;
  return __builtin_mul_overflow(a, b, &product) ? INT64_MAX : product;
}

/* How many bits hold every number below `limit`. */
static inline int spw_bits_below(int64_t limit) {
  return limit <= 1 ? 0 : 64 - __builtin_clzll((uint64_t)limit - 1);
}

#endif
