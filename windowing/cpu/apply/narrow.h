/* Moving and testing values of 1 or 2 bytes, which are too narrow for a lane. */
#ifndef SPW_CPU_NARROW_H
#define SPW_CPU_NARROW_H

#include "windowing/cpu/simd/kernels.h"

/* As the kernels of the same names in spw_lane_kernels, for values of `size` bytes. The first two
 * are for instruction sets other than the portable one. */
typedef struct spw_narrow_kernels {
  void (*expand)(size_t size, void *to, const void *from, const uint64_t *bits, int64_t count,
                 const void *fill, spw_background *background);
  void (*compress)(size_t size, void *to, const void *items, const uint64_t *bits, int64_t count);
  void (*mark_different)(size_t size, const void *values, int64_t count, const spw_fill_test *test,
                         uint64_t *bits);
  bool (*any_is_fill)(size_t size, const void *values, int64_t count, const spw_fill_test *test);
} spw_narrow_kernels;

SPW_DECLARE_VARIANTS(const spw_narrow_kernels, spw_narrow);

#endif
