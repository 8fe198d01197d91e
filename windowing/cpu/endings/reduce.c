/* The endings that reduce blocks, and store nothing else.
 *
 * A line lies in one block, which gives its result. For the whole, each block gives a partial
 * result. For the places, each group of consecutive blocks does. Partial results are then folded in
 * their order, so no bit depends on which thread made them. */
#include "formats/types.h"
#include "src/arithmetic.h"
#include "src/memory.h"
#include "windowing/cpu/apply/dense_blocks.h"
#include "windowing/cpu/apply/values.h"
#include "windowing/cpu/endings/block_values.h"
#include "windowing/cpu/engine.h"
#include "windowing/cpu/merge/matching.h"
#include "windowing/cpu/partition/partition.h"
#include "windowing/cpu/select/gather.h"
#include "windowing/cpu/shortcuts.h"

#include <string.h>

/* A group clears and folds a result for every place, so it must have several entries for each. A
 * second group pays sooner, since it lets a second thread work at all. */
enum { ENTRIES_PER_PLACE = 12, ENTRIES_PER_PLACE_FOR_TWO = 5, MOST_GROUPS = 64 };

typedef struct reduction {
  const spw_folding *how;
  const spw_reduce_kernels *all_kernels;
  const spw_fold_kernels *kernels;
  size_t size; /* of a result */
  spw_block_loop loop;
  spw_grid grid;             /* of a dense program */
  const spw_operand *vector; /* that the sums' loops multiply by, or NULL */

  /* The results themselves for lines, and else the partial ones. `counts` may be NULL. */
  char *results;
  int64_t *counts;

  /* A min or max asks of a place's count only whether every line has an entry there. For each
   * group, this says that its first block has ruled that out for all places, so it can stop
   * counting. */
  bool *lack_entries;
} reduction;

/* ---- Folding a block ------------------------------------------------------------------------ */

static int64_t place_at(const spw_entries *entries, spw_span line, int64_t position) {
  return entries->places.items == NULL ? position - line.first
                                       : spw_shifted_at(entries->places, position);
}

/* The first place of a line that has no entry. Up to there, entries are at the place of their rank.
 */
static int64_t first_gap(const spw_entries *entries, spw_span line) {
  int64_t rank = 0;
  while (rank < spw_span_length(line) && place_at(entries, line, line.first + rank) == rank) {
    rank++;
  }
  return rank;
}

static int64_t place_of_extreme(const spw_pass *pass, const reduction *task,
                                const spw_entries *entries, spw_span line, void *extreme) {
  const spw_layout *result = &pass->program->result;
  const bool has_gaps = spw_span_length(line) < result->width;
  if (has_gaps) {
    task->kernels->fold_into(extreme, &result->fill, 1);
  }
  const int64_t gap = has_gaps && spw_values_match(result->type, extreme, &result->fill)
                          ? first_gap(entries, line)
                          : INT64_MAX;
  const int64_t position =
      line.first + spw_values_find(result->type,
                                   (const char *)entries->values + (size_t)line.first * task->size,
                                   spw_span_length(line), extreme);
  return position < line.end ? spw_min(gap, place_at(entries, line, position)) : gap;
}

static const char *vector_at(const spw_operand *vector, int64_t position) {
  const spw_layout *layout = &vector->storage->layout;
  return (const char *)layout->values + position * (int64_t)spw_type_size(layout->type);
}

