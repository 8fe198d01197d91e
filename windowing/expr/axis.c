#include "windowing/expr/axis.h"

#include "src/arithmetic.h"
#include "src/memory.h"
#include "src/status.h"
#include "windowing/expr/item_list.h"

#include <inttypes.h>
#include <string.h>

spw_index spw_all(void) { return (spw_index){.kind = SPW_INDEX_ALL}; }

spw_index spw_range(int64_t start, int64_t stop) { return spw_slice(start, stop, 1); }

spw_index spw_slice(int64_t start, int64_t stop, int64_t step) {
  return (spw_index){.kind = SPW_INDEX_SLICE, .start = start, .stop = stop, .step = step};
}

spw_index spw_at(int64_t position) { return (spw_index){.kind = SPW_INDEX_AT, .start = position}; }

spw_index spw_list(const int64_t *positions, int64_t count) {
  return (spw_index){.kind = SPW_INDEX_LIST, .items = positions, .count = count};
}

spw_index spw_mask(const uint8_t *selected, int64_t length) {
  return (spw_index){.kind = SPW_INDEX_MASK, .items = selected, .count = length};
}

spw_index spw_new_axis(void) { return (spw_index){.kind = SPW_INDEX_NEW_AXIS}; }

spw_index spw_ellipsis(void) { return (spw_index){.kind = SPW_INDEX_ELLIPSIS}; }

spw_index spw_list_array(const int64_t *positions, const spw_shape *shape) {
  return (spw_index){.kind = SPW_INDEX_LIST, .items = positions, .count = -1, .shape = shape};
}

spw_index spw_mask_array(const uint8_t *selected, const spw_shape *shape) {
  return (spw_index){.kind = SPW_INDEX_MASK, .items = selected, .count = -1, .shape = shape};
}

spw_index spw_sparse_mask(const int64_t *coordinates, int64_t count, const spw_shape *shape) {
  return (spw_index){
      .kind = SPW_INDEX_SPARSE_MASK, .items = coordinates, .count = count, .shape = shape};
}

spw_axis_name spw_axis_name_of(int order, int axis) {
  static const spw_axis_name of_matrix[] = {{"row", "rows"}, {"column", "columns"}};
  static const char *const numbered[SPW_MAX_ORDER] = {"axis 0", "axis 1", "axis 2", "axis 3",
                                                      "axis 4", "axis 5", "axis 6", "axis 7"};
  return order == 2 ? of_matrix[axis] : (spw_axis_name){numbered[axis], "places"};
}

static spw_axis range(int64_t count, int64_t start, int64_t step) {
  return (spw_axis){count, count > 0 ? start : 0, count > 1 ? step : 1, NULL};
}

static int64_t resolve_bound(int64_t bound, int64_t omitted, int64_t size, int64_t lowest) {
  return bound == SPW_NONE ? omitted
                           : spw_clamp(bound < 0 ? bound + size : bound, lowest, size + lowest);
}

static spw_status resolve_slice(spw_index slice, int64_t size, spw_axis_name name, spw_axis *axis) {
  const int64_t step = slice.step == SPW_NONE ? 1 : slice.step;
  if (step == 0) {
    return SPW_FAIL(SPW_ERROR_ARGUMENT, "the step of a %s slice cannot be zero", name.one);
  }
  const bool forward = step > 0;
  const int64_t start = resolve_bound(slice.start, forward ? 0 : size - 1, size, forward ? 0 : -1);
  const int64_t stop = resolve_bound(slice.stop, forward ? size : -1, size, forward ? 0 : -1);
  const int64_t distance = spw_max(forward ? stop - start : start - stop, 0);
  *axis = range(spw_divide_up(distance, forward ? step : -step), start, step);
  return SPW_OK;
}

static spw_status resolve_position(int64_t given, int64_t size, spw_axis_name name,
                                   int64_t *place) {
  if (given < -size || given >= size) {
    return SPW_FAIL(SPW_ERROR_INDEX, "%s index %" PRId64 " is out of bounds for %" PRId64 " %s",
                    name.one, given, size, name.many);
  }
  *place = given < 0 ? given + size : given;
  return SPW_OK;
}

/* Takes over a list that is measured, unless it is too short to stay one. */
static spw_axis axis_of_list(spw_item_list *list, int64_t count) {
  if (count >= 2) {
    return (spw_axis){count, 0, 1, list};
  }
  const spw_axis plain = range(count, count > 0 ? list->items[0] : 0, 1);
  spw_release(list);
  return plain;
}

static spw_axis finish_list(spw_item_list *list, int64_t count) {
  if (count >= 2) {
    spw_list_measure(NULL, list, list->items, count);
  }
  return axis_of_list(list, count);
}

static spw_status resolve_list(const spw_context *helpers, spw_index index, int64_t size,
                               spw_axis_name name, spw_axis *axis) {
  const int64_t *positions = index.items;
  spw_item_list *list = NULL;
  SPW_TRY(spw_list_allocate(index.count, &list));
  if (index.count >= 2) {
    spw_list_measure(helpers, list, positions, index.count);
    if (list->lowest >= 0 && list->highest < size) {
      *axis = axis_of_list(list, index.count);
      return SPW_OK;
    }
  }
  for (int64_t i = 0; i < index.count; i++) {
    if (resolve_position(positions[i], size, name, &list->items[i]) != SPW_OK) {
      spw_release(list);
      return SPW_ERROR_INDEX;
    }
  }
  *axis = finish_list(list, index.count);
  return SPW_OK;
}

