/* The kernels that move entries: scans, conversions and updates. */
#include "formats/tensor.h"
#include "src/memory.h"
#include "tests/opencl/twins.h"
#include "windowing/device/scan.h"
#include "windowing/plan/job.h"

#include <inttypes.h>

static spw_storage *matrix_of(spw_tensor *tensor) {
  spw_storage *matrix = spw_storage_retain(tensor->revision->storage);
  spw_storage_release(matrix); /* the tensor keeps it */
  return matrix;
}

static void limit_narrow_indices(int64_t limit) {
  device->narrow_limit = reference->narrow_limit = limit;
}

/* ---- Scan ----------------------------------------------------------------------------------- */

static void check_scan(int64_t count) {
  int64_t *counts = spw_allocate_zeroed(count + 1, sizeof *counts);
  int64_t *sums = spw_allocate(count + 1, sizeof *sums);
  for (int64_t i = 0; i < count; i++) {
    counts[i] = test_below(&dice, INT64_C(1) << 34);
  }
  spw_buffer *buffer = NULL, *mailbox = NULL;
  int64_t words[SPW_MAILBOX_WORDS], sum = 0;
  ASSERT_OK(spw_buffer_from_host(device->device, counts, count + 1, sizeof *counts, &buffer));
  ASSERT_OK(spw_mailbox_open(device->device, &mailbox));
  ASSERT_OK(spw_scan(buffer, 64, count, mailbox));
  ASSERT_OK(spw_mailbox_collect(device->device, words));
  ASSERT_OK(spw_buffer_read(buffer, 0, (count + 1) * (int64_t)sizeof *sums, sums));
  for (int64_t i = 0; i <= count; sum += counts[i++]) {
    CHECK(sums[i] == sum, "sum %" PRId64 " of %" PRId64 " is wrong", i, count);
  }
  CHECK(words[0] == sum && words[1] == 0, "the total of %" PRId64 " counts is wrong", count);
  spw_buffer_release(buffer);
  spw_release(counts);
  spw_release(sums);
}

Test(kernels, scan) {
  const int64_t counts[] = {0, 1, block - 1, 2 * block, 3 * block, 5 * block + 7};
  for (size_t i = 0; i < SPW_COUNT_OF(counts); i++) {
    check_scan(counts[i]);
  }
}

Test(large, scan) { check_scan(3000001); }

/* ---- Conversions ---------------------------------------------------------------------------- */

static void check_conversion_of(twins source, spw_format format) {
  twins results = {0};
  ASSERT_OK(spw_convert(reference, source.host, format, &results.host));
  ASSERT_OK(spw_convert(device, source.resident, format, &results.resident));
  assert_alike_and_free(results);
  free_twins(source);
}

static void check_reorient(test_matrix matrix) {
  check_conversion_of(draw(matrix),
                      matrix.format == SPW_FORMAT_CSR ? SPW_FORMAT_CSC : SPW_FORMAT_CSR);
}

Test(kernels, reorient) {
  check_reorient((test_matrix){SPW_FORMAT_CSR, SPW_TYPE_F64, 1, 1, .density = 1});
  check_reorient((test_matrix){SPW_FORMAT_CSR, SPW_TYPE_F64, 9, 700, .density = 0});
  check_reorient((test_matrix){SPW_FORMAT_CSC, SPW_TYPE_F64, 256, block / 256, .density = 1});
  check_reorient((test_matrix){SPW_FORMAT_CSR, SPW_TYPE_F64, block / 32, 300, .density = 0.2,
                               .special = 0.1, .uneven = true});
}

Test(kernels, reorient_in_large_blocks) {
  check_reorient((test_matrix){SPW_FORMAT_CSR, SPW_TYPE_F64, 41, 210, .density = 1});
}

Test(kernels, reorient_with_wide_indices) {
  check_reorient((test_matrix){SPW_FORMAT_CSC, SPW_TYPE_C128, 300, 50, 0.1, .index_bits = 64});
  limit_narrow_indices(10);
  check_reorient((test_matrix){SPW_FORMAT_CSR, SPW_TYPE_BOOL, 40, 30, .density = 0.3});
}

