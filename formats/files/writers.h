/* One writer for each file format. A sparse matrix's fill value is zero. */
#ifndef SPW_WRITERS_H
#define SPW_WRITERS_H

#include "formats/files/sink.h"
#include "formats/matrix.h"

/* Any format. */
spw_status spw_matrix_market_write(spw_sink *sink, const spw_arrays *arrays);

/* CSR or CSC. */
spw_status spw_tns_write(spw_sink *sink, const spw_arrays *arrays);
spw_status spw_npz_write(spw_sink *sink, const spw_arrays *arrays, bool compressed);

/* Dense and row-major. */
spw_status spw_npy_write(spw_sink *sink, const spw_arrays *arrays);

#endif
