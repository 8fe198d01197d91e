/* An operand's pattern seen through its window: which entries of a line may show, and where.
 * The host defines HAS_LISTS if any inner axis is a list. */

/* A spot is twice a place of the window, plus 1. An entry that the window hides has the even spot
 * just below the next place that it shows, so spots rise along a line and need no compacting. */
typedef position spot;

typedef struct {
  const __global void *offsets, *indices;
  const __global char *values;
  spw_merge_window window;
  uint is_wide, value_size;
} pattern;

#if OPERAND_COUNT <= SPW_WINDOWS_BY_VALUE
typedef struct {
  spw_merge_window of[OPERAND_COUNT];
} window_set;
#define WINDOWS_PARAMETER const window_set windows,
#define WINDOW(j) windows.of[j]
#else
#define WINDOWS_PARAMETER
#define WINDOW(j) ((const __global spw_merge_window *)tables)[j]
#endif

/* A kernel that reads patterns starts with these parameters. One of its work-items copies them to
 * local memory, where an operand can be picked by its number. */
#define PATTERN_PARAMETER(j, value_type, index_type)                                               \
  const __global index_type *offsets##j, const __global index_type *indices##j,                    \
      const __global value_type *values##j,
#define PATTERN_PARAMETERS                                                                         \
  OPERANDS(PATTERN_PARAMETER) WINDOWS_PARAMETER const __global long *tables, const spw_merge_job job

#define SHARE_PATTERN(j, value_type, index_type)                                                   \
  patterns[j].offsets = offsets##j;                                                                \
  patterns[j].indices = indices##j;                                                                \
  patterns[j].values = (const __global char *)values##j;                                           \
  patterns[j].value_size = sizeof(value_type);                                                     \
  patterns[j].window = WINDOW(j);                                                                  \
  patterns[j].is_wide = sizeof(index_type) == 8;

INLINE source_index read_index(const __local pattern *operand, const __global void *array,
                               position at) {
  const bool is_wide = WIDE_OPERANDS == OPERAND_COUNT || (WIDE_OPERANDS && operand->is_wide);
  return is_wide ? ((const __global long *)array)[at] : ((const __global int *)array)[at];
}

INLINE bool runs_backwards(const __local pattern *operand) {
  return HAS_STEPS && operand->window.step < 0;
}

INLINE bool is_listed(const __local pattern *operand) {
  return HAS_LISTS && operand->window.step == 0;
}

/* ---- Finding a line's entries --------------------------------------------------------------- */

typedef struct {
  position begin, end;
} segment;

/* The first entry of `within` whose index is at least `target`, or its end. Loads that do not
 * depend on one another cost the latency of one, so it first probes all round a guess. The
 * bisection that follows is then short, and hits the cache. */
INLINE position search(const __local pattern *operand, segment within, source_index target,
                       position guess) {
  const __global void *indices = operand->indices;
  position low = within.begin, high = within.end;
  if (GROUP > 1 && high - low > 4) {
    const int reach[] = {-28, -12, -4, 4, 12, 28};
    const long centre = clamp(guess, low, high);
#pragma unroll
    for (int i = 0; i < 6; i++) {
      const position at = clamp(centre + reach[i], (long)within.begin, (long)within.end - 1);
      const bool is_below = read_index(operand, indices, at) < target;
      low = is_below ? max(low, at + 1) : low;
      high = is_below ? high : min(high, at);
    }
  }
  while (low < high) {
    const position middle = low + (high - low) / 2;
    if (read_index(operand, indices, middle) < target) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

/* The entry that lies `part` of `whole` into the segment, if its indices are evenly spread. */
INLINE position interpolate(segment within, float part, float whole) {
  return within.begin + (position)((float)(within.end - within.begin) * native_divide(part, whole));
}

INLINE segment whole_line(const __local pattern *operand, const __global long *tables, long line) {
  const long start = operand->window.outer_start, step = operand->window.outer_step;
  const position source = step == 0 ? tables[start + line] : start + line * step;
  const segment entries = {read_index(operand, operand->offsets, source),
                           read_index(operand, operand->offsets, source + 1)};
  return entries;
}

/* The entries of a line that lie in the window's span. The caller may know either bound. */
INLINE segment locate(const __local pattern *operand, const __global long *tables, long line,
                      position begin, position end) {
  const segment whole = whole_line(operand, tables, line);
  segment found = {begin == UNKNOWN ? whole.begin : begin, end == UNKNOWN ? whole.end : end};
#pragma unroll 1
  for (int side = 0; side < 2; side++) {
    const source_index bound = side == 0 ? operand->window.first : operand->window.end;
    if (bound != 0 && (side == 0 ? begin : end) == UNKNOWN) {
      const position guess = interpolate(whole, bound, operand->window.source_width);
      const position at = search(operand, found, bound, guess);
      found.begin = side == 0 ? at : found.begin;
      found.end = side == 0 ? found.end : at;
    }
  }
  return found;
}

/* A cut is a line, and for each operand the position at which its entries in that line are split,
 * or UNKNOWN for a cut before the whole line. No place of the window has entries on both sides. */
typedef struct {
  long line;
  long splits[OPERAND_COUNT];
} cut;

/* ---- From an index to a spot ---------------------------------------------------------------- */

INLINE spot spot_in_list(const __local spw_merge_window *window, const __global long *tables,
                         position distance, position width) {
  const position bucket = distance >> window->shift;
  if (bucket >= (position)window->bucket_count) {
    return 2 * width;
  }
  const __global int *buckets = (const __global int *)(tables + window->buckets);
  position low = buckets[bucket];
  const position end = buckets[bucket + 1];
  if (window->shift == 0) {
    return 2 * low + (low < end);
  }
  const __global long *items = tables + window->items;
  const long index = window->start + distance;
  for (position high = end; low < high;) {
    const position middle = (low + high) / 2;
    if (items[middle] < index) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return 2 * low + (low < end && items[low] == index);
}

INLINE spot spot_in_range(const __local spw_merge_window *window, position distance,
                          position width) {
  if (!HAS_STEPS) {
    return min(2 * distance + 1, 2 * width);
  }
  const position stride = abs((source_index)window->step);
  const position place = WIDE_OPERANDS && (distance | stride) >> 31 != 0
                             ? distance / stride
                             : (ulong)(uint)distance * (uint)window->reciprocal >> window->shift;
  return min(2 * place + 1 + (place * stride != distance), 2 * width);
}

INLINE spot spot_of(const __local pattern *operand, const __global long *tables, source_index index,
                    position width) {
  const source_index start = operand->window.start;
  const source_index distance = runs_backwards(operand) ? start - index : index - start;
  if (distance < 0) {
    return 0;
  }
  return is_listed(operand) ? spot_in_list(&operand->window, tables, distance, width)
                            : spot_in_range(&operand->window, distance, width);
}
