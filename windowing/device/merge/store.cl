/* The ending that writes a block's entries to a sparse result. The host defines:
 *   FILTERS       whether entries are dropped. If not, the kernel only reports that some should be.
 */
#include "windowing/device/merge/ending.cl"

/* Counts the entries that are kept. Their flags go to `slots`, which is no longer needed, and each
 * work-item sums ITEMS consecutive flags. */
INLINE group_sum count_kept(const block *b, uint count, const own_results *results) {
  __local ushort *flags = b->slots;
  FOR_ITEMS(i, own_entries(count), ITEMS) {
    (flags + work_item())[i * GROUP] = !is_dropped(results, i);
  }
  local_barrier();
  const uint first = work_item() * ITEMS;
  uint kept = 0;
  FOR_ITEMS(i, (int)count - (int)first, ITEMS) { kept += (flags + first)[i]; }
  return group_scan(&b->space->scans[0], kept);
}

/* Turns each of those flags into a rank: how many entries before it are kept. */
INLINE void rank_kept(const block *b, uint count, group_sum kept) {
  const uint first = work_item() * ITEMS;
  __local ushort *own = b->slots + first;
  uint rank = kept.before;
  FOR_ITEMS(i, (int)count - (int)first, ITEMS) {
    const uint flag = own[i];
    own[i] = rank;
    rank += flag;
  }
  if (work_item() == 0) {
    b->slots[count] = kept.total;
  }
  local_barrier();
}

/* Notes after how many stored entries each line ends. Lines go to the last work-items first, as
 * those have the fewest entries. */
INLINE void find_line_ends(const block *b, uint count, bool has_ranks) {
  for (uint lines = GROUP - work_item(); lines <= b->ended_lines; lines += GROUP) {
    const uint end = count_in_lines(b, count, lines);
    b->space->line_ends[lines] = has_ranks ? b->slots[end] : end;
  }
}

/* `count` is that of the union. `has_ranks` says that rank_kept() was called. */
INLINE void write_entries(const block *b, uint count, const own_results *results, bool has_ranks,
                          __global result_index *indices, __global result_value *values) {
  FOR_ITEMS(i, own_entries(count), ITEMS) {
    const uint entry = work_item() + i * GROUP;
    if (!FILTERS) {
      (values + work_item())[i * GROUP] = results->values[i];
      (indices + work_item())[i * GROUP] = place_of(b, head_of(b, entry));
    } else if (!is_dropped(results, i)) {
      const uint rank = has_ranks ? b->slots[entry] : entry;
      values[rank] = results->values[i];
      indices[rank] = place_of(b, head_of(b, entry));
    }
  }
}

INLINE void write_offsets(const block *b, ulong earlier, __global result_index *offsets) {
  if (b->space->number == 0 && work_item() == 0) {
    offsets[0] = 0;
  }
  for (uint lines = GROUP - work_item(); lines <= b->ended_lines; lines += GROUP) {
    offsets[b->first_line + lines] = earlier + b->space->line_ends[lines];
  }
}

/* The result's arrays have `room` entries. Any beyond that are counted but not written. With the
 * filter, the first `short_room` entries also go to a second pair of arrays: store.c says why. */
#if FILTERS
#define SHORT_PARAMETERS                                                                           \
  , __global result_index *short_indices, __global result_value *short_values, long short_room
#define SHORT_ARGUMENTS , short_indices, short_values, short_room
#else
#define SHORT_PARAMETERS
#define SHORT_ARGUMENTS
#endif
#define ENDING_PARAMETERS                                                                          \
  __global result_index *offsets, __global result_index *indices, __global result_value *values,   \
      long room SHORT_PARAMETERS
#define ENDING_ARGUMENTS offsets, indices, values, room SHORT_ARGUMENTS

INLINE void end_block(const block *b, const formula *f, __global ulong *chain,
                      const spw_merge_launch *launch, ENDING_PARAMETERS) {
  const uint in_union = choose_entries(b);
  __local block_space *space = b->space;

  /* Without the filter the count is known already. Publishing it before the values are computed
   * means that later blocks seldom have to wait for it. */
  uint count = in_union;
  if (!FILTERS) {
    publish_count(chain, launch, space->number, count);
    if (only_counts(launch)) {
      return;
    }
  }
  own_results results;
  compute_entries(b, f, in_union, &results);
  group_sum kept = {0, in_union};
  if (FILTERS) {
    local_barrier();
    if (space->has_drops) {
      kept = count_kept(b, in_union, &results);
    }
    count = kept.total;
    publish_count(chain, launch, space->number, count);
    if (only_counts(launch)) {
      return;
    }
  }
  const bool has_ranks = count > 0 && count < in_union;
  if (has_ranks) {
    rank_kept(b, in_union, kept);
  }
  find_line_ends(b, count > 0 ? in_union : 0, has_ranks);
  check_unmatched(b, f); /* while earlier blocks catch up */

  const ulong earlier = find_first_entry(b, f, count, chain, launch);
  if (PRUNES && !FILTERS && space->has_drops) {
    if (work_item() == 0) {
      abandon_launch(chain, launch);
      f->report[SPW_REPORT_UNFILTERED] = 1;
    }
  } else if ((long)(earlier + count) <= room) {
#if FILTERS
    /* Turn 1 writes the short arrays, and turn 0 the result's. */
#pragma unroll 1
    for (int turn = earlier + count <= short_room; count > 0 && turn >= 0; turn--) {
      write_entries(b, in_union, &results, has_ranks, (turn ? short_indices : indices) + earlier,
                    (turn ? short_values : values) + earlier);
    }
#else
    write_entries(b, in_union, &results, false, indices + earlier, values + earlier);
#endif
    write_offsets(b, earlier, offsets);
  }
}

#include "windowing/device/merge/merge.cl"
