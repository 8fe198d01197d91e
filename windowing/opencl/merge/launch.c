/* Launching the merge's kernels. */
#include "windowing/opencl/merge/pass.h"

#include "src/status.h"

#include <string.h>

spw_status spw_merge_launch(const spw_merge_pass *pass, spw_cl_kernel *kernel, spw_cl_grid grid,
                            const spw_cl_argument *rest, size_t rest_count) {
  enum { MOST_OTHER_ARGUMENTS = 10 };
  const int operand_count = pass->program->operand_count;
  spw_cl_argument arguments[3 * SPW_MAX_VIEWS + MOST_OTHER_ARGUMENTS];
  size_t count = 0;
  for (int j = 0; j < operand_count; j++) {
    const spw_arrays *arrays = &pass->program->operands[j].matrix->arrays;
    arguments[count++] = spw_cl_pointer(arrays->offsets);
    arguments[count++] = spw_cl_pointer(arrays->indices);
    arguments[count++] = spw_cl_pointer(arrays->values);
  }
  if (operand_count <= SPW_WINDOWS_BY_VALUE) {
    arguments[count++] = spw_cl_bytes(pass->windows, (size_t)operand_count * sizeof *pass->windows);
  }
  arguments[count++] = spw_cl_pointer(pass->tables);
  arguments[count++] = spw_cl_bytes(&pass->job, sizeof pass->job);
  memcpy(arguments + count, rest, rest_count * sizeof *rest);
  return spw_cl_launch(kernel, grid, arguments, count + rest_count);
}

/* The device keeps one chain for all its merges. */
typedef struct tile_chain {
  spw_cl_buffer *words;
  int64_t epoch; /* of the last run */
} tile_chain;

static void destroy_chain(void *state) { spw_cl_release(((tile_chain *)state)->words); }

/* Gives the job an epoch, and a chain with a link for each tile, none of them of that epoch. */
static spw_status prepare_chain(spw_cl *cl, spw_merge_job *job, spw_cl_buffer **words) {
  static const char owner;
  const int64_t last_epoch = (INT64_C(1) << SPW_EPOCH_BITS) - 1;
  tile_chain *chain = spw_cl_state(cl, &owner, sizeof *chain, destroy_chain);
  if (chain == NULL) {
    return SPW_ERROR_MEMORY;
  }
  const int64_t count = SPW_CHAIN_LINKS + job->tile_count;
  if (chain->words == NULL || chain->words->capacity < count * (int64_t)sizeof(int64_t)) {
    spw_cl_release(chain->words);
    *chain = (tile_chain){NULL, last_epoch};
    SPW_TRY(spw_cl_allocate(cl, count, sizeof(int64_t), &chain->words));
  }
  if (chain->epoch == last_epoch) {
    SPW_TRY(spw_cl_zero(chain->words, 0, chain->words->capacity));
    chain->epoch = 0;
  }
  job->epoch = ++chain->epoch;
  *words = chain->words;
  return SPW_OK;
}

spw_status spw_merge_run(spw_merge_pass *pass, spw_cl_buffer *offsets, spw_cl_buffer *indices,
                         spw_cl_buffer *values, int64_t room, int64_t *entries) {
  spw_cl *cl = pass->context->cl;
  spw_cl_buffer *chain = NULL;
  spw_cl_buffer *mailbox = NULL;
  spw_cl_kernel *kernel = NULL;
  if (pass->job.tile_count > INT32_MAX) {
    return SPW_FAIL(SPW_ERROR_LIMIT, "the window is too large for one pass on %s; split it",
                    spw_cl_info(cl)->name);
  }
  pass->job.room = room;
  SPW_TRY(spw_merge_tile_kernel(pass, &kernel));
  SPW_TRY(prepare_chain(cl, &pass->job, &chain));
  SPW_TRY(spw_cl_mailbox(cl, &mailbox));
  const spw_cl_argument arguments[] = {pass->constants.argument, spw_cl_pointer(pass->cuts),
                                       spw_cl_pointer(chain),    spw_cl_pointer(mailbox),
                                       spw_cl_pointer(offsets),  spw_cl_pointer(indices),
                                       spw_cl_pointer(values)};
  const spw_cl_grid grid = {{pass->job.tile_count, 1}, {pass->parameters.group_size, 1}};
  SPW_TRY(spw_merge_launch(pass, kernel, grid, arguments, SPW_COUNT_OF(arguments)));

  int64_t report[SPW_CL_MAILBOX_WORDS];
  SPW_TRY(spw_cl_collect(cl, report));
  if (report[SPW_REPORT_NEGATIVE_POWER] != 0) {
    return spw_fail_negative_power();
  }
  if (report[SPW_REPORT_CROWDED] == 0) {
    *entries = report[SPW_REPORT_ENTRIES];
    return SPW_OK;
  }
  *entries = SPW_MERGE_RETILED;
  if (pass->cuts != NULL) {
    return SPW_FAIL(SPW_ERROR_DEVICE, "%s miscounted a tile's entries; use the CPU backend",
                    spw_cl_info(cl)->name);
  }
  return spw_merge_cut_tiles(pass);
}
