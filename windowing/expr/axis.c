#include "windowing/expr/axis.h"

#include "src/arithmetic.h"
#include "src/context.h"
#include "src/memory.h"
#include "src/status.h"
#include "src/team.h"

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

static spw_status begin_list(int64_t count, spw_item_list **list) {
  if (count >= INT32_MAX) {
    return SPW_FAIL(SPW_ERROR_LIMIT, "an index list of %" PRId64 " items is above 2^31 - 2", count);
  }
  *list = spw_allocate(1, sizeof **list + (size_t)count * sizeof(int64_t));
  return *list != NULL ? SPW_OK : SPW_ERROR_MEMORY;
}

/* What is known of some consecutive items. If `lowest` is negative, nothing else can be relied on.
 */
typedef struct extent {
  int64_t lowest, highest;
  bool rising;
} extent;

/* Adds the items from `first` to before `end`. Baseline vectors can subtract 64-bit numbers but not
 * compare them, so the first loop collects signs. Few chunks of a long list go beyond the bounds so
 * far, unless it is sorted. */
static extent extend(extent known, const int64_t *items, int64_t first, int64_t end) {
  const uint64_t *bits = (const uint64_t *)items;
  uint64_t negative = 0, outside = 0, rising = UINT64_MAX;
  for (int64_t i = first; i < end; i++) {
    negative |= bits[i];
    outside |= (bits[i] - (uint64_t)known.lowest) | ((uint64_t)known.highest - bits[i]);
    rising &= bits[i - 1] - bits[i];
  }
  known.rising &= (rising & ~negative) >> 63;
  if (known.rising) {
    known.highest = items[end - 1];
  } else if ((outside | negative) >> 63 != 0) {
    for (int64_t i = first; i < end; i++) {
      known.lowest = spw_min(known.lowest, items[i]);
      known.highest = spw_max(known.highest, items[i]);
    }
  }
  return known;
}

enum { MOST_SHARES = 16 };

/* `work` cannot fail, and nothing interrupts it. */
static void for_each_share(int shares, spw_status (*work)(void *shared, int64_t share),
                           void *shared) {
  (void)(shares > 1 ? spw_team_for_each(NULL, shares, shares, work, shared) : work(shared, 0));
}

typedef struct measuring {
  spw_item_list *list;
  const int64_t *given; /* the list's own items, or those to copy there while they are in cache */
  int64_t count;
  int shares;
  extent found[MOST_SHARES];
} measuring;

/* Neighbouring shares have one item in common, so that all rise only if the list does. */
static spw_status measure_share(void *shared, int64_t share) {
  enum { CHUNK = 512 };
  measuring *task = shared;
  const int64_t *given = task->given, start = (task->count - 1) * share / task->shares;
  const int64_t stop = (task->count - 1) * (share + 1) / task->shares + 1;
  extent known = {given[start], given[start], true};
  for (int64_t first = start + 1; first < stop; first += CHUNK) {
    const int64_t end = spw_min(first + CHUNK, stop);
    known = extend(known, given, first, end);
    if (given != task->list->items) {
      memcpy(task->list->items + first, given + first, (size_t)(end - first) * sizeof *given);
    }
  }
  task->found[share] = known;
  return SPW_OK;
}

static void measure(spw_item_list *list, const int64_t *given, int64_t count, int team) {
  measuring task = {list, given, count, .shares = team};
  for_each_share(team, measure_share, &task);
  list->lowest = list->highest = list->items[0] = given[0];
  list->rising = true;
  for (const extent *own = task.found; own < task.found + task.shares; own++) {
    list->lowest = spw_min(list->lowest, own->lowest);
    list->highest = spw_max(list->highest, own->highest);
    list->rising &= own->rising;
  }
}

int spw_list_team(const spw_context *context, int64_t count) {
  enum { ITEMS_PER_MERGED_ENTRY = 4 };
  return context != NULL
             ? (int)spw_min(spw_context_team(context, count / ITEMS_PER_MERGED_ENTRY), MOST_SHARES)
             : 1;
}

static spw_axis axis_of_measured(spw_item_list *list, int64_t count) {
  atomic_init(&list->references, 1);
  return (spw_axis){count, 0, 1, list};
}

static spw_axis finish_list(spw_item_list *list, int64_t count) {
  if (count < 2) {
    const spw_axis plain = range(count, count > 0 ? list->items[0] : 0, 1);
    spw_release(list);
    return plain;
  }
  measure(list, list->items, count, 1);
  return axis_of_measured(list, count);
}

static spw_status resolve_list(const spw_context *helpers, spw_index index, int64_t size,
                               spw_axis_name name, spw_axis *axis) {
  const int64_t *positions = index.items;
  spw_item_list *list = NULL;
  SPW_TRY(begin_list(index.count, &list));
  if (index.count >= 2) {
    measure(list, positions, index.count, spw_list_team(helpers, index.count));
    if (list->lowest >= 0 && list->highest < size) {
      *axis = axis_of_measured(list, index.count);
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

/* Threads count the true cells in their shares of a mask, and then list them. */
typedef struct mask_listing {
  const uint8_t *selected;
  int64_t size, *items;
  int shares;
  int64_t starts[MOST_SHARES + 1]; /* of each share's items */
} mask_listing;

static spw_status count_share(void *shared, int64_t share) {
  mask_listing *task = shared;
  const int64_t end = task->size * (share + 1) / task->shares;
  int64_t count = 0;
  for (int64_t cell = task->size * share / task->shares; cell < end; cell++) {
    count += task->selected[cell] != 0;
  }
  task->starts[share + 1] = count;
  return SPW_OK;
}

static spw_status list_share(void *shared, int64_t share) {
  const mask_listing *task = shared;
  const uint8_t *selected = task->selected;
  int64_t *next = task->items + task->starts[share], *end = task->items + task->starts[share + 1];
  for (int64_t cell = task->size * share / task->shares; next < end; cell++) {
    *next = cell;
    next += selected[cell] != 0;
  }
  return SPW_OK;
}

static spw_status resolve_mask(const spw_context *helpers, spw_index index, int64_t size,
                               spw_axis_name name, spw_axis *axis) {
  if (index.count != size) {
    return SPW_FAIL(SPW_ERROR_INDEX, "a mask of length %" PRId64 " does not fit %" PRId64 " %s",
                    index.count, size, name.many);
  }
  mask_listing task = {index.items, size, .shares = spw_list_team(helpers, size)};
  for_each_share(task.shares, count_share, &task);
  for (int share = 0; share < task.shares; share++) {
    task.starts[share + 1] += task.starts[share];
  }
  const int64_t count = task.starts[task.shares];
  spw_item_list *list = NULL;
  SPW_TRY(begin_list(count, &list));
  task.items = list->items;
  for_each_share(task.shares, list_share, &task);
  if (count < 2) {
    *axis = finish_list(list, count);
    return SPW_OK;
  }
  list->lowest = list->items[0];
  list->highest = list->items[count - 1];
  list->rising = true;
  *axis = axis_of_measured(list, count);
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
    SPW_TRY(begin_list(window->count, &list));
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
  SPW_TRY(begin_list(count, &list));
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
