#include "windowing/device/merge/windows.h"

#include "src/status.h"
#include "windowing/device/merge/tables.h"

#include <string.h>

/* A search waits for memory. So if a window leaves out no more than a margin of indices at one end
 * of a line, the kernel reads those entries too, and hides them. With fields, one coordinate spans
 * many indices, so the margin is a share of the width. */
enum { UNSEARCHED_MARGIN = 8, FIELD_MARGINS_PER_WIDTH = 64, SEARCHED_LENGTH = 64 };

enum { MOST_TERMS = 1 + SPW_MAX_ORDER }; /* of a gather */

/* The operands' lists are as wide as source_index (basics.cl). */
static int list_bits(const spw_merge_pass *pass) { return pass->wide_operands > 0 ? 64 : 32; }

static void describe_outer(const spw_merge_pass *pass, const spw_axis *axis, spw_tables *tables,
                           spw_merge_window *window) {
  window->outer_start =
      axis->list != NULL ? spw_tables_add_items(tables, axis, list_bits(pass)) : axis->start;
  window->outer_step = axis->list != NULL ? 0 : axis->step;
}

static void describe_range(const spw_axis *axis, spw_merge_axis *described) {
  const int64_t stride = axis->step < 0 ? -axis->step : axis->step;
  described->start = axis->start;
  described->step = axis->step;
  if (stride <= INT32_MAX) {
    described->shift = 31 + spw_bits_below(stride);
    described->reciprocal = spw_divide_up(INT64_C(1) << described->shift, stride);
  }
}

static void describe_axis(spw_merge_pass *pass, const spw_axis *axis, spw_tables *tables,
                          spw_merge_axis *described) {
  if (axis->list != NULL) {
    pass->has_lists = pass->hides_many = true;
    *described = spw_tables_add_lookup(tables, axis, list_bits(pass));
    return;
  }
  if (axis->step != 1) {
    pass->has_steps = pass->hides_many = true;
  }
  describe_range(axis, described);
}

/* Writes an operand's fields to byte `at` of the tables. One that has none gets its whole index for
 * a field. Fields of no bits make up the number. */
static void describe_fields(spw_merge_pass *pass, int number, spw_tables *tables, size_t at) {
  const spw_operand *operand = &pass->program->operands[number];
  spw_merge_field described[SPW_MAX_ORDER];
  for (int k = 0; k < pass->fields; k++) {
    described[k] = (spw_merge_field){.count = 1, .axis = {.step = 1}};
  }
  if (operand->fields == NULL) {
    described[0] = (spw_merge_field){operand->inner.count, -1, 0, 0, pass->windows[number].inner};
  }
  for (int k = 0; operand->fields != NULL && k < operand->fields->count; k++) {
    const spw_field *field = &operand->fields->of[k];
    described[k] = (spw_merge_field){
        field->axis.count, (INT64_C(1) << field->bits) - 1, field->shift, field->place_shift, {0}};
    describe_axis(pass, &field->axis, tables, &described[k].axis);
  }
  memcpy((char *)tables->head + at, described, (size_t)pass->fields * sizeof *described);
}

static void expect_entries(spw_merge_pass *pass, int number) {
  const spw_operand *operand = &pass->program->operands[number];
  const spw_merge_window *window = &pass->windows[number];
  double shown = spw_operand_entries(operand);
  if (operand->fields == NULL) {
    const double per_index = shown / (double)window->source_width;
    pass->expected_reads += per_index * (double)(window->end - window->first);
    pass->expected_shown[number] = per_index * (double)operand->inner.count;
    return;
  }
  for (int k = 0; k < operand->fields->count; k++) {
    shown *= (double)operand->fields->of[k].axis.count / (double)operand->fields->of[k].side;
  }
  const double share = spw_fields_share(operand->fields) * (double)operand->inner.count /
                       (double)(window->end - window->first);
  pass->expected_reads += shown / share;
  pass->expected_shown[number] = shown;
  pass->hides_many |= share < 0.5;
}

/* A reduction of long lines that has no use for their indices does better not to read them. A
 * product spreads the cost of a search over its columns. */
