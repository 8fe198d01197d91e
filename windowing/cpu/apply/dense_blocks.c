/* A dense operand with contiguous lines is read where it is. Any other operand is first laid out,
 * one block at a time, in the cache. */
#include "windowing/cpu/apply/dense_blocks.h"

#include "src/arithmetic.h"
#include "src/specialise.h"
#include "windowing/cpu/apply/tiles.h"
#include "windowing/cpu/apply/values.h"
#include "windowing/cpu/select/selected_values.h"
#include "windowing/cpu/select/staging.h"

#include <stdlib.h>
#include <string.h>

enum {
  ELEMENTS_PER_MERGED_ENTRY = 2,
  SHORTEST_ROW_ALONE = 128, /* shorter rows are joined, to spread the cost of calling the loops */
  CROSSWISE_LINES = 32,     /* so that a block uses whole cache lines of a transposed operand */
};

/* An operand's values in a block: line i starts `i * pitch` bytes in. */
typedef struct patch {
  const char *values;
  int64_t pitch;
} patch;

static bool is_dense(const spw_operand *operand) {
  return operand->storage->layout.format == SPW_FORMAT_DENSE;
}

static bool lies_crosswise(const spw_operand *operand) {
  return is_dense(operand) && operand->outer.count > 1 &&
         llabs(operand->inner_stride) > llabs(operand->outer.step * operand->outer_stride);
}

SPW_INLINE void gather_dense(size_t size, char *restrict to, const spw_operand *operand,
                             const spw_block *block) {
  const char *values = operand->storage->layout.values;
  const int64_t lines = spw_span_length(block->lines);
  const int64_t places = spw_span_length(block->places);
  const bool crosswise = lies_crosswise(operand);

  /* Walk along the operand's memory: the "near" axis is the one with the shorter stride. */
  const spw_axis near = crosswise ? operand->outer : operand->inner;
  const spw_axis far = crosswise ? operand->inner : operand->outer;
  const spw_span near_span = crosswise ? block->lines : block->places;
  const int64_t far_first = crosswise ? block->places.first : block->lines.first;
  const int64_t near_bytes =
      (crosswise ? operand->outer_stride : operand->inner_stride) * (int64_t)size;
  const int64_t far_bytes =
      (crosswise ? operand->inner_stride : operand->outer_stride) * (int64_t)size;
  const int64_t near_pitch = (crosswise ? places : 1) * (int64_t)size;
  const int64_t far_pitch = (crosswise ? 1 : places) * (int64_t)size;
  for (int64_t i = 0; i < (crosswise ? places : lines); i++) {
    const char *from = values + spw_axis_at(&far, far_first + i) * far_bytes;
    char *next = to + i * far_pitch;
    for (int64_t j = near_span.first; j < near_span.end; j++, next += near_pitch) {
      memcpy(next, from + spw_axis_at(&near, j) * near_bytes, size);
    }
  }
}

SPW_INLINE void scatter_keys(size_t size, char *restrict to, int64_t places, const spw_keys *keys,
                             int key_bits, const char *values) {
  const int64_t place_mask = (INT64_C(1) << keys->line_shift) - 1;
  for (int64_t k = 0; k < keys->count; k++) {
    const int64_t key = spw_index_get(keys->items, key_bits, k);
    const int64_t element = (key >> keys->line_shift) * places + ((key & place_mask) >> 1);
    memcpy(to + (size_t)element * size, values + (size_t)k * size, size);
  }
}

static spw_status spread_compressed(spw_worker *worker, int operand, const spw_block *block,
                                    char *to) {
  const spw_layout *layout = &worker->pass->program->operands[operand].storage->layout;
  const size_t size = spw_type_size(layout->type);
  const int64_t places = spw_span_length(block->places);
  spw_selection selection;
  spw_keys keys;
  const void *values = NULL;
  SPW_TRY(spw_selection_find(worker, operand, block, &selection, &keys));
  SPW_TRY(spw_selection_values(worker, operand, &selection, &values));
  spw_values_fill(to, &layout->fill, size, spw_span_length(block->lines) * places);
  SPW_WITH_SIZE(size, scatter_keys, to, places, &keys, worker->pass->key_bits, values);
  return SPW_OK;
}

