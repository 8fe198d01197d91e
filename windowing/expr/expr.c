#include "windowing/expr/expr.h"

#include "formats/tensor.h"
#include "formats/types.h"
#include "src/arithmetic.h"
#include "src/memory.h"
#include "src/status.h"
#include "windowing/expr/functions.h"
#include "windowing/expr/hoisting.h"

#include <string.h>

spw_expr *spw_expr_retain(spw_expr *expr) {
  atomic_fetch_add_explicit(&expr->references, 1, memory_order_relaxed);
  return expr;
}

static void release_parts(spw_expr *node) {
  if (node->kind == SPW_EXPR_LEAF) {
    spw_tensor_free(node->leaf.tensor);
    spw_revision_release(node->leaf.held);
    spw_expr_free(node->leaf.computed);
    spw_window_release(&node->leaf.window);
  }
  for (int i = 0; i < node->argument_count; i++) {
    spw_expr_free(node->arguments[i]);
  }
  if (node->kind == SPW_EXPR_JOIN) {
    for (int64_t k = 0; k < node->part_count; k++) {
      spw_expr_free(node->parts[k]);
    }
    spw_release(node->parts);
  }
}

void spw_expr_free(spw_expr *expr) {
  if (expr != NULL && atomic_fetch_sub(&expr->references, 1) == 1) {
    release_parts(expr);
    spw_release(expr);
  }
}

static bool has_join(const spw_expr *node) {
  bool found =
      node->kind == SPW_EXPR_JOIN ||
      (node->kind == SPW_EXPR_LEAF && node->leaf.computed != NULL && has_join(node->leaf.computed));
  for (int i = 0; i < node->argument_count; i++) {
    found = found || has_join(node->arguments[i]);
  }
  return found;
}

/* Each part has a pass of its own, so the largest counts. But those with a join in them add up, or
 * a loop that joins two windows of its last result could double the work in each round unnoticed.
 */
static int count_part_nodes(const spw_expr *join) {
  int64_t largest = 0, nested = 0;
  for (int64_t k = 0; k < join->part_count; k++) {
    largest = spw_max(largest, join->parts[k]->node_count);
    nested += has_join(join->parts[k]) ? join->parts[k]->node_count : 0;
  }
  return (int)spw_min(spw_max(largest, nested), SPW_MAX_NODES);
}

/* Moves a draft, with the references that it holds, to the heap. If `status` says that filling it
 * in has failed, or if this fails, the references are released instead. */
static spw_status finish(spw_status status, spw_expr *draft, spw_expr **expr) {
  draft->node_count = 1;
  for (int i = 0; status == SPW_OK && i < draft->argument_count; i++) {
    const spw_expr *argument = draft->arguments[i];
    draft->node_count += argument->node_count;
    if (argument->kind != SPW_EXPR_SCALAR && draft->kind < SPW_EXPR_RESHAPE) {
      draft->shape = argument->shape;
    }
  }
  draft->node_count += draft->kind == SPW_EXPR_JOIN ? count_part_nodes(draft) : 0;
  if (status == SPW_OK && draft->kind == SPW_EXPR_LEAF) {
    draft->shape = spw_window_shape(&draft->leaf.window);
    draft->node_count += draft->leaf.computed != NULL ? draft->leaf.computed->node_count : 0;
  }
  if (status == SPW_OK && draft->node_count > SPW_MAX_NODES) {
    status = SPW_FAIL(SPW_ERROR_LIMIT,
                      "an expression has more than %d views, scalars and ops; compute a part first",
                      SPW_MAX_NODES);
  }
  spw_expr *node = status == SPW_OK ? spw_allocate(1, sizeof *node) : NULL;
  if (node == NULL) {
    release_parts(draft);
    return status != SPW_OK ? status : SPW_ERROR_MEMORY;
  }
  *node = *draft;
  atomic_init(&node->references, 1);
  *expr = node;
  return SPW_OK;
}

/* NumPy copies for a list or a mask, and gives a number for two integers. */
static bool gives_a_view(spw_index rows, spw_index columns) {
  return rows.kind <= SPW_INDEX_AT && columns.kind <= SPW_INDEX_AT &&
         (rows.kind != SPW_INDEX_AT || columns.kind != SPW_INDEX_AT);
}

