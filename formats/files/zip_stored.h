/* An uncompressed member of a zip file, read in place by all threads. Through libarchive, one
 * thread would checksum it and copy it twice, which is most of the time that a .npz file takes. */
#ifndef SPW_ZIP_STORED_H
#define SPW_ZIP_STORED_H

#include "formats/files/source.h"
#include "src/context.h"

typedef struct spw_zip_stored {
  const spw_context *context;
  const spw_source *zip;
  int64_t start; /* of the member's bytes in the file */
  uint32_t recorded_checksum, checksum;
} spw_zip_stored;

/* Whether the directory at the end of a seekable zip file lists this member as uncompressed. */
bool spw_zip_lists_stored(const spw_source *zip, const char *path, uint32_t *checksum);

/* For a source whose state is an spw_zip_stored, and whose `most_bytes` is the member's size. */
spw_status spw_zip_fetch_stored(spw_source *member, void *bytes, int64_t capacity, int64_t *length);

#endif
