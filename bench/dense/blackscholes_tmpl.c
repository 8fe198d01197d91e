/* The Black-Scholes prices of a European call and put. */
#include "bench/dense/kernel.h"

/* glibc's libmvec has vector forms of these, but math.h declares them under -ffast-math alone. */
#if defined(__x86_64__) && defined(__GLIBC__)
#pragma omp declare simd notinbranch
float expf(float);
#pragma omp declare simd notinbranch
float logf(float);
#endif

extern const char spw_blackscholes_cl[];

enum { SPOT, STRIKE, TIME, RATE, VOLATILITY, CALL, PUT };

static double item_cost(int64_t size) {
  (void)size;
  return 50;
}

static double normal_below(double d) { return erfc(-d * M_SQRT1_2) / 2; }

/* A price is the difference of two terms as large as spot and strike, each with a probability that
 * is a few roundings off. An error in d1 moves both terms alike. */
static void expect(const dense_problem *problem, int64_t item, dense_expected *outputs) {
  double in[CALL];
  for (int array = 0; array < CALL; array++) {
    in[array] = ((const float *)problem->arrays[array])[item];
  }
  const double spread = in[VOLATILITY] * sqrt(in[TIME]);
  const double d1 = (log(in[SPOT] / in[STRIKE]) + in[RATE] * in[TIME]) / spread + spread / 2;
  const double d2 = d1 - spread;
  const double discounted = in[STRIKE] * exp(-in[RATE] * in[TIME]);
  const double tolerance = 16 * FLT_EPSILON * (in[SPOT] + in[STRIKE]);
  outputs[0] =
      (dense_expected){in[SPOT] * normal_below(d1) - discounted * normal_below(d2), tolerance};
  outputs[1] =
      (dense_expected){discounted * normal_below(-d2) - in[SPOT] * normal_below(-d1), tolerance};
}

/* The normal distribution's mass beyond |d|, within 7.5e-8, by Abramowitz and Stegun's formula
 * 26.2.17. Past 9 it is under 10^-18, and the vector expf() would soon take one lane at a time.
 * The clamp has no branch, which the compiler would move behind expf(). */
static inline float normal_tail(float d) {
  const float excess = fabsf(d) - 9;
  const float x = fabsf(d) - (excess + fabsf(excess)) / 2;
  const float t = 1 / dense_multiply_add(0.2316419F, x, 1);
  float series = dense_multiply_add(t, 1.330274429F, -1.821255978F);
  series = dense_multiply_add(t, series, 1.781477937F);
  series = dense_multiply_add(t, series, -0.356563782F);
  series = dense_multiply_add(t, series, 0.319381530F);
  return 0.398942280F * expf(-x * x / 2) * t * series;
}

/* The mass below d, from that tail, with no branch. */
static inline float below(float d, float tail) { return 0.5F + copysignf(0.5F - tail, d); }

static inline void price(float *const *arrays, int64_t i) {
  const float spot = arrays[SPOT][i];
  const float growth = arrays[RATE][i] * arrays[TIME][i];
  const float spread = arrays[VOLATILITY][i] * sqrtf(arrays[TIME][i]);
  const float d1 = (logf(spot / arrays[STRIKE][i]) + growth) / spread + spread / 2;
  const float d2 = d1 - spread;
  const float discounted = arrays[STRIKE][i] * expf(-growth);
  const float tail1 = normal_tail(d1);
  const float tail2 = normal_tail(d2);
  arrays[CALL][i] = spot * below(d1, tail1) - discounted * below(d2, tail2);
  arrays[PUT][i] = discounted * below(-d2, tail2) - spot * below(-d1, tail1);
}

static void list_arrays(const dense_problem *problem, float *arrays[PUT + 1]) {
  for (int array = 0; array <= PUT; array++) {
    arrays[array] = problem->arrays[array];
  }
}

static void on_cpu(const dense_problem *problem) {
#pragma omp parallel num_threads(problem->threads)
  {
    float *arrays[PUT + 1];
    list_arrays(problem, arrays);
#pragma omp for simd schedule(simd : static) nowait
    for (int64_t i = 0; i < problem->items; i++) {
      price(arrays, i);
    }
  }
}

DENSE_SCALAR static void scalar(const dense_problem *problem) {
  float *arrays[PUT + 1];
  list_arrays(problem, arrays);
  for (int64_t i = 0; i < problem->items; i++) {
    price(arrays, i);
  }
}

DENSE_KERNEL(blackscholes, .rivals = {DENSE_PLAIN_LOOP}) = {
    .name = "blackscholes",
    .dims = 1,
    .arrays = {[SPOT] = {"spot", DENSE_INPUT, 1, 10, 100},
               [STRIKE] = {"strike", DENSE_INPUT, 1, 10, 100},
               [TIME] = {"time", DENSE_INPUT, 1, 1, 10},
               [RATE] = {"rate", DENSE_INPUT, 1, 0.01, 0.05},
               [VOLATILITY] = {"volatility", DENSE_INPUT, 1, 0.01, 0.10},
               [CALL] = {"call", DENSE_OUTPUT, 1, 0, 0},
               [PUT] = {"put", DENSE_OUTPUT, 1, 0, 0}},
    .item_cost = item_cost,
    .expect = expect,
    .on_cpu = on_cpu,
    .scalar = scalar,
    .source = spw_blackscholes_cl,
};
