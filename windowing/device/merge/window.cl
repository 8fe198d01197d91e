/* An operand's pattern seen through its window: which entries of a line may show, and where.
 * The host defines:
 *   HAS_LISTS       whether any inner axis or field is a list
 *   SORTS           whether that list does not rise, so that neither do the keys (sorting.cl)
 *   FIELDS          how many fields each operand has, or 0 if one axis describes every window
 *   SHARED_FIELDS   whether all operands have the same fields, so that those load once for all keys
 *   WIDE_AXES       whether one inner axis or field needs 64 bits */

/* The place key of an entry that shows is twice its place in the window, plus 1. An entry that the
 * window hides gets the even number just below the key of the next place. Keys therefore rise along
 * a line, and hidden entries need not be removed before the merge. */
typedef position place_key;

/* The same along one field, which seldom needs 64 bits even if the whole index does. */
#if WIDE_AXES
typedef long axis_index;
typedef ulong axis_place;
#else
typedef int axis_index;
typedef uint axis_place;
#endif

typedef struct {
  const __global void *offsets, *indices;
  const __global char *values;
  spw_merge_window window;
  uint is_wide, value_size;
#if FIELDS
  uint first_field;
#endif
} pattern;

/* A kernel that picks an operand by its number has the patterns in local memory. */
#if HAS_PRIVATE_PATTERNS
typedef const pattern *pattern_pointer;
#else
typedef const __local pattern *pattern_pointer;
#endif

#if OPERAND_COUNT <= SPW_WINDOWS_BY_VALUE
typedef struct {
  spw_merge_window of[OPERAND_COUNT];
} window_set;
#define WINDOWS_PARAMETER const window_set windows,
#define WINDOW(j) windows.of[j]
#define AFTER_WINDOWS tables
#else
#define WINDOWS_PARAMETER
#define WINDOW(j) ((const __global spw_merge_window *)tables)[j]
#define AFTER_WINDOWS &WINDOW(OPERAND_COUNT)
#endif

/* Fields stay in the tables, as those of many operands would fill local memory. */
#if FIELDS
typedef const __global spw_merge_axis *axis_pointer;
#define SHARE_FIELDS(j) patterns[j].first_field = j * FIELDS;
#elif HAS_PRIVATE_PATTERNS
typedef const spw_merge_axis *axis_pointer;
#define SHARE_FIELDS(j)
#else
typedef const __local spw_merge_axis *axis_pointer;
#define SHARE_FIELDS(j)
#endif

/* A kernel that reads patterns starts with these parameters, and copies them to `patterns`. */
#define PATTERN_PARAMETER(j, value_type, index_type)                                               \
  const __global index_type *offsets##j, const __global index_type *indices##j,                    \
      const __global value_type *values##j,
#define PATTERN_PARAMETERS                                                                         \
  OPERANDS(PATTERN_PARAMETER)                                                                      \
  WINDOWS_PARAMETER const __global long *tables, const spw_merge_launch launch

#define SHARE_PATTERN(j, value_type, index_type)                                                   \
  patterns[j].offsets = offsets##j;                                                                \
  patterns[j].indices = indices##j;                                                                \
  patterns[j].values = (const __global char *)values##j;                                           \
  patterns[j].value_size = sizeof(value_type);                                                     \
  patterns[j].window = WINDOW(j);                                                                  \
  patterns[j].is_wide = sizeof(index_type) == 8;                                                   \
  SHARE_FIELDS(j)

INLINE source_index read_index(pattern_pointer operand, const __global void *array, position at) {
  const bool is_wide = WIDE_OPERANDS == OPERAND_COUNT || (WIDE_OPERANDS && operand->is_wide);
  return is_wide ? ((const __global long *)array)[at] : ((const __global int *)array)[at];
}

/* If all operands' values are equally large, the compiler knows it. */
#define ANY_VALUE_SIZE(j, value_type, index_type) | sizeof(value_type)
INLINE uint value_size_of(pattern_pointer operand) {
  const uint sizes = 0 OPERANDS(ANY_VALUE_SIZE);
  return (sizes & (sizes - 1)) == 0 ? sizes : operand->value_size;
}

INLINE bool is_reversed(pattern_pointer operand) {
#if WHOLE_LINES
  return false;
#else
  return HAS_STEPS && operand->window.inner.step < 0;
#endif
}

/* ---- Finding a line's entries --------------------------------------------------------------- */

typedef struct {
  position begin, end;
} segment;

/* Narrows the search for the first entry of `within` whose index is at least `target`. The answer
 * is in the returned range, or is its end. A GPU waits no longer for six independent loads than for
 * one, so it probes on both sides of a guess. The bisection that follows is then short, and finds
 * its indices in the cache. `within` must not be empty. */
INLINE segment probe(pattern_pointer operand, segment within, source_index target, position guess) {
  segment range = within;
  if (GROUP > 1) {
    const int reach[] = {-28, -12, -4, 4, 12, 28};
    const position centre = clamp(guess, within.begin, within.end - 1);
#pragma unroll
    for (int i = 0; i < 6; i++) {
      const position at = reach[i] < 0 ? centre - min(centre - within.begin, (position)-reach[i])
                                       : min(centre + reach[i], within.end - 1);
      const bool is_below = read_index(operand, operand->indices, at) < target;
      range.begin = is_below ? at + 1 : range.begin;
      range.end = is_below ? range.end : min(range.end, at);
    }
  }
  return range;
}

