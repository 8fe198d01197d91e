/* Indexing by arrays that pair, as in a[[0, 2], [5, 1]]. */
#ifndef SPW_GATHER_H
#define SPW_GATHER_H

#include "windowing/expr/expr.h"

typedef struct spw_index_array {
  int source_axis;
  const int64_t *items; /* row-major, and not yet checked */
  spw_shape shape;
} spw_index_array;

typedef struct spw_index_arrays {
  int count;
  spw_index_array of[SPW_MAX_ORDER];
  spw_shape shape; /* to which they all broadcast */
} spw_index_arrays;

/* The array's items as a list on its axis of the source. `helpers` may be NULL. */
spw_status spw_index_array_resolve(const spw_context *helpers, const spw_index_array *array,
                                   const spw_shape *source, spw_axis *axis);

/* The same with a place for each cell of the shape to which the array broadcasts. */
spw_status spw_index_array_broadcast(const spw_index_array *array, const spw_shape *source,
                                     const spw_shape *common, spw_axis *axis);

/* `rest` is a window on the axes that no array indexes. The result has the arrays' common shape,
 * followed by the axes that `rest` shows. */
spw_status spw_expr_gather(spw_expr *source, const spw_window *rest, const spw_index_arrays *arrays,
                           spw_expr **expr);

#endif
