/* Finding a window's bounds in each line.
 *
 * A binary search is a chain of cache misses. Instead, guess where a bound lies from the line's
 * length, and compare the indices around the guess all at once. Only if they do not bracket the
 * bound does a binary search run, on the side where it is. Lines go in batches, so that all but the
 * comparison is vector arithmetic across lines, and the comparisons' cache misses overlap. */
#include "src/arithmetic.h"
#include "windowing/cpu/simd/kernels.h"
#include "windowing/cpu/simd/lanes.h"

enum { NARROW_PROBE = 16, WIDE_PROBE = 32, BATCH = 256 };

typedef struct batch {
  int count;
  signed_lane firsts[BATCH], ends[BATCH];
} batch;

SPW_INLINE signed_lane lesser(signed_lane a, signed_lane b) { return a < b ? a : b; }

/* How many of `probe` indices come before the first that is not below `index`. A count above
 * `valid`, where the line ends, means the same as `valid`. */
SPW_INLINE int leading_below(int probe, const signed_lane *indices, signed_lane valid,
                             signed_lane index) {
  if (LANES == 1) {
    int32_t count = 0;
#pragma omp simd reduction(+ : count)
    for (int32_t k = 0; k < probe; k++) {
      count += (k < (int32_t)lesser(valid, probe)) & (indices[k] < index);
    }
    return count;
  }
  uint64_t below = 0;
  for (int k = 0; k < probe; k += LANES) {
    below |= (uint64_t)lanes_less(lanes_load(indices + k), lanes_splat((lane)index)) << k;
  }
  return __builtin_ctzll(~below);
}

SPW_INLINE signed_lane search(const signed_lane *indices, int64_t first, int64_t end,
                              int64_t index) {
  if (first == end || indices[first] >= index) {
    return (signed_lane)first;
  }
  return (signed_lane)(indices[end - 1] < index
                           ? end
                           : spw_lower_bound(indices, LANE_BITS, first, end, index));
}

SPW_INLINE void probe_lines(int probe, const spw_layout *layout, const batch *lines,
                            signed_lane index, float share, signed_lane *restrict found) {
  const signed_lane *indices = layout->indices;
  const signed_lane last_start = (signed_lane)(layout->entries - probe);
  const int count = lines->count;
  signed_lane starts[BATCH];
  signed_lane missed[BATCH];
  for (int i = 0; i < count; i++) {
    const signed_lane length = lines->ends[i] - lines->firsts[i];
    const int32_t guess = (int32_t)((float)(int32_t)lesser(length, INT32_MAX / 2) * share);
    const signed_lane skipped = lesser(guess - probe / 2, length - probe);
    starts[i] = lesser(lines->firsts[i] + (skipped > 0 ? skipped : 0), last_start);
  }
  for (int i = 0; i < count; i++) {
    found[i] = leading_below(probe, indices + starts[i], lines->ends[i] - starts[i], index);
  }
  signed_lane any_missed = 0;
  for (int i = 0; i < count; i++) {
    const signed_lane valid = lines->ends[i] - starts[i];
    missed[i] = (starts[i] < lines->firsts[i]) |
                ((found[i] == 0) & (starts[i] > lines->firsts[i])) |
                ((found[i] == probe) & (valid > probe));
    any_missed |= missed[i];
    found[i] = starts[i] + lesser(found[i], valid);
  }
  for (int i = 0; any_missed != 0 && i < count; i++) {
    if (missed[i] != 0) {
      const bool beyond = starts[i] >= lines->firsts[i] && found[i] > starts[i];
      const bool before = starts[i] > lines->firsts[i] && !beyond;
      found[i] = search(indices, beyond ? found[i] : lines->firsts[i],
                        before ? found[i] : lines->ends[i], index);
    }
  }
}

/* For each line, the position of its first index that is not below `index`. */
static void find_bounds(const spw_layout *layout, const batch *lines, int64_t index,
                        signed_lane *restrict found) {
  const float share = (float)index / (float)layout->width;
  const signed_lane length = lines->ends[lines->count / 2] - lines->firsts[lines->count / 2];
  /* Among random indices, a bound's position has this variance. Near a line's end it is so low that
   * a look at the first and the last index nearly always settles it. */
  const float variance = (float)length * share * (1 - share);
  if (lines->count == 1 || layout->entries < WIDE_PROBE || index >= (int64_t)(LANE_SIGN - 1) ||
      (length > 0 && variance < 0.1F)) {
    for (int i = 0; i < lines->count; i++) {
      found[i] = search(layout->indices, lines->firsts[i], lines->ends[i], index);
    }
    return;
  }
  if (length > NARROW_PROBE && variance > NARROW_PROBE * 0.6F) {
    probe_lines(WIDE_PROBE, layout, lines, (signed_lane)index, share, found);
  } else {
    probe_lines(NARROW_PROBE, layout, lines, (signed_lane)index, share, found);
  }
}

static void read_offsets(const signed_lane *offsets, const spw_axis *outer, int64_t first_line,
                         batch *restrict lines) {
  if (spw_axis_is_contiguous(outer)) {
    offsets += outer->start + first_line;
    for (int i = 0; i < lines->count; i++) {
      lines->firsts[i] = offsets[i];
      lines->ends[i] = offsets[i + 1];
    }
    return;
  }
  for (int i = 0; i < lines->count; i++) {
    const int64_t line = spw_axis_at(outer, first_line + i);
    lines->firsts[i] = offsets[line];
    lines->ends[i] = offsets[line + 1];
  }
}

static spw_located locate(const spw_layout *layout, const spw_axis *outer, spw_span places,
                          spw_span inner, spw_span *restrict segments) {
  spw_located located = {0};
  signed_lane crossed = 0;
  for (int64_t done = 0; places.first + done < places.end; done += BATCH) {
    batch lines;
    batch narrowed;
    lines.count = (int)spw_min(places.end - places.first - done, BATCH);
    read_offsets(layout->offsets, outer, places.first + done, &lines);
    const signed_lane *firsts = lines.firsts;
    const signed_lane *ends = lines.ends;
    if (inner.first > 0) {
      find_bounds(layout, &lines, inner.first, narrowed.firsts);
      firsts = narrowed.firsts;
    }
    if (inner.end < layout->width) {
      find_bounds(layout, &lines, inner.end, narrowed.ends);
      ends = narrowed.ends;
    }
    for (int i = 0; i < lines.count; i++) {
      /* Bounds cross only among indices that the caller has put out of order. */
      const signed_lane first = lesser(firsts[i], ends[i]);
      crossed |= first ^ firsts[i];
      segments[done + i] = (spw_span){first, ends[i]};
      located.entries += ends[i] - first;
    }
    int gaps = done > 0 && segments[done].first != segments[done - 1].end;
    for (int i = 1; i < lines.count; i++) {
      gaps += firsts[i] != ends[i - 1];
    }
    located.gaps += gaps;
  }
  located.bounds_cross = crossed != 0;
  return located;
}
