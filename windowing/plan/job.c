#include "windowing/plan/job.h"

#include "formats/borrow.h"
#include "formats/device.h"
#include "formats/packed.h"
#include "formats/types.h"
#include "src/memory.h"
#include "src/status.h"
#include "windowing/plan/bind.h"
#include "windowing/plan/gathering.h"
#include "windowing/plan/lines.h"
#include "windowing/plan/stages.h"

spw_status spw_check_placement(spw_context *context, const spw_storage *storage) {
  if (storage->device == spw_place_of(context) || storage->is_ramp) {
    return SPW_OK;
  }
  return SPW_FAIL(SPW_ERROR_ARGUMENT,
                  "an operand is %s, but the operation runs on %s; upload it there first",
                  storage->device == NULL ? "in host memory" : "on the device of another context",
                  spw_context_device_name(context));
}

spw_status spw_evaluate_for(spw_context *context, const spw_expr *expr, spw_request request,
                            spw_storage **result) {
  for (request.may_repeat = true;; request.may_repeat = false) {
    spw_job job;
    spw_storage *made = NULL;
    SPW_TRY(spw_job_create(context, expr, request, &job));
    const spw_status status = spw_job_run(&job, &made, NULL);
    spw_job_destroy(&job);
    if (status != SPW_OK || !job.breaks_fill) {
      return spw_storage_finish(status, made, result);
    }
    spw_storage_release(made);
  }
}

spw_status spw_evaluate(spw_context *context, const spw_expr *expr, spw_format format,
                        spw_purpose purpose, spw_storage **result) {
  return spw_evaluate_for(context, expr, (spw_request){format, purpose, .planned_at = SPW_NO_PLAN},
                          result);
}

/* ---- Operands ------------------------------------------------------------------------------- */

static bool leaves_equal(const spw_job *job, const spw_leaf *a, const spw_leaf *b) {
  return a->tensor == b->tensor && a->computed == b->computed &&
         (a->computed != NULL || spw_leaf_storage(a, job->request.planned_at) ==
                                     spw_leaf_storage(b, job->request.planned_at)) &&
         spw_windows_equal(&a->window, &b->window);
}

static spw_status find_source(spw_job *job, const spw_leaf *leaf, spw_storage **source) {
  if (leaf->computed == NULL) {
    *source = spw_storage_retain(spw_leaf_storage(leaf, job->request.planned_at));
    return SPW_OK;
  }
  job->needs_other_passes = true;
  for (int k = 0; k < job->lowered.program.operand_count; k++) {
    if (job->leaves[k]->computed == leaf->computed) {
      *source = spw_storage_retain(job->sources[k]);
      return SPW_OK;
    }
  }
  spw_storage *computed = NULL;
  const spw_status status = spw_compute_node(job, leaf->computed, &computed);
  return spw_storage_finish(status, computed, source);
}

static spw_status find_operand(void *data, const spw_leaf *leaf, int *operand,
                               const spw_storage **source) {
  spw_job *job = data;
  int *count = &job->lowered.program.operand_count;
  int k = 0;
  while (k < *count && !leaves_equal(job, job->leaves[k], leaf)) {
    k++;
  }
  if (k == SPW_MAX_VIEWS) {
    return SPW_FAIL(SPW_ERROR_LIMIT,
                    "an expression has more than %d different views; compute a part first",
                    SPW_MAX_VIEWS);
  }
  if (k == *count) {
    SPW_TRY(find_source(job, leaf, &job->sources[k]));
    job->leaves[(*count)++] = leaf;
  }
  *operand = k;
  *source = job->sources[k];
  return SPW_OK;
}

static spw_status start_refresh(const spw_context *context, const spw_window *window,
                                spw_storage *source) {
  if (source->borrow == NULL || spw_is_dense(&source->layout)) {
    return spw_borrow_start_refresh(context, source, NULL);
  }
  const uint8_t *axis_order = source->layout.axis_order;
  const spw_axis *outer = &window->axes[axis_order[0]];
  const spw_span inner = spw_axis_span(&window->axes[axis_order[1]]);
  const spw_region shown = {.line_count = outer->count,
                            .first_line = outer->start,
                            .line_step = outer->step,
                            .lines = outer->list != NULL ? outer->list->items : NULL,
                            .first_index = inner.first,
                            .end_index = inner.end};
  return spw_borrow_start_refresh(context, source, &shown);
}

spw_status spw_refresh_window(const spw_context *context, const spw_window *window,
                              spw_storage *source) {
  SPW_TRY(start_refresh(context, window, source));
  return spw_borrow_finish_refresh(source);
}

/* `status` is that of starting them. Each is finished whatever fails, or its outcome would be left
 * for a later call to find. */
static spw_status finish_refreshes(spw_status status, spw_storage *const *sources, int count) {
  for (int k = 0; k < count; k++) {
    const spw_status finished = spw_borrow_finish_refresh(sources[k]);
    status = finished != SPW_OK ? finished : status;
  }
  return status;
}

