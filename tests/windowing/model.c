/* Updates and changes of format against a plain dense model. The reference engine cannot judge
 * these, as it shares their code with the CPU engine. */
#include "tests/support/support.h"

#include "formats/layout.h"
#include "formats/types.h"

#include <math.h>
#include <stdlib.h>

enum { DRAWS = 500, LONGEST_SIDE = 90, UPDATES_PER_DRAW = 3 };

/* Small whole numbers or NaN, so that sums are exact in every type. */
typedef struct number {
  double re, im;
} number;

typedef struct cell {
  number value;
  bool is_stored;
} cell;

typedef struct model {
  spw_format format;
  spw_type type;
  int64_t rows, columns;
  number fill;
  cell *cells; /* row by row */
} model;

static cell *cell_at(const model *matrix, int64_t row, int64_t column) {
  return &matrix->cells[row * matrix->columns + column];
}

static void *zeroed(int64_t count, size_t size) {
  void *block = calloc((size_t)spw_max(count, 1), size);
  CHECK(block != NULL, "out of memory");
  return block;
}

static spw_value typed(spw_type type, number value) { return test_value(type, value.re, value.im); }

static bool are_equal(number a, number b) {
  return (a.re == b.re || (isnan(a.re) && isnan(b.re))) && a.im == b.im;
}

/* ---- Random models -------------------------------------------------------------------------- */

static number draw_number(test_random *random, spw_type type) {
  const spw_kind kind = spw_type_kind(type);
  if (kind == SPW_KIND_boolean) {
    return (number){test_chance(random, 0.6), 0};
  }
  const bool is_nan = kind >= SPW_KIND_real && test_chance(random, 0.1);
  return (number){is_nan ? NAN : (double)(test_below(random, 7) - 3),
                  kind == SPW_KIND_complex ? (double)test_below(random, 2) : 0};
}

/* Stored entries often equal the fill, and some rows are empty or full. */
static model draw_model(test_random *random, spw_type type, int64_t rows, int64_t columns) {
  static const double densities[] = {0, 0.05, 0.3, 0.7, 1};
  model matrix = {SPW_FORMAT_CSR + test_below(random, SPW_FORMAT_END - 1), type, rows, columns,
                  .cells = zeroed(rows * columns, sizeof(cell))};
  const bool is_dense = matrix.format == SPW_FORMAT_DENSE;
  if (!is_dense && test_chance(random, 0.4)) {
    matrix.fill = draw_number(random, type);
  }
  const double usual = densities[test_below(random, SPW_COUNT_OF(densities))];
  for (int64_t row = 0; row < rows; row++) {
    const double density = test_chance(random, 0.2) ? (double)test_below(random, 2) : usual;
    for (int64_t column = 0; column < columns; column++) {
      *cell_at(&matrix, row, column) = test_chance(random, density)
                                           ? (cell){draw_number(random, type), true}
                                           : (cell){matrix.fill, is_dense};
    }
  }
  return matrix;
}

/* ---- From a model to a tensor, and back ----------------------------------------------------- */

/* A tensor, and the arrays that it borrows. */
typedef struct loan {
  spw_tensor *tensor;
  void *offsets, *indices, *values;
} loan;

static void put(const spw_arrays *arrays, int64_t position, number value) {
  const int64_t size = (int64_t)spw_type_size(arrays->type);
  const spw_value bytes = typed(arrays->type, value);
  memcpy((char *)arrays->values + position * size, &bytes, (size_t)size);
}

/* By rows or by columns, with gaps or without, and with either axis reversed. */
static void lay_out_dense(test_random *random, const model *matrix, spw_arrays *arrays,
                          loan *lent) {
  const bool by_column = test_chance(random, 0.4);
  const int64_t inner = 1 + test_chance(random, 0.3);
  const int64_t outer =
      inner * spw_max(by_column ? matrix->rows : matrix->columns, 1) + test_below(random, 2);
  int64_t strides[] = {by_column ? inner : outer, by_column ? outer : inner};
  const int64_t sides[] = {matrix->rows, matrix->columns};
  int64_t origin = 0, length = 1;
  for (int axis = 0; axis < 2; axis++) {
    const int64_t reach = strides[axis] * spw_max(sides[axis] - 1, 0);
    length += reach;
    if (test_chance(random, 0.2)) {
      origin += reach;
      strides[axis] = -strides[axis];
    }
  }
  const size_t size = spw_type_size(matrix->type);
  lent->values = zeroed(length, size);
  arrays->values = (char *)lent->values + (size_t)origin * size;
  arrays->row_stride = strides[0];
  arrays->column_stride = strides[1];
  for (int64_t row = 0; row < matrix->rows; row++) {
    for (int64_t column = 0; column < matrix->columns; column++) {
      put(arrays, row * strides[0] + column * strides[1], cell_at(matrix, row, column)->value);
    }
  }
}

