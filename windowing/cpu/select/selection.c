#include "windowing/cpu/select/selection.h"

#include "formats/borrow.h"
#include "src/arithmetic.h"
#include "windowing/cpu/select/field_keys.h"
#include "windowing/cpu/select/list_keys.h"
#include "windowing/cpu/select/selected_values.h"
#include "windowing/cpu/shortcuts.h"
#include "windowing/cpu/simd/bits.h"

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

/* A segment is the entries of one line that lie between the window's bounds. If most segments
 * touch, this joins them into runs, in place. Whole lines then make one run, whose values need no
 * copy.
 */
static int64_t join_segments(spw_span *segments, int64_t count, spw_located located) {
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

static spw_status locate_block(spw_worker *worker, const spw_operand *operand,
                               const spw_block *block, spw_span bounds, spw_span **segments,
                               spw_located *located) {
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
  SPW_TRY(locate_block(worker, source, block, spw_index_span(source, block->places), &segments,
                       &located));
  spw_span *runs = spw_arena_copy(&worker->scratch, segments, lines, sizeof *runs);
  if (runs == NULL) {
    return SPW_ERROR_MEMORY;
  }
  *selection = (spw_selection){runs, join_segments(runs, lines, located), located.entries,
                               .count = located.entries, .segments = segments};
  return SPW_OK;
}

static spw_status select_by_fields(spw_worker *worker, int operand, const spw_block *block,
                                   spw_span *segments, int64_t entries, spw_selection *selection,
                                   spw_keys *keys) {
  spw_span *runs = NULL;
  int64_t count = 0, gaps = 0;
  SPW_TRY(spw_stage_fields(worker, operand, block, segments, entries, keys, &runs, &count));
  for (int64_t k = 1; k < count; k++) {
    gaps += runs[k].first != runs[k - 1].end;
  }
  *selection = (spw_selection){
      runs, count > 0 ? join_segments(runs, count, (spw_located){keys->count, gaps, false}) : 0,
      keys->count, .count = keys->count};
  return SPW_OK;
}

/* For a few places in long lines: look each one up, and leave the rest of the line unread. */
static spw_status search_places(spw_worker *worker, const spw_operand *operand,
                                const spw_block *block, const spw_span *segments,
                                spw_selection *selection, spw_keys *keys) {
  const spw_pass *pass = worker->pass;
  const spw_layout *layout = &operand->storage->layout;
  const int64_t lines = spw_span_length(block->lines);
  const int64_t places = spw_span_length(block->places);
  spw_span *runs = spw_arena_take(&worker->scratch, lines * places, sizeof *runs);
  keys->items = spw_arena_take(&worker->scratch, lines * places, (size_t)pass->key_bits / 8);
  if (runs == NULL || keys->items == NULL) {
    return SPW_ERROR_MEMORY;
  }
  int64_t count = 0;
  for (int64_t line = 0; line < lines; line++) {
    const spw_span segment = segments[line];
    for (int64_t place = 0; segment.first < segment.end && place < places; place++) {
      const int64_t index = spw_axis_at(&operand->inner, block->places.first + place);
      const int64_t entry = spw_lower_bound(layout->indices, layout->index_bits, segment.first,
                                            segment.end - 1, index);
      runs[count] = (spw_span){entry, entry + 1};
      spw_index_set(keys->items, pass->key_bits, count, line << pass->line_shift | place << 1);
      count += spw_index_at(layout, entry) == index;
    }
  }
  *selection = (spw_selection){.runs = runs, .run_count = count, .scanned = count, .count = count};
  keys->count = count;
  return SPW_OK;
}

static spw_status pick_in_reverse(spw_worker *worker, int64_t count, void **picks) {
  const int bits = worker->pass->key_bits;
  void *reversed = *picks = spw_arena_take(&worker->scratch, count, (size_t)bits / 8);
  for (int64_t k = 0; reversed != NULL && k < count; k++) {
    spw_index_set(reversed, bits, k, count - 1 - k);
  }
  return reversed != NULL ? SPW_OK : SPW_ERROR_MEMORY;
}

/* Applies a step or a list to the keys between the window's bounds. */
static spw_status select_keys(spw_worker *worker, int operand, const spw_block *block,
                              int64_t origin, spw_selection *selection, spw_keys *keys) {
  const spw_pass *pass = worker->pass;
  const spw_axis *inner = &pass->program->operands[operand].inner;
  const int64_t given = keys->count;
  uint64_t *kept = spw_arena_take(&worker->scratch, spw_words_for(given), sizeof *kept);
  if (kept == NULL) {
    return SPW_ERROR_MEMORY;
  }
  kept[spw_divide_up(given, 64)] = 0;
  if (inner->list == NULL) {
    pass->kernels->select(keys, inner->step, spw_span_length(block->places), kept,
                          worker->background);
  } else {
    const spw_list_lookup *lookup = spw_pass_lookups(pass, operand);
    pass->kernels->sift(keys, &lookup->sieve, origin - lookup->inverse.lowest, block->places.first,
                        kept, worker->background);
  }
  spw_selection_narrow(pass, selection, kept, keys->count);
  return inner->list != NULL
             ? spw_keys_through_list(worker, operand, block, origin, keys, &selection->picks)
         : inner->step < 0 ? pick_in_reverse(worker, keys->count, &selection->picks)
                           : SPW_OK;
}

static void reverse_segments(spw_span *segments, int64_t count) {
  for (int64_t low = 0, high = count - 1; low < high; low++, high--) {
    const spw_span moved = segments[low];
    segments[low] = segments[high];
    segments[high] = moved;
  }
}

static spw_status stage_segments(spw_worker *worker, const spw_operand *source, spw_span *segments,
                                 int64_t lines, spw_located located, int64_t origin,
                                 spw_selection *selection, spw_keys *keys) {
  const spw_pass *pass = worker->pass;
  SPW_TRY(spw_check_block_size(located.entries));
  keys->count = located.entries;
  keys->items = spw_arena_take(&worker->scratch, keys->count, (size_t)pass->key_bits / 8);
  if (keys->items == NULL) {
    return SPW_ERROR_MEMORY;
  }
  /* To reverse each line, stage the lines from last to first, and then reverse everything. */
  const bool backward = source->inner.step < 0;
  if (backward) {
    reverse_segments(segments, lines);
  }
  pass->kernels->stage(&source->storage->layout, segments, lines, backward, origin, keys);
  *selection =
      (spw_selection){.runs = segments,
                      .run_count = backward ? lines : join_segments(segments, lines, located),
                      .scanned = keys->count};
  return SPW_OK;
}

/* Whether a block's entries are one run, which can be staged from the offsets alone. */
static bool reads_one_run(const spw_operand *operand) {
  return spw_axis_is_contiguous(&operand->outer) && operand->inner.step >= 0 &&
         operand->fields == NULL;
}

bool spw_has_short_lines(const spw_context *context, const spw_operand *operand, double entries,
                         int64_t lines) {
  const int longest = context->isa == SPW_ISA_PORTABLE ? SHORT_LINE_WITHOUT_SIMD : SHORT_LINE;
  return reads_one_run(operand) && entries < (double)lines * longest;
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

/* Even where the window's bounds hide nothing, a search for a few places in long lines is faster.
 */
static bool suits_whole_lines(const spw_pass *pass, const spw_operand *source,
                              const spw_block *block, bool shows_all) {
  if (pass->banded != NULL || !reads_one_run(source)) {
    return false;
  }
  const int64_t lines = spw_span_length(block->lines);
  const int64_t entries = spw_span_length(spw_run_of_lines(source, block->lines));
  return shows_all ? entries / (lines * SPW_ENTRIES_PER_SEARCH) <= spw_span_length(block->places)
                   : spw_has_short_lines(pass->context, source, (double)entries, lines);
}

spw_status spw_selection_of_lines(spw_worker *worker, const spw_operand *operand, spw_span lines,
                                  spw_selection *selection) {
  const spw_span run = spw_run_of_lines(operand, lines);
  *selection = (spw_selection){spw_arena_copy(&worker->scratch, &run, 1, sizeof run), 1,
                               spw_span_length(run), .count = spw_span_length(run)};
  return selection->runs != NULL ? SPW_OK : SPW_ERROR_MEMORY;
}

static spw_status stage_whole_lines(spw_worker *worker, const spw_operand *source, spw_span lines,
                                    int64_t origin, spw_selection *selection, spw_keys *keys) {
  const spw_pass *pass = worker->pass;
  SPW_TRY(spw_selection_of_lines(worker, source, lines, selection));
  SPW_TRY(spw_check_block_size(selection->count));
  keys->count = selection->count;
  keys->items = spw_arena_take(&worker->scratch, keys->count, (size_t)pass->key_bits / 8);
  if (keys->items == NULL) {
    return SPW_ERROR_MEMORY;
  }
  pass->kernels->stage_whole_lines(&source->storage->layout, spw_source_span(&source->outer, lines),
                                   origin, keys);
  return SPW_OK;
}

/* Drops the keys of whole lines whose index is not in `span`. */
static spw_status keep_within(spw_worker *worker, const spw_layout *layout, spw_span span,
                              spw_selection *selection, spw_keys *keys) {
  const spw_pass *pass = worker->pass;
  const int64_t words = spw_words_for(keys->count);
  const void *indices = NULL;
  SPW_TRY(spw_selection_join(worker, layout->indices, layout->entries,
                             (size_t)layout->index_bits / 8, selection, &indices));
  selection->shown = spw_arena_take(&worker->scratch, words, sizeof(uint64_t));
  if (selection->shown == NULL) {
    return SPW_ERROR_MEMORY;
  }
  memset(selection->shown, 0, (size_t)words * sizeof(uint64_t));
  /* To this test, the fill is every number from the span's end, around to its start. */
  const spw_fill_test outside = {UINT64_MAX, (uint64_t)span.end, ~(uint64_t)spw_span_length(span)};
  spw_lane_kernels_for(pass->context->isa, (size_t)layout->index_bits)
      ->mark_different(indices, keys->count, &outside, selection->shown);
  pass->kernels->compress(keys->items, keys->items, selection->shown, keys->count);
  keys->count = pass->bytes->count_bits(selection->shown, (spw_span){0, keys->count});
  return SPW_OK;
}

spw_status spw_selection_stage(spw_worker *worker, int operand, const spw_block *block,
                               spw_coverage coverage, spw_selection *selection, spw_keys *keys) {
  const spw_pass *pass = worker->pass;
  const spw_operand *source = &pass->program->operands[operand];
  const spw_span span = spw_index_span(source, block->places);
  *keys = (spw_keys){.line_shift = pass->line_shift};
  *selection = (spw_selection){0};
  const int64_t lines = spw_span_length(block->lines);
  if (coverage == SPW_SHOWS_NONE) {
    keys->items = spw_arena_take(&worker->scratch, 0, 1);
    return keys->items != NULL ? SPW_OK : SPW_ERROR_MEMORY;
  }
  const bool shows_all = coverage == SPW_SHOWS_ALL;
  if (suits_whole_lines(pass, source, block, shows_all)) {
    SPW_TRY(stage_whole_lines(worker, source, block->lines, span.first, selection, keys));
    SPW_TRY(shows_all ? SPW_OK
                      : keep_within(worker, &source->storage->layout, span, selection, keys));
  } else {
    spw_span *segments = NULL;
    spw_located located;
    SPW_TRY(locate_block(worker, source, block,
                         shows_all ? (spw_span){0, source->storage->layout.width} : span, &segments,
                         &located));
    if (source->fields != NULL) {
      return select_by_fields(worker, operand, block, segments, located.entries, selection, keys);
    }
    if (located.entries / (lines * SPW_ENTRIES_PER_SEARCH) > spw_span_length(block->places)) {
      return search_places(worker, source, block, segments, selection, keys);
    }
    SPW_TRY(stage_segments(worker, source, segments, lines, located, span.first, selection, keys));
  }
  if (spw_borrow_is_in_place(source->storage) &&
      !pass->kernels->keys_are_sound(keys, lines, spw_span_length(span), source->inner.step < 0)) {
    return spw_fail_changed_pattern();
  }
  if (!spw_axis_is_contiguous(&source->inner)) {
    SPW_TRY(select_keys(worker, operand, block, span.first, selection, keys));
  }
  selection->count = keys->count;
  return SPW_OK;
}

spw_status spw_selection_find(spw_worker *worker, int operand, const spw_block *block,
                              spw_selection *selection, spw_keys *keys) {
  const spw_coverage coverage =
      spw_coverage_of(worker, &worker->pass->program->operands[operand], block);
  return spw_selection_stage(worker, operand, block, coverage, selection, keys);
}
