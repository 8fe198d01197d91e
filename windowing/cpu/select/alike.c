#include "windowing/cpu/select/alike.h"

#include "src/arithmetic.h"

enum { SAMPLED_LINES = 4 };

static spw_shifted places_of(const spw_operand *operand, int64_t first_entry) {
  const spw_layout *layout = &operand->storage->layout;
  return (spw_shifted){(const char *)layout->indices + first_entry * (layout->index_bits / 8),
                       layout->index_bits, -operand->inner.start};
}

static const spw_lane_kernels *kernels_for(const spw_pass *pass, const spw_operand *operand) {
  return spw_lane_kernels_for(pass->context->isa, (size_t)operand->storage->layout.index_bits);
}

/* The tests that read no index: plain ranges, equal index widths and equal counts of entries. Under
 * a narrow window, the lines must also be short enough to be worth reading whole. */
static bool may_be_alike(const spw_program *program, const spw_block *block, int64_t *entries) {
  const spw_operand *first = program->operands;
  for (const spw_operand *own = first; own < first + spw_merged_count(program); own++) {
    if (!spw_keeps_indices(own) || !spw_axis_is_contiguous(&own->outer)) {
      return false;
    }
    const int64_t count = spw_span_length(spw_run_of_lines(own, block->lines));
    *entries = own == first ? count : *entries;
    if (count != *entries || own->storage->layout.index_bits != first->storage->layout.index_bits) {
      return false;
    }
  }
  return *entries > 0 && (2 * spw_span_length(block->places) > first->storage->layout.width ||
                          *entries <= SPW_LONGEST_LINE_READ * spw_span_length(block->lines));
}

static bool are_alike(const spw_pass *pass, const spw_block *block, spw_background *background) {
  const spw_operand *first = pass->program->operands;
  const spw_span lines = block->lines;
  int64_t entries = 0;
  bool alike = pass->banded == NULL && may_be_alike(pass->program, block, &entries);
  for (const spw_operand *own = first + 1; alike && own < first + spw_merged_count(pass->program);
       own++) {
    const spw_lane_kernels *kernels = kernels_for(pass, own);
    alike = kernels->are_equal(places_of(first, spw_run_of_lines(first, lines).first),
                               places_of(own, spw_run_of_lines(own, lines).first), entries,
                               background) &&
            kernels->are_equal(spw_line_ends(first, lines), spw_line_ends(own, lines),
                               spw_span_length(lines), background);
  }
  return alike;
}

bool spw_operands_seem_alike(const spw_pass *pass) {
  const spw_layout *result = &pass->program->result;
  const spw_block middle = {
      {result->lines / 2, spw_min(result->lines / 2 + SAMPLED_LINES, result->lines)},
      {0, result->width}};
  spw_background idle;
  spw_prefetch_clear(&idle);
  return are_alike(pass, &middle, &idle);
}

bool spw_block_is_alike(spw_worker *worker, const spw_block *block) {
  return are_alike(worker->pass, block, worker->background);
}

spw_status spw_select_alike(spw_worker *worker, const spw_block *block, spw_selection *selections) {
  const spw_program *program = worker->pass->program;
  const int64_t start = spw_run_of_lines(program->operands, block->lines).first;
  for (int k = 1; k < spw_merged_count(program); k++) {
    const int64_t shift = spw_run_of_lines(&program->operands[k], block->lines).first - start;
    selections[k] = *selections;
    if (shift != 0) {
      spw_span *runs = spw_arena_take(&worker->scratch, selections->run_count, sizeof *runs);
      SPW_TRY(runs != NULL ? SPW_OK : SPW_ERROR_MEMORY);
      spw_indices_copy(runs, 64, 0, selections->runs, 64, 0, 2 * selections->run_count, shift);
      selections[k].runs = runs;
    }
    selections[k].segments = NULL;
  }
  return SPW_OK;
}
