#include "windowing/plan/in_place.h"

#include "formats/packed.h"
#include "src/cache_line.h"
#include "src/memory.h"
#include "src/status.h"
#include "src/team.h"
#include "windowing/cpu/apply/values.h"
#include "windowing/cpu/pass.h"
#include "windowing/host/writer.h"
#include "windowing/ops/value.h"
#include "windowing/plan/lower.h"

enum { TILE = 512, VALUES_PER_MERGED_ENTRY = 4 };

bool spw_holds_arrays_alone(const spw_tensor *tensor) {
  const spw_storage *storage = tensor->revision->storage;
  return atomic_load(&tensor->revision->references) == 1 &&
         atomic_load(&storage->references) == 1 && storage->release_arrays != NULL &&
         storage->borrow == NULL && storage->base == NULL;
}

bool spw_is_sole_owner(const spw_tensor *tensor) {
  return tensor->revision->storage->device == NULL && spw_holds_arrays_alone(tensor);
}

/* Nothing may fail after this. */
static void begin_writing(spw_tensor *tensor, bool *is_done) {
  spw_tensor_mark_updated(tensor);
  *is_done = true;
}

/* ---- A patch -------------------------------------------------------------------------------- */

/* False if a cell would gain or lose its entry. Else `entries` has each cell's, or -1. */
static bool find_cells(const spw_layout *target, const spw_footprint *footprint,
                       const spw_layout *patch, int64_t *entries) {
  const size_t size = spw_type_size(target->type);
  for (int64_t cell = 0; cell < patch->entries; cell++) {
    int64_t coordinates[SPW_MAX_ORDER];
    for (int axis = 0; axis < target->shape.order; axis++) {
      coordinates[axis] = spw_cell_coordinate(footprint, axis, cell);
    }
    entries[cell] = spw_find_entry(target, coordinates);
    if ((entries[cell] < 0) !=
        spw_values_equal(target->type, &target->fill,
                         (const char *)patch->values + (size_t)cell * size)) {
      return false;
    }
  }
  return true;
}

static spw_status overwrite_cells(spw_tensor *tensor, const spw_footprint *footprint,
                                  const spw_layout *patch, bool *is_done) {
  const spw_layout *target = spw_tensor_layout(tensor);
  const size_t size = spw_type_size(target->type);
  int64_t *entries = spw_allocate(patch->entries, sizeof *entries);
  if (entries == NULL) {
    return SPW_ERROR_MEMORY;
  }
  if (find_cells(target, footprint, patch, entries)) {
    begin_writing(tensor, is_done);
  }
  for (int64_t cell = 0; *is_done && cell < patch->entries; cell++) {
    if (entries[cell] >= 0) {
      memcpy((char *)target->values + (size_t)entries[cell] * size,
             (const char *)patch->values + (size_t)cell * size, size);
    }
  }
  spw_release(entries);
  return SPW_OK;
}

bool spw_overwrite_entry(spw_tensor *tensor, const int64_t *coordinates, spw_value value) {
  const spw_layout *target = spw_tensor_layout(tensor);
  int64_t entry = 0;
  if (spw_is_dense(target)) {
    for (int axis = 0; axis < target->shape.order; axis++) {
      entry += coordinates[axis] * target->strides[axis];
    }
  } else if ((entry = spw_find_entry(target, coordinates)) < 0 ||
             spw_values_equal(target->type, &value, &target->fill)) {
    return false;
  }
  spw_tensor_mark_updated(tensor);
  const size_t size = spw_type_size(target->type);
  SPW_WITH_SIZE(size, spw_copy_value, (char *)target->values + entry * (int64_t)size, &value);
  return true;
}

/* A window of a CSR or CSC matrix, whose inner axis is contiguous. */
typedef struct window_write {
  const spw_layout *target, *patch;
  const spw_axis *outer, *inner;
  atomic_bool differs;
} window_write;

static spw_span replaced_run(const window_write *task, int64_t place) {
  return spw_entries_within(task->target, spw_axis_at(task->outer, place),
                            spw_axis_span(task->inner));
}

static void compare_patterns(void *shared, int64_t first, int64_t end) {
  window_write *task = shared;
  const spw_layout target = *task->target, patch = *task->patch;
  bool differs = task->differs;
  for (int64_t place = first; !differs && place < end; place++) {
    const spw_span old = replaced_run(task, place);
    const int64_t fresh = spw_offset_at(&patch, place), count = spw_span_length(old);
    int64_t mismatches = count ^ (spw_offset_at(&patch, place + 1) - fresh);
    for (int64_t k = 0, compared = mismatches == 0 ? count : 0; k < compared; k++) {
      mismatches |= spw_index_at(&target, old.first + k) ^
                    (spw_index_at(&patch, fresh + k) + task->inner->start);
    }
    differs = mismatches != 0;
  }
  if (differs) {
    task->differs = true;
  }
}

