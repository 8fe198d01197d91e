#include "windowing/plan/stages.h"

#include "formats/borrow.h"
#include "formats/device.h"
#include "formats/packed.h"
#include "formats/reshape.h"
#include "src/status.h"
#include "windowing/host/rearrange.h"
#include "windowing/plan/fold.h"
#include "windowing/plan/join.h"

/* A copy of a window, in the format in which it lies. */
static spw_status take_window(spw_context *context, const spw_window *window, spw_storage *source,
                              spw_storage **result) {
  spw_revision revision = {.storage = source};
  const spw_expr alone = {.kind = SPW_EXPR_LEAF,
                          .type = source->layout.type,
                          .node_count = 1,
                          .shape = spw_window_shape(window),
                          .leaf = {.held = &revision, .window = *window}};
  return spw_evaluate(context, &alone, SPW_FORMAT_AUTO, SPW_FOR_RESULT, result);
}

/* For code that reads all of the source, and relies on its order. */
static spw_status share_checked(const spw_context *context, spw_storage *source,
                                spw_storage **shared) {
  SPW_TRY(spw_borrow_refresh(context, source, NULL));
  SPW_TRY(spw_borrow_check_order(context, source));
  *shared = spw_storage_retain(source);
  return SPW_OK;
}

/* Replaces `*storage`. Only dense values can stay on a device meanwhile. */
static spw_status reshape(spw_context *context, const spw_layout *wanted, spw_storage **storage) {
  if (!spw_is_dense(wanted) || !spw_is_dense(&(*storage)->layout)) {
    SPW_TRY(spw_storage_move(NULL, storage));
  }
  spw_storage *reshaped = NULL;
  SPW_TRY(spw_storage_reshape(context, *storage, wanted, &reshaped));
  spw_storage_release(*storage);
  *storage = reshaped;
  return spw_storage_move(spw_place_of(context), storage);
}

static spw_status compute_reshape(const spw_job *job, const spw_expr *node, spw_storage **result) {
  const spw_expr *source = node->arguments[0];
  spw_storage *stored = source->kind == SPW_EXPR_LEAF && source->leaf.computed == NULL
                            ? spw_leaf_storage(&source->leaf, job->request.planned_at)
                            : NULL;
  if (stored != NULL && spw_window_is_identity(&source->leaf.window, &stored->layout.shape)) {
    SPW_TRY(spw_check_placement(job->context, stored));
    SPW_TRY(share_checked(job->context, stored, result));
  } else {
    SPW_TRY(spw_evaluate_for(
        job->context, source,
        (spw_request){.purpose = job->request.purpose, .planned_at = job->request.planned_at},
        result));
  }
  spw_layout wanted;
  SPW_TRY(spw_layout_for(spw_is_dense(&(*result)->layout) ? SPW_FORMAT_DENSE : SPW_FORMAT_PACKED,
                         node->type, &node->shape, &wanted));
  return reshape(job->context, &wanted, result);
}

/* Between CSR, CSC and dense, which each engine has kernels for. */
static spw_status convert_matrix(spw_context *context, const spw_window *window,
                                 spw_storage *source, spw_format format, spw_storage **result) {
  const bool is_whole = spw_window_is_whole(window, &source->layout.shape);
  const bool is_transposed = is_whole && window->source_axis[0] != 0;
  spw_storage *taken = NULL;
  SPW_TRY(is_whole ? share_checked(context, source, &taken)
                   : take_window(context, window, source, &taken));
  const spw_status status = spw_engine_of(context)->convert(
      context, taken, is_transposed ? spw_format_transposed(format) : format, result);
  spw_storage_release(taken);
  if (status == SPW_OK && is_transposed) {
    spw_layout_transpose(&(*result)->layout);
  }
  return status;
}

/* Leaves `*result` NULL unless a device can order the entries. It cannot if the window repeats or
 * shuffles any. */
static spw_status permute(spw_context *context, const spw_window *window, const spw_layout *source,
                          const spw_storage *taken, const spw_layout *wanted,
                          spw_storage **result) {
  spw_permutation how = {0};
  bool is_possible = context->device != NULL && !spw_is_dense(wanted);
  for (int axis = 0; is_possible && axis < window->order; axis++) {
    const int shown = window->source_axis[axis];
    if (shown == SPW_NEW_AXIS) {
      is_possible = spw_window_side(window, axis) == 1;
      continue;
    }
    const spw_axis *own = &window->axes[shown];
    is_possible = own->list == NULL || own->list->rising;
    how.reverses[axis] = own->step < 0;
    while (source->axis_order[how.from[axis]] != shown) {
      how.from[axis]++;
    }
  }
  return is_possible ? spw_engine_of(context)->permute(context, taken, &how, wanted, result)
                     : SPW_OK;
}

/* The engine takes the entries that show, which are then put in their new order. */
static spw_status rearrange(spw_context *context, const spw_window *window, spw_storage *source,
                            const spw_layout *wanted, spw_storage **result) {
  spw_window rising;
  spw_storage *taken = NULL;
  spw_status status = spw_window_rising(window, &source->layout, &rising);
  if (status == SPW_OK) {
    status = spw_window_is_identity(&rising, &source->layout.shape)
                 ? share_checked(context, source, &taken)
                 : take_window(context, &rising, source, &taken);
  }
  *result = NULL;
  if (status == SPW_OK) {
    status = permute(context, window, &source->layout, taken, wanted, result);
  }
  if (status == SPW_OK && *result == NULL) {
    status = spw_storage_move(NULL, &taken);
  }
  if (status == SPW_OK && *result == NULL) {
    status = spw_rearrange(context, window, &rising, taken, wanted, result);
  }
  spw_storage_release(taken);
  spw_window_release(&rising);
  return status == SPW_OK ? spw_storage_move(spw_place_of(context), result) : status;
}

spw_status spw_convert_window(spw_context *context, const spw_window *window, spw_storage *source,
                              const spw_layout *result, spw_storage **converted) {
  if (spw_window_is_of_matrix(window) && spw_is_plain_matrix(&source->layout) &&
      spw_is_plain_matrix(result)) {
    return convert_matrix(context, window, source,
                          spw_is_dense(result) ? SPW_FORMAT_CSR : result->format, converted);
  }
  if (!spw_is_dense(&source->layout)) {
    return rearrange(context, window, source, result, converted);
  }
  SPW_TRY(take_window(context, window, source, converted));
  spw_layout wanted = *result;
  wanted.type = source->layout.type;
  return reshape(context, &wanted, converted);
}

spw_status spw_compute_node(const spw_job *job, const spw_expr *node, spw_storage **result) {
  if (node->kind == SPW_EXPR_RAMP) {
    const spw_layout layout = spw_layout_of(SPW_FORMAT_DENSE, node->type, &node->shape);
    SPW_TRY(spw_storage_wrap(&layout, result));
    (*result)->is_ramp = true;
    return SPW_OK;
  }
  if (node->kind == SPW_EXPR_JOIN) {
    return spw_compute_join(job->context, node, job->request, result);
  }
  return node->kind == SPW_EXPR_FOLD
             ? spw_compute_fold(job->context, node, job->request.planned_at, result)
         : node->kind == SPW_EXPR_PRODUCT
             ? spw_compute_product(job->context, node, job->request.planned_at, result)
             : compute_reshape(job, node, result);
}
