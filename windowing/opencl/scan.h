/* Running sums on a device. */
#ifndef SPW_OPENCL_SCAN_H
#define SPW_OPENCL_SCAN_H

#include "src/opencl/runtime.h"

/* Turns `count` counts of `bits` bits into `count + 1` offsets, in place: each becomes the sum of
 * those before it. It only enqueues. `total` is NULL, or the mailbox, whose first word gets the sum
 * of them all. */
spw_status spw_cl_scan(spw_cl_buffer *counts, int bits, int64_t count, spw_cl_buffer *total);

#endif
