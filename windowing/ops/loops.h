/* The loops of one instruction set. */
#ifndef SPW_LOOPS_H
#define SPW_LOOPS_H

#include "windowing/ops/ops.h"

typedef struct spw_loop_table {
  spw_loop ops[SPW_OP_COUNT][SPW_TYPE_COUNT];     /* NULL where the op's rule has no such loop */
  spw_loop casts[SPW_TYPE_COUNT][SPW_TYPE_COUNT]; /* from, to */
} spw_loop_table;

SPW_DECLARE_VARIANTS(const spw_loop_table, spw_loops);

#endif
