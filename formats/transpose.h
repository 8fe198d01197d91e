#ifndef SPW_TRANSPOSE_H
#define SPW_TRANSPOSE_H

#include "formats/matrix.h"

/* The same host matrix as CSC if it is CSR, and as CSR if it is CSC. */
spw_status spw_matrix_reorient(const spw_context *context, const spw_arrays *source,
                               spw_matrix **result);

#endif
