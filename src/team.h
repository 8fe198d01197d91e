/* Keeping an OpenMP team on separate cores.
 *
 * Linux often wakes a thread on the core of the one that woke it, most of all in virtual machines.
 * OpenMP's threads spin while they wait, so two that share a core take turns by the time slice, and
 * a call of 200 microseconds takes 8 milliseconds. Nor does the scheduler soon part them. */
#ifndef SPW_TEAM_H
#define SPW_TEAM_H

#include <sched.h>
#include <stdatomic.h>
#include <stdint.h>

typedef struct spw_team {
  atomic_int arrived;
  atomic_uint_fast64_t taken[CPU_SETSIZE / 64]; /* a bit for each core that has a member */
} spw_team;

/* On the calling thread, just before a parallel region. That thread is never moved. */
void spw_team_prepare(spw_team *team);

/* First thing in the region, on each thread. One that finds its core taken moves to a free one that
 * its affinity allows, and then has its affinity back.  */
void spw_team_spread(spw_team *team);

#endif
