/* Borrowed arrays that are unsorted or repeat an index cannot be read in place. Kernels read a
 * canonical copy, and a mirror carries the caller's later changes of values over to it. */
#ifndef SPW_MIRROR_H
#define SPW_MIRROR_H

#include "formats/matrix.h"

typedef struct spw_mirror spw_mirror;

spw_status spw_mirror_create(const spw_context *context, const spw_arrays *checked,
                             spw_mirror **mirror, spw_matrix **copy);

/* Brings the copy's lines from `first` up to `end` up to date. False if the borrowed pattern has
 * changed. Only values that differ are written, so threads that merely read may share the copy. */
bool spw_mirror_refresh(spw_mirror *mirror, spw_matrix *copy, int64_t first, int64_t end);

/* Accepts NULL. */
void spw_mirror_destroy(spw_mirror *mirror);

#endif
