#include "bench/device.h"

#include "bench/shim.h"
#include "formats/tensor.h"
#include "src/opencl/runtime.h"
#include "src/status.h"

#include <string.h>

/* Drivers report a GPU's first level of cache, not its last. This is above that of most GPUs, so a
 * case is sooner flagged as fitting than passed off as bound by memory. */
enum { ASSUMED_GPU_CACHE = 96 << 20, ASSUMED_CPU_CACHE = 32 << 20 };

bool bench_is_gpu(const spw_context *context) {
  return context->cl != NULL && spw_cl_info(context->cl)->is_gpu;
}

int64_t bench_cache_bytes(const spw_context *context) {
  if (bench_is_gpu(context)) {
    return spw_max(spw_cl_traits_of(context->cl)->cache_bytes, ASSUMED_GPU_CACHE);
  }
  const int64_t bytes = bench_shim_cache_bytes();
  return bytes > 0 ? bytes : ASSUMED_CPU_CACHE;
}

spw_status bench_device_clock_start(spw_context *context) {
  return context->cl != NULL ? spw_cl_profile_start(context->cl) : SPW_OK;
}

spw_status bench_device_clock_stop(spw_context *context, double *seconds) {
  *seconds = 0;
  return context->cl != NULL ? spw_cl_profile_stop(context->cl, seconds) : SPW_OK;
}

void bench_trim(spw_context *device) {
  spw_memory_trim();
  if (device != NULL) {
    spw_cl_trim(device->cl);
  }
}

static spw_status spoil_array(const spw_matrix *matrix, void *array, int64_t count, size_t size) {
  static const unsigned char nonsense = 0x5A;
  const size_t bytes = (size_t)count * size;
  if (bytes == 0) {
    return SPW_OK;
  }
  if (matrix->device == NULL) {
    memset(array, nonsense, bytes);
    return SPW_OK;
  }
  const spw_cl_buffer *buffer = array;
  SPW_TRY(SPW_CL_CALL(clEnqueueFillBuffer, spw_cl_queue(buffer->cl), buffer->memory, &nonsense, 1,
                      0, bytes, 0, NULL, NULL));
  return spw_cl_finish(buffer->cl);
}

static spw_status spoil_matrix(const spw_matrix *matrix, bool with_pattern) {
  const spw_arrays *arrays = &matrix->arrays;
  if (with_pattern && arrays->format != SPW_FORMAT_DENSE) {
    const size_t size = (size_t)arrays->index_bits / 8;
    SPW_TRY(spoil_array(matrix, arrays->offsets, spw_outer_size(arrays) + 1, size));
    SPW_TRY(spoil_array(matrix, arrays->indices, arrays->entries, size));
  }
  return spoil_array(matrix, arrays->values, arrays->entries, spw_type_size(arrays->type));
}

spw_status bench_spoil(spw_tensor *tensor, bool with_pattern) {
  spw_matrix *matrix = NULL;
  SPW_TRY(spw_tensor_acquire(tensor, NULL, &matrix));
  const spw_status status = spoil_matrix(matrix, with_pattern);
  spw_matrix_release(matrix);
  return status;
}
