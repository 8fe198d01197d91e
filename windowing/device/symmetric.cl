/* If each entry (i, j) has an opposite (j, i), then CSR and CSC have the same offsets and indices,
 * and each entry takes the value of its opposite. Nothing is counted or sorted. That the pattern is
 * symmetric is a guess. These kernels check it, and set `*report` if the host must sort instead. */
#include "windowing/device/arrays.cl"

/* Where the opposite of the entry at `own` in `line` lies, or -1. On a regular grid, it is as far
 * from its line's end as the entry is from its line's start, so the search looks there first. */
INLINE source_index find_opposite(const __global source_index *offsets,
                                  const __global source_index *indices, source_index line,
                                  source_index own) {
  const source_index begin = offsets[indices[own]], end = offsets[indices[own] + 1];
  source_index at = end - 1 - (own - offsets[line]);
  if (at >= begin && indices[at] == line) {
    return at;
  }
  at = source_search(indices, begin, end, line);
  return at < end && indices[at] == line ? at : -1;
}

/* One group tries the first or the last entry of evenly spaced lines, which ends most wrong
 * guesses. It also declines if neighbouring lines mostly have distant indices: each search would
 * then miss the cache, and sorting is faster. */
KERNEL sample_symmetry(READS(source), long lines, __global int *is_declined,
                       __global long *report) {
  enum { SAMPLES = 256, NEAR = 32 };
  __local long sums[GROUP];
  int objections = 0; /* distant neighbours, less near ones; a missing opposite outweighs all */
  for (long k = get_local_id(0); k < SAMPLES; k += GROUP) {
    const long line = k * (lines - 1) / SAMPLES;
    const source_index begin = source_offsets[line], end = source_offsets[line + 1];
    const source_index next_end = source_offsets[line + 2];
    const source_index own = k % 2 ? begin : end - 1, next = k % 2 ? end : next_end - 1;
    if (begin < end && end < next_end) {
      const source_index distance = source_indices[next] - source_indices[own];
      objections += distance < -NEAR || distance > NEAR ? 1 : -1;
    }
    if (begin < end && find_opposite(source_offsets, source_indices, line, own) < 0) {
      objections += 2 * SAMPLES;
    }
  }
  sum_before(sums, objections);
  if (get_local_id(0) == 0) {
    *report = *is_declined = sums[GROUP - 1] > 0;
  }
}

/* The result's offsets and indices are NULL if it shares the source's. */
KERNEL gather_opposites(READS(source), long lines, long entries, const __global int *is_declined,
                        WRITES_RESULT, __global long *report) {
  __local line_space search;
  __local int any_missing;
  if (*is_declined) {
    return;
  }
  if (get_local_id(0) == 0) {
    any_missing = false;
  }
  FOR_EACH_OWN(i, at, entries) {
    fetch_ahead(source_indices + at);
    fetch_ahead(source_values + at);
  }
  source_index own_lines[ITEMS];
  find_own_lines(&search, source_offsets, lines, entries, own_lines);
  local_barrier();
  FOR_EACH_OWN(i, at, entries) {
    const source_index from = find_opposite(source_offsets, source_indices, own_lines[i], at);
    if (from >= 0) {
      result_values[at] = source_values[from];
    } else {
      atomic_or(&any_missing, 1);
    }
    if (result_indices != 0) {
      result_indices[at] = source_indices[at];
    }
  }
  if (result_offsets != 0) {
    FOR_SHARE(line, lines + 1) { result_offsets[line] = source_offsets[line]; }
  }
  /* The report may lie across the bus, so only one work-item of a group writes to it. */
  local_barrier();
  if (get_local_id(0) == 0 && any_missing) {
    *report = 1;
  }
}
