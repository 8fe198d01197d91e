#include "bench/statistics.h"
#include "tests/support/support.h"

/* The numbers from `count` down to 1, so that each is its own rank. */
static bench_statistics of_ranks(size_t count) {
  static double values[2000];
  for (size_t i = 0; i < count; i++) {
    values[i] = (double)(count - i);
  }
  return bench_summarise(values, count);
}

Test(statistics, the_interval_has_the_ranks_of_the_sign_test) {
  const size_t ranks[][2] = {{1, 1},  {5, 1},  {6, 1},    {8, 1},     {9, 2},
                             {12, 3}, {20, 6}, {100, 40}, {2000, 956}};
  for (size_t i = 0; i < SPW_COUNT_OF(ranks); i++) {
    const bench_statistics got = of_ranks(ranks[i][0]);
    cr_assert(got.low == (double)ranks[i][1], "%zu values: %g", ranks[i][0], got.low);
    cr_assert(got.high == (double)(ranks[i][0] + 1 - ranks[i][1]));
  }
}

Test(statistics, an_outlier_moves_neither_median_nor_spread) {
  const bench_statistics got = bench_summarise((double[]){1e6, 11, 9, 10, 8}, 5);
  cr_assert(got.median == 10 && got.least == 8 && got.spread == 0.2);
  cr_assert(of_ranks(4).median == 2.5);
}
