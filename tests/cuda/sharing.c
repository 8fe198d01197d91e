/* Device pointers and streams from C. All but the first test need an NVIDIA GPU. */
#include "formats/tensor.h"
#include "src/cuda/native.h"
#include "src/status.h"
#include "tests/support/support.h"

#include <sys/wait.h>
#include <unistd.h>

Test(sharing, only_cuda_shares_device_memory) {
  spw_context *host = test_context(SPW_BACKEND_CPU);
  spw_tensor *tensor = test_tensor(host, SPW_FORMAT_CSR, SPW_TYPE_F64, "1 .; . 2");
  spw_arrays arrays = spw_tensor_arrays(tensor);
  ASSERT_FAILS(spw_context_set_stream(host, NULL), SPW_ERROR_ARGUMENT, "CUDA");
  ASSERT_FAILS(spw_tensor_rebind_on_device(host, tensor, &arrays), SPW_ERROR_ARGUMENT, "CUDA");
  ASSERT_FAILS(spw_tensor_arrays_on_device(tensor, &arrays), SPW_ERROR_ARGUMENT, "CUDA");
  spw_tensor_free(tensor);
  spw_context_free(host);
}

static spw_context *context;

#define CUDA(function, ...)                                                                        \
  ASSERT_OK(SPW_CU_CALL(spw_cu_of(context->device)->context, function, __VA_ARGS__))

static void open_cuda(void) { context = test_context(SPW_BACKEND_CUDA); }

static void close_cuda(void) { spw_context_free(context); }

TestSuite(pointers, .init = open_cuda, .fini = close_cuda);

static void write_to(void *address, const void *host, size_t bytes) {
  CUDA(cuMemcpyHtoDAsync_v2, address, host, bytes, NULL);
}

/* The copy starts `shift` bytes into memory that lasts as long as the context. */
static void *on_device(const void *host, size_t bytes, size_t shift) {
  void *memory = NULL;
  CUDA(cuMemAlloc_v2, &memory, shift + bytes);
  write_to((char *)memory + shift, host, bytes);
  return (char *)memory + shift;
}

/* 2 x 3, with two entries in each row, of which the arrays hold a fifth that is not in use. */
static spw_arrays matrix_with(const int32_t indices[5]) {
  static const int32_t offsets[] = {0, 2, 4};
  static const double values[] = {1, 2, 3, 4, 5};
  return (spw_arrays){SPW_FORMAT_CSR,
                      SPW_TYPE_F64,
                      2,
                      3,
                      on_device(values, sizeof values, 0),
                      32,
                      5,
                      on_device(offsets, sizeof offsets, 0),
                      .indices = on_device(indices, 5 * sizeof *indices, 0)};
}

static spw_status add_to_itself(spw_tensor *tensor, spw_tensor **sum) {
  return spw_binary(context, "+", (spw_view){.tensor = tensor}, (spw_view){.tensor = tensor}, sum);
}

Test(pointers, go_in_and_come_out) {
  const spw_arrays given = matrix_with((const int32_t[]){0, 2, 1, 2, -7});
  spw_tensor *tensor = NULL, *sum = NULL;
  spw_arrays arrays;
  double values[4];
  ASSERT_OK(spw_tensor_borrow_on_device(context, &given, &tensor));
  ASSERT_OK(spw_tensor_arrays_on_device(tensor, &arrays));
  cr_assert(arrays.values == given.values && arrays.entries == 4);
  ASSERT_OK(add_to_itself(tensor, &sum));
  ASSERT_OK(spw_tensor_arrays_on_device(sum, &arrays));
  CUDA(cuMemcpyDtoHAsync_v2, values, arrays.values, sizeof values, NULL);
  CUDA(cuStreamSynchronize, NULL);
  cr_assert_arr_eq(values, ((const double[]){2, 4, 6, 8}), sizeof values);
  spw_tensor_free(sum);

  write_to(given.indices, &(int32_t){1}, sizeof(int32_t));
  ASSERT_FAILS(add_to_itself(tensor, &sum), SPW_ERROR_DATA, "changed");
  ASSERT_OK(spw_tensor_rebind_on_device(context, tensor, &given));
  test_assert_stored(tensor, ". 1 2; . 3 4");
  spw_tensor_free(tensor);
}

