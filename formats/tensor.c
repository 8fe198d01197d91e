#include "formats/tensor.h"

#include "formats/borrow.h"
#include "formats/canonical.h"
#include "formats/device.h"
#include "formats/types.h"
#include "src/memory.h"
#include "src/status.h"

static atomic_int_fast64_t update_count;

int64_t spw_update_count(void) { return atomic_load(&update_count); }

/* Takes `storage` over. NULL if memory is out. */
static spw_revision *create_revision(spw_storage *storage) {
  spw_revision *revision = spw_allocate(1, sizeof *revision);
  if (revision == NULL) {
    spw_storage_release(storage);
    return NULL;
  }
  *revision = (spw_revision){.references = 1, .storage = storage};
  return revision;
}

spw_revision *spw_revision_retain(spw_revision *revision) {
  if (revision != NULL) {
    atomic_fetch_add_explicit(&revision->references, 1, memory_order_relaxed);
  }
  return revision;
}

void spw_revision_release(spw_revision *revision) {
  if (revision != NULL && atomic_fetch_sub(&revision->references, 1) == 1) {
    spw_storage_release(revision->storage);
    spw_release(revision);
  }
}

/* Takes `revision` over, which is NULL if making it has failed. */
static spw_status create_handle(spw_revision *revision, spw_tensor **tensor) {
  spw_tensor *created = revision != NULL ? spw_allocate(1, sizeof *created) : NULL;
  if (created == NULL) {
    spw_revision_release(revision);
    return SPW_ERROR_MEMORY;
  }
  *created = (spw_tensor){.references = 1, .revision = revision};
  *tensor = created;
  return SPW_OK;
}

spw_status spw_tensor_adopt(spw_storage *storage, spw_tensor **tensor) {
  return create_handle(create_revision(storage), tensor);
}

void spw_tensor_mark_updated(spw_tensor *tensor) {
  tensor->revision->update = atomic_fetch_add(&update_count, 1) + 1;
}

spw_status spw_tensor_revise(spw_tensor *tensor, spw_storage *storage) {
  spw_revision *revision = create_revision(storage);
  if (revision == NULL) {
    return SPW_ERROR_MEMORY;
  }
  spw_revision_release(tensor->revision);
  tensor->revision = revision;
  spw_tensor_mark_updated(tensor);
  return SPW_OK;
}

void spw_tensor_replace(spw_tensor *tensor, spw_storage *storage) {
  spw_storage_release(tensor->revision->storage);
  tensor->revision->storage = storage;
}

spw_tensor *spw_tensor_retain(spw_tensor *tensor) {
  atomic_fetch_add_explicit(&tensor->references, 1, memory_order_relaxed);
  return tensor;
}

void spw_tensor_free(spw_tensor *tensor) {
  if (tensor != NULL && atomic_fetch_sub(&tensor->references, 1) == 1) {
    spw_revision_release(tensor->revision);
    spw_release(tensor);
  }
}

const spw_layout *spw_tensor_layout(const spw_tensor *tensor) {
  return &tensor->revision->storage->layout;
}

spw_status spw_tensor_acquire(const spw_context *context, const spw_tensor *tensor,
                              spw_storage **storage) {
  spw_storage *present = tensor->revision->storage;
  SPW_TRY(spw_borrow_refresh(context, present, NULL));
  SPW_TRY(spw_borrow_check_order(context, present));
  *storage = spw_storage_retain(present);
  return SPW_OK;
}

spw_status spw_tensor_borrow(spw_context *context, const spw_arrays *arrays, spw_tensor **tensor) {
  SPW_REQUIRE(context);
  SPW_REQUIRE(arrays);
  SPW_REQUIRE(tensor);
  spw_storage *storage = NULL;
  SPW_TRY(spw_borrow_create(context, arrays, &storage));
  return spw_tensor_adopt(storage, tensor);
}

spw_status spw_tensor_check_rebinding(const spw_tensor *tensor, const spw_arrays *arrays) {
  const spw_layout *held = spw_tensor_layout(tensor);
  const spw_shape shape = spw_shape_of_matrix(arrays->rows, arrays->columns);
  if (!spw_shapes_equal(&shape, &held->shape)) {
    return SPW_FAIL(SPW_ERROR_SHAPE, "shapes differ: the tensor is %s but its new arrays are %s",
                    spw_shape_format(&held->shape).text, spw_shape_format(&shape).text);
  }
  SPW_TRY(spw_type_check(arrays->type));
  if (arrays->type != held->type) {
    return SPW_FAIL(SPW_ERROR_TYPE, "types differ: the tensor is %s but its new arrays are %s",
                    spw_type_name(held->type), spw_type_name(arrays->type));
  }
  return SPW_OK;
}

spw_status spw_tensor_rebind(spw_context *context, spw_tensor *tensor, const spw_arrays *arrays) {
  SPW_REQUIRE(context);
  SPW_REQUIRE(tensor);
  SPW_REQUIRE(arrays);
  SPW_TRY(spw_tensor_check_rebinding(tensor, arrays));
  spw_storage *storage = NULL;
  SPW_TRY(spw_borrow_create(context, arrays, &storage));
  spw_tensor_replace(tensor, storage);
  return SPW_OK;
}

