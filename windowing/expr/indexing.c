/* NumPy's indexing, in terms of windows and reshapes.
 *
 * Index arrays are broadcast to one shape, and paired. If each varies along an axis of its own, as
 * those from numpy.ix_ do, the whole index is a window. Otherwise the axes that they index are
 * reshaped into one, from which a single list picks. */
#include "src/arithmetic.h"
#include "src/memory.h"
#include "src/status.h"
#include "windowing/expr/expr.h"
#include "windowing/expr/gather.h"

#include <inttypes.h>

/* In `parsed.shown`: where the axes of the arrays' common shape go. */
enum { ARRAY_AXES = -2 };

/* A list of indices, sorted out by the axes of the source. */
typedef struct parsed {
  const spw_shape *source;
  const spw_context *helpers; /* may be NULL */
  spw_window window;          /* its `axes` alone, for the slices and integers */
  int next_axis;

  int shown[SPW_MAX_ORDER + 1]; /* the result's axes: of the source, new, or ARRAY_AXES */
  int shown_count;

  spw_index_arrays arrays;
  bool has_arrays;
  int64_t *mask_coordinates[SPW_MAX_ORDER]; /* allocations that `arrays` points into */
} parsed;

static bool is_array(const spw_index *index) {
  return index->kind == SPW_INDEX_LIST || index->kind == SPW_INDEX_MASK ||
         index->kind == SPW_INDEX_SPARSE_MASK;
}

static spw_shape shape_of(const spw_index *index) {
  return index->shape != NULL ? *index->shape : (spw_shape){1, {index->count}};
}

static int axes_taken_by(const spw_index *index) {
  if (index->kind == SPW_INDEX_NEW_AXIS || index->kind == SPW_INDEX_ELLIPSIS) {
    return 0;
  }
  return is_array(index) && index->kind != SPW_INDEX_LIST ? shape_of(index).order : 1;
}

static spw_status check_array(const spw_index *index) {
  const spw_shape shape = shape_of(index);
  SPW_TRY(index->shape != NULL ? spw_shape_check(&shape) : SPW_OK);
  const int64_t count =
      index->kind == SPW_INDEX_SPARSE_MASK ? index->count : spw_shape_cells(&shape);
  if (count < 0 || (count > 0 && index->items == NULL) ||
      (index->kind == SPW_INDEX_SPARSE_MASK && index->shape == NULL)) {
    return SPW_FAIL(SPW_ERROR_ARGUMENT, "an index list or mask is NULL or of negative length");
  }
  return SPW_OK;
}

/* How many axes the ellipsis stands for, or are left over at the end. */
static spw_status count_spare_axes(const spw_shape *source, const spw_index *indices, size_t count,
                                   int *spare) {
  int64_t taken = 0, ellipses = 0;
  for (size_t k = 0; k < count; k++) {
    SPW_TRY(is_array(&indices[k]) ? check_array(&indices[k]) : SPW_OK);
    taken += axes_taken_by(&indices[k]);
    ellipses += indices[k].kind == SPW_INDEX_ELLIPSIS;
  }
  if (ellipses > 1) {
    return SPW_FAIL(SPW_ERROR_INDEX, "an index can only have a single ellipsis ('...')");
  }
  if (taken > source->order) {
    return SPW_FAIL(SPW_ERROR_INDEX,
                    "too many indices: the shape is %s, but %" PRId64 " axes were indexed",
                    spw_shape_format(source).text, taken);
  }
  *spare = source->order - (int)taken;
  return SPW_OK;
}

static spw_status show(parsed *key, int what) {
  if (key->shown_count > SPW_MAX_ORDER) {
    return SPW_FAIL(SPW_ERROR_LIMIT, "the result would have more than %d axes", SPW_MAX_ORDER);
  }
  key->shown[key->shown_count++] = what;
  return SPW_OK;
}

static spw_status show_whole_axes(parsed *key, int count) {
  for (int k = 0; k < count; k++) {
    SPW_TRY(show(key, key->next_axis++));
  }
  return SPW_OK;
}

static spw_status broadcast(spw_shape *common, const spw_shape *shape) {
  return spw_shapes_broadcast(common, shape)
             ? SPW_OK
             : SPW_FAIL(
                   SPW_ERROR_INDEX,
                   "index arrays of the shapes %s and %s cannot be paired; to cross them, use ix_",
                   spw_shape_format(common).text, spw_shape_format(shape).text);
}

