/* An ending computes the values of a block's entries, and does with them what it is for. Its file
 * includes this one first and merge.cl last, and between them defines:
 *
 *   ENDING_PARAMETERS, ENDING_ARGUMENTS   its own parameters of the kernel, and their bare names
 *   void end_block(const block *b, const formula *f, __global ulong *chain,
 *                  const spw_merge_launch *launch, ENDING_PARAMETERS)
 *
 * The whole group calls end_block(), once the block's keys are merged. An ending that numbers the
 * entries calls choose_entries() first. One that is used with MATCHES calls check_unmatched().
 *
 * An ending that needs local memory first defines ENDING_SPACE, the type of the block's `ending`.
 *
 * The host defines, besides what windowing/device/source.h and the files below describe:
 *   BATCH   entries whose values a work-item loads at once */
#include "windowing/device/merge/basics.cl"

#include "windowing/device/merge/group.cl"
#include "windowing/device/merge/values.cl"
#include "windowing/device/merge/window.cl"

#include "windowing/device/merge/block.cl"
#include "windowing/device/merge/chain.cl"

/* ---- The block's values --------------------------------------------------------------------- */

#define BATCHES ((ITEMS + BATCH - 1) / BATCH)

/* Work-item w has the block's entries w, w + GROUP, and so on. */
INLINE int own_entries(uint count) {
  return min((count + GROUP - 1 - work_item()) / GROUP, (uint)ITEMS);
}

#define DROP_WORDS ((ITEMS + 31) / 32)

/* A work-item's values, and a bit for each that the result does not store. */
typedef struct {
  result_value values[BATCHES * BATCH];
  uint dropped[DROP_WORDS];
} own_results;

INLINE bool is_dropped(const own_results *results, int i) {
  return results->dropped[i / 32] >> i % 32 & 1;
}

/* Computes the work-item's entries, and sets the block's `has_drops` if any is to be dropped. A
 * batch that goes beyond the entries repeats the last, which is cheaper than a branch. */
INLINE void compute_entries(const block *b, const formula *f, uint count, own_results *results) {
  const int own = own_entries(count);
  bool has_drops = false;
  for (int word = 0; word < DROP_WORDS; word++) {
    results->dropped[word] = 0;
  }
  FOR_ITEMS(batch, (own + BATCH - 1) / BATCH, BATCHES) {
    const int done = batch * BATCH;
    inputs loaded[BATCH];
    FOR_PADDED(i, own - done, BATCH) {
      const uint entry = min(work_item() + (done + i) * GROUP, count - 1);
      const sources from = sources_of(b, head_of(b, entry));
      loaded[i] = fetch(f, &from);
    }
    FOR_PADDED(i, own - done, BATCH) {
      const outcome computed = compute(f, loaded[i]);
      results->values[done + i] = computed.value;
      if (done + i < ITEMS && !is_kept(f, computed)) {
        results->dropped[(done + i) / 32] |= 1u << (done + i) % 32;
      }
    }
  }
  for (int word = 0; word < DROP_WORDS; word++) {
    has_drops |= results->dropped[word] != 0;
  }
  if (has_drops) {
    b->space->has_drops = true;
  }
}

/* In a product, an entry that only one operand has gives the fill, so with MATCHES the block has
 * left those out. An infinity times an unstored zero is not zero, though. So this tries each value
 * alone, and if one does not give the fill, the host merges in full. */
INLINE void check_unmatched(const block *b, const formula *f) {
#if MATCHES
  enum { CHECKED_AT_ONCE = (ITEMS + 1) / 2 };
  bool differs = false;
  FOR_PADDED(j, 2, 2) {
    const position origin = b->space->origins[j];
    const uint end = end_of_operand(b, j);
#pragma unroll 1
    for (uint first = j * end_of_operand(b, 0) + work_item(); first < end;
         first += CHECKED_AT_ONCE * GROUP) {
      FOR_PADDED(i, CHECKED_AT_ONCE, CHECKED_AT_ONCE) {
        const position at = origin + min(first + i * GROUP, end - 1);
        const sources from = {1u << j, {at, at}};
        differs |=
            !same_result(compute(f, fetch_merged(f, &from)).value, result_fill(f->constants));
      }
    }
  }
  if (differs) {
    f->report[SPW_REPORT_UNMATCHED] = 1;
  }
#endif
}

/* ---- Where the block's entries go ----------------------------------------------------------- */

/* Whether the launch has nothing more to do once it has published its counts. */
INLINE bool only_counts(const spw_merge_launch *launch) {
  return !LOOKS_BACK && launch->only_counts;
}

/* For a block that has published `count`: how many entries all earlier blocks have. The last block
 * also reports the total to the host. */
INLINE ulong find_first_entry(const block *b, const formula *f, uint count, __global ulong *chain,
                              const spw_merge_launch *launch) {
  __local block_space *space = b->space;
  const ulong earlier = entries_before(chain, launch, space->number, count, &space->scans[1],
                                       &space->earlier_entries);
  if (space->number == launch->block_count - 1 && work_item() == 0) {
    f->report[SPW_REPORT_ENTRIES] = earlier + count;
  }
  return earlier;
}
