/* y = 2x + y. */
#include "bench/dense/kernel.h"

extern const char spw_saxpy_cl[];

enum { X, Y };

static double item_cost(int64_t size) {
  (void)size;
  return 0.25;
}

static double flops(const dense_problem *problem) { return 2 * (double)problem->items; }

/* Doubling is exact, so the sum's one rounding is the only error. */
static void expect(const dense_problem *problem, int64_t item, dense_expected *outputs) {
  const float *x = problem->arrays[X];
  const float *y = problem->arrays[Y];
  const double sum = 2.0 * x[item] + y[item];
  outputs[0] = (dense_expected){sum, FLT_EPSILON / 2 * fabs(sum)};
}

static void on_cpu(const dense_problem *problem) {
  const float *x = problem->arrays[X];
  float *y = problem->arrays[Y];
  const int64_t count = problem->items;
#pragma omp parallel for simd schedule(simd : static) num_threads(problem->threads)
  for (int64_t i = 0; i < count; i++) {
    y[i] = 2 * x[i] + y[i];
  }
}

DENSE_SCALAR static void scalar(const dense_problem *problem) {
  const float *x = problem->arrays[X];
  float *y = problem->arrays[Y];
  for (int64_t i = 0; i < problem->items; i++) {
    y[i] = 2 * x[i] + y[i];
  }
}

/* A work-item takes four elements. */
static spw_status shape(const dense_problem *problem, dense_launch *launch) {
  launch->groups = spw_divide_up(problem->items, 4 * launch->group_size);
  return SPW_OK;
}

DENSE_KERNEL(saxpy, .rivals = {DENSE_PLAIN_LOOP}) = {
    .name = "saxpy",
    .dims = 1,
    .arrays = {[X] = {"x", DENSE_INPUT, 1, -1, 1}, [Y] = {"y", DENSE_UPDATED, 1, -1, 1}},
    .item_cost = item_cost,
    .flops = flops,
    .expect = expect,
    .on_cpu = on_cpu,
    .scalar = scalar,
    .source = spw_saxpy_cl,
    .shape = shape,
};
