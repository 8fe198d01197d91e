/* The OpenCL merge against the reference engine, with blocks so small that small inputs take every
 * path. Each expression costs a program build, so each is tried on many shapes and windows. */
#include "formats/tensor.h"
#include "src/opencl/native.h"
#include "tests/opencl/small_blocks.h"
#include "tests/support/support.h"

#include <stdlib.h>

/* Everything is kept twice, for these two. */
enum { DEVICE, REFERENCE, SIDES };

static spw_context *contexts[SIDES];
static test_random draws;
static int operand_count;
static spw_tensor *operands[SIDES][SPW_MAX_VIEWS];
static spw_index windows[SPW_MAX_VIEWS][2];

static void open_contexts(void) {
  contexts[DEVICE] = test_context(SPW_BACKEND_OPENCL);
  contexts[REFERENCE] = test_context(SPW_BACKEND_REFERENCE);
  draws = (test_random){1};
}

/* Forces one of the two ways in which blocks learn their positions. */
static void use_look_back(bool looks_back) {
  contexts[DEVICE]->device->traits.started_groups_progress = looks_back;
}

static void drop_operands(void) {
  for (; operand_count > 0; operand_count--) {
    spw_tensor_free(operands[DEVICE][operand_count - 1]);
    spw_tensor_free(operands[REFERENCE][operand_count - 1]);
  }
  test_free_borrowed();
}

static void close_contexts(void) {
  drop_operands();
  spw_context_free(contexts[DEVICE]);
  spw_context_free(contexts[REFERENCE]);
}

static void add_tensor(spw_tensor *host, spw_index rows, spw_index columns) {
  operands[REFERENCE][operand_count] = host;
  ASSERT_OK(spw_tensor_upload(contexts[DEVICE], host, &operands[DEVICE][operand_count]));
  windows[operand_count][0] = rows;
  windows[operand_count++][1] = columns;
}

static void add_random(test_matrix matrix, spw_index rows, spw_index columns) {
  matrix.format = SPW_FORMAT_CSR;
  add_tensor(test_random_tensor(&draws, contexts[REFERENCE], matrix), rows, columns);
}

static test_matrix doubles(int64_t rows, int64_t columns, double density) {
  return (test_matrix){.type = SPW_TYPE_F64, .rows = rows, .columns = columns, .density = density};
}

/* Applies the ops of `symbols` in turn, and round again, to one more operand each. */
static spw_expr *fold(int side, const char *symbols) {
  spw_expr *folded = NULL;
  for (int j = 0; j < operand_count; j++) {
    spw_expr *pair[] = {folded, NULL};
    ASSERT_OK(spw_expr_view((spw_view){operands[side][j], windows[j][0], windows[j][1]}, &pair[1]));
    if (j == 0) {
      folded = pair[1];
      continue;
    }
    const char symbol[] = {symbols[(size_t)(j - 1) % strlen(symbols)], '\0'};
    ASSERT_OK(spw_expr_apply(symbol[0] == '^' ? "power" : symbol, pair, 2, &folded));
    spw_expr_free(pair[0]);
    spw_expr_free(pair[1]);
  }
  return folded;
}

static void compare(spw_tensor *got, spw_tensor *wanted) {
  test_assert_same(got, wanted);
  const int bits = spw_tensor_arrays(got).index_bits;
  CHECK(bits == spw_tensor_arrays(wanted).index_bits, "the indices have %d bits", bits);
}

static void compare_plan(const spw_plan *plan, spw_expr *expected) {
  spw_plan *wanted = NULL;
  ASSERT_OK(spw_plan_create(contexts[REFERENCE], expected, SPW_FORMAT_CSR, &wanted));
  compare(spw_plan_result(plan), spw_plan_result(wanted));
  spw_plan_free(wanted);
}

