#include "formats/transpose/sorting.h"
#include "src/arithmetic.h"
#include "src/memory.h"
#include "src/specialise.h"
#include "src/status.h"
#include "src/team.h"

#include <string.h>

enum { TILE = 512, FILLED_AT_ONCE = 16, GROUPS_PER_THREAD = 8 };

/* How far, in entries, prefetching stays ahead of the farthest store, and of a typical one at most.
 */
enum { FRONT_LEAD = 4096, LONGEST_LEAD = 1 << 18 };

/* ---- Tiles ---------------------------------------------------------------------------------- */

typedef union index_tile {
  int32_t narrow[TILE + FILLED_AT_ONCE];
  int64_t wide[TILE + FILLED_AT_ONCE];
} index_tile;

/* Arithmetic at the width of the indices, so that the loops below fill their vectors. */
SPW_INLINE int64_t field_of(int bits, int64_t index, int shift, int64_t mask) {
  return bits == 32 ? (int32_t)index >> shift & (int32_t)mask : index >> shift & mask;
}

SPW_INLINE void take_fields(int bits, index_tile *tile, const void *indices, int64_t count,
                            int shift, int64_t mask, int64_t added) {
  for (int64_t k = 0; k < count; k++) {
    spw_index_set(tile, bits, k,
                  field_of(bits, spw_index_get(indices, bits, k), shift, mask) + added);
  }
}

static void *value_at(const spw_layout *layout, int64_t entry) {
  return (char *)layout->values + (size_t)entry * spw_type_size(layout->type);
}

static const void *upcoming(const spw_layout *layout, int64_t entry) {
  return spw_index_address(layout->indices, layout->index_bits,
                           spw_min(entry + 2 * TILE, layout->entries));
}

/* Some of the source's indices at the result's width: in place, or else in `tile`. */
static const void *read_indices(const spw_sorting *task, int64_t first, int64_t count,
                                index_tile *tile) {
  const spw_layout *from = task->from;
  if (from->index_bits == task->to->index_bits) {
    return spw_index_address(from->indices, from->index_bits, first);
  }
  spw_indices_copy(tile, task->to->index_bits, 0, from->indices, from->index_bits, first, count, 0);
  return tile;
}

static const void *bands_of(int bits, int shift, const void *indices, int64_t count,
                            index_tile *tile) {
  if (shift == 0) {
    return indices;
  }
  SPW_WITH_BITS(bits, take_fields, tile, indices, count, shift, -1, 0);
  return tile;
}

/* ---- Counting ------------------------------------------------------------------------------- */

static spw_status count_part(void *shared, int64_t number) {
  const spw_sorting *task = shared;
  const spw_sorting_part *part = &task->parts[number];
  const spw_buckets *bands = &part->buckets;
  memset(bands->cursors, 0, (size_t)(spw_span_length(bands->numbers) * (bands->bits / 8)));
  const int64_t end = spw_offset_at(task->from, part->lines.end);
  for (int64_t first = spw_offset_at(task->from, part->lines.first), unpolled = 0;
       first < end && !spw_team_is_stopping_after(&unpolled, TILE); first += TILE) {
    const int64_t count = spw_min(TILE, end - first);
    index_tile indices, numbers;
    const void *read = read_indices(task, first, count, &indices);
    spw_buckets_count(
        bands,
        &(spw_scattered){count, bands_of(bands->bits, task->counted_shift, read, count, &numbers),
                         .upcoming = upcoming(task->from, first)});
  }
  return SPW_OK;
}

/* Adds the parts' counts up in `starts`, and leaves each part the sum over those before it. */
SPW_INLINE int64_t add_parts(int bits, const spw_sorting *task, spw_span range) {
  void *totals = task->starts;
  memset(spw_index_address(totals, bits, range.first), 0,
         (size_t)(spw_span_length(range) * (bits / 8)));
  int64_t sum = 0;
  for (int64_t number = 0; number < task->part_count; number++) {
    const spw_buckets bands = task->parts[number].buckets;
    const int64_t end = spw_min(range.end, bands.numbers.end);
    for (int64_t band = spw_max(range.first, bands.numbers.first); band < end; band++) {
      const int64_t before = spw_index_get(totals, bits, band);
      const int64_t count = spw_index_get(bands.cursors, bits, band - bands.numbers.first);
      spw_index_set(bands.cursors, bits, band - bands.numbers.first, before);
      spw_index_set(totals, bits, band, before + count);
      sum += count;
    }
  }
  return sum;
}

