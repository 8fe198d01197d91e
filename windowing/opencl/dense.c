/* A dense result on a device: one launch of dense.cl. */
#include "src/memory.h"
#include "src/status.h"
#include "windowing/opencl/arrays.h"
#include "windowing/opencl/dense_layout.h"
#include "windowing/opencl/engine.h"
#include "windowing/opencl/source.h"

#include <string.h>

extern const char spw_dense_cl[];

enum {
  MOST_BATCH = 8,
  BATCH_BYTES = 32, /* of operands, in flight for each work-item */
  ROW_LANES = 32,
  TRANSPOSED_LANES = 16, /* so that a group spans more rows, and uses whole cache lines */
  SEARCHED_BATCHES = 8,  /* share the cost of finding a tile in a compressed line */
  TILES_PER_UNIT = 8,
  SERIAL_TILE = 16384,
  SERIAL_TRANSPOSED_COLUMNS = 32,
  MOST_ARGUMENTS = 3 * SPW_MAX_VIEWS + 6,
};

typedef struct launch {
  spw_cl *cl;
  const spw_program *program;
  spw_dense_window windows[SPW_MAX_VIEWS];
  int64_t table_words;
  int64_t group_size, batch, compressed;
  bool has_lists, has_steps, is_transposed;
  spw_cl_buffer *tables, *mailbox;
  spw_cl_constants constants;
} launch;

static bool is_dense(const spw_operand *operand) {
  return operand->matrix->arrays.format == SPW_FORMAT_DENSE;
}

static int64_t outer_scale(const spw_operand *operand) {
  return is_dense(operand) ? operand->outer_stride : 1;
}

static int64_t inner_scale(const spw_operand *operand) {
  return is_dense(operand) ? operand->inner_stride : 1;
}

static bool windows_go_by_value(const spw_program *program) {
  return program->operand_count <= SPW_DENSE_WINDOWS_BY_VALUE;
}

static spw_dense_axis describe_axis(launch *job, const spw_axis *axis, int64_t scale) {
  if (axis->list == NULL) {
    return (spw_dense_axis){axis->start * scale, axis->count > 1 ? axis->step * scale : 1};
  }
  job->has_lists = true;
  job->table_words += axis->count;
  return (spw_dense_axis){job->table_words - axis->count, 0};
}

static void describe_operands(launch *job) {
  const spw_program *program = job->program;
  const size_t window_bytes = (size_t)program->operand_count * sizeof(spw_dense_window);
  job->table_words = windows_go_by_value(program) ? 0 : (int64_t)(window_bytes / sizeof(int64_t));
  int64_t bytes = 0;
  for (int j = 0; j < program->operand_count; j++) {
    const spw_operand *operand = &program->operands[j];
    job->windows[j].outer = describe_axis(job, &operand->outer, outer_scale(operand));
    job->windows[j].inner = describe_axis(job, &operand->inner, inner_scale(operand));
    job->compressed |= (int64_t)!is_dense(operand) << j;
    job->has_steps |= job->windows[j].inner.step != 1;
    job->is_transposed |= inner_scale(operand) > outer_scale(operand);
    bytes += (int64_t)spw_type_size(operand->matrix->arrays.type);
  }
  /* Small values need a longer batch to pay for a work-item's set-up. */
  const bool is_light = bytes <= program->operand_count * (int64_t)sizeof(float);
  const int64_t most_bytes = BATCH_BYTES * (is_light && !job->is_transposed ? 2 : 1);
  job->batch = job->group_size > 1 ? MOST_BATCH : 1;
  while (job->batch > 1 && job->batch * bytes > most_bytes) {
    job->batch /= 2;
  }
}

static void write_list(const spw_axis *axis, int64_t scale, spw_dense_axis described,
                       int64_t *words) {
  for (int64_t i = 0; axis->list != NULL && i < axis->count; i++) {
    words[described.start + i] = axis->list->items[i] * scale;
  }
}

static spw_status upload_tables(launch *job) {
  const spw_program *program = job->program;
  int64_t *words = spw_allocate(job->table_words, sizeof *words);
  if (words == NULL) {
    return SPW_ERROR_MEMORY;
  }
  if (!windows_go_by_value(program)) {
    memcpy(words, job->windows, (size_t)program->operand_count * sizeof(spw_dense_window));
  }
  for (int j = 0; j < program->operand_count; j++) {
    const spw_operand *operand = &program->operands[j];
    write_list(&operand->outer, outer_scale(operand), job->windows[j].outer, words);
    write_list(&operand->inner, inner_scale(operand), job->windows[j].inner, words);
  }
  const spw_status status =
      spw_cl_allocate_copy(job->cl, words, job->table_words, sizeof *words, &job->tables);
  spw_release(words);
  return status;
}

/* Rows of work-items are as long as suits the memory, unless the result is too narrow to fill them,
 * or too flat to fill the group. */