static void assert_tight(spw_tensor *result) {
  const spw_layout *arrays = spw_tensor_layout(result);
  const spw_buffer *indices = arrays->indices, *values = arrays->values;
  const int64_t held = indices->capacity + values->capacity;
  const int64_t own =
      arrays->entries * (arrays->index_bits / 8 + (int64_t)spw_type_size(arrays->type));
  CHECK(held <= own + own / 4 + (64 << 10), "%lld bytes hold %lld", (long long)held,
        (long long)own);
}

/* Returns how many entries the result stores. */
static int64_t check(const char *symbols) {
  spw_expr *exprs[] = {fold(DEVICE, symbols), fold(REFERENCE, symbols)};
  spw_tensor *got = NULL, *wanted = NULL;
  ASSERT_OK(spw_compute(contexts[DEVICE], exprs[DEVICE], SPW_FORMAT_CSR, &got));
  ASSERT_OK(spw_compute(contexts[REFERENCE], exprs[REFERENCE], SPW_FORMAT_CSR, &wanted));
  compare(got, wanted);
  spw_tensor_free(wanted);
  assert_tight(got);
  const int64_t entries = spw_tensor_arrays(got).entries;
  spw_tensor_free(got);
  spw_expr_free(exprs[DEVICE]);
  spw_expr_free(exprs[REFERENCE]);
  return entries;
}

static void send_values(int operand) {
  const spw_arrays host = spw_tensor_arrays(operands[REFERENCE][operand]);
  ASSERT_OK(spw_buffer_write(spw_tensor_layout(operands[DEVICE][operand])->values, 0,
                             host.entries * (int64_t)spw_type_size(host.type), host.values));
}

static void redraw_values(double special) {
  for (int j = 0; j < operand_count; j++) {
    const spw_arrays host = spw_tensor_arrays(operands[REFERENCE][j]);
    const size_t size = spw_type_size(host.type);
    for (int64_t k = 0; k < host.entries; k++) {
      const spw_value value = test_random_value(&draws, host.type, special);
      memcpy((char *)host.values + (size_t)k * size, &value, size);
    }
    send_values(j);
  }
}

/* A plan, through finite values, then others with NaN and infinities, then finite ones again.
 * Returns whether the first of these were refilled in place. */
static bool check_plan(const char *symbols) {
  spw_expr *exprs[] = {fold(DEVICE, symbols), fold(REFERENCE, symbols)};
  spw_plan *plan = NULL;
  ASSERT_OK(spw_plan_create(contexts[DEVICE], exprs[DEVICE], SPW_FORMAT_CSR, &plan));
  compare_plan(plan, exprs[REFERENCE]);
  spw_tensor *first = NULL;
  ASSERT_OK(spw_tensor_share(spw_plan_result(plan), &first));
  bool refilled = false;
  for (int round = 0; round < 3; round++) {
    redraw_values(round == 1 ? 0.05 : 0);
    ASSERT_OK(spw_plan_compute(plan));
    compare_plan(plan, exprs[REFERENCE]);
    refilled |= round == 0 && spw_tensor_layout(first) == spw_tensor_layout(spw_plan_result(plan));
  }
  spw_tensor_free(first);
  spw_plan_free(plan);
  spw_expr_free(exprs[DEVICE]);
  spw_expr_free(exprs[REFERENCE]);
  return refilled;
}

/* ---- Random windows ------------------------------------------------------------------------- */

typedef struct family {
  const char *symbols;
  int operands;
  spw_type types[3]; /* in turn */
  int index_bits[3];
  bool planned;
} family;

/* With a stepped slice and a mask in each draw, all draws need the same program. */
static spw_index draw_columns(int operand, int64_t length, int64_t count) {
  for (;;) {
    const spw_index index = test_random_index(&draws, length, count);
    const bool is_stepped = index.kind == SPW_INDEX_SLICE && index.step != 1;
    if (operand == 0   ? is_stepped
        : operand == 1 ? index.kind == SPW_INDEX_MASK
                       : index.kind != SPW_INDEX_LIST) {
      return index;
    }
  }
}

