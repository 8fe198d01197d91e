/* Owned copies, with lines sorted and repeats summed. */
#include "formats/canonical.h"

#include "formats/types.h"
#include "src/arithmetic.h"
#include "src/memory.h"
#include "src/sort.h"
#include "src/specialise.h"
#include "src/status.h"

#include <string.h>

/* Marks the places that summing has emptied, at the end of their line. */
enum { VACANT = -1 };

static bool line_rises(const spw_arrays *arrays, int64_t first, int64_t end) {
  for (int64_t k = first + 1; k < end; k++) {
    if (spw_index_at(arrays, k) <= spw_index_at(arrays, k - 1)) {
      return false;
    }
  }
  return true;
}

/* Rewrites the line from its sorted pairs and a copy of its values. Returns the places vacated. */
SPW_INLINE int64_t rewrite_line(size_t size, spw_arrays *arrays, int64_t first, int64_t count,
                                const spw_pair *sorted, const char *values) {
  int64_t next = first;
  for (int64_t i = 0; i < count; i++) {
    const char *value = values + (size_t)sorted[i].payload * size;
    if (i > 0 && sorted[i].key == sorted[i - 1].key) {
      spw_value_accumulate(arrays->type, (char *)arrays->values + (size_t)(next - 1) * size, value);
    } else {
      spw_index_set(arrays->indices, arrays->index_bits, next, sorted[i].key);
      memcpy((char *)arrays->values + (size_t)next++ * size, value, size);
    }
  }
  for (int64_t k = next; k < first + count; k++) {
    spw_index_set(arrays->indices, arrays->index_bits, k, VACANT);
  }
  return first + count - next;
}

/* `scratch` has room for twice the line's length. */
static int64_t sort_line(spw_arrays *arrays, int64_t first, int64_t count, spw_pair *scratch,
                         int64_t *order) {
  for (int64_t i = 0; i < count; i++) {
    scratch[i] = (spw_pair){spw_index_at(arrays, first + i), i};
  }
  const spw_pair *sorted = spw_sort_pairs(scratch, scratch + count, count);
  for (int64_t i = 0; order != NULL && i < count; i++) {
    order[first + i] = first + sorted[i].payload;
  }
  /* No value is larger than a pair, so the values fit in the half that the sort left free. */
  const size_t size = spw_type_size(arrays->type);
  char *values = (char *)(sorted == scratch ? scratch + count : scratch);
  memcpy(values, (char *)arrays->values + (size_t)first * size, (size_t)count * size);
  return SPW_WITH_SIZE(size, rewrite_line, arrays, first, count, sorted, values);
}

/* False if memory ran out. */
static bool sort_lines(spw_arrays *arrays, int64_t first_line, int64_t end_line, int64_t *order,
                       int64_t *vacated) {
  spw_pair *scratch = NULL;
  int64_t capacity = 0;
  for (int64_t line = first_line; line < end_line; line++) {
    const int64_t first = spw_offset_at(arrays, line);
    const int64_t count = spw_offset_at(arrays, line + 1) - first;
    if (count == 0 || (order == NULL && line_rises(arrays, first, first + count))) {
      continue;
    }
    if (scratch == NULL || count > capacity) {
      spw_release(scratch);
      capacity = count + count / 4;
      if ((scratch = spw_allocate(2 * capacity, sizeof *scratch)) == NULL) {
        return false;
      }
    }
    *vacated += sort_line(arrays, first, count, scratch, order);
  }
  spw_release(scratch);
  return true;
}

SPW_INLINE void close_gaps(size_t size, spw_arrays *arrays) {
  char *values = arrays->values;
  int64_t kept = 0;
  int64_t k = 0;
  for (int64_t line = 0; line < spw_outer_size(arrays); line++) {
    for (const int64_t end = spw_offset_at(arrays, line + 1); k < end; k++) {
      const int64_t index = spw_index_at(arrays, k);
      spw_index_set(arrays->indices, arrays->index_bits, kept, index);
      memmove(values + (size_t)kept * size, values + (size_t)k * size, size);
      kept += index != VACANT;
    }
    spw_index_set(arrays->offsets, arrays->index_bits, line + 1, kept);
  }
  arrays->entries = kept;
}

static spw_status canonicalise(const spw_context *context, spw_arrays *arrays, int64_t *order) {
  const int parts = spw_context_team(context, arrays->entries);
  int64_t vacated = 0;
  int failures = 0;
#pragma omp parallel for num_threads(parts) reduction(+ : vacated, failures)
  for (int part = 0; part < parts; part++) {
    failures += !sort_lines(arrays, spw_first_line_of_part(arrays, part, parts),
                            spw_first_line_of_part(arrays, part + 1, parts), order, &vacated);
  }
  if (failures > 0) {
    return SPW_FAIL(SPW_ERROR_MEMORY, "out of memory while sorting a matrix's indices");
  }
  if (vacated > 0) {
    SPW_WITH_SIZE(spw_type_size(arrays->type), close_gaps, arrays);
  }
  return SPW_OK;
}

spw_status spw_matrix_canonicalise(const spw_context *context, spw_matrix *matrix) {
  return canonicalise(context, &matrix->arrays, NULL);
}

SPW_INLINE void copy_dense_row(size_t size, const spw_arrays *from, spw_arrays *to, int64_t row) {
  const char *source = (const char *)from->values + row * from->row_stride * (int64_t)size;
  char *target = (char *)to->values + row * to->row_stride * (int64_t)size;
  if (from->column_stride == 1) {
    memcpy(target, source, (size_t)from->columns * size);
    return;
  }
  for (int64_t j = 0; j < from->columns; j++) {
    memcpy(target + (size_t)j * size, source + j * from->column_stride * (int64_t)size, size);
  }
}

static void copy_contents(const spw_context *context, const spw_arrays *from, spw_arrays *to) {
  const size_t size = spw_type_size(from->type);
  if (from->format != SPW_FORMAT_DENSE) {
    spw_indices_copy(to->offsets, to->index_bits, 0, from->offsets, from->index_bits, 0,
                     spw_outer_size(from) + 1, 0);
    spw_indices_copy(to->indices, to->index_bits, 0, from->indices, from->index_bits, 0,
                     from->entries, 0);
    if (from->entries > 0) {
      memcpy(to->values, from->values, (size_t)from->entries * size);
    }
  } else if (from->entries > 0) {
#pragma omp parallel for num_threads(spw_context_team(context, from->entries))
    for (int64_t row = 0; row < from->rows; row++) {
      SPW_WITH_SIZE(size, copy_dense_row, from, to, row);
    }
  }
}

static spw_status copy(const spw_context *context, const spw_arrays *checked, bool canonical,
                       int64_t *order, spw_matrix **matrix) {
  spw_arrays layout = *checked;
  layout.index_bits = 0;
  layout.row_stride = layout.column_stride = 0;
  spw_matrix *created = NULL;
  SPW_TRY(spw_matrix_create(context, &layout, &created));
  copy_contents(context, checked, &created->arrays);
  const spw_status status = canonical ? SPW_OK : canonicalise(context, &created->arrays, order);
  if (status != SPW_OK) {
    spw_matrix_release(created);
    return status;
  }
  *matrix = created;
  return SPW_OK;
}

spw_status spw_matrix_copy(const spw_context *context, const spw_arrays *checked, bool canonical,
                           spw_matrix **matrix) {
  return copy(context, checked, canonical, NULL, matrix);
}

spw_status spw_matrix_copy_ordered(const spw_context *context, const spw_arrays *checked,
                                   int64_t *order, spw_matrix **matrix) {
  return copy(context, checked, false, order, matrix);
}
