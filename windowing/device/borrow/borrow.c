#include "windowing/device/borrow/borrow.h"

#include "formats/device.h"
#include "formats/types.h"
#include "src/device/sharing.h"
#include "src/memory.h"
#include "src/status.h"
#include "windowing/device/borrow/copy.h"

#include <string.h>

/* If the arrays are read through a copy, that is the storage's base. */
typedef struct borrowed {
  spw_device_borrow base;
  spw_layout given; /* with buffers on the caller's arrays */
  spw_pattern pattern;
  bool is_validated; /* until then it is taken to be canonical, and no kernel reads it */
  bool is_awaited;   /* a refresh has started a launch */
  spw_sorting sorting;
  int64_t origin; /* dense: the values in the buffer before cell 0 */
} borrowed;

static borrowed *borrowed_of(const spw_storage *storage) {
  return (borrowed *)storage->device_borrow;
}

static void release_buffers(spw_storage *storage) {
  borrowed *own = borrowed_of(storage);
  spw_buffer_release(own->given.offsets);
  spw_buffer_release(own->given.indices);
  spw_buffer_release(own->given.values);
  spw_pattern_release(&own->pattern);
  spw_buffer_release(own->sorting.order);
  spw_buffer_release(own->sorting.sum_starts);
}

/* Kernels load both parts of a complex number at once. */
static bool has_aligned_values(const spw_layout *given) {
  return given->entries == 0 || (uintptr_t)given->values % spw_type_size(given->type) == 0;
}

/* ---- Sparse --------------------------------------------------------------------------------- */

static void accept_pattern(spw_storage *storage, const spw_pattern_report *report) {
  borrowed *own = borrowed_of(storage);
  own->is_validated = true;
  own->given.entries = report->entries;
  storage->longest_line = own->pattern.longest_line = report->longest_line;
  memcpy(storage->sketch.bits, report->sketch, sizeof storage->sketch.bits);
  spw_sketch_measure(&storage->sketch);
}

static spw_status start_check(spw_storage *storage, const spw_region *region) {
  spw_device *device = storage->device->device;
  borrowed *own = borrowed_of(storage);
  spw_spans spans;
  SPW_TRY(spw_spans_create(device, &own->given, &own->pattern, region, &spans));
  spw_status status = spw_pattern_start_check(device, &own->given, &own->pattern, &spans);
  if (status == SPW_OK && storage->base != NULL) {
    status =
        spw_update_sorted_copy(device, own->given.values, &own->sorting, &spans, &storage->layout);
  }
  spw_buffer_release(spans.list);
  return status;
}

static spw_status start_sparse(spw_storage *storage, const spw_region *region) {
  borrowed *own = borrowed_of(storage);
  if (own->is_validated && region != NULL && region->line_count == 0) {
    return SPW_OK;
  }
  SPW_TRY(own->is_validated
              ? start_check(storage, region)
              : spw_pattern_start_validation(storage->device->device, &own->given, &own->pattern));
  own->is_awaited = true;
  return SPW_OK;
}

static spw_status finish_sparse(spw_storage *storage) {
  borrowed *own = borrowed_of(storage);
  const spw_pattern_report *report = NULL;
  if (!own->is_awaited) {
    return SPW_OK;
  }
  own->is_awaited = false;
  SPW_TRY(spw_pattern_await(storage->device->device, &own->pattern, &report));
  if (report->is_faulty ||
      (!own->is_validated && (!report->is_sorted || report->entries != own->given.entries))) {
    return spw_fail_changed_pattern();
  }
  if (!own->is_validated) {
    accept_pattern(storage, report);
  }
  return SPW_OK;
}

static spw_status validate(spw_storage *storage, bool can_read_values) {
  spw_context *context = storage->device;
  borrowed *own = borrowed_of(storage);
  const spw_pattern_report *report = NULL;
  SPW_TRY(spw_pattern_start_validation(context->device, &own->given, &own->pattern));
  SPW_TRY(spw_pattern_await(context->device, &own->pattern, &report));
  if (report->is_faulty) {
    return spw_pattern_explain(context, &own->given);
  }
  accept_pattern(storage, report);
  if (own->given.entries == 0 || (report->is_sorted && can_read_values)) {
    return SPW_OK;
  }
  storage->sketch = (spw_sketch){0};
  return spw_copy_sorted_pattern(context, &own->given, &own->sorting, &storage->base);
}

