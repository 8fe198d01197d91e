#include "windowing/cpu/feed.h"

#include "src/arithmetic.h"
#include "src/sort.h"
#include "src/specialise.h"

#include <string.h>

/* Positions in a block are 32 bits wide. Only a line that cannot be cut can get near that. */
enum { MOST_IN_A_BLOCK = INT32_MAX / 2 };

static spw_status check_block_size(int64_t entries) {
  return entries <= MOST_IN_A_BLOCK
             ? SPW_OK
             : SPW_FAIL(SPW_ERROR_LIMIT, "an unsorted index list meets more than 2^30 entries at "
                                         "once; sort the list, or take it in parts");
}

spw_span spw_source_span(const spw_axis *axis, spw_span places) {
  if (spw_span_length(places) == axis->count) {
    return spw_axis_span(axis);
  }
  const int64_t first = spw_axis_at(axis, places.first);
  const int64_t last = spw_axis_at(axis, places.end - 1);
  return (spw_span){spw_min(first, last), spw_max(first, last) + 1};
}

static void locate(const spw_context *context, const spw_operand *operand, spw_span lines,
                   spw_span inner, spw_span *segments) {
  const spw_arrays *arrays = &operand->matrix->arrays;
  spw_lane_kernels_for(context->isa, (size_t)arrays->index_bits)
      ->locate(arrays, &operand->outer, lines.first, spw_span_length(lines), inner, segments);
}

spw_span spw_locate_line(const spw_context *context, const spw_operand *operand, int64_t line,
                         spw_span inner) {
  spw_span segment;
  locate(context, operand, (spw_span){line, line + 1}, inner, &segment);
  return segment;
}

/* Joins segments that touch, in place. Whole lines then make one run, which needs no copy. */
static int64_t join_segments(spw_span *segments, int64_t count) {
  int64_t last = 0;
  int64_t first = segments[0].first;
  int64_t end = segments[0].end;
  for (int64_t i = 1; i < count; i++) {
    const spw_span next = segments[i];
    const bool apart = next.first != end;
    segments[last] = (spw_span){first, end};
    last += apart & (first != end);
    first = apart ? next.first : first;
    end = next.end;
  }
  segments[last] = (spw_span){first, end};
  return last + 1;
}

/* For a few places in long lines: look each one up, and leave the rest of the line unread. */
static spw_status search_places(spw_worker *worker, const spw_operand *operand,
                                const spw_block *block, const spw_span *segments, spw_feed *feed,
                                spw_keys *keys) {
  const spw_run *run = worker->run;
  const spw_arrays *arrays = &operand->matrix->arrays;
  const int64_t lines = spw_span_length(block->lines);
  const int64_t places = spw_span_length(block->places);
  spw_span *runs = spw_arena_take(&worker->scratch, lines * places, sizeof *runs);
  keys->items = spw_arena_take(&worker->scratch, lines * places, (size_t)run->key_bits / 8);
  if (runs == NULL || keys->items == NULL) {
    return SPW_ERROR_MEMORY;
  }
  int64_t count = 0;
  for (int64_t line = 0; line < lines; line++) {
    const spw_span segment = segments[line];
    for (int64_t place = 0; segment.first < segment.end && place < places; place++) {
      const int64_t index = spw_axis_at(&operand->inner, block->places.first + place);
      const int64_t entry = spw_lower_bound(arrays->indices, arrays->index_bits, segment.first,
                                            segment.end - 1, index);
      runs[count] = (spw_span){entry, entry + 1};
      spw_index_set(keys->items, run->key_bits, count, line << run->line_shift | place << 1);
      count += spw_index_at(arrays, entry) == index;
    }
  }
  *feed = (spw_feed){.runs = runs, .run_count = count, .scanned = count, .count = count};
  keys->count = count;
  return SPW_OK;
}

/* Staged keys, and how to read an index list's inverse with them. */
typedef struct listing {
  const spw_inverse *inverse;
  int64_t origin; /* of the keys' places, counted from the list's lowest item */
  int64_t first_place;
  spw_keys *keys;
} listing;