static void check_family(family kind, int draw_count) {
  static const double densities[] = {0.002, 0.03, 0.3, 0.95};
  const char *more = getenv("SPWIN_DRAWS");
  for (int draw = 0; draw < (more != NULL ? strtol(more, NULL, 10) : draw_count); draw++) {
    test_set_note("draw %d of %d operands with %s", draw, kind.operands, kind.symbols);
    const int64_t rows = 1 + test_below(&draws, draw % 2 == 0 ? 6 : 150);
    const int64_t columns = 8 + test_below(&draws, draw % 2 == 0 ? 700 : 30);
    for (int j = 0; j < kind.operands; j++) {
      const test_matrix matrix = {.type = kind.types[j % 3],
                                  .rows = rows + test_below(&draws, rows),
                                  .columns = columns + 4 + test_below(&draws, 3 * columns),
                                  .density = densities[test_below(&draws, 4)],
                                  .special = kind.planned ? 0 : 0.02,
                                  .uneven = test_chance(&draws, 0.4),
                                  .index_bits = kind.index_bits[j % 3]};
      add_random(matrix, test_random_index(&draws, matrix.rows, rows),
                 draw_columns(j, matrix.columns, columns));
    }
    if (kind.planned) {
      CHECK(check_plan(kind.symbols), "the plan was assembled again for finite values");
    } else {
      check(kind.symbols);
    }
    drop_operands();
  }
}

#define F64 SPW_TYPE_F64

/* This suite also runs on the simulator, which finds races and stray accesses. */
TestSuite(merge_kernels, .init = open_contexts, .fini = close_contexts);

Test(merge_kernels, sums_and_their_plans) {
  use_small_blocks(contexts[DEVICE]);
  use_look_back(true);
  check_family((family){"+", 2, {F64, F64}, {32, 32}, .planned = true}, 6);
}

Test(merge_kernels, products_of_mixed_types_and_index_widths_and_their_plans) {
  use_small_blocks(contexts[DEVICE]);
  use_look_back(false);
  check_family((family){"+*", 3, {SPW_TYPE_F32, SPW_TYPE_I32, F64}, {32, 64, 32}, .planned = true},
               6);
}

/* Two operands of one pattern, whose sum is zero at this share of the entries. */
static void add_cancelling(test_matrix matrix, double share) {
  matrix.format = SPW_FORMAT_CSR;
  spw_tensor *pair[] = {test_random_tensor(&draws, contexts[REFERENCE], matrix), NULL};
  const spw_arrays first = spw_tensor_arrays(pair[0]);
  ASSERT_OK(spw_tensor_copy(contexts[REFERENCE], &first, &pair[1]));
  double *a = first.values, *b = spw_tensor_arrays(pair[1]).values;
  for (int64_t k = 0; k < first.entries; k++) {
    a[k] = (double)(k + 1);
    b[k] = test_chance(&draws, share) ? -a[k] : 0.5;
  }
  add_tensor(pair[0], spw_all(), spw_all());
  add_tensor(pair[1], spw_all(), spw_all());
}

/* With look-back a sum starts without the filter, and must notice that it needs one. */
Test(merge_kernels, entries_that_equal_the_fill_are_dropped) {
  static const double shares[] = {0, 0.002, 0.5, 1};
  use_small_blocks(contexts[DEVICE]);
  for (size_t i = 0; i < 2 * SPW_COUNT_OF(shares); i++) {
    const double share = shares[i / 2];
    test_set_note("a share of %g, %s look-back", share, i % 2 == 0 ? "with" : "without");
    use_look_back(i % 2 == 0);
    add_cancelling(i / 2 % 2 == 0 ? doubles(70, 50, 0.3) : doubles(2, 1200, 0.5), share);
    const int64_t stored = spw_tensor_arrays(operands[DEVICE][0]).entries;
    const int64_t left = check("+");
    CHECK(share == 0 ? left == stored : share == 1 ? left == 0 : left <= stored, "%d", (int)left);
    drop_operands();
  }
}

