/* The ending that stores blocks in a new sparse result, in one pass over memory.
 *
 * The result is allocated beforehand, from an estimate. If that proves too small, the pass has
 * still counted the entries, and runs once more.
 *
 * Most results that must not store their fill never compute it, and a count that need not wait for
 * the values keeps the other workers from waiting. So such a pass only watches for the fill. If a
 * block meets it, the loop starts again from that block, and filters. */
#include "formats/types.h"
#include "src/arithmetic.h"
#include "src/memory.h"
#include "windowing/cpu/blocks.h"
#include "windowing/cpu/endings/placement.h"
#include "windowing/cpu/endings/refill.h"
#include "windowing/cpu/engine.h"
#include "windowing/cpu/merge/matching.h"
#include "windowing/cpu/output.h"

enum { SPARE_ENTRIES = 64, BLOCKS_PER_THREAD_IF_SMALL = 8, FEWEST_OFFSETS_STREAMED = 128 };

typedef struct store {
  spw_block_loop loop;
  spw_placement placement;
  spw_layout *out; /* `entries` is its capacity */
  spw_recipe *recipe;
} store;

/* What is made of a block while its offset in the result is not yet known. A NULL array is made
 * later instead, straight into the result. */
typedef struct prepared {
  const void *indices;
  void *values;
  void *offsets; /* only room, in which to shift them before they are streamed */
} prepared;

/* Publishes the block's count as soon as it is known. */
static spw_status prepare_values(spw_worker *worker, store *task, int64_t block,
                                 spw_assembly *assembly, prepared *early) {
  const spw_pass *pass = worker->pass;
  const bool filters = pass->dropping == SPW_FILTERS;
  if (!filters) {
    spw_placement_publish(&task->placement, block, assembly->stored);
  }
  spw_output_flush(worker);
  /* A pair's loop streams its values evenly by itself, so they are not deferred. */
  if (!filters && (!worker->defers_stores || spw_pass_is_one_pair(pass))) {
    return SPW_OK;
  }
  early->values = spw_output_room(worker, assembly->count, spw_type_size(task->out->type));
  if (early->values == NULL) {
    return SPW_ERROR_MEMORY;
  }
  if (!filters) {
    return spw_assembly_compute(worker, assembly, early->values, false);
  }
  SPW_TRY(spw_assembly_filter(worker, assembly, early->values));
  spw_placement_publish(&task->placement, block, assembly->stored);
  return assembly->stored < assembly->count
             ? spw_pattern_keep(worker, &assembly->pattern, assembly->kept, assembly->stored)
             : SPW_OK;
}

/* A line that is cut goes on in the next block. */
static bool ends_lines(const spw_pattern *pattern, const spw_layout *out) {
  return pattern->block.places.end == out->width;
}

static spw_status prepare_pattern(spw_worker *worker, spw_pattern *pattern, const spw_layout *out,
                                  prepared *early) {
  const spw_pass *pass = worker->pass;
  SPW_TRY(ends_lines(pattern, out) ? spw_pattern_find_ends(worker, pattern) : SPW_OK);
  SPW_TRY(pattern->unmerged != NULL ? spw_pattern_find_places(worker, pattern) : SPW_OK);
  const int64_t lines = spw_span_length(pattern->block.lines);
  if (pass->streams && lines >= FEWEST_OFFSETS_STREAMED) {
    early->offsets = spw_arena_take(&worker->scratch, lines, (size_t)out->index_bits / 8);
    SPW_TRY(early->offsets != NULL ? SPW_OK : SPW_ERROR_MEMORY);
  }
  if (pattern->unmerged != NULL && pattern->places.shift == 0 &&
      pattern->places.bits == out->index_bits) {
    early->indices = pattern->places.items;
  } else if (pass->streams) {
    void *room =
        pattern->unmerged == NULL && out->index_bits == pass->key_bits && !worker->defers_stores
            ? pattern->keys.items
            : spw_output_room(worker, pattern->count, (size_t)out->index_bits / 8);
    if (room == NULL) {
      return SPW_ERROR_MEMORY;
    }
    spw_pattern_write_places(pass, pattern, room, out->index_bits);
    early->indices = room;
  }
  return SPW_OK;
}

