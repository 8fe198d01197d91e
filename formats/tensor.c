#include "formats/tensor.h"

#include "formats/canonical.h"
#include "formats/device.h"
#include "src/memory.h"
#include "src/status.h"

#include <inttypes.h>
#include <string.h>

struct spw_tensor {
  atomic_int references;
  spw_matrix *matrix;
  spw_mirror *mirror; /* NULL unless `matrix` is a sorted copy of borrowed arrays */
};

spw_status spw_tensor_adopt(spw_matrix *matrix, spw_tensor **tensor) {
  spw_tensor *created = spw_allocate(1, sizeof *created);
  if (created == NULL) {
    spw_matrix_release(matrix);
    return SPW_ERROR_MEMORY;
  }
  *created = (spw_tensor){.references = 1, .matrix = matrix};
  *tensor = created;
  return SPW_OK;
}

void spw_tensor_replace(spw_tensor *tensor, spw_matrix *matrix) {
  spw_matrix_release(tensor->matrix);
  spw_mirror_release(tensor->mirror);
  tensor->matrix = matrix;
  tensor->mirror = NULL;
}

spw_tensor *spw_tensor_retain(spw_tensor *tensor) {
  atomic_fetch_add_explicit(&tensor->references, 1, memory_order_relaxed);
  return tensor;
}

void spw_tensor_free(spw_tensor *tensor) {
  if (tensor != NULL && atomic_fetch_sub(&tensor->references, 1) == 1) {
    spw_tensor_replace(tensor, NULL);
    spw_release(tensor);
  }
}

const spw_arrays *spw_tensor_layout(const spw_tensor *tensor) { return &tensor->matrix->arrays; }

/* Whoever adds or removes entries in place moves the offsets of every line whose entries move. */
static bool offsets_stand(const spw_matrix *matrix, const spw_region *region) {
  const size_t size = (size_t)matrix->arrays.index_bits / 8;
  const bool in_a_row = region->lines == NULL && region->line_step == 1;
  const int64_t runs = in_a_row ? 1 : region->line_count;
  const size_t run_bytes = (size_t)(in_a_row ? region->line_count + 1 : 2) * size;
  for (int64_t i = 0; i < runs; i++) {
    const size_t first = (size_t)spw_region_line(region, i) * size;
    if (memcmp((char *)matrix->arrays.offsets + first, (char *)matrix->validated_offsets + first,
               run_bytes) != 0) {
      return false;
    }
  }
  return true;
}

/* A borrowed pattern must not change unannounced. This catches what is cheap to catch. */
static spw_status refresh(const spw_tensor *tensor, const spw_region *region) {
  spw_matrix *matrix = tensor->matrix;
  const spw_arrays *arrays = &matrix->arrays;
  const int64_t lines = spw_outer_size(arrays);
  const spw_region whole = {.line_count = lines, .line_step = 1, .end_index = INT64_MAX};
  region = region != NULL ? region : &whole;
  bool fits = true;
  if (tensor->mirror != NULL) {
    fits = spw_mirror_refresh(tensor->mirror, matrix, region);
  } else if (matrix->device == NULL && arrays->format != SPW_FORMAT_DENSE) {
    fits = spw_offset_at(arrays, lines) == arrays->entries &&
           (matrix->validated_offsets == NULL || offsets_stand(matrix, region));
  }
  return fits ? SPW_OK
              : SPW_FAIL(SPW_ERROR_DATA, "the offsets or indices of a borrowed matrix have "
                                         "changed; call spw_tensor_rebind() after such a change");
}

spw_status spw_tensor_acquire(spw_tensor *tensor, const spw_region *region, spw_matrix **matrix) {
  SPW_TRY(refresh(tensor, region));
  *matrix = spw_matrix_retain(tensor->matrix);
  return SPW_OK;
}

/* Kernels compute places at the width of the indices, so that must hold the shape too. */
static bool is_wide_enough(const spw_arrays *arrays) {
  return arrays->format == SPW_FORMAT_DENSE || arrays->index_bits == 64 ||
         (arrays->rows <= INT32_MAX && arrays->columns <= INT32_MAX);
}

static spw_status borrow_in_place(const spw_arrays *checked, spw_matrix **matrix) {
  SPW_TRY(spw_matrix_wrap(checked, matrix));
  if (checked->format == SPW_FORMAT_DENSE) {
    return SPW_OK;
  }
  const int64_t bytes = (spw_outer_size(checked) + 1) * (checked->index_bits / 8);
  void *copy = spw_allocate(bytes, 1);
  if (copy == NULL) {
    spw_matrix_release(*matrix);
    return SPW_ERROR_MEMORY;
  }
  (*matrix)->validated_offsets = memcpy(copy, checked->offsets, (size_t)bytes);
  return SPW_OK;
}

