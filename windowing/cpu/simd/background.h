/* Memory traffic that goes on in the background of a block's arithmetic.
 *
 * A block's stages alternate between memory and arithmetic, which the hardware cannot overlap. So
 * the inner loops each prefetch a few cache lines of what the next block will read, and the merge's
 * loops also write a few of the block before. */
#ifndef SPW_CPU_BACKGROUND_H
#define SPW_CPU_BACKGROUND_H

#include "windowing/cpu/simd/deferred.h"

#include <spwin.h>

enum { SPW_MOST_PREFETCH_RANGES = 1024 };

/* A shorter run of entries takes less time to read than to list for prefetching. */
enum { SPW_FEWEST_PREFETCHED = 24 };

/* A loop takes a step every 64 entries, and an entry passes through four such loops. Together they
 * prefetch a 32-bit index and a 64-bit value for it. A faster pace would crowd out the stores. */
enum { SPW_CACHE_LINES_PER_STEP = 3 };

typedef enum spw_result_array {
  SPW_RESULT_INDICES,
  SPW_RESULT_VALUES,
  SPW_RESULT_ARRAYS
} spw_result_array;

typedef struct spw_byte_range {
  const char *next, *end;
} spw_byte_range;

typedef struct spw_background {
  spw_deferred_copy stores[SPW_RESULT_ARRAYS];
  spw_byte_range *present, *end; /* the ranges that are still to be prefetched */
  spw_byte_range ranges[SPW_MOST_PREFETCH_RANGES];
} spw_background;

static inline void spw_prefetch_clear(spw_background *background) {
  background->present = background->end = background->ranges;
}

static inline bool spw_prefetch_is_full(const spw_background *background) {
  return background->end == background->ranges + SPW_MOST_PREFETCH_RANGES;
}

/* Lists the items from `first` up to `end` of an array for prefetching. */
static inline void spw_prefetch_add(spw_background *background, const void *array, size_t size,
                                    int64_t first, int64_t end) {
  if (first < end && !spw_prefetch_is_full(background)) {
    *background->end++ = (spw_byte_range){(const char *)array + (size_t)first * size,
                                          (const char *)array + (size_t)end * size};
  }
}

SPW_INLINE void spw_prefetch_step(spw_background *background) {
  spw_byte_range *range = background->present;
  if (range == background->end) {
    return;
  }
  const char *next = range->next;
  for (int k = 0; k < SPW_CACHE_LINES_PER_STEP; k++) {
    __builtin_prefetch(next + k * SPW_CACHE_LINE, 0, 2); /* a block outgrows the first level */
  }
  range->next = next + SPW_CACHE_LINES_PER_STEP * SPW_CACHE_LINE;
  if (range->next >= range->end) {
    background->present++;
  }
}

/* Prefetches and stores. The merge takes two such steps for 64 entries, which write as many 32-bit
 * indices and 64-bit values. */
SPW_INLINE void spw_background_step(spw_background *background) {
  spw_prefetch_step(background);
  spw_deferred_copy_advance(&background->stores[SPW_RESULT_INDICES], 2);
  spw_deferred_copy_advance(&background->stores[SPW_RESULT_VALUES], 4);
}

#endif
