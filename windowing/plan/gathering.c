#include "windowing/plan/gathering.h"

#include "formats/borrow.h"
#include "formats/device.h"
#include "formats/types.h"
#include "src/memory.h"
#include "src/status.h"
#include "windowing/host/look_up.h"
#include "windowing/plan/background.h"
#include "windowing/plan/fold.h"

#include <math.h>
#include <string.h>

/* A sparse operand that is broadcast is made dense if that takes at most so many cells. */
enum { CELLS_PER_ENTRY = 4, CELLS_ALWAYS_ALLOWED = 1 << 16 };

/* It is searched for each entry of the other operands, if making it dense and repeating its entries
 * would both take more than this for each of those. */
enum { CELLS_PER_SEARCH = 32 };

/* A pass may have few work-items, so a longer vector is checked by a pass of its own. */
enum { LONGEST_DEFERRED = 1 << 16 };

/* Bit masks of a job's operands. */
typedef struct kinds {
  uint32_t sparse;          /* and not broadcast */
  uint32_t dense;           /* whether broadcast or not */
  uint32_t single;          /* dense, and of order 0 */
  uint32_t full;            /* dense, and not broadcast */
  uint32_t repeated_sparse; /* sparse, broadcast, and cheaper to read as dense */
  bool has_vast;            /* a sparse one that is broadcast, and better searched */
} kinds;

/* The window with its new axes cut to one place. It has no references of its own. */
static spw_window without_repeats(const spw_window *window) {
  spw_window once = *window;
  for (int axis = 0; axis < once.order; axis++) {
    once.new_sides[axis] = 1;
  }
  return once;
}

static kinds sort_operands(const spw_job *job, const spw_shape *shape) {
  kinds found = {0};
  double entries = 0, most_cells = 0;
  for (int k = 0; k < job->lowered.program.operand_count; k++) {
    const spw_window *window = &job->leaves[k]->window;
    const spw_storage *source = job->sources[k];
    const uint32_t bit = UINT32_C(1) << k;
    double cells = 1, repeats = 1;
    for (int axis = 0; axis < shape->order; axis++) {
      *(window->source_axis[axis] == SPW_NEW_AXIS ? &repeats : &cells) *=
          (double)shape->sides[axis];
    }
    if (spw_is_dense(&source->layout)) {
      found.dense |= bit;
      found.single |= source->layout.shape.order == 0 ? bit : 0;
      found.full |= spw_window_has_new_axis(window) || source->is_ramp ? 0 : bit;
    } else if (repeats <= 1) {
      found.sparse |= bit;
      entries += (double)source->layout.entries;
    } else {
      const double repeated = (double)source->layout.entries * repeats;
      found.repeated_sparse |= cells <= CELLS_PER_ENTRY * repeated + CELLS_ALWAYS_ALLOWED ? bit : 0;
      most_cells = fmax(most_cells, fmin(cells, repeated));
    }
  }
  found.has_vast =
      found.sparse != 0 && most_cells > CELLS_PER_SEARCH * entries + CELLS_ALWAYS_ALLOWED;
  return found;
}

/* Makes operand k read `storage`, which this takes over, through `window`. */
static spw_status replace_operand(spw_job *job, int k, spw_storage *storage,
                                  const spw_window *window) {
  const spw_expr *leaf = SPW_BUILD(&job->builder, spw_expr_of_storage, storage, window);
  spw_storage_release(job->sources[k]);
  job->sources[k] = storage;
  job->leaves[k] = leaf != NULL ? &leaf->leaf : job->leaves[k];
  job->needs_other_passes = true;
  return job->builder.status;
}

