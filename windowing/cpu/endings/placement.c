#include "windowing/cpu/endings/placement.h"

#include "src/arithmetic.h"
#include "src/memory.h"
#include "src/team.h"

#include <sched.h>

enum { UNCOUNTED = -1 };

/* In turns of a spin, each of which a sanitizer makes many times slower. */
#ifdef SPW_SANITIZED
enum { LEAST_PATIENCE = 1 << 4, MOST_PATIENCE = 1 << 7 };
#else
enum { LEAST_PATIENCE = 1 << 10, MOST_PATIENCE = 1 << 16 };
#endif

spw_status spw_placement_create(int64_t blocks, int team, spw_placement *placement) {
  spw_progress *progress = spw_allocate(
      team * (int64_t)sizeof *progress + blocks * (int64_t)sizeof *placement->counts, 1);
  if (progress == NULL) {
    return SPW_ERROR_MEMORY;
  }
  *placement = (spw_placement){progress, (atomic_int_fast64_t *)(progress + team), team, blocks};
  return SPW_OK;
}

void spw_placement_restart(spw_placement *placement, int64_t first) {
  for (int worker = 0; worker < placement->team; worker++) {
    placement->progress[worker] = (spw_progress){.patience = MOST_PATIENCE};
  }
  for (int64_t block = first; block < placement->blocks; block++) {
    atomic_init(&placement->counts[block], UNCOUNTED);
  }
}

/* Yielding to another process costs a whole time slice, but spinning is useless while the awaited
 * thread waits for this very core. So patience shrinks while waits end in a yield, and recovers
 * when one does not. */
static int64_t await_count(const spw_placement *placement, spw_progress *reached,
                           const atomic_int_fast64_t *end) {
  const atomic_int_fast64_t *awaited = &placement->counts[reached->block];
  int64_t count = UNCOUNTED;
  int64_t spins = 0;
  while ((count = atomic_load_explicit(awaited, memory_order_relaxed)) == UNCOUNTED &&
         reached->block < atomic_load_explicit(end, memory_order_relaxed)) {
    if (++spins > reached->patience) {
      if (spw_team_is_stopping()) {
        break;
      }
      sched_yield();
    }
  }
  if (spins > 0) {
    reached->patience =
        spins > reached->patience ? spw_max(reached->patience / 2, LEAST_PATIENCE) : MOST_PATIENCE;
  }
  return count;
}

int64_t spw_placement_await(spw_placement *placement, int worker, int64_t block,
                            const atomic_int_fast64_t *end) {
  spw_progress *reached = &placement->progress[worker];
  for (; reached->block < block; reached->block++) {
    const int64_t count = await_count(placement, reached, end);
    if (count == UNCOUNTED) {
      return -1;
    }
    reached->offset += count;
  }
  return reached->offset;
}
