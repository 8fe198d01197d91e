/* NVRTC compiles every kind of kernel, which needs no GPU. The engine runs on a stand-in for an
 * H100 that builds each program and launches nothing. */
#include "bench/controls/program.h"
#include "formats/tensor.h"
#include "src/cuda/nvrtc.h"
#include "src/cuda/traits.h"
#include "src/device/runtime.h"
#include "src/device/sharing.h"
#include "src/memory.h"
#include "src/status.h"
#include "tests/support/support.h"
#include "windowing/device/borrow/copy.h"
#include "windowing/device/ops.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>

/* ---- The stand-in --------------------------------------------------------------------------- */

static spw_text compiled; /* the text of every program */
static char reported = 1; /* what every kernel seems to give, as a count or a truth */

static spw_status open_device(spw_device *device, const char *wanted) {
  (void)wanted;
  device->info = (spw_device_info){.name = "stand-in",
                                   .is_gpu = true,
                                   .has_f64 = true,
                                   .compute_units = 132,
                                   .memory_bytes = 1 << 30};
  device->traits = spw_cuda_traits(9, 0);
  device->traits.buffer_bytes = 1 << 30;
  device->traits.caches_programs = true; /* so that none is stored */
  return SPW_OK;
}

static spw_status compile(spw_device *device, const spw_text *text, const char *options,
                          void **program) {
  (void)device;
  size_t size = 0;
  spw_text_add(&compiled, "%s", text->characters);
  return spw_nvrtc_compile(text, options, (unsigned char **)program, &size);
}

static spw_status create_kernel(void *program, const char *name, spw_kernel *kernel) {
  (void)program, (void)name;
  kernel->group_size = 1024;
  return SPW_OK;
}

static spw_status read_report(const spw_buffer *buffer, int64_t offset, int64_t bytes, void *host,
                              bool waits) {
  (void)buffer, (void)offset, (void)waits;
  *(char *)memset(host, 0, (size_t)bytes) = reported;
  return SPW_OK;
}

static spw_status map(spw_device *device, int64_t bytes, spw_pinned *mapped) {
  (void)device;
  mapped->host = spw_allocate_zeroed(bytes, 1);
  return SPW_OK;
}

static void unmap(spw_device *device, const spw_pinned *mapped) {
  (void)device;
  spw_release(mapped->host);
}

static void release_program(spw_device *device, void *program) {
  (void)device;
  spw_release(program);
}

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */
/* clang-format off */
static bool is_usable(void) { return true; }
static spw_status finish(spw_device *device) { return SPW_OK; }
static void leave(spw_device *device) {}
static spw_status allocate(spw_device *device, int64_t bytes, void **memory) { return SPW_OK; }
static void release(spw_device *device, void *memory) {}
static spw_status accept(spw_device *device, void *address, int64_t bytes) { return SPW_OK; }
static spw_status write_nothing(spw_buffer *to, int64_t at, int64_t bytes, const void *host, bool waits) { return SPW_OK; }
static spw_status fill(spw_buffer *to, int64_t at, int64_t bytes, uint8_t byte) { return SPW_OK; }
static spw_status copy(spw_buffer *to, int64_t at, const spw_buffer *from, int64_t from_at, int64_t bytes) { return SPW_OK; }
static void release_kernel(spw_kernel *kernel) {}
static spw_status launch(spw_kernel *kernel, const spw_grid *grid, const spw_argument *arguments, size_t count) { return SPW_OK; }
/* clang-format on */
/* NOLINTEND(misc-unused-parameters) */

static const spw_runtime STAND_IN = {
    .open = open_device,
    .close = leave,
    .is_usable = is_usable,
    .allocate = allocate,
    .release = release,
    .allocate_pinned = map,
    .allocate_mapped = map,
    .release_pinned = unmap,
    .write = write_nothing,
    .read = read_report,
    .fill = fill,
    .copy = copy,
    .prepare_source = spw_nvrtc_prepare_source,
    .compile = compile,
    .release_program = release_program,
    .create_kernel = create_kernel,
    .release_kernel = release_kernel,
    .launch = launch,
    .finish = finish,
    .drain = leave,
    .check_address = accept,
};

