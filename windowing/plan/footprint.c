#include "windowing/plan/footprint.h"

#include "src/memory.h"
#include "src/sort.h"
#include "src/status.h"

/* Lists of one length, the slowest axis first. A list that pairs with no other is the case of one.
 */
typedef struct lists {
  int count;
  const spw_axis *of[SPW_MAX_ORDER];
} lists;

/* Negative if the items at place `a` come before those at `b`, and 0 if they are the same. */
static int64_t compare(const lists *keys, int64_t a, int64_t b) {
  int64_t difference = 0;
  for (int k = 0; difference == 0 && k < keys->count; k++) {
    difference = spw_axis_at(keys->of[k], a) - spw_axis_at(keys->of[k], b);
  }
  return difference;
}

static int64_t payload_at(const void *pairs, int64_t place) {
  return ((const spw_pair *)pairs)[place].payload;
}

/* The place of the last of each different item, in the items' order. */
static spw_status find_last_places(const lists *keys, int64_t length, spw_axis *places) {
  int64_t rising = keys->count > 0 && spw_axis_rises(keys->of[0]) ? length : 1;
  while (rising < length && compare(keys, rising - 1, rising) < 0) {
    rising++;
  }
  if (rising >= length) {
    *places = spw_axis_whole(length);
    return SPW_OK;
  }
  spw_pair *room = spw_allocate(2 * length, sizeof *room), *sorted = room;
  if (room == NULL) {
    return SPW_ERROR_MEMORY;
  }
  for (int k = keys->count - 1; k >= 0; k--) {
    for (int64_t i = 0; i < length; i++) {
      const int64_t place = k == keys->count - 1 ? i : sorted[i].payload;
      sorted[i] = (spw_pair){spw_axis_at(keys->of[k], place), place};
    }
    sorted = spw_sort_pairs(sorted, sorted == room ? room + length : room, length);
  }
  int64_t count = 0;
  for (int64_t i = 0; i < length; i++) {
    if (i + 1 == length || compare(keys, sorted[i].payload, sorted[i + 1].payload) != 0) {
      sorted[count++] = sorted[i];
    }
  }
  const spw_status status = spw_axis_create_list(count, payload_at, sorted, places);
  spw_release(room);
  return status;
}

/* Sorts the target's axes in the bit mask `together`, which one axis of the contents shows. */
static spw_status sort_axes(const spw_window *window, const spw_layout *target, unsigned together,
                            spw_footprint *footprint, spw_axis *places) {
  lists keys = {0};
  for (int rank = 0; rank < target->shape.order; rank++) {
    if ((together >> target->axis_order[rank] & 1) != 0) {
      keys.of[keys.count++] = &window->axes[target->axis_order[rank]];
    }
  }
  const spw_axis *first = &window->axes[__builtin_ctz(together)];
  if (first->list != NULL) {
    SPW_TRY(find_last_places(&keys, first->count, places));
  } else if (first->step < 0) {
    *places = (spw_axis){first->count, first->count - 1, -1, NULL};
  }
  for (int axis = 0; axis < target->shape.order; axis++) {
    if ((together >> axis & 1) != 0) {
      SPW_TRY(spw_axis_compose(&window->axes[axis], places, &footprint->axes[axis]));
    }
  }
  return SPW_OK;
}

spw_status spw_footprint_find(const spw_selected *selected, const spw_layout *target,
                              spw_footprint *footprint, spw_window *to_patch) {
  const spw_window *window = &selected->window;
  const spw_shape contents = spw_window_shape(window);
  *footprint = (spw_footprint){.paired = selected->paired};
  spw_window_init(to_patch, &contents);
  to_patch->order = window->source_order;
  for (int axis = 0; axis < window->source_order; axis++) {
    to_patch->source_axis[axis] = SPW_NEW_AXIS;
    to_patch->new_sides[axis] = 1;
    footprint->axes[axis] = (spw_axis){1, window->axes[axis].start, 1, NULL}; /* if it is dropped */
  }
  for (int axis = 0; axis < window->order; axis++) {
    const int shown = (int)window->source_axis[axis];
    if (shown != SPW_NEW_AXIS) {
      to_patch->source_axis[shown] = (int16_t)axis;
      SPW_TRY(sort_axes(window, target,
                        spw_is_paired(footprint, shown) ? footprint->paired : 1U << shown,
                        footprint, &to_patch->axes[axis]));
    }
  }
  return SPW_OK;
}

void spw_footprint_release(spw_footprint *footprint) {
  for (int axis = 0; axis < SPW_MAX_ORDER; axis++) {
    spw_axis_release(&footprint->axes[axis]);
  }
}
