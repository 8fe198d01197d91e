#ifndef SPW_STRIPES_H
#define SPW_STRIPES_H

#include "formats/matrix.h"

/* Whether the source's lines are long enough to be cut into stripes for a team of `parts`. */
bool spw_stripes_suit(const spw_arrays *from, int parts);

/* Writes the entries of `from` to `to`, which lies the other way and already has its offsets. */
spw_status spw_stripes_scatter(const spw_arrays *from, spw_arrays *to, int parts);

#endif
