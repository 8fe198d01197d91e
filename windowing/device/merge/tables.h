/* The buffer of tables that a pass's kernels read. It has a *head* of small structs, which the host
 * writes, and then index lists and their look-up tables. Offsets count 8-byte words. */
#ifndef SPW_DEVICE_MERGE_TABLES_H
#define SPW_DEVICE_MERGE_TABLES_H

#include "src/device/device.h"
#include "windowing/device/merge/shared.h"
#include "windowing/expr/axis.h"

typedef struct spw_table_list {
  const spw_axis *axis;
  int bits;                 /* of its items on the device */
  spw_merge_axis described; /* with no buckets unless the list is on an inner axis */
} spw_table_list;

typedef struct spw_tables {
  int64_t *head; /* NULL until something is appended */
  int64_t head_words, words;
  int list_count;
  spw_table_list lists[SPW_MAX_VIEWS * (2 + SPW_MAX_ORDER)];
} spw_tables;

/* The head may grow to `head_bytes`. Each start needs a call of spw_tables_finish(). */
void spw_tables_start(spw_tables *tables, size_t head_bytes);

/* Adds to the head. `bytes` is a multiple of 8. With NULL for `from`, the caller writes them. */
spw_status spw_tables_append(spw_tables *tables, const void *from, size_t bytes, int64_t *offset);

/* These two reserve room for a list, which must outlast the tables. Equal lists share it. The first
 * returns the offset of its items, and the second also tells how to find an index's place. */
int64_t spw_tables_add_items(spw_tables *tables, const spw_axis *listed, int bits);
spw_merge_axis spw_tables_add_lookup(spw_tables *tables, const spw_axis *listed, int bits);

/* Whether a list that does not rise is dense enough for a look-up, which has a word for each index
 * of its span. */
bool spw_tables_can_scatter(const spw_axis *listed);

/* If `status` is SPW_OK, uploads the tables and builds the look-ups. `*buffer` stays NULL if there
 * are none, and may need releasing after a failure. `*repeats` is set if a list with a look-up has
 * an item twice. */
spw_status spw_tables_finish(spw_tables *tables, spw_status status, spw_context *context,
                             spw_buffer **buffer, bool *repeats);

#endif
