/* Two operands need no union if the order of the entries that only one has does not matter: because
 * a product leaves them out, or because all go into one sum. The block then has just the entries
 * that match, and the others are checked or computed for each operand alone. */
#ifndef SPW_CPU_MATCHING_H
#define SPW_CPU_MATCHING_H

#include "windowing/cpu/merge/assembly.h"

/* Given both operands' selections and keys. If it is `done`, those selections and the assembly's
 * keys have just the matches. In a pass that folds the whole, the assembly may then also have
 * `unmatched` values. */
spw_status spw_try_matching(spw_worker *worker, const spw_keys lists[2], spw_assembly *assembly,
                            bool *done);

/* What the program's structure and ending allow. */
spw_matching spw_matching_for(const spw_pass *pass);

#endif