static spw_status bind_operand(spw_job *job, const spw_layout *result, int k) {
  const spw_window *window = &job->leaves[k]->window;
  spw_storage *source = job->sources[k];
  spw_program *program = &job->lowered.program;
  spw_operand *operand = &program->operands[job->bound_count++];
  if (spw_lies_along(window, &source->layout, result)) {
    return spw_operand_bind(operand, window, source);
  }
  job->needs_other_passes = true;
  job->is_done = program->step_count == 1 && program->keep == SPW_KEEP_UNION &&
                 !spw_is_dense(result) && !job->request.folds;
  *operand =
      (spw_operand){.outer = spw_axis_whole(result->lines), .inner = spw_axis_whole(result->width)};
  return spw_convert_window(job->context, window, source, result, &operand->storage);
}

/* `result` is the layout that the program makes, before it is flattened. */
static spw_status bind_operands(spw_job *job, const spw_layout *result) {
  spw_program *program = &job->lowered.program;
  const spw_window *windows[SPW_MAX_VIEWS];
  spw_window whole; /* what a converted operand shows */
  spw_window_init(&whole, &result->shape);
  program->result = spw_is_plain_matrix(result) ? *result : spw_layout_flattened(result);
  for (int k = 0; k < program->operand_count; k++) {
    SPW_TRY(spw_check_placement(job->context, job->sources[k]));
  }
  spw_status status = SPW_OK;
  for (int k = 0; k < program->operand_count && status == SPW_OK; k++) {
    status = start_refresh(job->context, &job->leaves[k]->window, job->sources[k]);
  }
  SPW_TRY(finish_refreshes(status, job->sources, program->operand_count));
  if (spw_shape_cells(&result->shape) == 0) {
    return SPW_OK;
  }
  for (int k = 0; k < spw_merged_count(program); k++) {
    SPW_TRY(bind_operand(job, result, k));
    windows[k] = program->operands[k].storage == job->sources[k] ? &job->leaves[k]->window : &whole;
  }
  SPW_TRY(job->is_done ? SPW_OK
                       : spw_align_lines(job->context, program, windows,
                                         result->format == SPW_FORMAT_PACKED, &job->line_numbers));
  for (int k = spw_merged_count(program); k < program->operand_count; k++) {
    SPW_TRY(spw_operand_gather(&program->operands[job->bound_count++], &job->leaves[k]->window,
                               job->sources[k], result, program->result.lines, job->line_numbers));
  }
  return SPW_OK;
}

/* ---- The result's format -------------------------------------------------------------------- */

spw_format spw_native_format(const spw_window *window, const spw_layout *source) {
  if (spw_is_dense(source)) {
    return SPW_FORMAT_DENSE;
  }
  if (window->order != 2 || !spw_is_plain_matrix(source)) {
    return SPW_FORMAT_PACKED;
  }
  return (int)window->source_axis[0] == (int)source->axis_order[1] ||
                 (int)window->source_axis[1] == (int)source->axis_order[0]
             ? SPW_FORMAT_CSC
             : SPW_FORMAT_CSR;
}

/* A packed result splits its axes as the first operand that can be read in place does. For a fold,
 * the lines are what is kept, and if that leaves too wide an index, they take more axes. */
static spw_status choose_packed_layout(spw_job *job, const spw_expr *expr) {
  const spw_request *request = &job->request;
  if (request->folds && (request->kept_axes > 0 || request->folds_lines)) {
    spw_status status = SPW_ERROR_LIMIT;
    for (int outer = request->kept_axes; status != SPW_OK && outer < expr->shape.order; outer++) {
      status = spw_packed_layout(expr->type, &expr->shape, outer, &job->result);
    }
    return status;
  }
  for (int k = 0; spw_shape_cells(&expr->shape) > 0 && k < spw_merged_count(&job->lowered.program);
       k++) {
    const spw_window *window = &job->leaves[k]->window;
    const spw_layout *source = &job->sources[k]->layout;
    if (spw_packed_layout(expr->type, &expr->shape, spw_outer_axes_for(window, source),
                          &job->result) == SPW_OK &&
        spw_lies_along(window, source, &job->result)) {
      return SPW_OK;
    }
  }
  return spw_layout_for(SPW_FORMAT_PACKED, expr->type, &expr->shape, &job->result);
}

/* That of the first operand which is not broadcast, or else of the first. */
static spw_format first_format(const spw_job *job) {
  int first = 0;
  for (int k = spw_merged_count(&job->lowered.program) - 1; k >= 0; k--) {
    first = spw_window_has_new_axis(&job->leaves[k]->window) ? first : k;
  }
  const spw_format format =
      spw_native_format(&job->leaves[first]->window, &job->sources[first]->layout);
  return job->request.folds_lines && format == SPW_FORMAT_CSC ? SPW_FORMAT_CSR : format;
}

/* Whether the expression is all of what an earlier pass has made. A reshape may share its values.
 */
