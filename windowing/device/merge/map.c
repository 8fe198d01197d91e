#include "windowing/device/merge/map.h"

#include "formats/device.h"
#include "src/status.h"
#include "windowing/device/merge/attempt.h"
#include "windowing/device/merge/guesses.h"
#include "windowing/device/merge/kernels.h"

extern const char spw_map_cl[];

enum { SERIAL_ITEMS = 8192 };

static spw_status map(spw_merge_pass *pass, const spw_layout *result,
                      int64_t report[SPW_MAILBOX_WORDS]) {
  spw_device *device = pass->context->device;
  const int64_t group_size = pass->parameters.group_size;
  const int64_t batch = group_size > 1 ? spw_merge_batch(pass, pass->parameters.refill_batch) : 1;
  const int64_t items = group_size > 1 ? batch : SERIAL_ITEMS;
  const spw_define defines[] = {
      {"ITEMS", items},
      {"BATCH", batch},
      {"NEEDS_LINES", pass->gathers_by_line},
      {"COPIES_PATTERN", result->indices != pass->program->operands[0].storage->layout.indices},
      {"WIDE_RESULT", result->index_bits == 64}};
  const spw_argument arguments[] = {spw_arg_long(result->entries), spw_arg_buffer(result->offsets),
                                    spw_arg_buffer(result->indices),
                                    spw_arg_buffer(result->values)};
  const spw_merge_code code = {spw_map_cl, defines, .define_count = SPW_COUNT_OF(defines)};
  const int64_t groups = spw_divide_up(spw_max(result->entries, result->lines), group_size * items);
  spw_kernel *kernel = NULL;
  spw_buffer *mailbox = NULL;
  SPW_TRY(spw_merge_program_kernel(pass, &code, group_size, "map_entries", &kernel));
  SPW_TRY(spw_mailbox_open(device, &mailbox));
  SPW_TRY(spw_merge_enqueue_program(pass, kernel, (spw_grid){{groups}, {group_size}}, mailbox,
                                    arguments, SPW_COUNT_OF(arguments)));
  return spw_merge_collect(pass, report);
}

spw_status spw_merge_try_map(spw_merge_pass *pass, spw_storage **result, bool *drops) {
  const spw_program *program = pass->program;
  if (!spw_merge_expects_one_pattern(program)) {
    return SPW_OK;
  }
  spw_layout layout = program->result;
  layout.entries = program->operands[0].storage->layout.entries;
  layout.index_bits = 0;
  int64_t report[SPW_MAILBOX_WORDS];
  SPW_TRY(spw_storage_create_like(program->operands[0].storage, &layout, result));
  SPW_TRY(map(pass, &(*result)->layout, report));
  *drops = report[SPW_REPORT_UNFILTERED] != 0;
  if (*drops || report[SPW_REPORT_NEW_PATTERN] != 0) {
    spw_storage_release(*result);
    *result = NULL;
  }
  return SPW_OK;
}
