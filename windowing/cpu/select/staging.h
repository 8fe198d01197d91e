/* Making the keys of the entries that one sparse operand shows in one block. */
#ifndef SPW_CPU_STAGING_H
#define SPW_CPU_STAGING_H

#include "windowing/cpu/select/selection.h"

/* Finds the operand's entries in a block. It leaves `selection->present` to the merge. The keys
 * count their places from the block's first place. */
spw_status spw_selection_find(spw_worker *worker, int operand, const spw_block *block,
                              spw_selection *selection, spw_keys *keys);

/* The same, given the block's spw_coverage_of(). */
spw_status spw_selection_stage(spw_worker *worker, int operand, const spw_block *block,
                               spw_coverage coverage, spw_selection *selection, spw_keys *keys);

#endif