enum { SUMS_PER_ENTRY = 8 }; /* that take as long as merging one */

/* The bands in ranges, each of which one thread sums. */
typedef struct summing {
  const spw_sorting *task;
  int64_t band_count, range_length;
  int64_t *range_starts;
} summing;

static spw_span range_of(const summing *sums, int64_t number) {
  return (spw_span){number * sums->range_length,
                    spw_min((number + 1) * sums->range_length, sums->band_count)};
}

static spw_status add_range(void *shared, int64_t number) {
  const summing *sums = shared;
  sums->range_starts[number] =
      SPW_WITH_BITS(sums->task->to->index_bits, add_parts, sums->task, range_of(sums, number));
  return SPW_OK;
}

static spw_status start_range(void *shared, int64_t number) {
  const summing *sums = shared;
  const spw_span range = range_of(sums, number);
  const int bits = sums->task->to->index_bits;
  (void)spw_counts_to_starts(spw_index_address(sums->task->starts, bits, range.first), bits,
                             spw_span_length(range), sums->range_starts[number]);
  return SPW_OK;
}

spw_status spw_count_parts(spw_sorting *task) {
  const spw_context *context = task->context;
  SPW_TRY(spw_team_for_each(context, task->team, task->part_count, count_part, task));
  const int64_t bands = spw_band_count(task, task->counted_shift);
  const int team = spw_context_team(context, bands * (task->part_count + 2) / SUMS_PER_ENTRY);
  summing sums = {task, bands, spw_clamp(spw_divide_up(bands, team), 1, SPW_ENTRIES_PER_POLL),
                  NULL};
  const int64_t ranges = spw_divide_up(bands, sums.range_length);
  sums.range_starts = spw_allocate(ranges, sizeof *sums.range_starts);
  spw_status status = sums.range_starts != NULL
                          ? spw_team_for_each(context, team, ranges, add_range, &sums)
                          : SPW_ERROR_MEMORY;
  if (status == SPW_OK) {
    spw_index_set(task->starts, task->to->index_bits, bands,
                  spw_counts_to_starts(sums.range_starts, 64, ranges, 0));
    status = spw_team_for_each(context, team, ranges, start_range, &sums);
  }
  spw_release(sums.range_starts);
  return status;
}

/* ---- To the bands --------------------------------------------------------------------------- */

SPW_INLINE void fill_once(int bits, index_tile *tile, int64_t position, int64_t key) {
  for (int i = 0; i < FILLED_AT_ONCE; i++) {
    spw_index_set(tile, bits, position + i, key);
  }
}

/* Writes a key for each of a tile of entries from `first` on, and returns their count. They lie in
 * `lines`, whose `key` rises by `step` a line, and `lines->first` becomes the last one's line. The
 * next line overwrites what a line writes in excess, so a short one needs no loop. */
SPW_INLINE int64_t write_keys(int offset_bits, int bits, const void *offsets, spw_span *lines,
                              int64_t first, int64_t key, int64_t step, index_tile *tile) {
  const int64_t last_line = lines->end - 1;
  for (int64_t line = lines->first, count = 0;; line++, key += step) {
    const int64_t end = spw_index_get(offsets, offset_bits, line + 1) - first;
    fill_once(bits, tile, count, key);
    if (end > count + FILLED_AT_ONCE) {
      while ((count += FILLED_AT_ONCE) < spw_min(end, TILE)) {
        fill_once(bits, tile, count, key);
      }
    }
    count = end;
    if (end >= TILE || line == last_line) {
      lines->first = line;
      return spw_min(end, TILE);
    }
  }
}

static int64_t start_of_band(const spw_sorting *task, int64_t band) {
  return spw_index_get(task->starts, task->to->index_bits,
                       spw_min(band << (task->shift - task->counted_shift),
                               spw_band_count(task, task->counted_shift)));
}