static void add_array(parsed *key, const int64_t *items, const spw_shape *shape) {
  key->arrays.of[key->arrays.count++] = (spw_index_array){key->next_axis++, items, *shape};
}

/* The coordinates of a dense mask's true cells, axis after axis. */
static spw_status list_true_cells(const uint8_t *selected, const spw_shape *shape,
                                  int64_t **coordinates, int64_t *count) {
  const int64_t cells = spw_shape_cells(shape);
  int64_t total = 0;
  for (int64_t cell = 0; cell < cells; cell++) {
    total += selected[cell] != 0;
  }
  int64_t *listed = *coordinates = spw_allocate(total * shape->order + 1, sizeof *listed);
  if (listed == NULL) {
    return SPW_ERROR_MEMORY;
  }
  for (int64_t cell = 0, next = 0; next < total; cell++) {
    listed[next] = cell;
    next += selected[cell] != 0;
  }
  for (int axis = shape->order - 1; axis > 0; axis--) {
    for (int64_t k = 0; k < total; k++) {
      listed[axis * total + k] = listed[k] % shape->sides[axis];
      listed[k] /= shape->sides[axis];
    }
  }
  *count = total;
  return SPW_OK;
}

/* A mask is a list of its true cells on each of its axes. With no axis, it is one cell or none. */
static spw_status add_mask(parsed *key, const spw_index *mask) {
  const spw_shape shape = shape_of(mask);
  for (int k = 0; k < shape.order; k++) {
    const int axis = key->next_axis + k;
    if (shape.sides[k] != key->source->sides[axis]) {
      return SPW_FAIL(SPW_ERROR_INDEX, "a mask of length %" PRId64 " does not fit %" PRId64 " %s",
                      shape.sides[k], key->source->sides[axis],
                      spw_axis_name_of(key->source->order, axis).many);
    }
  }
  const int64_t *coordinates = mask->items;
  spw_shape listed = {1, {mask->count}};
  if (mask->kind == SPW_INDEX_MASK && shape.order == 0) {
    listed.sides[0] = *(const uint8_t *)mask->items != 0;
  } else if (mask->kind == SPW_INDEX_MASK) {
    SPW_TRY(list_true_cells(mask->items, &shape, &key->mask_coordinates[key->next_axis],
                            &listed.sides[0]));
    coordinates = key->mask_coordinates[key->next_axis];
  }
  for (int k = 0; k < shape.order; k++) {
    add_array(key, listed.sides[0] > 0 ? coordinates + k * listed.sides[0] : NULL, &listed);
  }
  return broadcast(&key->arrays.shape, &listed);
}

static spw_status add_index(parsed *key, const spw_index *index, int spare_axes) {
  const int axis = key->next_axis;
  switch (index->kind) {
  case SPW_INDEX_NEW_AXIS:
    return show(key, SPW_NEW_AXIS);
  case SPW_INDEX_ELLIPSIS:
    return show_whole_axes(key, spare_axes);
  case SPW_INDEX_MASK:
  case SPW_INDEX_SPARSE_MASK:
    return add_mask(key, index);
  case SPW_INDEX_LIST: {
    const spw_shape shape = shape_of(index);
    add_array(key, index->items, &shape);
    return broadcast(&key->arrays.shape, &shape);
  }
  default:
    SPW_TRY(spw_axis_resolve(*index, key->source->sides[axis],
                             spw_axis_name_of(key->source->order, axis), &key->window.axes[axis]));
    key->next_axis++;
    return index->kind == SPW_INDEX_AT ? SPW_OK : show(key, axis);
  }
}

/* Beside an array, an integer counts as one too. Their common axes stand where they do if they are
 * neighbours, and else first. Returns the index before which those axes are shown. */
static size_t place_of_array_axes(const spw_index *indices, size_t count) {
  size_t first = count, last = 0, found = 0;
  for (size_t k = 0; k < count; k++) {
    if (is_array(&indices[k]) || indices[k].kind == SPW_INDEX_AT) {
      first = found++ == 0 ? k : first;
      last = k;
    }
  }
  return last - first + 1 == found ? first : 0;
}

