#include "windowing/cpu/pass.h"

#include "formats/types.h"
#include "src/arithmetic.h"
#include "src/memory.h"
#include "src/team.h"
#include "windowing/cpu/shortcuts.h"

#include <math.h>

/* Each thread brings a twelfth more cache: 2 MiB, beside the default 24. */
bool spw_exceeds_cache(const spw_context *context, int64_t bytes, int team) {
  return bytes > context->cache_bytes / 12 * (12 + team);
}

/* Deferred stores cost a few threads no time, so they start sooner: by default at 10 MiB, and 3 for
 * each thread. Many threads would wait for memory. */
bool spw_is_worth_deferring(const spw_context *context, int64_t bytes, int team) {
  return bytes > context->cache_bytes / 24 * (10 + 3 * team);
}

spw_pair_loop spw_last_pair_loop(spw_isa isa, const spw_program *program) {
  const spw_step *step = &program->steps[program->step_count - 1];
  if (step->argument_count != 2) {
    return NULL;
  }
  if (isnan(spw_value_cast(isa, step->fill, step->type, SPW_TYPE_F64).f64)) {
    return NULL; /* its loop could not watch for such a fill */
  }
  return spw_lane_kernels_for(isa, 8 * spw_type_size(step->loop))->pair_loop(step->op, step->loop);
}

/* A dense pass reads the caller's arrays in place, with no room for that loop to read past them. */
static spw_pair_loop pair_loop_for(spw_isa isa, const spw_program *program) {
  return spw_is_dense(&program->result) ? NULL : spw_last_pair_loop(isa, program);
}

spw_pass spw_pass_begin(const spw_context *context, const spw_program *program) {
  return (spw_pass){.context = context,
                    .program = program,
                    .bytes = spw_byte_kernels_for(context->isa),
                    .pair = pair_loop_for(context->isa, program)};
}

spw_status spw_pass_cut_band(spw_pass *pass) {
  if (pass->program->gathered_count >= 2 &&
      (pass->reduces || pass->program->keep == SPW_KEEP_DIFFERENT)) {
    SPW_TRY(spw_find_band(pass->program, &pass->banded));
  }
  if (pass->banded != NULL) {
    pass->program = &pass->banded->inside;
    pass->pair = pair_loop_for(pass->context->isa, pass->program);
  }
  return SPW_OK;
}

typedef struct list_to_invert {
  const spw_axis *axis;
  spw_list_lookup *lookup;
} list_to_invert;

static spw_status invert_list(void *argument) {
  const list_to_invert *task = argument;
  return spw_list_lookup_create(task->axis, task->lookup);
}

static spw_status invert_if_list(spw_pass *pass, int operand, int field, const spw_axis *axis) {
  if (axis->list == NULL) {
    return SPW_OK;
  }
  if (pass->lookups == NULL) {
    pass->lookups =
        spw_allocate_zeroed(pass->program->operand_count * SPW_MAX_ORDER, sizeof *pass->lookups);
  }
  return pass->lookups != NULL
             ? spw_team_run_alone(pass->context, invert_list,
                                  &(list_to_invert){axis, spw_pass_lookups(pass, operand) + field})
             : SPW_ERROR_MEMORY;
}

spw_status spw_pass_invert_lists(spw_pass *pass) {
  for (int k = 0; k < pass->program->operand_count; k++) {
    const spw_operand *operand = &pass->program->operands[k];
    SPW_TRY(spw_is_dense(&operand->storage->layout) ? SPW_OK
                                                    : invert_if_list(pass, k, 0, &operand->inner));
    for (int field = 0; operand->fields != NULL && field < operand->fields->count; field++) {
      SPW_TRY(invert_if_list(pass, k, field, &operand->fields->of[field].axis));
    }
  }
  return SPW_OK;
}

/* Keys are signed, and their highest line is left for the keys that end a list. */
static int64_t lines_in_keys(int key_bits, int line_shift) {
  return line_shift < key_bits - 1 ? (INT64_C(1) << (key_bits - 1 - line_shift)) - 1 : 0;
}

void spw_pass_choose_keys(spw_pass *pass, int64_t wanted_lines) {
  const spw_program *program = pass->program;
  int64_t widest = program->result.width;
  for (int k = 0; k < spw_merged_count(program); k++) {
    if (program->operands[k].fields == NULL) { /* else its keys are made of places from the start */
      widest = spw_max(widest, spw_span_length(spw_axis_span(&program->operands[k].inner)));
    }
  }
  pass->line_shift = spw_bits_below(widest) + 1;
  pass->key_bits = lines_in_keys(32, pass->line_shift) >= spw_max(wanted_lines, 1) ? 32 : 64;
  pass->most_lines = lines_in_keys(pass->key_bits, pass->line_shift);
  pass->kernels = spw_lane_kernels_for(pass->context->isa, (size_t)pass->key_bits);
}

void spw_pass_end(spw_pass *pass) {
  for (int k = 0; pass->lookups != NULL && k < pass->program->operand_count * SPW_MAX_ORDER; k++) {
    spw_list_lookup_destroy(&pass->lookups[k]);
  }
  spw_release(pass->lookups);
  spw_release(pass->banded);
}
