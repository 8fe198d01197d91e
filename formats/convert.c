#include "formats/convert.h"

#include "formats/transpose/transpose.h"
#include "src/arithmetic.h"
#include "src/memory.h"
#include "src/specialise.h"
#include "src/status.h"
#include "src/team.h"

#include <stdlib.h>
#include <string.h>

typedef struct densifying {
  const spw_layout *from, *to;
} densifying;

SPW_INLINE void fill_sized(size_t size, char *values, spw_value fill, int64_t first, int64_t end) {
  for (int64_t k = first; k < end; k++) {
    memcpy(values + (size_t)k * size, &fill, size);
  }
}

static void fill_cells(void *shared, int64_t first, int64_t end) {
  const densifying *task = shared;
  SPW_WITH_SIZE(spw_type_size(task->to->type), fill_sized, task->to->values, task->from->fill,
                first, end);
}

SPW_INLINE void spread_sized(size_t size, const densifying *task, int64_t first, int64_t end) {
  const spw_layout from = *task->from;
  const bool by_rows = from.format == SPW_FORMAT_CSR;
  const int64_t line_stride = by_rows ? from.shape.sides[1] : 1;
  const int64_t index_stride = by_rows ? 1 : from.shape.sides[1];
  char *values = task->to->values;
  for (int64_t line = first; line < end; line++) {
    for (int64_t k = spw_offset_at(&from, line); k < spw_offset_at(&from, line + 1); k++) {
      memcpy(values + (size_t)(line * line_stride + spw_index_at(&from, k) * index_stride) * size,
             (const char *)from.values + (size_t)k * size, size);
    }
  }
}

static void spread_lines(void *shared, int64_t first, int64_t end) {
  const densifying *task = shared;
  SPW_WITH_SIZE(spw_type_size(task->to->type), spread_sized, task, first, end);
}

static spw_status densify(const spw_context *context, const spw_layout *from,
                          spw_storage **result) {
  const spw_layout layout = spw_layout_as(from, SPW_FORMAT_DENSE);
  spw_storage *created = NULL;
  SPW_TRY(spw_storage_create(context, &layout, &created));
  densifying task = {from, &created->layout};
  const int team = spw_context_team(context, task.to->entries);
  spw_status status = spw_team_for_ranges(context, team, task.to->entries, 1, fill_cells, &task);
  if (status == SPW_OK) {
    status = spw_team_for_ranges(context, team, from->lines, from->width, spread_lines, &task);
  }
  return spw_storage_finish(status, created, result);
}

/* A dense matrix, walked line by line in the order of its memory. */
typedef struct walk {
  const char *values;
  int64_t lines, width;
  int64_t line_bytes, index_bytes;
  bool keeps_zeros;
} walk;

/* Counts the line's entries, and if there is a result yet, stores them. */
SPW_INLINE int64_t compress_line(size_t size, const walk *dense, int64_t line, spw_layout *to) {
  static const spw_value zero;
  const int64_t first = to != NULL ? spw_offset_at(to, line) : 0;
  int64_t count = 0;
  for (int64_t index = 0; index < dense->width; index++) {
    const char *value = dense->values + line * dense->line_bytes + index * dense->index_bytes;
    const bool stored = dense->keeps_zeros || memcmp(value, &zero, size) != 0;
    if (to != NULL && stored) {
      spw_index_set(to->indices, to->index_bits, first + count, index);
      memcpy((char *)to->values + (size_t)(first + count) * size, value, size);
    }
    count += stored;
  }
  return count;
}

typedef struct compressing {
  walk dense;
  size_t size;
  int64_t *offsets;
  spw_layout *to;
} compressing;

static void count_lines(void *shared, int64_t first, int64_t end) {
  const compressing task = *(const compressing *)shared;
  for (int64_t line = first; line < end; line++) {
    task.offsets[line + 1] = SPW_WITH_SIZE(task.size, compress_line, &task.dense, line, NULL);
  }
}

static void store_lines(void *shared, int64_t first, int64_t end) {
  const compressing task = *(const compressing *)shared;
  for (int64_t line = first; line < end; line++) {
    (void)SPW_WITH_SIZE(task.size, compress_line, &task.dense, line, task.to);
  }
}

static spw_status count_and_store(const spw_context *context, compressing *task, spw_layout layout,
                                  spw_storage **result) {
  const int64_t lines = task->dense.lines, width = task->dense.width;
  const int team = spw_context_team(context, lines * width);
  SPW_TRY(spw_team_for_ranges(context, team, lines, width, count_lines, task));
  task->offsets[0] = 0;
  for (int64_t line = 0; line < lines; line++) {
    task->offsets[line + 1] += task->offsets[line];
  }
  layout.entries = task->offsets[lines];
  spw_storage *created = NULL;
  SPW_TRY(spw_storage_create(context, &layout, &created));
  task->to = &created->layout;
  spw_indices_copy(task->to->offsets, task->to->index_bits, 0, task->offsets, 64, 0, lines + 1, 0);
  return spw_storage_finish(spw_team_for_ranges(context, team, lines, width, store_lines, task),
                            created, result);
}

static spw_status compress_lines(const spw_context *context, const walk *dense, spw_layout layout,
                                 spw_storage **result) {
  compressing task = {.dense = *dense,
                      .size = spw_type_size(layout.type),
                      .offsets = spw_allocate(dense->lines + 1, sizeof *task.offsets)};
  const spw_status status =
      task.offsets != NULL ? count_and_store(context, &task, layout, result) : SPW_ERROR_MEMORY;
  spw_release(task.offsets);
  return status;
}

static spw_status compress(const spw_context *context, const spw_layout *from, spw_format format,
                           bool keeps_zeros, spw_storage **result) {
  /* It is faster to compress in the order of memory, and then convert between CSR and CSC. */
  const bool by_rows = from->shape.sides[0] <= 1 || from->shape.sides[1] <= 1
                           ? format == SPW_FORMAT_CSR
                           : llabs(from->strides[1]) <= llabs(from->strides[0]);
  const int64_t size = (int64_t)spw_type_size(from->type);
  const spw_layout layout = spw_layout_as(from, by_rows ? SPW_FORMAT_CSR : SPW_FORMAT_CSC);
  const walk dense = {from->values,
                      layout.lines,
                      layout.width,
                      size * (by_rows ? from->strides[0] : from->strides[1]),
                      size * (by_rows ? from->strides[1] : from->strides[0]),
                      keeps_zeros};
  if (layout.format == format) {
    return compress_lines(context, &dense, layout, result);
  }
  spw_storage *along = NULL;
  SPW_TRY(compress_lines(context, &dense, layout, &along));
  const spw_status status = spw_storage_reorient(context, &along->layout, result);
  spw_storage_release(along);
  return status;
}

spw_status spw_matrix_convert(const spw_context *context, spw_storage *source, spw_format format,
                              spw_storage **result) {
  const spw_layout *from = &source->layout;
  if (format == from->format || format == SPW_FORMAT_AUTO) {
    *result = spw_storage_retain(source);
    return SPW_OK;
  }
  if (format == SPW_FORMAT_DENSE) {
    return densify(context, from, result);
  }
  return from->format == SPW_FORMAT_DENSE ? compress(context, from, format, false, result)
                                          : spw_storage_reorient(context, from, result);
}

spw_status spw_matrix_store_all(const spw_context *context, const spw_storage *dense,
                                spw_format format, spw_storage **result) {
  return compress(context, &dense->layout, format, true, result);
}