/* Equally many entries suggest one pattern. These differ in an index or in an offset. */
Test(merge_kernels, patterns_that_only_seem_alike_are_merged) {
  use_small_blocks(contexts[DEVICE]);
  static const char *const others[] = {"(3,4) 1 2 . .; . . 3 .; . . . .",
                                       "(3,4) 1 2 . .; . . . .; . . . 3",
                                       "(3,4) 1 . . .; . 2 . 3; . . . ."};
  for (size_t i = 0; i < SPW_COUNT_OF(others); i++) {
    const char *const texts[] = {"(3,4) 5 6 . .; . . . 7; . . . .", others[i]};
    for (int j = 0; j < 2; j++) {
      add_tensor(test_tensor(contexts[REFERENCE], SPW_FORMAT_CSR, F64, texts[j]), spw_all(),
                 spw_all());
      operands[DEVICE][j]->revision->storage->sketch.size = 0; /* as for a computed operand */
    }
    cr_assert_gt(check("+"), 3);
    drop_operands();
  }
}

/* On a GPU these match, and do not merge. Where values are not finite, that must be noticed. */
Test(merge_kernels, products_of_whole_lines) {
  use_small_blocks(contexts[DEVICE]);
  const test_matrix matrices[] = {doubles(50, 60, 0.08), doubles(2, 400, 0.9),
                                  doubles(12, 9000, 0.002)};
  for (size_t i = 0; i < 2 * SPW_COUNT_OF(matrices); i++) {
    test_set_note("draw %d", (int)i);
    test_matrix matrix = matrices[i / 2];
    matrix.special = i % 2 == 0 ? 0 : 0.01;
    add_random(matrix, spw_range(1, SPW_NONE), spw_range(2, SPW_NONE));
    matrix.uneven = i >= 4;
    add_random(matrix, spw_range(0, -1), spw_range(0, -2));
    check("*");
    drop_operands();
  }
}

/* The list has `count` items, of which so many are `distinct`. */
static void check_shuffled(test_matrix matrix, spw_index rows, int64_t count, int64_t distinct) {
  enum { MOST = 1000, PRIME = 37 };
  int64_t list[MOST];
  for (int64_t k = 0; k < count; k++) {
    list[k] = k % distinct * PRIME % matrix.columns;
  }
  test_set_note("%d items, %d distinct", (int)count, (int)distinct);
  add_random(matrix, rows, spw_list(list, count));
  check("");
  drop_operands();
}

Test(merge_kernels, blocks_sort_the_lines_of_shuffled_lists) {
  use_small_blocks(contexts[DEVICE]);
  check_shuffled(doubles(15, 1000, 0.02), spw_slice(SPW_NONE, SPW_NONE, -1), 1000, 1000);
  check_shuffled(doubles(12, 1000, 0.03), spw_all(), 900, 400);
}

TestSuite(merge, .init = open_contexts, .fini = close_contexts);

Test(merge, many_sums_and_their_plans) {
  use_small_blocks(contexts[DEVICE]);
  check_family((family){"+", 2, {F64, F64}, {32, 32}, .planned = true}, 150);
}

Test(merge, many_products_with_wide_indices_and_their_plans) {
  use_small_blocks(contexts[DEVICE]);
  check_family(
      (family){"*-", 3, {SPW_TYPE_C128, SPW_TYPE_BOOL, F64}, {64, 64, 64}, .planned = true}, 100);
}

Test(merge, many_products_and_their_plans_without_look_back) {
  use_small_blocks(contexts[DEVICE]);
  use_look_back(false);
  check_family((family){"*", 2, {F64, F64}, {32, 32}, .planned = true}, 60);
  check_family((family){"*", 2, {F64, F64}, {32, 32}, .planned = false}, 60);
}

Test(merge, many_results_that_drop_entries) {
  use_small_blocks(contexts[DEVICE]);
  check_family((family){"-", 2, {SPW_TYPE_I32, SPW_TYPE_I32}, {32, 32}, .planned = false}, 100);
  check_family((family){"+", 2, {F64, F64}, {32, 32}, .planned = false}, 100);
}

