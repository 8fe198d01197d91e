#ifndef SPW_WINDOW_H
#define SPW_WINDOW_H

#include "windowing/expr/axis.h"

enum { SPW_NEW_AXIS = -1 };

/* What is taken from each axis of a source, and which of those axes are shown in which order. An
 * axis that is not shown has been dropped by an integer, and has one place. */
typedef struct spw_window {
  int source_order, order;
  int16_t source_axis[SPW_MAX_ORDER]; /* that each axis of the window shows, or SPW_NEW_AXIS */
  int64_t new_sides[SPW_MAX_ORDER];   /* of the new axes, along which the source repeats */
  spw_axis axes[SPW_MAX_ORDER];       /* for each axis of the source */
} spw_window;

static inline int64_t spw_window_side(const spw_window *window, int axis) {
  const int source = (int)window->source_axis[axis];
  return source == SPW_NEW_AXIS ? window->new_sides[axis] : window->axes[source].count;
}

/* Whether it shows both axes of a matrix, and no other. */
static inline bool spw_window_is_of_matrix(const spw_window *window) {
  return window->source_order == 2 && window->order == 2 &&
         window->source_axis[0] != SPW_NEW_AXIS && window->source_axis[1] != SPW_NEW_AXIS;
}

static inline bool spw_window_has_new_axis(const spw_window *window) {
  bool found = false;
  for (int axis = 0; axis < window->order; axis++) {
    found |= window->source_axis[axis] == SPW_NEW_AXIS;
  }
  return found;
}

/* Adds an axis at the end of those shown. `side` is for a new one. Fails past the highest order. */
spw_status spw_window_show(spw_window *window, int source_axis, int64_t side);

/* All of a source, as it is. */
void spw_window_init(spw_window *window, const spw_shape *source);

/* As spw_view describes, and with helpers as for spw_axis_resolve_with(). Release the window even
 * on failure. */
spw_status spw_window_of_matrix(const spw_context *helpers, spw_window *window,
                                const spw_shape *source, spw_index rows, spw_index columns);

/* `base[outer]`. Release the window even on failure. */
spw_status spw_window_compose(spw_window *window, const spw_window *base, const spw_window *outer);

void spw_window_copy(spw_window *window, const spw_window *original);
void spw_window_release(spw_window *window);

spw_shape spw_window_shape(const spw_window *window);
bool spw_windows_equal(const spw_window *a, const spw_window *b);

/* Whether it takes all of each axis of the source, in order. */
bool spw_window_is_whole(const spw_window *window, const spw_shape *source);

/* Whether it shows the source as it is. */
bool spw_window_is_identity(const spw_window *window, const spw_shape *source);

#endif
