#include "windowing/cpu/merge/matching.h"

#include "formats/types.h"
#include "src/arithmetic.h"
#include "windowing/cpu/apply/values.h"
#include "windowing/cpu/select/selected_values.h"
#include "windowing/cpu/simd/bits.h"

#include <string.h>

/* A block has few matches if at most MOST_MATCHES of its first TRIED_KEYS keys are in both
 * operands. Each block decides from its own keys, so that the bits of a sum do not depend on the
 * team. */
enum { TRIED_KEYS = 128, MOST_MATCHES = 12 };

/* Shorter runs are joined before their values are tested. */
enum { SHORTEST_RUN_TESTED = 128 };

/* Whether a step's values are finite wherever those of the operands are. */
static bool stays_finite(const spw_program *program, const spw_step *step) {
  const spw_step *source = &program->steps[step->arguments[0]];
  return step->kind == SPW_STEP_LOAD || spw_type_kind(step->type) < SPW_KIND_real ||
         (step->kind == SPW_STEP_CAST && step->type != SPW_TYPE_F16 &&
          (spw_type_kind(source->type) < SPW_KIND_real ||
           spw_type_part_size(source->type) <= spw_type_part_size(step->type)) &&
          stays_finite(program, source));
}

/* Whether finite operands are enough for each unmatched entry to give the fill. With integers and
 * booleans it always does. A product of floats with an unstored zero is NaN unless its other
 * argument is finite, and else a zero of either sign. Later steps could tell the signs apart, as
 * `1 / (A * B)` does, so only casts may follow it. */
static bool is_fill_if_finite(const spw_program *program) {
  const spw_step *last = &program->steps[program->step_count - 1];
  while (last->kind == SPW_STEP_CAST) {
    last = &program->steps[last->arguments[0]];
  }
  bool is_fill = true;
  for (const spw_step *step = program->steps; step < program->steps + program->step_count; step++) {
    if (step->required != 0 && spw_type_kind(step->type) >= SPW_KIND_real) {
      is_fill &= step == last && spw_value_is_zero(step->type, &step->fill) &&
                 stays_finite(program, &program->steps[step->arguments[0]]) &&
                 stays_finite(program, &program->steps[step->arguments[1]]);
    }
  }
  return is_fill;
}

spw_matching spw_matching_for(const spw_pass *pass) {
  const spw_program *program = pass->program;
  bool may_match = program->operand_count == 2 && program->gathered_count == 0;
  for (int number = 0; may_match && number < program->step_count; number++) {
    /* The check of an exponent may fail for an operand alone, and not for the pair. */
    may_match = !program->steps[number].checks_exponent;
  }
  const bool is_product = may_match && spw_present_alone(program) == 0 &&
                          (pass->reduces || program->keep == SPW_KEEP_DIFFERENT);
  return is_product && is_fill_if_finite(program) ? SPW_MATCHES_IF_FINITE
         : may_match && pass->folds_whole         ? SPW_MATCHES_IF_FEW
         : is_product                             ? SPW_MATCHES_IF_FILL
                                                  : SPW_NEVER_MATCHES;
}

/* The program's value for each entry of the first operand alone, and then for the second's. */
static spw_status compute_alone(spw_worker *worker, const spw_selection *selections,
                                char **values) {
  const size_t size = spw_type_size(worker->pass->program->result.type);
  *values = spw_arena_take(&worker->scratch, selections[0].count + selections[1].count, size);
  SPW_TRY(*values != NULL ? SPW_OK : SPW_ERROR_MEMORY);
  for (int k = 0; k < 2; k++) {
    spw_input inputs[2] = {{0}};
    SPW_TRY(spw_selection_input(worker, k, &selections[k], &inputs[k]));
    SPW_TRY(spw_tiles_apply(worker, inputs, selections[k].count,
                            *values + (size_t)(k * selections[0].count) * size, false));
  }
  return SPW_OK;
}

