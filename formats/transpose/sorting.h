/* The stages of a transposition. The source is cut into parts and each is counted, so that it knows
 * where its entries go, and the outcome is the same for any team. */
#ifndef SPW_SORTING_H
#define SPW_SORTING_H

#include "formats/transpose/scatter.h"

typedef struct spw_sorting_part {
  spw_span lines; /* of the source */
  spw_buckets buckets;
} spw_sorting_part;

typedef struct spw_sorting {
  const spw_context *context;
  const spw_layout *from, *to;
  int team;
  int64_t part_count;
  spw_sorting_part *parts;

  /* Entries go to bands of 2^shift lines of the result. They are counted by those bands, or if
   * `counted_shift` is 0, by lines. */
  int shift, counted_shift;
  void *starts; /* of whichever is counted, and the end of the last. For lines, the offsets */
} spw_sorting;

static inline int64_t spw_band_count(const spw_sorting *task, int shift) {
  return (task->to->lines + (INT64_C(1) << shift) - 1) >> shift;
}

/* Fills in `starts`, and leaves in each part's cursors the counts of the parts before it. */
spw_status spw_count_parts(spw_sorting *task);

/* Then sends each entry to its band. With bands of one line, that completes the result. Else the
 * entry's index there is a key, which holds both of its coordinates:
 *
 *   (line of the source - first line of its part) << shift | line of the result in its band */
spw_status spw_scatter_parts(spw_sorting *task);

/* Then sorts each band by line in the cache, and completes the offsets. */
spw_status spw_sort_bands(spw_sorting *task);

#endif