Test(large, reorient) {
  check_reorient((test_matrix){SPW_FORMAT_CSR, SPW_TYPE_F64, 2, 1500000, .density = 0.7});
  check_reorient((test_matrix){SPW_FORMAT_CSR, SPW_TYPE_F64, 1000000, 2, .density = 0.3});
  check_reorient((test_matrix){SPW_FORMAT_CSR, SPW_TYPE_F64, 200000, 20000000, .density = 1e-8});
  check_reorient((test_matrix){SPW_FORMAT_CSC, SPW_TYPE_F64, 3000, 2000, 0.02, .uneven = true});
}

/* A square CSR matrix with the diagonals from `lowest` to `highest`, in which every tenth row and
 * column is empty. Its values all differ. If `stray`, it also has the entry (3, side / 2 + 1). */
static twins draw_band(int64_t side, int64_t lowest, int64_t highest, bool stray) {
  const int64_t room = side * (highest - lowest + 1) + 1;
  int64_t *rows = spw_allocate(room, sizeof *rows), *columns = spw_allocate(room, sizeof *columns);
  double *values = spw_allocate(room, sizeof *values);
  rows[0] = 3;
  columns[0] = side / 2 + 1;
  values[0] = -1;
  int64_t count = stray;
  for (int64_t row = 0; row < side; row++) {
    for (int64_t column = spw_max(row + lowest, 0); column <= row + highest; column++) {
      rows[count] = row;
      columns[count] = column;
      values[count] = (double)count;
      count += column < side && row % 10 != 9 && column % 10 != 9;
    }
  }
  const spw_coordinates listed = {.type = SPW_TYPE_F64,
                                  .shape = spw_shape_of_matrix(side, side),
                                  .entries = count,
                                  .index_bits = 64,
                                  .indices = {rows, columns},
                                  .values = values};
  spw_tensor *band = NULL;
  ASSERT_OK(spw_tensor_from_coordinates(reference, &listed, SPW_FORMAT_CSR, &band));
  spw_release(rows);
  spw_release(columns);
  spw_release(values);
  return twins_of(band);
}

static void check_symmetric(twins source, bool shares_pattern) {
  twins results = {0};
  ASSERT_OK(spw_convert(reference, source.host, SPW_FORMAT_CSC, &results.host));
  ASSERT_OK(spw_convert(device, source.resident, SPW_FORMAT_CSC, &results.resident));
  cr_assert_eq(matrix_of(results.resident)->layout.indices ==
                   matrix_of(source.resident)->layout.indices,
               shares_pattern);
  free_twins(source);
  assert_alike_and_free(results);
}

Test(kernels, reorient_a_symmetric_pattern) {
  const int64_t side = 600 * spw_device_info_of(device->device)->compute_units;
  check_symmetric(draw_band(side, -2, 2, false), true);
  check_symmetric(draw_band(side, -2, 1, false), false); /* which the sample finds out */
  check_symmetric(draw_band(side, -1, 1, true), false);  /* which it does not */
  const twins narrow = draw_band(side, -1, 1, false);
  limit_narrow_indices(10);
  check_symmetric(narrow, false);
}

/* A dense matrix that is mostly zeros, with -0.0 among the rest if the type has one. */
static twins draw_thin_dense(spw_type type, int64_t rows, int64_t columns, double density) {
  spw_tensor *sparse = test_random_tensor(
      &dice, reference,
      (test_matrix){SPW_FORMAT_CSR, type, rows, columns, .density = density, .special = 0.2});
  spw_tensor *dense = NULL;
  ASSERT_OK(spw_convert(reference, sparse, SPW_FORMAT_DENSE, &dense));
  spw_tensor_free(sparse);
  if (density > 0) {
    const spw_value negative_zero = test_value(type, -0.0, 0);
    memcpy(spw_tensor_arrays(dense).values, &negative_zero, spw_type_size(type));
  }
  return twins_of(dense);
}

