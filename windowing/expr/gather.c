/* The indexed axes are moved to the front, and reshaped into one, two at a time. Before each
 * reshape a window keeps only the places that some pair needs. That bounds the work by the pairs,
 * and keeps the joined side within the limit however long the axes are. */
#include "windowing/expr/gather.h"

#include "src/memory.h"
#include "src/status.h"
#include "windowing/expr/inverse.h"

spw_status spw_index_array_resolve(const spw_context *helpers, const spw_index_array *array,
                                   const spw_shape *source, spw_axis *axis) {
  return spw_axis_resolve_with(helpers, spw_list(array->items, spw_shape_cells(&array->shape)),
                               source->sides[array->source_axis],
                               spw_axis_name_of(source->order, array->source_axis), axis);
}

typedef struct gathering {
  const spw_shape *common;
  int64_t pairs;                 /* the cells of that shape */
  spw_expr *joined;              /* its first axis joins the axes of the arrays that are done */
  int64_t *places;               /* of each pair on that axis */
  int64_t *ranks[SPW_MAX_ORDER]; /* of each array's items among its different ones */
} gathering;

/* Replaces `task->joined` by what was made of it, if that succeeded. */
static spw_status advance(gathering *task, spw_status status, spw_expr *const *made) {
  if (status == SPW_OK) {
    spw_expr_free(task->joined);
    task->joined = *made;
  }
  return status;
}

/* The different places of each array, in front of the other axes. */
static spw_status narrow(gathering *task, const spw_window *rest, const spw_index_arrays *arrays) {
  spw_window window;
  spw_window_copy(&window, rest);
  window.order = 0;
  spw_status status = SPW_OK;
  for (int k = 0; status == SPW_OK && k < arrays->count; k++) {
    const spw_index_array *array = &arrays->of[k];
    spw_axis listed = {0};
    status = spw_index_array_resolve(NULL, array, &task->joined->shape, &listed);
    if (status == SPW_OK) {
      task->ranks[k] = spw_allocate(listed.count, sizeof *task->ranks[k]);
      status = task->ranks[k] != NULL
                   ? spw_axis_distinct(&listed, &window.axes[array->source_axis], task->ranks[k])
                   : SPW_ERROR_MEMORY;
    }
    window.source_axis[window.order++] = (int16_t)array->source_axis;
    spw_axis_release(&listed);
  }
  for (int axis = 0; axis < rest->order; axis++) {
    window.source_axis[window.order++] = rest->source_axis[axis];
  }
  spw_expr *made = NULL;
  if (status == SPW_OK) {
    status = advance(task, spw_expr_through(task->joined, &window, false, &made), &made);
  }
  spw_window_release(&window);
  return status;
}

/* Where the item for a cell of the common shape lies in an array that broadcasts to that shape. */
static int64_t item_for(const spw_shape *common, const spw_shape *own, int64_t cell) {
  int64_t item = 0;
  for (int64_t back = 1, stride = 1; back <= own->order; back++) {
    const int64_t side = common->sides[common->order - back];
    item += own->sides[own->order - back] > 1 ? cell % side * stride : 0;
    stride *= own->sides[own->order - back];
    cell /= side;
  }
  return item;
}

typedef struct repeated_items {
  const spw_shape *common, *own;
  spw_axis items;
} repeated_items;

static int64_t repeated_item(const void *data, int64_t cell) {
  const repeated_items *task = data;
  return spw_axis_at(&task->items, item_for(task->common, task->own, cell));
}

spw_status spw_index_array_broadcast(const spw_index_array *array, const spw_shape *source,
                                     const spw_shape *common, spw_axis *axis) {
  repeated_items task = {.common = common, .own = &array->shape};
  SPW_TRY(spw_index_array_resolve(NULL, array, source, &task.items));
  if (task.items.count == spw_shape_cells(common)) {
    *axis = task.items;
    return SPW_OK;
  }
  const spw_status status =
      spw_axis_create_list(spw_shape_cells(common), repeated_item, &task, axis);
  spw_axis_release(&task.items);
  return status;
}

/* Gives the first `replaced` axes the sides of `front`. */
static spw_status reshape_front(gathering *task, int replaced, const spw_shape *front) {
  const spw_shape *old = &task->joined->shape;
  if (front->order + old->order - replaced > SPW_MAX_ORDER) {
    return SPW_FAIL(SPW_ERROR_LIMIT, "the result would have more than %d axes", SPW_MAX_ORDER);
  }
  spw_shape shape = *front;
  for (int axis = replaced; axis < old->order; axis++) {
    shape.sides[shape.order++] = old->sides[axis];
  }
  spw_expr *made = NULL;
  return advance(task, spw_expr_reshape(task->joined, &shape, &made), &made);
}

/* Lists the pairs' places on the first axis: all in their order, or else each different one once.
 */
static spw_status pick(gathering *task, bool only_different) {
  spw_window window;
  spw_window_init(&window, &task->joined->shape);
  spw_axis listed = {0};
  SPW_TRY(spw_axis_resolve(spw_list(task->places, task->pairs), window.axes[0].count,
                           spw_axis_name_of(1, 0), &listed));
  spw_status status = SPW_OK;
  if (only_different) {
    status = spw_axis_distinct(&listed, &window.axes[0], task->places);
  } else {
    window.axes[0] = spw_axis_retain(&listed);
  }
  spw_expr *made = NULL;
  if (status == SPW_OK) {
    status = advance(task, spw_expr_through(task->joined, &window, false, &made), &made);
  }
  spw_axis_release(&listed);
  spw_window_release(&window);
  return status;
}

static spw_status gather(gathering *task, const spw_window *rest, const spw_index_arrays *arrays) {
  SPW_TRY(narrow(task, rest, arrays));
  if ((task->places = spw_allocate_zeroed(task->pairs, sizeof *task->places)) == NULL) {
    return SPW_ERROR_MEMORY;
  }
  for (int k = 0; k < arrays->count; k++) {
    const int64_t *sides = task->joined->shape.sides;
    const spw_shape *own = &arrays->of[k].shape;
    const bool is_broadcast = spw_shape_cells(own) != task->pairs;
    const int64_t side = sides[k > 0];
    for (int64_t pair = 0; pair < task->pairs; pair++) {
      task->places[pair] = task->places[pair] * side +
                           task->ranks[k][is_broadcast ? item_for(task->common, own, pair) : pair];
    }
    SPW_TRY(k > 0 ? reshape_front(task, 2, &(spw_shape){1, {sides[0] * side}}) : SPW_OK);
    SPW_TRY(k > 0 && k + 1 < arrays->count ? pick(task, true) : SPW_OK);
  }
  SPW_TRY(pick(task, false));
  return reshape_front(task, 1, task->common);
}

spw_status spw_expr_gather(spw_expr *source, const spw_window *rest, const spw_index_arrays *arrays,
                           spw_expr **expr) {
  gathering task = {&arrays->shape, spw_shape_cells(&arrays->shape),
                    .joined = spw_expr_retain(source)};
  const spw_status status = gather(&task, rest, arrays);
  for (int k = 0; k < arrays->count; k++) {
    spw_release(task.ranks[k]);
  }
  spw_release(task.places);
  if (status != SPW_OK) {
    spw_expr_free(task.joined);
    return status;
  }
  *expr = task.joined;
  return SPW_OK;
}
