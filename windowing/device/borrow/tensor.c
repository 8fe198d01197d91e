/* The public calls that take and give pointers into a device's memory. */
#include "formats/tensor.h"

#include "formats/borrow.h"
#include "formats/canonical.h"
#include "formats/device.h"
#include "src/device/sharing.h"
#include "src/status.h"
#include "windowing/device/borrow/borrow.h"

static spw_status borrow(spw_context *context, const spw_arrays *arrays, bool is_said_canonical,
                         spw_storage **storage) {
  spw_layout described;
  SPW_TRY(spw_arrays_validate_fields(arrays, &described));
  return spw_device_borrow_create(context, &described, is_said_canonical, storage);
}

spw_status spw_tensor_borrow_on_device(spw_context *context, const spw_arrays *arrays,
                                       spw_tensor **tensor) {
  SPW_REQUIRE(context);
  SPW_REQUIRE(arrays);
  SPW_REQUIRE(tensor);
  spw_storage *storage = NULL;
  SPW_TRY(spw_device_check_sharing(context->device, __func__));
  SPW_TRY(borrow(context, arrays, false, &storage));
  return spw_tensor_adopt(storage, tensor);
}

spw_status spw_tensor_borrow_canonical(spw_context *context, const spw_arrays *arrays,
                                       spw_tensor **tensor) {
  spw_storage *storage = NULL;
  SPW_TRY(borrow(context, arrays, true, &storage));
  return spw_tensor_adopt(storage, tensor);
}

spw_status spw_tensor_rebind_on_device(spw_context *context, spw_tensor *tensor,
                                       const spw_arrays *arrays) {
  SPW_REQUIRE(context);
  SPW_REQUIRE(tensor);
  SPW_REQUIRE(arrays);
  spw_storage *storage = NULL;
  SPW_TRY(spw_device_check_sharing(context->device, __func__));
  SPW_TRY(spw_tensor_check_rebinding(tensor, arrays));
  SPW_TRY(borrow(context, arrays, false, &storage));
  spw_tensor_replace(tensor, storage);
  return SPW_OK;
}

spw_status spw_tensor_borrow_dense_on_device(spw_context *context, const spw_dense *dense,
                                             spw_tensor **tensor) {
  SPW_REQUIRE(context);
  SPW_REQUIRE(dense);
  SPW_REQUIRE(tensor);
  spw_layout checked;
  spw_storage *storage = NULL;
  SPW_TRY(spw_device_check_sharing(context->device, __func__));
  SPW_TRY(spw_dense_validate(dense, &checked));
  SPW_TRY(spw_device_borrow_create(context, &checked, false, &storage));
  return spw_tensor_adopt(storage, tensor);
}

static spw_status prepare_to_hand_out(spw_tensor *tensor, const char *function) {
  spw_storage *storage = tensor->revision->storage;
  const spw_context *context = storage->device;
  SPW_TRY(spw_device_check_sharing(context != NULL ? context->device : NULL, function));
  SPW_TRY(spw_borrow_refresh(context, storage, NULL));
  spw_storage *own = NULL;
  SPW_TRY(spw_storage_with_own_pattern(storage, &own));
  spw_tensor_replace(tensor, own);
  return SPW_OK;
}

spw_status spw_tensor_arrays_on_device(spw_tensor *tensor, spw_arrays *arrays) {
  SPW_REQUIRE(tensor);
  SPW_REQUIRE(arrays);
  SPW_TRY(prepare_to_hand_out(tensor, __func__));
  *arrays = spw_layout_to_arrays(spw_tensor_layout(tensor));
  arrays->offsets = spw_buffer_hand_out(arrays->offsets);
  arrays->indices = spw_buffer_hand_out(arrays->indices);
  arrays->values = spw_buffer_hand_out(arrays->values);
  return SPW_OK;
}

spw_status spw_tensor_dense_on_device(spw_tensor *tensor, spw_dense *dense) {
  SPW_REQUIRE(tensor);
  SPW_REQUIRE(dense);
  SPW_TRY(prepare_to_hand_out(tensor, __func__));
  const spw_layout *layout = spw_tensor_layout(tensor);
  *dense = (spw_dense){.type = layout->type, .shape = layout->shape};
  if (spw_is_dense(layout)) {
    dense->values = spw_buffer_hand_out(layout->values);
    dense->strides = layout->strides;
  }
  return SPW_OK;
}
