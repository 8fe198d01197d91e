/* X[w] = expr. The new contents of the cells are computed whole, as a patch, before anything
 * changes: so expr may read X, and a failure leaves X as it was. */
#include "windowing/plan/update.h"

#include "formats/borrow.h"
#include "formats/device.h"
#include "formats/packed.h"
#include "formats/types.h"
#include "src/status.h"
#include "windowing/cpu/apply/values.h"
#include "windowing/ops/value.h"
#include "windowing/plan/fill.h"
#include "windowing/plan/footprint.h"
#include "windowing/plan/in_place.h"

typedef struct update {
  spw_context *context;
  spw_tensor *tensor;
  const char *op; /* or NULL */
  spw_expr *source;
  spw_selected selected;
  const spw_index *indices; /* that made the selection, if it has pairs */
  size_t index_count;

  spw_builder builder; /* its nodes may hold the tensor's values */
  spw_footprint footprint;
  spw_window to_patch;
  spw_storage *patch;
} update;

/* ---- The contents --------------------------------------------------------------------------- */

static spw_status fit_value(spw_expr *source, const spw_shape *shape, spw_expr **fitted) {
  const spw_status status = spw_expr_broadcast(source, shape, fitted);
  return status != SPW_ERROR_SHAPE
             ? status
             : SPW_FAIL(SPW_ERROR_SHAPE,
                        "shapes differ: the window to update is %s but the value is %s",
                        spw_shape_format(shape).text, spw_shape_format(&source->shape).text);
}

/* NumPy casts the outcome of `+=` only within its kind, which signed integers leave for unsigned
 * ones, and an assigned value freely. Where it would drop an imaginary part, this refuses too. */
static spw_status check_kinds(spw_type source, spw_type type, bool augmented) {
  const spw_kind from = spw_type_kind(source), to = spw_type_kind(type);
  if (augmented ? from > to || (spw_type_letter(source) == 'i' && spw_type_is_unsigned(type))
                : from == SPW_KIND_complex && to != from && to != SPW_KIND_boolean) {
    return SPW_FAIL(SPW_ERROR_TYPE, "cannot store %s values in a tensor of %s; cast one of them",
                    spw_type_name(source), spw_type_name(type));
  }
  return SPW_OK;
}

/* A scalar must fit. NumPy's own integers wrap into an unsigned type, though not a signed one. */
static spw_status check_fits(const spw_scalar *scalar, spw_type type) {
  const bool wraps = !scalar->weak && spw_type_kind(scalar->type) == SPW_KIND_integer &&
                     spw_type_is_unsigned(type);
  return wraps ? SPW_OK : spw_value_check_fits(scalar->value, scalar->type, type);
}

static spw_scalar scalar_of(const spw_expr *expr) {
  return (spw_scalar){expr->type, expr->value, expr->weak};
}

static spw_status cast_value(spw_expr *value, spw_type type, bool augmented, spw_expr **cast) {
  SPW_TRY(check_kinds(value->type, type, augmented));
  if (value->kind == SPW_EXPR_SCALAR) {
    const spw_scalar scalar = scalar_of(value);
    SPW_TRY(check_fits(&scalar, type));
  }
  return spw_expr_cast(value, type, cast);
}

static spw_expr *build_whole(spw_builder *builder, spw_tensor *tensor) {
  return SPW_BUILD(builder, spw_expr_view, ((spw_view){.tensor = tensor}));
}

/* The new values of what is selected, in the target's type. They may be one scalar. */
static spw_expr *build_contents(update *task) {
  spw_builder *builder = &task->builder;
  const spw_selected *selected = &task->selected;
  spw_expr *value = SPW_BUILD(builder, fit_value, task->source, &selected->shape);
  if (task->op != NULL) {
    spw_expr *whole = build_whole(builder, task->tensor);
    const spw_shape shown = spw_window_shape(&selected->window);
    spw_expr *present =
        selected->paired == 0 && spw_shapes_equal(&shown, &selected->shape)
            ? SPW_BUILD(builder, spw_expr_through, whole, &selected->window, true)
            : SPW_BUILD(builder, spw_expr_index, whole, task->indices, task->index_count);
    value = SPW_BUILD_OP(builder, task->op, present, value);
  }
  return SPW_BUILD(builder, cast_value, value, spw_tensor_layout(task->tensor)->type,
                   task->op != NULL);
}

