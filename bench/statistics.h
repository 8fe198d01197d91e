/* What a set of repetitions says about one call's time. No distribution is assumed. */
#ifndef SPW_BENCH_STATISTICS_H
#define SPW_BENCH_STATISTICS_H

#include <stddef.h>

typedef struct bench_statistics {
  double median, least;
  double low, high; /* the median's 95% confidence interval; under 6 values, their range */
  double spread;    /* the interquartile range over the median */
} bench_statistics;

/* Sorts the values, of which there is at least one. */
bench_statistics bench_summarise(double *values, size_t count);

#endif