static spw_status parse(parsed *key, const spw_index *indices, size_t count) {
  int spare_axes = 0;
  SPW_TRY(count_spare_axes(key->source, indices, count, &spare_axes));
  for (size_t k = 0; k < count; k++) {
    key->has_arrays |= is_array(&indices[k]);
  }
  const size_t array_place = key->has_arrays ? place_of_array_axes(indices, count) : count;
  for (size_t k = 0; k < count; k++) {
    SPW_TRY(k == array_place ? show(key, ARRAY_AXES) : SPW_OK);
    SPW_TRY(add_index(key, &indices[k], spare_axes));
  }
  return show_whole_axes(key, key->source->order - key->next_axis);
}

/* Gives the window the result's axes. `array_axes` are those that show the arrays' common shape,
 * and `renumbered` says where each of the source's axes is now. */
static spw_status arrange(const parsed *key, const int *array_axes, const int *renumbered,
                          spw_window *window) {
  const spw_shape *common = &key->arrays.shape;
  window->order = 0;
  for (int k = 0; k < key->shown_count; k++) {
    const int shown = key->shown[k];
    for (int axis = 0; shown == ARRAY_AXES && axis < common->order; axis++) {
      SPW_TRY(spw_window_show(window, array_axes[axis], common->sides[axis]));
    }
    if (shown != ARRAY_AXES) {
      SPW_TRY(spw_window_show(
          window, shown != SPW_NEW_AXIS && renumbered != NULL ? renumbered[shown] : shown, 1));
    }
  }
  return SPW_OK;
}

/* Whether each array varies along at most one axis of the common shape, and no two along the same.
 * If so, `array_axes` has the axis of the source that each of those shows. */
static bool find_crossing(const spw_index_arrays *arrays, int *array_axes) {
  const spw_shape *common = &arrays->shape;
  for (int axis = 0; axis < common->order; axis++) {
    array_axes[axis] = SPW_NEW_AXIS;
  }
  for (const spw_index_array *array = arrays->of; array < arrays->of + arrays->count; array++) {
    int *own_axes = array_axes + common->order - array->shape.order;
    int varying = 0;
    for (int axis = 0; axis < array->shape.order; axis++) {
      if (array->shape.sides[axis] != 1) {
        if (own_axes[axis] != SPW_NEW_AXIS || varying++ > 0) {
          return false;
        }
        own_axes[axis] = array->source_axis;
      }
    }
    /* A list of one item keeps its axis where it can, so that a matrix stays one. */
    for (int axis = 0; varying == 0 && axis < common->order; axis++) {
      if (common->sides[axis] == 1 && array_axes[axis] == SPW_NEW_AXIS) {
        array_axes[axis] = array->source_axis;
        varying++;
      }
    }
  }
  return true;
}

static bool resolve_alike(const parsed *key, const spw_index_array *a, const spw_index_array *b) {
  return a->items == b->items && spw_shape_cells(&a->shape) == spw_shape_cells(&b->shape) &&
         key->source->sides[a->source_axis] == key->source->sides[b->source_axis];
}

/* Completes `key->window`, where the arrays cross. In `A[ix_(p, p)]`, the axes share one list. */
static spw_status cross_arrays(parsed *key, const int *array_axes) {
  const spw_index_array *first = key->arrays.of;
  spw_axis *axes = key->window.axes;
  for (const spw_index_array *own = first; own < first + key->arrays.count; own++) {
    if (own > first && resolve_alike(key, own, own - 1)) {
      axes[own->source_axis] = spw_axis_retain(&axes[own[-1].source_axis]);
    } else {
      SPW_TRY(spw_index_array_resolve(key->helpers, own, key->source, &axes[own->source_axis]));
    }
  }
  return arrange(key, array_axes, NULL, &key->window);
}

static spw_status take_window(spw_expr *source, parsed *key, const int *array_axes,
                              bool may_be_view, spw_expr **expr) {
  SPW_TRY(cross_arrays(key, array_axes));
  return spw_expr_through(source, &key->window, may_be_view, expr);
}