static void lay_out_compressed(test_random *random, const model *matrix, spw_arrays *arrays,
                               loan *lent) {
  const bool by_column = matrix->format == SPW_FORMAT_CSC;
  const int64_t lines = by_column ? matrix->columns : matrix->rows;
  const int64_t width = by_column ? matrix->rows : matrix->columns;
  const int bits = arrays->index_bits = test_chance(random, 0.3) ? 64 : 32;
  arrays->fill = typed(matrix->type, matrix->fill);
  arrays->offsets = lent->offsets = zeroed(lines + 1, (size_t)bits / 8);
  arrays->indices = lent->indices = zeroed(lines * width, (size_t)bits / 8);
  arrays->values = lent->values = zeroed(lines * width, spw_type_size(matrix->type));
  for (int64_t line = 0; line < lines; line++) {
    for (int64_t place = 0; place < width; place++) {
      const cell *entry = by_column ? cell_at(matrix, place, line) : cell_at(matrix, line, place);
      if (entry->is_stored) {
        spw_index_set(arrays->indices, bits, arrays->entries, place);
        put(arrays, arrays->entries++, entry->value);
      }
    }
    spw_index_set(arrays->offsets, bits, line + 1, arrays->entries);
  }
}

static loan lend(test_random *random, spw_context *context, const model *matrix) {
  spw_arrays arrays = {matrix->format, matrix->type, matrix->rows, .columns = matrix->columns};
  arrays.format = matrix->format == SPW_FORMAT_PACKED ? SPW_FORMAT_CSR : matrix->format;
  loan lent = {0};
  if (matrix->format == SPW_FORMAT_DENSE) {
    lay_out_dense(random, matrix, &arrays, &lent);
  } else {
    lay_out_compressed(random, matrix, &arrays, &lent);
  }
  ASSERT_OK(spw_tensor_borrow(context, &arrays, &lent.tensor));
  if (matrix->format == SPW_FORMAT_PACKED) {
    spw_tensor *rows = lent.tensor;
    ASSERT_OK(spw_convert(context, rows, SPW_FORMAT_PACKED, &lent.tensor));
    spw_tensor_free(rows);
  }
  return lent;
}

static void end_loan(const loan *lent) {
  spw_tensor_free(lent->tensor);
  free(lent->offsets);
  free(lent->indices);
  free(lent->values);
}

static void assert_matches(spw_tensor *tensor, const model *matrix) {
  test_assert_canonical(tensor);
  const spw_arrays arrays = spw_tensor_arrays(tensor);
  CHECK(arrays.format == matrix->format && arrays.type == matrix->type &&
            arrays.rows == matrix->rows && arrays.columns == matrix->columns,
        "the format, type or shape is wrong");
  const spw_value fill = typed(matrix->type, matrix->fill);
  CHECK(arrays.format == SPW_FORMAT_DENSE || spw_values_equal(arrays.type, &arrays.fill, &fill),
        "the fill is %s", test_show(arrays.type, &arrays.fill).text);
  for (int64_t row = 0; row < matrix->rows; row++) {
    for (int64_t column = 0; column < matrix->columns; column++) {
      const cell *entry = cell_at(matrix, row, column);
      bool is_stored = false;
      const spw_value got = test_cell(tensor, (int64_t[]){row, column}, &is_stored);
      const spw_value wanted = typed(matrix->type, entry->value);
      CHECK(spw_values_equal(arrays.type, &got, &wanted) && is_stored == entry->is_stored,
            "[%d, %d] is %s (stored: %d), not %s (%d)", (int)row, (int)column,
            test_show(arrays.type, &got).text, is_stored, test_show(arrays.type, &wanted).text,
            entry->is_stored);
    }
  }
}

/* ---- Changes of format ---------------------------------------------------------------------- */

static model copy_of(const model *matrix) {
  model copy = *matrix;
  const int64_t count = matrix->rows * matrix->columns;
  copy.cells = memcpy(zeroed(count, sizeof(cell)), matrix->cells, (size_t)count * sizeof(cell));
  return copy;
}

/* A compressed source keeps its pattern and fill, and a dense one stores all but its zeros. */
static void check_conversions(spw_context *context, spw_tensor *tensor, const model *source) {
  for (spw_format format = SPW_FORMAT_CSR; format < SPW_FORMAT_END; format++) {
    model wanted = copy_of(source);
    wanted.format = format;
    for (cell *entry = wanted.cells; entry < cell_at(&wanted, wanted.rows, 0); entry++) {
      if (format == SPW_FORMAT_DENSE) {
        entry->is_stored = true;
      } else if (source->format == SPW_FORMAT_DENSE) {
        entry->is_stored = !are_equal(entry->value, (number){0, 0});
      }
    }
    spw_tensor *converted = NULL;
    ASSERT_OK(spw_convert(context, tensor, format, &converted));
    assert_matches(converted, &wanted);
    spw_tensor_free(converted);
    free(wanted.cells);
  }
}

/* ---- Updates -------------------------------------------------------------------------------- */

typedef struct range {
  int64_t first, step, count;
} range;