static spw_status fold_lines(spw_worker *worker, const reduction *task,
                             const spw_block_values *made) {
  const spw_entries *entries = &made->entries;
  const int64_t first = made->block.lines.first, lines = entries->span_count;
  for (int64_t line = 0; task->counts != NULL && line < lines; line++) {
    task->counts[first + line] = spw_span_length(entries->spans[line]);
  }
  if (task->how->factor != NULL) {
    const spw_layout *factor = &task->how->factor->layout;
    task->all_kernels->times_matrix[factor->type](
        entries, factor->values, factor->width,
        task->results + (size_t)(first * factor->width) * task->size, worker->background);
    return SPW_OK;
  }
  char *results = task->how->finds_place ? spw_arena_take(&worker->scratch, lines, task->size)
                                         : task->results + (size_t)first * task->size;
  if (results == NULL) {
    return SPW_ERROR_MEMORY;
  }
  if (task->vector != NULL) {
    const spw_gather *gather = task->vector->gather;
    task->all_kernels->times_vector[task->vector->storage->layout.type](
        entries, vector_at(task->vector, gather->start + spw_gather_offset_at(gather, 0)), 1,
        results, worker->background);
    return SPW_OK;
  }
  task->kernels->fold_spans(entries, results, worker->background);
  for (int64_t line = 0; task->how->finds_place && line < lines; line++) {
    ((int64_t *)task->results)[first + line] = place_of_extreme(
        worker->pass, task, entries, entries->spans[line], results + (size_t)line * task->size);
  }
  return SPW_OK;
}

static void fold_array(const reduction *task, const void *values, int64_t count, void *result) {
  spw_background idle;
  spw_prefetch_clear(&idle);
  const spw_entries all = {values, .spans = &(spw_span){0, count}, .span_count = 1};
  task->kernels->fold_spans(&all, result, &idle);
}

/* Folds the values that merge/matching.h computed for each operand alone. Those of entries that
 * matched are replaced by the identity first. Returns how many others there are. */
static int64_t fold_unmatched(spw_worker *worker, const reduction *task,
                              const spw_assembly *assembly, void *result) {
  const spw_unmatched *unmatched = &assembly->unmatched;
  const spw_value identity = spw_fold_identity(task->how->fold, worker->pass->program->result.type);
  for (int k = 0; k < 2; k++) {
    for (int64_t i = 0; i < assembly->count; i++) {
      const int64_t position =
          k * unmatched->second + spw_index_get(unmatched->matched[k], worker->pass->key_bits, i);
      SPW_WITH_SIZE(task->size, spw_copy_value, unmatched->values + (size_t)position * task->size,
                    &identity);
    }
  }
  const spw_entries all = {unmatched->values, .spans = &(spw_span){0, unmatched->count},
                           .span_count = 1};
  task->kernels->fold_spans(&all, result, worker->background);
  return unmatched->count - 2 * assembly->count;
}

static spw_status fold_whole(spw_worker *worker, const reduction *task, int64_t number,
                             const spw_assembly *assembly, const spw_block_values *made) {
  int64_t parts = made->entries.span_count, count = made->count;
  char *of_parts = spw_arena_take(&worker->scratch, parts + 1, task->size);
  if (of_parts == NULL) {
    return SPW_ERROR_MEMORY;
  }
  task->kernels->fold_spans(&made->entries, of_parts, worker->background);
  if (assembly != NULL && assembly->unmatched.values != NULL) {
    count += fold_unmatched(worker, task, assembly, of_parts + (size_t)parts++ * task->size);
  }
  fold_array(task, of_parts, parts, task->results + (size_t)number * task->size);
  if (task->counts != NULL) {
    task->counts[number] = count;
  }
  return SPW_OK;
}

/* `v @ A`: adds each line, times the vector's value for it, to the sums of the places. */
static spw_status add_scaled_lines(spw_worker *worker, const reduction *task,
                                   const spw_block_values *made, void *results) {
  const spw_type type = task->vector->storage->layout.type;
  const size_t size = spw_type_size(type);
  char *factors = spw_arena_take(&worker->scratch, made->entries.span_count, size);
  if (factors == NULL) {
    return SPW_ERROR_MEMORY;
  }
  for (int64_t k = 0; k < made->entries.span_count; k++) {
    const int64_t position = spw_gather_line_start(task->vector, made->block.lines.first + k);
    SPW_WITH_SIZE(size, spw_copy_value, factors + (size_t)k * size,
                  vector_at(task->vector, position));
  }
  task->all_kernels->vector_times[type](&made->entries, factors, 1, results, worker->background);
  return SPW_OK;
}

