/* Finding a window's bounds in each line.
 *
 * A binary search is a chain of cache misses. Instead, guess where a bound lies from the line's
 * length, and compare the indices around the guess all at once. Only if they do not bracket the
 * bound does a binary search run, on the side where it is. */
#include "src/arithmetic.h"
#include "windowing/cpu/bits.h"
#include "windowing/cpu/kernels.h"
#include "windowing/cpu/lanes.h"

enum { NARROW_PROBE = 16, WIDE_PROBE = 32, LINES_AHEAD = 8, SHARE_BITS = 16 };

typedef struct bound {
  int64_t index;
  int64_t share; /* of a line's entries expected before it, in units of 2^-SHARE_BITS */
} bound;

SPW_INLINE bound bound_at(int64_t index, int64_t width) {
  return (bound){index, (int64_t)((double)index / (double)width * (1 << SHARE_BITS))};
}

SPW_INLINE int64_t probe_start(int probe, spw_span line, bound sought) {
  const int64_t guess = line.first + ((line.end - line.first) * sought.share >> SHARE_BITS);
  return spw_max(spw_min(guess - probe / 2, line.end - probe), line.first);
}

/* How many of the first `valid` among `probe` indices are below `index`. */
SPW_INLINE int64_t count_below(int probe, const signed_lane *indices, int64_t valid, lane index) {
  if (LANES == 1) {
    signed_lane below = 0;
    for (int k = 0; k < probe; k++) {
      below += (k < (int)valid) & (indices[k] < (signed_lane)index);
    }
    return below;
  }
  uint64_t below = 0;
  for (int k = 0; k < probe; k += LANES) {
    below |= (uint64_t)lanes_less(lanes_load(indices + k), lanes_splat(index)) << k;
  }
  return __builtin_popcountll(below & ((UINT64_C(1) << valid) - 1));
}

static __attribute__((noinline)) int64_t search(const signed_lane *indices, int64_t first,
                                                int64_t end, int64_t index) {
  if (first == end || indices[first] >= index) {
    return first;
  }
  return indices[end - 1] < index ? end : spw_lower_bound(indices, LANE_BITS, first, end, index);
}

SPW_INLINE int64_t find(int probe, const signed_lane *indices, spw_span line, bound sought) {
  const int64_t start = probe_start(probe, line, sought);
  const int64_t valid = spw_min(line.end - start, probe);
  const int64_t found = start + count_below(probe, indices + start, valid, (lane)sought.index);
  const bool before = (found == start) & (start > line.first);
  const bool after = (found == start + probe) & (found < line.end);
  if (__builtin_expect(before | after, 0)) {
    return search(indices, before ? line.first : found, before ? found : line.end, sought.index);
  }
  return found;
}

SPW_INLINE spw_span line_at(const signed_lane *offsets, const spw_axis *outer, int64_t place) {
  const int64_t line = spw_axis_at(outer, place);
  return (spw_span){offsets[line], offsets[line + 1]};
}

SPW_INLINE void narrow_segments(int probe, const spw_arrays *arrays, spw_span inner,
                                spw_span *segments, int64_t lines) {
  const signed_lane *indices = arrays->indices;
  const int64_t width = spw_inner_size(arrays);
  const int64_t probe_limit = arrays->entries - probe;
  const bound lower = bound_at(inner.first, width);
  const bound upper = bound_at(inner.end, width);
  /* A bound at the matrix's edge needs no search, and nor does one that no index can reach. */
  const bool has_lower = inner.first > 0;
  const bool has_upper =
      inner.end < width && inner.end < (int64_t)(LANE_SIGN - 1) + (LANE_BITS == 32);
  for (int64_t i = 0; i < lines; i++) {
    const spw_span line = segments[i];
    if (probe == WIDE_PROBE && i + LINES_AHEAD < lines) {
      const spw_span later = segments[i + LINES_AHEAD];
      __builtin_prefetch(indices + probe_start(0, later, lower));
      __builtin_prefetch(indices + probe_start(0, later, upper));
    }
    if (__builtin_expect(line.end > probe_limit || inner.first >= (int64_t)(LANE_SIGN - 1), 0)) {
      segments[i] = (spw_span){search(indices, line.first, line.end, inner.first),
                               search(indices, line.first, line.end, inner.end)};
      continue;
    }
    segments[i] = (spw_span){has_lower ? find(probe, indices, line, lower) : line.first,
                             has_upper ? find(probe, indices, line, upper) : line.end};
  }
}

/* The variance of a bound's position in a line of random indices. */
SPW_INLINE double spread(int64_t length, int64_t index, int64_t width) {
  const double share = (double)index / (double)width;
  return (double)length * share * (1 - share);
}

static void locate(const spw_arrays *arrays, const spw_axis *outer, int64_t first_line,
                   int64_t lines, spw_span inner, spw_span *restrict segments) {
  const signed_lane *offsets = arrays->offsets;
  if (spw_axis_is_contiguous(outer)) {
    offsets += outer->start + first_line;
    for (int64_t i = 0; i < lines; i++) {
      segments[i] = (spw_span){offsets[i], offsets[i + 1]};
    }
  } else {
    for (int64_t i = 0; i < lines; i++) {
      segments[i] = line_at(offsets, outer, first_line + i);
    }
  }
  const int64_t width = spw_inner_size(arrays);
  if (inner.first == 0 && inner.end == width) {
    return;
  }
  const int64_t length = segments[lines / 2].end - segments[lines / 2].first;
  if (length > NARROW_PROBE && (spread(length, inner.first, width) > NARROW_PROBE * 0.6 ||
                                spread(length, inner.end, width) > NARROW_PROBE * 0.6)) {
    narrow_segments(WIDE_PROBE, arrays, inner, segments, lines);
  } else {
    narrow_segments(NARROW_PROBE, arrays, inner, segments, lines);
  }
}
