/* Each element estimates pi from the share of its points that fall in the unit quarter circle. Its
 * generator is Blackman and Vigna's xoroshiro64*, seeded by a hash of the element's index. */
#include "bench/dense/kernel.h"

extern const char spw_montecarlo_cl[];

enum { ESTIMATE };
enum { POINTS = 25000, LANES = 64 };

/* MurmurHash3's finaliser. It is one-to-one, so the two halves of a seed are never both zero. */
static inline uint32_t hash(uint32_t key) {
  key = (key ^ key >> 16) * 0x85EBCA6BU;
  key = (key ^ key >> 13) * 0xC2B2AE35U;
  return key ^ key >> 16;
}

static inline void seed(int64_t item, uint32_t *low, uint32_t *high) {
  *low = hash(2 * (uint32_t)item + 1);
  *high = hash(2 * (uint32_t)item + 2);
}

static inline uint32_t rotate(uint32_t bits, int count) {
  return bits << count | bits >> (32 - count);
}

/* A coordinate in units of 2^-24, which an f32 holds exactly. */
static inline float draw(uint32_t *low, uint32_t *high) {
  const uint32_t bits = *low * 0x9E3779BBU;
  const uint32_t mixed = *low ^ *high;
  *low = rotate(*low, 26) ^ mixed ^ mixed << 9;
  *high = rotate(mixed, 13);
  return (float)(int32_t)(bits >> 8);
}

static inline int draw_hit(uint32_t *low, uint32_t *high) {
  const float x = draw(low, high);
  const float y = draw(low, high);
  return dense_multiply_add(x, x, y * y) <= 0x1p48F;
}

static inline float estimate_of(int hits) { return (float)hits * (4.0F / POINTS); }

static double item_cost(int64_t size) {
  (void)size;
  return 3.0 * POINTS;
}

static double flops(const dense_problem *problem) { return 3.0 * POINTS * (double)problem->items; }

/* Only a point within rounding distance of the circle may be counted either way. */
static void expect(const dense_problem *problem, int64_t item, dense_expected *outputs) {
  (void)problem;
  uint32_t low = 0;
  uint32_t high = 0;
  seed(item, &low, &high);
  int hits = 0;
  int borderline = 0;
  for (int point = 0; point < POINTS; point++) {
    const double x = draw(&low, &high) * 0x1p-24;
    const double y = draw(&low, &high) * 0x1p-24;
    hits += x * x + y * y <= 1;
    borderline += fabs(x * x + y * y - 1) <= 2 * FLT_EPSILON;
  }
  outputs[0] = (dense_expected){4.0 * hits / POINTS, 4.0 * borderline / POINTS + 4 * FLT_EPSILON};
}

/* A lane is an element. Several vectors of them hide the latency of each generator. */
static void on_cpu(const dense_problem *problem) {
  float *estimates = problem->arrays[ESTIMATE];
#pragma omp parallel for schedule(dynamic) num_threads(problem->threads)
  for (int64_t first = 0; first < problem->items; first += LANES) {
    uint32_t low[LANES];
    uint32_t high[LANES];
    int hits[LANES] = {0};
    for (int lane = 0; lane < LANES; lane++) {
      seed(first + lane, &low[lane], &high[lane]);
    }
    for (int point = 0; point < POINTS; point++) {
#pragma omp simd
      for (int lane = 0; lane < LANES; lane++) {
        hits[lane] += draw_hit(&low[lane], &high[lane]);
      }
    }
    for (int lane = 0; lane < spw_min(LANES, problem->items - first); lane++) {
      estimates[first + lane] = estimate_of(hits[lane]);
    }
  }
}

DENSE_SCALAR static void scalar(const dense_problem *problem) {
  float *estimates = problem->arrays[ESTIMATE];
  for (int64_t item = 0; item < problem->items; item++) {
    uint32_t low = 0;
    uint32_t high = 0;
    seed(item, &low, &high);
    int hits = 0;
    for (int point = 0; point < POINTS; point++) {
      hits += draw_hit(&low, &high);
    }
    estimates[item] = estimate_of(hits);
  }
}

DENSE_KERNEL(montecarlo, .rivals = {DENSE_PLAIN_LOOP}) = {
    .name = "montecarlo",
    .dims = 1,
    .arrays = {[ESTIMATE] = {"estimate", DENSE_OUTPUT, 1, 0, 0}},
    .item_cost = item_cost,
    .flops = flops,
    .expect = expect,
    .on_cpu = on_cpu,
    .scalar = scalar,
    .source = spw_montecarlo_cl,
};
