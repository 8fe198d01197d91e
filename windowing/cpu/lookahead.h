/* Fetching the next block while this one computes.
 *
 * A block's stages alternate between memory and arithmetic, which the hardware prefetcher cannot
 * overlap. So every inner loop asks for a few cache lines of what the next block will read. */
#ifndef SPW_CPU_LOOKAHEAD_H
#define SPW_CPU_LOOKAHEAD_H

#include "windowing/cpu/outbox.h"

#include <spwin.h>

enum { SPW_MOST_STRETCHES = 1024 };

/* Fewer entries in a row are fetched sooner than they are listed. */
enum { SPW_SHORTEST_STRETCH = 24 };

/* Lines to ask for in each step of 64 entries, of which a merged entry sees four. Together they
 * cover a 32-bit index and a 64-bit value. Asking sooner crowds out the stores. */
enum { SPW_LINES_PER_STEP = 3 };

typedef struct spw_stretch {
  const char *next, *end;
} spw_stretch;

typedef struct spw_lookahead {
  /* Intel cores track more requests for the second cache level than for the first. AMD's are about
   * a twentieth faster when asked for the first, although a block outgrows it. */
  bool into_first_level;
  spw_stretch *present, *end;
  spw_stretch stretches[SPW_MOST_STRETCHES];
} spw_lookahead;

static inline void spw_lookahead_clear(spw_lookahead *ahead) {
  ahead->present = ahead->end = ahead->stretches;
}

static inline bool spw_lookahead_is_full(const spw_lookahead *ahead) {
  return ahead->end == ahead->stretches + SPW_MOST_STRETCHES;
}

static inline void spw_lookahead_add(spw_lookahead *ahead, const void *array, size_t size,
                                     int64_t first, int64_t end) {
  if (first < end && !spw_lookahead_is_full(ahead)) {
    *ahead->end++ = (spw_stretch){(const char *)array + (size_t)first * size,
                                  (const char *)array + (size_t)end * size};
  }
}

SPW_INLINE void spw_lookahead_step(spw_lookahead *ahead) {
  spw_stretch *stretch = ahead->present;
  if (stretch == ahead->end) {
    return;
  }
  const char *next = stretch->next;
  for (int k = 0; k < SPW_LINES_PER_STEP; k++) {
    if (ahead->into_first_level) {
      __builtin_prefetch(next + k * SPW_CACHE_LINE, 0, 3);
    } else {
      __builtin_prefetch(next + k * SPW_CACHE_LINE, 0, 2);
    }
  }
  stretch->next = next + SPW_LINES_PER_STEP * SPW_CACHE_LINE;
  if (stretch->next >= stretch->end) {
    ahead->present++;
  }
}

#endif
