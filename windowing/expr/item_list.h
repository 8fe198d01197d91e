/* Filling an axis's list, and measuring it: finding its bounds, and whether it rises. The threads
 * of `helpers`, which may be NULL, share the work on a long one. */
#ifndef SPW_ITEM_LIST_H
#define SPW_ITEM_LIST_H

#include "windowing/expr/axis.h"

/* With one reference, and room for `count` items. */
spw_status spw_list_allocate(int64_t count, spw_item_list **list);

/* Copies at least one item from `given`, unless those are the list's own, and measures them. If
 * `lowest` turns out negative, the other measures may be wrong. */
void spw_list_measure(const spw_context *helpers, spw_item_list *list, const int64_t *given,
                      int64_t count);

/* A measured list of the `*count` cells that are not 0. */
spw_status spw_list_of_mask(const spw_context *helpers, const uint8_t *selected, int64_t size,
                            spw_item_list **list, int64_t *count);

/* How many threads to wake for copying `count` items. */
int spw_list_team(const spw_context *helpers, int64_t count);

#endif
