#include "windowing/cpu/select/list_lookup.h"

#include "src/memory.h"
#include "src/status.h"

#include <string.h>

/* Writes each item's place at its index. That is all it takes, unless an item repeats. */
static bool scatter_places(const spw_axis *listed, int32_t *places, int64_t buckets) {
  const int64_t *items = listed->list->items, lowest = listed->list->lowest, count = listed->count;
  memset(places, -1, (size_t)buckets * sizeof *places);
  for (int64_t k = 0; k < count; k++) {
    places[items[k] - lowest] = (int32_t)k;
  }
  int64_t distinct = listed->list->rising ? count : 0;
  for (int64_t bucket = 0; !listed->list->rising && bucket < buckets; bucket++) {
    distinct += places[bucket] >= 0;
  }
  return distinct == count;
}

spw_status spw_list_lookup_create(const spw_axis *listed, spw_list_lookup *lookup) {
  spw_inverse *inverse = &lookup->inverse;
  const int shift = spw_inverse_shift(listed);
  const int64_t buckets = ((listed->list->highest - listed->list->lowest) >> shift) + 1;
  int32_t *places = spw_allocate(buckets, sizeof *places);
  if (places == NULL) {
    return SPW_ERROR_MEMORY;
  }
  lookup->sieve = (spw_sieve){places, shift,
                              shift == 0 && listed->count <= buckets &&
                                  scatter_places(listed, places, buckets)};
  if (lookup->sieve.exact) {
    *inverse = (spw_inverse){.lowest = listed->list->lowest, .most_repeats = 1};
    return SPW_OK;
  }
  SPW_TRY(spw_inverse_create(listed, inverse));
  for (int64_t bucket = 0; bucket < buckets; bucket++) {
    const int32_t first = inverse->buckets[bucket];
    places[bucket] = inverse->places[first] | -(first == inverse->buckets[bucket + 1]);
  }
  lookup->is_sorted = true;
  for (int64_t k = 1; k < listed->count; k++) {
    lookup->is_sorted &= listed->list->items[k] >= listed->list->items[k - 1];
  }
  return SPW_OK;
}

void spw_list_lookup_destroy(spw_list_lookup *lookup) {
  spw_inverse_destroy(&lookup->inverse);
  spw_release(lookup->sieve.places);
}

int64_t spw_list_lookup_count(const spw_list_lookup *lookup, const spw_layout *layout,
                              spw_span entries) {
  const spw_inverse *inverse = &lookup->inverse;
  int64_t count = 0;
  for (int64_t k = entries.first; k < entries.end; k++) {
    const int64_t index = spw_index_at(layout, k);
    if (index >= inverse->lowest &&
        (index - inverse->lowest) >> inverse->shift < inverse->bucket_count) {
      count += spw_span_length(spw_inverse_find(inverse, index));
    }
  }
  return count;
}
