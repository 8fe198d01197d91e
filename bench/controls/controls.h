/* Control kernels. They use none of the library's kernels, so they measure the machine alone: its
 * memory (copy), its cores (compute), and what it takes to reach a device (launch). */
#ifndef SPW_BENCH_CONTROLS_H
#define SPW_BENCH_CONTROLS_H

#include "bench/table.h"

enum { BENCH_CONTROL_COUNT = 3 };

/* "copy", "compute" and "launch". They have no size, and 0 for `dims`. */
extern const bench_entry bench_controls[BENCH_CONTROL_COUNT];

static inline bool bench_is_control(const bench_entry *entry) { return entry->dims == 0; }

extern const bench_benchmark bench_copy, bench_compute, bench_launch;

static inline bench_case bench_control_case(spw_backend backend) {
  return (bench_case){.type = SPW_TYPE_F32, .backend = backend, .seed = 1};
}

/* Fills the caches with the buffers of a copy control that is set up. It only reads, so that it
 * leaves nothing to write back. */
spw_status bench_evict(const bench_visit *copy);

/* For the controls themselves: a kernel of controls.cl. */
struct spw_cl_kernel;
spw_status bench_control_kernel(const spw_context *context, const char *name,
                                struct spw_cl_kernel **kernel);

#endif