INLINE position bisect(pattern_pointer operand, segment range, source_index target) {
  while (range.begin < range.end) {
    const position middle = (range.begin + range.end) / 2;
    if (read_index(operand, operand->indices, middle) < target) {
      range.begin = middle + 1;
    } else {
      range.end = middle;
    }
  }
  return range.begin;
}

/* The entry that lies `part` of `whole` into the segment, if its indices are evenly spread. */
INLINE position interpolate(segment within, float part, float whole) {
  return within.begin + (position)((float)(within.end - within.begin) * native_divide(part, whole));
}

INLINE segment whole_line(pattern_pointer operand, const __global long *tables, long line) {
  const long start = operand->window.outer_start, step = operand->window.outer_step;
  const position source =
      step == 0 ? ((const __global source_index *)(tables + start))[line] : start + line * step;
  const segment entries = {read_index(operand, operand->offsets, source),
                           read_index(operand, operand->offsets, source + 1)};
  return entries;
}

/* The entries of a line that lie in the window's span. `begin` and `end` are bounds that the caller
 * knows already, or UNKNOWN. */
INLINE segment locate(pattern_pointer operand, const __global long *tables, long line,
                      position begin, position end) {
  const segment whole = whole_line(operand, tables, line);
  segment found = {begin == UNKNOWN ? whole.begin : begin, end == UNKNOWN ? whole.end : end};
  const source_index first = operand->window.first, span_end = operand->window.end;
  const source_index width = operand->window.source_width;
  if (found.begin < found.end &&
      ((first > 0 && begin == UNKNOWN) || (span_end < width && end == UNKNOWN))) {
    const segment near_begin = probe(operand, found, first, interpolate(whole, first, width));
    const segment near_end = probe(operand, found, span_end, interpolate(whole, span_end, width));
    found.begin = first > 0 ? bisect(operand, near_begin, first) : found.begin;
    found.end = span_end < width ? bisect(operand, near_end, span_end) : found.end;
  }
  return found;
}

/* A cut is the boundary between two blocks: a line, and for each operand the position in its arrays
 * at which that line is split. UNKNOWN positions put the cut before the whole line. A cut never
 * separates entries of the same place. */
typedef struct {
  long line;
  long splits[OPERAND_COUNT];
} cut;

/* ---- From an index to a place key ----------------------------------------------------------- */

INLINE axis_place place_key_in_list(axis_pointer axis, const __global long *tables,
                                    axis_place distance, axis_place width) {
  const axis_place bucket = distance >> axis->shift;
  if (bucket >= (axis_place)axis->bucket_count) {
    return 2 * width;
  }
  const __global int *buckets = (const __global int *)(tables + axis->buckets);
#if SORTS
  return (uint)buckets[bucket];
#endif
  axis_place low = buckets[bucket];
  const axis_place end = buckets[bucket + 1];
  if (axis->shift == 0) {
    return 2 * low + (low < end);
  }
  const __global source_index *items = (const __global source_index *)(tables + axis->items);
  const long index = axis->start + distance;
  for (axis_place high = end; low < high;) {
    const axis_place middle = (low + high) / 2;
    if (items[middle] < index) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return 2 * low + (low < end && items[low] == index);
}

INLINE axis_place place_key_in_range(axis_pointer axis, axis_place distance, axis_place width) {
  if (!HAS_STEPS) {
    return min(2 * distance + 1, 2 * width);
  }
  const axis_place stride = abs((axis_index)axis->step);
  const axis_place place = WIDE_AXES && (distance | stride) >> 31 != 0
                               ? distance / stride
                               : (ulong)(uint)distance * (uint)axis->reciprocal >> axis->shift;
  return min(2 * place + 1 + (place * stride != distance), 2 * width);
}

INLINE axis_place place_key_on_axis(axis_pointer axis, const __global long *tables,
                                    axis_index index, axis_place width) {
  const axis_index start = axis->start;
  const axis_index distance = HAS_STEPS && axis->step < 0 ? start - index : index - start;
  if (distance < 0) {
    return 0;
  }
  return HAS_LISTS && axis->step == 0 ? place_key_in_list(axis, tables, distance, width)
                                      : place_key_in_range(axis, distance, width);
}

/* With fields this is spw_fields_place_from(). The first field that hides the entry moves on to its
 * next place, and the later ones stay at their first, so the keys still rise. */
INLINE place_key place_key_of(pattern_pointer operand, const __global long *tables,
                              source_index index, position width) {
#if FIELDS
  const __global spw_merge_field *fields =
      (const __global spw_merge_field *)AFTER_WINDOWS + (SHARED_FIELDS ? 0 : operand->first_field);
  position place = 0;
  bool is_shown = true;
#pragma unroll
  for (int k = 0; k < FIELDS; k++) {
    const __global spw_merge_field *field = fields + k;
    const axis_index coordinate =
        (axis_index)(index >> (int)field->shift) & (axis_index)field->mask;
    const axis_place own = place_key_on_axis(&field->axis, tables, coordinate, field->count);
    place += (position)(is_shown ? own >> 1 : 0) << (int)field->place_shift;
    is_shown &= own & 1;
  }
  return 2 * min(place, width) + is_shown;
#else
  return place_key_on_axis(&operand->window.inner, tables, index, width);
#endif
}