static spw_status make_dense(spw_job *job, int k) {
  const spw_window *window = &job->leaves[k]->window;
  const spw_window once = without_repeats(window);
  const spw_expr *alone = SPW_BUILD(&job->builder, spw_expr_of_storage, job->sources[k], &once);
  spw_storage *dense = NULL;
  SPW_TRY(alone != NULL
              ? spw_evaluate(job->context, alone, SPW_FORMAT_DENSE, SPW_FOR_RESULT, &dense)
              : job->builder.status);
  spw_window repeated;
  spw_window_init(&repeated, &dense->layout.shape);
  for (int axis = 0; axis < repeated.order; axis++) {
    repeated.source_axis[axis] =
        (int16_t)(window->source_axis[axis] == SPW_NEW_AXIS ? SPW_NEW_AXIS : axis);
    repeated.new_sides[axis] = spw_window_side(window, axis);
  }
  return replace_operand(job, k, dense, &repeated);
}

/* Only a gathered ramp can do without values. */
static spw_status write_ramp(spw_job *job, int k) {
  spw_storage *ramp = NULL;
  SPW_TRY(spw_storage_create(job->context, &job->sources[k]->layout, &ramp));
  const spw_layout *layout = &ramp->layout;
  for (int64_t position = 0; position < layout->entries; position++) {
    spw_index_set(layout->values, 8 * (int)spw_type_size(layout->type), position, position);
  }
  const spw_status status = spw_storage_move(spw_place_of(job->context), &ramp);
  SPW_TRY(spw_storage_finish(status, ramp, &ramp));
  return replace_operand(job, k, ramp, &job->leaves[k]->window);
}

/* ---- The background as an expression -------------------------------------------------------- */

typedef struct analysis {
  spw_job *job;
  spw_step_background *steps;
  spw_expr **built; /* for each step, once it is needed */
} analysis;

static spw_expr *constant(const analysis *task, int number) {
  return SPW_BUILD(&task->job->builder, spw_expr_scalar,
                   task->job->lowered.program.steps[number].type, task->steps[number].value, false);
}

static spw_expr *apply_step(const analysis *task, const spw_step *step,
                            spw_expr *const *arguments) {
  spw_builder *builder = &task->job->builder;
  return step->kind == SPW_STEP_CAST ? spw_build_cast(builder, arguments[0], step->type)
                                     : spw_builder_apply(builder, spw_op_describe(step->op)->name,
                                                         arguments, (size_t)step->argument_count);
}

/* A step's background, from the gathered operands without their repeats. */
static spw_expr *express(const analysis *task, int number) {
  spw_job *job = task->job;
  const spw_step *step = &job->lowered.program.steps[number];
  if (task->built[number] != NULL) {
    return task->built[number];
  }
  if (task->steps[number].operands == 0) {
    return task->built[number] = constant(task, number);
  }
  if (step->kind == SPW_STEP_LOAD) {
    const spw_window once = without_repeats(&job->leaves[step->operand]->window);
    return task->built[number] =
               SPW_BUILD(&job->builder, spw_expr_of_storage, job->sources[step->operand], &once);
  }
  const spw_step_background *first = &task->steps[step->arguments[0]];
  if (step->kind == SPW_STEP_APPLY && step->op == SPW_OP_where && !first->varies) {
    return task->built[number] = express(task, step->arguments[first->value.b8 != 0 ? 1 : 2]);
  }
  spw_expr *arguments[SPW_MAX_ARITY] = {0};
  for (int i = 0; i < step->argument_count; i++) {
    arguments[i] = express(task, step->arguments[i]);
  }
  return task->built[number] = apply_step(task, step, arguments);
}

/* True where a step that is taken for constant is not. */
static spw_expr *express_exceptions(const analysis *task, int number) {
  spw_builder *builder = &task->job->builder;
  const spw_step *step = &task->job->lowered.program.steps[number];
  spw_expr *arguments[SPW_MAX_ARITY] = {0};
  for (int i = 0; i < step->argument_count; i++) {
    arguments[i] = task->steps[step->arguments[i]].varies ? express(task, step->arguments[i])
                                                          : constant(task, step->arguments[i]);
  }
  spw_expr *outcome = apply_step(task, step, arguments);
  return spw_build_differs(builder, outcome, constant(task, number));
}