Test(merge, the_most_operands) {
  use_small_blocks(contexts[DEVICE]);
  check_family((family){"+-+*", SPW_MAX_VIEWS, {F64, F64, F64}, {32, 32, 32}, .planned = false},
               10);
}

Test(merge, lists_that_are_unsorted_and_repeat) {
  use_small_blocks(contexts[DEVICE]);
  static const int64_t lists[][7] = {
      {5, 0, 299, 5, 5, 17, 3}, {8, 8, 8, 8, 8, 8, 8}, {299, 200, 100, 50, 2, 1, 0}};
  for (size_t i = 0; i < SPW_COUNT_OF(lists); i++) {
    add_random(doubles(300, 300, 0.4), spw_list(lists[0], 7), spw_list(lists[i], 7));
    add_random(doubles(7, 7, 0.4), spw_all(), spw_all());
    check("+");
    drop_operands();
  }
}

/* Lines are too long for a block, or are so once items repeat, or one item has too many repeats. */
Test(merge, shuffled_lists_that_blocks_cannot_sort) {
  use_small_blocks(contexts[DEVICE]);
  check_shuffled(doubles(3, 1000, 0.9), spw_all(), 900, 900);
  check_shuffled(doubles(30, 100, 0.4), spw_all(), 1000, 40);
  check_shuffled(doubles(20, 1000, 0.1), spw_all(), 99, 3);
}

/* ---- Shapes --------------------------------------------------------------------------------- */

static void check_sum(test_matrix matrix, spw_index rows, spw_index columns) {
  test_set_note("%lld x %lld", (long long)matrix.rows, (long long)matrix.columns);
  add_random(matrix, rows, columns);
  add_random(matrix, rows, columns);
  check("+");
  drop_operands();
}

Test(merge, extreme_shapes_with_the_devices_own_parameters) {
  check_sum(doubles(1, 2000000, 0.5), spw_all(), spw_range(1, -1));
  check_sum(doubles(1000000, 4, 0.25), spw_range(1, -1), spw_all());
  check_sum(doubles(500, 500, 0), spw_all(), spw_all());
  check_sum(doubles(1, 1, 1), spw_all(), spw_all());
  check_sum(doubles(2000, 2000, 0.01), spw_range(250, 750), spw_range(250, 750));
}

Test(merge, windows_of_billions_of_columns) {
  use_small_blocks(contexts[DEVICE]);
  const int64_t widths[] = {INT64_C(3000000000), INT64_C(1) << 60};
  for (size_t i = 0; i < SPW_COUNT_OF(widths); i++) {
    for (int64_t per_row = 1; per_row <= 2000; per_row *= 2000) {
      const test_matrix matrix = doubles(9, widths[i], (double)per_row / (double)widths[i]);
      check_sum(matrix, spw_all(), spw_slice(SPW_NONE, SPW_NONE, -1));
      check_sum(matrix, spw_all(), spw_slice(100, -100, 3));
    }
  }
}

/* Cuts must then fall between entries that the window hides. */
Test(merge, long_gaps_between_the_places_shown) {
  use_small_blocks(contexts[DEVICE]);
  check_sum(doubles(3, 50000, 0.9), spw_all(), spw_slice(7, SPW_NONE, 9001));
  check_sum(doubles(3, 50000, 0.9), spw_all(), spw_slice(SPW_NONE, SPW_NONE, -9001));
}

/* The offsets then place the cuts. The lines left out make the last blocks empty. */
Test(merge_kernels, cuts_in_windows_that_read_nearly_all_entries) {
  use_small_blocks(contexts[DEVICE]);
  for (int64_t margin = 0; margin < 2; margin++) {
    use_look_back(margin == 0);
    check_sum(doubles(18, 600, 0.7), spw_range(margin, 18 - margin), spw_range(margin, -3));
  }
}

