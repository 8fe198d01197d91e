#include "windowing/device/merge/kernels.h"

#include "windowing/device/arrays.h"
#include "windowing/device/merge/windows.h"

#include <string.h>

extern const char spw_cuts_cl[], spw_pack_cl[], spw_refill_cl[];

/* What basics.cl, window.cl and values.cl need. */
/* clang-format off */
#define BASIC_DEFINES(pass, group_size)            \
  {"GROUP", group_size},                           \
  {"WIDE_OPERANDS", (pass)->wide_operands},        \
  {"HAS_STEPS", (pass)->has_steps}
#define FIELD_DEFINES(pass)                    \
  {"FIELDS", (pass)->fields},                  \
  {"SHARED_FIELDS", (pass)->shares_fields},    \
  {"WIDE_AXES", (pass)->has_wide_axes}
#define KEEP_DEFINES(pass)                                       \
  {"PRUNES", (pass)->program->keep != SPW_KEEP_UNION},           \
  {"KEEPS_STRUCTURE", (pass)->program->keep == SPW_KEEP_STRUCTURE}
/* clang-format on */

static spw_status build(const spw_merge_pass *pass, spw_kernel_source source, const char *text,
                        const spw_define *defines, size_t define_count, const char *name,
                        spw_kernel **kernel) {
  source.text = text;
  source.defines = defines;
  source.define_count = define_count;
  return spw_kernel_get(pass->context->device, &source, name, kernel);
}

int64_t spw_merge_batch(const spw_merge_pass *pass, int64_t tuned) {
  return spw_clamp(2 * tuned / spw_merged_count(pass->program), 1, tuned);
}

spw_status spw_merge_program_kernel(const spw_merge_pass *pass, const spw_merge_code *code,
                                    int64_t group_size, const char *name, spw_kernel **kernel) {
  const spw_define shared[] = {
      BASIC_DEFINES(pass, group_size), KEEP_DEFINES(pass),
      {"HAS_LISTS", pass->has_lists},  FIELD_DEFINES(pass),
      {"HAS_TERMS", pass->has_terms},  {"USE_PTX", spw_uses_ptx(pass->context->device, group_size)},
  };
  spw_define defines[SPW_COUNT_OF(shared) + SPW_MERGE_MOST_OWN_DEFINES];
  memcpy(defines, shared, sizeof shared);
  memcpy(defines + SPW_COUNT_OF(shared), code->defines, code->define_count * sizeof *defines);
  return build(pass, pass->source, code->text, defines, SPW_COUNT_OF(shared) + code->define_count,
               name, kernel);
}

spw_status spw_merge_ending_kernel(const spw_merge_pass *pass, const spw_merge_code *ending,
                                   const char *name, spw_kernel **kernel) {
  enum { BLOCK_DEFINES = 11 };
  const spw_merge_parameters *parameters = &pass->parameters;
  spw_define defines[SPW_MERGE_MOST_OWN_DEFINES] = {
      {"LISTS_HEADS", pass->how == NULL},
      {"ITEMS", pass->items},
      {"SEGMENTS", spw_merge_segments(pass)},
      {"BATCH", spw_min(spw_merge_batch(pass, parameters->batch), pass->items)},
      {"FETCH_AHEAD", parameters->fetch_ahead && !pass->hides_many},
      {"LOOKS_BACK", spw_merge_looks_back(pass)},
      {"WIDE_KEYS", pass->wide_keys},
      {"WHOLE_LINES", spw_merge_reads_whole_lines(pass)},
      {"MATCHES", pass->matches},
      {"SORTS", pass->sorts},
      {"REPEATS", pass->repeats},
  };
  for (size_t i = 0; i < ending->define_count; i++) {
    defines[BLOCK_DEFINES + i] = ending->defines[i];
  }
  const spw_merge_code code = {ending->text, defines,
                               .define_count = BLOCK_DEFINES + ending->define_count};
  return spw_merge_program_kernel(pass, &code, parameters->group_size, name, kernel);
}

/* Stands in for the generated program where no value is read. */
static void write_patterns(spw_text *text, const void *subject) {
  const spw_program *program = subject;
  spw_text_add(text, "#define OPERANDS(X)");
  for (int j = 0; j < spw_merged_count(program); j++) {
    const bool is_wide = program->operands[j].storage->layout.index_bits == 64;
    spw_text_add(text, " X(%d, char, %s)", j, is_wide ? "long" : "int");
  }
}

