#include "windowing/cpu/endings/refill.h"

#include "src/arithmetic.h"
#include "src/memory.h"
#include "windowing/cpu/blocks.h"

#include <string.h>

typedef struct cpu_recipe {
  spw_recipe base;
  int key_bits, team;
  int64_t block_count, block_work;
  spw_assembly *assemblies;
  spw_arena *stores; /* one for each worker */
} cpu_recipe;

typedef struct refilling {
  const cpu_recipe *recipe;
  char *values;
  atomic_bool fits;
} refilling;

static spw_status refill_block(spw_worker *worker, void *state, int64_t block,
                               spw_assembly *assembly) {
  refilling *task = state;
  const spw_assembly *recorded = &task->recipe->assemblies[block];
  const size_t size = spw_type_size(worker->pass->program->result.type);
  char *out = task->values + (size_t)recorded->offset * size;
  if (recorded->kept == NULL) {
    return spw_assembly_compute(worker, recorded, out, worker->pass->streams);
  }
  /* The values decide what a product stores. They must decide as they did before. */
  void *values = spw_arena_take(&worker->scratch, assembly->count, size);
  SPW_TRY(values != NULL ? spw_assembly_filter(worker, assembly, values) : SPW_ERROR_MEMORY);
  if (memcmp(assembly->kept, recorded->kept,
             (size_t)spw_divide_up(assembly->count, 64) * sizeof(uint64_t)) == 0) {
    memcpy(out, values, (size_t)assembly->stored * size);
  } else {
    atomic_store(&task->fits, false);
  }
  return SPW_OK;
}

static spw_status refill(spw_recipe *base, spw_context *context, const spw_program *program,
                         spw_storage *result, bool *fits) {
  const cpu_recipe *recipe = (cpu_recipe *)base;
  const spw_layout *layout = &result->layout;
  spw_pass pass = spw_pass_begin(context, program);
  pass.key_bits = recipe->key_bits;
  pass.streams = spw_exceeds_cache(
      context, 2 * layout->entries * (int64_t)spw_type_size(layout->type), recipe->team);
  refilling task = {recipe, layout->values, true};
  spw_block_loop loop = {.recorded = recipe->assemblies,
                         .ending = refill_block,
                         .state = &task,
                         .schedule = SPW_CONTIGUOUS,
                         .team = recipe->team,
                         .block_entries = recipe->block_work,
                         .end = recipe->block_count};
  const spw_status status = spw_run_blocks(&pass, &loop);
  *fits = atomic_load(&task.fits);
  return status;
}

static void destroy(spw_recipe *base) {
  cpu_recipe *recipe = (cpu_recipe *)base;
  for (int number = 0; recipe->stores != NULL && number < recipe->team; number++) {
    spw_arena_destroy(&recipe->stores[number]);
  }
  spw_release(recipe->stores);
  spw_release(recipe->assemblies);
  spw_release(recipe);
}

spw_status spw_cpu_recipe_create(const spw_pass *pass, const spw_partition *partition,
                                 spw_recipe **recipe) {
  cpu_recipe *created = spw_allocate(1, sizeof *created);
  if (created == NULL) {
    return SPW_ERROR_MEMORY;
  }
  *created = (cpu_recipe){
      .base = {refill, destroy},
      .key_bits = pass->key_bits,
      .team = partition->team,
      .block_count = partition->count,
      .block_work = spw_partition_block_work(partition),
      .assemblies = spw_allocate(partition->count, sizeof(spw_assembly)),
      .stores = spw_allocate_zeroed(partition->team, sizeof(spw_arena)),
  };
  if (created->assemblies == NULL || created->stores == NULL) {
    destroy(&created->base);
    return SPW_ERROR_MEMORY;
  }
  *recipe = &created->base;
  return SPW_OK;
}

/* A lasting copy of an array that may be absent. Sets `*failed` if memory runs out. */
static void *preserve(spw_arena *store, const void *items, int64_t count, size_t size,
                      bool *failed) {
  void *copy = items != NULL ? spw_arena_copy(store, items, count, size) : NULL;
  *failed |= items != NULL && copy == NULL;
  return copy;
}

spw_status spw_cpu_recipe_record(spw_recipe *base, const spw_worker *worker, int64_t block,
                                 const spw_assembly *assembly) {
  cpu_recipe *recipe = (cpu_recipe *)base;
  spw_arena *store = &recipe->stores[worker->number];
  const int operands = worker->pass->program->operand_count;
  const int64_t words = spw_divide_up(assembly->count, 64);
  bool failed = false;
  spw_assembly *record = &recipe->assemblies[block];
  *record = *assembly;
  record->pattern = (spw_pattern){0};
  record->kept = preserve(store, assembly->kept, words, sizeof(uint64_t), &failed);
  record->selections =
      preserve(store, assembly->selections, operands, sizeof(spw_selection), &failed);
  for (int k = 0; record->selections != NULL && k < operands; k++) {
    spw_selection *selection = &record->selections[k];
    selection->runs =
        preserve(store, selection->runs, selection->run_count, sizeof(spw_span), &failed);
    selection->shown = preserve(store, selection->shown, spw_divide_up(selection->scanned, 64),
                                sizeof(uint64_t), &failed);
    selection->picks =
        preserve(store, selection->picks, selection->count, (size_t)recipe->key_bits / 8, &failed);
    /* With the spare word that spw_bits_read() touches. */
    selection->present = preserve(store, selection->present, words + 1, sizeof(uint64_t), &failed);
  }
  return failed ? SPW_ERROR_MEMORY : SPW_OK;
}
