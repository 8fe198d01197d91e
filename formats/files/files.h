/* What the command needs of files, beyond the public calls. */
#ifndef SPW_FILES_H
#define SPW_FILES_H

#include "formats/files/kinds.h"

/* As spw_tensor_read(), but the file's own format is kept: `listed` is only for coordinates. */
spw_status spw_read_as_stored(const spw_context *context, const char *path, spw_format listed,
                              spw_tensor **tensor);

/* Writes Matrix Market to an open file or a pipe. */
spw_status spw_write_descriptor(const spw_context *context, spw_tensor *tensor, int descriptor,
                                const char *name);

/* Fails as spw_tensor_write() would for this path, before the work of making a result. */
spw_status spw_check_writable(const char *path);

/* One of `values` as the text formats hold it, a complex one as two words. Returns the end. */
char *spw_print_value(char *text, spw_type type, const void *values, int64_t position);

#endif
