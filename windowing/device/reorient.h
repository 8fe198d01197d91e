/* CSR to CSC, or CSC to CSR, on a device. reorient.cl has the general method, and
 * symmetric.cl a shorter one for meshes. */
#ifndef SPW_DEVICE_REORIENT_H
#define SPW_DEVICE_REORIENT_H

#include "formats/storage.h"
#include "src/device/device.h"

spw_status spw_device_reorient(spw_context *context, const spw_storage *source,
                               spw_storage **result);

/* Enqueues a stable sort of the entries by index. An entry goes to line `index >> shift` of the
 * result, and its new index is the number of its line in the source. If `lines` is not NULL, it
 * holds the new indices instead, as wide as the result's, and the source needs no offsets. */
spw_status spw_sort_into_lines(spw_device *device, const spw_layout *source, spw_buffer *lines,
                               int shift, const spw_layout *result);

#endif
