/* Blocks in which every operand has one and the same pattern. Most blocks of matrices from one mesh
 * are such. They have nothing to merge, and the window is applied to the first operand alone. */
#ifndef SPW_CPU_ALIKE_H
#define SPW_CPU_ALIKE_H

#include "windowing/cpu/select/selection.h"

/* Whether the merged operands have one pattern in all of the block's lines, under plain ranges. It
 * is false where that would cost more to tell than it saves. */
bool spw_block_is_alike(spw_worker *worker, const spw_block *block);

/* For such a block: gives the other merged operands the entries that the first has selected. */
spw_status spw_select_alike(spw_worker *worker, const spw_block *block, spw_selection *selections);

/* A guess from a few lines, at whether most blocks will have nothing to merge. */
bool spw_operands_seem_alike(const spw_pass *pass);

#endif