static bool is_already_computed(const spw_job *job, const spw_expr *expr, spw_format format) {
  const spw_layout *source = &job->sources[0]->layout;
  return expr->kind == SPW_EXPR_LEAF && expr->leaf.computed != NULL &&
         expr->leaf.computed->kind != SPW_EXPR_RESHAPE && !job->request.folds &&
         source->format == format && spw_window_is_identity(&expr->leaf.window, &source->shape);
}

static spw_status bind(spw_job *job, const spw_expr *expr) {
  spw_program *program = &job->lowered.program;
  spw_format format = job->request.format;
  SPW_TRY(spw_choose_gathered(job, &expr->shape, &format));
  format = format != SPW_FORMAT_AUTO ? format : first_format(job);
  if (job->drops_fill && !job->lowered.fill_is_undefined) {
    program->keep = SPW_KEEP_DIFFERENT;
  }
  SPW_TRY(format == SPW_FORMAT_PACKED
              ? choose_packed_layout(job, expr)
              : spw_layout_for(format, expr->type, &expr->shape, &job->result));
  if (format != SPW_FORMAT_DENSE) {
    job->result.fill = job->lowered.fill;
  }
  if ((job->is_done = is_already_computed(job, expr, format))) {
    return SPW_OK;
  }
  /* If every operand lies the other way, converting the result is less work than converting each.
   */
  const spw_format other = spw_format_transposed(format);
  bool converts_result = other != format && !job->request.folds &&
                         (program->step_count > 1 || program->keep != SPW_KEEP_UNION);
  for (int k = 0; converts_result && k < spw_merged_count(program); k++) {
    converts_result = spw_native_format(&job->leaves[k]->window, &job->sources[k]->layout) == other;
  }
  if (!converts_result) {
    return bind_operands(job, &job->result);
  }
  job->needs_other_passes = true;
  const spw_layout native = spw_layout_as(&job->result, other);
  return bind_operands(job, &native);
}

/* A join does not count, as each of its parts drops the fill or keeps it by itself. */
static bool has_an_op(const spw_expr *expr) {
  if (expr->kind == SPW_EXPR_LEAF && expr->leaf.computed != NULL &&
      expr->leaf.computed->kind == SPW_EXPR_JOIN) {
    return false;
  }
  return expr->kind != SPW_EXPR_LEAF ||
         (expr->leaf.computed != NULL && (expr->leaf.computed->kind != SPW_EXPR_RESHAPE ||
                                          has_an_op(expr->leaf.computed->arguments[0])));
}

static bool drops_fill(const spw_expr *expr, spw_purpose purpose) {
  return purpose == SPW_FOR_DROPPING ||
         (has_an_op(expr) && (purpose == SPW_FOR_RESULT || expr->type == SPW_TYPE_BOOL));
}

spw_status spw_job_create(spw_context *context, const spw_expr *expr, spw_request request,
                          spw_job *job) {
  SPW_TRY(spw_format_check(request.format));
  if (expr->kind == SPW_EXPR_SCALAR) {
    return SPW_FAIL(SPW_ERROR_ARGUMENT,
                    "the expression is a scalar: it needs a matrix or another tensor in it");
  }
  job->context = context;
  job->request = request;
  job->background = NULL;
  job->builder = (spw_builder){0};
  job->line_numbers = NULL;
  job->needs_other_passes = job->is_done = job->breaks_fill = false;
  job->drops_fill = drops_fill(expr, request.purpose);
  job->bound_count = 0;
  spw_status status = spw_lower(context, expr, find_operand, job, &job->lowered);
  if (status == SPW_OK) {
    job->lowered.program.breaks_fill = NULL;
    status = bind(job, expr);
  }
  if (status != SPW_OK) {
    spw_job_destroy(job);
  }
  return status;
}

void spw_job_destroy(spw_job *job) {
  spw_program *program = &job->lowered.program;
  for (int k = 0; k < job->bound_count; k++) {
    spw_operand_release(&program->operands[k]);
  }
  for (int k = 0; k < program->operand_count; k++) {
    spw_storage_release(job->sources[k]);
  }
  (void)spw_builder_finish(&job->builder, NULL, NULL);
  spw_release(job->line_numbers);
  spw_release(program->steps);
}

spw_status spw_job_is_current(const spw_job *job, bool *current) {
  spw_storage *sources[SPW_MAX_VIEWS];
  int count = 0;
  spw_status status = SPW_OK;
  *current = true;
  for (int k = 0; k < job->lowered.program.operand_count && status == SPW_OK; k++) {
    const spw_leaf *leaf = job->leaves[k];
    if (leaf->computed == NULL) {
      spw_storage *now = sources[count++] = spw_leaf_storage(leaf, job->request.planned_at);
      status = start_refresh(job->context, &leaf->window, now);
      *current &= now == job->sources[k];
    }
  }
  return finish_refreshes(status, sources, count);
}