Test(pointers, a_changed_pattern_fails_only_the_calls_that_read_it) {
  const spw_arrays given[] = {matrix_with((const int32_t[]){0, 2, 1, 2, 0}),
                              matrix_with((const int32_t[]){0, 2, 1, 2, 0})};
  spw_tensor *tensors[2] = {0}, *sum = NULL;
  for (int i = 0; i < 2; i++) {
    ASSERT_OK(spw_tensor_borrow_on_device(context, &given[i], &tensors[i]));
    write_to(given[i].indices, &(int32_t){1}, sizeof(int32_t));
  }
  ASSERT_FAILS(spw_binary(context, "+", (spw_view){.tensor = tensors[0]},
                          (spw_view){.tensor = tensors[1]}, &sum),
               SPW_ERROR_DATA, "changed");
  write_to(given[1].indices, &(int32_t){0}, sizeof(int32_t));
  const spw_view none = {tensors[1], spw_range(0, 0), spw_all()};
  ASSERT_OK(spw_binary(context, "+", none, none, &sum));
  spw_tensor_free(sum);
  spw_tensor_free(tensors[0]);
  spw_tensor_free(tensors[1]);
}

/* A result with its operand's pattern shares those arrays, until the caller gets either's. */
Test(pointers, to_a_pattern_are_the_tensors_own) {
  for (int changed = 0; changed < 2; changed++) {
    spw_tensor *tensors[2] = {test_tensor(context, SPW_FORMAT_CSR, SPW_TYPE_F64, "1 .; . 2")};
    spw_arrays arrays;
    ASSERT_OK(add_to_itself(tensors[0], &tensors[1]));
    cr_assert_eq(spw_tensor_layout(tensors[0])->indices, spw_tensor_layout(tensors[1])->indices);
    ASSERT_OK(spw_tensor_arrays_on_device(tensors[changed], &arrays));
    write_to(arrays.indices, &(int32_t){1}, sizeof(int32_t));
    test_assert_stored(tensors[0], changed == 0 ? ". 1; . 2" : "1 .; . 2");
    test_assert_stored(tensors[1], changed == 1 ? ". 2; . 4" : "2 .; . 4");
    spw_tensor_free(tensors[0]);
    spw_tensor_free(tensors[1]);
  }
}

Test(pointers, that_kernels_could_not_read_are_refused) {
  const spw_arrays valid = matrix_with((const int32_t[]){0, 2, 1, 2, 0});
  double host[5];
  spw_tensor *tensor = NULL;
  spw_arrays arrays = valid;
  arrays.values = host;
  ASSERT_FAILS(spw_tensor_borrow_on_device(context, &arrays, &tensor), SPW_ERROR_ARGUMENT,
               "`values` array is not in the memory of CUDA device 0");
  arrays = valid;
  arrays.entries = 1 << 30;
  ASSERT_FAILS(spw_tensor_borrow_on_device(context, &arrays, &tensor), SPW_ERROR_ARGUMENT,
               "beyond");
  arrays = valid;
  arrays.indices = (char *)valid.indices + 1;
  ASSERT_FAILS(spw_tensor_borrow_on_device(context, &arrays, &tensor), SPW_ERROR_ARGUMENT,
               "aligned");
  const spw_dense dense = {SPW_TYPE_F64, {1, {2}}, valid.values, (const int64_t[]){INT64_MIN}};
  ASSERT_FAILS(spw_tensor_borrow_dense_on_device(context, &dense, &tensor), SPW_ERROR_ARGUMENT,
               "strides");
}

Test(pointers, to_complex_values_need_only_a_parts_alignment) {
  static const double values[] = {1, 2, 3, 4, 5, 6, 7, 8, 0, 0};
  spw_arrays arrays = matrix_with((const int32_t[]){0, 2, 1, 2, 0});
  arrays.type = SPW_TYPE_C128;
  arrays.values = on_device(values, sizeof values, sizeof *values);
  const spw_dense dense = {SPW_TYPE_C128, {1, {2}}, .values = arrays.values};
  spw_tensor *tensors[2] = {0}, *sums[2] = {0};
  ASSERT_OK(spw_tensor_borrow_on_device(context, &arrays, &tensors[0]));
  ASSERT_OK(spw_tensor_borrow_dense_on_device(context, &dense, &tensors[1]));
  for (int i = 0; i < 2; i++) {
    ASSERT_OK(add_to_itself(tensors[i], &sums[i]));
    test_assert_values(sums[i], i == 0 ? "2+4j . 6+8j; . 10+12j 14+16j" : "(2) 2+4j 6+8j");
    spw_tensor_free(sums[i]);
    spw_tensor_free(tensors[i]);
  }
}