/* Turns the counts of the parts before into a cursor for each band. */
SPW_INLINE void place_cursors(int bits, const spw_sorting *task, spw_buckets part) {
  const int64_t counted = spw_span_length(part.numbers);
  const int shift = task->shift - task->counted_shift;
  const void *starts = spw_index_address(task->starts, bits, part.numbers.first);
  for (int64_t k = 0; shift == 0 && k < counted; k++) {
    spw_index_set(part.cursors, bits, k,
                  spw_index_get(part.cursors, bits, k) + spw_index_get(starts, bits, k));
  }
  for (int64_t band = 0, line = 0; shift > 0 && line < counted; band++) {
    int64_t cursor = start_of_band(task, band);
    for (const int64_t end = spw_min((band + 1) << shift, counted); line < end; line++) {
      cursor += spw_index_get(part.cursors, bits, line);
    }
    spw_index_set(part.cursors, bits, band, cursor);
  }
}

static int64_t cursor_of(const spw_sorting *task, const spw_buckets *lines, int64_t entry) {
  return spw_index_get(lines->cursors, lines->bits,
                       spw_index_at(task->from, entry) - lines->numbers.first);
}

/* In one pass over a mesh, the result fills from one end, and the first store to each of its lines
 * would wait for memory. So a front of prefetches moves ahead of the stores of the source's `line`.
 */
static int64_t move_front(const spw_sorting *task, const spw_buckets *lines, int64_t line,
                          int64_t front) {
  const int64_t first = spw_offset_at(task->from, line), end = spw_offset_at(task->from, line + 1);
  if (first == end) {
    return front;
  }
  return spw_min(spw_max(front, cursor_of(task, lines, end - 1) + FRONT_LEAD),
                 cursor_of(task, lines, first + (end - first) / 2) + LONGEST_LEAD);
}

SPW_INLINE void scatter_entries(int bits, const spw_sorting *task, const spw_sorting_part *part) {
  const spw_buckets bands = part->buckets;
  place_cursors(bits, task, bands);
  int64_t front = 0;
  const int shift = task->shift;
  const int64_t base = shift > 0 ? part->lines.first : 0, in_band = (INT64_C(1) << shift) - 1;
  const spw_layout *from = task->from;
  const int64_t end = spw_offset_at(from, part->lines.end);
  spw_span lines = part->lines;
  for (int64_t first = spw_offset_at(from, lines.first), count = 0, unpolled = 0;
       first < end && !spw_team_is_stopping_after(&unpolled, TILE); first += count) {
    index_tile converted, numbers, keys;
    lines.end = spw_min(lines.first + TILE, part->lines.end); /* there may be many empty ones */
    count = SPW_WITH_BITS(from->index_bits, write_keys, bits, from->offsets, &lines, first,
                          (lines.first - base) << shift, in_band + 1, &keys);
    const void *indices = read_indices(task, first, count, &converted);
    for (int64_t k = 0; shift > 0 && k < count; k++) {
      spw_index_set(&keys, bits, k,
                    spw_index_get(&keys, bits, k) |
                        field_of(bits, spw_index_get(indices, bits, k), 0, in_band));
    }
    front =
        shift == 0 && bands.prefetches ? move_front(task, &bands, lines.first, front + count) : 0;
    spw_buckets_append(
        &bands, &(spw_scattered){count, bands_of(bits, shift, indices, count, &numbers), &keys,
                                 value_at(task->from, first), upcoming(task->from, first), front});
  }
}

static spw_status scatter_part(void *shared, int64_t number) {
  const spw_sorting *task = shared;
  SPW_WITH_BITS(task->to->index_bits, scatter_entries, task, &task->parts[number]);
  return SPW_OK;
}

spw_status spw_scatter_parts(spw_sorting *task) {
  return spw_team_for_each(task->context, task->team, task->part_count, scatter_part, task);
}

/* ---- Within a band -------------------------------------------------------------------------- */

static spw_span entries_of_band(const spw_sorting *task, int64_t band) {
  return (spw_span){start_of_band(task, band), start_of_band(task, band + 1)};
}

