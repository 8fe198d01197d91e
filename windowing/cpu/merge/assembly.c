#include "windowing/cpu/merge/assembly.h"

#include "formats/borrow.h"
#include "src/arithmetic.h"
#include "windowing/cpu/apply/tiles.h"
#include "windowing/cpu/apply/values.h"
#include "windowing/cpu/merge/matching.h"
#include "windowing/cpu/select/alike.h"
#include "windowing/cpu/select/gather.h"
#include "windowing/cpu/select/selected_values.h"
#include "windowing/cpu/select/staging.h"
#include "windowing/cpu/simd/bits.h"

#include <string.h>

/* After a merge, spreads some operands' presence bits over the longer list of `count` keys.
 * `within` marks the keys of that list which came from these operands, or is NULL for all. */
static spw_status widen(spw_worker *worker, spw_selection *selections, int selection_count,
                        uint64_t *within, int64_t count) {
  for (int k = 0; within != NULL && k < selection_count; k++) {
    uint64_t *present = selections[k].present == NULL ? within : spw_take_bits(worker, count);
    if (present == NULL) {
      return SPW_ERROR_MEMORY;
    }
    if (present != within) {
      worker->pass->bytes->deposit(present, selections[k].present, within, count);
    }
    selections[k].present = present;
  }
  return SPW_OK;
}

/* The union of two lists, and which of its keys each holds: NULL for a list that holds all. */
static spw_status unite_lists(spw_worker *worker, const spw_keys lists[2], spw_keys *keys,
                              uint64_t *held[2]) {
  const spw_lane_kernels *kernels = worker->pass->kernels;
  const int64_t most = lists[0].count + lists[1].count;
  held[0] = spw_take_bits(worker, most);
  held[1] = spw_take_bits(worker, most);
  if (held[0] == NULL || held[1] == NULL) {
    return SPW_ERROR_MEMORY;
  }
  const int shorter = lists[1].count < lists[0].count;
  if (lists[0].count != lists[1].count &&
      kernels->is_subset(&lists[shorter], &lists[1 - shorter], held[shorter], worker->background)) {
    *keys = lists[1 - shorter];
    held[1 - shorter] = NULL;
    return SPW_OK;
  }
  *keys = (spw_keys){spw_arena_take(&worker->scratch, most, (size_t)worker->pass->key_bits / 8), 0,
                     lists->line_shift};
  if (keys->items == NULL) {
    return SPW_ERROR_MEMORY;
  }
  kernels->merge(&lists[0], &lists[1], keys, held[0], held[1], worker->background);
  return SPW_OK;
}

/* Merges the operands from `first` on pairwise, as a balanced tree. */
static spw_status unite(spw_worker *worker, const spw_block *block, spw_assembly *assembly,
                        int first, int count, spw_keys *keys) {
  const spw_pass *pass = worker->pass;
  spw_selection *selections = assembly->selections;
  if (count == 1) {
    return spw_selection_find(worker, first, block, &selections[first], keys);
  }
  const int half = count / 2;
  spw_keys lists[2];
  SPW_TRY(unite(worker, block, assembly, first, half, &lists[0]));
  SPW_TRY(unite(worker, block, assembly, first + half, count - half, &lists[1]));

  /* Windows on matrices from one mesh often have one pattern; others differ within a few keys. */
  if (lists[0].count == lists[1].count &&
      memcmp(lists[0].items, lists[1].items, (size_t)(lists->count * (pass->key_bits / 8))) == 0) {
    *keys = lists[0];
    return SPW_OK;
  }
  bool is_matched = false;
  SPW_TRY(spw_try_matching(worker, lists, assembly, &is_matched));
  if (is_matched) {
    *keys = assembly->pattern.keys;
    return SPW_OK;
  }
  uint64_t *held[2];
  SPW_TRY(unite_lists(worker, lists, keys, held));
  SPW_TRY(widen(worker, selections + first, half, held[0], keys->count));
  return widen(worker, selections + first + half, count - half, held[1], keys->count);
}

/* Short lines are staged faster than they are searched, even with nothing to merge. */
static bool is_read_in_place(const spw_pass *pass, const spw_block *block) {
  const spw_operand *first = pass->program->operands;
  return spw_keeps_indices(first) &&
         (pass->banded != NULL || !spw_axis_is_contiguous(&first->outer) ||
          !spw_has_short_lines(pass->context, first,
                               (double)spw_entries_in_lines(first, block->lines),
                               spw_span_length(block->lines)));
}

