/* A result that has the pattern of all its operands, which have no windows. There is nothing to
 * merge or to count: each entry keeps its position. That the patterns are alike and that no entry
 * is dropped are guesses, which the kernel checks. The host defines, besides what values.cl needs:
 *   ITEMS, BATCH   entries that each work-item computes, in all and at once
 *   COPIES_PATTERN   whether the result has offsets and indices of its own
 *   NEEDS_LINES    whether the position of any gathered value depends on the line */
#include "windowing/device/merge/basics.cl"

#include "windowing/device/merge/values.cl"
#include "windowing/device/merge/window.cl"

typedef source_index line_offset; /* the operands' indices are equally wide */
#include "windowing/device/lines.cl"

#define COMPARE_OFFSET(j, value_type, index_type) differs |= offsets##j[line] != offsets0[line];
#define COMPARE_INDEX(j, value_type, index_type) differs |= indices##j[from.at[j]] != places[i];
#define COMPARE_MIDDLES(j, value_type, index_type)                                                 \
  differs |= offsets##j[launch.lines / 2] != offsets0[launch.lines / 2];                           \
  differs |= entries > 0 && indices##j[entries / 2] != indices0[entries / 2];
#define SET_POSITION(j, value_type, index_type) from.at[j] = own + (done + i) * GROUP;
#define FETCH_BOTH_AHEAD(j, value_type, index_type)                                                \
  fetch_ahead(indices##j + own + i * GROUP);                                                       \
  fetch_ahead(values##j + own + i * GROUP);

__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void
map_entries(PROGRAM_PARAMETERS long entries, __global result_index *offsets,
            __global result_index *indices, __global result_value *values) {
  __local line_space space;
  __local uint has_failed[2];
  const formula f = FORMULA;
  check_background(&f, &launch);
  const long first = get_group_id(0) * (GROUP * ITEMS), own = first + work_item();
  const int held = clamp(entries - first, 0L, (long)GROUP * ITEMS);
  const int count = (held + GROUP - 1 - (int)work_item()) / GROUP;
  /* Most patterns that are not alike show it in the middle, and then no group need go on. */
  bool differs = false, drops = false;
  OPERANDS(COMPARE_MIDDLES)
  if (differs) {
    if (own == 0) {
      report[SPW_REPORT_NEW_PATTERN] = 1;
    }
    return;
  }
  if (work_item() == 0) {
    has_failed[0] = has_failed[1] = false;
  }
  local_barrier();

  line_offset lines[NEEDS_LINES ? ITEMS : 1];
  if (NEEDS_LINES && held > 0) {
    FOR_ITEMS(i, count, ITEMS) { OPERANDS(FETCH_BOTH_AHEAD); }
    find_lines(&space, offsets0, launch.lines, first, first + held, own, GROUP, lines);
  }
  FOR_ITEMS(batch, (count + BATCH - 1) / BATCH, ITEMS / BATCH) {
    const int done = batch * BATCH;
    source_index places[BATCH];
    inputs loaded[BATCH];
    FOR_ITEMS(i, count - done, BATCH) {
      sources from;
      from.present = UINT_MAX >> (32 - OPERAND_COUNT);
      OPERANDS(SET_POSITION)
      places[i] = indices0[from.at[0]];
      OPERANDS(COMPARE_INDEX)
      loaded[i] = fetch_merged(&f, &from);
    }
    FOR_ITEMS(i, count - done, BATCH) {
      fetch_gathered(&f, NEEDS_LINES ? lines[done + i] : 0, places[i], &loaded[i]);
    }
    FOR_ITEMS(i, count - done, BATCH) {
      const outcome computed = compute(&f, loaded[i]);
      drops |= !is_kept(&f, computed);
      if (COPIES_PATTERN) {
        (indices + own)[(done + i) * GROUP] = places[i];
      }
      (values + own)[(done + i) * GROUP] = computed.value;
    }
  }

  const long share = (launch.lines + get_num_groups(0)) / get_num_groups(0);
  const long end = min((long)(get_group_id(0) + 1) * share, launch.lines + 1);
  for (long line = get_group_id(0) * share + work_item(); line < end; line += GROUP) {
    OPERANDS(COMPARE_OFFSET)
    if (COPIES_PATTERN) {
      offsets[line] = offsets0[line];
    }
  }

  /* The mailbox may lie across the bus, so only one work-item of a group writes to it. */
  if (differs | drops) {
    has_failed[differs] = true;
  }
  local_barrier();
  if (work_item() == 0 && (has_failed[0] | has_failed[1])) {
    report[has_failed[1] ? SPW_REPORT_NEW_PATTERN : SPW_REPORT_UNFILTERED] = 1;
  }
}