/* Sets the cursors of `lines` to where each line of the band starts within it. */
SPW_INLINE void find_lines(int bits, const spw_sorting *task, int64_t band, spw_buckets lines) {
  const spw_layout *to = task->to;
  const spw_span entries = entries_of_band(task, band);
  const int64_t first_line = band << task->shift, in_band = lines.numbers.end - 1;
  const int64_t line_count = spw_min(to->lines - first_line, in_band + 1);
  if (task->counted_shift == 0) {
    spw_indices_copy(lines.cursors, bits, 0, to->offsets, bits, first_line, line_count,
                     -entries.first);
    return;
  }
  memset(lines.cursors, 0, (size_t)(line_count * (bits / 8)));
  for (int64_t first = entries.first, unpolled = 0;
       first < entries.end && !spw_team_is_stopping_after(&unpolled, TILE); first += TILE) {
    const int64_t count = spw_min(TILE, entries.end - first);
    index_tile numbers;
    take_fields(bits, &numbers, spw_index_address(to->indices, bits, first), count, 0, in_band, 0);
    spw_buckets_count(&lines, &(spw_scattered){count, &numbers, .upcoming = upcoming(to, first)});
  }
  (void)spw_counts_to_starts(lines.cursors, bits, line_count, 0);
  spw_indices_copy(to->offsets, bits, first_line, lines.cursors, bits, 0, line_count,
                   entries.first);
}

/* Sorts the band into the arrays of `lines`, and copies it back. */
SPW_INLINE void sort_band(int bits, const spw_sorting *task, int64_t band, spw_buckets lines) {
  const spw_layout *to = task->to;
  const spw_span entries = entries_of_band(task, band);
  const int64_t in_band = lines.numbers.end - 1;
  find_lines(bits, task, band, lines);
  if (spw_team_is_stopping()) {
    return;
  }
  int64_t unpolled = 0;
  /* A part's cursor has stopped at the end of its entries in the band. */
  const spw_sorting_part *part = task->parts;
  for (int64_t first = entries.first, count = 0; first < entries.end; first += count) {
    while (spw_index_get(part->buckets.cursors, bits, band) == first) {
      part++;
    }
    count = spw_min(TILE, spw_index_get(part->buckets.cursors, bits, band) - first);
    if (spw_team_is_stopping_after(&unpolled, count)) {
      return;
    }
    index_tile numbers, indices;
    const void *keys = spw_index_address(to->indices, bits, first);
    take_fields(bits, &numbers, keys, count, 0, in_band, 0);
    take_fields(bits, &indices, keys, count, task->shift, -1, part->lines.first);
    spw_buckets_append(
        &lines, &(spw_scattered){count, &numbers, &indices, value_at(to, first),
                                 .upcoming = upcoming(to, first + spw_span_length(entries))});
  }
  const size_t count = (size_t)spw_span_length(entries);
  memcpy(spw_index_address(to->indices, bits, entries.first), lines.indices, count * (bits / 8));
  memcpy(value_at(to, entries.first), lines.values, count * lines.value_size);
}

static int64_t bands_per_group(const spw_sorting *task) {
  return spw_divide_up(spw_band_count(task, task->shift), (int64_t)task->team * GROUPS_PER_THREAD);
}

/* A group of bands shares one scratch array, which so stays in the cache. */
static spw_status sort_group(void *shared, int64_t group) {
  const spw_sorting *task = shared;
  const int64_t first = group * bands_per_group(task);
  const int64_t end = spw_min(first + bands_per_group(task), spw_band_count(task, task->shift));
  int64_t most = 0;
  for (int64_t band = first; band < end; band++) {
    most = spw_max(most, spw_span_length(entries_of_band(task, band)));
  }
  const int bits = task->to->index_bits;
  const int64_t line_count = INT64_C(1) << task->shift;
  const size_t size = spw_type_size(task->to->type);
  char *scratch = spw_allocate((line_count + most) * (bits / 8) + most * (int64_t)size, 1);
  if (scratch == NULL) {
    return SPW_ERROR_MEMORY;
  }
  const spw_buckets lines = {.bits = bits,
                             .value_size = size,
                             .numbers = {0, line_count},
                             .cursors = scratch,
                             .indices = spw_index_address(scratch, bits, line_count),
                             .values = spw_index_address(scratch, bits, line_count + most)};
  for (int64_t band = first; band < end && !spw_team_is_stopping(); band++) {
    SPW_WITH_BITS(bits, sort_band, task, band, lines);
  }
  spw_release(scratch);
  return SPW_OK;
}

spw_status spw_sort_bands(spw_sorting *task) {
  const spw_layout *to = task->to;
  spw_index_set(to->offsets, to->index_bits, to->lines, to->entries);
  return spw_team_for_each(task->context, task->team,
                           spw_divide_up(spw_band_count(task, task->shift), bands_per_group(task)),
                           sort_group, task);
}
