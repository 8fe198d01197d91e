/* The table of spw_lane_kernels, for a file that has defined LANE_BITS. */
#ifndef SPW_CPU_LANE_KERNELS_H
#define SPW_CPU_LANE_KERNELS_H

#include "windowing/cpu/apply/kernel_pairs.h"
#include "windowing/cpu/apply/kernel_values.h"
#include "windowing/cpu/merge/kernel_match.h"
#include "windowing/cpu/merge/kernel_merge.h"
#include "windowing/cpu/merge/kernel_subset.h"
#include "windowing/cpu/select/kernel_fields.h"
#include "windowing/cpu/select/kernel_indices.h"
#include "windowing/cpu/select/kernel_keys.h"
#include "windowing/cpu/select/kernel_locate.h"
#include "windowing/cpu/select/kernel_sort.h"
#include "windowing/cpu/select/kernel_stage.h"

#define LANE_KERNELS                                                                               \
  {                                                                                                \
    locate, coverage, are_equal, rank, filter_fields, stage, stage_whole_lines, keys_are_sound,    \
        select_steps, sift, merge, is_subset, match, intersect, sort_lines, find_ends, decode,     \
        expand, pair_loop, compress, mark_different, any_is_fill                                   \
  }

#endif