/* The positions in the inverse of the items equal to the one `offset` above the lowest. */
SPW_INLINE spw_span look_up(const spw_inverse *inverse, int64_t offset) {
  const int32_t *bucket = &inverse->buckets[offset >> inverse->shift];
  if (inverse->shift == 0) {
    return (spw_span){bucket[0], bucket[1]};
  }
  const int64_t item = inverse->lowest + offset;
  const int64_t first = spw_lower_bound(inverse->items, 64, bucket[0], bucket[1], item);
  return (spw_span){first, spw_lower_bound(inverse->items, 64, first, bucket[1], item + 1)};
}

/* Keeps the keys that the list shows, each with its first position in the inverse for a place. For
 * a rising list, that is its place. */
SPW_INLINE void keep_listed(int bits, const listing *list, void *restrict picks) {
  const spw_inverse inverse = *list->inverse;
  const int64_t place_mask = (INT64_C(1) << list->keys->line_shift) - 1;
  const int64_t count = list->keys->count;
  const int64_t origin = list->origin;
  const int64_t first_place = list->first_place;
  void *items = list->keys->items;
  int64_t kept = 0;
  for (int64_t k = 0; k < count; k++) {
    const int64_t key = spw_index_get(items, bits, k);
    const spw_span found = look_up(&inverse, origin + ((key & place_mask) >> 1));
    spw_index_set(items, bits, kept, (key & ~place_mask) + (found.first - first_place) * 2);
    spw_index_set(picks, bits, kept, k);
    kept += found.first < found.end;
  }
  list->keys->count = kept;
}

/* For a list in any order: gives each key its places, and sorts the block. With `pairs` NULL, it
 * only counts them. */
SPW_INLINE int64_t spread_listed(int bits, const listing *list, int64_t item_count,
                                 const void *picks, spw_pair *pairs) {
  const spw_inverse *inverse = list->inverse;
  const int64_t place_mask = (INT64_C(1) << list->keys->line_shift) - 1;
  int64_t count = 0;
  for (int64_t k = 0; k < list->keys->count; k++) {
    const int64_t key = spw_index_get(list->keys->items, bits, k);
    int64_t position = (key & place_mask) >> 1;
    do {
      if (pairs != NULL) {
        pairs[count] = (spw_pair){(key & ~place_mask) >> 1 | inverse->places[position],
                                  spw_index_get(picks, bits, k)};
      }
      count++;
      position++;
    } while (inverse->most_repeats > 1 && position < item_count &&
             inverse->items[position] == inverse->items[position - 1]);
  }
  return count;
}

static spw_status sort_listed(spw_worker *worker, const listing *list, int64_t item_count,
                              spw_feed *feed) {
  const int bits = worker->run->key_bits;
  spw_keys *keys = list->keys;
  const int64_t count = list->inverse->most_repeats == 1
                            ? keys->count
                            : SPW_WITH_BITS(bits, spread_listed, list, item_count, NULL, NULL);
  SPW_TRY(check_block_size(count));
  spw_pair *pairs = spw_arena_take(&worker->scratch, 2 * count, sizeof *pairs);
  void *items = spw_arena_take(&worker->scratch, count, (size_t)bits / 8);
  void *picks = spw_arena_take(&worker->scratch, count, (size_t)bits / 8);
  if (pairs == NULL || items == NULL || picks == NULL) {
    return SPW_ERROR_MEMORY;
  }
  (void)SPW_WITH_BITS(bits, spread_listed, list, item_count, feed->picks, pairs);
  const spw_pair *sorted = spw_sort_pairs(pairs, pairs + count, count);
  for (int64_t k = 0; k < count; k++) {
    spw_index_set(items, bits, k, sorted[k].key << 1);
    spw_index_set(picks, bits, k, sorted[k].payload);
  }
  keys->items = items;
  keys->count = count;
  feed->picks = picks;
  return SPW_OK;
}

static spw_status select_keys(spw_worker *worker, int operand, const spw_block *block,
                              int64_t origin, spw_feed *feed, spw_keys *keys) {
  const spw_run *run = worker->run;
  const spw_axis *inner = &run->program->operands[operand].inner;
  feed->picks = spw_arena_take(&worker->scratch, keys->count, (size_t)run->key_bits / 8);
  if (feed->picks == NULL) {
    return SPW_ERROR_MEMORY;
  }
  if (inner->list == NULL) {
    run->kernels->select(keys, inner->step, spw_span_length(block->places), feed->picks);
    return SPW_OK;
  }
  const listing list = {&run->inverses[operand], origin - inner->list->lowest, block->places.first,
                        keys};
  SPW_WITH_BITS(run->key_bits, keep_listed, &list, feed->picks);
  return inner->list->rising ? SPW_OK : sort_listed(worker, &list, inner->count, feed);
}

