#include "windowing/cpu/select/staging.h"

#include "formats/borrow.h"
#include "src/arithmetic.h"
#include "windowing/cpu/select/field_keys.h"
#include "windowing/cpu/select/list_keys.h"
#include "windowing/cpu/select/selected_values.h"
#include "windowing/cpu/simd/bits.h"

#include <string.h>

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
      runs, count > 0 ? spw_join_segments(runs, count, (spw_located){keys->count, gaps, false}) : 0,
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
  uint64_t *kept = spw_take_bits(worker, given);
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
                      .run_count = backward ? lines : spw_join_segments(segments, lines, located),
                      .scanned = keys->count};
  return SPW_OK;
}

/* Whether to stage all entries of the block's lines, with no search for the window's bounds. Long
 * lines suit that only if the bounds hide nothing, and the places are too many to search for. */
static bool suits_whole_lines(const spw_pass *pass, const spw_operand *source,
                              const spw_block *block, bool shows_all) {
  if (pass->banded != NULL || !spw_reads_one_run(source)) {
    return false;
  }
  const int64_t lines = spw_span_length(block->lines);
  const int64_t entries = spw_span_length(spw_run_of_lines(source, block->lines));
  return shows_all ? entries / (lines * SPW_ENTRIES_PER_SEARCH) <= spw_span_length(block->places)
                   : spw_has_short_lines(pass->context, source, (double)entries, lines);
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
  const void *indices = NULL;
  SPW_TRY(spw_selection_join(worker, layout->indices, layout->entries,
                             (size_t)layout->index_bits / 8, selection, &indices));
  selection->shown = spw_take_bits(worker, keys->count);
  if (selection->shown == NULL) {
    return SPW_ERROR_MEMORY;
  }
  memset(selection->shown, 0, (size_t)spw_words_for(keys->count) * sizeof(uint64_t));
  /* The kernel marks numbers outside a range of unsigned ones. So give it the range that starts at
   * the span's end, and wraps around to its start. */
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
    SPW_TRY(spw_locate_block(worker, source, block,
                             shows_all ? (spw_span){0, source->storage->layout.width} : span,
                             &segments, &located));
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
