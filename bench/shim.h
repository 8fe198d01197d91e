/* Google Benchmark from C. It owns the timing loop and the iteration counts. Its repetition count
 * is fixed before a run, so the harness asks it for one repetition at a time. */
#ifndef SPW_BENCH_SHIM_H
#define SPW_BENCH_SHIM_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Hands it its flags, after a program name, and returns the first that it does not know, or NULL.
 * For a value that it rejects it calls `reject`, which must not return. */
const char *bench_shim_initialise(int argc, char **argv, void (*reject)(void));

typedef struct bench_loop {
  bool (*prepare)(void *data); /* before the clock starts; may be NULL */
  bool (*call)(void *data);    /* false ends the loop as a failure */
  void *data;
  int64_t iterations; /* 0 asks for enough to fill `min_seconds` */
  double min_seconds;
} bench_loop;

typedef struct bench_timing {
  int64_t iterations;
  double real_seconds, cpu_seconds; /* for one call */
} bench_timing;

bool bench_shim_time(const bench_loop *loop, bench_timing *timing);

/* The unit of --benchmark_time_unit, and how many of it make a second. */
const char *bench_shim_time_unit(double *per_second);

/* Adds what its own JSON says about the machine, and the pairs of --benchmark_context. */
void bench_shim_describe(json_t *context);

/* The CPU's caches, all levels and instances together. 0 if unknown. */
int64_t bench_shim_cache_bytes(void);

#ifdef __cplusplus
}
#endif

#endif
