/* One axis of a window, resolved: which place of the source each place of the window shows. */
#ifndef SPW_AXIS_H
#define SPW_AXIS_H

#include "formats/shape.h"

#include <spwin.h>
#include <stdatomic.h>

/* Immutable and shared. It holds at least 2 and fewer than 2^31 items, all inside the source. */
typedef struct spw_item_list {
  atomic_int references;
  int64_t lowest, highest;
  bool rising; /* strictly, as from a mask: the window keeps the source's order */
  int64_t items[];
} spw_item_list;

/* Place i shows `list->items[i]`, or with no list, `start + i * step`. Under 2 places, step is 1.
 */
typedef struct spw_axis {
  int64_t count, start, step;
  spw_item_list *list;
} spw_axis;

static inline spw_axis spw_axis_whole(int64_t size) { return (spw_axis){size, 0, 1, NULL}; }

static inline int64_t spw_axis_at(const spw_axis *axis, int64_t place) {
  return axis->list != NULL ? axis->list->items[place] : axis->start + place * axis->step;
}

static inline bool spw_axis_is_contiguous(const spw_axis *axis) {
  return axis->list == NULL && axis->step == 1;
}

static inline bool spw_axis_is_whole(const spw_axis *axis, int64_t size) {
  return spw_axis_is_contiguous(axis) && axis->count == size;
}

/* The shortest span of the source that holds all that the axis shows. */
spw_span spw_axis_span(const spw_axis *axis);

/* How messages speak of an axis: "row" and "rows", or "axis 2" and "places". */
typedef struct spw_axis_name {
  const char *one, *many;
} spw_axis_name;

spw_axis_name spw_axis_name_of(int order, int axis);

/* Applies NumPy's rules to an index on an axis of `size`. A list or mask must have no shape. */
spw_status spw_axis_resolve(spw_index index, int64_t size, spw_axis_name name, spw_axis *axis);

/* The same, where the threads of a context help with a long list. `helpers` may be NULL. */
spw_status spw_axis_resolve_with(const spw_context *helpers, spw_index index, int64_t size,
                                 spw_axis_name name, spw_axis *axis);

/* Whether each place shows a later place of the source than the one before. */
static inline bool spw_axis_rises(const spw_axis *axis) {
  return axis->list != NULL ? axis->list->rising : axis->step > 0;
}

/* An axis whose places show what `item` gives for them, unchecked. */
spw_status spw_axis_create_list(int64_t count, int64_t (*item)(const void *data, int64_t place),
                                const void *data, spw_axis *axis);

/* The axis that shows `base[window]`. */
spw_status spw_axis_compose(const spw_axis *base, const spw_axis *window, spw_axis *axis);

bool spw_axis_equal(const spw_axis *a, const spw_axis *b);

spw_axis spw_axis_retain(const spw_axis *axis);
void spw_axis_release(spw_axis *axis);

#endif