/* Adds an operand that gives the union an entry wherever `mask` is true. No step uses its value. */
static spw_status add_pattern(spw_job *job, const spw_expr *mask, const spw_shape *shape) {
  spw_program *program = &job->lowered.program;
  if (program->operand_count == SPW_MAX_VIEWS) {
    return SPW_FAIL(SPW_ERROR_LIMIT,
                    "an expression has more than %d different views; compute a part first",
                    SPW_MAX_VIEWS);
  }
  /* Dense first, so that the sparse form has the fill False, whatever the mask gives for zeros. */
  spw_storage *dense = NULL, *pattern = NULL;
  SPW_TRY(spw_evaluate(job->context, mask, SPW_FORMAT_DENSE, SPW_FOR_RESULT, &dense));
  const spw_expr *cells = SPW_BUILD(&job->builder, spw_expr_of_storage, dense, NULL);
  spw_storage_release(dense);
  SPW_TRY(cells != NULL
              ? spw_evaluate(job->context, cells, SPW_FORMAT_PACKED, SPW_FOR_RESULT, &pattern)
              : job->builder.status);
  spw_expr *once = SPW_BUILD(&job->builder, spw_expr_of_storage, pattern, NULL);
  const spw_expr *repeated = SPW_BUILD(&job->builder, spw_expr_broadcast, once, shape);
  SPW_TRY(spw_storage_finish(job->builder.status, pattern, &job->sources[program->operand_count]));
  job->leaves[program->operand_count] = &repeated->leaf;
  spw_step *last = &program->steps[program->step_count++];
  *last = last[-1];
  last[-1] =
      (spw_step){.kind = SPW_STEP_LOAD, .type = SPW_TYPE_BOOL, .operand = program->operand_count++};
  return SPW_OK;
}

/* The masks are built first, because adding an operand moves the last step. */
static spw_status add_exceptions(const analysis *task, const spw_shape *shape) {
  spw_job *job = task->job;
  const int count = job->lowered.program.step_count;
  spw_expr **masks = task->built + count;
  for (int number = 0; number < count; number++) {
    masks[number] = task->steps[number].has_exceptions ? express_exceptions(task, number) : NULL;
  }
  SPW_TRY(job->builder.status);
  for (int number = 0; number < count; number++) {
    bool found = false;
    SPW_TRY(masks[number] != NULL ? spw_is_true_anywhere(job->context, masks[number], &found)
                                  : SPW_OK);
    SPW_TRY(found ? add_pattern(job, masks[number], shape) : SPW_OK);
  }
  return SPW_OK;
}

/* ---- Gathering ------------------------------------------------------------------------------ */

/* A fold can take a background that is the same along the axes that it reduces. */
static bool suits_job(const spw_job *job, const spw_step_background *background) {
  bool suits = job->request.folds && !job->request.folds_lines;
  for (int k = 0; suits && k < job->lowered.program.operand_count; k++) {
    const spw_window *window = &job->leaves[k]->window;
    for (int axis = job->request.kept_axes;
         (background->operands >> k & 1) != 0 && axis < window->order; axis++) {
      suits &= window->source_axis[axis] == SPW_NEW_AXIS || spw_window_side(window, axis) == 1;
    }
  }
  return suits || !background->varies;
}

static void move_gathered_last(spw_job *job, uint32_t gathered) {
  spw_program *program = &job->lowered.program;
  const spw_leaf *leaves[SPW_MAX_VIEWS];
  spw_storage *sources[SPW_MAX_VIEWS];
  int moved[SPW_MAX_VIEWS] = {0};
  program->gathered_count = __builtin_popcount(gathered);
  for (int k = 0, next_merged = 0, next_gathered = spw_merged_count(program);
       k < program->operand_count; k++) {
    moved[k] = (gathered >> k & 1) != 0 ? next_gathered++ : next_merged++;
    leaves[k] = job->leaves[k];
    sources[k] = job->sources[k];
  }
  for (int k = 0; k < program->operand_count; k++) {
    job->leaves[moved[k]] = leaves[k];
    job->sources[moved[k]] = sources[k];
  }
  for (spw_step *step = program->steps; step < program->steps + program->step_count; step++) {
    step->operand = step->kind == SPW_STEP_LOAD ? moved[step->operand] : 0;
  }
}

