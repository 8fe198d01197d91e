/* Moving leading axes of a packed tensor from its index to its line number, as a reduction over its
 * last axes needs. The entries keep their order, so nothing is sorted. */
#ifndef SPW_SPLIT_LINES_H
#define SPW_SPLIT_LINES_H

#include "formats/storage.h"

/* `wanted` is packed. Its axes longer than 1 are those of `source` in the same order, and fewer of
 * them are inner. The result shares the values of `source`, which is in host memory. */
spw_status spw_split_lines(const spw_context *context, spw_storage *source,
                           const spw_layout *wanted, spw_storage **result);

#endif
