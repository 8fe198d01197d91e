/* Selecting the entries of one sparse operand that fall in one block: where they are. staging.h
 * makes their keys. */
#ifndef SPW_CPU_SELECTION_H
#define SPW_CPU_SELECTION_H

#include "windowing/cpu/pass.h"

/* Searching a line for one place costs about as much as scanning this many of its entries. */
enum { SPW_ENTRIES_PER_SEARCH = 32 };

/* Longer lines are faster to search for a window's bounds than to read. */
enum { SPW_LONGEST_LINE_READ = 64 };

/* Where an operand's values for a block are. It holds no index and no value, so a plan can keep it.
 */
typedef struct spw_selection {
  /* The runs of the operand's entries that were read, and how many entries they have in all. */
  spw_span *runs;
  int64_t run_count, scanned;

  /* A bit for each of those, set if the window shows it. NULL if it shows all. */
  uint64_t *shown;

  /* Where the window reverses, shuffles or repeats them: for each of its entries, the position
   * among those shown, at the width of a key. Else NULL. */
  void *picks;
  int64_t count; /* of the window's entries */

  /* A bit for each entry of the block's union, set where this operand has one. NULL if all are. */
  uint64_t *present;

  const spw_span *segments; /* each line's entries; NULL unless from spw_selection_locate() */
  const void *gathered; /* of a gathered operand, in place of all else: its value for each entry */
} spw_selection;

/* Of the entries that a selection shows, keeps the `count` whose bit is set. It takes `kept` over.
 * The selection must have no picks. */
static inline void spw_selection_narrow(const spw_pass *pass, spw_selection *selection,
                                        uint64_t *kept, int64_t count) {
  if (selection->shown != NULL) {
    pass->bytes->deposit(selection->shown, kept, selection->shown, selection->scanned);
  } else if (count < selection->scanned) {
    selection->shown = kept;
  }
  selection->count = count;
}

/* Whether the window keeps or reverses the order of a line, so that a line can be cut in parts. */
static inline bool spw_axis_is_monotone(const spw_axis *axis) {
  return axis->list == NULL || axis->list->rising;
}

/* Whether the lines of an outer axis follow each other in memory, forwards or backwards. */
static inline bool spw_axis_is_gapless(const spw_axis *axis) {
  return axis->list == NULL && (axis->step == 1 || axis->step == -1);
}

/* Whether an entry's place is its index less the window's first. */
static inline bool spw_keeps_indices(const spw_operand *operand) {
  return operand->fields == NULL && spw_axis_is_contiguous(&operand->inner);
}

/* All entries of some lines of a contiguous outer axis. */
static inline spw_span spw_run_of_lines(const spw_operand *operand, spw_span lines) {
  const spw_layout *layout = &operand->storage->layout;
  return (spw_span){spw_offset_at(layout, operand->outer.start + lines.first),
                    spw_offset_at(layout, operand->outer.start + lines.end)};
}

/* Where some lines of a contiguous outer axis end, counted from the start of the first. */
static inline spw_shifted spw_line_ends(const spw_operand *operand, spw_span lines) {
  const spw_layout *layout = &operand->storage->layout;
  const int64_t first = operand->outer.start + lines.first;
  return (spw_shifted){(const char *)layout->offsets + (first + 1) * (layout->index_bits / 8),
                       layout->index_bits, -spw_offset_at(layout, first)};
}

/* The span of the source that some places of an axis show. Unless the axis is monotone, `places`
 * must be all of it. */
spw_span spw_source_span(const spw_axis *axis, spw_span places);

/* The indices that an operand reads for some places of a line. */
spw_span spw_index_span(const spw_operand *operand, spw_span places);

/* The operand's entries in one line of the result, with an index in `inner`. */
spw_span spw_locate_line(const spw_context *context, const spw_operand *operand, int64_t line,
                         spw_span inner);

/* How many entries the operand stores in the lines that these lines of the result show. */
int64_t spw_entries_in_lines(const spw_operand *operand, spw_span lines);

/* Whether a block's entries are one run, which can be staged from the offsets alone. */
static inline bool spw_reads_one_run(const spw_operand *operand) {
  return spw_axis_is_contiguous(&operand->outer) && operand->inner.step >= 0 &&
         operand->fields == NULL;
}

/* Whether lines with so few entries are faster to read whole and filter than to search. */
bool spw_has_short_lines(const spw_context *context, const spw_operand *operand, double entries,
                         int64_t lines);

/* Which of the entries in a block's lines lie between the window's bounds. Near the diagonal of a
 * mesh or a band, that is all or none in most blocks. Where it cannot be told cheaply, it is some.
 */
spw_coverage spw_coverage_of(spw_worker *worker, const spw_operand *operand,
                             const spw_block *block);

/* A segment is the entries of one line with an index in `bounds`, and within the pass's band. This
 * finds one for each line of the block. */
spw_status spw_locate_block(spw_worker *worker, const spw_operand *operand, const spw_block *block,
                            spw_span bounds, spw_span **segments, spw_located *located);

/* If most segments touch, this joins them into runs, in place. Whole lines then make one run, whose
 * values need no copy. Returns the count of runs. */
int64_t spw_join_segments(spw_span *segments, int64_t count, spw_located located);

/* All entries of some lines of a contiguous outer axis, as one run. */
spw_status spw_selection_of_lines(spw_worker *worker, const spw_operand *operand, spw_span lines,
                                  spw_selection *selection);

/* The block's entries of an operand that spw_keeps_indices(). It sets `selection->segments`. */
spw_status spw_selection_locate(spw_worker *worker, int operand, const spw_block *block,
                                spw_selection *selection);

#endif
