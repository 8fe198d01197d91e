/* C = AB, row-major, by OpenBLAS and by CLBlast. */
#include "bench/dense/kernel.h"
#include "bench/dense/libraries.h"

#include <string.h>

enum { A, B, C };

static double item_cost(int64_t size) { return 2.0 * (double)size; }

static double flops(const dense_problem *problem) {
  return 2.0 * (double)problem->size * (double)problem->items;
}

static void expect(const dense_problem *problem, int64_t item, dense_expected *outputs) {
  const int64_t n = problem->size;
  const float *row = (const float *)problem->arrays[A] + item / n * n;
  const float *column = (const float *)problem->arrays[B] + item % n;
  double sum = 0;
  double magnitude = 0;
  for (int64_t k = 0; k < n; k++) {
    const double term = (double)row[k] * column[k * n];
    sum += term;
    magnitude += fabs(term);
  }
  outputs[0] = (dense_expected){sum, dense_sum_tolerance(n, magnitude)};
}

static void on_cpu(const dense_problem *problem) {
  dense_openblas_sgemm(problem->threads, (int)problem->size, problem->arrays[A], problem->arrays[B],
                       problem->arrays[C]);
}

/* In the order of loops that reads memory in sequence. */
DENSE_SCALAR static void scalar(const dense_problem *problem) {
  const int64_t n = problem->size;
  const float *a = problem->arrays[A];
  const float *b = problem->arrays[B];
  float *c = problem->arrays[C];
  for (int64_t i = 0; i < n; i++) {
    memset(&c[i * n], 0, (size_t)n * sizeof *c);
    for (int64_t k = 0; k < n; k++) {
      const float factor = a[i * n + k];
      for (int64_t j = 0; j < n; j++) {
        c[i * n + j] += factor * b[k * n + j];
      }
    }
  }
}

static spw_status with_clblast(const dense_problem *problem) {
  return dense_clblast_sgemm(problem->context, (size_t)problem->size, problem->buffers[A],
                             problem->buffers[B], problem->buffers[C]);
}

DENSE_KERNEL(sgemm, .rivals = {DENSE_PLAIN_LOOP}) = {
    .name = "sgemm",
    .dims = 2,
    .arrays = {[A] = {"a", DENSE_INPUT, 1, -1, 1},
               [B] = {"b", DENSE_INPUT, 1, -1, 1},
               [C] = {"c", DENSE_OUTPUT, 1, 0, 0}},
    .item_cost = item_cost,
    .flops = flops,
    .expect = expect,
    .load = dense_openblas_load,
    .on_cpu = on_cpu,
    .scalar = scalar,
    .with_clblast = with_clblast,
};