/* ---- The patch ------------------------------------------------------------------------------ */

static bool lists_cells(const update *task) {
  bool lists = true;
  for (int axis = 0; axis < spw_tensor_layout(task->tensor)->shape.order; axis++) {
    lists &= spw_is_paired(&task->footprint, axis) || task->footprint.axes[axis].count == 1;
  }
  return lists;
}

/* A device splices windows of matrices, and cells of sparse ones. The host does anything else. */
typedef enum splicing { ON_HOST, WINDOW_ON_DEVICE, CELLS_ON_DEVICE } splicing;

static splicing splicing_of(const update *task) {
  const spw_layout *target = spw_tensor_layout(task->tensor);
  if (task->context->device == NULL || !spw_is_plain_matrix(target)) {
    return ON_HOST;
  }
  return !spw_is_dense(target) && lists_cells(task) ? CELLS_ON_DEVICE
         : task->footprint.paired == 0              ? WINDOW_ON_DEVICE
                                                    : ON_HOST;
}

/* The target's, or dense for a list of single cells. */
static spw_format patch_format(const update *task) {
  return lists_cells(task) ? SPW_FORMAT_DENSE : spw_tensor_layout(task->tensor)->format;
}

/* A tensor with no entry, whose fill is the scalar. */
static spw_status spread(spw_context *context, const spw_expr *scalar, spw_format format,
                         const spw_shape *shape, spw_expr **expr) {
  spw_layout layout;
  SPW_TRY(spw_layout_for(format != SPW_FORMAT_DENSE ? format : SPW_FORMAT_CSR, scalar->type, shape,
                         &layout));
  layout.fill = scalar->value;
  spw_storage *empty = NULL;
  spw_status status = spw_create_empty(context, &layout, &empty);
  if (status == SPW_OK) {
    status = spw_expr_of_storage(empty, NULL, expr);
  }
  spw_storage_release(empty);
  return status;
}

/* A sparse patch stores the entries that differ from the target's fill, whatever its own fill is.
 */
static spw_status compute_patch(update *task, spw_expr *contents) {
  spw_builder *builder = &task->builder;
  const spw_layout *target = spw_tensor_layout(task->tensor);
  const spw_format format = patch_format(task);
  const spw_shape shape = spw_window_shape(&task->to_patch);
  if (contents->kind != SPW_EXPR_SCALAR) {
    const spw_shape shown = spw_window_shape(&task->selected.window);
    if (!spw_shapes_equal(&shown, &contents->shape)) {
      contents = SPW_BUILD(builder, spw_expr_reshape, contents, &shown);
    }
    contents = SPW_BUILD(builder, spw_expr_through, contents, &task->to_patch, true);
  } else if (format != SPW_FORMAT_DENSE &&
             spw_values_equal(target->type, &contents->value, &target->fill)) {
    spw_layout layout;
    SPW_TRY(spw_layout_for(format, target->type, &shape, &layout));
    layout.fill = target->fill;
    return spw_create_empty(task->context, &layout, &task->patch);
  } else if (format != SPW_FORMAT_DENSE || splicing_of(task) == WINDOW_ON_DEVICE) {
    contents = SPW_BUILD(builder, spread, task->context, contents, format, &shape);
  } else {
    const spw_shape *held = splicing_of(task) == CELLS_ON_DEVICE ? &(spw_shape){0} : &shape;
    const spw_layout layout = spw_layout_of(format, target->type, held);
    SPW_TRY(spw_storage_create(task->context, &layout, &task->patch));
    spw_values_fill(task->patch->layout.values, &contents->value, spw_type_size(target->type),
                    layout.entries);
    return SPW_OK;
  }
  SPW_TRY(builder->status);
  return spw_evaluate_with_fill(task->context, contents,
                                (spw_request){format, SPW_FOR_DROPPING, .planned_at = SPW_NO_PLAN},
                                target->fill, &task->patch);
}