/* Makes the last step's background the job's. */
static void adopt_background(const analysis *task) {
  spw_job *job = task->job;
  spw_lowered *lowered = &job->lowered;
  spw_program *program = &lowered->program;
  const int last = program->step_count - 1;
  lowered->fill = program->steps[last].fill = task->steps[last].value;
  lowered->fill_is_undefined = false;
  for (int number = 0; number <= last; number++) {
    const spw_step *step = &program->steps[number];
    const spw_step_background *exponent = &task->steps[step->arguments[1]];
    lowered->fill_is_undefined |= step->checks_exponent && !exponent->varies &&
                                  spw_integer_is_negative(step->loop, &exponent->value);
  }
  program->keep = SPW_KEEP_UNION;
  job->needs_other_passes = true;
  job->background = task->steps[last].varies ? express(task, last) : NULL;
}

/* For a step whose background is constant. A product or quotient can depart from that constant only
 * by being NaN, as 0 * inf is, and later steps of these kinds keep a NaN. */
static bool passes_nan_on(const spw_step *step) {
  return step->kind == SPW_STEP_APPLY
             ? step->op == SPW_OP_multiply || step->op == SPW_OP_divide
             : step->kind != SPW_STEP_CAST || spw_type_kind(step->type) >= SPW_KIND_real;
}

/* Whether the pass itself can check the background, on just the first line and the first place.
 * That is enough if all vectors lie along one axis. It is also enough if each only scales the
 * entries, since a value that breaks the fill then makes NaN of its whole row or column. */
static bool defers_check(const analysis *task, uint32_t gathered, const spw_shape *shape) {
  const spw_job *job = task->job;
  const spw_program *program = &job->lowered.program;
  bool defers = job->request.may_repeat && job->context->device != NULL && shape->order == 2 &&
                job->request.format != SPW_FORMAT_PACKED && job->request.purpose != SPW_FOR_PLAN &&
                job->background == NULL && !job->lowered.fill_is_undefined;
  uint32_t along[2] = {0, 0}; /* the gathered operands that vary along each axis */
  for (int k = 0; defers && k < program->operand_count; k++) {
    const uint32_t own = gathered & UINT32_C(1) << k;
    defers = own != 0 || spw_is_plain_matrix(&job->sources[k]->layout);
    for (int axis = 0; axis < 2; axis++) {
      along[axis] |= job->leaves[k]->window.source_axis[axis] != SPW_NEW_AXIS ? own : 0;
      defers &= along[axis] == 0 || shape->sides[axis] <= LONGEST_DEFERRED;
    }
  }
  bool has_exceptions = false, only_scales = true;
  for (int number = 0; defers && number < program->step_count; number++) {
    const spw_step_background *own = &task->steps[number];
    has_exceptions |= own->has_exceptions;
    only_scales &= own->varies ? (own->operands & along[0]) == 0 || (own->operands & along[1]) == 0
                               : passes_nan_on(&program->steps[number]);
  }
  return has_exceptions && (along[0] == 0 || along[1] == 0 || only_scales);
}

static spw_status gather(const analysis *task, uint32_t gathered, const spw_shape *shape) {
  spw_job *job = task->job;
  adopt_background(task);
  const bool defers = defers_check(task, gathered, shape);
  job->lowered.program.breaks_fill = defers ? &job->breaks_fill : NULL;
  SPW_TRY(spw_shape_cells(shape) > 0 && !defers ? add_exceptions(task, shape)
                                                : job->builder.status);
  move_gathered_last(job, gathered);
  return SPW_OK;
}

/* An operand of order 0, such as the mean in `A - mean(A)`, is the same in every cell. As its own
 * fill it keeps the background constant, as a scalar would. */