static bool searches_margins(const spw_merge_pass *pass) {
  const spw_program *program = pass->program;
  const spw_folding *how = pass->how;
  if (how == NULL || program->operand_count > 1) {
    return false;
  }
  const double mean = spw_operand_entries(program->operands) / (double)program->result.lines;
  return how->factor != NULL ||
         (how->extent != SPW_EACH_PLACE && !how->finds_place && mean >= SEARCHED_LENGTH);
}

/* Far enough that the indices arrive in time, and not so far that they leave the cache again. */
static void choose_prefetch(spw_merge_pass *pass, int number) {
  const spw_merge_parameters *parameters = &pass->parameters;
  const int64_t units = spw_device_info_of(pass->context->device)->compute_units;
  spw_merge_window *window = &pass->windows[number];
  if (spw_merge_reads_one_run(window)) {
    window->ahead =
        units * parameters->group_size * parameters->items / spw_merged_count(pass->program);
    window->ahead_end = pass->program->operands[number].storage->layout.entries;
  }
}

static void describe(spw_merge_pass *pass, int number, spw_tables *tables) {
  const spw_operand *operand = &pass->program->operands[number];
  const spw_layout *source = &operand->storage->layout;
  spw_merge_window *window = &pass->windows[number];
  *window = (spw_merge_window){0};
  describe_axis(pass, &operand->inner, tables, &window->inner);
  describe_outer(pass, &operand->outer, tables, window);

  const spw_span span = spw_axis_span(&operand->inner);
  window->source_width = source->width;
  const int64_t margin = operand->fields != NULL  ? source->width / FIELD_MARGINS_PER_WIDTH
                         : searches_margins(pass) ? 0
                                                  : UNSEARCHED_MARGIN;
  window->first = span.first > margin ? span.first : 0;
  window->end = source->width - span.end > margin ? span.end : source->width;
  expect_entries(pass, number);
  choose_prefetch(pass, number);
  pass->sorts |= operand->inner.list != NULL && !operand->inner.list->rising;
}

/* Adds one axis to a gather: as a step if it is a range over all of the line or the place. */
static void describe_term(const spw_axis *axis, spw_merge_term term, int bits, spw_tables *tables,
                          spw_merge_gather *gather, spw_merge_term *terms) {
  term.mask = (INT64_C(1) << bits) - 1;
  term.list = axis->list != NULL ? spw_tables_add_items(tables, axis, 64) : -1;
  if (axis->list == NULL) {
    gather->start += axis->start * term.stride;
    term.stride *= axis->count > 1 ? axis->step : 0;
  }
  if (axis->list == NULL && bits == SPW_WHOLE_PLACE) {
    *(term.is_of_line ? &gather->line_step : &gather->place_step) += term.stride;
  } else {
    terms[gather->term_count++] = term;
  }
}

static spw_status describe_gather(const spw_operand *operand, spw_tables *tables,
                                  spw_merge_gather *gather) {
  spw_merge_term terms[MOST_TERMS];
  *gather = (spw_merge_gather){.start = operand->gather->start};
  describe_term(&operand->outer,
                (spw_merge_term){.is_of_line = true, .stride = operand->outer_stride},
                SPW_WHOLE_PLACE, tables, gather, terms);
  for (int k = 0; k < operand->gather->count; k++) {
    const spw_gather_axis *own = &operand->gather->of[k];
    describe_term(&own->axis, (spw_merge_term){.shift = own->shift, .stride = own->stride},
                  own->bits, tables, gather, terms);
  }
  return gather->term_count > 0
             ? spw_tables_append(tables, terms, (size_t)gather->term_count * sizeof *terms,
                                 &gather->terms)
             : SPW_OK;
}