static void copy_values(void *shared, int64_t first, int64_t end) {
  const window_write *task = shared;
  const size_t size = spw_type_size(task->target->type);
  for (int64_t place = first; place < end; place++) {
    const spw_span old = replaced_run(task, place);
    memcpy((char *)task->target->values + (size_t)old.first * size,
           (const char *)task->patch->values + (size_t)spw_offset_at(task->patch, place) * size,
           (size_t)spw_span_length(old) * size);
  }
}

spw_status spw_overwrite(const spw_context *context, spw_tensor *tensor,
                         const spw_footprint *footprint, const spw_layout *patch, bool *is_done) {
  const spw_layout *target = spw_tensor_layout(tensor);
  const int team = spw_context_team(context, patch->entries);
  if (spw_is_dense(target)) {
    begin_writing(tensor, is_done);
    return spw_paste_dense(NULL, team, target, footprint, patch);
  }
  if (spw_is_dense(patch)) {
    return overwrite_cells(tensor, footprint, patch, is_done);
  }
  window_write task = {target, patch, &footprint->axes[target->axis_order[0]],
                       &footprint->axes[target->axis_order[1]], false};
  if (!spw_is_plain_matrix(target) || !spw_axis_is_contiguous(task.inner)) {
    return SPW_OK;
  }
  const int64_t per_line = 1 + patch->entries / patch->lines;
  /* No interrupt check may run from here on: it could build an expression on the tensor. */
  SPW_TRY(spw_team_for_ranges(NULL, team, patch->lines, per_line, compare_patterns, &task));
  if (task.differs) {
    return SPW_OK;
  }
  begin_writing(tensor, is_done);
  return spw_team_for_ranges(NULL, team, patch->lines, per_line, copy_values, &task);
}

/* ---- An op with scalars --------------------------------------------------------------------- */

typedef struct mapping {
  spw_isa isa;
  const spw_program *program;
  const spw_layout *target;
  spw_loop *loops; /* for each step that computes */
  char *tiles;     /* for each member of the team and each step */
  atomic_bool met_fill;
  spw_pair_loop pair_loop; /* may be NULL */
} mapping;

enum { TILE_BYTES = TILE * SPW_LARGEST_VALUE + SPW_CACHE_LINE };

/* Maps `length` values in place. Returns whether any became the fill, if it `watches` for that. */
static bool map_tile(const mapping *task, char *tiles, char *values, int64_t length, bool watches) {
  const spw_layout *target = task->target;
  const spw_step *steps = task->program->steps;
  const size_t count = (size_t)task->program->step_count;
  const char *outcome = values;
  for (size_t number = 0; number < count; number++) {
    const void *arguments[SPW_MAX_ARITY] = {0};
    for (int i = 0; i < steps[number].argument_count; i++) {
      const size_t argument = (size_t)steps[number].arguments[i];
      arguments[i] = steps[argument].kind == SPW_STEP_LOAD ? values : tiles + argument * TILE_BYTES;
    }
    if (number + 1 == count && task->pair_loop != NULL && length == TILE) {
      const spw_stored_values pair[] = {{arguments[0], NULL}, {arguments[1], NULL}};
      return task->pair_loop(values, false, pair, (spw_span){0, TILE}, &target->fill, NULL) &&
             watches;
    }
    if (task->loops[number] != NULL) {
      task->loops[number](tiles + number * TILE_BYTES, arguments, (size_t)length);
      outcome = tiles + number * TILE_BYTES;
    }
  }
  memmove(values, outcome, (size_t)length * spw_type_size(target->type));
  return watches &&
         spw_values_include_fill(task->isa, target->type, outcome, length, &target->fill);
}

static spw_status map_share(void *shared, int member, int members) {
  mapping *task = shared;
  const spw_layout *target = task->target;
  const spw_step *steps = task->program->steps;
  const size_t count = (size_t)task->program->step_count, size = spw_type_size(target->type);
  char *tiles = task->tiles + (size_t)member * count * TILE_BYTES;
  for (size_t number = 0; number < count; number++) {
    if (steps[number].kind == SPW_STEP_SCALAR) {
      spw_values_fill(tiles + number * TILE_BYTES, &steps[number].fill,
                      spw_type_size(steps[number].type), spw_min(TILE, target->entries));
    }
  }
  const int64_t share = spw_divide_up(target->entries, (int64_t)members * TILE) * TILE;
  const int64_t end = spw_min(share * (member + 1), target->entries);
  bool watches = !spw_is_dense(target);
  for (int64_t first = share * member; first < end; first += TILE) {
    if (map_tile(task, tiles, (char *)target->values + (size_t)first * size,
                 spw_min(end - first, TILE), watches)) {
      task->met_fill = true;
      watches = false;
    }
  }
  return SPW_OK;
}