static void choose_parallel_tile(const launch *job, spw_dense_tiling *tiling) {
  const int group_bits = spw_bits_below(job->group_size);
  const int preferred = spw_bits_below(job->is_transposed ? TRANSPOSED_LANES : ROW_LANES);
  tiling->lane_bits = spw_max(spw_min(preferred, spw_bits_below(tiling->columns)),
                              group_bits - spw_bits_below(tiling->rows));
  tiling->tile_rows = job->group_size >> tiling->lane_bits;
  tiling->tile_columns = job->batch << tiling->lane_bits;

  const int64_t enough = TILES_PER_UNIT * spw_cl_info(job->cl)->compute_units;
  const int64_t spare = spw_divide_up(tiling->rows, tiling->tile_rows) *
                        spw_divide_up(tiling->columns, tiling->tile_columns) / spw_max(enough, 1);
  if (tiling->columns < tiling->tile_columns) {
    tiling->tile_rows *= spw_clamp(spare, 1, job->batch);
  } else if (job->compressed != 0) {
    tiling->tile_columns *= spw_clamp(spare, 1, SEARCHED_BATCHES);
  }
}

static spw_dense_tiling choose_tiling(const launch *job) {
  spw_dense_tiling tiling = {.rows = job->program->result.rows,
                             .columns = job->program->result.columns};
  if (job->group_size > 1) {
    choose_parallel_tile(job, &tiling);
  } else {
    tiling.tile_columns =
        spw_min(tiling.columns, job->is_transposed ? SERIAL_TRANSPOSED_COLUMNS : SERIAL_TILE);
    tiling.tile_rows = SERIAL_TILE / tiling.tile_columns;
  }
  tiling.tiles_across = spw_divide_up(tiling.columns, tiling.tile_columns);
  return tiling;
}

static spw_status get_kernel(const launch *job, spw_cl_kernel **kernel) {
  const spw_cl_define defines[] = {{"GROUP", job->group_size},
                                   {"BATCH", job->batch},
                                   {"COMPRESSED", job->compressed},
                                   {"HAS_LISTS", job->has_lists},
                                   {"HAS_STEPS", job->has_steps}};
  spw_cl_source source = {
      .text = spw_dense_cl, .defines = defines, .define_count = SPW_COUNT_OF(defines)};
  spw_cl_program_key key;
  SPW_TRY(spw_cl_program_source(job->cl, job->program, &key, &source));
  return spw_cl_kernel_get(job->cl, &source, "compute_dense", kernel);
}

static spw_status enqueue(const launch *job, spw_cl_kernel *kernel, const spw_matrix *result) {
  const spw_program *program = job->program;
  const spw_dense_tiling tiling = choose_tiling(job);
  spw_cl_argument arguments[MOST_ARGUMENTS];
  size_t count = 0;
  for (int j = 0; j < program->operand_count; j++) {
    const spw_arrays *arrays = &program->operands[j].matrix->arrays;
    arguments[count++] = spw_cl_pointer(arrays->offsets);
    arguments[count++] = spw_cl_pointer(arrays->indices);
    arguments[count++] = spw_cl_pointer(arrays->values);
  }
  arguments[count++] =
      windows_go_by_value(program)
          ? spw_cl_bytes(job->windows, (size_t)program->operand_count * sizeof(spw_dense_window))
          : spw_cl_long(0);
  arguments[count++] = spw_cl_pointer(job->tables);
  arguments[count++] = job->constants.argument;
  arguments[count++] = spw_cl_bytes(&tiling, sizeof tiling);
  arguments[count++] = spw_cl_pointer(result->arrays.values);
  arguments[count++] = spw_cl_pointer(job->mailbox);
  const int64_t tiles = spw_divide_up(tiling.rows, tiling.tile_rows) * tiling.tiles_across;
  return spw_cl_launch(kernel, (spw_cl_grid){{tiles}, {job->group_size}}, arguments, count);
}

static spw_status run(launch *job, const spw_matrix *result) {
  spw_cl_kernel *kernel = NULL;
  describe_operands(job);
  SPW_TRY(get_kernel(job, &kernel));
  if (job->table_words > 0) {
    SPW_TRY(upload_tables(job));
  }
  SPW_TRY(spw_cl_program_constants(job->cl, job->program, &job->constants));
  if (!spw_cl_checks_exponent(job->program)) {
    SPW_TRY(enqueue(job, kernel, result));
    return spw_cl_finish(job->cl);
  }
  int64_t words[SPW_CL_MAILBOX_WORDS];
  SPW_TRY(spw_cl_mailbox(job->cl, &job->mailbox));
  SPW_TRY(enqueue(job, kernel, result));
  SPW_TRY(spw_cl_collect(job->cl, words));
  return words[0] != 0 ? spw_fail_negative_power() : SPW_OK;
}

spw_status spw_cl_dense(spw_context *context, const spw_program *program, spw_matrix *result) {
  launch job = {
      .cl = context->cl, .program = program, .group_size = spw_cl_group_size(context->cl)};
  const spw_status status = run(&job, result);
  spw_cl_release(job.tables);
  spw_cl_release(job.constants.buffer);
  return status;
}