/* If `joined`, each line must follow the one before without a gap. */
static spw_status lay_out(spw_worker *worker, int number, const spw_block *block, bool joined,
                          patch *laid) {
  const spw_operand *operand = &worker->pass->program->operands[number];
  const spw_layout *layout = &operand->storage->layout;
  const size_t size = spw_type_size(layout->type);
  const int64_t places = spw_span_length(block->places);
  if (is_dense(operand) && operand->outer.list == NULL && operand->inner.list == NULL &&
      operand->inner.step * operand->inner_stride == 1 &&
      (!joined || operand->outer.step * operand->outer_stride == places)) {
    const int64_t first = spw_axis_at(&operand->outer, block->lines.first) * operand->outer_stride +
                          spw_axis_at(&operand->inner, block->places.first) * operand->inner_stride;
    *laid = (patch){(const char *)layout->values + first * (int64_t)size,
                    operand->outer.step * operand->outer_stride * (int64_t)size};
    return SPW_OK;
  }
  char *to = spw_arena_take(&worker->scratch, spw_span_length(block->lines) * places, size);
  if (to == NULL) {
    return SPW_ERROR_MEMORY;
  }
  *laid = (patch){to, places * (int64_t)size};
  if (!is_dense(operand)) {
    return spread_compressed(worker, number, block, to);
  }
  SPW_WITH_SIZE(size, gather_dense, to, operand, block);
  return SPW_OK;
}

/* A program that only makes a sparse window dense has no step to run, so it skips the tiles. */
static spw_status only_spread(spw_worker *worker, const spw_block *block, char *out) {
  if (!worker->pass->streams) {
    return spread_compressed(worker, 0, block, out);
  }
  patch laid;
  SPW_TRY(lay_out(worker, 0, block, true, &laid));
  worker->pass->bytes->stream(out, laid.values,
                              (size_t)(laid.pitch * spw_span_length(block->lines)), NULL);
  return SPW_OK;
}

spw_status spw_dense_block_compute(spw_worker *worker, const spw_block *block, char *out,
                                   int64_t pitch) {
  const spw_program *program = worker->pass->program;
  const int64_t lines = spw_span_length(block->lines);
  const int64_t places = spw_span_length(block->places);
  const bool joined = places == pitch && places < SHORTEST_ROW_ALONE;
  if (program->step_count == 1 && !is_dense(program->operands) && (places == pitch || lines == 1)) {
    return only_spread(worker, block, out);
  }
  patch patches[SPW_MAX_VIEWS];
  for (int k = 0; k < program->operand_count; k++) {
    SPW_TRY(lay_out(worker, k, block, joined, &patches[k]));
  }
  for (int64_t line = 0; line < (joined ? 1 : lines); line++) {
    spw_input inputs[SPW_MAX_VIEWS];
    for (int k = 0; k < program->operand_count; k++) {
      inputs[k] = (spw_input){.values = patches[k].values + line * patches[k].pitch};
    }
    SPW_TRY(spw_tiles_apply(worker, inputs, joined ? lines * places : places,
                            out + (size_t)(line * pitch) * spw_type_size(program->result.type),
                            worker->pass->streams));
  }
  return SPW_OK;
}

spw_block spw_grid_block(const spw_pass *pass, const spw_grid *grid, int64_t number) {
  const spw_layout *result = &pass->program->result;
  const int64_t line = number / grid->across * grid->lines;
  const int64_t place = number % grid->across * grid->places;
  return (spw_block){{line, spw_min(line + grid->lines, result->lines)},
                     {place, spw_min(place + grid->places, result->width)}};
}

static int64_t widest_block(const spw_pass *pass) {
  const spw_program *program = pass->program;
  int64_t widest = pass->context->block_entries;
  for (int k = 0; k < program->operand_count; k++) {
    const spw_operand *operand = &program->operands[k];
    if (pass->keeps_lines_whole || (!is_dense(operand) && !spw_axis_is_monotone(&operand->inner))) {
      return program->result.width;
    }
    widest = lies_crosswise(operand) ? spw_divide_up(pass->context->block_entries, CROSSWISE_LINES)
                                     : widest;
  }
  return widest;
}

spw_status spw_grid_create(spw_pass *pass, spw_grid *grid, spw_block_loop *loop) {
  const spw_context *context = pass->context;
  const spw_layout *result = &pass->program->result;
  grid->places = spw_divide_up(result->width, spw_divide_up(result->width, widest_block(pass)));
  grid->across = spw_divide_up(result->width, grid->places);
  grid->lines = spw_clamp(context->block_entries / grid->places, 1, result->lines);
  spw_pass_choose_keys(pass, grid->lines);
  grid->lines = spw_min(grid->lines, pass->most_lines);
  *loop = (spw_block_loop){
      .schedule = SPW_CONTIGUOUS,
      .team = spw_context_team(context, result->entries / ELEMENTS_PER_MERGED_ENTRY),
      .block_entries = spw_min(grid->lines * grid->places, context->block_entries),
      .end = grid->across * spw_divide_up(result->lines, grid->lines)};
  return spw_pass_invert_lists(pass);
}