static void write_pattern(spw_worker *worker, const spw_assembly *assembly, const prepared *early,
                          spw_layout *out) {
  const spw_pattern *pattern = &assembly->pattern;
  const spw_span lines = pattern->block.lines;
  const size_t size = (size_t)out->index_bits / 8;
  char *offsets = (char *)out->offsets + (size_t)(lines.first + 1) * size;
  if (ends_lines(pattern, out)) {
    spw_indices_copy(early->offsets != NULL ? early->offsets : offsets, out->index_bits, 0,
                     pattern->ends.items, pattern->ends.bits, 0, spw_span_length(lines),
                     pattern->ends.shift + assembly->offset);
  }
  if (early->offsets != NULL) {
    worker->pass->bytes->stream(offsets, early->offsets, (size_t)spw_span_length(lines) * size,
                                NULL);
  }
  char *to = (char *)out->indices + (size_t)assembly->offset * size;
  if (early->indices != NULL) {
    spw_output_write(worker, SPW_RESULT_INDICES, to, early->indices, (size_t)pattern->count * size);
  } else {
    spw_pattern_write_places(worker->pass, pattern, to, out->index_bits);
  }
}

static spw_status write_values(spw_worker *worker, const spw_assembly *assembly,
                               const prepared *early, spw_layout *out) {
  const size_t size = spw_type_size(out->type);
  char *to = (char *)out->values + (size_t)assembly->offset * size;
  if (early->values == NULL) {
    return spw_assembly_compute(worker, assembly, to, worker->pass->streams);
  }
  spw_output_write(worker, SPW_RESULT_VALUES, to, early->values, (size_t)assembly->stored * size);
  return SPW_OK;
}

static spw_status store_block(spw_worker *worker, void *state, int64_t number,
                              spw_assembly *assembly) {
  store *task = state;
  worker->defers_stores = worker->pass->defers_stores && assembly->pattern.unmerged == NULL;
  prepared early = {0};
  SPW_TRY(prepare_values(worker, task, number, assembly, &early));
  if (worker->met_fill) {
    return SPW_OK;
  }
  SPW_TRY(prepare_pattern(worker, &assembly->pattern, task->out, &early));
  assembly->offset = spw_placement_await(&task->placement, worker->number, number, &task->loop.end);
  if (assembly->offset < 0) {
    return SPW_OK;
  }
  if (assembly->offset + assembly->stored > task->out->entries) {
    /* There is no room, so the pass goes on only to count. For that it has to filter. */
    worker->met_fill = worker->pass->dropping == SPW_WATCHES_FOR_FILL;
    return SPW_OK;
  }
  write_pattern(worker, assembly, &early, task->out);
  SPW_TRY(write_values(worker, assembly, &early, task->out));
  return task->recipe != NULL ? spw_cpu_recipe_record(task->recipe, worker, number, assembly)
                              : SPW_OK;
}

/* What one pass makes. `entries` is right even if it exceeds the room in `storage`. */
typedef struct outcome {
  spw_storage *storage;
  spw_recipe *recipe;
  int64_t entries;
} outcome;

static void discard(outcome *made) {
  spw_storage_release(made->storage);
  if (made->recipe != NULL) {
    made->recipe->destroy(made->recipe);
  }
  *made = (outcome){.entries = made->entries};
}

static spw_status store_blocks_from(const spw_pass *pass, const spw_partition *partition,
                                    store *task, int64_t first) {
  spw_placement_restart(&task->placement, first);
  task->loop = (spw_block_loop){.blocks = partition->blocks,
                                .ending = store_block,
                                .state = task,
                                .schedule = pass->defers_stores ? SPW_ON_DEMAND : SPW_ROUND_ROBIN,
                                .team = (int)spw_min(partition->team, partition->count - first),
                                .block_entries = spw_partition_block_work(partition),
                                .first = first,
                                .end = partition->count};
  return spw_run_blocks(pass, &task->loop);
}