Test(pointers, to_a_single_misaligned_value_give_that_value) {
  static const double value[] = {3, 4};
  const spw_dense dense = {SPW_TYPE_C128, .values = on_device(value, sizeof value, sizeof *value)};
  spw_binding bindings[] = {{"A", test_tensor(context, SPW_FORMAT_CSR, SPW_TYPE_F64, "1 .; . 2")},
                            {"z", NULL}};
  spw_tensor *sum = NULL;
  ASSERT_OK(spw_tensor_borrow_dense_on_device(context, &dense, &bindings[1].tensor));
  ASSERT_OK(spw_eval(context, "A + z", bindings, SPW_COUNT_OF(bindings), SPW_FORMAT_CSR, &sum));
  test_assert_values(sum, "4+4j 3+4j; 3+4j 5+4j");
  cr_assert_eq(spw_tensor_describe(sum).entries, 2);
  spw_tensor_free(sum);
  spw_tensor_free(bindings[0].tensor);
  spw_tensor_free(bindings[1].tensor);
}

Test(pointers, are_read_after_what_the_stream_has_queued) {
  enum { NON_BLOCKING = 1, SLOW_BYTES = 1 << 28, SLOW_FILLS = 100 };
  const spw_arrays arrays = matrix_with((const int32_t[]){0, 2, 1, 2, 0});
  void *stream = NULL, *scratch = NULL;
  spw_tensor *tensor = NULL;
  ASSERT_OK(spw_tensor_borrow_on_device(context, &arrays, &tensor));
  test_assert_values(tensor, "1 . 2; . 3 4");
  CUDA(cuStreamCreate, &stream, NON_BLOCKING);
  CUDA(cuMemAlloc_v2, &scratch, SLOW_BYTES);
  ASSERT_OK(spw_context_set_stream(context, stream));
  for (int i = 0; i < SLOW_FILLS; i++) {
    CUDA(cuMemsetD8Async, scratch, 0, SLOW_BYTES, stream);
  }
  CUDA(cuMemsetD8Async, arrays.values, 0, 2 * sizeof(double), stream);
  test_assert_values(tensor, "0 . 0; . 3 4");
  spw_tensor_free(tensor);
}

Test(pointers, are_refused_in_a_forked_child) {
  const spw_arrays arrays = matrix_with((const int32_t[]){0, 2, 1, 2, 0});
  spw_tensor *tensor = NULL, *sum = NULL;
  ASSERT_OK(spw_tensor_borrow_on_device(context, &arrays, &tensor));
  const pid_t child = fork();
  if (child == 0) {
    const bool is_refused =
        add_to_itself(tensor, &sum) == SPW_ERROR_DEVICE && strstr(spw_error_message(), "forked");
    spw_tensor_free(tensor);
    spw_context_free(context);
    _exit(!is_refused);
  }
  int status = -1;
  cr_assert(waitpid(child, &status, 0) == child && status == 0);
  test_assert_values(tensor, "1 . 2; . 3 4");
  spw_tensor_free(tensor);
}

static spw_status borrow_and_add(void *arrays) {
  spw_tensor *tensor = NULL, *sum = NULL;
  spw_status status = spw_tensor_borrow_on_device(context, arrays, &tensor);
  status = status == SPW_OK ? add_to_itself(tensor, &sum) : status;
  spw_tensor_free(sum);
  spw_tensor_free(tensor);
  spw_device_trim(context->device);
  return status;
}

Test(pointers, leak_nothing_when_memory_runs_out) {
  spw_arrays arrays = matrix_with((const int32_t[]){2, 0, 1, 1, 0});
  ASSERT_OK(borrow_and_add(&arrays)); /* the device keeps its programs */
  test_fail_each_allocation(borrow_and_add, &arrays);
  cr_assert_eq(atomic_load(&context->device->shared.buffers), 0);
}