/* ---- Changing the tensor -------------------------------------------------------------------- */

static bool replaces_all(const update *task) {
  const spw_shape *shape = &spw_tensor_layout(task->tensor)->shape;
  bool all = task->footprint.paired == 0;
  for (int axis = 0; axis < shape->order; axis++) {
    all &= task->footprint.axes[axis].count == shape->sides[axis];
  }
  return all;
}

/* On failure, `*result` may still need releasing. */
static spw_status splice(update *task, spw_storage **target, spw_storage **result) {
  spw_context *context = task->context;
  if (splicing_of(task) == WINDOW_ON_DEVICE) {
    const uint8_t *axis_order = (*target)->layout.axis_order;
    const spw_axis *axes = task->footprint.axes;
    return spw_engine_of(context)->splice(context, *target, &axes[axis_order[0]],
                                          &axes[axis_order[1]], task->patch, result);
  }
  SPW_TRY(spw_storage_move(NULL, target));
  SPW_TRY(spw_storage_move(NULL, &task->patch));
  SPW_TRY(spw_splice_tensor(context, *target, &task->footprint, task->patch, result));
  return spw_storage_move(spw_place_of(context), result);
}

static spw_status splice_cells(update *task) {
  spw_tensor *tensor = task->tensor;
  const bool may_overwrite = spw_holds_arrays_alone(tensor);
  const spw_axis *axes = task->footprint.axes;
  const uint8_t *axis_order = spw_tensor_layout(tensor)->axis_order;
  spw_storage *target = NULL, *updated = NULL;
  SPW_TRY(spw_storage_move(NULL, &task->patch));
  SPW_TRY(spw_tensor_acquire(task->context, tensor, &target));
  const spw_status status =
      spw_engine_of(task->context)
          ->splice_cells(task->context, target, &axes[axis_order[0]], &axes[axis_order[1]],
                         &task->patch->layout, may_overwrite, &updated);
  spw_storage_release(target);
  SPW_TRY(status);
  if (!may_overwrite) {
    return spw_tensor_revise(tensor, updated);
  }
  spw_tensor_replace(tensor, updated);
  spw_tensor_mark_updated(tensor);
  return SPW_OK;
}

static spw_status apply_patch(update *task) {
  const spw_layout *layout = spw_tensor_layout(task->tensor);
  if (replaces_all(task) && task->patch->layout.format == layout->format) {
    SPW_TRY(spw_storage_move(spw_place_of(task->context), &task->patch));
    task->patch->layout.fill = layout->fill; /* which may differ in the sign of a zero */
    return spw_tensor_revise(task->tensor, spw_storage_retain(task->patch));
  }
  if (splicing_of(task) == CELLS_ON_DEVICE) {
    return splice_cells(task);
  }
  bool is_done = false;
  if (spw_is_sole_owner(task->tensor)) {
    SPW_TRY(spw_overwrite(task->context, task->tensor, &task->footprint, &task->patch->layout,
                          &is_done));
  }
  if (is_done) {
    return SPW_OK;
  }
  spw_storage *target = NULL, *updated = NULL;
  SPW_TRY(spw_tensor_acquire(task->context, task->tensor, &target));
  const spw_status status = splice(task, &target, &updated);
  spw_storage_release(target);
  SPW_TRY(spw_storage_finish(status, updated, &updated));
  return spw_tensor_revise(task->tensor, updated);
}