static spw_status are_all_fill(spw_worker *worker, const void *values, int64_t count, bool *are) {
  const spw_pass *pass = worker->pass;
  uint64_t *differ = spw_take_bits(worker, count);
  if (differ == NULL) {
    return SPW_ERROR_MEMORY;
  }
  memset(differ, 0, (size_t)spw_words_for(count) * sizeof *differ);
  spw_values_mark_different(pass->context->isa, pass->program->result.type, values, count,
                            &pass->program->result.fill, differ);
  *are = pass->bytes->count_bits(differ, (spw_span){0, count}) == 0;
  return SPW_OK;
}

/* Tests the run in pieces, so that the next block is prefetched meanwhile. */
static bool are_finite(spw_worker *worker, spw_type type, const char *values, spw_span run) {
  enum { PIECE = 512, ENTRIES_PER_STEP = 64 };
  const size_t size = spw_type_size(type);
  bool are = true;
  for (int64_t first = run.first; are && first < run.end; first += PIECE) {
    const int64_t count = spw_min(run.end - first, PIECE);
    for (int64_t k = 0; k < count; k += ENTRIES_PER_STEP) {
      spw_prefetch_step(worker->background);
    }
    are = spw_values_are_finite(worker->pass->context->isa, type, values + (size_t)first * size,
                                count);
  }
  return are;
}

/* Whether all of a selection's runs are finite. They may hold values that the window hides, and an
 * infinity among those only costs a merge. */
static spw_status is_finite(spw_worker *worker, int operand, const spw_selection *selection,
                            bool *is) {
  const spw_layout *layout = &worker->pass->program->operands[operand].storage->layout;
  *is = true;
  if (spw_type_kind(layout->type) < SPW_KIND_real) {
    return SPW_OK;
  }
  if (selection->run_count > 1 && selection->scanned < SHORTEST_RUN_TESTED * selection->run_count) {
    const void *joined = NULL;
    SPW_TRY(spw_selection_join(worker, layout->values, layout->entries, spw_type_size(layout->type),
                               selection, &joined));
    *is = are_finite(worker, layout->type, joined, (spw_span){0, selection->scanned});
    return SPW_OK;
  }
  for (int64_t k = 0; *is && k < selection->run_count; k++) {
    *is = are_finite(worker, layout->type, layout->values, selection->runs[k]);
  }
  return SPW_OK;
}

/* Narrows a selection to the entries at these rising positions in it, with a run for each. */
static spw_status select_only(spw_worker *worker, const void *positions, int64_t count,
                              spw_selection *selection) {
  spw_span *runs = spw_arena_take(&worker->scratch, count, sizeof *runs);
  if (runs == NULL) {
    return SPW_ERROR_MEMORY;
  }
  const spw_span *run = selection->runs;
  for (int64_t k = 0, before = 0; k < count; k++) {
    const int64_t position = spw_index_get(positions, worker->pass->key_bits, k);
    for (; position - before >= spw_span_length(*run); run++) {
      before += spw_span_length(*run);
    }
    runs[k] = (spw_span){run->first + position - before, run->first + position - before + 1};
  }
  *selection = (spw_selection){.runs = runs, .run_count = count, .scanned = count, .count = count};
  return SPW_OK;
}

/* Room for the kernel `match`: the matches' positions in each operand, their keys, and its spare.
 */
static spw_status take_match_room(spw_worker *worker, const spw_keys lists[2], void *room[4]) {
  const int64_t most = spw_min(lists[0].count, lists[1].count);
  for (int k = 0; k < 4; k++) {
    room[k] =
        k < 3 ? spw_arena_take(&worker->scratch, most, (size_t)worker->pass->key_bits / 8)
              : spw_arena_take(&worker->scratch, lists[0].count + lists[1].count, sizeof(int64_t));
    SPW_TRY(room[k] != NULL ? SPW_OK : SPW_ERROR_MEMORY);
  }
  return SPW_OK;
}

