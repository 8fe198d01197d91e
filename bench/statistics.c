#include "bench/statistics.h"

#include <math.h>
#include <stdlib.h>

static int compare(const void *a, const void *b) {
  const double x = *(const double *)a, y = *(const double *)b;
  return (x > y) - (x < y);
}

static double quantile(const double *sorted, size_t count, double fraction) {
  const double position = fraction * (double)(count - 1);
  const double below = sorted[(size_t)floor(position)], above = sorted[(size_t)ceil(position)];
  return below + (above - below) * (position - floor(position));
}

/* Each value falls below the true median like a fair coin. This is how many may be left out at each
 * end, while the chance that the median lies beyond the rest stays within 2.5% a side. */
static size_t outside_interval(size_t count) {
  const double n = (double)count;
  double tail = 0;
  for (size_t left_out = 0;; left_out++) {
    const double k = (double)left_out;
    tail += exp(lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1) - n * M_LN2);
    if (tail > 0.025) {
      return left_out > 0 ? left_out - 1 : 0;
    }
  }
}

bench_statistics bench_summarise(double *values, size_t count) {
  qsort(values, count, sizeof *values, compare);
  const size_t outside = outside_interval(count);
  const double median = quantile(values, count, 0.5);
  const double quartile_range = quantile(values, count, 0.75) - quantile(values, count, 0.25);
  return (bench_statistics){.median = median,
                            .least = values[0],
                            .low = values[outside],
                            .high = values[count - 1 - outside],
                            .spread = median > 0 ? quartile_range / median : 0};
}
