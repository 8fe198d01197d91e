/* One all-pairs step: a = sum of m r / (r^2 + softening)^1.5, then p + v dt + a dt^2 / 2 and
 * v + a dt. Positions and velocities are three planes: x, y and z. */
#include "bench/dense/kernel.h"

extern const char spw_nbody_cl[];

enum { POSITION, VELOCITY, MASS, NEW_POSITION, NEW_VELOCITY };

static const float time_step = 0.005F;
static const float softening = 500;

static double item_cost(int64_t size) { return 3.0 * (double)size; }

/* Twenty for each pair, as the field counts them. */
static double flops(const dense_problem *problem) {
  return 20.0 * (double)problem->size * (double)problem->size;
}

static void expect(const dense_problem *problem, int64_t body, dense_expected *outputs) {
  const int64_t n = problem->size;
  const float *position = problem->arrays[POSITION];
  const float *velocity = problem->arrays[VELOCITY];
  const float *mass = problem->arrays[MASS];
  double acceleration[3] = {0};
  double magnitude[3] = {0};
  for (int64_t other = 0; other < n; other++) {
    double offset[3];
    double squared = softening;
    for (int axis = 0; axis < 3; axis++) {
      offset[axis] = (double)position[axis * n + other] - position[axis * n + body];
      squared += offset[axis] * offset[axis];
    }
    const double pull = mass[other] / (squared * sqrt(squared));
    for (int axis = 0; axis < 3; axis++) {
      acceleration[axis] += pull * offset[axis];
      magnitude[axis] += pull * fabs(offset[axis]);
    }
  }
  for (int axis = 0; axis < 3; axis++) {
    const double p = position[axis * n + body];
    const double v = velocity[axis * n + body];
    const double gain = acceleration[axis] * time_step;
    const double error =
        dense_sum_tolerance(n, magnitude[axis] * time_step) + FLT_EPSILON * fabs(v);
    outputs[axis] = (dense_expected){p + (v + gain / 2) * time_step,
                                     2 * error * time_step + FLT_EPSILON * fabs(p)};
    outputs[3 + axis] = (dense_expected){v + gain, error};
  }
}

static inline float pull_of(float mass, float dx, float dy, float dz) {
  const float squared =
      dense_multiply_add(dx, dx, dense_multiply_add(dy, dy, dense_multiply_add(dz, dz, softening)));
  return mass / (squared * sqrtf(squared));
}

static void advance(const dense_problem *problem, int64_t body, const float acceleration[3]) {
  const float *position = problem->arrays[POSITION];
  const float *velocity = problem->arrays[VELOCITY];
  float *new_position = problem->arrays[NEW_POSITION];
  float *new_velocity = problem->arrays[NEW_VELOCITY];
  for (int axis = 0; axis < 3; axis++) {
    const int64_t at = axis * problem->size + body;
    const float gain = acceleration[axis] * time_step;
    new_position[at] = position[at] + (velocity[at] + gain / 2) * time_step;
    new_velocity[at] = velocity[at] + gain;
  }
}

enum { LANES = 32 };

/* A lane is a body, and every lane meets the same other body at once. */
static void step_lanes(const dense_problem *problem, int64_t first) {
  const int64_t n = problem->size;
  const float *position = problem->arrays[POSITION];
  const float *mass = problem->arrays[MASS];
  float own[3][LANES];
  float sum[3][LANES] = {0};
  for (int i = 0; i < 3 * LANES; i++) {
    own[i / LANES][i % LANES] = position[i / LANES * n + spw_min(first + i % LANES, n - 1)];
  }
  for (int64_t other = 0; other < n; other++) {
#pragma omp simd
    for (int lane = 0; lane < LANES; lane++) {
      const float dx = position[other] - own[0][lane];
      const float dy = position[n + other] - own[1][lane];
      const float dz = position[2 * n + other] - own[2][lane];
      const float pull = pull_of(mass[other], dx, dy, dz);
      sum[0][lane] = dense_multiply_add(pull, dx, sum[0][lane]);
      sum[1][lane] = dense_multiply_add(pull, dy, sum[1][lane]);
      sum[2][lane] = dense_multiply_add(pull, dz, sum[2][lane]);
    }
  }
  for (int lane = 0; lane < spw_min(LANES, n - first); lane++) {
    advance(problem, first + lane, (float[]){sum[0][lane], sum[1][lane], sum[2][lane]});
  }
}

static void on_cpu(const dense_problem *problem) {
#pragma omp parallel for schedule(guided) num_threads(problem->threads)
  for (int64_t first = 0; first < problem->size; first += LANES) {
    step_lanes(problem, first);
  }
}

DENSE_SCALAR static void scalar(const dense_problem *problem) {
  const int64_t n = problem->size;
  const float *position = problem->arrays[POSITION];
  const float *mass = problem->arrays[MASS];
  for (int64_t body = 0; body < n; body++) {
    float sum[3] = {0};
    for (int64_t other = 0; other < n; other++) {
      const float dx = position[other] - position[body];
      const float dy = position[n + other] - position[n + body];
      const float dz = position[2 * n + other] - position[2 * n + body];
      const float pull = pull_of(mass[other], dx, dy, dz);
      sum[0] += pull * dx;
      sum[1] += pull * dy;
      sum[2] += pull * dz;
    }
    advance(problem, body, sum);
  }
}

/* The ranges make the pull matter: a step changes a velocity by about its own size or more. */
DENSE_KERNEL(nbody, .rivals = {DENSE_PLAIN_LOOP}) = {
    .name = "nbody",
    .dims = 1,
    .arrays = {[POSITION] = {"position", DENSE_INPUT, 3, -100, 100},
               [VELOCITY] = {"velocity", DENSE_INPUT, 3, -1, 1},
               [MASS] = {"mass", DENSE_INPUT, 1, 1000, 10000},
               [NEW_POSITION] = {"new_position", DENSE_OUTPUT, 3, 0, 0},
               [NEW_VELOCITY] = {"new_velocity", DENSE_OUTPUT, 3, 0, 0}},
    .item_cost = item_cost,
    .flops = flops,
    .expect = expect,
    .on_cpu = on_cpu,
    .scalar = scalar,
    .source = spw_nbody_cl,
};
