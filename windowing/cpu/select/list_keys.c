#include "windowing/cpu/select/list_keys.h"

#include "src/arithmetic.h"
#include "src/sort.h"

enum { PLACES_AT_ONCE = 3 };

/* About the cycles that each way of sorting takes. */
enum { RADIX_PER_KEY = 30, BITMAP_PER_KEY = 5, BITMAP_PER_WORD = 2, COMPARISONS_PER_CYCLE = 12 };

/* Keys that have passed the sieve. */
typedef struct candidates {
  const spw_list_lookup *lookup;
  const spw_keys *keys;
  int64_t origin, first_place;
} candidates;

/* In a sorted list an item's places are consecutive, so the new keys need no sorting. */
SPW_INLINE void repeat_keys(int bits, const candidates *sifted, void *restrict items,
                            void *restrict picks) {
  const spw_keys keys = *sifted->keys;
  const int64_t place_mask = (INT64_C(1) << keys.line_shift) - 1;
  for (int64_t k = 0, count = 0; k < keys.count; k++) {
    const int64_t key = spw_index_get(keys.items, bits, k);
    const spw_span places =
        spw_inverse_find(&sifted->lookup->inverse, sifted->origin + ((key & place_mask) >> 1));
    const int64_t first_key = (key & ~place_mask) + 2 * (places.first - sifted->first_place);
    for (int64_t i = 0; i < spw_span_length(places); i++) {
      spw_index_set(items, bits, count + i, first_key + 2 * i);
      spw_index_set(picks, bits, count + i, k);
    }
    count += spw_span_length(places);
  }
}

/* Pairs each key's places with its position. With `pairs` NULL, it only counts them.
 * How often an index repeats cannot be predicted, so the first places are written whether they are
 * wanted or not, and the next key's overwrite the excess. */
SPW_INLINE int64_t spread(int bits, const candidates *given, spw_pair *restrict pairs) {
  const candidates sifted = *given;
  const spw_keys keys = *sifted.keys;
  const spw_inverse inverse = sifted.lookup->inverse;
  const int64_t place_mask = (INT64_C(1) << keys.line_shift) - 1;
  const bool exact = sifted.lookup->sieve.exact;
  const int64_t last_item = exact ? 0 : inverse.buckets[inverse.bucket_count] - 1;
  int64_t count = 0;
  for (int64_t k = 0; k < keys.count; k++) {
    const int64_t key = spw_index_get(keys.items, bits, k);
    if (exact && pairs != NULL) {
      pairs[count++] = (spw_pair){key >> 1, k};
      continue;
    }
    const spw_span items = spw_inverse_find(&inverse, sifted.origin + ((key & place_mask) >> 1));
    const int64_t line = ((key & ~place_mask) >> 1) - sifted.first_place;
    for (int64_t done = 0; pairs != NULL && done < spw_span_length(items); done += PLACES_AT_ONCE) {
      for (int64_t i = done; i < done + PLACES_AT_ONCE; i++) {
        pairs[count + i] =
            (spw_pair){line + inverse.places[spw_min(items.first + i, last_item)], k};
      }
    }
    count += spw_span_length(items);
  }
  return count;
}

SPW_INLINE void unpair(int bits, const spw_pair *pairs, int64_t count, void *items, void *picks) {
  for (int64_t k = 0; k < count; k++) {
    spw_index_set(items, bits, k, pairs[k].key << 1);
    spw_index_set(picks, bits, k, pairs[k].payload);
  }
}

/* Sets the length beyond which a line is faster to sort with a bitmap than by comparing. Returns
 * about the cycles that all lines will take. */
static int64_t plan_sort(const spw_pass *pass, spw_line_sort *sort) {
  const int64_t per_cycle =
      pass->context->isa != SPW_ISA_PORTABLE ? COMPARISONS_PER_CYCLE * 32 / pass->key_bits : 1;
  int64_t cycles = 0;
  sort->longest_compared = INT64_MAX;
  for (int64_t line = 0, first = 0; line < sort->lines; line++) {
    const int64_t length = spw_index_get(sort->ends, pass->key_bits, line) - first;
    const int64_t by_bitmap =
        per_cycle *
        (BITMAP_PER_KEY * length + BITMAP_PER_WORD * spw_min(sort->bitmap_words, INT32_MAX));
    if (length * length > by_bitmap) {
      sort->longest_compared = spw_min(sort->longest_compared, length - 1);
    }
    cycles += spw_min(length * length, by_bitmap);
    first += length;
  }
  return cycles / per_cycle;
}