static spw_status borrow_array(spw_device *device, const char *name, void *address, int64_t count,
                               size_t size, void **buffer) {
  spw_buffer *made = NULL;
  SPW_TRY(spw_buffer_borrow(device, name, address, spw_saturating_product(count, (int64_t)size),
                            &made));
  *buffer = made;
  return SPW_OK;
}

static spw_status borrow_sparse(spw_context *context, const spw_layout *given,
                                bool is_said_canonical, spw_storage *storage) {
  spw_device *device = context->device;
  borrowed *own = borrowed_of(storage);
  spw_layout *held = &own->given;
  const size_t index_size = (size_t)given->index_bits / 8;
  if (given->index_bits == 32 && spw_max(given->lines, given->width) > INT32_MAX) {
    return SPW_FAIL(SPW_ERROR_LIMIT, "on a device, a side of 2^31 or more needs 64-bit indices");
  }
  own->base = (spw_device_borrow){start_sparse, finish_sparse};
  SPW_TRY(borrow_array(device, "offsets", given->offsets, given->lines + 1, index_size,
                       &held->offsets));
  SPW_TRY(
      borrow_array(device, "indices", given->indices, given->entries, index_size, &held->indices));
  SPW_TRY(borrow_array(device, "values", given->values, given->entries, spw_type_size(given->type),
                       &held->values));
  const bool can_read_values = has_aligned_values(given);
  return is_said_canonical && can_read_values ? SPW_OK : validate(storage, can_read_values);
}

/* ---- Dense ---------------------------------------------------------------------------------- */

static spw_status start_dense(spw_storage *storage, const spw_region *region) {
  (void)region;
  const borrowed *own = borrowed_of(storage);
  return storage->base != NULL ? spw_update_dense_copy(storage->device->device, &own->given,
                                                       own->origin, storage->layout.values)
                               : SPW_OK;
}

static spw_status finish_dense(spw_storage *storage) {
  return storage->base != NULL ? spw_device_finish(storage->device->device) : SPW_OK;
}

static spw_status borrow_dense(spw_context *context, const spw_layout *given,
                               spw_storage *storage) {
  borrowed *own = borrowed_of(storage);
  const size_t size = spw_type_size(given->type);
  int64_t length = given->entries > 0; /* from the lowest address to the highest, in values */
  for (int axis = 0; axis < given->shape.order && given->entries > 0; axis++) {
    const int64_t stride = spw_max(given->strides[axis], -INT64_MAX);
    const int64_t reach =
        spw_saturating_product(given->shape.sides[axis] - 1, stride < 0 ? -stride : stride);
    if (reach > SPW_MAX_SIDE / (int64_t)size - length) {
      return SPW_FAIL(SPW_ERROR_ARGUMENT, "the strides reach beyond any memory");
    }
    length += reach;
    own->origin += stride < 0 ? reach : 0;
  }
  own->base = (spw_device_borrow){start_dense, finish_dense};
  void *lowest =
      own->origin > 0 ? (char *)given->values - (size_t)own->origin * size : given->values;
  SPW_TRY(borrow_array(context->device, "values", lowest, length, size, &own->given.values));
  if (!spw_is_row_major(given) || !has_aligned_values(given)) {
    return spw_storage_create_resident(context, given, &storage->base);
  }
  void *values = own->given.values;
  own->given = spw_layout_as(given, SPW_FORMAT_DENSE); /* whatever the strides of sides of 1 were */
  own->given.values = values;
  return SPW_OK;
}

spw_status spw_device_borrow_create(spw_context *context, const spw_layout *given,
                                    bool is_said_canonical, spw_storage **storage) {
  spw_storage *created = NULL;
  SPW_TRY(spw_storage_wrap(given, &created));
  borrowed *own = spw_allocate(1, sizeof *own);
  if (own == NULL) {
    return spw_storage_finish(SPW_ERROR_MEMORY, created, storage);
  }
  *own = (borrowed){.given = *given};
  own->given.offsets = own->given.indices = own->given.values = NULL;
  created->device = spw_context_retain(context);
  created->device_borrow = &own->base;
  created->release_arrays = release_buffers;
  const spw_status status = spw_is_dense(given)
                                ? borrow_dense(context, given, created)
                                : borrow_sparse(context, given, is_said_canonical, created);
  created->layout = created->base != NULL ? created->base->layout : own->given;
  return spw_storage_finish(status, created, storage);
}
