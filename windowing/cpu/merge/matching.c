#include "windowing/cpu/merge/matching.h"

#include "formats/types.h"
#include "src/arithmetic.h"
#include "windowing/cpu/apply/values.h"
#include "windowing/cpu/select/selected_values.h"
#include "windowing/cpu/simd/bits.h"

#include <string.h>

/* A block is matched if at most MOST_MATCHES of its first TRIED_KEYS keys are in both operands.
 * Each block decides from its own keys, so that the bits of a sum do not depend on the team. */
enum { TRIED_KEYS = 128, MOST_MATCHES = 12 };

bool spw_may_match(const spw_pass *pass) {
  const spw_program *program = pass->program;
  if (program->operand_count != 2 || program->gathered_count != 0) {
    return false;
  }
  for (int number = 0; number < program->step_count; number++) {
    if (program->steps[number].checks_exponent) {
      return false; /* which may fail for an operand alone, and not for the pair */
    }
  }
  return pass->folds_whole || (spw_present_alone(program) == 0 &&
                               (pass->reduces || program->keep == SPW_KEEP_DIFFERENT));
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
  uint64_t *differ = spw_arena_take(&worker->scratch, spw_words_for(count), sizeof *differ);
  if (differ == NULL) {
    return SPW_ERROR_MEMORY;
  }
  memset(differ, 0, (size_t)spw_words_for(count) * sizeof *differ);
  spw_values_mark_different(pass->context->isa, pass->program->result.type, values, count,
                            &pass->program->result.fill, differ);
  *are = pass->bytes->count_bits(differ, (spw_span){0, count}) == 0;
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

spw_status spw_try_matching(spw_worker *worker, const spw_keys *left, const spw_keys *right,
                            spw_assembly *assembly, bool *done) {
  const spw_pass *pass = worker->pass;
  spw_selection *selections = assembly->selections;
  const int64_t most = spw_min(left->count, right->count), count = left->count + right->count;
  if (most < TRIED_KEYS / 2 || !spw_shows_its_runs(&selections[0]) ||
      !spw_shows_its_runs(&selections[1])) {
    return SPW_OK;
  }
  void *arrays[3]; /* the matches' positions in each operand, and their keys */
  for (int k = 0; k < 3; k++) {
    arrays[k] = spw_arena_take(&worker->scratch, most, (size_t)pass->key_bits / 8);
    SPW_TRY(arrays[k] != NULL ? SPW_OK : SPW_ERROR_MEMORY);
  }
  void *spare = spw_arena_take(&worker->scratch, count, sizeof(int64_t));
  SPW_TRY(spare != NULL ? SPW_OK : SPW_ERROR_MEMORY);
  if (pass->kernels->match(left, right, TRIED_KEYS, arrays, spare, worker->background) >
      MOST_MATCHES) {
    return SPW_OK;
  }
  char *alone = NULL;
  SPW_TRY(compute_alone(worker, selections, &alone));
  /* Any other ending leaves the unmatched entries out, so they must all give the fill. That is
   * checked, because an infinity times an unstored zero does not. */
  *done = pass->folds_whole;
  SPW_TRY(*done ? SPW_OK : are_all_fill(worker, alone, count, done));
  if (!*done) {
    return SPW_OK;
  }
  const int64_t matches =
      pass->kernels->match(left, right, INT64_MAX, arrays, spare, worker->background);
  assembly->pattern.keys = (spw_keys){arrays[2], matches, left->line_shift};
  assembly->unmatched = (spw_unmatched){alone, count, left->count, {arrays[0], arrays[1]}};
  for (int k = 0; k < 2; k++) {
    SPW_TRY(select_only(worker, arrays[k], matches, &selections[k]));
  }
  return SPW_OK;
}
