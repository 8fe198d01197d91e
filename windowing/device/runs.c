#include "windowing/device/runs.h"

#include "formats/device.h"
#include "formats/types.h"
#include "src/memory.h"
#include "src/status.h"
#include "windowing/device/arrays.h"
#include "windowing/device/axes.h"
#include "windowing/device/scan.h"

#include <string.h>

extern const char spw_runs_cl[];

typedef struct replacement {
  spw_context *context;
  const spw_storage *target;
  spw_array_kernels kernels;
  int64_t count;                      /* of runs */
  int64_t value_step;                 /* for single cells: 0 if they all get one value, else 1 */
  spw_buffer *begins, *ends, *shifts; /* as runs.cl describes them */
  spw_storage *result;
} replacement;

#define RUNS(task)                                                                                 \
  spw_arg_buffer((task)->begins), spw_arg_buffer((task)->ends), spw_arg_buffer((task)->shifts)

static spw_status begin(replacement *task, int patch_bits) {
  spw_device *device = task->context->device;
  const spw_layout *target = &task->target->layout;
  const size_t position_size = (size_t)target->index_bits / 8;
  task->kernels = (spw_array_kernels){spw_runs_cl, spw_type_size(target->type), target->index_bits,
                                      target->index_bits, .patch_bits = patch_bits};
  if (target->index_bits < 64 && task->count >= INT32_MAX) {
    return SPW_FAIL(SPW_ERROR_LIMIT, "an update on %s has too many cells; split it",
                    spw_device_info_of(device)->name);
  }
  SPW_TRY(spw_buffer_allocate(device, task->count + 2, position_size, &task->begins));
  SPW_TRY(spw_buffer_allocate(device, task->count, position_size, &task->ends));
  return spw_buffer_allocate(device, task->count + 1, sizeof(int64_t), &task->shifts);
}

/* Follows the kernel that finds the runs, and waits for the number of entries that they gain. */
static spw_status create_result(replacement *task) {
  spw_layout layout = task->target->layout;
  int64_t gained = 0;
  SPW_TRY(spw_scan_for_total(task->shifts, 64, task->count, &gained));
  layout.entries += gained;
  layout.index_bits = 0;
  SPW_TRY(spw_storage_create_resident(task->context, &layout, &task->result));
  task->result->longest_line = task->target->longest_line;
  task->kernels.result_bits = task->result->layout.index_bits;
  return SPW_OK;
}

static spw_status finish(replacement *task, spw_status status, spw_storage **result) {
  spw_buffer_release(task->begins);
  spw_buffer_release(task->ends);
  spw_buffer_release(task->shifts);
  return spw_finish_on_device(task->context->device, status, task->result, result);
}

/* ---- A window ------------------------------------------------------------------------------- */

static spw_status replace_window(replacement *task, const spw_device_axis *outer, spw_span inner,
                                 const spw_layout *patch) {
  spw_device *device = task->context->device;
  const spw_layout *target = &task->target->layout;
  SPW_TRY(begin(task, patch->index_bits));
  SPW_TRY(SPW_ARRAY_LAUNCH_SHARED(device, &task->kernels, "find_window", task->count,
                                  SPW_ARG_COMPRESSED(target), spw_arg_long(target->entries),
                                  RUNS(task), SPW_ARG_AXIS(outer), spw_arg_long(inner.first),
                                  spw_arg_long(inner.end), SPW_ARG_COMPRESSED(patch)));
  SPW_TRY(create_result(task));
  return SPW_ARRAY_LAUNCH_OVER(
      device, &task->kernels, "replace_window",
      spw_max(target->lines, spw_max(target->entries, patch->entries)), SPW_ARG_COMPRESSED(target),
      spw_arg_long(target->lines), spw_arg_long(target->entries), RUNS(task), SPW_ARG_AXIS(outer),
      spw_arg_long(inner.first), SPW_ARG_COMPRESSED(patch), spw_arg_long(patch->entries),
      SPW_ARG_COMPRESSED(&task->result->layout));
}

spw_status spw_device_replace_runs(spw_context *context, const spw_storage *target,
                                   const spw_axis *outer, spw_span inner, const spw_storage *patch,
                                   spw_storage **result) {
  replacement task = {context, target, .count = outer->count};
  spw_device_axis lines;
  spw_status status = spw_axis_upload(context->device, outer, &lines);
  if (status == SPW_OK) {
    status = replace_window(&task, &lines, inner, &patch->layout);
  }
  spw_buffer_release(lines.items);
  return finish(&task, status, result);
}

