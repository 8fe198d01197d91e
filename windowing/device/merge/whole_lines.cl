/* Steps 1 and 2 of a block, where every operand reads consecutive whole lines, forwards. A block's
 * entries of one operand are then one run. So nothing is searched or scanned, all of an operand's
 * slots have one origin, and the indices are on their way before the lines are marked. */

/* The operands' indices are equally wide. */
#define INDEX_ARRAY(j, value_type, index_type) indices##j,
typedef const __global source_index *index_array;

/* One work-item does this for each operand in turn, before the first barrier. */
#define FIND_RUN(j, value_type, index_type)                                                        \
  find_run(&b, j, (offsets##j + WINDOW(j).outer_start)[b.first_line],                              \
           (offsets##j + WINDOW(j).outer_start)[b.first_line + b.ended_lines], &slots);

INLINE void find_run(const block *b, uint operand, position begin, position end, uint *slots) {
  const position from = b->cuts ? b->cuts[0].splits[operand] : UNKNOWN;
  const position to = b->cuts ? b->cuts[1].splits[operand] : UNKNOWN;
  begin = from != UNKNOWN ? from : begin;
  end = to != UNKNOWN ? to : end;
  b->space->origins[operand] = begin - *slots;
  b->space->run_ends[operand] = *slots = min(*slots + (end - begin), (position)CAPACITY + 1);
}

INLINE uint start_of_operand(const block *b, uint operand) {
  return operand > 0 ? end_of_operand(b, operand - 1) : 0;
}

/* As assign_slots(). The slots after the last entry get marks too, so that reading one needs no
 * test. */
INLINE void find_segments(const block *b) {
#pragma unroll 1
  for (uint number = work_item(); number < OPERAND_COUNT * b->lines; number += GROUP) {
    const uint operand = operand_of(b, number), line = number - operand * b->lines;
    const __local pattern *source = &b->space->patterns[operand];
    const position stored_line = source->window.outer_start + b->first_line + line;
    const position origin = b->space->origins[operand];
    const uint start = read_index(source, source->offsets, stored_line) - origin;
    const uint next = read_index(source, source->offsets, stored_line + 1) - origin;
    const uint end = line < b->ended_lines ? next : end_of_operand(b, operand);
    mark_segment(b, operand, line, line > 0 ? start : start_of_operand(b, operand), end);
    if (SORTS) {
      b->space->starts[number + 1] = end;
    }
  }
  if (work_item() == GROUP - 1) {
    mark_segment(b, 0, 0, b->size, min(b->size + LANES * ITEMS, (uint)CAPACITY));
  }
}

/* One warp prefetches each operand's values. As in fetch_later_indices(), another prefetches the
 * indices of a later block. */
INLINE void fetch_runs_ahead(const block *b) {
#pragma unroll 1
  for (uint turn = (GROUP - 1 - work_item()) / LANES; turn < (1 + LOOKS_BACK) * OPERAND_COUNT;
       turn += GROUP / LANES) {
    const uint operand = turn % OPERAND_COUNT, start = start_of_operand(b, operand);
    const __local pattern *source = &b->space->patterns[operand];
    const bool is_later = turn >= OPERAND_COUNT;
    const uint count = end_of_operand(b, operand) - start;
    const uint size = is_later ? sizeof(source_index) : value_size_of(source);
    const position begin =
        b->space->origins[operand] + start + (is_later ? (position)source->window.ahead : 0);
    const __global char *array = is_later ? (const __global char *)source->indices : source->values;
    const uint bytes = begin + count <= (position)source->window.ahead_end ? count * size : 0;
    fetch_bytes_ahead(array + (ulong)begin * size, bytes);
  }
}

/* As load_keys(). A work-item's slots share their bit in each word of `marked`. */
INLINE void load_whole_lines(const block *b, const index_array *arrays, const __global long *tables,
                             position width) {
  const uint first_of_lanes = work_item() / LANES * (LANES * ITEMS), lane = work_item() % LANES;
  const int first = first_of_lanes + lane, count = (int)b->size - first;
  index_array own[OPERAND_COUNT];
  FOR_PADDED(j, OPERAND_COUNT, OPERAND_COUNT) {
    own[j] = arrays[j] + (source_index)b->space->origins[j] + first;
  }
  source_index indices[ITEMS];
  FOR_PADDED(i, ITEMS, ITEMS) {
    index_array from = own[0];
    FOR_PADDED(j, OPERAND_COUNT - 1, OPERAND_COUNT - 1) {
      from = i * LANES < (int)end_of_operand(b, j) - first ? from : own[j + 1];
    }
    indices[i] = i * LANES < count ? from[i * LANES] : 0;
  }
  if (FETCH_AHEAD) {
    fetch_runs_ahead(b);
  }
  find_segments(b);
  local_barrier();
  if (first_of_lanes <= b->size) {
    key keys[ITEMS];
    FOR_PADDED(i, ITEMS, ITEMS) {
      const uint marked = (b->space->marked + first_of_lanes / 32)[i] << (31 - lane);
      const uint mark = (b->slots + first - clz(marked))[i * LANES];
      const __local pattern *source =
          b->space->patterns + (OPERAND_COUNT > 1 ? mark >> LINE_BITS : 0);
      keys[i] = (key)(mark % (1 << LINE_BITS)) << b->place_bits |
                (key)place_key_of(source, tables, indices[i], width);
    }
    FOR_PADDED(i, ITEMS, ITEMS) {
      (b->keys + first)[i * LANES] = i * LANES < count ? keys[i] : NO_KEY;
    }
  }
  local_barrier();
}
