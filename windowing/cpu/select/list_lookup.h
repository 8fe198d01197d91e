/* Tables that tell where a stored index shows, for an index list on the inner axis. */
#ifndef SPW_CPU_LIST_LOOKUP_H
#define SPW_CPU_LIST_LOOKUP_H

#include "windowing/cpu/simd/kernels.h"
#include "windowing/expr/inverse.h"

typedef struct spw_list_lookup {
  spw_inverse inverse; /* with no arrays if the sieve is exact */
  spw_sieve sieve;
  bool is_sorted; /* though it may repeat, so that the window keeps a line's order */
} spw_list_lookup;

/* Fills in a lookup that is all zeros. Destroy it even on failure. */
spw_status spw_list_lookup_create(const spw_axis *listed, spw_list_lookup *lookup);
void spw_list_lookup_destroy(spw_list_lookup *lookup);

/* How many places show the given entries of a matrix, for a list that repeats. */
int64_t spw_list_lookup_count(const spw_list_lookup *lookup, const spw_layout *layout,
                              spw_span entries);

#endif
