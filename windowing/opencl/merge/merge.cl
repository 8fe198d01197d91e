/* The merge: each work-group turns one tile of the operands into its stretch of the result.
 *
 * The host defines, besides what windowing/opencl/source.h describes:
 *   ITEMS         entries that each work-item merges
 *   SEGMENTS      the most lines in a tile, times the operands
 *   BATCH         entries whose values a work-item loads at once
 *   FETCH_AHEAD   whether values are called into the cache while their indices are merged
 *   USE_PTX       whether to use NVIDIA's own instructions
 *   WIDE_KEYS     whether keys have 64 bits, and WIDE_RESULT, the result's indices
 *   TRACES        0 for a result, 1 for the trace that a recipe is packed from */
#include "windowing/opencl/merge/basics.cl"

#include "windowing/opencl/merge/group.cl"
#include "windowing/opencl/merge/values.cl"
#include "windowing/opencl/merge/window.cl"

#include "windowing/opencl/merge/tile.cl"

#if WIDE_RESULT
typedef long result_index;
#else
typedef int result_index;
#endif

/* ---- 4. Choose the entries ------------------------------------------------------------------ */

/* Leaves in `heads` a flag for each merged key: whether it starts an entry that is kept. */
INLINE void judge_entries(const tile *t, const formula *f) {
  for (uint first = work_item(); first < t->size; first += BATCH * GROUP) {
    const int count = (t->size - first + GROUP - 1) / GROUP;
    inputs loaded[BATCH];
    FOR_ITEMS(i, count, BATCH) {
      sources from = sources_of(t, first + i * GROUP);
      from.present = is_head(t->keys + first + i * GROUP) ? from.present : 0;
      loaded[i] = fetch(f, &from);
    }
    FOR_ITEMS(i, count, BATCH) {
      t->space->heads[first + i * GROUP] = loaded[i].present && is_kept(f, compute(f, loaded[i]));
    }
  }
  meet();
}

/* Counts the tile's entries, and lists them in `heads` for after the group's next meeting. */
INLINE uint choose_entries(const tile *t, const formula *f) {
  const bool judges = PRUNES && !TRACES;
  if (judges) {
    judge_entries(t, f);
  }
  const uint first = work_item() * ITEMS;
  const int count = (int)t->size - (int)first;
  bool is_chosen[ITEMS];
  uint chosen = 0;
  if (count > 0) {
    FOR_PADDED(i, count, ITEMS) {
      is_chosen[i] =
          judges ? i < count && (t->space->heads + first)[i] : is_head(t->keys + first + i);
      chosen += is_chosen[i];
    }
  }
  const group_sum sum = group_scan(&t->space->scans[0], chosen);
  if (count > 0) {
    __local ushort *next = t->space->heads + sum.before;
    FOR_PADDED(i, count, ITEMS) {
      if (is_chosen[i]) {
        *next++ = first + i;
      }
    }
  }
  return sum.total;
}

/* ---- 5. Write them -------------------------------------------------------------------------- */

#if TRACES

/* The trace is a recipe unpacked: each column holds one position, or UNKNOWN, for each entry.
 * The result's positions are not known yet, and are all 0. */
INLINE void write_trace(const tile *t, const formula *f, uint count, __global position *trace,
                        long column_length) {
  for (uint entry = work_item(); entry < count; entry += GROUP) {
    const sources from = sources_of(t, t->space->heads[entry]);
    if (PRUNES) {
      trace[entry] = is_kept(f, compute(f, fetch(f, &from))) ? 0 : UNKNOWN;
    }
    for (uint j = 0; j < OPERAND_COUNT; j++) {
      trace[(PRUNES + j) * column_length + entry] = from.present >> j & 1 ? from.at[j] : UNKNOWN;
    }
  }
}

#else

#define BATCHES ((ITEMS + BATCH - 1) / BATCH)

/* Work-item w has the tile's entries w, w + GROUP, and so on. */
INLINE int own_entries(uint count) {
  return min((count + GROUP - 1 - work_item()) / GROUP, (uint)ITEMS);
}

