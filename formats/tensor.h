/* A tensor is the user's handle on a matrix. An update gives it a new revision, and expressions
 * that were built before keep the old one. If none holds the present revision, the update may write
 * into that instead. Rebinding changes the present revision for all who hold it. */
#ifndef SPW_TENSOR_H
#define SPW_TENSOR_H

#include "formats/storage.h"

typedef struct spw_revision {
  atomic_int references;
  int64_t update; /* spw_update_count() just after its last update; 0 if it has had none */
  spw_storage *storage;
} spw_revision;

struct spw_tensor {
  atomic_int references;
  spw_revision *revision;
};

/* These three take the caller's reference on `storage` over, and release it on failure. */
spw_status spw_tensor_adopt(spw_storage *storage, spw_tensor **tensor);
spw_status spw_tensor_revise(spw_tensor *tensor, spw_storage *storage);
void spw_tensor_replace(spw_tensor *tensor, spw_storage *storage); /* in its present revision */

/* Tells plans of an update that writes into the present revision, which nothing else may hold. */
void spw_tensor_mark_updated(spw_tensor *tensor);

/* How many updates this process has made, to any tensor. It tells which of two events came first.
 */
int64_t spw_update_count(void);

spw_tensor *spw_tensor_retain(spw_tensor *tensor);

/* Both accept NULL. */
spw_revision *spw_revision_retain(spw_revision *revision);
void spw_revision_release(spw_revision *revision);

/* The tensor's format, type, shape and fill. To read its entries, acquire its matrix. */
const spw_layout *spw_tensor_layout(const spw_tensor *tensor);

/* An error unless the arrays have the tensor's shape and type. */
spw_status spw_tensor_check_rebinding(const spw_tensor *tensor, const spw_arrays *arrays);

/* A new reference on the tensor's matrix, all of it checked and up to date with borrowed arrays. */
spw_status spw_tensor_acquire(const spw_context *context, const spw_tensor *tensor,
                              spw_storage **storage);

#endif
