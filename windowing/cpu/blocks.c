#include "windowing/cpu/blocks.h"

#include "src/arithmetic.h"
#include "src/memory.h"
#include "windowing/cpu/apply/tiles.h"
#include "windowing/cpu/output.h"
#include "windowing/cpu/select/prefetch.h"

enum { SCRATCH_UNIT = 16 << 10, SCRATCH_PER_ENTRY = 32 };

typedef struct team_state {
  const spw_pass *pass;
  spw_block_loop *loop;
  int64_t count; /* the loop's `end` at the start */

  /* One allocation for all workers, so that they do not queue for the pool, and each finds the
   * memory of its last call in its own cache. */
  char *scratch;
  int64_t arena_bytes, worker_bytes; /* each has one arena or two, and then its tiles */

  atomic_int_fast64_t claimed; /* on demand: blocks taken, after each worker's first */
} team_state;

static int64_t block_after(const spw_worker *worker, team_state *shared, int64_t block) {
  switch (shared->loop->schedule) {
  case SPW_CONTIGUOUS:
    return block + 1;
  case SPW_ROUND_ROBIN:
    return block + worker->team;
  case SPW_ON_DEMAND:
    break;
  }
  return shared->loop->first + worker->team +
         atomic_fetch_add_explicit(&shared->claimed, 1, memory_order_relaxed);
}

static void prefetch(spw_worker *worker, const spw_block_loop *loop, int64_t block) {
  if (loop->blocks != NULL) {
    spw_prefetch_block(worker, &loop->blocks[block]);
  } else if (loop->recorded != NULL) {
    spw_prefetch_values(worker, loop->recorded[block].selections);
  }
}

static spw_status do_block(spw_worker *worker, const spw_block_loop *loop, int64_t block) {
  spw_assembly assembly;
  if (loop->blocks != NULL) {
    SPW_TRY(spw_assemble(worker, &loop->blocks[block], &assembly));
  } else if (loop->recorded != NULL) {
    assembly = loop->recorded[block];
  } else {
    return loop->ending(worker, loop->state, block, NULL);
  }
  return loop->ending(worker, loop->state, block, &assembly);
}

static void end_before(spw_block_loop *loop, int64_t block) {
  int_fast64_t end = atomic_load(&loop->end);
  while (block < end && !atomic_compare_exchange_weak(&loop->end, &end, block)) {
  }
}

static spw_status do_blocks(spw_worker *worker, team_state *shared) {
  spw_block_loop *loop = shared->loop;
  spw_span mine = {loop->first + worker->number, shared->count};
  if (loop->schedule == SPW_CONTIGUOUS) {
    const int64_t group = spw_max(loop->group, 1);
    const int64_t groups = spw_divide_up(shared->count - loop->first, group);
    mine = (spw_span){
        loop->first + groups * worker->number / worker->team * group,
        spw_min(loop->first + groups * (worker->number + 1) / worker->team * group, shared->count)};
  }
  for (int64_t block = mine.first, next = 0;
       block < mine.end && block < atomic_load_explicit(&loop->end, memory_order_relaxed) &&
       !spw_team_is_stopping();
       block = next) {
    spw_arena_reset(&worker->scratch);
    spw_prefetch_clear(worker->background);
    next = block_after(worker, shared, block);
    if (next < mine.end) {
      prefetch(worker, loop, next);
    }
    SPW_TRY(do_block(worker, loop, block));
    if (worker->met_fill) {
      end_before(loop, block);
    }
  }
  spw_output_flush(worker);
  return SPW_OK;
}

static spw_status work(void *argument, int number, int team) {
  team_state *shared = argument;
  const spw_pass *pass = shared->pass;
  spw_background background; /* too large to clear */
  memset(background.stores, 0, sizeof background.stores);
  spw_worker worker = {.pass = pass, .number = number, .team = team, .background = &background};
  char *memory = shared->scratch + number * shared->worker_bytes;
  if (pass->defers_stores) {
    worker.deferred = spw_arena_over(memory, shared->arena_bytes);
    memory += shared->arena_bytes;
  }
  worker.scratch = spw_arena_over(memory, shared->arena_bytes);
  worker.tiles = spw_tiles_over(pass, memory + shared->arena_bytes);
  const spw_status status = do_blocks(&worker, shared);
  if (pass->streams) {
    pass->bytes->fence();
  }
  spw_arena_destroy(&worker.scratch);
  spw_arena_destroy(&worker.deferred);
  return status;
}

spw_status spw_run_blocks(const spw_pass *pass, spw_block_loop *loop) {
  const int64_t bytes = SCRATCH_UNIT * (2 + loop->block_entries * SCRATCH_PER_ENTRY / SCRATCH_UNIT);
  team_state shared = {pass, loop, atomic_load(&loop->end), .arena_bytes = bytes,
                       .worker_bytes = (pass->defers_stores ? 2 * bytes : bytes) +
                                       spw_tiles_bytes(pass->program)};
  shared.scratch = spw_allocate(loop->team, (size_t)shared.worker_bytes);
  if (shared.scratch == NULL) {
    return SPW_ERROR_MEMORY;
  }
  const spw_status status = spw_team_run(pass->context, loop->team, work, &shared);
  spw_release(shared.scratch);
  return status;
}
