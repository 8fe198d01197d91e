/* The merge kernel. Each group takes one block of the result, merges the operands' indices in it,
 * and hands the merged keys to an ending. The ending's file includes this one last:
 * ending.cl says what it must have defined. */
#if WHOLE_LINES
#include "windowing/device/merge/whole_lines.cl"
#endif
#if SORTS
#include "windowing/device/merge/sorting.cl"
#endif

/* A block of whole lines may turn out too large. The host then starts again with cuts. */
INLINE bool must_skip(const block *b, __global ulong *chain, const spw_merge_launch *launch,
                      __global long *report) {
  const bool skips = b->space->is_abandoned || b->size > CAPACITY;
  if (skips && work_item() == 0) {
    skip_block(chain, launch, b->space->number);
    if (!b->space->is_abandoned) {
      abandon_launch(chain, launch);
      report[SPW_REPORT_OVERFLOW] = 1;
    }
  }
  return skips;
}

__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void
merge_blocks(PROGRAM_PARAMETERS const __global cut *cuts, __global ulong *chain,
             ENDING_PARAMETERS) {
  __local block_space space;
  const formula f = FORMULA;
  check_background(&f, &launch);
  if (work_item() == 0) {
    space.number = take_block(chain, &launch);
#if WHOLE_LINES
    const block b = open_block(&space, &launch, cuts);
    uint slots = 0;
    OPERANDS(FIND_RUN)
#endif
  }
  if (work_item() == GROUP - 1) {
    const bool is_abandoned = is_launch_abandoned(chain, &launch);
    __local pattern *patterns = space.patterns;
    OPERANDS(SHARE_PATTERN)
    space.is_abandoned = is_abandoned;
    space.has_drops = false;
    space.starts[0] = 0;
    space.padded_keys[0] = space.padded_keys[1 + CAPACITY] = NO_KEY;
  }
  clear_marks(&space);
  local_barrier();

  block b = open_block(&space, &launch, cuts);
  if (WHOLE_LINES) {
    b.size = end_of_operand(&b, OPERAND_COUNT - 1);
  } else if (!space.is_abandoned) {
    assign_slots(&b, tables);
  }
  if (must_skip(&b, chain, &launch, report)) {
    return;
  }
#if WHOLE_LINES
  const index_array arrays[] = {OPERANDS(INDEX_ARRAY)};
  load_whole_lines(&b, arrays, tables, launch.width);
#else
  load_keys(&b, tables, launch.width);
#endif
#if SORTS
  sort_lines(&b, tables, launch.width);
  if (REPEATS && must_skip(&b, chain, &launch, report)) {
    return;
  }
#endif
  merge_keys(&b);
  end_block(&b, &f, chain, &launch, ENDING_ARGUMENTS);
}
