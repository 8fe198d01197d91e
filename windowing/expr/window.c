#include "windowing/expr/window.h"

#include "formats/shape.h"
#include "src/status.h"

void spw_window_init(spw_window *window, const spw_shape *source) {
  window->source_order = window->order = source->order;
  for (int axis = 0; axis < source->order; axis++) {
    window->source_axis[axis] = (int16_t)axis;
    window->axes[axis] = spw_axis_whole(source->sides[axis]);
  }
}

spw_status spw_window_of_matrix(const spw_context *helpers, spw_window *window,
                                const spw_shape *source, spw_index rows, spw_index columns) {
  spw_window_init(window, source);
  if (rows.kind == SPW_INDEX_ALL && columns.kind == SPW_INDEX_ALL) {
    return SPW_OK;
  }
  if (source->order != 2) {
    return SPW_FAIL(SPW_ERROR_INDEX,
                    "rows and columns are for a matrix, but the shape is %s; use spw_expr_index()",
                    spw_shape_format(source).text);
  }
  SPW_TRY(spw_axis_resolve_with(helpers, rows, source->sides[0], spw_axis_name_of(2, 0),
                                &window->axes[0]));
  /* As in A[ix_(p, p)], the axes may share one list. */
  if (rows.kind == columns.kind && window->axes[0].list != NULL && rows.items == columns.items &&
      rows.count == columns.count && columns.shape == NULL &&
      source->sides[0] == source->sides[1]) {
    window->axes[1] = spw_axis_retain(&window->axes[0]);
    return SPW_OK;
  }
  return spw_axis_resolve_with(helpers, columns, source->sides[1], spw_axis_name_of(2, 1),
                               &window->axes[1]);
}

spw_status spw_window_show(spw_window *window, int source_axis, int64_t side) {
  if (window->order == SPW_MAX_ORDER) {
    return SPW_FAIL(SPW_ERROR_LIMIT, "the result would have more than %d axes", SPW_MAX_ORDER);
  }
  window->new_sides[window->order] = side;
  window->source_axis[window->order++] = (int16_t)source_axis;
  return SPW_OK;
}

spw_status spw_window_compose(spw_window *window, const spw_window *base, const spw_window *outer) {
  spw_window_copy(window, base);
  window->order = outer->order;
  for (int axis = 0; axis < outer->order; axis++) {
    const int shown = outer->source_axis[axis];
    window->source_axis[axis] =
        (int16_t)(shown == SPW_NEW_AXIS ? SPW_NEW_AXIS : base->source_axis[shown]);
    window->new_sides[axis] = spw_window_side(outer, axis);
  }
  for (int axis = 0; axis < base->order; axis++) {
    const int source = base->source_axis[axis];
    if (source != SPW_NEW_AXIS) {
      spw_axis_release(&window->axes[source]);
      SPW_TRY(spw_axis_compose(&base->axes[source], &outer->axes[axis], &window->axes[source]));
    }
  }
  return SPW_OK;
}

void spw_window_copy(spw_window *window, const spw_window *original) {
  *window = *original;
  for (int axis = 0; axis < window->source_order; axis++) {
    spw_axis_retain(&window->axes[axis]);
  }
}

void spw_window_release(spw_window *window) {
  for (int axis = 0; axis < window->source_order; axis++) {
    spw_axis_release(&window->axes[axis]);
  }
}

spw_shape spw_window_shape(const spw_window *window) {
  spw_shape shape = {.order = window->order};
  for (int axis = 0; axis < window->order; axis++) {
    shape.sides[axis] = spw_window_side(window, axis);
  }
  return shape;
}

bool spw_windows_equal(const spw_window *a, const spw_window *b) {
  bool equal = a->source_order == b->source_order && a->order == b->order;
  for (int axis = 0; equal && axis < a->order; axis++) {
    equal = a->source_axis[axis] == b->source_axis[axis] &&
            spw_window_side(a, axis) == spw_window_side(b, axis);
  }
  for (int axis = 0; equal && axis < a->source_order; axis++) {
    equal = spw_axis_equal(&a->axes[axis], &b->axes[axis]);
  }
  return equal;
}

bool spw_window_is_whole(const spw_window *window, const spw_shape *source) {
  bool whole = true;
  for (int axis = 0; axis < source->order; axis++) {
    whole &= spw_axis_is_whole(&window->axes[axis], source->sides[axis]);
  }
  return whole;
}

bool spw_window_is_identity(const spw_window *window, const spw_shape *source) {
  spw_window identity;
  spw_window_init(&identity, source);
  return spw_windows_equal(window, &identity);
}