static spw_status create_window(spw_view view, bool holds, spw_expr **expr) {
  SPW_REQUIRE(view.tensor);
  const spw_layout *layout = spw_tensor_layout(view.tensor);
  spw_expr draft = {.kind = SPW_EXPR_LEAF,
                    .type = layout->type,
                    .leaf.tensor = spw_tensor_retain(view.tensor),
                    .leaf.held = holds ? spw_revision_retain(view.tensor->revision) : NULL};
  return finish(spw_window_of_matrix(view.tensor->revision->storage->device, &draft.leaf.window,
                                     &layout->shape, view.rows, view.columns),
                &draft, expr);
}

spw_status spw_expr_view(spw_view view, spw_expr **expr) {
  SPW_REQUIRE(view.tensor);
  SPW_REQUIRE(expr);
  return create_window(view, !gives_a_view(view.rows, view.columns), expr);
}

bool spw_expr_is_view(const spw_expr *expr) {
  if (expr->kind != SPW_EXPR_LEAF) {
    return false;
  }
  const spw_expr *computed = expr->leaf.computed;
  return computed == NULL
             ? expr->leaf.held == NULL
             : computed->kind == SPW_EXPR_RESHAPE && spw_expr_is_view(computed->arguments[0]);
}

static spw_status hold(spw_expr *source, spw_expr **held);

static spw_status create_computed(const spw_expr *model, bool holds, spw_expr **node) {
  spw_expr draft = *model;
  memset(draft.arguments, 0, sizeof draft.arguments);
  spw_status status = SPW_OK;
  for (int i = 0; status == SPW_OK && i < draft.argument_count; i++) {
    if (holds) {
      status = hold(model->arguments[i], &draft.arguments[i]);
    } else {
      draft.arguments[i] = spw_expr_retain(model->arguments[i]);
    }
  }
  return finish(status, &draft, node);
}

/* A new reference on `source`, or if that is a view, a leaf that holds its present values. */
static spw_status hold(spw_expr *source, spw_expr **held) {
  if (!spw_expr_is_view(source)) {
    *held = spw_expr_retain(source);
    return SPW_OK;
  }
  const spw_leaf *view = &source->leaf;
  spw_expr draft = {.kind = SPW_EXPR_LEAF, .type = source->type};
  spw_window_copy(&draft.leaf.window, &view->window);
  if (view->computed != NULL) {
    return finish(create_computed(view->computed, true, &draft.leaf.computed), &draft, held);
  }
  draft.leaf.tensor = spw_tensor_retain(view->tensor);
  draft.leaf.held = spw_revision_retain(view->tensor->revision);
  return finish(SPW_OK, &draft, held);
}

spw_status spw_expr_computed_leaf(const spw_expr *draft, bool may_be_view, spw_expr **expr) {
  spw_expr leaf = {.kind = SPW_EXPR_LEAF, .type = draft->type};
  spw_window_init(&leaf.leaf.window, &draft->shape);
  return finish(create_computed(draft, !may_be_view, &leaf.leaf.computed), &leaf, expr);
}

spw_status spw_expr_of_storage(spw_storage *storage, const spw_window *window, spw_expr **expr) {
  spw_expr draft = {.kind = SPW_EXPR_LEAF, .type = storage->layout.type};
  SPW_TRY(spw_tensor_adopt(spw_storage_retain(storage), &draft.leaf.tensor));
  draft.leaf.held = spw_revision_retain(draft.leaf.tensor->revision);
  if (window != NULL) {
    spw_window_copy(&draft.leaf.window, window);
  } else {
    spw_window_init(&draft.leaf.window, &storage->layout.shape);
  }
  return finish(SPW_OK, &draft, expr);
}

spw_status spw_expr_scalar(spw_type type, spw_value value, bool weak, spw_expr **expr) {
  SPW_REQUIRE(expr);
  SPW_TRY(spw_type_check(type));
  spw_expr draft = {.kind = SPW_EXPR_SCALAR, .type = type, .weak = weak};
  memcpy(&draft.value, &value, spw_type_size(type));
  return finish(SPW_OK, &draft, expr);
}

spw_status spw_expr_cast(spw_expr *source, spw_type type, spw_expr **expr) {
  SPW_REQUIRE(source);
  SPW_REQUIRE(expr);
  SPW_TRY(spw_type_check(type));
  if (source->kind == SPW_EXPR_SCALAR) {
    const spw_value cast = spw_value_cast(SPW_ISA_PORTABLE, source->value, source->type, type);
    return spw_expr_scalar(type, cast, false, expr);
  }
  if (source->type == type && source->kind != SPW_EXPR_LEAF) { /* of a view, it is still an op */
    *expr = spw_expr_retain(source);
    return SPW_OK;
  }
  spw_expr draft = {.kind = SPW_EXPR_CAST, .type = type, .argument_count = 1};
  return finish(hold(source, &draft.arguments[0]), &draft, expr);
}

