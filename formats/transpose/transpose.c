/* CSR to CSC and back is a counting sort of the entries by index. This file chooses its passes.
 *
 * Sending each entry straight to its line is the least work. It suits a narrow matrix, and one
 * whose neighbouring lines have neighbouring indices, as in a mesh. Any other would miss the cache
 * at every store, so its entries first go to bands of lines, of which there are few. */
#include "formats/transpose/transpose.h"

#include "formats/transpose/sorting.h"
#include "src/arithmetic.h"
#include "src/cache_line.h"
#include "src/memory.h"
#include "src/status.h"
#include "src/team.h"

enum {
  MOST_LINES_IN_ONE_PASS = 12000,
  FEWEST_ENTRIES_IN_RUN = 8, /* that a thread writes to a line, or threads share cache lines */
  MOST_LINES_COUNTED = 1 << 16,
  ENTRIES_PER_COUNT = 8,
  ENTRIES_PER_BAND = 1 << 13,
  FEWEST_BANDS = 32,
  MOST_BANDS = 512,
  WIDEST_BAND_BITS = 16,
  PARTS_PER_THREAD = 4,
  SAMPLES = 16,
  TRIALS_PER_SAMPLE = 8,
};

static bool fits_cache(const spw_sorting *task) {
  const spw_layout *to = task->to;
  const int64_t entry_bytes = to->index_bits / 8 + (int64_t)spw_type_size(to->type);
  return 2 * to->entries * entry_bytes <= task->context->cache_bytes;
}

/* Whether most entries of a line go next to one of the line before, or both lines lie within
 * `reach` indices. */
static bool has_locality(const spw_layout *from, int64_t reach) {
  int64_t tried = 0, near = 0;
  for (int64_t sample = 0; from->lines > 1 && sample < SAMPLES; sample++) {
    const int64_t line =
        1 + (int64_t)((double)(from->lines - 1) * ((double)sample + 0.5) / SAMPLES);
    const int64_t before = spw_offset_at(from, line - 1), first = spw_offset_at(from, line);
    const int64_t end = spw_offset_at(from, line + 1);
    if (first == end) {
      continue;
    }
    const int64_t lowest = spw_min(spw_index_at(from, before), spw_index_at(from, first));
    const int64_t highest = spw_index_at(from, end - 1);
    const bool are_narrow =
        before < first && spw_max(highest, spw_index_at(from, first - 1)) - lowest < reach;
    for (int64_t k = first; k < end; k += 1 + (end - first) / TRIALS_PER_SAMPLE, tried++) {
      const int64_t index = spw_index_at(from, k);
      const int64_t nearest =
          spw_lower_bound(from->indices, from->index_bits, before, first, index - 1);
      near += are_narrow || (nearest < first && spw_index_at(from, nearest) <= index + 1);
    }
  }
  return 2 * near > tried;
}

/* Narrows a part's buckets, of one line each, to the span of its indices. */
static spw_status find_indices(void *shared, int64_t number) {
  const spw_sorting *task = shared;
  spw_sorting_part *part = &task->parts[number];
  const spw_layout from = *task->from;
  spw_span span = {from.width, 0};
  for (int64_t line = part->lines.first, unpolled = 0;
       line < part->lines.end && !spw_team_is_stopping_after(&unpolled, 1); line++) {
    const int64_t first = spw_offset_at(&from, line), end = spw_offset_at(&from, line + 1);
    if (first < end) {
      span.first = spw_min(span.first, spw_index_at(&from, first));
      span.end = spw_max(span.end, spw_index_at(&from, end - 1) + 1);
    }
  }
  part->buckets.numbers = (spw_span){spw_min(span.first, span.end), span.end};
  return SPW_OK;
}

/* Equal shares of the entries, cut again where they have more lines than a key has room for.
 * Lines with no entry need no part, nor its cursors. */
static spw_status cut_parts(spw_sorting *task, int64_t shares) {
  const spw_layout *from = task->from, *to = task->to;
  const int64_t most_lines = (to->index_bits == 32 ? INT32_MAX : INT64_MAX) >> task->shift;
  task->part_count = 0;
  spw_release(task->parts);
  task->parts = spw_allocate(shares + from->lines / most_lines, sizeof *task->parts);
  if (task->parts == NULL) {
    return SPW_ERROR_MEMORY;
  }
  const spw_buckets buckets = {.bits = to->index_bits,
                               .value_size = spw_type_size(to->type),
                               .numbers = {0, spw_band_count(task, task->counted_shift)},
                               .indices = to->indices,
                               .values = to->values,
                               .prefetches = !fits_cache(task)};
  for (int64_t share = 1, line = 0; share <= shares; share++) {
    for (const int64_t end = spw_first_line_of_part(from, share, shares); line < end;) {
      const spw_span lines = {line, line + spw_min(end - line, most_lines)};
      if (spw_offset_at(from, lines.first) < spw_offset_at(from, lines.end)) {
        task->parts[task->part_count++] = (spw_sorting_part){lines, buckets};
      }
      line = lines.end;
    }
  }
  return SPW_OK;
}