/* Even an update that changes nothing ends a loan, so that callers can rely on it. */
static spw_status take_ownership(update *task) {
  const spw_expr *whole = build_whole(&task->builder, task->tensor);
  spw_storage *copy = NULL;
  SPW_TRY(task->builder.status);
  SPW_TRY(spw_evaluate(task->context, whole, SPW_FORMAT_AUTO, SPW_FOR_RESULT, &copy));
  return spw_tensor_revise(task->tensor, copy);
}

static spw_status run(update *task) {
  spw_storage *target = task->tensor->revision->storage;
  const bool owns_arrays = spw_is_sole_owner(task->tensor); /* before the contents hold them */
  spw_expr *contents = build_contents(task);
  SPW_TRY(task->builder.status);
  SPW_TRY(spw_check_placement(task->context, target));
  SPW_TRY(owns_arrays ? spw_borrow_refresh(NULL, target, NULL) : SPW_OK);
  if (spw_shape_cells(&task->selected.shape) == 0) {
    return owns_arrays ? SPW_OK : take_ownership(task);
  }
  SPW_TRY(spw_footprint_find(&task->selected, &target->layout, &task->footprint, &task->to_patch));
  bool is_done = false;
  if (owns_arrays && task->op != NULL && task->source->kind == SPW_EXPR_SCALAR &&
      replaces_all(task)) {
    SPW_TRY(spw_map_values(task->context, task->tensor, contents, &is_done));
  }
  if (is_done) {
    return SPW_OK;
  }
  SPW_TRY(compute_patch(task, contents));
  (void)spw_builder_finish(&task->builder, NULL, NULL);
  task->builder = (spw_builder){0};
  return apply_patch(task);
}

/* `selecting` is the status of filling in `task->selected`. */
static spw_status run_and_release(spw_status selecting, update *task) {
  const spw_status status = selecting == SPW_OK ? run(task) : selecting;
  (void)spw_builder_finish(&task->builder, NULL, NULL);
  spw_storage_release(task->patch);
  spw_window_release(&task->to_patch);
  spw_footprint_release(&task->footprint);
  spw_window_release(&task->selected.window);
  return status;
}

spw_status spw_update(spw_context *context, spw_view target, const char *op, spw_expr *source) {
  SPW_REQUIRE(context);
  SPW_REQUIRE(target.tensor);
  SPW_REQUIRE(source);
  update task = {.context = context, .tensor = target.tensor, .op = op, .source = source};
  spw_window *window = &task.selected.window;
  const spw_status status = spw_window_of_matrix(
      context, window, &spw_tensor_layout(target.tensor)->shape, target.rows, target.columns);
  task.selected.shape = spw_window_shape(window);
  return run_and_release(status, &task);
}

bool spw_update_entry(spw_tensor *tensor, const spw_index *indices, size_t count,
                      const spw_scalar *source) {
  const spw_layout *target = spw_tensor_layout(tensor);
  if (count != (size_t)target->shape.order) {
    return false;
  }
  int64_t coordinates[SPW_MAX_ORDER];
  for (size_t axis = 0; axis < count; axis++) {
    const int64_t position = indices[axis].start, side = target->shape.sides[axis];
    if (indices[axis].kind != SPW_INDEX_AT || position < -side || position >= side) {
      return false;
    }
    coordinates[axis] = position < 0 ? position + side : position;
  }
  return spw_is_sole_owner(tensor) && check_kinds(source->type, target->type, false) == SPW_OK &&
         check_fits(source, target->type) == SPW_OK &&
         spw_overwrite_entry(
             tensor, coordinates,
             spw_value_cast(SPW_ISA_PORTABLE, source->value, source->type, target->type));
}

