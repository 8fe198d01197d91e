/* Opening an OpenCL device. */
#ifndef SPW_OPENCL_DEVICE_H
#define SPW_OPENCL_DEVICE_H

#include "src/context.h"

/* `wanted` is an index or part of a name; NULL prefers a GPU. */
spw_status spw_cl_open(const char *wanted, spw_cl **cl);

/* Accepts NULL. */
void spw_cl_close(spw_cl *cl);

const spw_device_info *spw_cl_info(const spw_cl *cl);

#endif
