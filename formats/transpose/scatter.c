/* Virtual machines often forbid a load to pass a store whose address is not known yet, as a defence
 * against Spectre. Here each address depends on a load, so taking entries one by one would chain
 * them all, and take three times as long. These loops find a few addresses, and then store. */
#include "formats/transpose/scatter.h"

#include "src/cache_line.h"
#include "src/specialise.h"

enum { COUNTED_AT_ONCE = 8, MOVED_AT_ONCE = 4, VALUES_AHEAD = 256 };

/* With the cursors numbered from bucket 0, which spares the loops a register. */
static spw_buckets from_zero(spw_buckets buckets) {
  buckets.cursors = spw_index_address(buckets.cursors, buckets.bits, -buckets.numbers.first);
  return buckets;
}

SPW_INLINE int64_t advance(int bits, spw_buckets to, int64_t number) {
  const int64_t position = spw_index_get(to.cursors, bits, number);
  spw_index_set(to.cursors, bits, number, position + 1);
  return position;
}

SPW_INLINE void count_entries(int bits, spw_buckets to, spw_scattered from) {
  int64_t k = 0;
  for (; k + COUNTED_AT_ONCE <= from.count; k += COUNTED_AT_ONCE) {
    int64_t numbers[COUNTED_AT_ONCE];
    for (int i = 0; i < COUNTED_AT_ONCE; i++) {
      numbers[i] = spw_index_get(from.numbers, bits, k + i);
    }
    __builtin_prefetch(spw_index_address(from.upcoming, bits, k));
    for (int i = 0; i < COUNTED_AT_ONCE; i++) {
      advance(bits, to, numbers[i]);
    }
  }
  for (; k < from.count; k++) {
    advance(bits, to, spw_index_get(from.numbers, bits, k));
  }
}

void spw_buckets_count(const spw_buckets *buckets, const spw_scattered *tile) {
  SPW_WITH_BITS(buckets->bits, count_entries, from_zero(*buckets), *tile);
}

SPW_INLINE void move_entries(size_t size, int bits, bool prefetches, spw_buckets to,
                             spw_scattered from, int64_t first, int count) {
  int64_t positions[MOVED_AT_ONCE];
  for (int i = 0; i < count; i++) {
    positions[i] = spw_index_get(from.numbers, bits, first + i);
  }
  for (int i = 0; i < count; i++) {
    positions[i] = advance(bits, to, positions[i]);
  }
  for (int i = 0; i < count; i++) {
    char *value = (char *)to.values + (size_t)positions[i] * size;
    memcpy(value, (const char *)from.values + (size_t)(first + i) * size, size);
    spw_index_set(to.indices, bits, positions[i], spw_index_get(from.indices, bits, first + i));
    /* There are too many streams of stores for the hardware to follow. A cache line gets several
     * entries, so it is enough if some of them ask for the next. */
    if (prefetches && (i % 2 == 0 || size > sizeof(double))) {
      __builtin_prefetch(value + SPW_CACHE_LINE, 1);
    }
    if (prefetches && i % (bits == 32 ? 4 : 2) == 1) {
      __builtin_prefetch(spw_index_address(to.indices, bits, positions[i]) + SPW_CACHE_LINE, 1);
    }
  }
}

SPW_INLINE void append(size_t size, int bits, bool prefetches, spw_buckets to, spw_scattered from) {
  int64_t k = 0;
  for (; k + MOVED_AT_ONCE <= from.count; k += MOVED_AT_ONCE) {
    __builtin_prefetch((const char *)from.values + (size_t)(k + VALUES_AHEAD) * size);
    __builtin_prefetch(spw_index_address(from.upcoming, bits, k));
    if (prefetches) {
      __builtin_prefetch((char *)to.values + (size_t)(from.front + k) * size, 1);
      __builtin_prefetch(spw_index_address(to.indices, bits, from.front + k), 1);
    }
    move_entries(size, bits, prefetches, to, from, k, MOVED_AT_ONCE);
  }
  for (; k < from.count; k++) {
    move_entries(size, bits, false, to, from, k, 1);
  }
}

SPW_INLINE void append_any_size(int bits, spw_buckets to, spw_scattered from) {
  if (to.prefetches) {
    SPW_WITH_SIZE(to.value_size, append, bits, true, to, from);
  } else {
    SPW_WITH_SIZE(to.value_size, append, bits, false, to, from);
  }
}

void spw_buckets_append(const spw_buckets *buckets, const spw_scattered *tile) {
  SPW_WITH_BITS(buckets->bits, append_any_size, from_zero(*buckets), *tile);
}

SPW_INLINE int64_t sum_counts(int bits, void *counts, int64_t length, int64_t start) {
#pragma GCC unroll 4
  for (int64_t k = 0; k < length; k++) {
    const int64_t count = spw_index_get(counts, bits, k);
    spw_index_set(counts, bits, k, start);
    start += count;
  }
  return start;
}

int64_t spw_counts_to_starts(void *counts, int bits, int64_t length, int64_t start) {
  return SPW_WITH_BITS(bits, sum_counts, counts, length, start);
}
