/* Running a program's steps. Each step is a plain vector loop over a tile that stays in the first
 * cache level, so any expression is one pass over memory, and only the loops know the ops. */
#ifndef SPW_CPU_TILES_H
#define SPW_CPU_TILES_H

#include "windowing/cpu/pass.h"

typedef struct spw_tiles spw_tiles;

/* An operand's values, and which entries they are for. */
typedef struct spw_input {
  const void *values;   /* NULL if it has its fill everywhere */
  const spw_span *runs; /* of `values`, to be read one after another; NULL if they are one array */
  const uint64_t *present; /* NULL for all */
} spw_input;

int64_t spw_tiles_bytes(const spw_program *program);

/* Lays a worker's tiles out in `room`, which has spw_tiles_bytes() and starts on a cache line. */
spw_tiles *spw_tiles_over(const spw_pass *pass, void *room);

/* Computes `count` entries from an input for each operand. If `streams`, they go past the cache. */
spw_status spw_tiles_apply(spw_worker *worker, const spw_input *inputs, int64_t count, void *out,
                           bool streams);

#endif
