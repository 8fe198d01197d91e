/* How many steps of z = z^2 + c each pixel takes to leave the circle of radius 2, up to 1000. The
 * pixel in row y and column x starts at z = (3x / n - 1.5) + (2y / n - 1)i. */
#include "bench/dense/kernel.h"

extern const char spw_juliaset_cl[];

enum { STEPS };
enum { WIDTH = 3, HEIGHT = 2, MOST_STEPS = 1000, LANES = 32, STEPS_BETWEEN_TESTS = 8 };

static const float c_real = -0.7F;
static const float c_imaginary = 0.27015F;

/* In whole units of 2^-22, so that every device starts alike: one may round a quotient its own way.
 */
static inline float start_of(int64_t position, int64_t n, int span) {
  const int64_t units = (position * span << 22) / n;
  return (float)units * 0x1p-22F - (float)span / 2;
}

static inline void step(float *x, float *y) {
  const float next_x = *x * *x - *y * *y + c_real;
  *y = 2 * *x * *y + c_imaginary;
  *x = next_x;
}

static inline bool is_inside(float x, float y) { return x * x + y * y <= 4; }

static double item_cost(int64_t size) {
  (void)size;
  return 1000;
}

/* Eight a step. */
static double flops(const dense_problem *problem) {
  const int32_t *steps = problem->arrays[STEPS];
  int64_t total = 0;
  for (int64_t item = 0; item < problem->items; item++) {
    total += steps[item];
  }
  return 8.0 * (double)total;
}

/* Orbits are chaotic, so no fixed tolerance serves. This follows the orbit in f64 together with a
 * bound on how far an f32 orbit can be from it, and accepts the steps from the first at which that
 * orbit may have left the circle to the first at which it must have. */
static void expect(const dense_problem *problem, int64_t item, dense_expected *outputs) {
  const int64_t n = problem->size;
  double x = start_of(item % n, n, WIDTH);
  double y = start_of(item / n, n, HEIGHT);
  double error = 0;
  int earliest = MOST_STEPS;
  int latest = MOST_STEPS;
  for (int steps = 0; steps < MOST_STEPS && error < 100; steps++) {
    const double radius = sqrt(x * x + y * y);
    if (radius + error > 2 - 2 * FLT_EPSILON) {
      earliest = (int)spw_min(earliest, steps);
    }
    if (radius - error > 2 + 2 * FLT_EPSILON) {
      latest = steps;
      break;
    }
    const double reach = radius + error;
    error = (radius + reach) * error + 2 * FLT_EPSILON * (reach * reach + 1);
    const double next_x = x * x - y * y + c_real;
    y = 2 * x * y + c_imaginary;
    x = next_x;
  }
  outputs[0] = (dense_expected){(earliest + latest) / 2.0, (latest - earliest) / 2.0};
}

/* A lane is a pixel. One that has left the circle never comes back, and neither an infinity nor a
 * NaN is inside it, so it can go on stepping until the others are done. */
static void count_lanes(int64_t n, int64_t row, int64_t first, int32_t *steps) {
  float x[LANES];
  float y[LANES];
  int32_t counts[LANES] = {0};
  for (int lane = 0; lane < LANES; lane++) {
    x[lane] = start_of(first + lane, n, WIDTH);
    y[lane] = start_of(row, n, HEIGHT);
  }
  int32_t longest = 0;
  for (int taken = 0; longest == taken && taken < MOST_STEPS; taken += STEPS_BETWEEN_TESTS) {
#pragma omp simd reduction(max : longest)
    for (int lane = 0; lane < LANES; lane++) {
#pragma GCC unroll 8
      for (int i = 0; i < STEPS_BETWEEN_TESTS; i++) {
        counts[lane] += is_inside(x[lane], y[lane]);
        step(&x[lane], &y[lane]);
      }
      longest = counts[lane] > longest ? counts[lane] : longest;
    }
  }
  for (int lane = 0; lane < spw_min(LANES, n - first); lane++) {
    steps[row * n + first + lane] = counts[lane];
  }
}

_Static_assert(MOST_STEPS % STEPS_BETWEEN_TESTS == 0, "the last test comes at the last step");

static void on_cpu(const dense_problem *problem) {
#pragma omp parallel for schedule(dynamic) num_threads(problem->threads)
  for (int64_t row = 0; row < problem->size; row++) {
    for (int64_t first = 0; first < problem->size; first += LANES) {
      count_lanes(problem->size, row, first, problem->arrays[STEPS]);
    }
  }
}

DENSE_SCALAR static void scalar(const dense_problem *problem) {
  const int64_t n = problem->size;
  int32_t *steps = problem->arrays[STEPS];
  for (int64_t item = 0; item < problem->items; item++) {
    float x = start_of(item % n, n, WIDTH);
    float y = start_of(item / n, n, HEIGHT);
    int32_t count = 0;
    for (; count < MOST_STEPS && is_inside(x, y); count++) {
      step(&x, &y);
    }
    steps[item] = count;
  }
}

/* A group takes a square of pixels, whose counts are more alike than a row's. */
static spw_status shape(const dense_problem *problem, dense_launch *launch) {
  enum { SIDE = 8 };
  const int64_t across = spw_divide_up(problem->size, SIDE);
  launch->group_size = SIDE * SIDE;
  launch->groups = across * across;
  (void)snprintf(launch->options, sizeof launch->options, "-DSIDE=%d", SIDE);
  return SPW_OK;
}

DENSE_KERNEL(juliaset, .types = BENCH_TYPE(I32), .rivals = {DENSE_PLAIN_LOOP}) = {
    .name = "juliaset",
    .dims = 2,
    .arrays = {[STEPS] = {"steps", DENSE_OUTPUT, 1, 0, 0}},
    .item_cost = item_cost,
    .flops = flops,
    .expect = expect,
    .on_cpu = on_cpu,
    .scalar = scalar,
    .source = spw_juliaset_cl,
    .shape = shape,
};