spw_status spw_merge_cut_kernel(const spw_merge_pass *pass, const char *name, spw_kernel **kernel) {
  const spw_program *program = pass->program;
  int index_bits[SPW_MAX_VIEWS];
  for (int j = 0; j < spw_merged_count(program); j++) {
    index_bits[j] = program->operands[j].storage->layout.index_bits;
  }
  const spw_kernel_source source = {.generate = write_patterns,
                                    .subject = program,
                                    .key = index_bits,
                                    .key_size =
                                        (size_t)spw_merged_count(program) * sizeof *index_bits};
  const bool is_irregular = pass->has_steps || pass->has_lists; /* one program serves all such */
  const spw_define defines[] = {{"GROUP", pass->parameters.group_size},
                                {"WIDE_OPERANDS", pass->wide_operands},
                                {"OPERAND_COUNT", spw_merged_count(program)},
                                {"HAS_STEPS", is_irregular},
                                {"HAS_LISTS", is_irregular},
                                FIELD_DEFINES(pass)};
  return build(pass, source, spw_cuts_cl, defines, SPW_COUNT_OF(defines), name, kernel);
}

spw_status spw_merge_pack_kernel(const spw_merge_pass *pass, const char *name,
                                 spw_kernel **kernel) {
  const spw_define defines[] = {{"GROUP", 1},
                                {"WIDE_OPERANDS", pass->wide_operands > 0},
                                {"HAS_STEPS", true},
                                {"PRUNES", pass->program->keep != SPW_KEEP_UNION}};
  return build(pass, (spw_kernel_source){0}, spw_pack_cl, defines, SPW_COUNT_OF(defines), name,
               kernel);
}

static int64_t refill_items(const spw_merge_pass *pass) {
  return spw_merge_batch(pass, pass->parameters.refill_batch) * spw_merge_serial_factor(pass);
}

int64_t spw_merge_refill_entries(const spw_merge_pass *pass) {
  return pass->parameters.group_size * refill_items(pass);
}

spw_status spw_merge_refill_kernel(const spw_merge_pass *pass, spw_kernel **kernel) {
  const spw_define defines[] = {
      BASIC_DEFINES(pass, pass->parameters.group_size),
      KEEP_DEFINES(pass),
      {"REFILL_ITEMS", refill_items(pass)},
      {"REFILL_BATCH", spw_merge_batch(pass, pass->parameters.refill_batch)},
  };
  return build(pass, pass->source, spw_refill_cl, defines, SPW_COUNT_OF(defines), "refill", kernel);
}

spw_status spw_merge_enqueue(const spw_merge_pass *pass, spw_kernel *kernel, spw_grid grid,
                             const spw_argument *rest, size_t rest_count) {
  enum { MOST_OTHER_ARGUMENTS = 6 + SPW_MERGE_MOST_OWN_ARGUMENTS };
  const int operand_count = spw_merged_count(pass->program);
  spw_argument arguments[3 * SPW_MAX_VIEWS + MOST_OTHER_ARGUMENTS];
  size_t count = 0;
  for (int j = 0; j < operand_count; j++) {
    const spw_layout *layout = &pass->program->operands[j].storage->layout;
    arguments[count++] = spw_arg_buffer(layout->offsets);
    arguments[count++] = spw_arg_buffer(layout->indices);
    arguments[count++] = spw_arg_buffer(layout->values);
  }
  if (operand_count <= SPW_WINDOWS_BY_VALUE) {
    arguments[count++] =
        spw_arg_bytes(pass->windows, (size_t)operand_count * sizeof *pass->windows);
  }
  arguments[count++] = spw_arg_buffer(pass->tables);
  arguments[count++] = spw_arg_bytes(&pass->launch, sizeof pass->launch);
  memcpy(arguments + count, rest, rest_count * sizeof *rest);
  return spw_launch(kernel, grid, arguments, count + rest_count);
}

/* Writes the arguments for GATHERED_PARAMETERS (values.cl), and returns their number. */
static size_t list_gathered(const spw_merge_pass *pass, spw_argument *arguments) {
  const spw_program *program = pass->program;
  size_t count = 0;
  for (int j = spw_merged_count(program); j < program->operand_count; j++) {
    const spw_storage *storage = program->operands[j].storage;
    arguments[count++] = spw_arg_buffer(storage->is_ramp ? NULL : storage->layout.values);
  }
  if (count == 0) {
    return 0;
  }
  arguments[count] = program->operand_count <= SPW_GATHERS_BY_VALUE
                         ? spw_arg_bytes(pass->gathers, count * sizeof *pass->gathers)
                         : spw_arg_long(pass->gathers_word);
  return count + 1;
}

spw_status spw_merge_enqueue_program(const spw_merge_pass *pass, spw_kernel *kernel, spw_grid grid,
                                     const spw_buffer *mailbox, const spw_argument *rest,
                                     size_t rest_count) {
  spw_argument arguments[2 + SPW_MAX_VIEWS + SPW_MERGE_MOST_OWN_ARGUMENTS];
  size_t count = 0;
  arguments[count++] = pass->constants.argument;
  arguments[count++] = spw_arg_buffer(mailbox);
  count += list_gathered(pass, arguments + count);
  memcpy(arguments + count, rest, rest_count * sizeof *rest);
  return spw_merge_enqueue(pass, kernel, grid, arguments, count + rest_count);
}