SPW_INLINE void close_gaps(size_t size, spw_isa isa, spw_layout *layout) {
  char *values = layout->values;
  spw_value tile[TILE]; /* the kernel reads whole vectors, which the tensor's end may not have */
  uint64_t differs[TILE / 64 + 1];
  int64_t kept = 0;
  for (int64_t line = 0, at = 0; line < layout->lines; line++) {
    for (const int64_t end = spw_offset_at(layout, line + 1); at < end; at++) {
      if (at % TILE == 0) {
        const int64_t length = spw_min(TILE, layout->entries - at);
        memcpy(tile, values + (size_t)at * size, (size_t)length * size);
        memset(differs, 0, sizeof differs);
        spw_values_mark_different(isa, layout->type, tile, length, &layout->fill, differs);
      }
      spw_index_set(layout->indices, layout->index_bits, kept, spw_index_at(layout, at));
      memmove(values + (size_t)kept * size, values + (size_t)at * size, size);
      kept += (int64_t)(differs[at % TILE / 64] >> at % 64 & 1);
    }
    spw_index_set(layout->offsets, layout->index_bits, line + 1, kept);
  }
  layout->entries = kept;
}

/* Giving up spare room and lines takes memory. Without it the storage is larger, but as right. */
static void drop_fill(const spw_context *context, spw_storage *storage) {
  SPW_WITH_SIZE(spw_type_size(storage->layout.type), close_gaps, context->isa, &storage->layout);
  (void)spw_storage_fit(storage);
  if (storage->layout.format == SPW_FORMAT_PACKED) {
    spw_context uninterrupted = *context;
    uninterrupted.is_interrupted = NULL;
    (void)spw_packed_settle_lines(&uninterrupted, storage);
  }
}

static spw_status run_steps(const spw_context *context, spw_tensor *tensor,
                            const spw_program *program, bool *is_done) {
  spw_storage *storage = tensor->revision->storage;
  const int team = spw_context_team(context, storage->layout.entries / VALUES_PER_MERGED_ENTRY);
  mapping task = {context->isa,
                  program,
                  &storage->layout,
                  spw_allocate(program->step_count, sizeof(spw_loop)),
                  spw_allocate((int64_t)team * program->step_count, TILE_BYTES),
                  false,
                  spw_last_pair_loop(context->isa, program)};
  spw_status status = task.loops != NULL && task.tiles != NULL ? SPW_OK : SPW_ERROR_MEMORY;
  for (int number = 0; status == SPW_OK && number < program->step_count; number++) {
    const spw_step *step = &program->steps[number];
    task.loops[number] =
        step->kind == SPW_STEP_APPLY ? spw_op_loop(task.isa, step->op, step->loop)
        : step->kind == SPW_STEP_CAST
            ? spw_cast_loop(task.isa, program->steps[step->arguments[0]].type, step->type)
            : NULL;
  }
  if (status == SPW_OK) {
    begin_writing(tensor, is_done);
    status = spw_team_run(NULL, team, map_share, &task);
  }
  if (task.met_fill) {
    drop_fill(context, storage);
  }
  spw_release((void *)task.loops);
  spw_release(task.tiles);
  return status;
}

static spw_status find_target(void *tensor, const spw_leaf *leaf, int *operand,
                              const spw_storage **source) {
  (void)leaf;
  *operand = 0;
  *source = ((const spw_tensor *)tensor)->revision->storage;
  return SPW_OK;
}

spw_status spw_map_values(const spw_context *context, spw_tensor *tensor, const spw_expr *contents,
                          bool *is_done) {
  const spw_layout *target = spw_tensor_layout(tensor);
  spw_lowered lowered;
  spw_status status = spw_lower(context, contents, find_target, tensor, &lowered);
  /* The exponent is a scalar, so a power fails for the fill if it fails anywhere. */
  if (status == SPW_OK && !lowered.fill_is_undefined &&
      (spw_is_dense(target) || spw_values_equal(target->type, &lowered.fill, &target->fill))) {
    status = run_steps(context, tensor, &lowered.program, is_done);
  }
  spw_release(lowered.program.steps);
  return status;
}