/* `*has_shape` is false if all are scalars. */
static spw_status broadcast_shapes(spw_expr *const *operands, int count, spw_shape *common,
                                   bool *has_shape) {
  for (int i = 0; i < count; i++) {
    const spw_expr *operand = operands[i];
    if (operand == NULL) {
      return SPW_FAIL(SPW_ERROR_ARGUMENT, "spw_expr_apply: operand %d is NULL", i);
    }
    *has_shape |= operand->kind != SPW_EXPR_SCALAR;
    if (!spw_shapes_broadcast(common, &operand->shape)) {
      return SPW_FAIL(SPW_ERROR_SHAPE, "shapes differ: one operand is %s but another is %s",
                      spw_shape_format(common).text, spw_shape_format(&operand->shape).text);
    }
  }
  return SPW_OK;
}

static spw_status repeat_to(spw_expr *source, const spw_shape *shape, bool may_be_view,
                            spw_expr **expr) {
  const spw_shape *from = &source->shape;
  const int added = shape->order - from->order;
  spw_window window;
  spw_window_init(&window, from);
  window.order = 0;
  bool fits = spw_shape_product(from, 0, -added) == 1;
  for (int axis = 0; axis < shape->order; axis++) {
    const int64_t side = axis >= added ? from->sides[axis - added] : 1;
    SPW_TRY(spw_window_show(
        &window, axis >= added && side == shape->sides[axis] ? axis - added : SPW_NEW_AXIS,
        shape->sides[axis]));
    fits &= side == 1 || side == shape->sides[axis];
  }
  return fits ? spw_expr_through(source, &window, may_be_view, expr)
              : SPW_FAIL(SPW_ERROR_SHAPE, "shapes differ: %s does not broadcast to %s",
                         spw_shape_format(from).text, spw_shape_format(shape).text);
}

spw_status spw_expr_broadcast(spw_expr *source, const spw_shape *shape, spw_expr **expr) {
  return source->kind == SPW_EXPR_SCALAR || spw_shapes_equal(&source->shape, shape)
             ? hold(source, expr)
             : repeat_to(source, shape, false, expr);
}

spw_status spw_expr_broadcast_to(spw_expr *source, const spw_shape *shape, spw_expr **expr) {
  SPW_REQUIRE(source);
  SPW_REQUIRE(shape);
  SPW_REQUIRE(expr);
  SPW_TRY(spw_shape_check(shape));
  return shape->order >= source->shape.order
             ? repeat_to(source, shape, true, expr)
             : SPW_FAIL(SPW_ERROR_SHAPE, "cannot broadcast %s to %s, which has fewer axes",
                        spw_shape_format(&source->shape).text, spw_shape_format(shape).text);
}

/* As in Python, operators keep numbers weak and `2 ** -1` is 0.5; a NumPy function gives a NumPy
 * scalar. */
static spw_status fold(const spw_expr *draft, spw_expr *const *operands, spw_expr **expr) {
  spw_signature signature = draft->signature;
  bool weak = spw_op_describe(draft->op)->symbol[0] != '\0' || draft->op == SPW_OP_absolute;
  for (int i = 0; i < draft->argument_count; i++) {
    weak &= operands[i]->weak;
  }
  if (spw_op_checks_exponent(draft->op, signature.loop) &&
      spw_value_cast(SPW_ISA_PORTABLE, operands[1]->value, operands[1]->type, SPW_TYPE_I64).i64 <
          0) {
    if (!weak) {
      return spw_fail_negative_power();
    }
    signature = (spw_signature){{SPW_TYPE_F64, SPW_TYPE_F64}, SPW_TYPE_F64, SPW_TYPE_F64, false};
  }
  spw_value values[SPW_MAX_ARITY] = {0};
  for (int i = 0; i < draft->argument_count; i++) {
    values[i] = spw_value_cast(SPW_ISA_PORTABLE, operands[i]->value, operands[i]->type,
                               signature.arguments[i]);
  }
  const spw_value outcome = spw_value_apply(SPW_ISA_PORTABLE, draft->op, signature.loop, values);
  return spw_expr_scalar(signature.result, outcome, weak, expr);
}