/* Does all that does not depend on where the tile's entries go, while earlier tiles catch up. */
INLINE void compute_entries(const tile *t, const formula *f, uint count, result_value *results) {
  const __local ushort *heads = t->space->heads + work_item();
  const int own = own_entries(count);
  FOR_ITEMS(batch, (own + BATCH - 1) / BATCH, BATCHES) {
    const int done = batch * BATCH;
    inputs loaded[BATCH];
    FOR_ITEMS(i, own - done, BATCH) {
      const sources from = sources_of(t, heads[(done + i) * GROUP]);
      loaded[i] = fetch(f, &from);
    }
    FOR_ITEMS(i, own - done, BATCH) { results[done + i] = compute(f, loaded[i]).value; }
  }
  /* The last work-items have the fewest entries. */
  for (uint lines = GROUP - work_item(); lines <= t->ended_lines; lines += GROUP) {
    t->space->line_ends[lines] = count_in_lines(t, count, lines);
  }
}

INLINE void write_entries(const tile *t, uint count, const result_value *results,
                          __global result_index *indices, __global result_value *values) {
  const __local ushort *heads = t->space->heads + work_item();
  FOR_ITEMS(i, own_entries(count), ITEMS) {
    (values + work_item())[i * GROUP] = results[i];
    (indices + work_item())[i * GROUP] = place_of(t, heads[i * GROUP]);
  }
}

INLINE void write_offsets(const tile *t, ulong earlier, __global result_index *offsets) {
  if (t->space->number == 0 && work_item() == 0) {
    offsets[0] = 0;
  }
  for (uint lines = GROUP - work_item(); lines <= t->ended_lines; lines += GROUP) {
    offsets[t->first_line + lines] = earlier + t->space->line_ends[lines];
  }
}

#endif

/* ---- The kernel ----------------------------------------------------------------------------- */

/* A tile of whole lines may turn out too large. The host then starts again with cuts, so the
 * remaining tiles only keep the chain moving. */
INLINE void give_up(const tile *t, __global ulong *chain, ulong epoch, __global long *report) {
  if (work_item() == 0) {
    publish_link(chain, epoch, t->space->number, LINK_IS_RUNNING);
    if (!t->space->is_given_up) {
      write_shared_word(chain + SPW_CHAIN_GIVEN_UP, epoch);
      report[SPW_REPORT_CROWDED] = 1;
    }
  }
}

/* Entries beyond the job's room are counted but not written. With TRACES, `values` is the trace. */
__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void
merge_tiles(PATTERN_PARAMETERS, program_constants constants, const __global cut *cuts,
            __global ulong *chain, __global long *report, __global result_index *offsets,
            __global result_index *indices, __global void *values) {
  __local tile_space space;
  if (work_item() == 0) {
    space.number = take_ticket(chain, job.tile_count);
  }
  if (work_item() == GROUP - 1) {
    const ulong given_up = read_shared_word(chain + SPW_CHAIN_GIVEN_UP);
    __local pattern *patterns = space.patterns;
    OPERANDS(SHARE_PATTERN)
    space.is_given_up = given_up == job.epoch;
    space.starts[0] = 0;
    space.padded_keys[0] = space.padded_keys[1 + CAPACITY] = NO_KEY;
  }
  meet();

  tile t = open_tile(&space, &job, cuts);
  if (!space.is_given_up) {
    assign_slots(&t, tables);
  }
  if (space.is_given_up || t.size > CAPACITY) {
    give_up(&t, chain, job.epoch, report);
    return;
  }
  load_keys(&t, tables, job.width);
  for (uint operand = 1; operand < OPERAND_COUNT; operand++) {
    merge_run(&t, operand);
  }
  const formula f = FORMULA;
  const uint count = choose_entries(&t, &f);
  if (work_item() == 0) {
    publish_link(chain, job.epoch, space.number, count);
  }
  meet();
#if !TRACES
  result_value results[BATCHES * BATCH];
  compute_entries(&t, &f, count, results);
#endif
  const ulong earlier =
      look_back(chain, job.epoch, space.number, count, &space.scans[1], &space.earlier_entries);
  if (space.number == job.tile_count - 1 && work_item() == 0) {
    report[SPW_REPORT_ENTRIES] = earlier + count;
  }
  if (earlier + count <= job.room) {
#if TRACES
    write_trace(&t, &f, count, (__global position *)values + earlier, job.room);
#else
    write_entries(&t, count, results, indices + earlier, (__global result_value *)values + earlier);
    write_offsets(&t, earlier, offsets);
#endif
  }
}
