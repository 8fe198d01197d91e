/* Random windows on random tensors of order 0 to 8. The CPU engine is checked against the reference
 * engine, and as those share all planning, each also against a model that works cell by cell. */
#include "tests/support/support.h"

#include "formats/packed.h"
#include "formats/tensor.h"
#include "formats/types.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { DRAWS = 200, MAX_OPERANDS = 3, MOST_CELLS = 4000, LONGEST_SIDE = 1500 };

typedef struct entry {
  int64_t at[SPW_MAX_ORDER];
  double value; /* a small whole number, so that ops are exact in every type */
} entry;

/* What a window takes from one axis. */
typedef struct selection {
  int result_axis; /* or -1 where an integer drops it */
  int64_t count, places[LONGEST_SIDE];
  spw_index index;
} selection;

typedef struct operand {
  spw_shape shape;
  selection axes[SPW_MAX_ORDER];
  bool can_be_updated; /* the window has no list, and keeps the axes in order */
  double fill;
  int64_t count;
  entry entries[2 * MOST_CELLS]; /* sorted, and none twice */
  spw_tensor *tensor;
} operand;

typedef struct draw {
  test_random random;
  spw_type type;
  spw_shape shape; /* of the result */
  int spare_bits;  /* by which a side of an operand may exceed the result's */
  int op, count;
  operand operands[MAX_OPERANDS];
} draw;

static const char *const ops[] = {"add", "subtract", "multiply", "maximum"};

static double apply(int op, double x, double y) {
  return op == 0 ? x + y : op == 1 ? x - y : op == 2 ? x * y : fmax(x, y);
}

static int64_t below(draw *d, int64_t limit) { return test_below(&d->random, limit); }

static bool chance(draw *d, double probability) { return test_chance(&d->random, probability); }

/* ---- The model ------------------------------------------------------------------------------ */

static int compare_entries(const void *a, const void *b) {
  const int64_t *x = ((const entry *)a)->at, *y = ((const entry *)b)->at;
  int axis = 0;
  while (axis < SPW_MAX_ORDER - 1 && x[axis] == y[axis]) {
    axis++;
  }
  return (x[axis] > y[axis]) - (x[axis] < y[axis]);
}

static void sum_repeats(operand *x) {
  qsort(x->entries, (size_t)x->count, sizeof(entry), compare_entries);
  int64_t kept = 0;
  for (int64_t k = 0; k < x->count; k++) {
    if (kept > 0 && compare_entries(&x->entries[kept - 1], &x->entries[k]) == 0) {
      x->entries[kept - 1].value += x->entries[k].value;
    } else {
      x->entries[kept++] = x->entries[k];
    }
  }
  x->count = kept;
}

/* The operand's cell that shows at a cell of the result. */
static entry source_cell(const operand *x, const int64_t *at) {
  entry cell = {0};
  for (int axis = 0; axis < x->shape.order; axis++) {
    const selection *taken = &x->axes[axis];
    cell.at[axis] = taken->places[taken->result_axis < 0 ? 0 : at[taken->result_axis]];
  }
  return cell;
}

static const entry *shown_entry(const operand *x, const int64_t *at) {
  const entry cell = source_cell(x, at);
  return bsearch(&cell, x->entries, (size_t)x->count, sizeof cell, compare_entries);
}

static bool is_sparse(const spw_tensor *tensor) { return !spw_is_dense(spw_tensor_layout(tensor)); }

/* Beside a sparse operand, a dense tensor of no axes is a scalar, and so is part of the fill. */
static bool acts_as_scalar(const draw *d, const operand *x) {
  bool has_sparse = false;
  for (int k = 0; k < d->count; k++) {
    has_sparse = has_sparse || is_sparse(d->operands[k].tensor);
  }
  return x->shape.order == 0 && has_sparse && !is_sparse(x->tensor);
}

/* With `at` NULL, where no operand stores an entry. */
static double model_value(const draw *d, const int64_t *at) {
  double value = 0;
  for (int k = 0; k < d->count; k++) {
    static const int64_t origin[SPW_MAX_ORDER];
    const operand *x = &d->operands[k];
    const entry *shown = at != NULL             ? shown_entry(x, at)
                         : acts_as_scalar(d, x) ? shown_entry(x, origin)
                                                : NULL;
    const double own = shown != NULL ? shown->value : x->fill;
    value = k == 0 ? own : apply(d->op, value, own);
  }
  return value;
}