spw_status spw_update_at(spw_context *context, spw_tensor *tensor, const spw_index *indices,
                         size_t count, const char *op, spw_expr *source) {
  SPW_REQUIRE(context);
  SPW_REQUIRE(tensor);
  SPW_REQUIRE(source);
  if (count > 0) {
    SPW_REQUIRE(indices);
  }
  if (source->kind == SPW_EXPR_SCALAR && op == NULL && context->device == NULL) {
    const spw_scalar scalar = scalar_of(source);
    if (spw_update_entry(tensor, indices, count, &scalar)) {
      return SPW_OK;
    }
  }
  update task = {.context = context,
                 .tensor = tensor,
                 .op = op,
                 .source = source,
                 .indices = indices,
                 .index_count = count};
  return run_and_release(
      spw_select(&spw_tensor_layout(tensor)->shape, indices, count, &task.selected), &task);
}

/* ---- Masks that are expressions ------------------------------------------------------------- */

static spw_status stores_its_fill(spw_context *context, const spw_expr *whole, bool *stores) {
  spw_storage *storage = spw_leaf_storage(&whole->leaf, SPW_NO_PLAN);
  const spw_layout *layout = &storage->layout;
  if (spw_is_dense(layout)) {
    return SPW_OK;
  }
  if (storage->device == NULL) {
    SPW_TRY(spw_borrow_refresh(context, storage, NULL));
    *stores = spw_values_include_fill(context->isa, layout->type, layout->values, layout->entries,
                                      &layout->fill);
    return SPW_OK;
  }
  spw_storage *dropped = NULL;
  SPW_TRY(spw_evaluate(context, whole, SPW_FORMAT_AUTO, SPW_FOR_DROPPING, &dropped));
  *stores = dropped->layout.entries < layout->entries;
  spw_storage_release(dropped);
  return SPW_OK;
}

static spw_status update_true_cells(spw_context *context, spw_tensor *tensor, spw_expr *mask,
                                    const char *op, spw_expr *source) {
  spw_tensor *cells = NULL;
  SPW_TRY(spw_nonzero(context, mask, &cells));
  const spw_dense listed = spw_tensor_dense(cells);
  const spw_index index = spw_sparse_mask(listed.values, listed.shape.sides[1], &mask->shape);
  const spw_status status = spw_update_at(context, tensor, &index, 1, op, source);
  spw_tensor_free(cells);
  return status;
}

/* `where` would also drop the stored fills outside the mask, so it serves only if there are none.
 */
static spw_status update_where(spw_builder *builder, spw_context *context, spw_tensor *tensor,
                               spw_expr *mask, const char *op, spw_expr *source) {
  spw_expr *whole = build_whole(builder, tensor);
  SPW_TRY(builder->status);
  bool goes_by_cells =
      source->kind != SPW_EXPR_SCALAR || !spw_shapes_equal(&mask->shape, &whole->shape);
  SPW_TRY(goes_by_cells ? SPW_OK : stores_its_fill(context, whole, &goes_by_cells));
  if (goes_by_cells) {
    return update_true_cells(context, tensor, mask, op, source);
  }
  spw_expr *value = op != NULL ? SPW_BUILD_OP(builder, op, whole, source) : source;
  spw_expr *cast = SPW_BUILD(builder, cast_value, value, whole->type, op != NULL);
  spw_expr *contents = SPW_BUILD_OP(builder, "where", mask, cast, whole);
  SPW_TRY(builder->status);
  return spw_update_at(context, tensor, NULL, 0, NULL, contents);
}

spw_status spw_update_where(spw_context *context, spw_tensor *tensor, spw_expr *mask,
                            const char *op, spw_expr *source) {
  SPW_REQUIRE(context);
  SPW_REQUIRE(tensor);
  SPW_REQUIRE(mask);
  SPW_REQUIRE(source);
  if (mask->type != SPW_TYPE_BOOL) {
    return SPW_FAIL(SPW_ERROR_INDEX, "a mask is bool, not %s", spw_type_name(mask->type));
  }
  spw_builder builder = {0};
  const spw_status status = update_where(&builder, context, tensor, mask, op, source);
  (void)spw_builder_finish(&builder, NULL, NULL);
  return status;
}