Test(kernels, compress) {
  check_conversion_of(draw_thin_dense(SPW_TYPE_F64, 3, 5, 0), SPW_FORMAT_CSR);
  check_conversion_of(draw_thin_dense(SPW_TYPE_F64, 32, block / 32, 0.3), SPW_FORMAT_CSR);
  check_conversion_of(draw_thin_dense(SPW_TYPE_F64, block + 3, 1, 0.5), SPW_FORMAT_CSR);
  check_conversion_of(draw_thin_dense(SPW_TYPE_F64, 7, 33, 0.5), SPW_FORMAT_CSC);
  limit_narrow_indices(40); /* the shape fits, and the entry count does not */
  check_conversion_of(draw_thin_dense(SPW_TYPE_C128, 37, 39, 0.5), SPW_FORMAT_CSR);
}

Test(large, compress) {
  check_conversion_of(draw_thin_dense(SPW_TYPE_F64, 1, 2000003, 0.5), SPW_FORMAT_CSR);
  check_conversion_of(draw_thin_dense(SPW_TYPE_F64, 1500, 1100, 0.01), SPW_FORMAT_CSC);
}

static spw_tensor *store_all(spw_context *context, spw_tensor *dense, spw_format format) {
  spw_storage *stored = NULL;
  spw_tensor *tensor = NULL;
  ASSERT_OK(spw_engine_of(context)->store_all(context, matrix_of(dense), format, &stored));
  ASSERT_OK(spw_tensor_adopt(stored, &tensor));
  return tensor;
}

Test(kernels, store_all) {
  const int64_t shapes[][2] = {{1, 1}, {block, 1}, {13, block / 8}};
  for (size_t i = 0; i < 2 * SPW_COUNT_OF(shapes); i++) {
    const spw_format format = i % 2 ? SPW_FORMAT_CSC : SPW_FORMAT_CSR;
    const twins dense = draw_thin_dense(SPW_TYPE_F64, shapes[i / 2][0], shapes[i / 2][1], 0.5);
    assert_alike_and_free((twins){store_all(reference, dense.host, format),
                                  store_all(device, dense.resident, format)});
    free_twins(dense);
  }
}

/* ---- Splice --------------------------------------------------------------------------------- */

static spw_axis draw_range(int64_t size) {
  const int64_t step = test_chance(&dice, 0.5) ? 1 : 1 + test_below(&dice, 4);
  const int64_t first = test_chance(&dice, 0.3) ? 0 : test_below(&dice, size);
  const int64_t most = spw_divide_up(size - first, step);
  const int64_t count = test_chance(&dice, 0.3) ? most : 1 + test_below(&dice, most);
  return (spw_axis){count, first, count > 1 ? step : 1, NULL};
}

static spw_tensor *splice(spw_context *context, spw_tensor *target, const spw_axis *rows,
                          const spw_axis *columns, spw_tensor *patch) {
  const bool by_columns = spw_tensor_arrays(target).format == SPW_FORMAT_CSC;
  spw_storage *spliced = NULL;
  spw_tensor *tensor = NULL;
  ASSERT_OK(spw_engine_of(context)->splice(context, matrix_of(target), by_columns ? columns : rows,
                                           by_columns ? rows : columns, matrix_of(patch),
                                           &spliced));
  ASSERT_OK(spw_tensor_adopt(spliced, &tensor));
  return tensor;
}

static void check_splices(test_matrix matrix, int count) {
  const twins target = draw(matrix);
  for (int i = 0; i < count; i++) {
    const spw_axis rows = draw_range(matrix.rows), columns = draw_range(matrix.columns);
    test_matrix patch_matrix = matrix;
    patch_matrix.rows = rows.count;
    patch_matrix.columns = columns.count;
    patch_matrix.density = i % 4 == 3 ? 0 : matrix.density > 0 ? matrix.density : 0.5;
    const twins patch = matrix.format == SPW_FORMAT_DENSE /* a patch is row-major */
                            ? draw_thin_dense(matrix.type, rows.count, columns.count, 0.9)
                            : draw(patch_matrix);
    assert_alike_and_free(
        (twins){splice(reference, target.host, &rows, &columns, patch.host),
                splice(device, target.resident, &rows, &columns, patch.resident)});
    free_twins(patch);
  }
  free_twins(target);
}

