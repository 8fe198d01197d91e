#include "windowing/expr/inverse.h"

#include "src/arithmetic.h"
#include "src/memory.h"
#include "src/sort.h"
#include "src/status.h"
#include "src/team.h"

enum { MOST_BUCKETS_PER_ITEM = 16, BUCKETS_ALWAYS_ALLOWED = 1024 };

int spw_inverse_shift(const spw_axis *listed) {
  const int64_t reach = listed->list->highest - listed->list->lowest;
  int shift = 0;
  while (reach >> shift > MOST_BUCKETS_PER_ITEM * listed->count + BUCKETS_ALWAYS_ALLOWED) {
    shift++;
  }
  return shift;
}

/* Leaves the end of bucket b in `buckets[b + offset]`. The offset is 0 or 1. */
static spw_status count_buckets(const spw_axis *listed, int offset, spw_inverse *inverse) {
  const int64_t *items = listed->list->items, count = listed->count, lowest = inverse->lowest;
  const int64_t bucket_count = inverse->bucket_count;
  const int shift = inverse->shift;
  int32_t *buckets = inverse->buckets = spw_allocate_zeroed(bucket_count + 1, sizeof *buckets);
  if (buckets == NULL) {
    return SPW_ERROR_MEMORY;
  }
  for (int64_t k = 0; k < count; k++) {
    buckets[((items[k] - lowest) >> shift) + offset]++;
  }
  int32_t total = 0;
  for (int64_t bucket = 0; bucket <= bucket_count; bucket++) {
    buckets[bucket] = total += buckets[bucket];
  }
  return spw_team_poll();
}

/* With a bucket for each index, counting them is half of a sort. Each bucket is then filled from
 * its end, which leaves its start. */
static spw_status sort_by_counting(const spw_axis *listed, spw_inverse *inverse) {
  SPW_TRY(count_buckets(listed, 0, inverse));
  const int64_t *items = listed->list->items, lowest = inverse->lowest;
  int32_t *buckets = inverse->buckets, *places = inverse->places;
  for (int64_t k = listed->count - 1; k >= 0; k--) {
    places[--buckets[items[k] - lowest]] = (int32_t)k;
  }
  for (int64_t k = 0; k < listed->count; k++) {
    inverse->items[k] = items[places[k]];
  }
  return spw_team_poll();
}

static spw_status sort_as_pairs(const spw_axis *listed, spw_inverse *inverse) {
  spw_pair *pairs = spw_allocate(2 * listed->count, sizeof *pairs);
  if (pairs == NULL) {
    return SPW_ERROR_MEMORY;
  }
  for (int64_t k = 0; k < listed->count; k++) {
    pairs[k] = (spw_pair){listed->list->items[k], k};
  }
  const spw_pair *sorted = spw_sort_pairs(pairs, pairs + listed->count, listed->count);
  for (int64_t k = 0; k < listed->count; k++) {
    inverse->items[k] = sorted[k].key;
    inverse->places[k] = (int32_t)sorted[k].payload;
  }
  spw_release(pairs);
  return spw_team_poll();
}

/* All but `most_repeats`, and perhaps the buckets. Destroy the inverse even on failure. */
static spw_status sort_items(const spw_axis *listed, spw_inverse *inverse) {
  const spw_item_list *list = listed->list;
  const int shift = spw_inverse_shift(listed);
  *inverse = (spw_inverse){list->lowest, ((list->highest - list->lowest) >> shift) + 1, shift,
                           .most_repeats = 1};
  inverse->items = spw_allocate(listed->count, sizeof *inverse->items);
  inverse->places = spw_allocate(listed->count, sizeof *inverse->places);
  if (inverse->items == NULL || inverse->places == NULL) {
    return SPW_ERROR_MEMORY;
  }
  if (!list->rising) {
    return shift == 0 ? sort_by_counting(listed, inverse) : sort_as_pairs(listed, inverse);
  }
  for (int64_t k = 0; k < listed->count; k++) {
    inverse->items[k] = list->items[k];
    inverse->places[k] = (int32_t)k;
  }
  return SPW_OK;
}

spw_status spw_inverse_create(const spw_axis *listed, spw_inverse *inverse) {
  spw_status status = sort_items(listed, inverse);
  if (status == SPW_OK && inverse->buckets == NULL) {
    status = count_buckets(listed, 1, inverse);
  }
  if (status != SPW_OK) {
    spw_inverse_destroy(inverse);
    return status;
  }
  /* Each step that finds an item `most` places back has found one more repeat than any so far. */
  int64_t most = 1;
  for (int64_t k = 1; !listed->list->rising && k < listed->count; k++) {
    if (inverse->items[k] == inverse->items[k - most]) {
      most++;
    }
  }
  inverse->most_repeats = (int32_t)most;
  return SPW_OK;
}

void spw_inverse_destroy(spw_inverse *inverse) {
  spw_release(inverse->buckets);
  spw_release(inverse->items);
  spw_release(inverse->places);
  *inverse = (spw_inverse){0};
}

/* Overwrites the sorted items. */
static spw_status keep_distinct(const spw_axis *listed, const spw_inverse *sorted,
                                spw_axis *distinct, int64_t *ranks) {
  int64_t *items = sorted->items, count = 0;
  for (int64_t k = 0, previous = -1; k < listed->count; k++) {
    count += items[k] != previous;
    items[count - 1] = previous = items[k];
    if (ranks != NULL) {
      ranks[sorted->places[k]] = count - 1;
    }
  }
  const spw_span span = spw_axis_span(listed);
  const bool has_gaps = count < span.end - span.first;
  return spw_axis_resolve(has_gaps ? spw_list(items, count) : spw_range(span.first, span.end),
                          span.end, spw_axis_name_of(1, 0), distinct);
}

spw_status spw_axis_distinct(const spw_axis *axis, spw_axis *distinct, int64_t *ranks) {
  const bool rises = spw_axis_rises(axis);
  if (!rises && axis->list != NULL) {
    spw_inverse sorted;
    spw_status status = sort_items(axis, &sorted);
    status = status == SPW_OK ? keep_distinct(axis, &sorted, distinct, ranks) : status;
    spw_inverse_destroy(&sorted);
    return status;
  }
  *distinct = rises ? spw_axis_retain(axis)
                    : (spw_axis){axis->count, spw_axis_span(axis).first, -axis->step, NULL};
  for (int64_t place = 0; ranks != NULL && place < axis->count; place++) {
    ranks[place] = rises ? place : axis->count - 1 - place;
  }
  return SPW_OK;
}