static spw_status describe_gathers(spw_merge_pass *pass, spw_tables *tables) {
  const spw_program *program = pass->program;
  for (int k = 0; k < program->gathered_count; k++) {
    SPW_TRY(describe_gather(&program->operands[spw_merged_count(program) + k], tables,
                            &pass->gathers[k]));
    const spw_operand *operand = &program->operands[spw_merged_count(program) + k];
    pass->gathers_by_line |= pass->gathers[k].line_step != 0 || operand->outer.list != NULL;
    pass->gathers_by_place |= operand->gather->count > 0;
    pass->has_terms |= pass->gathers[k].term_count > 0;
  }
  return program->gathered_count > 0 && program->operand_count > SPW_GATHERS_BY_VALUE
             ? spw_tables_append(tables, pass->gathers,
                                 (size_t)program->gathered_count * sizeof *pass->gathers,
                                 &pass->gathers_word)
             : SPW_OK;
}

/* The head of the tables holds the windows if those are too many for an argument, then fields, and
 * then what gathers need. */
static spw_status build_tables(spw_merge_pass *pass, spw_tables *tables) {
  const int count = spw_merged_count(pass->program);
  const int field_sets = pass->fields == 0 ? 0 : pass->shares_fields ? 1 : count;
  const size_t window_bytes =
      count > SPW_WINDOWS_BY_VALUE ? (size_t)count * sizeof *pass->windows : 0;
  const size_t field_bytes = (size_t)pass->fields * sizeof(spw_merge_field);
  const size_t fixed_bytes = window_bytes + (size_t)field_sets * field_bytes;
  const size_t gather_bytes = sizeof(spw_merge_gather) + MOST_TERMS * sizeof(spw_merge_term);
  int64_t start = 0;
  spw_tables_start(tables, fixed_bytes + (size_t)pass->program->gathered_count * gather_bytes);
  SPW_TRY(fixed_bytes > 0 ? spw_tables_append(tables, NULL, fixed_bytes, &start) : SPW_OK);
  for (int number = 0; number < count; number++) {
    describe(pass, number, tables);
    if (number < field_sets) {
      describe_fields(pass, number, tables, window_bytes + (size_t)number * field_bytes);
    }
  }
  if (window_bytes > 0) {
    memcpy(tables->head, pass->windows, window_bytes);
  }
  return describe_gathers(pass, tables);
}

static void classify_operands(spw_merge_pass *pass) {
  enum { MOST_NARROW_BITS = 30 }; /* so that a place key fits 32 */
  const spw_operand *operands = pass->program->operands;
  pass->shares_fields = operands[0].fields != NULL;
  for (int number = 0; number < spw_merged_count(pass->program); number++) {
    const spw_fields *fields = operands[number].fields;
    bool is_wide = fields == NULL;
    if (fields != NULL) {
      pass->fields = (int)spw_max(pass->fields, fields->count);
      for (int k = 0; k < fields->count; k++) {
        is_wide |= fields->of[k].bits > MOST_NARROW_BITS;
      }
    }
    pass->wide_operands += operands[number].storage->layout.index_bits == 64;
    pass->has_wide_axes |= is_wide && operands[number].storage->layout.index_bits == 64;
    pass->shares_fields = pass->shares_fields && spw_fields_equal(fields, operands[0].fields);
  }
}

spw_status spw_merge_describe_windows(spw_merge_pass *pass) {
  classify_operands(pass);
  spw_tables tables;
  const spw_status status = build_tables(pass, &tables);
  return spw_tables_finish(&tables, status, pass->context, &pass->tables, &pass->repeats);
}

bool spw_merge_reads_whole_lines(const spw_merge_pass *pass) {
  enum { WARP = 32 };
  const int count = spw_merged_count(pass->program);
  bool reads = pass->parameters.group_size >= WARP && count <= SPW_WINDOWS_BY_VALUE &&
               (pass->wide_operands == 0 || pass->wide_operands == count);
  for (int j = 0; j < count; j++) {
    reads &= spw_merge_reads_one_run(&pass->windows[j]) && pass->windows[j].inner.step >= 0;
  }
  return reads;
}

bool spw_merge_shows_all_read(const spw_merge_pass *pass, int number) {
  const spw_operand *operand = &pass->program->operands[number];
  const spw_merge_window *window = &pass->windows[number];
  return operand->fields == NULL && spw_axis_is_contiguous(&operand->inner) &&
         window->end - window->first == operand->inner.count;
}