static spw_status read_single_values(const spw_job *job, uint32_t single) {
  const spw_program *program = &job->lowered.program;
  for (spw_step *step = program->steps; step < program->steps + program->step_count; step++) {
    if (step->kind == SPW_STEP_LOAD && (single >> step->operand & 1) != 0) {
      SPW_TRY(spw_borrow_refresh(job->context, job->sources[step->operand], NULL));
      spw_storage *host = spw_storage_retain(job->sources[step->operand]);
      const spw_status status = spw_storage_move(NULL, &host);
      if (status == SPW_OK) {
        memcpy(&step->fill, host->layout.values, spw_type_size(step->type));
      }
      spw_storage_release(host);
      SPW_TRY(status);
    }
  }
  return SPW_OK;
}

/* Whether the job can gather these operands. It leaves their background in the task. */
static bool can_gather(const analysis *task, uint32_t gathered) {
  const spw_program *program = &task->job->lowered.program;
  spw_find_background(task->job->context->isa, program, gathered, task->steps);
  bool may_fail_anywhere = false;
  for (const spw_step *step = program->steps; step < program->steps + program->step_count; step++) {
    may_fail_anywhere |= step->checks_exponent && task->steps[step->arguments[1]].varies;
  }
  return !may_fail_anywhere && suits_job(task->job, &task->steps[program->step_count - 1]);
}

/* The operands that can be gathered, if any. */
static uint32_t find_gathered(const analysis *task, kinds operands) {
  const uint32_t choices[] = {operands.dense | operands.repeated_sparse, operands.dense};
  for (int k = 0; k < 2 && choices[k] != 0; k++) {
    if (can_gather(task, choices[k] & ~operands.single)) {
      return choices[k];
    }
  }
  return 0;
}

/* ---- Sparse operands that are too large to gather ------------------------------------------- */

/* A host copy of what a builder has made. On failure it may still need releasing. */
static spw_status evaluate_on_host(spw_job *job, const spw_expr *expr, spw_format format,
                                   spw_storage **result) {
  SPW_TRY(job->builder.status);
  SPW_TRY(spw_evaluate(job->context, expr, format, SPW_FOR_PLAN, result));
  return spw_storage_move(NULL, result);
}

/* An expression whose structural pattern is the union of these operands'. */
static spw_expr *express_union(spw_job *job, uint32_t operands) {
  spw_expr *all = NULL;
  for (int k = 0; k < job->lowered.program.operand_count; k++) {
    if ((operands >> k & 1) != 0) {
      spw_expr *own =
          SPW_BUILD(&job->builder, spw_expr_of_storage, job->sources[k], &job->leaves[k]->window);
      own = spw_build_cast(&job->builder, own, SPW_TYPE_I32);
      all = all != NULL ? SPW_BUILD_OP(&job->builder, "+", all, own) : own;
    }
  }
  return all;
}

/* Replaces operand k by its values at the pattern's entries. It then has no other cell that counts,
 * so its fill becomes one of the ordinary values for which the background holds. */
static spw_status look_up_operand(spw_job *job, int k, const spw_layout *pattern) {
  const spw_window once = without_repeats(&job->leaves[k]->window);
  const spw_expr *alone = SPW_BUILD(&job->builder, spw_expr_of_storage, job->sources[k], &once);
  spw_storage *table = NULL, *values = NULL;
  spw_status status = evaluate_on_host(job, alone, SPW_FORMAT_PACKED, &table);
  status = status == SPW_OK ? spw_look_up(job->context, &table->layout, pattern, &values) : status;
  spw_storage_release(table);
  SPW_TRY(status);
  values->layout.fill =
      spw_value_cast(SPW_ISA_PORTABLE, (spw_value){.b8 = 1}, SPW_TYPE_BOOL, values->layout.type);
  const spw_program *program = &job->lowered.program;
  for (spw_step *step = program->steps; step < program->steps + program->step_count; step++) {
    if (step->kind == SPW_STEP_LOAD && step->operand == k) {
      step->fill = values->layout.fill;
    }
  }
  status = spw_storage_move(spw_place_of(job->context), &values);
  SPW_TRY(spw_storage_finish(status, values, &values));
  return replace_operand(job, k, values, NULL);
}

