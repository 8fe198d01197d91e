/* Updates that write into a tensor's own arrays. All that can fail comes before the first write,
 * and nothing interrupts the writing. Each sets `*is_done` only if it could do the update. */
#ifndef SPW_IN_PLACE_H
#define SPW_IN_PLACE_H

#include "windowing/expr/expr.h"
#include "windowing/host/splice.h"

/* Whether the tensor owns arrays that no expression, plan or other handle reads. */
bool spw_holds_arrays_alone(const spw_tensor *tensor);

/* Whether it does, and they are on the host. */
bool spw_is_sole_owner(const spw_tensor *tensor);

/* Writes a host patch, if the pattern stays as it is. The tensor is its arrays' sole owner. */
spw_status spw_overwrite(const spw_context *context, spw_tensor *tensor,
                         const spw_footprint *footprint, const spw_layout *patch, bool *is_done);

/* The same for one cell, and a value of the tensor's type. Returns whether it is done. */
bool spw_overwrite_entry(spw_tensor *tensor, const int64_t *coordinates, spw_value value);

/* Replaces the values by `contents`, if that keeps the fill. It reads all of the tensor, and
 * besides only scalars. The tensor was its arrays' sole owner before `contents` was built. */
spw_status spw_map_values(const spw_context *context, spw_tensor *tensor, const spw_expr *contents,
                          bool *is_done);

#endif
