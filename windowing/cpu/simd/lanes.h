/* The few vector operations that the kernels are written in, for the instruction set being compiled
 * and for lanes of LANE_BITS. Without SIMD a vector is one lane, and the same kernels are plain,
 * branch-free C. A mask has a bit for each lane, the first lane lowest. Comparisons are signed. */
#ifndef SPW_CPU_LANES_H
#define SPW_CPU_LANES_H

#include "src/specialise.h"

#include <stdint.h>
#include <string.h>

#if LANE_BITS == 32
typedef uint32_t lane;
typedef int32_t signed_lane;
#else
typedef uint64_t lane;
typedef int64_t signed_lane;
#endif

#define LANE_SIGN ((lane)1 << (LANE_BITS - 1))

#if defined(__AVX512F__)
#include "windowing/cpu/simd/lanes_avx512.h"
#elif defined(__AVX2__)
#include "windowing/cpu/simd/lanes_avx2.h"
#else
#include "windowing/cpu/simd/lanes_portable.h"
#endif

#define ALL_LANES ((1U << LANES) - 1)

SPW_INLINE lanes lanes_load(const void *from) {
  lanes loaded;
  memcpy(&loaded, from, sizeof loaded);
  return loaded;
}

SPW_INLINE void lanes_store(void *to, lanes stored) { memcpy(to, &stored, sizeof stored); }

SPW_INLINE lanes lanes_splat(lane value) { return (lanes){0} + value; }

SPW_INLINE unsigned lanes_less_unsigned(lanes a, lanes b) {
  return lanes_less(a ^ LANE_SIGN, b ^ LANE_SIGN);
}

/* 0, 1, 2 and so on. */
SPW_INLINE lanes lanes_ramp(void) {
  static const lane ramp[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return lanes_load(ramp);
}

/* Each lane's maximum with all lanes before it, in this vector and in earlier ones. `reached`
 * carries that from call to call. */
SPW_INLINE lanes lanes_running_max(lanes a, lanes *reached) {
  a = lanes_prefix_max(a);
  const lanes before = *reached;
  *reached = lanes_max(before, lanes_permute(a, lanes_splat(LANES - 1)));
  return lanes_max(a, before);
}

/* The mask as an ordinary integer. Left to itself, GCC does arithmetic in the mask registers. */
SPW_INLINE uint64_t lanes_bits(unsigned mask) {
  uint64_t bits = mask;
  __asm__("" : "+r"(bits));
  return bits;
}

/* Has a running result computed now. Else GCC saves up an unrolled loop's terms, in memory. */
#ifdef __AVX2__
#define LANES_KEEP(a) __asm__("" : "+v"(a))
#else
#define LANES_KEEP(a) (void)(a)
#endif

SPW_INLINE int lanes_count(unsigned mask) {
  return LANES == 1 ? (int)mask : __builtin_popcountll(lanes_bits(mask));
}

#endif