/* The pattern of the first operand alone. */
static spw_status select_first(spw_worker *worker, const spw_block *block, spw_assembly *assembly) {
  const spw_program *program = worker->pass->program;
  spw_selection *selection = assembly->selections;
  spw_pattern *pattern = &assembly->pattern;
  const spw_coverage coverage = spw_coverage_of(worker, program->operands, block);
  const bool is_whole = coverage == SPW_SHOWS_ALL && worker->pass->banded == NULL &&
                        spw_keeps_indices(program->operands) &&
                        spw_axis_is_contiguous(&program->operands->outer);
  if (coverage == SPW_SHOWS_NONE || (!is_whole && !is_read_in_place(worker->pass, block))) {
    SPW_TRY(spw_selection_stage(worker, 0, block, coverage, selection, &pattern->keys));
    pattern->count = pattern->keys.count;
    return SPW_OK;
  }
  SPW_TRY(is_whole ? spw_selection_of_lines(worker, program->operands, block->lines, selection)
                   : spw_selection_locate(worker, 0, block, selection));
  pattern->unmerged = selection;
  pattern->count = selection->count;
  pattern->is_unchecked = true;
  for (int k = 0; k < spw_merged_count(program); k++) {
    pattern->is_unchecked &= spw_borrow_is_in_place(program->operands[k].storage);
  }
  return SPW_OK;
}

static spw_status find_pattern(spw_worker *worker, const spw_block *block, spw_assembly *assembly) {
  const int merged = spw_merged_count(worker->pass->program);
  spw_pattern *pattern = &assembly->pattern;
  pattern->block = *block;
  if (merged == 1 || spw_block_is_alike(worker, block)) {
    SPW_TRY(select_first(worker, block, assembly));
    return merged > 1 ? spw_select_alike(worker, block, assembly->selections) : SPW_OK;
  }
  SPW_TRY(unite(worker, block, assembly, 0, merged, &pattern->keys));
  pattern->count = pattern->keys.count;
  return SPW_OK;
}

spw_status spw_assemble(spw_worker *worker, const spw_block *block, spw_assembly *assembly) {
  const spw_program *program = worker->pass->program;
  *assembly = (spw_assembly){.selections = spw_arena_take(&worker->scratch, program->operand_count,
                                                          sizeof(spw_selection))};
  spw_selection *selections = assembly->selections;
  SPW_TRY(selections != NULL ? find_pattern(worker, block, assembly) : SPW_ERROR_MEMORY);
  for (int k = spw_merged_count(program); k < program->operand_count; k++) {
    selections[k] = (spw_selection){0};
    SPW_TRY(spw_gather_values(worker, &program->operands[k], &assembly->pattern,
                              &selections[k].gathered));
  }
  assembly->count = assembly->stored = assembly->pattern.count;
  return SPW_OK;
}

spw_status spw_assembly_compute(spw_worker *worker, const spw_assembly *assembly, void *out,
                                bool streams) {
  spw_input inputs[SPW_MAX_VIEWS];
  for (int k = 0; k < worker->pass->program->operand_count; k++) {
    SPW_TRY(spw_selection_input(worker, k, &assembly->selections[k], &inputs[k]));
  }
  return spw_tiles_apply(worker, inputs, assembly->count, out, streams);
}

/* Where the last step is structurally present, among the 64 entries of one word. */
static uint64_t structure_at(const spw_program *program, const spw_assembly *assembly,
                             int64_t word) {
  uint64_t present[SPW_MAX_STEPS];
  uint64_t last = 0;
  for (int number = 0; number < program->step_count; number++) {
    const spw_step *step = &program->steps[number];
    const uint64_t *stored = assembly->selections[step->operand].present;
    last = present[number] = step->kind != SPW_STEP_LOAD ? spw_step_presence(step, present)
                             : stored != NULL            ? stored[word]
                                                         : UINT64_MAX;
  }
  return last & spw_low_bits(assembly->count - 64 * word);
}

spw_status spw_assembly_filter(spw_worker *worker, spw_assembly *assembly, void *values) {
  const spw_pass *pass = worker->pass;
  const spw_program *program = pass->program;
  const size_t size = spw_type_size(program->result.type);
  const int64_t count = assembly->count;
  uint64_t *kept = spw_take_bits(worker, count);
  if (kept == NULL) {
    return SPW_ERROR_MEMORY;
  }
  SPW_TRY(spw_assembly_compute(worker, assembly, values, false));
  for (int64_t word = 0; 64 * word < count; word++) {
    kept[word] = program->keep == SPW_KEEP_STRUCTURE ? structure_at(program, assembly, word) : 0;
  }
  kept[spw_divide_up(count, 64)] = 0; /* a line may end where this word starts */
  spw_values_mark_different(pass->context->isa, program->result.type, values, count,
                            &program->result.fill, kept);
  assembly->kept = kept;
  assembly->stored = pass->bytes->count_bits(kept, (spw_span){0, count});
  if (program->result.type == SPW_TYPE_BOOL && program->keep == SPW_KEEP_DIFFERENT) {
    memset(values, program->result.fill.b8 == 0, (size_t)assembly->stored);
  } else if (assembly->stored < count) {
    spw_values_compress(pass->context->isa, size, values, values, kept, count);
  }
  return SPW_OK;
}