/* ---- Drawing -------------------------------------------------------------------------------- */

/* At times one axis takes most of the cells, so that there are long lines, or many. */
static void draw_shape(draw *d) {
  static const int orders[] = {0, 1, 2, 2, 3, 3, 3, 3, 3, 4, 4, 4, 5, 5, 6, 7, 8};
  const int order = d->shape.order = orders[below(d, SPW_COUNT_OF(orders))];
  const int64_t first = below(d, order);
  int64_t room = chance(d, 0.3) ? 60 : MOST_CELLS;
  for (int k = 0; k < order; k++) {
    const double share = k == 0 && chance(d, 0.3) ? 0.8 : 1.0 / (order - k);
    const int64_t most = spw_clamp(llround(pow((double)room, share)), 1, LONGEST_SIDE);
    const int64_t side = chance(d, 0.6) ? most : 1 + below(d, most);
    d->shape.sides[(first + k) % order] = chance(d, 0.005) ? 0 : side;
    room /= side;
  }
}

static void draw_list(draw *d, int64_t side, bool rises, selection *taken) {
  const int64_t count = taken->count;
  const int64_t gap =
      chance(d, 0.5) ? side / spw_max(count, 1) : spw_min(side / spw_max(count, 1), 3);
  for (int64_t k = 0; k < count; k++) {
    taken->places[k] = rises ? k * gap + below(d, gap) : below(d, count * gap);
  }
  taken->index = spw_list(taken->places, count);
}

static void draw_slice(draw *d, int64_t side, bool rises, selection *taken) {
  const int64_t count = taken->count, gaps = spw_max(count - 1, 0);
  const int64_t widest = (side - 1) / spw_max(gaps, 1);
  const int64_t step =
      chance(d, 0.6) ? 1 : 1 + below(d, chance(d, 0.5) ? widest : spw_min(widest, 4));
  const int64_t lowest = below(d, side - gaps * step);
  for (int64_t k = 0; k < count; k++) {
    taken->places[k] = lowest + (rises ? k : gaps - k) * step;
  }
  const int64_t beyond = rises ? lowest + gaps * step + 1 : lowest > 0 ? lowest - 1 : SPW_NONE;
  taken->index = taken->result_axis < 0 ? spw_at(lowest)
                 : count == 0           ? spw_range(lowest, lowest)
                                        : spw_slice(taken->places[0], beyond, rises ? step : -step);
}

/* Most windows keep the order of the entries, since only those are read in place. */
static void draw_window(draw *d, operand *x) {
  const bool reorders = chance(d, 0.2), has_lists = chance(d, 0.35);
  int order = 0;
  for (int axis = 0, spare = SPW_MAX_ORDER - d->shape.order; axis <= d->shape.order; axis++) {
    if (spare > 0 && chance(d, 0.1)) {
      x->axes[order++].result_axis = -1;
      spare--;
    }
    if (axis < d->shape.order) {
      x->axes[order++].result_axis = axis;
    }
  }
  x->shape.order = order;
  x->can_be_updated = !has_lists;
  if (reorders && order > 1 && chance(d, 0.5)) {
    selection *a = &x->axes[below(d, order)], *b = &x->axes[below(d, order)];
    const int held = a->result_axis;
    a->result_axis = b->result_axis;
    b->result_axis = held;
    x->can_be_updated = false;
  }
  for (int axis = 0; axis < order; axis++) {
    selection *taken = &x->axes[axis];
    taken->count = taken->result_axis < 0 ? 1 : d->shape.sides[taken->result_axis];
    const int64_t bits = spw_min(d->spare_bits / order, SPW_MAX_SIDE_BITS - 12);
    const int64_t margin = chance(d, 0.15)   ? 0
                           : chance(d, 0.15) ? 2
                                             : below(d, (taken->count + 1) << bits);
    const int64_t side = x->shape.sides[axis] = spw_max(taken->count + margin, 1);
    const bool is_list = has_lists && taken->result_axis >= 0 && chance(d, 0.5);
    (is_list ? draw_list : draw_slice)(d, side, !reorders || chance(d, 0.6), taken);
  }
}