/* Sorts keys that all differ, line by line. It is `done` unless one radix sort of the block would
 * be faster. Nothing interrupts it, so it is not for a very large block. */
static spw_status try_sorting_lines(spw_worker *worker, const spw_block *block, spw_keys *keys,
                                    void **picks, bool *done) {
  const spw_pass *pass = worker->pass;
  const size_t size = (size_t)pass->key_bits / 8;
  const int64_t lines = spw_span_length(block->lines);
  spw_line_sort sort = {spw_arena_take(&worker->scratch, lines, size),
                        lines,
                        spw_arena_take(&worker->scratch, keys->count, size),
                        spw_arena_take(&worker->scratch, keys->count, size),
                        spw_arena_take(&worker->scratch, spw_max(keys->count, lines), size),
                        .bitmap_words = spw_divide_up(spw_span_length(block->places), 64)};
  if (sort.ends == NULL || sort.keys == NULL || sort.picks == NULL || sort.ranks == NULL) {
    return SPW_ERROR_MEMORY;
  }
  pass->kernels->find_ends(keys, lines, sort.ends, sort.ranks);
  *done = plan_sort(pass, &sort) <= RADIX_PER_KEY * keys->count;
  if (!*done) {
    return SPW_OK;
  }
  if (sort.longest_compared < INT64_MAX) {
    sort.bitmap = spw_arena_take(&worker->scratch, 2 * sort.bitmap_words, sizeof *sort.bitmap);
    SPW_TRY(sort.bitmap != NULL ? SPW_OK : SPW_ERROR_MEMORY);
  }
  pass->kernels->sort_lines(keys, &sort, worker->background);
  keys->items = sort.keys;
  *picks = sort.picks;
  return SPW_OK;
}

spw_status spw_keys_through_list(spw_worker *worker, int operand, const spw_block *block,
                                 int64_t origin, spw_keys *keys, void **picks) {
  const int64_t first_place = block->places.first;
  const spw_pass *pass = worker->pass;
  const spw_list_lookup *lookup = spw_pass_lookups(pass, operand);
  if (lookup->sieve.exact && pass->program->operands[operand].inner.list->rising) {
    return SPW_OK;
  }
  bool is_sorted = false;
  SPW_TRY(lookup->sieve.exact && keys->count <= SPW_ENTRIES_PER_POLL
              ? try_sorting_lines(worker, block, keys, picks, &is_sorted)
              : SPW_OK);
  if (is_sorted) {
    return SPW_OK;
  }
  const candidates sifted = {lookup, keys, origin, first_place};
  const int64_t most = lookup->inverse.most_repeats == 1
                           ? keys->count
                           : SPW_WITH_BITS(pass->key_bits, spread, &sifted, NULL);
  SPW_TRY(spw_check_block_size(most));
  if (lookup->is_sorted && lookup->inverse.most_repeats > PLACES_AT_ONCE) {
    void *items = spw_arena_take(&worker->scratch, most, (size_t)pass->key_bits / 8);
    *picks = spw_arena_take(&worker->scratch, most, (size_t)pass->key_bits / 8);
    if (items == NULL || *picks == NULL) {
      return SPW_ERROR_MEMORY;
    }
    SPW_WITH_BITS(pass->key_bits, repeat_keys, &sifted, items, *picks);
    *keys = (spw_keys){items, most, keys->line_shift};
    return SPW_OK;
  }
  spw_pair *pairs = spw_arena_take(&worker->scratch, 2 * most, sizeof *pairs);
  if (pairs == NULL) {
    return SPW_ERROR_MEMORY;
  }
  const int64_t count = SPW_WITH_BITS(pass->key_bits, spread, &sifted, pairs);
  if (count > keys->count) {
    keys->items = spw_arena_take(&worker->scratch, count, (size_t)pass->key_bits / 8);
  }
  *picks = spw_arena_take(&worker->scratch, count, (size_t)pass->key_bits / 8);
  if (keys->items == NULL || *picks == NULL) {
    return SPW_ERROR_MEMORY;
  }
  keys->count = count;
  SPW_WITH_BITS(pass->key_bits, unpair, spw_sort_pairs(pairs, pairs + most, count), count,
                keys->items, *picks);
  return spw_team_poll(); /* which may have cut the sort short */
}