static spw_status bind(const spw_context *context, const spw_arrays *arrays, spw_tensor *tensor) {
  spw_arrays checked;
  bool canonical = false;
  SPW_TRY(spw_arrays_validate(context, arrays, &checked, &canonical));
  spw_matrix *matrix = NULL;
  spw_mirror *mirror = NULL;
  SPW_TRY(canonical && is_wide_enough(&checked)
              ? borrow_in_place(&checked, &matrix)
              : spw_mirror_create(context, &checked, &mirror, &matrix));
  spw_tensor_replace(tensor, matrix);
  tensor->mirror = mirror;
  return SPW_OK;
}

spw_status spw_tensor_borrow(spw_context *context, const spw_arrays *arrays, spw_tensor **tensor) {
  SPW_REQUIRE(context);
  SPW_REQUIRE(arrays);
  SPW_REQUIRE(tensor);
  spw_tensor *created = NULL;
  SPW_TRY(spw_tensor_adopt(NULL, &created));
  const spw_status status = bind(context, arrays, created);
  if (status != SPW_OK) {
    spw_tensor_free(created);
    return status;
  }
  *tensor = created;
  return SPW_OK;
}

spw_status spw_tensor_rebind(spw_context *context, spw_tensor *tensor, const spw_arrays *arrays) {
  SPW_REQUIRE(context);
  SPW_REQUIRE(tensor);
  SPW_REQUIRE(arrays);
  const spw_arrays *held = spw_tensor_layout(tensor);
  if (arrays->rows != held->rows || arrays->columns != held->columns) {
    return SPW_FAIL(SPW_ERROR_SHAPE,
                    "shapes differ: the tensor is %" PRId64 " x %" PRId64
                    " but its new arrays are %" PRId64 " x %" PRId64,
                    held->rows, held->columns, arrays->rows, arrays->columns);
  }
  if (arrays->type != held->type) {
    return SPW_FAIL(SPW_ERROR_TYPE, "types differ: the tensor is %s but its new arrays are %s",
                    spw_type_name(held->type), spw_type_name(arrays->type));
  }
  return bind(context, arrays, tensor);
}

spw_status spw_tensor_copy(spw_context *context, const spw_arrays *arrays, spw_tensor **tensor) {
  SPW_REQUIRE(context);
  SPW_REQUIRE(arrays);
  SPW_REQUIRE(tensor);
  spw_arrays checked;
  bool canonical = false;
  SPW_TRY(spw_arrays_validate(context, arrays, &checked, &canonical));
  spw_matrix *matrix = NULL;
  SPW_TRY(spw_matrix_copy(context, &checked, canonical, &matrix));
  return spw_tensor_adopt(matrix, tensor);
}

spw_arrays spw_tensor_arrays(const spw_tensor *tensor) {
  if (tensor == NULL) {
    return (spw_arrays){0};
  }
  spw_arrays arrays = tensor->matrix->arrays;
  if (tensor->matrix->device != NULL || refresh(tensor, NULL) != SPW_OK) {
    arrays.offsets = arrays.indices = arrays.values = NULL;
  }
  return arrays;
}

bool spw_tensor_is_on_device(const spw_tensor *tensor) {
  return tensor != NULL && tensor->matrix->device != NULL;
}

spw_status spw_tensor_share(const spw_tensor *tensor, spw_tensor **alias) {
  SPW_REQUIRE(tensor);
  SPW_REQUIRE(alias);
  SPW_TRY(refresh(tensor, NULL));
  SPW_TRY(spw_tensor_adopt(spw_matrix_retain(tensor->matrix), alias));
  (*alias)->mirror = spw_mirror_retain(tensor->mirror);
  return SPW_OK;
}

/* `device` is NULL for the host. From one device to another, the way leads through the host. */
static spw_status place(spw_context *device, const spw_tensor *tensor, spw_tensor **placed) {
  if (tensor->matrix->device == device) {
    return spw_tensor_share(tensor, placed);
  }
  spw_matrix *host = NULL;
  if (tensor->matrix->device != NULL) {
    SPW_TRY(spw_matrix_download(tensor->matrix, &host));
  } else {
    SPW_TRY(refresh(tensor, NULL));
    host = spw_matrix_retain(tensor->matrix);
  }
  if (device == NULL) {
    return spw_tensor_adopt(host, placed);
  }
  spw_matrix *resident = NULL;
  const spw_status status = spw_matrix_upload(device, host, &resident);
  spw_matrix_release(host);
  return status == SPW_OK ? spw_tensor_adopt(resident, placed) : status;
}

spw_status spw_tensor_upload(spw_context *context, spw_tensor *tensor, spw_tensor **placed) {
  SPW_REQUIRE(context);
  SPW_REQUIRE(tensor);
  SPW_REQUIRE(placed);
  return place(context->cl != NULL ? context : NULL, tensor, placed);
}

spw_status spw_tensor_download(spw_tensor *tensor, spw_tensor **host) {
  SPW_REQUIRE(tensor);
  SPW_REQUIRE(host);
  return place(NULL, tensor, host);
}
