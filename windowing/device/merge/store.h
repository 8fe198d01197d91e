/* Merging into a sparse result, whose arrays are allocated before its size is known. */
#ifndef SPW_DEVICE_MERGE_STORE_H
#define SPW_DEVICE_MERGE_STORE_H

#include "windowing/engine.h"

/* As spw_engine.merge, for a program in which every list on an inner axis rises. A plain copy may
 * have any list that spw_tables_can_scatter(), and then gives NULL if blocks cannot sort its lines.
 */
spw_status spw_merge_store(spw_context *context, const spw_program *program, spw_storage **result,
                           spw_recipe **recipe);

#endif
