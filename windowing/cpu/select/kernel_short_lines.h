/* Staging short lines, at the cost of one store for each line.
 *
 * Neighbouring lines are one run of entries. Each line writes its number at its first entry, and a
 * running maximum carries that to its other entries. The window's bounds are then a filter on the
 * whole run, which for a few entries a line is less work than a search in each. */
#include "windowing/cpu/simd/kernels.h"
#include "windowing/cpu/simd/lanes.h"

/* An empty line starts where the next one does, which overwrites its mark. */
SPW_INLINE void mark_lines(int bits, const void *offsets, spw_span lines, int shift,
                           lane *restrict line_bits) {
  const int64_t first = spw_index_get(offsets, bits, lines.first);
  const lane step = (lane)1 << shift;
  lane mark = 0;
#pragma GCC unroll 4
  for (int64_t line = lines.first; line < lines.end; line++, mark += step) {
    line_bits[spw_index_get(offsets, bits, line) - first] = mark;
  }
}

/* The place bits of each entry's key, or 1 if the window hides it. */
SPW_INLINE void find_places(int bits, const void *indices, int64_t first, int64_t count,
                            spw_span inner, lane *restrict places) {
  const uint64_t width = (uint64_t)(inner.end - inner.first);
#pragma omp simd
  for (int64_t k = 0; k < count; k++) {
    const uint64_t place = (uint64_t)(spw_index_get(indices, bits, first + k) - inner.first);
    const bool shown = bits == 32 ? (uint32_t)place < (uint32_t)width : place < width;
    places[k] = shown ? (lane)place * 2 : 1;
  }
}

/* Keeps the keys of the shown entries. The positions at which their runs start and end overwrite
 * the places that have been read. Returns how many such positions there are. */
static int64_t join_shown(spw_keys *keys, lane *places) {
  const int64_t count = keys->count;
  lane *items = keys->items;
  lanes_store(places + count, lanes_splat(1)); /* hidden, which ends the last run */
  lanes_store(items + count, lanes_splat(0));
  lanes reached = {0};
  int64_t kept = 0;
  int64_t edge_count = 0;
  unsigned was_shown = 0;
  for (int64_t k = 0; k <= count; k += LANES) {
    const lanes place = lanes_load(places + k);
    const lanes key = lanes_running_max(lanes_load(items + k), &reached) | place;
    const unsigned shown = (unsigned)lanes_bits(lanes_odd(place)) ^ ALL_LANES;
    const unsigned edges = (shown ^ (shown << 1 | was_shown)) & ALL_LANES;
    lanes_store(items + kept, lanes_compress(shown, key));
    lanes_store(places + edge_count, lanes_compress(edges, lanes_ramp() + (lane)k));
    kept += lanes_count(shown);
    edge_count += lanes_count(edges);
    was_shown = shown >> (LANES - 1);
  }
  keys->count = kept;
  return edge_count;
}

static int64_t stage_short_lines(const spw_layout *layout, spw_span lines, spw_span inner,
                                 spw_keys *keys, void *edges) {
  lane *places = edges;
  memset(keys->items, 0, (size_t)keys->count * sizeof(lane));
  SPW_WITH_BITS(layout->index_bits, mark_lines, layout->offsets, lines, keys->line_shift,
                keys->items);
  SPW_WITH_BITS(layout->index_bits, find_places, layout->indices,
                spw_offset_at(layout, lines.first), keys->count, inner, places);
  return join_shown(keys, places) / 2;
}
