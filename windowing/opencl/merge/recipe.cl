/* A plan's recipe, and the kernel that refills values from it with no index read.
 *
 * The recipe is a table with a row for every 32 entries of the union of the patterns. It has a
 * column for each operand, and if entries were pruned, one before those for the result. */

#define COLUMNS (PRUNES + OPERAND_COUNT)

/* A bit for each entry that the column's matrix stores. As a rule these follow one another in its
 * arrays, from `first` on. Where the window skips some, their positions are listed one by one among
 * the strays, from `~first` on. */
typedef struct {
  uint present;
  source_index first;
} __attribute__((aligned(2 * sizeof(source_index)))) recipe_word;

/* The trace is the recipe unpacked: each column holds one position, or UNKNOWN, for each entry.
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

/* Bit j of `backwards` is set if operand j runs backwards. */
INLINE position follow(position first, uint rank, uint backwards, uint operand) {
  return position_of(first, HAS_STEPS && (backwards >> operand & 1), rank);
}

/* The kernels that pack the trace have a work-item for each word, column by column. */
typedef struct {
  const __global position *positions;
  uint count, column;
  long number; /* in the recipe */
} traced_word;

INLINE traced_word own_word(const __global position *trace, long entries) {
  const long rows = (entries + SPW_WORD_ENTRIES - 1) / SPW_WORD_ENTRIES;
  const long column = get_global_id(0) / rows, row = get_global_id(0) % rows;
  const traced_word word = {trace + column * entries + row * SPW_WORD_ENTRIES,
                            min(entries - row * SPW_WORD_ENTRIES, (long)SPW_WORD_ENTRIES), column,
                            row * COLUMNS + column};
  return word;
}

/* Fills in the words, and counts the positions of each that cannot be told from its first. */
__kernel void pack_words(const __global position *trace, long entries,
                         __global recipe_word *words, __global long *counts, uint backwards) {
  const traced_word own = own_word(trace, entries);
  if (own.column >= COLUMNS) {
    return;
  }
  recipe_word word = {0, 0};
  bool is_regular = !PRUNES || own.column > 0;
  for (uint i = 0; i < own.count; i++) {
    const position at = own.positions[i];
    if (at != UNKNOWN) {
      word.first = word.present == 0 ? at : word.first;
      is_regular = is_regular &&
                   at == follow(word.first, popcount(word.present), backwards, own.column - PRUNES);
      word.present |= 1u << i;
    }
  }
  words[own.number] = word;
  counts[get_global_id(0)] = is_regular ? 0 : popcount(word.present);
}

/* `starts` holds the running sums of the counts. The first `kept` are the result's positions. */
__kernel void list_strays(const __global position *trace, long entries,
                          __global recipe_word *words, const __global long *starts, long kept,
                          __global position *strays) {
  const traced_word own = own_word(trace, entries);
  if (own.column >= COLUMNS || starts[get_global_id(0)] == starts[get_global_id(0) + 1]) {
    return;
  }
  if (PRUNES && own.column == 0) {
    words[own.number].first = starts[get_global_id(0)];
    return;
  }
  long next = starts[get_global_id(0)] - kept;
  words[own.number].first = ~next;
  for (uint i = 0; i < own.count; i++) {
    if (own.positions[i] != UNKNOWN) {
      strays[next++] = own.positions[i];
    }
  }
}

INLINE uint rank_in(recipe_word word, uint bit) { return popcount(word.present & (bit - 1)); }

INLINE sources sources_in_row(const recipe_word *row, uint bit, const __global position *strays,
                              uint backwards) {
  sources found;
  found.present = 0;
#pragma unroll
  for (uint j = 0; j < OPERAND_COUNT; j++) {
    const recipe_word word = row[PRUNES + j];
    const bool is_present = (word.present & bit) != 0;
    found.at[j] = follow(word.first, rank_in(word, bit), backwards, j);
    if (is_present && word.first < 0) {
      found.at[j] = strays[~word.first + rank_in(word, bit)];
    }
    found.present |= (uint)is_present << j;
  }
  return found;
}

#define VALUES_PARAMETER(j, value_type, index_type) const __global value_type *values##j,

/* Three rounds, so that each round's loads are all under way together: words, values, results. */
__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void
refill(OPERANDS(VALUES_PARAMETER) program_constants constants, const __global recipe_word *words,
       const __global position *strays, uint backwards, long entries, __global long *report,
       __global result_value *values) {
  const formula f = FORMULA;
  const long first = get_group_id(0) * (GROUP * REFILL_ITEMS) + work_item();
  const int count = (int)min(entries - first + GROUP - 1, (long)GROUP * REFILL_ITEMS) / GROUP;
  words += get_group_id(0) * (GROUP * REFILL_ITEMS / SPW_WORD_ENTRIES * COLUMNS);
  for (int done = 0; done < (GROUP > 1 ? 1 : count); done += REFILL_BATCH) {
    recipe_word rows[REFILL_BATCH][COLUMNS];
    inputs loaded[REFILL_BATCH];
#define OWN(i) (work_item() + (done + i) * GROUP)
#define BIT(i) (1u << OWN(i) % SPW_WORD_ENTRIES)
    FOR_ITEMS(i, count - done, REFILL_BATCH) {
#pragma unroll
      for (uint column = 0; column < COLUMNS; column++) {
        rows[i][column] = words[OWN(i) / SPW_WORD_ENTRIES * COLUMNS + column];
      }
    }
    FOR_ITEMS(i, count - done, REFILL_BATCH) {
      const sources from = sources_in_row(rows[i], BIT(i), strays, backwards);
      loaded[i] = fetch(&f, &from);
    }
    FOR_ITEMS(i, count - done, REFILL_BATCH) {
      const outcome computed = compute(&f, loaded[i]);
      const bool was_kept = !PRUNES || (rows[i][0].present & BIT(i)) != 0;
      if (was_kept != is_kept(&f, computed)) {
        report[SPW_REPORT_MISFIT] = 1;
      } else if (was_kept) {
        values[PRUNES ? rows[i][0].first + rank_in(rows[i][0], BIT(i))
                      : first + (done + i) * GROUP] = computed.value;
      }
    }
  }
}
