/* Borrowed arrays that are unsorted, repeat an index or are too narrow for their shape cannot be
 * read in place. Kernels read a canonical copy, and a mirror carries the caller's later changes of
 * values over to it. */
#ifndef SPW_MIRROR_H
#define SPW_MIRROR_H

#include "formats/matrix.h"

typedef struct spw_mirror spw_mirror;

/* Of `line_count` lines, the entries with an index from `first_index` up to `end_index`. Line i is
 * `lines[i]`, or with no list, `first_line + i * line_step`. */
typedef struct spw_region {
  int64_t line_count, first_line, line_step;
  const int64_t *lines;
  int64_t first_index, end_index;
} spw_region;

static inline int64_t spw_region_line(const spw_region *region, int64_t i) {
  return region->lines != NULL ? region->lines[i] : region->first_line + i * region->line_step;
}

spw_status spw_mirror_create(const spw_context *context, const spw_arrays *checked,
                             spw_mirror **mirror, spw_matrix **copy);

/* Brings a region of the copy up to date. False if the borrowed pattern is seen to have
 * changed. Only values that differ are written, so threads that merely read may share the copy. */
bool spw_mirror_refresh(spw_mirror *mirror, spw_matrix *copy, const spw_region *region);

/* Both accept NULL. */
spw_mirror *spw_mirror_retain(spw_mirror *mirror);
void spw_mirror_release(spw_mirror *mirror);

#endif