/* As gather(), but each broadcast sparse operand is searched for the entries of the others, and
 * then merged with them. That needs a background with no exceptions. */
static spw_status try_looking_up(const analysis *task, kinds operands, uint32_t all, bool *done) {
  spw_job *job = task->job;
  const int count = job->lowered.program.step_count;
  bool fails = !can_gather(task, all & ~operands.sparse & ~operands.single);
  for (int number = 0; !fails && number < count; number++) {
    if (task->steps[number].has_exceptions) {
      spw_expr *mask = express_exceptions(task, number);
      SPW_TRY(mask != NULL ? spw_is_true_anywhere(job->context, mask, &fails)
                           : job->builder.status);
    }
  }
  if (fails) {
    memset(task->built, 0, (size_t)count * sizeof(spw_expr *));
    return SPW_OK;
  }
  *done = true;
  adopt_background(task);
  spw_storage *pattern = NULL;
  spw_status status =
      evaluate_on_host(job, express_union(job, operands.sparse), SPW_FORMAT_AUTO, &pattern);
  for (int k = 0; status == SPW_OK && k < job->lowered.program.operand_count; k++) {
    const bool is_searched = ((operands.sparse | operands.dense) >> k & 1) == 0;
    status = is_searched ? look_up_operand(job, k, &pattern->layout) : SPW_OK;
  }
  spw_storage_release(pattern);
  move_gathered_last(job, operands.dense);
  return status;
}

/* ---- Choosing among those ways -------------------------------------------------------------- */

static spw_status choose(const analysis *task, kinds operands, const spw_shape *shape,
                         spw_format *format) {
  spw_job *job = task->job;
  const uint32_t all = (uint32_t)((UINT64_C(1) << job->lowered.program.operand_count) - 1);
  const bool is_auto = *format == SPW_FORMAT_AUTO;
  const bool stays_dense =
      *format == SPW_FORMAT_DENSE || (is_auto && operands.full != 0 && !job->request.folds);
  if (operands.sparse == 0 && operands.dense != all) { /* some pattern has to be merged */
    const uint32_t others = all & ~operands.dense;
    operands.repeated_sparse &=
        stays_dense || (others & ~operands.repeated_sparse) != 0 ? all : others & (others - 1);
  }
  const bool may_gather = !stays_dense && operands.dense != all;
  SPW_TRY(may_gather ? read_single_values(job, operands.single) : SPW_OK);
  bool is_done = false;
  SPW_TRY(may_gather && operands.has_vast ? try_looking_up(task, operands, all, &is_done) : SPW_OK);
  if (is_done) {
    return SPW_OK;
  }
  const uint32_t gathered = may_gather ? find_gathered(task, operands) : 0;
  if (is_auto && operands.dense != 0 && gathered == 0) {
    *format = SPW_FORMAT_DENSE;
  }
  const uint32_t made_dense =
      operands.repeated_sparse & (*format == SPW_FORMAT_DENSE ? all : gathered);
  for (int k = 0; k < job->lowered.program.operand_count; k++) {
    SPW_TRY((made_dense >> k & 1) != 0                  ? make_dense(job, k)
            : job->sources[k]->is_ramp && gathered == 0 ? write_ramp(job, k)
                                                        : SPW_OK);
  }
  return gathered != 0 ? gather(task, gathered, shape) : SPW_OK;
}

spw_status spw_choose_gathered(spw_job *job, const spw_shape *shape, spw_format *format) {
  const kinds operands = sort_operands(job, shape);
  if ((operands.dense | operands.repeated_sparse) == 0 && !operands.has_vast) {
    return SPW_OK;
  }
  const int count = job->lowered.program.step_count;
  spw_step_background *steps = spw_allocate_zeroed(count, sizeof *steps + 2 * sizeof(spw_expr *));
  if (steps == NULL) {
    return SPW_ERROR_MEMORY;
  }
  const spw_status status =
      choose(&(analysis){job, steps, (spw_expr **)(steps + count)}, operands, shape, format);
  spw_release(steps);
  return status;
}
