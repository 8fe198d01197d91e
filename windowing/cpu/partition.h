/* Cutting a compressed result into blocks of about equal work. */
#ifndef SPW_CPU_PARTITION_H
#define SPW_CPU_PARTITION_H

#include "windowing/cpu/run.h"

typedef struct spw_partition {
  spw_block *blocks; /* in the result's order: whole lines, or a part of one long line */
  int64_t count, capacity;
  int team;
  double work;
  double entries; /* that the result is expected not to exceed */
} spw_partition;

/* Also prepares the run's keys. Release `blocks` afterwards, even on failure. */
spw_status spw_partition_create(spw_run *run, spw_partition *partition);

#endif