/* With a gap, so that no two threads share a cache line. */
static int64_t room_for_cursors(const spw_sorting_part *part) {
  return spw_span_length(part->buckets.numbers) + 2 * SPW_CACHE_LINE / (int64_t)sizeof(int32_t);
}

static int64_t count_cursors(const spw_sorting *task) {
  int64_t count = 0;
  for (int64_t number = 0; number < task->part_count; number++) {
    count += room_for_cursors(&task->parts[number]);
  }
  return count;
}

static spw_status choose_bands(spw_sorting *task) {
  const int64_t lines = task->to->lines, entries = task->to->entries;
  const int64_t bands = spw_clamp(entries / ENTRIES_PER_BAND,
                                  spw_max(FEWEST_BANDS, PARTS_PER_THREAD * task->team), MOST_BANDS);
  /* Spare parts let a thread that is ahead help out. */
  const int64_t shares = (int64_t)task->team * (fits_cache(task) ? 1 : PARTS_PER_THREAD);
  task->shift = (int)spw_clamp(spw_bits_below(lines / bands), 1, WIDEST_BAND_BITS);
  /* Counting by lines saves counting each band again, if the counts are few. */
  const bool counts_lines =
      lines <= MOST_LINES_COUNTED && shares * lines <= entries / ENTRIES_PER_COUNT;
  task->counted_shift = counts_lines ? 0 : task->shift;
  return cut_parts(task, shares);
}

static spw_status choose_passes(spw_sorting *task) {
  const int64_t lines = task->to->lines, entries = task->to->entries, team = task->team;
  if (lines <= MOST_LINES_IN_ONE_PASS &&
      (team == 1 || entries >= FEWEST_ENTRIES_IN_RUN * lines * team)) {
    return cut_parts(task, team);
  }
  if (!has_locality(task->from, spw_min(MOST_LINES_IN_ONE_PASS, lines / team))) {
    return choose_bands(task);
  }
  SPW_TRY(cut_parts(task, team));
  const int64_t most_cursors = spw_max(entries / 2, 3 * lines);
  if (count_cursors(task) > most_cursors) {
    SPW_TRY(spw_team_for_each(task->context, task->team, task->part_count, find_indices, task));
  }
  return count_cursors(task) <= most_cursors ? SPW_OK : choose_bands(task);
}

static spw_status run_stages(spw_sorting *task, void *cursors) {
  for (int64_t number = 0; number < task->part_count; number++) {
    task->parts[number].buckets.cursors = cursors;
    cursors =
        spw_index_address(cursors, task->to->index_bits, room_for_cursors(&task->parts[number]));
  }
  task->starts = task->counted_shift > 0 ? cursors : task->to->offsets;
  SPW_TRY(spw_count_parts(task));
  SPW_TRY(spw_touch_entries(task->context, task->team, task->to));
  SPW_TRY(spw_scatter_parts(task));
  return task->shift > 0 ? spw_sort_bands(task) : SPW_OK;
}

static spw_status sort_entries(spw_sorting *task) {
  SPW_TRY(choose_passes(task));
  const int64_t starts = task->counted_shift > 0 ? spw_band_count(task, task->shift) + 1 : 0;
  void *cursors = spw_allocate(count_cursors(task) + starts, (size_t)task->to->index_bits / 8);
  const spw_status status = cursors != NULL ? run_stages(task, cursors) : SPW_ERROR_MEMORY;
  spw_release(cursors);
  return status;
}

spw_status spw_storage_reorient(const spw_context *context, const spw_layout *source,
                                spw_storage **result) {
  const spw_layout layout = spw_layout_as(source, spw_format_transposed(source->format));
  spw_storage *created = NULL;
  SPW_TRY(spw_storage_create(context, &layout, &created));
  spw_sorting task = {.context = context,
                      .from = source,
                      .to = &created->layout,
                      .team = spw_context_team(context, source->entries + source->width / 4)};
  const spw_status status = sort_entries(&task);
  spw_release(task.parts);
  return spw_storage_finish(status, created, result);
}