static bool has_full_place(const int64_t *counts, int64_t width, int64_t lines) {
  int64_t most = 0;
  for (int64_t place = 0; place < width; place++) {
    most = spw_max(most, counts[place]);
  }
  return most == lines;
}

static spw_status fold_places(spw_worker *worker, const reduction *task, int64_t number,
                              const spw_block_values *made) {
  const spw_layout *result = &worker->pass->program->result;
  const int64_t group = number / task->loop.group, first = group * result->width;
  const bool starts_group = number % task->loop.group == 0;
  char *results = task->results + (size_t)first * task->size;
  if (starts_group) {
    const spw_value identity = spw_fold_identity(task->how->fold, result->type);
    spw_values_fill(results, &identity, task->size, result->width);
  }
  if (task->counts != NULL && starts_group) {
    memset(task->counts + first, 0, (size_t)result->width * sizeof *task->counts);
  }
  if (task->counts != NULL && (starts_group || !task->lack_entries[group])) {
    task->all_kernels->count_by_place(&made->entries, task->counts + first, worker->background);
  }
  if (task->counts != NULL && starts_group) {
    task->lack_entries[group] =
        spw_fold_is_extreme(task->how->fold) &&
        spw_span_length(made->block.places) == result->width &&
        !has_full_place(task->counts + first, result->width, spw_span_length(made->block.lines));
  }
  if (task->vector != NULL) {
    return add_scaled_lines(worker, task, made, results);
  }
  task->kernels->fold_by_place(&made->entries, results, worker->background);
  return SPW_OK;
}

static spw_status reduce_block(spw_worker *worker, void *state, int64_t number,
                               spw_assembly *assembly) {
  const reduction *task = state;
  spw_block_values made;
  const spw_block block = assembly != NULL ? assembly->pattern.block
                                           : spw_grid_block(worker->pass, &task->grid, number);
  const bool by_line = task->how->extent == SPW_EACH_LINE || task->vector != NULL;
  SPW_TRY(spw_block_values_find(worker, block, assembly, by_line, &made));
  return task->how->extent == SPW_EACH_PLACE  ? fold_places(worker, task, number, &made)
         : task->how->extent == SPW_EACH_LINE ? fold_lines(worker, task, &made)
                                              : fold_whole(worker, task, number, assembly, &made);
}

/* ---- Partial results ------------------------------------------------------------------------ */

/* Folds `parts` partial results of `width` values each. */
static void fold_parts(const reduction *task, int64_t parts, int64_t width, void *results,
                       int64_t *counts) {
  if (task->how->extent == SPW_WHOLE) {
    fold_array(task, task->results, parts, results);
  } else {
    memcpy(results, task->results, (size_t)width * task->size);
    for (int64_t part = 1; part < parts; part++) {
      task->kernels->fold_into(results, task->results + (size_t)(part * width) * task->size, width);
    }
  }
  for (int64_t part = 0; counts != NULL && part < parts; part++) {
    for (int64_t k = 0; k < width; k++) {
      counts[k] = (part > 0 ? counts[k] : 0) + task->counts[part * width + k];
    }
  }
}

static spw_status run(const spw_pass *pass, reduction *task, int64_t parts, spw_layout *values,
                      int64_t *counts) {
  task->loop.ending = reduce_block;
  task->loop.state = task;
  if (task->how->extent == SPW_EACH_LINE || parts == 1) {
    task->results = values->values;
    task->counts = counts;
    return spw_run_blocks(pass, &task->loop);
  }
  task->results = spw_allocate(parts * values->entries, task->size);
  task->counts = counts != NULL ? spw_allocate(parts * values->entries, sizeof *counts) : NULL;
  const spw_status status = task->results != NULL && (counts == NULL || task->counts != NULL)
                                ? spw_run_blocks(pass, &task->loop)
                                : SPW_ERROR_MEMORY;
  if (status == SPW_OK) {
    fold_parts(task, parts, values->entries, values->values, counts);
  }
  spw_release(task->results);
  spw_release(task->counts);
  return status;
}

