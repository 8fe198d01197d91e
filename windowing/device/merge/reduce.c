#include "windowing/device/merge/reduce.h"

#include "src/status.h"
#include "windowing/device/merge/attempt.h"
#include "windowing/device/merge/blocks.h"
#include "windowing/device/merge/guesses.h"
#include "windowing/device/merge/kernels.h"
#include "windowing/device/merge/prepare.h"
#include "windowing/device/merge/walk.h"

#include <stdlib.h>
#include <string.h>

extern const char spw_reduce_cl[], spw_walk_cl[];

enum { PLACE_DEFINES = 5, SHARED_DEFINES = SPW_FOLD_DEFINES + PLACE_DEFINES };

static bool has_ptx_atomics(const spw_device *device) {
  enum { FIRST_ARCHITECTURE = 60 };
  const spw_device_traits *traits = spw_device_traits_of(device);
  return traits->is_nvidia && strncmp(traits->architecture, "sm_", 3) == 0 &&
         strtol(traits->architecture + 3, NULL, 10) >= FIRST_ARCHITECTURE;
}

/* Writes the SHARED_DEFINES, which fold.cl and places.cl describe. */
static void list_defines(const spw_merge_pass *pass, const spw_folder *folder,
                         spw_define *defines) {
  const spw_fold fold = folder->how->fold;
  const bool is_real = folder->folded->type == SPW_TYPE_F64;
  const bool is_number = is_real || folder->folded->type == SPW_TYPE_I64; /* not complex64 */
  const spw_define own[PLACE_DEFINES] = {
      {"ADDS", is_number && fold == SPW_FOLD_sum},
      {"TAKES_LEAST", is_number && fold == SPW_FOLD_min},
      {"TAKES_GREATEST", is_number && fold == SPW_FOLD_max},
      {"IS_REAL", is_real},
      {"HAS_PTX_ATOMICS", has_ptx_atomics(pass->context->device)}};
  spw_folder_defines(folder, defines);
  memcpy(defines + SPW_FOLD_DEFINES, own, sizeof own);
}

static spw_status clear_places(const spw_merge_pass *pass, const spw_folder *folder,
                               spw_kernel *kernel) {
  spw_argument arguments[SPW_FOLD_ARGUMENTS];
  spw_folder_arguments(folder, arguments);
  return spw_launch(kernel, spw_grid_for(pass->launch.width, pass->parameters.group_size),
                    arguments, SPW_FOLD_ARGUMENTS);
}

static spw_status attempt_walk(spw_merge_pass *pass, spw_folder *folder, const spw_walk_plan *plan,
                               int64_t report[SPW_MAILBOX_WORDS]) {
  spw_device *device = pass->context->device;
  const spw_folding *how = folder->how;
  const int64_t group_size = plan->grid.items[0];
  if (how->extent == SPW_WHOLE) {
    SPW_TRY(spw_folder_allocate(folder, device, plan->grid.groups[0]));
  }
  spw_define defines[] = {[SHARED_DEFINES] = {"BATCH", plan->batch},
                          {"SHOWS_ALL", plan->shows_all},
                          {"STRIPE", plan->stripe},
                          {"MULTIPLIES", how->factor != NULL}};
  spw_argument arguments[] = {
      [SPW_FOLD_ARGUMENTS] = spw_arg_bytes(&plan->walk, sizeof plan->walk),
      spw_arg_buffer(how->factor != NULL ? how->factor->layout.values : NULL)};
  list_defines(pass, folder, defines);
  spw_folder_arguments(folder, arguments);
  const spw_merge_code code = {spw_walk_cl, defines, .define_count = SPW_COUNT_OF(defines)};
  spw_kernel *kernel = NULL;
  spw_buffer *mailbox = NULL;
  SPW_TRY(spw_mailbox_open(device, &mailbox));
  if (how->extent == SPW_EACH_PLACE) {
    SPW_TRY(spw_merge_program_kernel(pass, &code, group_size, "clear_places", &kernel));
    SPW_TRY(clear_places(pass, folder, kernel));
  }
  SPW_TRY(spw_merge_program_kernel(pass, &code, group_size, "walk_lines", &kernel));
  SPW_TRY(spw_merge_enqueue_program(pass, kernel, plan->grid, mailbox, arguments,
                                    SPW_COUNT_OF(arguments)));
  if (how->extent == SPW_WHOLE) {
    SPW_TRY(spw_merge_program_kernel(pass, &code, group_size, "join_pieces", &kernel));
    SPW_TRY(spw_folder_join(folder, kernel, group_size, 1));
  }
  return spw_merge_collect(pass, report);
}

static spw_status attempt_merge(spw_merge_pass *pass, spw_folder *folder,
                                int64_t report[SPW_MAILBOX_WORDS]) {
  const spw_extent extent = folder->how->extent;
  const int pieces_per_block = extent == SPW_WHOLE                             ? 1
                               : extent == SPW_EACH_LINE && pass->cuts != NULL ? 2
                                                                               : 0;
  if (pieces_per_block > 0) {
    SPW_TRY(spw_folder_allocate(folder, pass->context->device,
                                pieces_per_block * pass->launch.block_count));
  }
  spw_define defines[SHARED_DEFINES];
  spw_argument arguments[SPW_FOLD_ARGUMENTS];
  list_defines(pass, folder, defines);
  spw_folder_arguments(folder, arguments);
  const spw_merge_code ending = {spw_reduce_cl, defines, SPW_COUNT_OF(defines), arguments,
                                 SPW_COUNT_OF(arguments)};
  spw_kernel *kernel = NULL;
  if (extent == SPW_EACH_PLACE) {
    SPW_TRY(spw_merge_ending_kernel(pass, &ending, "clear_places", &kernel));
    SPW_TRY(clear_places(pass, folder, kernel));
  }
  SPW_TRY(spw_merge_start(pass, &ending));
  if (pieces_per_block > 0) {
    SPW_TRY(spw_merge_ending_kernel(pass, &ending, "join_pieces", &kernel));
    SPW_TRY(spw_folder_join(folder, kernel, pass->parameters.group_size, 1));
  }
  return spw_merge_collect(pass, report);
}

/* A walk that meets too long a line leaves the pass with cuts, as a merge does. */
static spw_status reduce(spw_merge_pass *pass, spw_folder *folder) {
  int64_t report[SPW_MAILBOX_WORDS] = {[SPW_REPORT_ENTRIES] = SPW_MERGE_AGAIN};
  spw_walk_plan plan;
  pass->matches = spw_merge_can_match(pass);
  SPW_TRY(spw_merge_plan_walk(pass, folder->counts != NULL, &plan)
              ? attempt_walk(pass, folder, &plan, report)
              : spw_merge_choose_blocks(pass));
  while (report[SPW_REPORT_ENTRIES] == SPW_MERGE_AGAIN) {
    SPW_TRY(attempt_merge(pass, folder, report));
  }
  return SPW_OK;
}

spw_status spw_merge_reduce(spw_context *context, const spw_program *program, spw_folder *folder) {
  spw_merge_pass pass;
  spw_status status = spw_merge_prepare(context, program, folder->how, &pass);
  if (status == SPW_OK) {
    status = reduce(&pass, folder);
  }
  spw_merge_release(&pass);
  return status;
}
