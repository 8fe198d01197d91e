/* The direct transform: X[k] = sum of x[t] w^(kt), with w = exp(-2 pi i / n). A signal is two
 * planes, real and imaginary. */
#include "bench/dense/kernel.h"

extern const char spw_dft_cl[];

enum { SIGNAL, SPECTRUM, ROOTS };
enum { LANES = 64 };

static double item_cost(int64_t size) { return 20.0 * (double)size; }

/* A complex multiplication and addition for each term. */
static double flops(const dense_problem *problem) {
  return 8.0 * (double)problem->size * (double)problem->size;
}

/* The angle of w^power. Reducing the power first keeps it exact. */
static inline double angle_of(int64_t power, int64_t n) {
  return -2 * M_PI * (double)(power % n) / (double)n;
}

static void expect(const dense_problem *problem, int64_t k, dense_expected *outputs) {
  const int64_t n = problem->size;
  const float *real = problem->arrays[SIGNAL];
  const float *imaginary = real + n;
  double sum[2] = {0};
  double magnitude = 0;
  for (int64_t t = 0; t < n; t++) {
    const double angle = angle_of(k * t, n);
    sum[0] += real[t] * cos(angle) - imaginary[t] * sin(angle);
    sum[1] += real[t] * sin(angle) + imaginary[t] * cos(angle);
    magnitude += fabsf(real[t]) + fabsf(imaginary[t]);
  }
  for (int part = 0; part < 2; part++) {
    outputs[part] = (dense_expected){sum[part], dense_sum_tolerance(n, magnitude)};
  }
}

/* (*sum_re, *sum_im) += (re, im) * (cosine, sine) */
static inline void add_product(float re, float im, float cosine, float sine, float *sum_re,
                               float *sum_im) {
  *sum_re = dense_multiply_add(re, cosine, dense_multiply_add(-im, sine, *sum_re));
  *sum_im = dense_multiply_add(re, sine, dense_multiply_add(im, cosine, *sum_im));
}

static inline int64_t add_modulo(int64_t a, int64_t b, int64_t n) {
  return a + b < n ? a + b : a + b - n;
}

/* With t = first + lane, w^(kt) is w^(k first) w^(k lane). The first factor is the same in every
 * lane, and the second is taken out of each lane's sum, so no lane looks up a root in the loop. */
static void transform_one(const dense_problem *problem, const float *roots, int64_t k) {
  const int64_t n = problem->size;
  const float *signal = problem->arrays[SIGNAL];
  float sum[2][LANES] = {0};
  const int64_t stride = k * LANES % n;
  int64_t power = 0;
  int64_t first = 0;
  for (; first + LANES <= n; first += LANES, power = add_modulo(power, stride, n)) {
#pragma omp simd
    for (int lane = 0; lane < LANES; lane++) {
      add_product(signal[first + lane], signal[n + first + lane], roots[2 * power],
                  roots[2 * power + 1], &sum[0][lane], &sum[1][lane]);
    }
  }
  for (int lane = 0; first + lane < n; lane++) {
    add_product(signal[first + lane], signal[n + first + lane], roots[2 * power],
                roots[2 * power + 1], &sum[0][lane], &sum[1][lane]);
  }
  float total[2] = {0};
  power = 0;
  for (int lane = 0; lane < LANES; lane++, power = add_modulo(power, k, n)) {
    add_product(sum[0][lane], sum[1][lane], roots[2 * power], roots[2 * power + 1], &total[0],
                &total[1]);
  }
  float *spectrum = problem->arrays[SPECTRUM];
  spectrum[k] = total[0];
  spectrum[n + k] = total[1];
}

static void on_cpu(const dense_problem *problem) {
  const int64_t n = problem->size;
  float *roots = problem->arrays[ROOTS];
#pragma omp parallel num_threads(problem->threads)
  {
#pragma omp for
    for (int64_t power = 0; power < n; power++) {
      const float angle = (float)angle_of(power, n);
      roots[2 * power] = cosf(angle);
      roots[2 * power + 1] = sinf(angle);
    }
#pragma omp for nowait
    for (int64_t k = 0; k < n; k++) {
      transform_one(problem, roots, k);
    }
  }
}

DENSE_SCALAR static void scalar(const dense_problem *problem) {
  const int64_t n = problem->size;
  const float *signal = problem->arrays[SIGNAL];
  float *spectrum = problem->arrays[SPECTRUM];
  for (int64_t k = 0; k < n; k++) {
    float sum[2] = {0};
    for (int64_t t = 0; t < n; t++) {
      const float angle = (float)angle_of(k * t, n);
      add_product(signal[t], signal[n + t], cosf(angle), sinf(angle), &sum[0], &sum[1]);
    }
    spectrum[k] = sum[0];
    spectrum[n + k] = sum[1];
  }
}

/* A group for each k. */
static spw_status shape(const dense_problem *problem, dense_launch *launch) {
  launch->group_size = LANES;
  launch->groups = problem->size;
  return SPW_OK;
}

DENSE_KERNEL(dft, .rivals = {DENSE_PLAIN_LOOP}) = {
    .name = "dft",
    .dims = 1,
    .arrays = {[SIGNAL] = {"signal", DENSE_INPUT, 2, -1, 1},
               [SPECTRUM] = {"spectrum", DENSE_OUTPUT, 2, 0, 0},
               [ROOTS] = {"roots", DENSE_SCRATCH, 2, 0, 0}},
    .item_cost = item_cost,
    .flops = flops,
    .expect = expect,
    .on_cpu = on_cpu,
    .scalar = scalar,
    .source = spw_dft_cl,
    .shape = shape,
};
