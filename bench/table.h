/* Every benchmark, in the order of `spwin bench --properties`. A line names the bench_benchmark
 * `bench_<name>`, which one C file defines. */
#ifndef SPW_BENCH_TABLE_H
#define SPW_BENCH_TABLE_H

#include "bench/case.h"

/* `quick` is the largest size in the default sweep; `spwin bench --full` runs them all. */
/* clang-format off */
/*  family  name               dims  quick    sizes */
#define BENCH_TABLE(X)                                                                             \
  X(window, window,            2,    20000,   5000, 10000, 20000)
/* clang-format on */

#define BENCH_DECLARE(family, name, ...) extern const bench_benchmark bench_##name;
BENCH_TABLE(BENCH_DECLARE)
#undef BENCH_DECLARE

#endif
