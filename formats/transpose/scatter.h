/* The two inner loops of a counting sort. Entries come a tile at a time, each with the number of
 * its bucket. Numbers, indices, counts and cursors all have the width of the result's indices. */
#ifndef SPW_SCATTER_H
#define SPW_SCATTER_H

#include "formats/layout.h"

typedef struct spw_buckets {
  int bits;
  size_t value_size;
  spw_span numbers; /* of the buckets that have a cursor */
  void *cursors;    /* for each, its count, and later the position of its next entry */
  void *indices, *values;
  bool prefetches; /* those two arrays, since they are not in the cache */
} spw_buckets;

typedef struct spw_scattered {
  int64_t count;
  const void *numbers, *indices, *values;

  const void *upcoming; /* as many indices of a later tile, to prefetch */

  int64_t front; /* where to prefetch as many entries of the buckets' arrays */
} spw_scattered;

/* Reads no index or value. */
void spw_buckets_count(const spw_buckets *buckets, const spw_scattered *tile);

/* Appends each index and value to its bucket. */
void spw_buckets_append(const spw_buckets *buckets, const spw_scattered *tile);

/* Replaces each count by `start` plus those before it, and returns `start` plus all. */
int64_t spw_counts_to_starts(void *counts, int bits, int64_t length, int64_t start);

static inline char *spw_index_address(const void *array, int bits, int64_t position) {
  return (char *)array + position * (bits / 8);
}

#endif