/* Each of these two narrows both selections, and the block's keys, to the matches. */
static spw_status keep_few(spw_worker *worker, const spw_keys lists[2], void *const room[4],
                           spw_assembly *assembly) {
  const int64_t matches = worker->pass->kernels->match(&lists[0], &lists[1], INT64_MAX, room,
                                                       room[3], worker->background);
  assembly->pattern.keys = (spw_keys){room[2], matches, lists->line_shift};
  for (int k = 0; k < 2; k++) {
    assembly->unmatched.matched[k] = room[k];
    SPW_TRY(select_only(worker, room[k], matches, &assembly->selections[k]));
  }
  return SPW_OK;
}

static spw_status keep_many(spw_worker *worker, const spw_keys lists[2], void *spare,
                            spw_assembly *assembly) {
  const spw_pass *pass = worker->pass;
  uint64_t *matched[2];
  for (int k = 0; k < 2; k++) {
    matched[k] = spw_take_bits(worker, lists[k].count);
    SPW_TRY(matched[k] != NULL ? SPW_OK : SPW_ERROR_MEMORY);
  }
  const int shorter = lists[1].count < lists[0].count, longer = 1 - shorter;
  spw_keys *keys = &assembly->pattern.keys;
  *keys = lists[shorter];
  if (lists[0].count == lists[1].count ||
      !pass->kernels->is_subset(keys, &lists[longer], matched[longer], worker->background)) {
    pass->kernels->intersect(&lists[0], &lists[1], matched[0], matched[1], spare,
                             worker->background);
    pass->kernels->compress(keys->items, keys->items, matched[shorter], keys->count);
    keys->count = pass->bytes->count_bits(matched[shorter], (spw_span){0, keys->count});
    spw_selection_narrow(pass, &assembly->selections[shorter], matched[shorter], keys->count);
  }
  spw_selection_narrow(pass, &assembly->selections[longer], matched[longer], keys->count);
  return SPW_OK;
}

/* Whether the entries that do not match can be left out of the block. */
static spw_status can_match(spw_worker *worker, bool are_few, spw_assembly *assembly, bool *can) {
  const spw_pass *pass = worker->pass;
  const spw_selection *selections = assembly->selections;
  if (pass->matching == SPW_MATCHES_IF_FINITE) {
    SPW_TRY(is_finite(worker, 0, &selections[0], can));
    return *can ? is_finite(worker, 1, &selections[1], can) : SPW_OK;
  }
  /* A worker that watches for the fill would stop at the first value computed alone. */
  if (!are_few || pass->dropping == SPW_WATCHES_FOR_FILL) {
    return SPW_OK;
  }
  char *alone = NULL;
  const int64_t count = selections[0].count + selections[1].count;
  SPW_TRY(compute_alone(worker, selections, &alone));
  if (pass->matching == SPW_MATCHES_IF_FILL) {
    return are_all_fill(worker, alone, count, can);
  }
  assembly->unmatched = (spw_unmatched){alone, count, .second = selections[0].count};
  *can = true;
  return SPW_OK;
}

spw_status spw_try_matching(spw_worker *worker, const spw_keys lists[2], spw_assembly *assembly,
                            bool *done) {
  const spw_pass *pass = worker->pass;
  const spw_selection *selections = assembly->selections;
  if (pass->matching == SPW_NEVER_MATCHES || selections[0].picks != NULL ||
      selections[1].picks != NULL) {
    return SPW_OK;
  }
  void *room[4];
  SPW_TRY(take_match_room(worker, lists, room));
  const bool are_few = spw_min(lists[0].count, lists[1].count) >= TRIED_KEYS / 2 &&
                       selections[0].shown == NULL && selections[1].shown == NULL &&
                       pass->kernels->match(&lists[0], &lists[1], TRIED_KEYS, room, room[3],
                                            worker->background) <= MOST_MATCHES;
  SPW_TRY(can_match(worker, are_few, assembly, done));
  return !*done    ? SPW_OK
         : are_few ? keep_few(worker, lists, room, assembly)
                   : keep_many(worker, lists, room[3], assembly);
}