/* Most entries lie in the window. The others miss it on one axis, and often only just. */
static void draw_entries(draw *d, operand *x) {
  static const double densities[] = {0, 0.02, 0.2, 0.5, 0.5, 2};
  const int64_t cells = spw_shape_cells(&d->shape);
  x->count = (int64_t)ceil((double)cells * densities[below(d, SPW_COUNT_OF(densities))]);
  x->count = spw_min(x->count, SPW_COUNT_OF(x->entries));
  for (entry *made = x->entries; made < x->entries + x->count; made++) {
    *made = (entry){.value = (double)(below(d, 7) - 3)};
    const int64_t stray = chance(d, 0.3) ? below(d, x->shape.order) : -1;
    for (int axis = 0; axis < x->shape.order; axis++) {
      const int64_t side = x->shape.sides[axis];
      const int64_t place = x->axes[axis].places[below(d, x->axes[axis].count)];
      made->at[axis] = axis != stray    ? place
                       : chance(d, 0.3) ? below(d, side)
                                        : spw_clamp(place + 2 * below(d, 2) - 1, 0, side - 1);
    }
  }
}

static spw_format draw_format(draw *d, const spw_shape *shape) {
  if (spw_shape_cells(shape) > 10 * MOST_CELLS || chance(d, 0.75)) {
    return SPW_FORMAT_PACKED;
  }
  return shape->order == 2 ? SPW_FORMAT_CSR + below(d, 3) : SPW_FORMAT_DENSE;
}

static void draw_operand(draw *d, spw_context *context, operand *x) {
  static int64_t indices[SPW_MAX_ORDER][2 * MOST_CELLS];
  static spw_value values[2 * MOST_CELLS];
  spw_layout fitting;
  do {
    draw_window(d, x);
  } while (spw_layout_for(SPW_FORMAT_PACKED, d->type, &x->shape, &fitting) != SPW_OK);
  draw_entries(d, x);
  const spw_format format = draw_format(d, &x->shape);
  x->fill = format != SPW_FORMAT_DENSE && chance(d, 0.15) ? 2 : 0;
  spw_coordinates list = {d->type, x->shape,         x->count,
                          64,      .values = values, .fill = test_value(d->type, x->fill, 0)};
  const size_t size = spw_type_size(d->type);
  for (int64_t k = 0; k < x->count; k++) {
    for (int axis = 0; axis < x->shape.order; axis++) {
      list.indices[axis] = indices[axis];
      indices[axis][k] = x->entries[k].at[axis];
    }
    const spw_value value = test_value(d->type, x->entries[k].value, 0);
    memcpy((char *)values + k * size, &value, size);
  }
  ASSERT_OK(spw_tensor_from_coordinates(context, &list, format, &x->tensor));
  sum_repeats(x);
}

/* One axis at a time and from the last, so that lists cross and integers renumber nothing. */
static spw_expr *window_of(const operand *x) {
  spw_expr *expr = NULL, *made = NULL;
  ASSERT_OK(spw_expr_view((spw_view){.tensor = x->tensor}, &expr));
  for (int axis = x->shape.order - 1; axis >= 0; axis--, expr = made) {
    spw_index indices[SPW_MAX_ORDER] = {0};
    indices[axis] = x->axes[axis].index;
    ASSERT_OK(spw_expr_index(expr, indices, (size_t)axis + 1, &made));
    spw_expr_free(expr);
  }
  int permutation[SPW_MAX_ORDER], shown = 0;
  for (int axis = 0; axis < x->shape.order; axis++) {
    if (x->axes[axis].result_axis >= 0) {
      permutation[x->axes[axis].result_axis] = shown++;
    }
  }
  ASSERT_OK(spw_expr_permute(expr, permutation, (size_t)shown, &made));
  spw_expr_free(expr);
  return made;
}

static spw_expr *expression_of(const draw *d) {
  spw_expr *expr = window_of(&d->operands[0]);
  for (int k = 1; k < d->count; k++) {
    spw_expr *pair[] = {expr, window_of(&d->operands[k])};
    ASSERT_OK(spw_expr_apply(ops[d->op], pair, 2, &expr));
    spw_expr_free(pair[0]);
    spw_expr_free(pair[1]);
  }
  return expr;
}

/* ---- Checks --------------------------------------------------------------------------------- */

