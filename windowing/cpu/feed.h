/* What one compressed operand brings to one block: its keys, and the way to its values. */
#ifndef SPW_CPU_FEED_H
#define SPW_CPU_FEED_H

#include "windowing/cpu/run.h"
#include "windowing/cpu/tiles.h"

/* Searching a line for one place costs about as much as scanning this many of its entries. */
enum { SPW_ENTRIES_PER_SEARCH = 32 };

/* A feed holds no index and no value, so a plan can keep it. */
typedef struct spw_feed {
  spw_span *runs; /* of the operand's entries; joined, they are the `scanned` ones */
  int64_t run_count, scanned;
  void *picks; /* which of those the window shows, at the width of a key; NULL for all in order */
  int64_t count;
  uint64_t *present; /* which of the block's entries they are; NULL for all */
} spw_feed;

/* Whether the window keeps or reverses the order of a line, so that a line can be cut in parts. */
static inline bool spw_axis_is_monotone(const spw_axis *axis) {
  return axis->list == NULL || axis->list->rising;
}

/* Whether the lines of an outer axis follow each other in memory, forwards or backwards. */
static inline bool spw_axis_is_gapless(const spw_axis *axis) {
  return axis->list == NULL && (axis->step == 1 || axis->step == -1);
}

/* The indices that the places of an axis come from. Part of an axis only if it is monotone. */
spw_span spw_source_span(const spw_axis *axis, spw_span places);

/* The operand's entries in one line of the result, with an index in `inner`. */
spw_span spw_locate_line(const spw_context *context, const spw_operand *operand, int64_t line,
                         spw_span inner);

/* What the operand's lines hold in all, for some lines of the result. */
int64_t spw_entries_in_lines(const spw_operand *operand, spw_span lines);

/* Whether lines that hold so many entries are read whole and filtered, and not searched. */
bool spw_is_staged_as_stretch(const spw_context *context, const spw_operand *operand,
                              double entries, int64_t lines);

/* Tells the worker's lookahead what the operands will likely bring to a block. */
void spw_feed_foresee(spw_worker *worker, const spw_block *block);

/* All but `feed->present`. The keys' places count from the block's first. */
spw_status spw_feed_find(spw_worker *worker, int operand, const spw_block *block, spw_feed *feed,
                         spw_keys *keys);

/* The feed's values in a row: in the operand itself where they lie so, else in scratch memory. */
spw_status spw_feed_values(spw_worker *worker, int operand, const spw_feed *feed,
                           const void **values);

/* As that, but long runs are left where they are, for the tiles to read one after another. */
spw_status spw_feed_input(spw_worker *worker, int operand, const spw_feed *feed, spw_input *input);

#endif
