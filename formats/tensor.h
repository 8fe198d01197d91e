/* A tensor is the user's handle on a matrix. Updates swap the matrix, and the handle stays. */
#ifndef SPW_TENSOR_H
#define SPW_TENSOR_H

#include "formats/matrix.h"
#include "formats/mirror.h"

/* Takes the caller's reference on `matrix` over, and releases it on failure. */
spw_status spw_tensor_adopt(spw_matrix *matrix, spw_tensor **tensor);

/* Takes the caller's reference on `matrix` over, in place of what the tensor held. */
void spw_tensor_replace(spw_tensor *tensor, spw_matrix *matrix);

spw_tensor *spw_tensor_retain(spw_tensor *tensor);

/* The tensor's format, type, shape and fill. To read its entries, acquire its matrix. */
const spw_arrays *spw_tensor_layout(const spw_tensor *tensor);

/* A new reference on the tensor's matrix, up to date with borrowed arrays in `region`. NULL is the
 * whole matrix. */
spw_status spw_tensor_acquire(spw_tensor *tensor, const spw_region *region, spw_matrix **matrix);

#endif
