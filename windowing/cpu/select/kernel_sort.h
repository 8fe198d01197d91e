/* Sorting each line's keys, after a shuffled list has given them new places.
 *
 * The keys of a line all differ, so a key's position is the count of the lower ones. A short line
 * compares all of its keys with each other. A long one marks its places in a bitmap, and counts the
 * bits before each. Neither has a branch that depends on the keys. */
#include "src/arithmetic.h"
#include "windowing/cpu/simd/bits.h"
#include "windowing/cpu/simd/kernels.h"
#include "windowing/cpu/simd/lanes.h"

/* Ranks this many `vectors` of a line's keys at a time, and writes past the line's end. */
SPW_INLINE void rank_by_comparing(int vectors, const lane *keys, spw_span line, lane *ranks) {
  for (int64_t at = line.first; at < line.end; at += (int64_t)vectors * LANES) {
    lanes own[4], lower[4];
    for (int v = 0; v < vectors; v++) {
      own[v] = lanes_load(keys + at + v * LANES);
      lower[v] = lanes_splat((lane)line.first);
    }
    for (int64_t k = line.first; k < line.end; k++) {
      for (int v = 0; v < vectors; v++) {
        lower[v] = lanes_count_less(lower[v], lanes_splat(keys[k]), own[v]);
      }
    }
    for (int v = 0; v < vectors; v++) {
      lanes_store(ranks + at + v * LANES, lower[v]);
    }
  }
}

static void rank_by_bitmap(const spw_keys *keys, spw_span line, const spw_line_sort *sort,
                           lane *restrict ranks) {
  const lane *items = keys->items;
  const lane place_mask = ((lane)1 << keys->line_shift) - 1;
  const int64_t words = sort->bitmap_words;
  uint64_t *restrict bits = sort->bitmap, *restrict before = bits + words;
  memset(bits, 0, (size_t)words * sizeof *bits);
#pragma GCC unroll 4
  for (int64_t k = line.first; k < line.end; k++) {
    const uint64_t place = (items[k] & place_mask) >> 1;
    bits[place / 64] |= UINT64_C(1) << place % 64;
  }
  uint64_t total = (uint64_t)line.first;
#pragma GCC unroll 4
  for (int64_t word = 0; word < words; word++) {
    before[word] = total;
    total += (uint64_t)__builtin_popcountll(bits[word]);
  }
#pragma GCC unroll 4
  for (int64_t k = line.first; k < line.end; k++) {
    const uint64_t place = (items[k] & place_mask) >> 1;
    const uint64_t lower = bits[place / 64] & ((UINT64_C(1) << place % 64) - 1);
    ranks[k] = (lane)(before[place / 64] + (uint64_t)__builtin_popcountll(lower));
  }
}

static void sort_lines(const spw_keys *keys, const spw_line_sort *sort,
                       spw_background *background) {
  const lane *items = keys->items, *ends = sort->ends;
  lane *ranks = sort->ranks;
  spw_span line = {0, 0};
  for (int64_t number = 0; number < sort->lines; number++) {
    line = (spw_span){line.end, (int64_t)ends[number]};
    const int64_t length = spw_span_length(line);
    if (length <= LANES) {
      rank_by_comparing(1, items, line, ranks);
    } else if (length <= 2 * LANES) {
      rank_by_comparing(2, items, line, ranks);
    } else if (length <= sort->longest_compared) {
      rank_by_comparing(4, items, line, ranks);
    } else {
      rank_by_bitmap(keys, line, sort, ranks);
    }
  }
  lane *restrict sorted_keys = sort->keys, *restrict sorted_picks = sort->picks;
  const int64_t count = keys->count;
  for (int64_t first = 0; first < count; first += 32) {
    spw_prefetch_step(background);
#pragma GCC unroll 4
    for (int64_t k = first; k < spw_min(first + 32, count); k++) {
      sorted_keys[ranks[k]] = items[k];
      sorted_picks[ranks[k]] = (lane)k;
    }
  }
}
