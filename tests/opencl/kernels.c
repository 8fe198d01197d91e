/* The OpenCL engine's dense, conversion and update kernels, against the reference engine. A CPU
 * device runs their serial form. A GPU and Oclgrind run the parallel one. */
#include "formats/device.h"
#include "formats/tensor.h"
#include "src/memory.h"
#include "tests/support/support.h"
#include "windowing/job.h"
#include "windowing/opencl/arrays.h"
#include "windowing/opencl/scan.h"

#include <inttypes.h>
#include <stdio.h>

static spw_context *device, *reference;
static test_random dice = {2024};

/* Elements in one group's share of an array. Sizes follow it, so that each form meets its edges. */
static int64_t tile;

static void start(void) {
  device = test_context(SPW_BACKEND_OPENCL);
  reference = test_context(SPW_BACKEND_REFERENCE);
  tile = spw_cl_group_size(device->cl) * spw_cl_run_length(device->cl, &(spw_cl_variant){0});
}

static void stop(void) {
  spw_context_free(device);
  spw_context_free(reference);
  test_free_borrowed();
}

TestSuite(kernels, .init = start, .fini = stop);
TestSuite(large, .init = start, .fini = stop); /* too slow to simulate */

/* The same matrix on the host and on the device. */
typedef struct twins {
  spw_tensor *host, *resident;
} twins;

static twins twins_of(spw_tensor *host) {
  twins made = {host, NULL};
  ASSERT_OK(spw_tensor_upload(device, host, &made.resident));
  return made;
}

static twins draw(test_matrix matrix) {
  test_set_note("%s %s, %" PRId64 " x %" PRId64 " at density %g", spw_format_name(matrix.format),
                spw_type_name(matrix.type), matrix.rows, matrix.columns, matrix.density);
  return twins_of(test_random_tensor(&dice, reference, matrix));
}

static void free_twins(twins pair) {
  spw_tensor_free(pair.host);
  spw_tensor_free(pair.resident);
}

static void assert_alike_and_free(twins results) {
  test_assert_same(results.resident, results.host);
  CHECK(spw_tensor_arrays(results.resident).format == SPW_FORMAT_DENSE ||
            spw_tensor_arrays(results.resident).index_bits ==
                spw_tensor_arrays(results.host).index_bits,
        "the index widths differ");
  free_twins(results);
}

static spw_matrix *matrix_of(spw_tensor *tensor) {
  spw_matrix *matrix = NULL;
  ASSERT_OK(spw_tensor_acquire(tensor, 0, INT64_MAX, &matrix));
  spw_matrix_release(matrix); /* the tensor keeps it */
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
  spw_cl_buffer *buffer = NULL, *mailbox = NULL;
  int64_t words[SPW_CL_MAILBOX_WORDS], sum = 0;
  ASSERT_OK(spw_cl_allocate_copy(device->cl, counts, count + 1, sizeof *counts, &buffer));
  ASSERT_OK(spw_cl_mailbox(device->cl, &mailbox));
  ASSERT_OK(spw_cl_scan(buffer, 64, count, mailbox));
  ASSERT_OK(spw_cl_collect(device->cl, words));
  ASSERT_OK(spw_cl_read(buffer, 0, (count + 1) * (int64_t)sizeof *sums, sums));
  for (int64_t i = 0; i <= count; sum += counts[i++]) {
    CHECK(sums[i] == sum, "sum %" PRId64 " of %" PRId64 " is wrong", i, count);
  }
  CHECK(words[0] == sum && words[1] == 0, "the total of %" PRId64 " counts is wrong", count);
  spw_cl_release(buffer);
  spw_release(counts);
  spw_release(sums);
}

