#include "windowing/cpu/endings/block_values.h"

#include "formats/borrow.h"
#include "formats/types.h"
#include "windowing/cpu/apply/dense_blocks.h"
#include "windowing/cpu/select/selected_values.h"

SPW_INLINE void spans_of_ends(int bits, spw_shifted ends, int64_t first, int64_t lines,
                              spw_span *spans) {
  const int64_t shift = ends.shift + first;
  for (int64_t line = 0; line < lines; first = spans[line++].end) {
    spans[line] = (spw_span){first, spw_index_get(ends.items, bits, line) + shift};
  }
}

/* Gives each line its span, from position `first` on. A dense block has no `pattern`. */
static spw_status split_lines(spw_worker *worker, spw_pattern *pattern, int64_t first,
                              spw_block_values *made) {
  const int64_t lines = spw_span_length(made->block.lines);
  const int64_t places = spw_span_length(made->block.places);
  spw_span *spans = spw_arena_take(&worker->scratch, lines, sizeof *spans);
  SPW_TRY(spans == NULL     ? SPW_ERROR_MEMORY
          : pattern != NULL ? spw_pattern_find_ends(worker, pattern)
                            : SPW_OK);
  if (pattern != NULL) {
    SPW_WITH_BITS(pattern->ends.bits, spans_of_ends, pattern->ends, first, lines, spans);
  }
  for (int64_t line = 0; pattern == NULL && line < lines; line++) {
    spans[line] = (spw_span){line * places, (line + 1) * places};
  }
  made->entries.spans = spans;
  made->entries.span_count = lines;
  return SPW_OK;
}

/* Borrowed indices become addresses, so they must lie in the window. */
static spw_status check_runs(spw_worker *worker, const spw_pattern *pattern) {
  const spw_operand *operand = worker->pass->program->operands;
  const spw_layout *layout = &operand->storage->layout;
  const spw_span shown = spw_index_span(operand, pattern->block.places);
  const spw_selection *selection = pattern->unmerged;
  const spw_lane_kernels *kernels =
      spw_lane_kernels_for(worker->pass->context->isa, (size_t)layout->index_bits);
  for (const spw_span *run = selection->runs; run < selection->runs + selection->run_count; run++) {
    if (kernels->coverage(layout->indices, *run, shown, worker->background) != SPW_SHOWS_ALL) {
      return spw_fail_changed_pattern();
    }
  }
  return SPW_OK;
}

/* For a program that only loads an operand, whose arrays the kernels then read where they are. */
static spw_status point_at_operand(spw_worker *worker, spw_pattern *pattern, bool by_line,
                                   spw_block_values *made) {
  const spw_operand *operand = worker->pass->program->operands;
  const spw_layout *layout = &operand->storage->layout;
  const spw_selection *selection = pattern->unmerged;
  made->entries = (spw_entries){layout->values,
                                {layout->indices, layout->index_bits, -operand->inner.start},
                                selection->runs,
                                selection->run_count};
  SPW_TRY(pattern->is_unchecked && !worker->pass->ignores_places ? check_runs(worker, pattern)
                                                                 : SPW_OK);
  if (!by_line) {
    return SPW_OK;
  }
  made->entries.spans = selection->segments;
  made->entries.span_count = spw_span_length(made->block.lines);
  return selection->segments != NULL ? SPW_OK
                                     : split_lines(worker, pattern, selection->runs->first, made);
}

spw_status spw_block_values_find(spw_worker *worker, spw_block block, spw_assembly *assembly,
                                 bool by_line, spw_block_values *made) {
  const spw_pass *pass = worker->pass;
  spw_pattern *pattern = assembly != NULL ? &assembly->pattern : NULL;
  made->block = block;
  const int64_t places = spw_span_length(made->block.places);
  made->count = pattern != NULL ? pattern->count : spw_span_length(made->block.lines) * places;
  const bool only_loads = pattern != NULL && pass->program->step_count == 1;
  if (only_loads && pattern->unmerged != NULL) {
    return point_at_operand(worker, pattern, by_line, made);
  }
  made->all = (spw_span){0, made->count};
  made->entries = (spw_entries){.spans = &made->all, .span_count = 1};
  SPW_TRY(by_line ? split_lines(worker, pattern, 0, made) : SPW_OK);
  if (pattern != NULL && !pass->ignores_places) {
    SPW_TRY(spw_pattern_find_places(worker, pattern));
    made->entries.places = pattern->places;
  }
  if (only_loads) {
    return spw_selection_values(worker, 0, assembly->selections, &made->entries.values);
  }
  char *values =
      spw_arena_take(&worker->scratch, made->count, spw_type_size(pass->program->result.type));
  made->entries.values = values;
  return values == NULL    ? SPW_ERROR_MEMORY
         : pattern == NULL ? spw_dense_block_compute(worker, &made->block, values, places)
                           : spw_assembly_compute(worker, assembly, values, false);
}