static spw_status store_with_room(spw_pass *pass, const spw_partition *partition, int64_t room,
                                  bool records, outcome *made) {
  spw_layout layout = pass->program->result;
  layout.entries = room;
  SPW_TRY(spw_storage_create(pass->context, &layout, &made->storage));
  if (records) {
    SPW_TRY(spw_cpu_recipe_create(pass, partition, &made->recipe));
  }
  store task = {.out = &made->storage->layout, .recipe = made->recipe};
  SPW_TRY(spw_placement_create(partition->count, partition->team, &task.placement));
  spw_index_set(task.out->offsets, task.out->index_bits, 0, 0);
  spw_status status = store_blocks_from(pass, partition, &task, 0);
  if (status == SPW_OK && atomic_load(&task.loop.end) < partition->count) {
    pass->dropping = SPW_FILTERS;
    status = store_blocks_from(pass, partition, &task, atomic_load(&task.loop.end));
  }
  if (status == SPW_OK) {
    made->entries = spw_placement_await(&task.placement, 0, partition->count, &task.loop.end);
  }
  spw_release(task.placement.progress);
  return status;
}

/* The first pass takes 32-bit indices if the shape allows: only the true count can rule them out.
 */
static int64_t first_room(const spw_pass *pass, const spw_partition *partition) {
  const spw_layout *layout = &pass->program->result;
  int64_t most = SPW_MAX_SIDE;
  if (spw_index_bits_for(pass->context, layout->lines, layout->width, 0) == 32) {
    most = spw_min(most, pass->context->narrow_limit);
  }
  const double estimate = partition->entries + SPARE_ENTRIES;
  return spw_storage_affordable_room(layout->type,
                                     estimate < (double)most ? (int64_t)estimate : most);
}

/* Booleans and products nearly always meet the fill, so watching for it only delays the filter. But
 * a product of like patterns does not, and in a large pass one wasted block costs little. */
static bool is_worth_watching(const spw_program *program, const spw_partition *partition) {
  const bool is_small = partition->count <= BLOCKS_PER_THREAD_IF_SMALL * partition->team;
  return program->keep == SPW_KEEP_DIFFERENT && program->result.type != SPW_TYPE_BOOL &&
         !(is_small && program->steps[program->step_count - 1].required > 1);
}

static spw_status merge(spw_pass *pass, const spw_partition *partition, bool records,
                        outcome *made) {
  pass->dropping = pass->program->keep == SPW_KEEP_UNION                     ? SPW_DROPS_NOTHING
                   : !records && is_worth_watching(pass->program, partition) ? SPW_WATCHES_FOR_FILL
                                                                             : SPW_FILTERS;
  pass->matching = records ? SPW_NEVER_MATCHES : spw_matching_for(pass);
  int64_t room = first_room(pass, partition);
  SPW_TRY(store_with_room(pass, partition, room, records, made));
  while (made->entries > room) {
    discard(made);
    room = made->entries;
    SPW_TRY(store_with_room(pass, partition, room, records, made));
  }
  made->storage->layout.entries = made->entries;
  return spw_storage_fit(made->storage);
}

spw_status spw_cpu_merge(spw_context *context, const spw_program *program, spw_storage **result,
                         spw_recipe **recipe) {
  spw_pass pass = spw_pass_begin(context, program);
  spw_partition partition = {0};
  outcome made = {0};
  spw_status status = recipe == NULL ? spw_pass_cut_band(&pass) : SPW_OK;
  status = status == SPW_OK ? spw_partition_create(&pass, &partition) : status;
  if (status == SPW_OK) {
    status = merge(&pass, &partition, recipe != NULL, &made);
  }
  spw_release(partition.blocks);
  spw_pass_end(&pass);
  if (status != SPW_OK) {
    discard(&made);
    return status;
  }
  *result = made.storage;
  if (recipe != NULL) {
    *recipe = made.recipe;
  }
  return SPW_OK;
}