/* Returns whether the cell is stored. */
static bool check_cell(const spw_tensor *tensor, const int64_t *at, double value) {
  const spw_type type = spw_tensor_layout(tensor)->type;
  bool is_stored = false;
  const spw_value got = test_cell(tensor, at, &is_stored), wanted = test_value(type, value, 0);
  CHECK(spw_values_equal(type, &got, &wanted), "a cell is %s, not %g", test_show(type, &got).text,
        value);
  return is_stored;
}

/* After an op, what differs from the fill is stored. A plain window keeps its source's pattern. */
static void check_result(const draw *d, spw_tensor *result, bool with_pattern) {
  const spw_shape shape = spw_tensor_shape(result);
  CHECK(spw_shapes_equal(&shape, &d->shape), "the shape is %s", spw_shape_format(&shape).text);
  test_assert_canonical(result);
  const bool keeps_pattern = d->count == 1 && is_sparse(d->operands[0].tensor);
  int64_t at[SPW_MAX_ORDER] = {0};
  for (int64_t k = 0; k < spw_shape_cells(&shape); k++, test_next_cell(&shape, at)) {
    const double value = model_value(d, at);
    const bool is_stored = check_cell(result, at, value);
    CHECK(!with_pattern || !is_sparse(result) ||
              is_stored == (keeps_pattern ? shown_entry(d->operands, at) != NULL
                                          : value != model_value(d, NULL)),
          "cell %" PRId64 " is %s", k, is_stored ? "stored" : "not stored");
  }
}

static void double_values(draw *d, operand *x) {
  const spw_layout *layout = spw_tensor_layout(x->tensor);
  for (int64_t k = 0; k < layout->entries; k++) {
    if (d->type == SPW_TYPE_I32) {
      ((int32_t *)layout->values)[k] *= 2;
    } else if (d->type == SPW_TYPE_F32) {
      ((float *)layout->values)[k] *= 2;
    } else {
      ((double *)layout->values)[d->type == SPW_TYPE_C128 ? 2 * k : k] *= 2;
    }
  }
  for (int64_t k = 0; k < x->count; k++) {
    x->entries[k].value *= 2;
  }
}

static void check_plans(draw *d, spw_context *const contexts[2], spw_expr *expr,
                        spw_format format) {
  spw_plan *plans[2];
  for (int k = 0; k < 2; k++) {
    ASSERT_OK(spw_plan_create(contexts[k], expr, format, &plans[k]));
  }
  double_values(d, &d->operands[below(d, d->count)]);
  for (int k = 0; k < 2; k++) {
    ASSERT_OK(spw_plan_compute(plans[k]));
  }
  test_assert_same(spw_plan_result(plans[0]), spw_plan_result(plans[1]));
  check_result(d, spw_plan_result(plans[0]), false);
  spw_plan_free(plans[0]);
  spw_plan_free(plans[1]);
}

/* The first operand's window takes the expression, which reads that window too. */
static void check_update(const draw *d, spw_context *context, spw_expr *expr, bool adds) {
  static bool is_inside[2 * MOST_CELLS];
  const operand *x = &d->operands[0];
  spw_index indices[SPW_MAX_ORDER];
  for (int axis = 0; axis < x->shape.order; axis++) {
    indices[axis] = x->axes[axis].index;
  }
  spw_tensor *target = NULL;
  ASSERT_OK(spw_tensor_share(x->tensor, &target));
  ASSERT_OK(
      spw_update_at(context, target, indices, (size_t)x->shape.order, adds ? "add" : NULL, expr));
  test_assert_canonical(target);
  memset(is_inside, 0, sizeof is_inside);
  int64_t at[SPW_MAX_ORDER] = {0}, stored = 0;
  for (int64_t k = 0; k < spw_shape_cells(&d->shape); k++, test_next_cell(&d->shape, at)) {
    const entry *old = shown_entry(x, at);
    const double value = model_value(d, at) + (!adds ? 0 : old != NULL ? old->value : x->fill);
    const entry cell = source_cell(x, at);
    check_cell(target, cell.at, value);
    stored += value != x->fill;
    if (old != NULL) {
      is_inside[old - x->entries] = true;
    }
  }
  for (int64_t k = 0; k < x->count; k++) {
    stored += !is_inside[k] && check_cell(target, x->entries[k].at, x->entries[k].value);
  }
  CHECK(!is_sparse(target) || spw_tensor_describe(target).entries == stored,
        "the target does not store %" PRId64 " entries", stored);
  spw_tensor_free(target);
}