/* ---- Guesses that turn out wrong ------------------------------------------------------------ */

/* The matrix, with empty columns after it that make it `scale` times as wide. */
static spw_tensor *widened(test_matrix matrix, int64_t scale) {
  matrix.format = SPW_FORMAT_CSR;
  spw_tensor *narrow = test_random_tensor(&draws, contexts[REFERENCE], matrix);
  spw_arrays arrays = spw_tensor_arrays(narrow);
  arrays.columns *= scale;
  spw_tensor *tensor = NULL;
  ASSERT_OK(spw_tensor_copy(contexts[REFERENCE], &arrays, &tensor));
  spw_tensor_free(narrow);
  return tensor;
}

Test(merge, a_window_with_far_more_or_fewer_entries_than_expected) {
  static const int64_t firsts[] = {0, 990, 1000}; /* twice as many, a fiftieth, and none */
  for (size_t i = 0; i < SPW_COUNT_OF(firsts); i++) {
    const int64_t first = firsts[i];
    for (int j = 0; j < 2; j++) {
      add_tensor(widened(doubles(2000, 1000, 0.1), 2), spw_all(), spw_range(first, first + 1000));
    }
    check("+");
    drop_operands();
  }
}

/* Results that fill none, a few, a part and all of the room guessed for them. */
Test(merge, a_result_holds_little_more_than_its_entries) {
  static const double shares[] = {1, 0.99, 0.5, 0.25, 0};
  for (size_t i = 0; i < SPW_COUNT_OF(shares); i++) {
    add_cancelling(doubles(1000, 1000, 0.06), shares[i]);
    check("+");
    drop_operands();
  }
  add_random(doubles(1000, 1000, 0.03), spw_all(), spw_all());
  add_random(doubles(1000, 1000, 0.03), spw_all(), spw_all());
  cr_assert_gt(check("*"), 0);
  cr_assert_gt(check("+"), 0);
}

/* Its operands are so large that a sample of the blocks is counted first. */
Test(merge, a_large_product_gets_the_room_that_it_needs) {
  add_random(doubles(1700, 2400, 0.7), spw_all(), spw_all());
  add_random(doubles(1700, 2400, 0.7), spw_all(), spw_all());
  check("*");
}

/* Two draws of a density share about that much of their entries. */
Test(merge, sketches_tell_how_much_patterns_overlap) {
  static const double densities[] = {0.03, 0.5, 0.9, 1};
  for (size_t i = 0; i < SPW_COUNT_OF(densities); i++) {
    spw_sketch sketches[2];
    for (int j = 0; j < 2; j++) {
      add_random(doubles(200, 1200, densities[i]), spw_all(), spw_all());
      sketches[j] = spw_sketch_of(spw_tensor_layout(operands[REFERENCE][j]));
    }
    cr_assert_float_eq(spw_sketch_overlap(&sketches[0], &sketches[1]), densities[i], 0.1);
    cr_assert_float_eq(spw_sketch_overlap(&sketches[0], &sketches[0]), 1, 1e-12);
    cr_assert_eq(spw_sketch_overlap(&sketches[0], &(spw_sketch){0}), 0);
    check("+");
    drop_operands();
  }
}

Test(merge, the_index_width_follows_the_results_count) {
  use_small_blocks(contexts[DEVICE]);
  add_random(doubles(40, 40, 0.3), spw_all(), spw_all());
  add_random(doubles(40, 40, 0.3), spw_all(), spw_all());
  spw_expr *sum = fold(REFERENCE, "+");
  spw_tensor *result = NULL;
  ASSERT_OK(spw_compute(contexts[REFERENCE], sum, SPW_FORMAT_CSR, &result));
  const int64_t entries = spw_tensor_arrays(result).entries;
  for (int64_t limit = entries - 1; limit <= entries; limit++) {
    contexts[DEVICE]->narrow_limit = contexts[REFERENCE]->narrow_limit = limit;
    check("+");
  }
  spw_tensor_free(result);
  spw_expr_free(sum);
}