spw_status spw_expr_apply_op(const char *op, spw_expr *const *operands, size_t operand_count,
                             spw_expr **expr) {
  spw_expr draft = {.kind = SPW_EXPR_APPLY};
  SPW_TRY(spw_op_find(op, operand_count, &draft.op));
  draft.argument_count = (int)operand_count;
  spw_shape shape = {0};
  bool has_shape = false;
  SPW_TRY(broadcast_shapes(operands, draft.argument_count, &shape, &has_shape));

  spw_op_argument typed[SPW_MAX_ARITY] = {0};
  for (int i = 0; i < draft.argument_count; i++) {
    typed[i].type = operands[i]->type;
    if (operands[i]->kind == SPW_EXPR_SCALAR) {
      typed[i].weak = operands[i]->weak;
      typed[i].value = operands[i]->value;
    }
  }
  SPW_TRY(spw_op_resolve(draft.op, typed, &draft.signature));
  if (draft.signature.mixes_signs) {
    return spw_compare_across_signs(op, operands, expr);
  }
  if (!has_shape) {
    return fold(&draft, operands, expr);
  }
  draft.type = draft.signature.result;
  spw_status status = SPW_OK;
  for (int i = 0; status == SPW_OK && i < draft.argument_count; i++) {
    status = spw_broadcast_operand(operands[i], &shape, &draft.arguments[i]);
  }
  return finish(status, &draft, expr);
}

spw_status spw_expr_binary(const char *op, spw_view left, spw_view right, spw_expr **expr) {
  spw_expr *operands[2] = {NULL, NULL};
  spw_status status = create_window(left, true, &operands[0]);
  if (status == SPW_OK) {
    status = create_window(right, true, &operands[1]);
  }
  if (status == SPW_OK) {
    status = spw_expr_apply(op, operands, 2, expr);
  }
  spw_expr_free(operands[0]);
  spw_expr_free(operands[1]);
  return status;
}

/* The same tree with `outer` applied to each leaf. */
static spw_status push_down(spw_expr *source, const spw_window *outer, spw_expr **expr) {
  if (source->kind == SPW_EXPR_SCALAR) {
    *expr = spw_expr_retain(source);
    return SPW_OK;
  }
  spw_expr draft = {.kind = source->kind, .type = source->type};
  spw_status status = SPW_OK;
  if (source->kind == SPW_EXPR_LEAF) {
    if (source->leaf.computed != NULL) {
      draft.leaf.computed = spw_expr_retain(source->leaf.computed);
    } else {
      draft.leaf.tensor = spw_tensor_retain(source->leaf.tensor);
      draft.leaf.held = spw_revision_retain(source->leaf.held);
    }
    status = spw_window_compose(&draft.leaf.window, &source->leaf.window, outer);
  } else {
    draft.op = source->op;
    draft.signature = source->signature;
    draft.argument_count = source->argument_count;
    for (int i = 0; status == SPW_OK && i < source->argument_count; i++) {
      status = push_down(source->arguments[i], outer, &draft.arguments[i]);
    }
  }
  return finish(status, &draft, expr);
}

spw_status spw_expr_through(spw_expr *source, const spw_window *window, bool may_be_view,
                            spw_expr **expr) {
  if (source->kind == SPW_EXPR_SCALAR && window->order > 0) {
    return SPW_FAIL(SPW_ERROR_INDEX, "a scalar has no axes to take a window from");
  }
  if (may_be_view) {
    return push_down(source, window, expr);
  }
  spw_expr *held = NULL;
  SPW_TRY(hold(source, &held));
  const spw_status status = push_down(held, window, expr);
  spw_expr_free(held);
  return status;
}

spw_status spw_expr_window(spw_expr *source, spw_index rows, spw_index columns, spw_expr **expr) {
  SPW_REQUIRE(source);
  SPW_REQUIRE(expr);
  if (source->kind == SPW_EXPR_SCALAR) {
    return SPW_FAIL(SPW_ERROR_INDEX, "a scalar has no axes to take a window from");
  }
  spw_window window;
  spw_status status =
      spw_window_of_matrix(spw_expr_helpers(source), &window, &source->shape, rows, columns);
  if (status == SPW_OK) {
    status = spw_expr_through(source, &window, gives_a_view(rows, columns), expr);
  }
  spw_window_release(&window);
  return status;
}

spw_shape spw_expr_sides(const spw_expr *expr) { return expr->shape; }

spw_type spw_expr_type(const spw_expr *expr) { return expr->type; }

bool spw_expr_shape(const spw_expr *expr, int64_t *rows, int64_t *columns) {
  if (expr->shape.order != 2) {
    return false;
  }
  *rows = expr->shape.sides[0];
  *columns = expr->shape.sides[1];
  return true;
}
