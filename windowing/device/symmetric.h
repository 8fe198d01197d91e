/* CSR to CSC for a matrix whose pattern is symmetric, as those of meshes are. */
#ifndef SPW_DEVICE_SYMMETRIC_H
#define SPW_DEVICE_SYMMETRIC_H

#include "formats/storage.h"

/* `layout` is that of the result. `*result` becomes NULL if the pattern is not symmetric, or
 * sorting is likely to be faster. */
spw_status spw_reorient_symmetric(const spw_storage *source, const spw_layout *layout,
                                  spw_storage **result);

#endif