static spw_context *context;

static void open_stand_in(void) {
  if (getenv("SPWIN_NVRTC") == NULL) {
    cr_skip_test("NVRTC was not found; pip install nvidia-cuda-nvrtc, and configure again");
  }
  ASSERT_OK(spw_nvrtc_load(0));
  context = test_context(SPW_BACKEND_CPU);
  context->backend = SPW_BACKEND_CUDA;
  ASSERT_OK(spw_device_open(&STAND_IN, NULL, &context->device));
  spw_device_unset_stream(context->device);
}

static void close_stand_in(void) {
  spw_context_free(context);
  spw_release(compiled.characters);
}

/* ---- The tests ------------------------------------------------------------------------------ */

TestSuite(nvrtc, .init = open_stand_in, .fini = close_stand_in);

/* With a plan, these reach every file of kernels, and its main variants. */
static const char *const EXPRESSIONS[] = {
    "A + B",
    "exp(Z[::-2, [0, 2]] * W[::2, 1:]) > 1",
    "T[:, ::2, 1:] + T[:, ::2, :2]",
    "A * v + A[[1, 0, 2]] + A[::-1] + B[::-1] + B",
    "A + A.T",
    "S + S.T",
    "A[:, [1, 0, 2]]",
    "A * v[:, None]",
    "sum(A * B, axis=0)",
    "U + U[:, ::-1]",
    "T[:, ::-1]",
    "D + A",
    "sum(D, axis=1)",
    "sum(A * B, axis=1)",
    "argmax(A, axis=1)",
    "sum(A[1:], axis=0)",
    "max(A[1:], axis=0)",
    "sum(A[1:] > 1)",
    "A @ D",
    "A @ v",
    "hstack([A, B])",
    "B[1:] = D[1:]",
    "B[1:, ::2] = 0",
};

static spw_tensor *random_matrix(spw_format format, spw_type type, int index_bits) {
  spw_context *host = test_context(SPW_BACKEND_CPU);
  const test_matrix matrix = {format, type, 3, 3, .density = 0.7, .index_bits = index_bits};
  spw_tensor *tensor = test_random_tensor(&(test_random){1}, host, matrix);
  spw_context_free(host);
  return test_place(context, tensor);
}

static spw_tensor *generated(int64_t rows, int64_t columns, double density) {
  spw_context *host = test_context(SPW_BACKEND_CPU);
  spw_tensor *tensor = NULL;
  ASSERT_OK(
      spw_generate(host, &(spw_generator){rows, columns, density, .type = SPW_TYPE_F64}, &tensor));
  spw_context_free(host);
  return test_place(context, tensor);
}

/* Validation seems to find no entry, so this calls the sort itself. */
static void compile_for_borrowing(spw_tensor *matrix) {
  _Alignas(16) static char memory[256];
  const spw_dense strided = {SPW_TYPE_C64, {1, {3}}, memory, (const int64_t[]){2}};
  spw_arrays arrays = spw_tensor_describe(matrix);
  arrays.offsets = arrays.indices = arrays.values = memory;
  spw_tensor *sparse = NULL, *dense = NULL, *fetched = NULL;
  spw_sorting sorting = {0};
  spw_storage *sorted = NULL;
  ASSERT_OK(spw_tensor_borrow_on_device(context, &arrays, &sparse));
  ASSERT_OK(spw_tensor_borrow_dense_on_device(context, &strided, &dense));
  ASSERT_OK(spw_tensor_download(dense, &fetched));
  ASSERT_OK(spw_copy_sorted_pattern(context, spw_tensor_layout(matrix), &sorting, &sorted));
  spw_storage_release(sorted);
  spw_buffer_release(sorting.order);
  spw_buffer_release(sorting.sum_starts);
  spw_tensor_free(fetched);
  spw_tensor_free(dense);
  spw_tensor_free(sparse);
}