Test(kernels, scan) {
  const int64_t counts[] = {0, 1, tile - 1, 2 * tile, 3 * tile, 5 * tile + 7};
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

static void check_turn(test_matrix matrix) {
  check_conversion_of(draw(matrix),
                      matrix.format == SPW_FORMAT_CSR ? SPW_FORMAT_CSC : SPW_FORMAT_CSR);
}

Test(kernels, turn) {
  check_turn((test_matrix){SPW_FORMAT_CSR, SPW_TYPE_F64, 1, 1, .density = 1});
  check_turn((test_matrix){SPW_FORMAT_CSR, SPW_TYPE_F64, 9, 700, .density = 0});
  check_turn((test_matrix){SPW_FORMAT_CSC, SPW_TYPE_F64, 256, tile / 256, .density = 1});
  check_turn((test_matrix){SPW_FORMAT_CSR, SPW_TYPE_F64, tile / 32, 300, .density = 0.2,
                           .special = 0.1, .uneven = true});
}

Test(kernels, turn_with_wide_indices) {
  check_turn((test_matrix){SPW_FORMAT_CSC, SPW_TYPE_C128, 300, 50, 0.1, .index_bits = 64});
  limit_narrow_indices(10);
  check_turn((test_matrix){SPW_FORMAT_CSR, SPW_TYPE_BOOL, 40, 30, .density = 0.3});
}

Test(large, turn) {
  check_turn((test_matrix){SPW_FORMAT_CSR, SPW_TYPE_F64, 2, 1500000, .density = 0.7});
  check_turn((test_matrix){SPW_FORMAT_CSR, SPW_TYPE_F64, 1000000, 2, .density = 0.3});
  check_turn((test_matrix){SPW_FORMAT_CSR, SPW_TYPE_F64, 200000, 20000000, .density = 1e-8});
  check_turn((test_matrix){SPW_FORMAT_CSC, SPW_TYPE_F64, 3000, 2000, 0.02, .uneven = true});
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
  check_conversion_of(draw_thin_dense(SPW_TYPE_F64, 32, tile / 32, 0.3), SPW_FORMAT_CSR);
  check_conversion_of(draw_thin_dense(SPW_TYPE_F64, tile + 3, 1, 0.5), SPW_FORMAT_CSR);
  check_conversion_of(draw_thin_dense(SPW_TYPE_F64, 7, 33, 0.5), SPW_FORMAT_CSC);
  limit_narrow_indices(40); /* the shape fits, and the entry count does not */
  check_conversion_of(draw_thin_dense(SPW_TYPE_C128, 37, 39, 0.5), SPW_FORMAT_CSR);
}

Test(large, compress) {
  check_conversion_of(draw_thin_dense(SPW_TYPE_F64, 1, 2000003, 0.5), SPW_FORMAT_CSR);
  check_conversion_of(draw_thin_dense(SPW_TYPE_F64, 1500, 1100, 0.01), SPW_FORMAT_CSC);
}

static spw_tensor *store_all(spw_context *context, spw_tensor *dense, spw_format format) {
  spw_matrix *stored = NULL;
  spw_tensor *tensor = NULL;
  ASSERT_OK(spw_engine_of(context)->store_all(context, matrix_of(dense), format, &stored));
  ASSERT_OK(spw_tensor_adopt(stored, &tensor));
  return tensor;
}

Test(kernels, store_all) {
  const int64_t shapes[][2] = {{1, 1}, {tile, 1}, {13, tile / 8}};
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
  spw_matrix *spliced = NULL;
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
    const twins patch = draw(patch_matrix);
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
  check_splices((test_matrix){SPW_FORMAT_CSC, SPW_TYPE_F64, 64, tile / 64, .density = 1}, 3);
}

Test(kernels, splice_dense) {
  check_splices((test_matrix){SPW_FORMAT_DENSE, SPW_TYPE_F32, 33, tile / 16, .density = 1}, 6);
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

/* ---- Dense results -------------------------------------------------------------------------- */

static void check_text(const char *text, twins a, twins b) {
  const spw_binding host[] = {{"A", a.host}, {"B", b.host}};
  const spw_binding resident[] = {{"A", a.resident}, {"B", b.resident}};
  twins results = {0};
  test_set_note("%.200s", text);
  ASSERT_OK(spw_eval(reference, text, host, 2, SPW_FORMAT_DENSE, &results.host));
  ASSERT_OK(spw_eval(device, text, resident, 2, SPW_FORMAT_DENSE, &results.resident));
  assert_alike_and_free(results);
}

static void check_windows(twins a, twins b, int64_t rows, int64_t columns) {
  const spw_arrays shapes[] = {spw_tensor_arrays(a.host), spw_tensor_arrays(b.host)};
  spw_view views[2] = {{.tensor = a.host}, {.tensor = b.host}};
  for (int k = 0; k < 2; k++) {
    views[k].rows = test_random_index(&dice, shapes[k].rows, rows);
    views[k].columns = test_random_index(&dice, shapes[k].columns, columns);
  }
  twins results = {0};
  ASSERT_OK(spw_binary(reference, "-", views[0], views[1], &results.host));
  views[0].tensor = a.resident;
  views[1].tensor = b.resident;
  ASSERT_OK(spw_binary(device, "-", views[0], views[1], &results.resident));
  assert_alike_and_free(results);
}

static void check_any_windows(test_matrix matrix, int count) {
  const twins a = draw(matrix);
  matrix.format = SPW_FORMAT_DENSE;
  const twins b = draw(matrix);
  for (int i = 0; i < count; i++) {
    check_windows(a, b, 1 + test_below(&dice, matrix.rows / (1 + i % 3)),
                  1 + test_below(&dice, matrix.columns / (1 + i % 4)));
  }
  free_twins(a);
  free_twins(b);
}

Test(kernels, dense_windows) {
  check_any_windows((test_matrix){SPW_FORMAT_CSR, SPW_TYPE_F64, 20, 330, .density = 0.2,
                                  .special = 0.1, .uneven = true},
                    10);
  check_any_windows((test_matrix){SPW_FORMAT_CSR, SPW_TYPE_F64, 300, 5, .density = 0.5}, 4);
}

Test(large, dense_windows) {
  check_any_windows((test_matrix){SPW_FORMAT_CSR, SPW_TYPE_F64, 3, 300000, .density = 0.6}, 6);
  check_any_windows((test_matrix){SPW_FORMAT_CSR, SPW_TYPE_F64, 600000, 4, .density = 0.2}, 4);
  check_any_windows((test_matrix){SPW_FORMAT_CSR, SPW_TYPE_F64, 1500, 2500, .density = 0.01}, 4);
}

Test(kernels, dense_transposed) {
  const twins a =
      draw((test_matrix){SPW_FORMAT_DENSE, SPW_TYPE_C64, 70, 45, .density = 1, .special = 0.1});
  const twins b = draw((test_matrix){SPW_FORMAT_DENSE, SPW_TYPE_BOOL, 45, 70, .density = 1});
  check_text("A.T + B", a, b);
  check_text("A[::-2, 1:].T + B[1:, 3:38]", a, b);
  free_twins(a);
  free_twins(b);
}

Test(kernels, dense_from_billions_of_columns) {
  const twins a = draw((test_matrix){SPW_FORMAT_CSR, SPW_TYPE_I32, 1, 6000000000, .density = 1e-8});
  const int64_t *indices = spw_tensor_arrays(a.host).indices;
  const int64_t last = indices[spw_tensor_arrays(a.host).entries - 1];
  char text[256];
  (void)snprintf(text, sizeof text,
                 "A[:, [%" PRId64 ", -1, %" PRId64 ", 0]] - 2 * A[:, %" PRId64 ":%" PRId64 ":-1]",
                 last, indices[0], last + 1, last - 3);
  check_text(text, a, a);
  free_twins(a);
}

/* So many that the windows and the constants travel in buffers. */
Test(kernels, dense_from_the_most_views) {
  const twins a = draw((test_matrix){SPW_FORMAT_DENSE, SPW_TYPE_I64, 20, 9, .density = 1});
  const twins b = draw((test_matrix){SPW_FORMAT_DENSE, SPW_TYPE_I32, 20, 9, .density = 1});
  spw_text text = {0};
  for (int k = 0; k < SPW_MAX_VIEWS; k++) {
    spw_text_add(&text, "%s%d * %c[%d:%d, :]", k > 0 ? " + " : "", k + 2, "AB"[k % 2], k / 2,
                 k / 2 + 4);
  }
  check_text(text.characters, a, b);
  spw_release(text.characters);
  free_twins(a);
  free_twins(b);
}

Test(kernels, a_negative_exponent_fails_only_inside_the_window) {
  const spw_binding a = {"A", test_tensor(device, SPW_FORMAT_DENSE, SPW_TYPE_I32, "2 3 -1; 1 0 2")};
  spw_tensor *result = NULL;
  ASSERT_FAILS(spw_eval(device, "A ** A", &a, 1, SPW_FORMAT_DENSE, &result), SPW_ERROR_ARGUMENT,
               "negative");
  ASSERT_OK(spw_eval(device, "A[:, :2] ** A[:, :2]", &a, 1, SPW_FORMAT_DENSE, &result));
  test_assert_values(result, "4 27; 1 1");
  spw_tensor_free(result);
  spw_tensor_free(a.tensor);
}

/* Full mantissas show a fused multiply-add or a sloppy division, and tiny values a flush to zero.
 */
static twins draw_awkward(spw_type type, double scale) {
  spw_tensor *host = test_random_tensor(
      &dice, reference, (test_matrix){SPW_FORMAT_DENSE, type, 1, 900, .density = 1});
  for (size_t i = 0; i < 900; i++) {
    const double number = (double)test_below(&dice, INT64_C(1) << 53) * 0x1p-53;
    const spw_value value = test_value(type, i % 3 == 0 ? number * scale : number, 0);
    memcpy((char *)spw_tensor_arrays(host).values + i * spw_type_size(type), &value,
           spw_type_size(type));
  }
  return twins_of(host);
}

Test(kernels, real_arithmetic_is_exact) {
  for (spw_type type = SPW_TYPE_F32; type <= SPW_TYPE_F64; type++) {
    const twins a = draw_awkward(type, type == SPW_TYPE_F32 ? 0x1p-130 : 0x1p-1030);
    const twins b = draw_awkward(type, 1);
    check_text("(A * B - A) / sqrt(B)", a, b);
    free_twins(a);
    free_twins(b);
  }
}