Test(kernels, splice) {
  check_splices((test_matrix){SPW_FORMAT_CSR, SPW_TYPE_F64, 12, 17, 0.4, .uneven = true}, 16);
  check_splices((test_matrix){SPW_FORMAT_CSC, SPW_TYPE_F64, 9, 7, .density = 0}, 4);
  check_splices((test_matrix){SPW_FORMAT_CSC, SPW_TYPE_F64, 64, block / 64, .density = 1}, 3);
}

static void set_cells(twins target, const int64_t *rows, const int64_t *columns, int64_t count,
                      const char *op, twins values) {
  const spw_index pairs[] = {spw_list(rows, count), spw_list(columns, count)};
  for (int side = 0; side < 2; side++) {
    spw_expr *matrix = NULL, *row = NULL;
    ASSERT_OK(spw_expr_view((spw_view){.tensor = side ? values.resident : values.host}, &matrix));
    ASSERT_OK(spw_expr_index(matrix, (spw_index[]){spw_at(0)}, 1, &row));
    ASSERT_OK(spw_update_at(side ? device : reference, side ? target.resident : target.host, pairs,
                            2, op, row));
    spw_expr_free(matrix);
    spw_expr_free(row);
  }
  test_assert_same(target.resident, target.host);
}

/* Cells gain, lose and keep entries. Adding the same values again keeps the pattern, and so writes
 * in place, unless another handle shares the arrays. */
Test(kernels, splice_cells) {
  enum { CELLS = 90, SIDE = 40 };
  for (spw_format format = SPW_FORMAT_CSR; format <= SPW_FORMAT_CSC; format++) {
    const twins target =
        draw((test_matrix){format, SPW_TYPE_F64, SIDE, block / 16, 0.5, .uneven = true});
    int64_t rows[CELLS], columns[CELLS];
    for (int k = 0; k < CELLS; k++) {
      rows[k] = test_below(&dice, SIDE);
      columns[k] = test_below(&dice, k % 2 == 0 ? 4 : block / 16);
    }
    const twins values = draw_thin_dense(SPW_TYPE_F64, 1, CELLS, 0.6);
    set_cells(target, rows, columns, CELLS, NULL, values);
    twins earlier;
    ASSERT_OK(spw_tensor_share(target.host, &earlier.host));
    ASSERT_OK(spw_tensor_share(target.resident, &earlier.resident));
    set_cells(target, rows, columns, CELLS, "+", values);
    assert_alike_and_free(earlier);
    const void *stored = matrix_of(target.resident)->layout.values;
    set_cells(target, rows, columns, CELLS, "+", values);
    cr_assert_eq(matrix_of(target.resident)->layout.values, stored);
    free_twins(values);
    free_twins(target);
  }
}

Test(kernels, splice_dense) {
  check_splices((test_matrix){SPW_FORMAT_DENSE, SPW_TYPE_F32, 33, block / 16, .density = 1}, 6);
}

Test(kernels, splice_with_wide_indices) {
  check_splices(
      (test_matrix){SPW_FORMAT_CSR, SPW_TYPE_C128, 20, 6000000000, 2e-9, .index_bits = 64}, 4);
}

Test(large, splice) {
  check_splices((test_matrix){SPW_FORMAT_CSR, SPW_TYPE_F64, 2, 1500000, .density = 0.7}, 3);
  check_splices((test_matrix){SPW_FORMAT_CSR, SPW_TYPE_F64, 400000, 30, .density = 0.005}, 6);
  check_splices((test_matrix){SPW_FORMAT_CSC, SPW_TYPE_F64, 900, 1000, 0.05, .uneven = true}, 6);
}
