#include "formats/device.h"

#include "formats/canonical.h"
#include "src/device/device.h"
#include "src/status.h"

enum { MOST_ARRAYS = 3 };

typedef struct array {
  void **pointer;
  int64_t count;
  size_t size;
} array;

/* The values, then for a compressed matrix the indices and the offsets. Returns how many. */
static int list_arrays(spw_layout *layout, array listed[MOST_ARRAYS]) {
  const size_t index_size = (size_t)layout->index_bits / 8;
  listed[0] = (array){&layout->values, layout->entries, spw_type_size(layout->type)};
  listed[1] = (array){&layout->indices, layout->entries, index_size};
  listed[2] = (array){&layout->offsets, layout->lines + 1, index_size};
  return layout->format == SPW_FORMAT_DENSE ? 1 : MOST_ARRAYS;
}

static void release_buffers(spw_storage *resident) {
  spw_buffer_release(resident->layout.values);
  spw_buffer_release(resident->layout.indices);
  spw_buffer_release(resident->layout.offsets);
}

/* Holds each buffer that `kept` has, and allocates the others. */
static spw_status create_resident(spw_context *context, const spw_layout *layout, spw_layout kept,
                                  spw_storage **resident) {
  const spw_layout fresh = spw_layout_to_allocate(context, layout);
  spw_storage *created = NULL;
  SPW_TRY(spw_storage_wrap(&fresh, &created));
  created->release_arrays = release_buffers;
  created->device = spw_context_retain(context);
  array listed[MOST_ARRAYS], given[MOST_ARRAYS];
  const int count = list_arrays(&created->layout, listed);
  list_arrays(&kept, given);
  spw_status status = SPW_OK;
  for (int i = 0; i < count && status == SPW_OK; i++) {
    spw_buffer *buffer = *given[i].pointer != NULL ? spw_buffer_retain(*given[i].pointer) : NULL;
    if (buffer == NULL) {
      status = spw_buffer_allocate(context->device, listed[i].count, listed[i].size, &buffer);
    }
    *listed[i].pointer = buffer;
  }
  return spw_storage_finish(status, created, resident);
}

spw_status spw_storage_create_resident(spw_context *context, const spw_layout *layout,
                                       spw_storage **resident) {
  return create_resident(context, layout, (spw_layout){0}, resident);
}

static bool is_private(const spw_buffer *buffer) { return buffer->sharing == SPW_BUFFER_PRIVATE; }

spw_status spw_storage_create_like(const spw_storage *model, const spw_layout *layout,
                                   spw_storage **resident) {
  const spw_layout *own = &model->layout;
  const bool shares = model->device_borrow == NULL && model->base == NULL &&
                      is_private(own->offsets) && is_private(own->indices) &&
                      own->index_bits == spw_layout_to_allocate(model->device, layout).index_bits;
  const spw_layout pattern = {.offsets = own->offsets, .indices = own->indices};
  return create_resident(model->device, layout, shares ? pattern : (spw_layout){0}, resident);
}

static bool has_other_holders(spw_buffer *buffer) {
  return buffer != NULL && atomic_load(&buffer->other_holders) > 0;
}

static spw_status copy_pattern(const spw_layout *from, const spw_storage *to) {
  const int64_t size = from->index_bits / 8;
  SPW_TRY(spw_buffer_copy(to->layout.offsets, 0, from->offsets, 0, (from->lines + 1) * size));
  SPW_TRY(spw_buffer_copy(to->layout.indices, 0, from->indices, 0, from->entries * size));
  return spw_device_finish(to->device->device);
}

spw_status spw_storage_with_own_pattern(spw_storage *storage, spw_storage **own) {
  const spw_layout *layout = &storage->layout;
  if (!has_other_holders(layout->offsets) && !has_other_holders(layout->indices)) {
    *own = spw_storage_retain(storage);
    return SPW_OK;
  }
  spw_storage *created = NULL;
  SPW_TRY(
      create_resident(storage->device, layout, (spw_layout){.values = layout->values}, &created));
  /* Any other handle on `storage` sees these values too. A base forbids updating them in place. */
  created->base = atomic_load(&storage->references) > 1 || storage->base != NULL
                      ? spw_storage_retain(storage)
                      : NULL;
  created->longest_line = storage->longest_line;
  created->sketch = storage->sketch;
  spw_status status = spw_storage_copy_line_numbers(created, layout);
  status = status == SPW_OK ? copy_pattern(layout, created) : status;
  return spw_storage_finish(status, created, own);
}

static spw_status transfer(spw_layout host, const spw_storage *resident, bool upward) {
  spw_layout buffers = resident->layout;
  array here[MOST_ARRAYS], there[MOST_ARRAYS];
  list_arrays(&host, here);
  const int count = list_arrays(&buffers, there);
  const int threads = spw_context_team(resident->device, host.entries);
  for (int i = 0; i < count; i++) {
    const int64_t bytes = there[i].count * (int64_t)there[i].size;
    SPW_TRY(upward ? spw_buffer_upload(*there[i].pointer, 0, bytes, *here[i].pointer, threads)
                   : spw_buffer_download(*there[i].pointer, bytes, *here[i].pointer, threads));
  }
  return upward ? spw_device_finish(resident->device->device) : SPW_OK;
}

static int64_t longest_line(const spw_layout *layout) {
  int64_t longest = 0;
  for (int64_t line = 0; layout->format != SPW_FORMAT_DENSE && line < layout->lines; line++) {
    longest = spw_max(longest, spw_offset_at(layout, line + 1) - spw_offset_at(layout, line));
  }
  return longest;
}

spw_status spw_storage_upload(spw_context *context, const spw_storage *host,
                              spw_storage **resident) {
  spw_storage *created = NULL, *row_major = NULL;
  spw_status status = spw_storage_create_resident(context, &host->layout, &created);
  if (status == SPW_OK && spw_is_dense(&host->layout) && !spw_is_row_major(&host->layout)) {
    status = spw_storage_copy(context, &host->layout, true, &row_major);
  }
  if (status == SPW_OK) {
    status = spw_storage_copy_line_numbers(created, &host->layout);
  }
  if (status == SPW_OK) {
    created->longest_line = longest_line(&host->layout);
    if (host->layout.format != SPW_FORMAT_DENSE) {
      created->sketch = spw_sketch_of(&host->layout);
    }
    status = transfer((row_major != NULL ? row_major : host)->layout, created, true);
  }
  spw_storage_release(row_major);
  return spw_storage_finish(status, created, resident);
}

spw_status spw_storage_download(const spw_storage *resident, spw_storage **host) {
  spw_storage *created = NULL;
  SPW_TRY(spw_storage_create(resident->device, &resident->layout, &created));
  spw_status status = spw_storage_copy_line_numbers(created, &resident->layout);
  if (status == SPW_OK) {
    status = transfer(created->layout, resident, false);
  }
  return spw_storage_finish(status, created, host);
}

spw_status spw_storage_move(spw_context *device, spw_storage **storage) {
  if ((*storage)->device == device) {
    return SPW_OK;
  }
  spw_storage *moved = NULL;
  SPW_TRY(device != NULL ? spw_storage_upload(device, *storage, &moved)
                         : spw_storage_download(*storage, &moved));
  spw_storage_release(*storage);
  *storage = moved;
  return SPW_OK;
}
