/* Matrices on an OpenCL device. */
#ifndef SPW_FORMATS_DEVICE_H
#define SPW_FORMATS_DEVICE_H

#include "formats/matrix.h"

/* As spw_matrix_create(), on the context's device. The arrays are spw_cl_buffer pointers. */
spw_status spw_matrix_create_resident(spw_context *context, const spw_arrays *layout,
                                      spw_matrix **resident);

/* Both return when the copy is complete. */
spw_status spw_matrix_upload(spw_context *context, const spw_matrix *host, spw_matrix **resident);
spw_status spw_matrix_download(const spw_matrix *resident, spw_matrix **host);

/* Gives back the buffers of a device matrix whose last reference is gone. */
void spw_matrix_release_buffers(spw_matrix *resident);

#endif
