/* An index list on the inner axis: from the keys of stored indices to the keys of their places. */
#ifndef SPW_CPU_LIST_KEYS_H
#define SPW_CPU_LIST_KEYS_H

#include "windowing/cpu/pass.h"

/* For keys that have passed the list's sieve: if that is not exact, their places are still indices
 * less `origin`. Where the list changes their order or count, the keys move within scratch memory,
 * and `*picks` says where each new one came from. */
spw_status spw_keys_through_list(spw_worker *worker, int operand, const spw_block *block,
                                 int64_t origin, spw_keys *keys, void **picks);

#endif
