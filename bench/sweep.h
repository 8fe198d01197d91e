/* Which cases to run: the axes, the sweep that crosses them, and the names of its cases. */
#ifndef SPW_BENCH_SWEEP_H
#define SPW_BENCH_SWEEP_H

#include "bench/record.h"

/* Each axis takes values apart by commas, from the sweep's table or from the command line. Cases
 * follow in this order, the last axis fastest, so those with the same result are neighbours. Giving
 * an axis marked `window` narrows the sweep to the window benchmark. */
/* clang-format off */
/*  tag        option       window  placeholder   help */
#define BENCH_AXES(X)                                                                              \
  X(KERNEL,    "kernel",    false,  "NAME,..",    "window, or dense kernels such as saxpy")        \
  X(DENSITY,   "density",   true,   "D,..",       "the share of entries that are stored (0.01)")   \
  X(STRUCTURE, "structure", true,   "NAME,..",    "uniform, banded or powerlaw (uniform)")         \
  X(TYPE,      "type",      true,   "NAME,..",    "value types such as f32 or complex128 (f64)")   \
  X(SIZE,      "sizes",     false,  "N,..",       "sides of the matrices (5000,10000,20000)")      \
  X(FORMAT,    "format",    true,   "NAME,..",    "csr, csc or dense (csr,csc)")                   \
  X(OP,        "op",        true,   "NAME,..",    "NumPy's names, such as multiply (add)")         \
  X(CONFIG,    "config",    true,   "NAME,..",    "windows such as AlmostWhole or Stride4")        \
  X(OPERANDS,  "operands",  true,   "NAME,..",    "pair (A with B) or self (A with A) (both)")     \
  X(BACKEND,   "backend",   false,  "NAME,..",    "cpu or opencl (both)")                          \
  X(PHASE,     "phase",     true,   "NAME,..",    "total, compute or transfer (total,compute)")    \
  X(THREADS,   "threads",   false,  "N,..",       "CPU threads; `scaling` is 1,2,4,.. (every core)") \
  X(CACHE,     "cache",     false,  "NAME,..",    "warm, or cold to evict before each call (warm)") \
  X(LIBRARY,   "library",   false,  "NAME,..",    "spwin, or a dense kernel's rival (spwin)")

typedef enum bench_axis {
#define BENCH_ENUMERATOR(tag, ...) BENCH_AXIS_##tag,
  BENCH_AXES(BENCH_ENUMERATOR)
#undef BENCH_ENUMERATOR
  BENCH_AXIS_COUNT
} bench_axis;
/* clang-format on */

#define BENCH_DEFAULT_DENSITY 0.01
enum { BENCH_DEFAULT_SEED = 1, BENCH_MAX_VALUES = 256 };

/* ---- axes.c --------------------------------------------------------------------------------- */

/* Numbers, or for an axis of names, their positions. */
typedef struct bench_values {
  int count;
  double items[BENCH_MAX_VALUES];
} bench_values;

/* The name at a position of an axis of names, or NULL past its last. */
const char *bench_axis_name(bench_axis axis, int position);

/* `all` stands for every name. `cores` ends the series of `scaling`. */
spw_status bench_axis_parse(bench_axis axis, const char *text, int cores, bench_values *values);

/* ---- sweep.c -------------------------------------------------------------------------------- */

typedef struct bench_request {
  const char *axes[BENCH_AXIS_COUNT]; /* NULL leaves an axis to the sweep's table */
  bool is_full;
  uint64_t seed;
  int cores;
  const bench_file *files; /* in place of generated matrices */
  size_t file_count;
} bench_request;

typedef struct bench_sweep {
  bench_record **records;
  size_t count, capacity;
} bench_sweep;

/* Adds the request's cases to a sweep that starts as all zeros. It needs no device. */
spw_status bench_sweep_create(const bench_request *request, bench_sweep *sweep);

/* Adds a copy of the record, with its name made from its axes. */
spw_status bench_sweep_add(bench_sweep *sweep, const bench_record *record, int cores);

/* Keeps the cases whose names match, as --benchmark_filter does: a leading "-" negates. */
spw_status bench_sweep_filter(bench_sweep *sweep, const char *pattern);

/* Keeps share `shard`, from 1, of `shard_count`. Cases with the same result stay together. */
void bench_sweep_shard(bench_sweep *sweep, int shard, int shard_count);

void bench_sweep_free(bench_sweep *sweep);

#endif