static spw_status take_pairs(spw_expr *source, parsed *key, spw_expr **expr) {
  int array_axes[SPW_MAX_ORDER] = {0}, renumbered[SPW_MAX_ORDER] = {0};
  for (int axis = 0; axis < key->arrays.shape.order; axis++) {
    array_axes[axis] = axis;
  }
  key->window.order = 0;
  for (int k = 0; k < key->shown_count; k++) {
    if (key->shown[k] >= 0) {
      renumbered[key->shown[k]] = key->arrays.shape.order + key->window.order;
      SPW_TRY(spw_window_show(&key->window, key->shown[k], 0));
    }
  }
  spw_expr *gathered = NULL;
  SPW_TRY(spw_expr_gather(source, &key->window, &key->arrays, &gathered));
  spw_window final;
  spw_window_init(&final, &gathered->shape);
  spw_status status = arrange(key, array_axes, renumbered, &final);
  if (status == SPW_OK) {
    status = spw_expr_through(gathered, &final, false, expr);
  }
  spw_expr_free(gathered);
  return status;
}

/* NumPy copies for an array, and gives a number for an integer on every axis. */
static bool gives_a_view(const parsed *key, const spw_index *indices, size_t count) {
  bool has_ellipsis = false;
  for (size_t k = 0; k < count; k++) {
    has_ellipsis |= indices[k].kind == SPW_INDEX_ELLIPSIS;
  }
  return !key->has_arrays && (key->shown_count > 0 || has_ellipsis);
}

static void release_masks(const parsed *key) {
  for (int axis = 0; axis < key->source->order; axis++) {
    spw_release(key->mask_coordinates[axis]);
  }
}

spw_status spw_expr_index(spw_expr *source, const spw_index *indices, size_t count,
                          spw_expr **expr) {
  SPW_REQUIRE(source);
  SPW_REQUIRE(expr);
  if (count > 0) {
    SPW_REQUIRE(indices);
  }
  if (source->kind == SPW_EXPR_SCALAR) {
    return SPW_FAIL(SPW_ERROR_INDEX, "a scalar has no axes to take a window from");
  }
  parsed key = {.source = &source->shape, .helpers = spw_expr_helpers(source)};
  spw_window_init(&key.window, &source->shape);
  spw_status status = parse(&key, indices, count);
  int array_axes[SPW_MAX_ORDER] = {0};
  if (status == SPW_OK) {
    status = find_crossing(&key.arrays, array_axes)
                 ? take_window(source, &key, array_axes, gives_a_view(&key, indices, count), expr)
                 : take_pairs(source, &key, expr);
  }
  spw_window_release(&key.window);
  release_masks(&key);
  return status;
}

/* Completes `key->window`, where the arrays pair. */
static spw_status pair_arrays(parsed *key, spw_selected *selected) {
  spw_index_arrays *arrays = &key->arrays;
  spw_window shaped = key->window; /* only its shape is used, for which new axes do */
  int new_axes[SPW_MAX_ORDER];
  for (int axis = 0; axis < SPW_MAX_ORDER; axis++) {
    new_axes[axis] = SPW_NEW_AXIS;
  }
  SPW_TRY(arrange(key, new_axes, NULL, &shaped));
  selected->shape = spw_window_shape(&shaped);
  for (const spw_index_array *array = arrays->of; array < arrays->of + arrays->count; array++) {
    SPW_TRY(spw_index_array_broadcast(array, key->source, &arrays->shape,
                                      &key->window.axes[array->source_axis]));
    selected->paired |= arrays->count > 1 ? 1U << array->source_axis : 0;
  }
  arrays->shape = (spw_shape){1, {spw_shape_cells(&arrays->shape)}};
  return arrange(key, &arrays->of[arrays->count - 1].source_axis, NULL, &key->window);
}

spw_status spw_select(const spw_shape *source, const spw_index *indices, size_t count,
                      spw_selected *selected) {
  parsed key = {.source = source};
  spw_window_init(&key.window, source);
  selected->paired = 0;
  spw_status status = parse(&key, indices, count);
  int array_axes[SPW_MAX_ORDER] = {0};
  if (status == SPW_OK && find_crossing(&key.arrays, array_axes)) {
    status = cross_arrays(&key, array_axes);
    selected->shape = spw_window_shape(&key.window);
  } else if (status == SPW_OK) {
    status = pair_arrays(&key, selected);
  }
  selected->window = key.window;
  release_masks(&key);
  return status;
}
