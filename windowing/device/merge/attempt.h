/* One attempt at merging all blocks. */
#ifndef SPW_DEVICE_MERGE_ATTEMPT_H
#define SPW_DEVICE_MERGE_ATTEMPT_H

#include "windowing/device/merge/pass.h"

enum { SPW_MERGE_AGAIN = -1 };

/* Merges all blocks, hands them to `ending`, and waits. `report` is what the kernel wrote to the
 * mailbox. Its count of entries is SPW_MERGE_AGAIN if a block overflowed, or if matching was not
 * enough. The pass then has cuts, or no longer matches, so the next attempt avoids that. */
spw_status spw_merge_attempt(spw_merge_pass *pass, const spw_merge_code *ending,
                             int64_t report[SPW_MAILBOX_WORDS]);

/* The two halves of an attempt, for an ending that enqueues more before it waits. */
spw_status spw_merge_start(spw_merge_pass *pass, const spw_merge_code *ending);
spw_status spw_merge_collect(spw_merge_pass *pass, int64_t report[SPW_MAILBOX_WORDS]);

#endif
