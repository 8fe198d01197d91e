/* The shortest way to an update, for a binding that would take longer to build its expression. */
#ifndef SPW_UPDATE_H
#define SPW_UPDATE_H

#include <spwin.h>

typedef struct spw_scalar {
  spw_type type;
  spw_value value;
  bool weak;
} spw_scalar;

/* Assigns a scalar to the one entry that integers on all axes select, where that is just a store
 * into the tensor's own host arrays. Else it returns false, and spw_update_at() has to do the
 * update or say what is wrong with it. */
bool spw_update_entry(spw_tensor *tensor, const spw_index *indices, size_t count,
                      const spw_scalar *source);

#endif
