#include "windowing/host/rearrange.h"

#include "formats/assembler.h"
#include "formats/split_lines.h"
#include "src/arithmetic.h"
#include "src/memory.h"
#include "src/status.h"
#include "src/team.h"
#include "windowing/expr/inverse.h"

#include <string.h>

spw_status spw_window_rising(const spw_window *window, const spw_layout *source,
                             spw_window *rising) {
  spw_window_init(rising, &source->shape);
  for (int axis = 0; axis < source->shape.order; axis++) {
    rising->source_axis[axis] = (int16_t)source->axis_order[axis];
    SPW_TRY(spw_axis_distinct(&window->axes[axis], &rising->axes[axis], NULL));
  }
  return SPW_OK;
}

/* Where the coordinates on one axis of the result come from. */
typedef struct axis_map {
  int from; /* an axis of the entries taken, or SPW_NEW_AXIS */
  int64_t side;
  bool reverses;
  const spw_axis *distinct; /* with `inverse`, for a list that does not rise; else NULL */
  spw_inverse inverse;
} axis_map;

typedef struct rearranging {
  const spw_layout *taken;
  int order;
  axis_map maps[SPW_MAX_ORDER];
} rearranging;

static spw_status move_entries(const void *data, spw_batch *batch, spw_batch_sink *sink) {
  const rearranging *task = data;
  spw_batch_unpack(task->taken, batch);
  spw_batch moved;
  const int count = moved.count = batch->count;
  memcpy(moved.positions, batch->positions, (size_t)count * sizeof *moved.positions);
  for (int axis = 0; axis < task->order; axis++) {
    const axis_map map = task->maps[axis];
    for (int k = 0; k < count; k++) {
      const int64_t place = map.from != SPW_NEW_AXIS ? batch->coordinates[map.from][k] : 0;
      moved.coordinates[axis][k] = map.reverses ? map.side - 1 - place : place;
    }
  }
  spw_batch_put(sink, &moved);
  return SPW_OK;
}

/* The places that show entry k: for a list, as positions in its inverse. */
static spw_span places_of(const axis_map *map, const spw_batch *batch, int k) {
  if (map->from == SPW_NEW_AXIS) {
    return (spw_span){0, map->side};
  }
  const int64_t taken = batch->coordinates[map->from][k];
  if (map->distinct != NULL) {
    return spw_inverse_find(&map->inverse, spw_axis_at(map->distinct, taken));
  }
  const int64_t place = map->reverses ? map->side - 1 - taken : taken;
  return (spw_span){place, place + 1};
}

/* Steps to the next combination of places, as an odometer does. False after the last. */
static bool step(int order, const spw_span *spans, int64_t *at) {
  for (int axis = order - 1; axis >= 0; axis--) {
    if (++at[axis] < spans[axis].end) {
      return true;
    }
    at[axis] = spans[axis].first;
  }
  return false;
}

/* For lists and new axes, which may show an entry many times. */
static spw_status repeat_entries(const void *data, spw_batch *batch, spw_batch_sink *sink) {
  const rearranging *task = data;
  spw_batch_unpack(task->taken, batch);
  spw_batch copies;
  copies.count = 0;
  for (int k = 0; k < batch->count; k++) {
    spw_span spans[SPW_MAX_ORDER] = {0};
    int64_t at[SPW_MAX_ORDER] = {0};
    for (int axis = 0; axis < task->order; axis++) {
      spans[axis] = places_of(&task->maps[axis], batch, k);
      at[axis] = spans[axis].first;
    }
    do {
      for (int axis = 0; axis < task->order; axis++) {
        const axis_map *map = &task->maps[axis];
        copies.coordinates[axis][copies.count] =
            map->distinct != NULL ? map->inverse.places[at[axis]] : at[axis];
      }
      copies.positions[copies.count++] = batch->positions[k];
      if (copies.count == SPW_BATCH_ENTRIES) {
        spw_batch_put(sink, &copies);
        copies.count = 0;
        SPW_TRY(spw_team_poll());
      }
    } while (step(task->order, spans, at));
  }
  spw_batch_put(sink, &copies);
  return SPW_OK;
}

static spw_status map_axis(const spw_window *window, const spw_window *rising, int axis,
                           axis_map *map) {
  const int source = window->source_axis[axis];
  *map = (axis_map){.from = SPW_NEW_AXIS, .side = spw_window_side(window, axis)};
  if (source == SPW_NEW_AXIS) {
    return SPW_OK;
  }
  for (map->from = 0; rising->source_axis[map->from] != source;) {
    map->from++;
  }
  const spw_axis *shown = &window->axes[source];
  map->reverses = shown->step < 0;
  if (shown->list == NULL || shown->list->rising) {
    return SPW_OK;
  }
  map->distinct = &rising->axes[source];
  return spw_inverse_create(shown, &map->inverse);
}

/* Whether the entries keep their order, and only more of the axes come to choose the line. */
static bool only_splits_lines(const rearranging *task, const spw_layout *wanted) {
  const spw_layout *taken = task->taken;
  bool splits = taken->format == SPW_FORMAT_PACKED && wanted->format == SPW_FORMAT_PACKED &&
                spw_bits_below(wanted->width) < spw_bits_below(taken->width);
  for (int axis = 0, previous = -1; splits && axis < task->order; axis++) {
    const axis_map *map = &task->maps[axis];
    if (map->side > 1) {
      splits = map->from > previous && !map->reverses && map->distinct == NULL;
      previous = map->from;
    }
  }
  return splits;
}

spw_status spw_rearrange(const spw_context *context, const spw_window *window,
                         const spw_window *rising, spw_storage *entries, const spw_layout *wanted,
                         spw_storage **result) {
  const spw_layout *taken = &entries->layout;
  rearranging task = {.taken = taken, .order = window->order};
  spw_status status = SPW_OK;
  bool repeats = false;
  for (int axis = 0; status == SPW_OK && axis < task.order; axis++) {
    axis_map *map = &task.maps[axis];
    status = map_axis(window, rising, axis, map);
    repeats |= map->distinct != NULL || (map->from == SPW_NEW_AXIS && map->side > 1);
  }
  int64_t fewest = taken->entries; /* counting them one by one could take for ever */
  for (int axis = 0; axis < task.order; axis++) {
    fewest = spw_saturating_product(
        fewest, task.maps[axis].from == SPW_NEW_AXIS ? task.maps[axis].side : 1);
  }
  if (status == SPW_OK && fewest > taken->entries && fewest > spw_memory_limit()) {
    status =
        SPW_FAIL(SPW_ERROR_MEMORY, "out of memory: broadcasting to %s would store %.3g entries",
                 spw_shape_format(&wanted->shape).text, (double)fewest);
  }
  if (status == SPW_OK && only_splits_lines(&task, wanted)) {
    status = spw_split_lines(context, entries, wanted, result);
  } else if (status == SPW_OK) {
    spw_layout layout = *wanted;
    layout.type = taken->type;
    layout.fill = taken->fill;
    const spw_entry_source source = {taken->entries, taken->values,
                                     repeats ? repeat_entries : move_entries, &task, !repeats};
    status = spw_assemble_entries(context, &layout, &source, 1, result);
  }
  for (int axis = 0; axis < task.order; axis++) {
    spw_inverse_destroy(&task.maps[axis].inverse);
  }
  return status;
}
