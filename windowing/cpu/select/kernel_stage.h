/* From a matrix's indices to a block's keys.
 *
 * A line is copied in chunks of a fixed length, past its end: the next one overwrites the excess.
 * Lines up to that length then cost no mispredicted branch. */
#include "src/arithmetic.h"
#include "windowing/cpu/simd/kernels.h"
#include "windowing/cpu/simd/lanes.h"

enum { SHORTEST_CHUNK = LANES > 4 ? LANES : 4 };

/* A vector of indices of any width, as lanes. */
SPW_INLINE lanes lanes_load_indices(const void *indices, int bits, int64_t first) {
  if (bits == LANE_BITS) {
    return lanes_load((const lane *)indices + first);
  }
#if LANE_BITS == 32
  typedef int64_t stored __attribute__((vector_size(LANES * sizeof(int64_t))));
#else
  typedef int32_t stored __attribute__((vector_size(LANES * sizeof(int32_t))));
#endif
  typedef lane converted __attribute__((vector_size(sizeof(lanes))));
  stored given;
  memcpy(&given, (const char *)indices + first * (bits / 8), sizeof given);
  const converted as_lanes = __builtin_convertvector(given, converted);
  return lanes_load(&as_lanes);
}

SPW_INLINE void stage_chunk(int bits, int length, lane *restrict to, const void *restrict indices,
                            int64_t first, lanes base) {
  for (int k = 0; k < length; k += LANES) {
    lanes_store(to + k, lanes_load_indices(indices, bits, first + k) * 2 + base);
  }
}

/* Some lines to stage. Their entries are in `segments`, or without those, between `offsets`. */
typedef struct staging {
  const spw_layout *layout;
  const spw_span *segments;
  const void *offsets;
  int64_t lines, entries;
  lane base, line_step; /* the first line's key for index 0, and what each later line adds */
  lane *to;
} staging;

SPW_INLINE void stage_lines(int bits, int chunk, bool has_segments, staging task) {
  const void *indices = task.layout->indices;
  const int64_t chunk_limit = task.layout->entries - chunk;
  lanes base = lanes_splat(task.base);
  spw_span line = {0, has_segments ? 0 : spw_index_get(task.offsets, bits, 0)};
  for (int64_t i = 0; i < task.lines; i++, base += task.line_step) {
    line = has_segments ? task.segments[i]
                        : (spw_span){line.end, spw_index_get(task.offsets, bits, i + 1)};
    const int64_t length = spw_span_length(line);
    if (__builtin_expect(line.end <= chunk_limit, 1)) {
      stage_chunk(bits, chunk, task.to, indices, line.first, base);
      for (int64_t done = chunk; __builtin_expect(done < length, 0); done += chunk) {
        stage_chunk(bits, chunk, task.to + done, indices, line.first + done, base);
      }
    } else { /* a chunk would read past the matrix's indices */
      for (int64_t k = 0; k < length; k++) {
        task.to[k] = (lane)spw_index_get(indices, bits, line.first + k) * 2 + task.base +
                     (lane)i * task.line_step;
      }
    }
    task.to += length;
  }
}

/* Takes the shortest chunk that few lines exceed. */
SPW_INLINE void stage_in_chunks(int bits, bool has_segments, staging task) {
  if (3 * task.entries <= 2 * SHORTEST_CHUNK * task.lines) {
    stage_lines(bits, SHORTEST_CHUNK, has_segments, task);
  } else if (3 * task.entries <= 4 * SHORTEST_CHUNK * task.lines) {
    stage_lines(bits, 2 * SHORTEST_CHUNK, has_segments, task);
  } else {
    stage_lines(bits, 4 * SHORTEST_CHUNK, has_segments, task);
  }
}

static void stage(const spw_layout *layout, const spw_span *segments, int64_t lines, bool backward,
                  int64_t origin, spw_keys *keys) {
  const staging task = {layout,
                        segments,
                        NULL,
                        lines,
                        keys->count,
                        ((lane)(backward ? lines - 1 : 0) << keys->line_shift) - (lane)origin * 2,
                        (backward ? (lane)-1 : 1) << keys->line_shift,
                        keys->items};
  SPW_WITH_BITS(layout->index_bits, stage_in_chunks, true, task);
}

/* Lines that each fit in one chunk need no test at all. */
SPW_INLINE void stage_fitting(int bits, int chunk, staging task, int64_t lines) {
  const void *indices = task.layout->indices;
  const int64_t start = spw_index_get(task.offsets, bits, 0);
  lanes base = lanes_splat(task.base);
#pragma GCC unroll 4
  for (int64_t i = 0; i < lines; i++, base += task.line_step) {
    const int64_t first = spw_index_get(task.offsets, bits, i);
    stage_chunk(bits, chunk, task.to + (first - start), indices, first, base);
  }
}

SPW_INLINE void stage_between_offsets(int bits, staging task) {
  lane excess = 0; /* the bitwise or of the lengths less one, where an empty line counts as one */
  const bool may_fit = task.entries <= 2 * SHORTEST_CHUNK * task.lines;
  for (int64_t i = 0; may_fit && i < task.lines; i++) {
    const lane length =
        (lane)spw_index_get(task.offsets, bits, i + 1) - (lane)spw_index_get(task.offsets, bits, i);
    excess |= length - (length != 0);
  }
  if (may_fit && excess < 2 * SHORTEST_CHUNK) {
    const int64_t lines = spw_lower_bound(task.offsets, bits, 0, task.lines,
                                          task.layout->entries - 2 * SHORTEST_CHUNK);
    if (excess < SHORTEST_CHUNK) {
      stage_fitting(bits, SHORTEST_CHUNK, task, lines);
    } else {
      stage_fitting(bits, 2 * SHORTEST_CHUNK, task, lines);
    }
    const int64_t entries =
        spw_index_get(task.offsets, bits, lines) - spw_index_get(task.offsets, bits, 0);
    task.offsets = (const char *)task.offsets + lines * (bits / 8);
    task.lines -= lines;
    task.entries -= entries;
    task.base += (lane)lines * task.line_step;
    task.to += entries;
  }
  stage_in_chunks(bits, false, task);
}

static void stage_whole_lines(const spw_layout *layout, spw_span lines, int64_t origin,
                              spw_keys *keys) {
  const staging task = {layout,
                        NULL,
                        (const char *)layout->offsets + lines.first * (layout->index_bits / 8),
                        spw_span_length(lines),
                        keys->count,
                        -(lane)origin * 2,
                        (lane)1 << keys->line_shift,
                        keys->items};
  SPW_WITH_BITS(layout->index_bits, stage_between_offsets, task);
}