static range draw_range(test_random *random, int64_t side, int64_t count) {
  const int64_t gaps = spw_max(count - 1, 0);
  const int64_t step =
      gaps > 0 && test_chance(random, 0.5) ? 1 + test_below(random, (side - 1) / gaps) : 1;
  const int64_t lowest = test_below(random, side - gaps * step);
  return test_chance(random, 0.3) ? (range){lowest + gaps * step, -step, count}
                                  : (range){lowest, step, count};
}

static spw_index slice_of(range axis) {
  const int64_t stop = axis.first + axis.count * axis.step;
  return spw_slice(axis.first, stop < 0 ? SPW_NONE : stop, axis.step);
}

static cell *window_cell(const model *matrix, const range window[2], int64_t row, int64_t column) {
  return cell_at(matrix, window[0].first + row * window[0].step,
                 window[1].first + column * window[1].step);
}

static number sum_of(spw_type type, number a, number b) {
  return (number){type == SPW_TYPE_BOOL ? fmax(a.re, b.re) : a.re + b.re, a.im + b.im};
}

/* Assigns or adds a scalar, a window of another matrix, or a window of the target itself. Inside
 * the window the target then stores what differs from its fill, and outside it nothing changes. */
static void check_update(test_random *random, spw_context *context, spw_tensor *tensor,
                         model *target) {
  const bool adds = test_chance(random, 0.5);
  const bool is_scalar = test_chance(random, 0.2), reads_itself = test_chance(random, 0.25);
  model source = reads_itself
                     ? copy_of(target)
                     : draw_model(random, target->type, target->rows + 1, target->columns + 2);
  const loan lent = lend(random, context, &source);
  range to[2], from[2];
  for (int axis = 0; axis < 2; axis++) {
    const int64_t side = axis == 0 ? target->rows : target->columns;
    const int64_t count = test_chance(random, 0.2) ? side : test_below(random, side + 1);
    to[axis] = draw_range(random, side, count);
    from[axis] = draw_range(random, axis == 0 ? source.rows : source.columns, count);
  }

  const number scalar = draw_number(random, target->type);
  const spw_view read = {reads_itself ? tensor : lent.tensor, slice_of(from[0]), slice_of(from[1])};
  spw_expr *value = NULL;
  ASSERT_OK(is_scalar ? spw_expr_scalar(target->type, typed(target->type, scalar), false, &value)
                      : spw_expr_view(read, &value));
  ASSERT_OK(spw_update(context, (spw_view){tensor, slice_of(to[0]), slice_of(to[1])},
                       adds ? "add" : NULL, value));

  for (int64_t row = 0; row < to[0].count; row++) {
    for (int64_t column = 0; column < to[1].count; column++) {
      cell *entry = window_cell(target, to, row, column);
      const number given = is_scalar ? scalar : window_cell(&source, from, row, column)->value;
      entry->value = adds ? sum_of(target->type, entry->value, given) : given;
      entry->is_stored =
          target->format == SPW_FORMAT_DENSE || !are_equal(entry->value, target->fill);
    }
  }
  assert_matches(tensor, target);
  spw_expr_free(value);
  end_loan(&lent);
  free(source.cells);
}

/* ---- The tests ------------------------------------------------------------------------------ */

static void check_against_models(spw_context *context, uint64_t first_seed) {
  static const int64_t block_sizes[] = {1, 7, 64, 4096};
  for (uint64_t seed = first_seed; seed < first_seed + DRAWS * test_effort(); seed++) {
    test_set_note("seed %llu", (unsigned long long)seed);
    test_random random = {seed};
    test_scale(context, block_sizes[test_below(&random, SPW_COUNT_OF(block_sizes))]);
    context->narrow_limit = test_chance(&random, 0.2) ? 50 : INT32_MAX;
    const spw_type type = SPW_TYPE_BOOL + test_below(&random, SPW_TYPE_COUNT - 1);
    const int64_t limit = test_chance(&random, 0.1) ? LONGEST_SIDE : 20;
    const int64_t rows = test_below(&random, limit), columns = test_below(&random, limit);
    model matrix = draw_model(&random, type, rows, columns);
    const loan lent = lend(&random, context, &matrix);
    check_conversions(context, lent.tensor, &matrix);
    for (int update = 0; update < UPDATES_PER_DRAW; update++) {
      check_update(&random, context, lent.tensor, &matrix);
    }
    end_loan(&lent);
    free(matrix.cells);
  }
  spw_context_free(context);
}

Test(model, reference) { check_against_models(test_context(SPW_BACKEND_REFERENCE), 0); }

Test(model, portable_2_threads) {
  check_against_models(test_cpu_context(SPW_ISA_PORTABLE, 2, 1), 1000000);
}

Test(model, best_1_thread) {
  check_against_models(test_cpu_context(spw_isa_best(), 1, 1), 2000000);
}

Test(model, best_7_threads) {
  test_crowd_threads(7);
  check_against_models(test_cpu_context(spw_isa_best(), 7, 1), 3000000);
}