static spw_status resolve_mask(const spw_context *helpers, spw_index index, int64_t size,
                               spw_axis_name name, spw_axis *axis) {
  if (index.count != size) {
    return SPW_FAIL(SPW_ERROR_INDEX, "a mask of length %" PRId64 " does not fit %" PRId64 " %s",
                    index.count, size, name.many);
  }
  spw_item_list *list = NULL;
  int64_t count = 0;
  SPW_TRY(spw_list_of_mask(helpers, index.items, size, &list, &count));
  *axis = axis_of_list(list, count);
  return SPW_OK;
}

static spw_status fail_kind(spw_axis_name name) {
  return SPW_FAIL(SPW_ERROR_ARGUMENT, "the %s index is of a kind that only spw_expr_index() takes",
                  name.one);
}

spw_status spw_axis_resolve(spw_index index, int64_t size, spw_axis_name name, spw_axis *axis) {
  return spw_axis_resolve_with(NULL, index, size, name, axis);
}

spw_status spw_axis_resolve_with(const spw_context *helpers, spw_index index, int64_t size,
                                 spw_axis_name name, spw_axis *axis) {
  switch (index.kind) {
  case SPW_INDEX_ALL:
    *axis = spw_axis_whole(size);
    return SPW_OK;
  case SPW_INDEX_SLICE:
    return resolve_slice(index, size, name, axis);
  case SPW_INDEX_AT:
    SPW_TRY(resolve_position(index.start, size, name, &index.start));
    *axis = range(1, index.start, 1);
    return SPW_OK;
  case SPW_INDEX_LIST:
  case SPW_INDEX_MASK:
    if (index.shape != NULL) {
      return fail_kind(name);
    }
    if (index.count < 0 || (index.count > 0 && index.items == NULL)) {
      return SPW_FAIL(SPW_ERROR_ARGUMENT, "the %s list or mask is NULL or of negative length",
                      name.one);
    }
    return index.kind == SPW_INDEX_LIST ? resolve_list(helpers, index, size, name, axis)
                                        : resolve_mask(helpers, index, size, name, axis);
  case SPW_INDEX_NEW_AXIS:
  case SPW_INDEX_ELLIPSIS:
  case SPW_INDEX_SPARSE_MASK:
    return fail_kind(name);
  }
  return SPW_FAIL(SPW_ERROR_ARGUMENT, "the %s index has no kind %d", name.one, (int)index.kind);
}

spw_status spw_axis_compose(const spw_axis *base, const spw_axis *window, spw_axis *axis) {
  if (spw_axis_is_whole(window, base->count)) {
    *axis = spw_axis_retain(base);
  } else if (spw_axis_is_contiguous(base) && base->start == 0) {
    *axis = spw_axis_retain(window);
  } else if (base->list == NULL && window->list == NULL) {
    *axis = range(window->count, spw_axis_at(base, window->start), base->step * window->step);
  } else {
    spw_item_list *list = NULL;
    SPW_TRY(spw_list_allocate(window->count, &list));
    for (int64_t i = 0; i < window->count; i++) {
      list->items[i] = spw_axis_at(base, spw_axis_at(window, i));
    }
    *axis = finish_list(list, window->count);
  }
  return SPW_OK;
}

spw_status spw_axis_create_list(int64_t count, int64_t (*item)(const void *data, int64_t place),
                                const void *data, spw_axis *axis) {
  spw_item_list *list = NULL;
  SPW_TRY(spw_list_allocate(count, &list));
  for (int64_t place = 0; place < count; place++) {
    list->items[place] = item(data, place);
  }
  *axis = finish_list(list, count);
  return SPW_OK;
}

spw_span spw_axis_span(const spw_axis *axis) {
  if (axis->list != NULL) {
    return (spw_span){axis->list->lowest, axis->list->highest + 1};
  }
  if (axis->count == 0) {
    return (spw_span){0, 0};
  }
  const int64_t last = spw_axis_at(axis, axis->count - 1);
  return (spw_span){spw_min(axis->start, last), spw_max(axis->start, last) + 1};
}

bool spw_axis_equal(const spw_axis *a, const spw_axis *b) {
  if (a->count != b->count || a->start != b->start || a->step != b->step) {
    return false;
  }
  return a->list == b->list ||
         (a->list != NULL && b->list != NULL &&
          memcmp(a->list->items, b->list->items, (size_t)a->count * sizeof(int64_t)) == 0);
}

spw_axis spw_axis_retain(const spw_axis *axis) {
  if (axis->list != NULL) {
    atomic_fetch_add_explicit(&axis->list->references, 1, memory_order_relaxed);
  }
  return *axis;
}

void spw_axis_release(spw_axis *axis) {
  if (axis->list != NULL && atomic_fetch_sub(&axis->list->references, 1) == 1) {
    spw_release(axis->list);
  }
  axis->list = NULL;
}