Test(merge, a_negative_integer_exponent_fails_a_run_and_a_refill) {
  use_small_blocks(contexts[DEVICE]);
  for (int j = 0; j < 2; j++) {
    add_tensor(test_tensor(contexts[REFERENCE], SPW_FORMAT_CSR, SPW_TYPE_I32, "2 . 3; . 1 ."),
               spw_all(), spw_all());
  }
  spw_expr *power = fold(DEVICE, "^");
  spw_plan *plan = NULL;
  ASSERT_OK(spw_plan_create(contexts[DEVICE], power, SPW_FORMAT_CSR, &plan));
  test_assert_values(spw_plan_result(plan), "4 1 27; 1 1 1");
  ((int32_t *)spw_tensor_arrays(operands[REFERENCE][1]).values)[2] = -1;
  send_values(1);
  spw_tensor *result = NULL;
  cr_assert_neq(spw_plan_compute(plan), SPW_OK);
  cr_assert_not_null(strstr(spw_error_message(), "negative"));
  cr_assert_neq(spw_compute(contexts[DEVICE], power, SPW_FORMAT_CSR, &result), SPW_OK);
  cr_assert_not_null(strstr(spw_error_message(), "negative"));
  spw_plan_free(plan);
  spw_expr_free(power);
}

Test(merge, dropping_zeros_keeps_what_differs) {
  use_small_blocks(contexts[DEVICE]);
  add_random(doubles(60, 900, 0.5), spw_all(), spw_all());
  spw_tensor *dropped[SIDES];
  for (int side = 0; side < SIDES; side++) {
    ASSERT_OK(spw_drop_zeros(contexts[side], operands[side][0], &dropped[side]));
  }
  test_assert_same(dropped[DEVICE], dropped[REFERENCE]);
  cr_assert_lt(spw_tensor_arrays(dropped[DEVICE]).entries,
               spw_tensor_arrays(operands[DEVICE][0]).entries);
  spw_tensor_free(dropped[DEVICE]);
  spw_tensor_free(dropped[REFERENCE]);
}

/* ---- Faults --------------------------------------------------------------------------------- */

static spw_status plan_and_refill(void *expr) {
  spw_plan *plan = NULL;
  spw_status status = spw_plan_create(contexts[DEVICE], expr, SPW_FORMAT_CSR, &plan);
  if (status == SPW_OK) {
    status = spw_plan_compute(plan);
  }
  spw_plan_free(plan);
  spw_device_trim(contexts[DEVICE]->device);
  return status;
}

static void fail_plan_in_turn(const char *symbols) {
  spw_expr *expr = fold(DEVICE, symbols);
  ASSERT_OK(plan_and_refill(expr)); /* builds the programs */
  const int64_t objects = spw_cl_live_objects();
  test_fail_each_allocation(plan_and_refill, expr);
  bool happened = true;
  for (int64_t skipped = 0; happened; skipped++) {
    spw_cl_fail_after(skipped);
    const spw_status status = plan_and_refill(expr);
    happened = !spw_cl_failure_is_armed();
    spw_cl_fail_after(-1);
    CHECK(status == SPW_OK || happened, "%s", spw_error_message());
    CHECK(spw_cl_live_objects() == objects, "failing call %d leaked", (int)skipped);
  }
  spw_expr_free(expr);
  check(symbols);
}

Test(merge, a_plan_with_cuts_and_a_list_survives_each_failure) {
  use_small_blocks(contexts[DEVICE]);
  for (int j = 0; j < 2; j++) {
    add_random(doubles(2, 3000, 0.9), spw_all(), draw_columns(j, 3000, 1000));
  }
  fail_plan_in_turn("+");
}

Test(merge, a_short_product_without_look_back_survives_each_failure) {
  use_look_back(false);
  for (int j = 0; j < 2; j++) {
    add_random(doubles(400, 400, 0.05), spw_all(), spw_all());
  }
  fail_plan_in_turn("*");
}
