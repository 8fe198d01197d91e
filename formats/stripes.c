/* Turning a matrix with long lines, one stripe of the result's lines at a time. A stripe takes a
 * few entries from each line of the source. The places that it writes to all stay in the cache, and
 * no two threads write near each other. */
#include "formats/stripes.h"

#include "src/arithmetic.h"
#include "src/memory.h"
#include "src/specialise.h"

#include <string.h>

enum { STRIPE_LINES = 2048, FEWEST_ENTRIES_PER_VISIT = 6, LINES_AHEAD = 8, CACHE_LINE = 64 };

bool spw_stripes_suit(const spw_arrays *from, int parts) {
  const int64_t stripes = spw_max(spw_divide_up(spw_inner_size(from), STRIPE_LINES), parts);
  return from->entries / spw_max(spw_outer_size(from), 1) >= FEWEST_ENTRIES_PER_VISIT * stripes;
}

/* `next` holds, for each line of the source, its first entry that is not yet written. */
SPW_INLINE void scatter_stripe(size_t size, int bits, const spw_arrays *source,
                               const spw_arrays *target, int64_t first, int64_t end,
                               int64_t *next) {
  const spw_arrays from = *source;
  const spw_arrays to = *target;
  const int64_t lines = spw_outer_size(&from);
  int64_t cursors[STRIPE_LINES];
  spw_indices_copy(cursors, 64, 0, to.offsets, to.index_bits, first, end - first, 0);
  for (int64_t line = 0; line < lines; line++) {
    const int64_t soon = next[spw_min(line + LINES_AHEAD, lines - 1)];
    __builtin_prefetch((char *)from.indices + soon * (bits / 8));
    __builtin_prefetch((char *)from.indices + soon * (bits / 8) + CACHE_LINE);
    for (int k = 0; k < 3; k++) {
      __builtin_prefetch((char *)from.values + (size_t)soon * size + k * CACHE_LINE);
    }
    const int64_t stop = spw_index_get(from.offsets, bits, line + 1);
    int64_t k = next[line];
    for (; k < stop && spw_index_get(from.indices, bits, k) < end; k++) {
      const int64_t place = cursors[spw_index_get(from.indices, bits, k) - first]++;
      memcpy((char *)to.values + (size_t)place * size, (char *)from.values + (size_t)k * size,
             size);
      spw_index_set(to.indices, to.index_bits, place, line);
    }
    next[line] = k;
  }
}

SPW_INLINE void scatter_part(int bits, const spw_arrays *from, const spw_arrays *to, int64_t first,
                             int64_t end, int64_t *next) {
  for (int64_t line = 0; line < spw_outer_size(from); line++) {
    const int64_t start = spw_index_get(from->offsets, bits, line);
    next[line] = first == 0 ? start
                            : spw_lower_bound(from->indices, bits, start,
                                              spw_index_get(from->offsets, bits, line + 1), first);
  }
  for (int64_t left = spw_divide_up(end - first, STRIPE_LINES); left > 0; left--) {
    const int64_t width = spw_divide_up(end - first, left);
    SPW_WITH_SIZE(spw_type_size(from->type), scatter_stripe, bits, from, to, first, first + width,
                  next);
    first += width;
  }
}

spw_status spw_stripes_scatter(const spw_arrays *from, spw_arrays *to, int parts) {
  const int64_t lines = spw_outer_size(from);
  int64_t *next = spw_allocate(lines, (size_t)parts * sizeof *next);
  if (next == NULL) {
    return SPW_ERROR_MEMORY;
  }
#pragma omp parallel for num_threads(parts)
  for (int part = 0; part < parts; part++) {
    SPW_WITH_BITS(from->index_bits, scatter_part, from, to, spw_first_line_of_part(to, part, parts),
                  spw_first_line_of_part(to, part + 1, parts), next + part * lines);
  }
  spw_release(next);
  return SPW_OK;
}
