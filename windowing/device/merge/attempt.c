#include "windowing/device/merge/attempt.h"

#include "src/status.h"
#include "windowing/device/merge/blocks.h"
#include "windowing/device/merge/kernels.h"
#include "windowing/device/scan.h"

#include <string.h>

/* The device keeps one chain for all its merges. */
typedef struct block_chain {
  spw_buffer *words;
  int64_t epoch; /* of the last launch */
} block_chain;

static void destroy_chain(void *state) { spw_buffer_release(((block_chain *)state)->words); }

/* Gives the launch an epoch, and a chain with a link for each block, none of them of that epoch. */
static spw_status prepare_chain(spw_device *device, spw_merge_launch *launch, spw_buffer **words) {
  static const char owner;
  const int64_t last_epoch = (INT64_C(1) << SPW_EPOCH_BITS) - 1;
  block_chain *chain = spw_device_state(device, &owner, sizeof *chain, destroy_chain);
  if (chain == NULL) {
    return SPW_ERROR_MEMORY;
  }
  const int64_t count = SPW_CHAIN_LINKS + launch->block_count;
  if (chain->words == NULL || chain->words->capacity < count * (int64_t)sizeof(int64_t)) {
    spw_buffer_release(chain->words);
    *chain = (block_chain){NULL, last_epoch};
    SPW_TRY(spw_buffer_allocate(device, count, sizeof(int64_t), &chain->words));
  }
  if (chain->epoch == last_epoch) {
    SPW_TRY(spw_buffer_fill(chain->words, 0, chain->words->capacity, 0));
    chain->epoch = 0;
  }
  launch->epoch = ++chain->epoch;
  *words = chain->words;
  return SPW_OK;
}

/* What each launch of one attempt has in common. */
typedef struct attempt {
  spw_merge_pass *pass;
  const spw_merge_code *ending;
  spw_kernel *kernel;
  spw_buffer *mailbox;
} attempt;

static spw_status launch_blocks(const attempt *merge, const spw_buffer *chain) {
  enum { SHARED_ARGUMENTS = 2 };
  const spw_merge_pass *pass = merge->pass;
  const spw_merge_code *ending = merge->ending;
  const spw_grid grid = {{pass->launch.block_count, 1}, {pass->parameters.group_size, 1}};
  spw_argument arguments[SPW_MERGE_MOST_OWN_ARGUMENTS] = {spw_arg_buffer(pass->cuts),
                                                          spw_arg_buffer(chain)};
  memcpy(arguments + SHARED_ARGUMENTS, ending->arguments,
         ending->argument_count * sizeof *arguments);
  return spw_merge_enqueue_program(pass, merge->kernel, grid, merge->mailbox, arguments,
                                   SHARED_ARGUMENTS + ending->argument_count);
}

static spw_status count_then_write(const attempt *merge, spw_buffer *counts) {
  spw_merge_launch *launch = &merge->pass->launch;
  launch->only_counts = true;
  SPW_TRY(launch_blocks(merge, counts));
  SPW_TRY(spw_scan(counts, 64, launch->block_count, NULL));
  launch->only_counts = false;
  return launch_blocks(merge, counts);
}

static spw_status enqueue(const attempt *merge) {
  spw_merge_pass *pass = merge->pass;
  spw_device *device = pass->context->device;
  spw_buffer *chain = NULL;
  if (pass->how != NULL) {
    return launch_blocks(merge, NULL);
  }
  if (spw_merge_looks_back(pass)) {
    SPW_TRY(prepare_chain(device, &pass->launch, &chain));
    return launch_blocks(merge, chain);
  }
  SPW_TRY(spw_buffer_allocate(device, pass->launch.block_count + 1, sizeof(int64_t), &chain));
  const spw_status status = count_then_write(merge, chain);
  spw_buffer_release(chain);
  return status;
}

spw_status spw_merge_start(spw_merge_pass *pass, const spw_merge_code *ending) {
  spw_device *device = pass->context->device;
  if (pass->launch.block_count > INT32_MAX) {
    return SPW_FAIL(SPW_ERROR_LIMIT, "the window is too large for one pass on %s; split it",
                    spw_device_info_of(device)->name);
  }
  attempt merge = {.pass = pass, .ending = ending};
  SPW_TRY(spw_merge_ending_kernel(pass, ending, "merge_blocks", &merge.kernel));
  SPW_TRY(spw_mailbox_open(device, &merge.mailbox));
  return enqueue(&merge);
}

spw_status spw_merge_collect(spw_merge_pass *pass, int64_t report[SPW_MAILBOX_WORDS]) {
  spw_device *device = pass->context->device;
  SPW_TRY(spw_mailbox_collect(device, report));
  if (report[SPW_REPORT_BROKEN_FILL] != 0) {
    *pass->program->breaks_fill = true;
  }
  /* A map of unlike patterns has paired the wrong values, so what they gave means nothing. */
  if (report[SPW_REPORT_NEGATIVE_POWER] != 0 && report[SPW_REPORT_NEW_PATTERN] == 0) {
    return spw_fail_negative_power();
  }
  if (report[SPW_REPORT_UNMATCHED] != 0) {
    pass->matches = false;
    report[SPW_REPORT_ENTRIES] = SPW_MERGE_AGAIN;
  }
  if (report[SPW_REPORT_OVERFLOW] == 0) {
    return SPW_OK;
  }
  if (pass->cuts != NULL) {
    return SPW_FAIL(SPW_ERROR_DEVICE, "%s miscounted a block's entries; use the CPU backend",
                    spw_device_info_of(device)->name);
  }
  report[SPW_REPORT_ENTRIES] = SPW_MERGE_AGAIN;
  return spw_merge_cut_blocks(pass);
}

spw_status spw_merge_attempt(spw_merge_pass *pass, const spw_merge_code *ending,
                             int64_t report[SPW_MAILBOX_WORDS]) {
  SPW_TRY(spw_merge_start(pass, ending));
  return spw_merge_collect(pass, report);
}