/* How many blocks share a partial result for the places. Only sums and products of floats depend on
 * that, so for others each thread has one. */
static int64_t choose_group(const spw_pass *pass, const spw_folding *how,
                            const spw_partition *partition) {
  const spw_layout *result = &pass->program->result;
  const bool is_exact = result->type == SPW_TYPE_I64 || spw_fold_is_extreme(how->fold);
  const int64_t per_place = (int64_t)partition->work / result->width;
  const int64_t most = spw_clamp(per_place / ENTRIES_PER_PLACE,
                                 per_place >= ENTRIES_PER_PLACE_FOR_TWO ? 2 : 1, MOST_GROUPS);
  const int64_t groups =
      is_exact ? spw_min(most, partition->team) : INT64_C(1) << (spw_bits_below(most + 1) - 1);
  return spw_divide_up(partition->count, groups);
}

static spw_status reduce_sparse(spw_pass *pass, reduction *task, spw_layout *values,
                                int64_t *counts) {
  const spw_folding *how = task->how;
  pass->ignores_places = how->extent != SPW_EACH_PLACE && !how->finds_place &&
                         how->factor == NULL && task->vector == NULL;
  spw_partition partition = {0};
  spw_status status = spw_pass_cut_band(pass);
  status = status == SPW_OK ? spw_partition_create(pass, &partition) : status;
  if (status == SPW_OK) {
    const int64_t group = how->extent == SPW_EACH_PLACE ? choose_group(pass, how, &partition) : 1;
    const int64_t parts = spw_divide_up(partition.count, group);
    pass->matching = spw_matching_for(pass);
    task->loop = (spw_block_loop){.blocks = partition.blocks,
                                  .schedule = SPW_CONTIGUOUS,
                                  .team = (int)spw_min(partition.team, parts),
                                  .group = group,
                                  .block_entries = spw_partition_block_work(&partition),
                                  .end = partition.count};
    status = run(pass, task, parts, values, counts);
  }
  spw_release(partition.blocks);
  return status;
}

spw_status spw_cpu_reduce(spw_context *context, const spw_program *program, const spw_folding *how,
                          spw_storage *values, spw_storage *counts) {
  const spw_type type = program->result.type;
  const spw_reduce_kernels *kernels = SPW_PICK_VARIANT(spw_reduce_kernels, context->isa);
  bool lack_entries[MOST_GROUPS];
  reduction task = {how,
                    kernels,
                    &kernels->folds[how->fold][type],
                    spw_type_size(type),
                    .vector = spw_vector_factor(program, how),
                    .lack_entries = lack_entries};
  /* Where the sum's loop multiplies by the vector, the pass only has to load the matrix. */
  spw_step load;
  spw_program unscaled;
  if (task.vector != NULL) {
    unscaled = spw_program_of_copy(program->operands[0], program->result.format,
                                   &program->result.shape, &load);
    unscaled.result = program->result;
  }
  spw_pass pass = spw_pass_begin(context, task.vector != NULL ? &unscaled : program);
  pass.reduces = true;
  pass.folds_whole = how->extent == SPW_WHOLE;
  pass.keeps_lines_whole = how->extent == SPW_EACH_LINE;
  int64_t *counted = counts != NULL ? counts->layout.values : NULL;
  spw_status status = SPW_OK;
  if (!spw_is_dense(&program->result)) {
    status = reduce_sparse(&pass, &task, &values->layout, counted);
  } else if ((status = spw_grid_create(&pass, &task.grid, &task.loop)) == SPW_OK) {
    status = run(&pass, &task, task.loop.end, &values->layout, counted);
  }
  spw_pass_end(&pass);
  return status;
}
