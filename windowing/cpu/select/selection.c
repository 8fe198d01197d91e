#include "windowing/cpu/select/selection.h"

#include "formats/borrow.h"
#include "src/arithmetic.h"
#include "windowing/cpu/shortcuts.h"

enum { SEGMENTS_PER_GAP = 3 };

/* The mean entries in a line up to which filtering it is faster than searching it, with vectors and
 * without. */
enum { SHORT_LINE = 32, SHORT_LINE_WITHOUT_SIMD = 4 };

spw_span spw_source_span(const spw_axis *axis, spw_span places) {
  if (spw_span_length(places) == axis->count) {
    return spw_axis_span(axis);
  }
  const int64_t first = spw_axis_at(axis, places.first);
  const int64_t last = spw_axis_at(axis, places.end - 1);
  return (spw_span){spw_min(first, last), spw_max(first, last) + 1};
}

spw_span spw_index_span(const spw_operand *operand, spw_span places) {
  const spw_fields *fields = operand->fields;
  if (fields == NULL) {
    return spw_source_span(&operand->inner, places);
  }
  const int64_t end =
      spw_min(spw_fields_number_from(fields, places.end), spw_axis_span(&operand->inner).end);
  return (spw_span){spw_min(spw_fields_number_from(fields, places.first), end), end};
}

static spw_located locate(const spw_context *context, const spw_operand *operand, spw_span lines,
                          spw_span inner, spw_span *segments) {
  const spw_layout *layout = &operand->storage->layout;
  return spw_lane_kernels_for(context->isa, (size_t)layout->index_bits)
      ->locate(layout, &operand->outer, lines, inner, segments);
}

spw_span spw_locate_line(const spw_context *context, const spw_operand *operand, int64_t line,
                         spw_span inner) {
  spw_span segment;
  locate(context, operand, (spw_span){line, line + 1}, inner, &segment);
  return segment;
}

spw_coverage spw_coverage_of(spw_worker *worker, const spw_operand *operand,
                             const spw_block *block) {
  const spw_layout *layout = &operand->storage->layout;
  const spw_span shown = spw_index_span(operand, block->places);
  if (spw_span_length(shown) == layout->width) {
    return SPW_SHOWS_ALL;
  }
  if (!spw_axis_is_contiguous(&operand->outer)) {
    return SPW_SHOWS_SOME;
  }
  const spw_span run = spw_run_of_lines(operand, block->lines);
  if (spw_span_length(run) > SPW_LONGEST_LINE_READ * spw_span_length(block->lines)) {
    return SPW_SHOWS_SOME;
  }
  return run.first == run.end
             ? SPW_SHOWS_NONE
             : spw_lane_kernels_for(worker->pass->context->isa, (size_t)layout->index_bits)
                   ->coverage(layout->indices, run, shown, worker->background);
}

int64_t spw_join_segments(spw_span *segments, int64_t count, spw_located located) {
  const int64_t gaps = located.gaps;
  if (2 * located.entries < count) { /* most are empty, and reading one would miss the cache */
    int64_t kept = 0;
    for (int64_t i = 0; i < count; i++) {
      segments[kept] = segments[i];
      kept += segments[i].first < segments[i].end;
    }
    return kept;
  }
  if (gaps > count / SEGMENTS_PER_GAP) {
    return count;
  }
  const int64_t end = segments[count - 1].end;
  int64_t last = 0;
  for (int64_t i = 1; last < gaps; i++) {
    if (segments[i].first != segments[i - 1].end) {
      segments[last++].end = segments[i - 1].end;
      segments[last].first = segments[i].first;
    }
  }
  segments[last].end = end;
  return last + 1;
}

/* Narrows each segment to the pass's band. */
static spw_located cut_to_band(const spw_pass *pass, const spw_operand *operand, spw_span lines,
                               spw_span *segments) {
  const spw_layout *layout = &operand->storage->layout;
  const spw_span band = pass->banded->band, inner = spw_axis_span(&operand->inner);
  spw_located located = {0};
  for (int64_t k = 0; k < spw_span_length(lines); k++) {
    spw_span *own = &segments[k];
    const int64_t diagonal = inner.first + lines.first + k; /* the index where place == line */
    if (diagonal + band.first > inner.first) {
      own->first = spw_lower_bound(layout->indices, layout->index_bits, own->first, own->end,
                                   diagonal + band.first);
    }
    if (diagonal + band.end < inner.end) {
      own->end = spw_lower_bound(layout->indices, layout->index_bits, own->first, own->end,
                                 diagonal + band.end);
    }
    located.entries += spw_span_length(*own);
    located.gaps += k > 0 && own->first != own[-1].end;
  }
  return located;
}

spw_status spw_locate_block(spw_worker *worker, const spw_operand *operand, const spw_block *block,
                            spw_span bounds, spw_span **segments, spw_located *located) {
  const spw_pass *pass = worker->pass;
  *segments = spw_arena_take(&worker->scratch, spw_span_length(block->lines), sizeof **segments);
  if (*segments == NULL) {
    return SPW_ERROR_MEMORY;
  }
  *located = locate(pass->context, operand, block->lines, bounds, *segments);
  if (located->bounds_cross) {
    return spw_fail_changed_pattern();
  }
  *located = pass->banded != NULL ? cut_to_band(pass, operand, block->lines, *segments) : *located;
  return SPW_OK;
}

spw_status spw_selection_locate(spw_worker *worker, int operand, const spw_block *block,
                                spw_selection *selection) {
  const int64_t lines = spw_span_length(block->lines);
  spw_span *segments = NULL;
  spw_located located;
  const spw_operand *source = &worker->pass->program->operands[operand];
  SPW_TRY(spw_locate_block(worker, source, block, spw_index_span(source, block->places), &segments,
                           &located));
  spw_span *runs = spw_arena_copy(&worker->scratch, segments, lines, sizeof *runs);
  if (runs == NULL) {
    return SPW_ERROR_MEMORY;
  }
  *selection = (spw_selection){runs, spw_join_segments(runs, lines, located), located.entries,
                               .count = located.entries, .segments = segments};
  return SPW_OK;
}

bool spw_has_short_lines(const spw_context *context, const spw_operand *operand, double entries,
                         int64_t lines) {
  const int longest = context->isa == SPW_ISA_PORTABLE ? SHORT_LINE_WITHOUT_SIMD : SHORT_LINE;
  return spw_reads_one_run(operand) && entries < (double)lines * longest;
}

int64_t spw_entries_in_lines(const spw_operand *operand, spw_span lines) {
  const spw_layout *layout = &operand->storage->layout;
  if (spw_axis_is_gapless(&operand->outer)) {
    const spw_span source = spw_source_span(&operand->outer, lines);
    return spw_offset_at(layout, source.end) - spw_offset_at(layout, source.first);
  }
  int64_t entries = 0;
  for (int64_t place = lines.first; place < lines.end; place++) {
    const int64_t line = spw_axis_at(&operand->outer, place);
    entries += spw_offset_at(layout, line + 1) - spw_offset_at(layout, line);
  }
  return entries;
}

spw_status spw_selection_of_lines(spw_worker *worker, const spw_operand *operand, spw_span lines,
                                  spw_selection *selection) {
  const spw_span run = spw_run_of_lines(operand, lines);
  *selection = (spw_selection){spw_arena_copy(&worker->scratch, &run, 1, sizeof run), 1,
                               spw_span_length(run), .count = spw_span_length(run)};
  return selection->runs != NULL ? SPW_OK : SPW_ERROR_MEMORY;
}
