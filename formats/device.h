/* Storage on a device. */
#ifndef SPW_FORMATS_DEVICE_H
#define SPW_FORMATS_DEVICE_H

#include "formats/storage.h"

/* As spw_storage_create(), on the context's device. The arrays are spw_buffer pointers. */
spw_status spw_storage_create_resident(spw_context *context, const spw_layout *layout,
                                       spw_storage **resident);

/* The same for a result with the pattern of `model`. It shares the offsets and indices if no caller
 * can write to them and their width suits it. Otherwise it has its own, which are uninitialised. */
spw_status spw_storage_create_like(const spw_storage *model, const spw_layout *layout,
                                   spw_storage **resident);

/* Before a caller gets the arrays: `storage`, or if that shares its offsets and indices, storage
 * with a copy of those and the same buffer of values. */
spw_status spw_storage_with_own_pattern(spw_storage *storage, spw_storage **own);

/* Both return when the copy is complete. */
spw_status spw_storage_upload(spw_context *context, const spw_storage *host,
                              spw_storage **resident);
spw_status spw_storage_download(const spw_storage *resident, spw_storage **host);

/* Replaces a reference on host storage by one on a copy on `device`, or the other way round if that
 * is NULL. Storage that is there already stays, and so does any after a failure. */
spw_status spw_storage_move(spw_context *device, spw_storage **storage);

/* Where a context's operands live: the context itself if it has a device, or NULL for the host. */
static inline spw_context *spw_place_of(spw_context *context) {
  return context->device != NULL ? context : NULL;
}

#endif
