#ifndef SPW_TRANSPOSE_H
#define SPW_TRANSPOSE_H

#include "formats/storage.h"

/* The same host matrix as CSC if it is CSR, and as CSR if it is CSC. */
spw_status spw_storage_reorient(const spw_context *context, const spw_layout *source,
                                spw_storage **result);

#endif