/* ---- Single cells --------------------------------------------------------------------------- */

#define CELLS(task, cells)                                                                         \
  spw_arg_buffer(cells), spw_arg_long((task)->count), spw_arg_long((task)->value_step)

/* The axis has an item for each cell, or one for all. */
static void list_coordinates(const spw_axis *axis, int64_t count, int64_t *to) {
  if (axis->list != NULL) {
    memcpy(to, axis->list->items, (size_t)count * sizeof *to);
    return;
  }
  const int64_t start = axis->start, step = axis->count > 1 ? axis->step : 0;
  for (int64_t k = 0; k < count; k++) {
    to[k] = start + k * step;
  }
}

static spw_status upload_cells(const replacement *task, const spw_axis *outer,
                               const spw_axis *inner, const spw_layout *values,
                               spw_buffer **cells) {
  const spw_layout *target = &task->target->layout;
  const int64_t count = task->count;
  const size_t size = spw_type_size(target->type);
  const int64_t value_bytes = values->entries * (int64_t)size;
  const int64_t bytes = 2 * count * (int64_t)sizeof(int64_t) + value_bytes;
  int64_t *words = spw_allocate(bytes, 1);
  if (words == NULL) {
    return SPW_ERROR_MEMORY;
  }
  list_coordinates(outer, count, words);
  list_coordinates(inner, count, words + count);
  const int64_t cells_per_value = task->value_step == 0 ? count : 1;
  for (int64_t k = 0; k < values->entries; k++) {
    if (spw_values_equal(target->type, &target->fill,
                         (const char *)values->values + (size_t)k * size)) {
      for (int64_t cell = k; cell < k + cells_per_value; cell++) {
        words[count + cell] = ~words[count + cell];
      }
    }
  }
  memcpy(words + 2 * count, values->values, (size_t)value_bytes);
  const spw_status status = spw_buffer_from_host(task->context->device, words, bytes, 1, cells);
  spw_release(words);
  return status;
}

/* `writable` is the target if it may be overwritten, and else NULL. */
static spw_status replace_cells(replacement *task, const spw_buffer *cells, spw_storage *writable) {
  spw_device *device = task->context->device;
  const spw_layout *target = &task->target->layout;
  spw_buffer *mailbox = NULL;
  int64_t changes_pattern[SPW_MAILBOX_WORDS] = {true};
  SPW_TRY(begin(task, target->index_bits));
  SPW_TRY(writable != NULL ? spw_mailbox_open(device, &mailbox) : SPW_OK);
  SPW_TRY(SPW_ARRAY_LAUNCH_SHARED(device, &task->kernels, "find_cells", task->count,
                                  SPW_ARG_COMPRESSED(target), spw_arg_long(target->entries),
                                  RUNS(task), CELLS(task, cells), spw_arg_buffer(mailbox)));
  SPW_TRY(writable != NULL ? spw_mailbox_collect(device, changes_pattern) : SPW_OK);
  if (changes_pattern[0] == 0) {
    task->result = spw_storage_retain(writable);
    return SPW_ARRAY_LAUNCH_SHARED(device, &task->kernels, "overwrite_cells", task->count,
                                   RUNS(task), CELLS(task, cells), spw_arg_buffer(target->values));
  }
  SPW_TRY(create_result(task));
  return SPW_ARRAY_LAUNCH_OVER(device, &task->kernels, "replace_cells",
                               spw_max(target->lines, spw_max(target->entries, task->count)),
                               SPW_ARG_COMPRESSED(target), spw_arg_long(target->lines),
                               spw_arg_long(target->entries), RUNS(task), CELLS(task, cells),
                               SPW_ARG_COMPRESSED(&task->result->layout));
}

spw_status spw_device_replace_cells(spw_context *context, spw_storage *target,
                                    const spw_axis *outer, const spw_axis *inner,
                                    const spw_layout *values, bool may_overwrite,
                                    spw_storage **result) {
  replacement task = {context, target, .count = spw_max(outer->count, inner->count),
                      .value_step = values->entries > 1};
  spw_buffer *cells = NULL;
  spw_status status = upload_cells(&task, outer, inner, values, &cells);
  if (status == SPW_OK) {
    status = replace_cells(&task, cells, may_overwrite ? target : NULL);
  }
  spw_buffer_release(cells);
  return finish(&task, status, result);
}