/* A bit for the way that a packed tensor stores its lines, and for its index width. */
static unsigned kind_of(const spw_layout *layout) {
  const int lines = layout->line_numbers == NULL             ? 0
                    : spw_count_long_outer_axes(layout) <= 1 ? 1
                                                             : 2;
  return layout->format == SPW_FORMAT_PACKED ? 1U << (2 * lines + (layout->index_bits == 64)) : 0;
}

enum { ALL_KINDS = (1 << 6) - 1 };

/* Returns the kinds of its operands. */
static unsigned check_draw(draw *d, spw_context *const contexts[2], uint64_t seed) {
  static const spw_type types[] = {SPW_TYPE_F64, SPW_TYPE_F64, SPW_TYPE_F32, SPW_TYPE_I32,
                                   SPW_TYPE_C128};
  static const int spare_bits[] = {0, 0, 0, 8, 16, 30, 60, 90};
  d->random.state = seed;
  draw_shape(d);
  d->type = types[below(d, SPW_COUNT_OF(types))];
  d->spare_bits = spare_bits[below(d, SPW_COUNT_OF(spare_bits))];
  d->op = (int)below(d, SPW_COUNT_OF(ops));
  d->count = chance(d, 0.5) ? 2 : 1 + (int)below(d, MAX_OPERANDS);
  contexts[0]->narrow_limit = contexts[1]->narrow_limit = chance(d, 0.15) ? 10 : INT32_MAX;
  test_set_note("seed %" PRIu64 ": %s", seed, spw_shape_format(&d->shape).text);
  unsigned kinds = 0;
  for (operand *x = d->operands; x < d->operands + d->count; x++) {
    draw_operand(d, contexts[0], x);
    kinds |= kind_of(spw_tensor_layout(x->tensor));
  }
  const spw_format format = chance(d, 0.5) ? SPW_FORMAT_AUTO : draw_format(d, &d->shape);
  spw_expr *expr = expression_of(d);
  spw_tensor *results[2];
  for (int k = 0; k < 2; k++) {
    ASSERT_OK(spw_compute(contexts[k], expr, format, &results[k]));
  }
  test_assert_same(results[0], results[1]);
  check_result(d, results[0], true);
  kinds |= kind_of(spw_tensor_layout(results[0]));
  check_plans(d, contexts, expr, format);
  if (d->operands[0].can_be_updated) {
    check_update(d, contexts[chance(d, 0.2)], expr, chance(d, 0.5));
  }
  spw_tensor_free(results[0]);
  spw_tensor_free(results[1]);
  spw_expr_free(expr);
  for (int k = 0; k < d->count; k++) {
    spw_tensor_free(d->operands[k].tensor);
  }
  return kinds;
}

static void check_variant(spw_isa isa, int threads) {
  static const int64_t block_sizes[] = {1, 7, 64, 500, 4096};
  static draw d;
  spw_context *const contexts[] = {test_cpu_context(isa, threads, 1),
                                   test_context(SPW_BACKEND_REFERENCE)};
  test_crowd_threads(threads);
  const uint64_t first = (uint64_t)(10 * isa + threads) * 1000000000;
  unsigned kinds = 0;
  for (int64_t k = 0; k < DRAWS * test_effort(); k++) {
    test_scale(contexts[0], block_sizes[k % SPW_COUNT_OF(block_sizes)]);
    kinds |= check_draw(&d, contexts, first + k);
  }
  CHECK(kinds == ALL_KINDS, "the draws met only the layouts %#x", kinds);
  spw_context_free(contexts[0]);
  spw_context_free(contexts[1]);
}

#define VARIANT_TESTS(name, isa)                                                                   \
  Test(tensor_model, name##_1_thread) { check_variant(isa, 1); }                                   \
  Test(tensor_model, name##_3_threads) { check_variant(isa, 3); }

VARIANT_TESTS(portable, SPW_ISA_PORTABLE)
VARIANT_TESTS(avx2, SPW_ISA_AVX2)
VARIANT_TESTS(avx512, SPW_ISA_AVX512)
