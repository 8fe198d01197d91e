/* Values of any type under presence bits: several at once, or complex128 one by one. */
#ifndef SPW_CPU_VALUES_H
#define SPW_CPU_VALUES_H

#include "windowing/cpu/simd/kernels.h"

/* Whether all its bits are zero, which those of -0.0 are not. */
bool spw_value_has_no_bits(const void *value, size_t size);

void spw_values_fill(void *to, const void *value, size_t size, int64_t count);

/* These are the kernels of the same names in spw_lane_kernels. */
void spw_values_expand(spw_isa isa, size_t size, void *to, const void *from, const uint64_t *bits,
                       int64_t count, const void *fill, spw_background *background);
void spw_values_compress(spw_isa isa, size_t size, void *to, const void *items,
                         const uint64_t *bits, int64_t count);
void spw_values_mark_different(spw_isa isa, spw_type type, const void *values, int64_t count,
                               const spw_value *fill, uint64_t *bits);

bool spw_values_include_fill(spw_isa isa, spw_type type, const void *values, int64_t count,
                             const spw_value *fill);

bool spw_values_are_finite(spw_isa isa, spw_type type, const void *values, int64_t count);

SPW_INLINE void spw_copy_value(size_t size, void *to, const void *value) {
  memcpy(to, value, size);
}

#endif
