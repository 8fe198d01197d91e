#include "formats/convert.h"

#include "formats/transpose.h"
#include "src/arithmetic.h"
#include "src/memory.h"
#include "src/specialise.h"
#include "src/status.h"

#include <stdlib.h>
#include <string.h>

SPW_INLINE void spread_lines(size_t size, const spw_arrays *from, spw_arrays *to, int team) {
  const bool by_rows = from->format == SPW_FORMAT_CSR;
  const int64_t line_stride = by_rows ? to->columns : 1;
  const int64_t index_stride = by_rows ? 1 : to->columns;
  char *values = to->values;
#pragma omp parallel num_threads(team)
  {
#pragma omp for schedule(static)
    for (int64_t k = 0; k < to->entries; k++) {
      memcpy(values + (size_t)k * size, &from->fill, size);
    }
#pragma omp for schedule(static) nowait
    for (int64_t line = 0; line < spw_outer_size(from); line++) {
      for (int64_t k = spw_offset_at(from, line); k < spw_offset_at(from, line + 1); k++) {
        memcpy(values + (size_t)(line * line_stride + spw_index_at(from, k) * index_stride) * size,
               (const char *)from->values + (size_t)k * size, size);
      }
    }
  }
}

static spw_status densify(const spw_context *context, const spw_arrays *from, spw_matrix **result) {
  const spw_arrays layout = {
      .format = SPW_FORMAT_DENSE, .type = from->type, .rows = from->rows, .columns = from->columns};
  SPW_TRY(spw_matrix_create(context, &layout, result));
  spw_arrays *to = &(*result)->arrays;
  SPW_WITH_SIZE(spw_type_size(from->type), spread_lines, from, to,
                spw_context_team(context, to->entries));
  return SPW_OK;
}

/* A dense matrix, walked line by line in the order of its memory. */
typedef struct walk {
  const char *values;
  int64_t lines, width;
  int64_t line_bytes, index_bytes;
  bool keeps_zeros;
} walk;

/* Counts the line's entries, and if there is a result yet, stores them. */
SPW_INLINE int64_t compress_line(size_t size, const walk *dense, int64_t line, spw_arrays *to) {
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

static spw_status compress_lines(const spw_context *context, const walk *dense, spw_arrays layout,
                                 spw_matrix **result) {
  const size_t size = spw_type_size(layout.type);

  int64_t *offsets = spw_allocate(dense->lines + 1, sizeof *offsets);
  if (offsets == NULL) {
    return SPW_ERROR_MEMORY;
  }
#pragma omp parallel for num_threads(spw_context_team(context, dense->lines * dense->width))
  for (int64_t line = 0; line < dense->lines; line++) {
    offsets[line + 1] = SPW_WITH_SIZE(size, compress_line, dense, line, NULL);
  }
  offsets[0] = 0;
  for (int64_t line = 0; line < dense->lines; line++) {
    offsets[line + 1] += offsets[line];
  }
  layout.entries = offsets[dense->lines];
  const spw_status status = spw_matrix_create(context, &layout, result);
  if (status == SPW_OK) {
    spw_arrays *to = &(*result)->arrays;
    spw_indices_copy(to->offsets, to->index_bits, 0, offsets, 64, 0, dense->lines + 1, 0);
#pragma omp parallel for num_threads(spw_context_team(context, dense->lines * dense->width))
    for (int64_t line = 0; line < dense->lines; line++) {
      (void)SPW_WITH_SIZE(size, compress_line, dense, line, to);
    }
  }
  spw_release(offsets);
  return status;
}

static spw_status compress(const spw_context *context, const spw_arrays *from, spw_format format,
                           bool keeps_zeros, spw_matrix **result) {
  /* Against the grain of memory, it is faster to compress along it and then turn the entries. */
  const bool by_rows = from->rows <= 1 || from->columns <= 1
                           ? format == SPW_FORMAT_CSR
                           : llabs(from->column_stride) <= llabs(from->row_stride);
  const int64_t size = (int64_t)spw_type_size(from->type);
  const spw_arrays layout = {.format = by_rows ? SPW_FORMAT_CSR : SPW_FORMAT_CSC,
                             .type = from->type,
                             .rows = from->rows,
                             .columns = from->columns};
  const walk dense = {from->values,
                      spw_outer_size(&layout),
                      spw_inner_size(&layout),
                      size * (by_rows ? from->row_stride : from->column_stride),
                      size * (by_rows ? from->column_stride : from->row_stride),
                      keeps_zeros};
  if (layout.format == format) {
    return compress_lines(context, &dense, layout, result);
  }
  spw_matrix *along = NULL;
  SPW_TRY(compress_lines(context, &dense, layout, &along));
  const spw_status status = spw_matrix_reorient(context, &along->arrays, result);
  spw_matrix_release(along);
  return status;
}

spw_status spw_matrix_convert(const spw_context *context, spw_matrix *source, spw_format format,
                              spw_matrix **result) {
  const spw_arrays *from = &source->arrays;
  if (format == from->format || format == SPW_FORMAT_AUTO) {
    *result = spw_matrix_retain(source);
    return SPW_OK;
  }
  if (format == SPW_FORMAT_DENSE) {
    return densify(context, from, result);
  }
  return from->format == SPW_FORMAT_DENSE ? compress(context, from, format, false, result)
                                          : spw_matrix_reorient(context, from, result);
}

spw_status spw_matrix_store_all(const spw_context *context, const spw_matrix *dense,
                                spw_format format, spw_matrix **result) {
  return compress(context, &dense->arrays, format, true, result);
}