spw_status spw_tensor_copy(spw_context *context, const spw_arrays *arrays, spw_tensor **tensor) {
  SPW_REQUIRE(context);
  SPW_REQUIRE(arrays);
  SPW_REQUIRE(tensor);
  spw_layout checked;
  bool canonical = false;
  SPW_TRY(spw_arrays_validate(context, arrays, &checked, &canonical));
  spw_storage *storage = NULL;
  SPW_TRY(spw_storage_copy(context, &checked, canonical, &storage));
  return spw_tensor_adopt(storage, tensor);
}

spw_status spw_tensor_borrow_dense(spw_context *context, const spw_dense *dense,
                                   spw_tensor **tensor) {
  SPW_REQUIRE(context);
  SPW_REQUIRE(dense);
  SPW_REQUIRE(tensor);
  spw_layout checked;
  spw_storage *storage = NULL;
  SPW_TRY(spw_dense_validate(dense, &checked));
  SPW_TRY(spw_storage_wrap(&checked, &storage));
  return spw_tensor_adopt(storage, tensor);
}

spw_status spw_tensor_copy_dense(spw_context *context, const spw_dense *dense,
                                 spw_tensor **tensor) {
  SPW_REQUIRE(context);
  SPW_REQUIRE(dense);
  SPW_REQUIRE(tensor);
  spw_layout checked;
  spw_storage *storage = NULL;
  SPW_TRY(spw_dense_validate(dense, &checked));
  SPW_TRY(spw_storage_copy(context, &checked, true, &storage));
  return spw_tensor_adopt(storage, tensor);
}

spw_status spw_tensor_scalar(spw_context *context, spw_type type, spw_value value, bool weak,
                             spw_tensor **tensor) {
  SPW_TRY(spw_tensor_copy_dense(context, &(spw_dense){type, .values = &value}, tensor));
  spw_storage *storage = (*tensor)->revision->storage;
  storage->is_scalar = true;
  storage->is_weak = weak;
  return SPW_OK;
}

spw_shape spw_tensor_shape(const spw_tensor *tensor) {
  return tensor != NULL ? spw_tensor_layout(tensor)->shape : (spw_shape){0};
}

spw_dense spw_tensor_dense(const spw_tensor *tensor) {
  if (tensor == NULL) {
    return (spw_dense){0};
  }
  const spw_layout *layout = spw_tensor_layout(tensor);
  const bool is_readable = spw_is_dense(layout) && !spw_tensor_is_on_device(tensor);
  return (spw_dense){layout->type, layout->shape, is_readable ? layout->values : NULL,
                     is_readable ? layout->strides : NULL};
}

spw_arrays spw_tensor_describe(const spw_tensor *tensor) {
  spw_arrays arrays =
      tensor != NULL ? spw_layout_to_arrays(spw_tensor_layout(tensor)) : (spw_arrays){0};
  arrays.offsets = arrays.indices = arrays.values = NULL;
  return arrays;
}

spw_arrays spw_tensor_arrays(const spw_tensor *tensor) {
  const bool is_readable = tensor != NULL && !spw_tensor_is_on_device(tensor) &&
                           spw_borrow_refresh(NULL, tensor->revision->storage, NULL) == SPW_OK;
  return is_readable ? spw_layout_to_arrays(spw_tensor_layout(tensor))
                     : spw_tensor_describe(tensor);
}

bool spw_tensor_is_on_device(const spw_tensor *tensor) {
  return tensor != NULL && tensor->revision->storage->device != NULL;
}

spw_status spw_tensor_share(const spw_tensor *tensor, spw_tensor **alias) {
  SPW_REQUIRE(tensor);
  SPW_REQUIRE(alias);
  SPW_TRY(spw_borrow_refresh(NULL, tensor->revision->storage, NULL));
  return spw_tensor_adopt(spw_storage_retain(tensor->revision->storage), alias);
}

spw_status spw_tensor_snapshot(const spw_tensor *tensor, spw_tensor **snapshot) {
  SPW_REQUIRE(tensor);
  SPW_REQUIRE(snapshot);
  return create_handle(spw_revision_retain(tensor->revision), snapshot);
}

/* `device` is NULL for the host. From one device to another, the way leads through the host. */
static spw_status place(spw_context *device, const spw_tensor *tensor, spw_tensor **placed) {
  spw_storage *present = tensor->revision->storage;
  if (present->device == device) {
    return spw_tensor_share(tensor, placed);
  }
  spw_storage *host = NULL;
  SPW_TRY(present->device != NULL ? spw_borrow_refresh(NULL, present, NULL) : SPW_OK);
  SPW_TRY(present->device != NULL ? spw_storage_download(present, &host)
                                  : spw_tensor_acquire(device, tensor, &host));
  if (device == NULL) {
    return spw_tensor_adopt(host, placed);
  }
  spw_storage *resident = NULL;
  const spw_status status = spw_storage_upload(device, host, &resident);
  spw_storage_release(host);
  return status == SPW_OK ? spw_tensor_adopt(resident, placed) : status;
}

spw_status spw_tensor_upload(spw_context *context, spw_tensor *tensor, spw_tensor **placed) {
  SPW_REQUIRE(context);
  SPW_REQUIRE(tensor);
  SPW_REQUIRE(placed);
  return place(spw_place_of(context), tensor, placed);
}

spw_status spw_tensor_download(spw_tensor *tensor, spw_tensor **host) {
  SPW_REQUIRE(tensor);
  SPW_REQUIRE(host);
  return place(NULL, tensor, host);
}
