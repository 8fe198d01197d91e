/* Windows that no merge can give, because they change the order of a packed tensor's entries. */
#ifndef SPW_REARRANGE_H
#define SPW_REARRANGE_H

#include "formats/storage.h"
#include "windowing/expr/window.h"

/* A window that takes the same places as `window` but rising and each once, and shows every axis of
 * the source in the order of its storage. Release it even on failure. */
spw_status spw_window_rising(const spw_window *window, const spw_layout *source,
                             spw_window *rising);

/* What `window` shows, as spw_assemble_entries() gives it for `wanted`. `entries` is what `rising`
 * shows, sparse and in host memory. If `wanted` only has more outer axes, which a fold or another
 * operand may ask for, the result shares the values of `entries`. */
spw_status spw_rearrange(const spw_context *context, const spw_window *window,
                         const spw_window *rising, spw_storage *entries, const spw_layout *wanted,
                         spw_storage **result);

#endif
