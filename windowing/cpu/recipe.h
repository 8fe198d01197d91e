/* A plan on the CPU keeps each block's assembly, so that computing again streams values alone. */
#ifndef SPW_CPU_RECIPE_H
#define SPW_CPU_RECIPE_H

#include "windowing/cpu/assembly.h"
#include "windowing/cpu/partition.h"

spw_status spw_cpu_recipe_create(const spw_run *run, const spw_partition *partition,
                                 spw_recipe **recipe);

/* Copies a block's assembly out of the worker's scratch memory. */
spw_status spw_cpu_recipe_record(spw_recipe *base, const spw_worker *worker, int64_t block,
                                 const spw_assembly *assembly);

#endif