static void check_every_file_was_compiled(void) {
  glob_t files;
  const char *folder = getenv("SPWIN_SOURCE_DIR");
  char pattern[4096];
  (void)snprintf(pattern, sizeof pattern, "%s/windowing/device/{,*/}*.cl", folder);
  cr_assert_eq(glob(pattern, GLOB_BRACE, NULL, &files), 0);
  for (size_t i = 0; i < files.gl_pathc; i++) {
    char mark[256];
    const char *name = strrchr(files.gl_pathv[i], '/') + 1;
    (void)snprintf(mark, sizeof mark, "#line 1 \"%s\"", name);
    cr_expect(strcmp(name, "ops.cl") == 0 || strstr(compiled.characters, mark) != NULL,
              "no case here compiles %s", files.gl_pathv[i]);
  }
  globfree(&files);
}

Test(nvrtc, compiles_every_kind_of_kernel) {
  const spw_binding bindings[] = {
      {"A", random_matrix(SPW_FORMAT_CSR, SPW_TYPE_F64, 32)},
      {"B", random_matrix(SPW_FORMAT_CSR, SPW_TYPE_F64, 32)},
      {"W", random_matrix(SPW_FORMAT_CSR, SPW_TYPE_F16, 64)},
      {"Z", random_matrix(SPW_FORMAT_CSR, SPW_TYPE_C128, 32)},
      {"D", random_matrix(SPW_FORMAT_DENSE, SPW_TYPE_F64, 32)},
      {"U", generated(1, 9000, 1)},        /* a line too long for a block */
      {"S", generated(9000, 9000, 0.002)}, /* large enough to be tried for symmetry */
      {"v", test_tensor(context, SPW_FORMAT_DENSE, SPW_TYPE_F64, "(3) 1 2 3")},
      {"T", test_tensor(context, SPW_FORMAT_PACKED, SPW_TYPE_I8, "(1,3,3) 1 . 2; . 3 .; 4 . 5")},
  };
  spw_expr *expr = NULL;
  spw_plan *plan = NULL;
  ASSERT_OK(spw_expr_parse("A + B", bindings, SPW_COUNT_OF(bindings), &expr));
  ASSERT_OK(spw_plan_create(context, expr, SPW_FORMAT_AUTO, &plan));
  spw_plan_free(plan);
  compile_for_borrowing(bindings[0].tensor);
  spw_expr_free(expr);
  for (size_t i = 0; i < 2 * SPW_COUNT_OF(EXPRESSIONS); i++) {
    reported = (char)(i % 2);
    spw_tensor *result = NULL;
    test_set_note("%s", EXPRESSIONS[i / 2]);
    ASSERT_OK(spw_eval(context, EXPRESSIONS[i / 2], bindings, SPW_COUNT_OF(bindings),
                       SPW_FORMAT_AUTO, &result));
    spw_tensor_free(result);
  }
  for (size_t i = 0; i < SPW_COUNT_OF(bindings); i++) {
    spw_tensor_free(bindings[i].tensor);
  }
  test_free_borrowed();
  check_every_file_was_compiled();
}

static void write_every_op(spw_text *text, const void *subject) {
  (void)subject;
  spw_text names = {0};
  for (int i = 0; i < spw_op_definition_count; i++) {
    spw_text_add(&names, "%s ", spw_op_definitions[i].name);
  }
  spw_add_used_ops(text, names.characters);
  spw_release(names.characters);
}

Test(nvrtc, compiles_every_op) {
  const spw_kernel_source source = {"__kernel void nothing(void) {}", .generate = write_every_op};
  spw_kernel *kernel = NULL;
  ASSERT_OK(spw_kernel_get(context->device, &source, "nothing", &kernel));
}

Test(nvrtc, a_failure_shows_the_log) {
  const spw_kernel_source source = {.text = "__kernel void broken(void) { missing(); }"};
  spw_kernel *kernel = NULL;
  ASSERT_FAILS(spw_kernel_get(context->device, &source, "broken", &kernel), SPW_ERROR_DEVICE,
               "\"missing\" is undefined");
}

Test(nvrtc, the_controls_of_the_harness) {
  spw_kernel *kernel = NULL;
  ASSERT_OK(bench_control_kernel(context, "copy_wide", &kernel));
}