static void reverse_segments(spw_span *segments, int64_t count) {
  for (int64_t low = 0, high = count - 1; low < high; low++, high--) {
    const spw_span moved = segments[low];
    segments[low] = segments[high];
    segments[high] = moved;
  }
}

spw_status spw_feed_find(spw_worker *worker, int operand, const spw_block *block, spw_feed *feed,
                         spw_keys *keys) {
  const spw_run *run = worker->run;
  const spw_operand *source = &run->program->operands[operand];
  const spw_axis *inner = &source->inner;
  const int64_t lines = spw_span_length(block->lines);
  spw_span *segments = spw_arena_take(&worker->scratch, lines, sizeof *segments);
  if (segments == NULL) {
    return SPW_ERROR_MEMORY;
  }
  const spw_span span = spw_source_span(inner, block->places);
  locate(run->context, source, block->lines, span, segments);
  int64_t scanned = 0;
  for (int64_t i = 0; i < lines; i++) {
    scanned += spw_span_length(segments[i]);
  }
  *keys = (spw_keys){NULL, scanned, run->line_shift};
  if (scanned / (lines * SPW_ENTRIES_PER_SEARCH) > spw_span_length(block->places)) {
    return search_places(worker, source, block, segments, feed, keys);
  }
  SPW_TRY(check_block_size(scanned));
  keys->items = spw_arena_take(&worker->scratch, scanned, (size_t)run->key_bits / 8);
  if (keys->items == NULL) {
    return SPW_ERROR_MEMORY;
  }

  /* To reverse each line, stage the lines from last to first, and then reverse everything. */
  const bool backward = inner->step < 0;
  if (backward) {
    reverse_segments(segments, lines);
  }
  run->kernels->stage(&source->matrix->arrays, segments, lines, backward, span.first, keys);
  *feed =
      (spw_feed){.runs = segments, .run_count = join_segments(segments, lines), .scanned = scanned};
  if (!spw_axis_is_contiguous(inner)) {
    SPW_TRY(select_keys(worker, operand, block, span.first, feed, keys));
  }
  feed->count = keys->count;
  return SPW_OK;
}

SPW_INLINE void pick_values(size_t size, int bits, char *restrict to, const char *from,
                            const void *picks, int64_t count) {
  for (int64_t k = 0; k < count; k++) {
    memcpy(to + (size_t)k * size, from + (size_t)spw_index_get(picks, bits, k) * size, size);
  }
}

SPW_INLINE void pick_any_values(int bits, size_t size, char *to, const char *from,
                                const spw_feed *feed) {
  SPW_WITH_SIZE(size, pick_values, bits, to, from, feed->picks, feed->count);
}

spw_status spw_feed_values(spw_worker *worker, int operand, const spw_feed *feed,
                           const void **values) {
  const spw_run *run = worker->run;
  const spw_arrays *arrays = &run->program->operands[operand].matrix->arrays;
  const size_t size = spw_type_size(arrays->type);
  if (feed->run_count == 1 &&
      (arrays->entries - feed->runs[0].end) * (int64_t)size >= SPW_OVERRUN_BYTES) {
    *values = (const char *)arrays->values + (size_t)feed->runs[0].first * size;
  } else {
    void *joined = spw_arena_take(&worker->scratch, feed->scanned, size);
    if (joined == NULL) {
      return SPW_ERROR_MEMORY;
    }
    run->bytes->gather_runs(joined, arrays, size, feed->runs, feed->run_count);
    *values = joined;
  }
  if (feed->picks != NULL) {
    char *picked = spw_arena_take(&worker->scratch, feed->count, size);
    if (picked == NULL) {
      return SPW_ERROR_MEMORY;
    }
    SPW_WITH_BITS(run->key_bits, pick_any_values, size, picked, *values, feed);
    *values = picked;
  }
  return SPW_OK;
}
