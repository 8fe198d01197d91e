/* The CPU engine's paths that only some inputs take, each against the reference engine. */
#include "tests/support/support.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct contexts {
  spw_context *cpu, *reference;
} contexts;

static spw_expr *check_call(contexts with, const char *text, spw_tensor *a, spw_tensor *b) {
  const spw_binding bindings[] = {{"A", a}, {"B", b}};
  spw_expr *expr = NULL;
  spw_tensor *got = NULL, *wanted = NULL;
  ASSERT_OK(spw_expr_parse(text, bindings, 2, &expr));
  ASSERT_OK(spw_compute(with.reference, expr, SPW_FORMAT_AUTO, &wanted));
  ASSERT_OK(spw_compute(with.cpu, expr, SPW_FORMAT_AUTO, &got));
  test_assert_same(got, wanted);
  spw_tensor_free(got);
  spw_tensor_free(wanted);
  return expr;
}

/* As one call, and as a plan that computes again. */
static void check_text(contexts with, const char *text, spw_tensor *a, spw_tensor *b) {
  spw_expr *expr = check_call(with, text, a, b);
  spw_plan *plan = NULL, *wanted_plan = NULL;
  ASSERT_OK(spw_plan_create(with.cpu, expr, SPW_FORMAT_AUTO, &plan));
  const spw_arrays planned = spw_tensor_arrays(spw_plan_result(plan));
  memset(test_values(spw_plan_result(plan)), 0x55,
         (size_t)planned.entries * spw_type_size(planned.type));
  ASSERT_OK(spw_plan_compute(plan));
  ASSERT_OK(spw_plan_create(with.reference, expr, SPW_FORMAT_AUTO, &wanted_plan));
  test_assert_same(spw_plan_result(plan), spw_plan_result(wanted_plan));
  spw_plan_free(wanted_plan);
  spw_plan_free(plan);
  spw_expr_free(expr);
}

/* The same entries with another fill value. Frees the tensor that it is given. */
static spw_tensor *with_fill(spw_context *context, spw_tensor *tensor, double fill) {
  spw_arrays arrays = spw_tensor_arrays(tensor);
  arrays.fill = test_value(arrays.type, fill, 0);
  spw_tensor *filled = NULL;
  ASSERT_OK(spw_tensor_borrow(context, &arrays, &filled));
  spw_tensor_free(tensor);
  return filled;
}

/* Blocks are long enough for whole tiles, and the smaller ones are also streamed. The fused loop
 * itself expands only with zeros. */
static void check_pairs(contexts with) {
  static const spw_type types[] = {SPW_TYPE_I32, SPW_TYPE_I64, SPW_TYPE_F32, SPW_TYPE_F64};
  static const char *const windows[] = {"", "[1:-1, 1:-1]", "[::2, 500:]"};
  test_random random = {5};
  for (size_t draw = 0; draw < 2 * SPW_COUNT_OF(types); draw++) {
    const size_t type = draw / 2;
    const test_matrix matrix = {SPW_FORMAT_CSR, types[type], 20, 2000, 0.2, .special = 0.02};
    spw_tensor *a =
        with_fill(with.cpu, test_random_tensor(&random, with.cpu, matrix), draw % 4 == 1 ? 3 : 0);
    spw_tensor *b =
        with_fill(with.cpu, test_random_tensor(&random, with.cpu, matrix), draw % 2 == 1 ? -2 : 0);
    for (const char *op = "+-*"; *op != '\0'; op++) {
      for (size_t window = 0; window < SPW_COUNT_OF(windows); window++) {
        char text[64];
        (void)snprintf(text, sizeof text, "A%s %c B%s", windows[window], *op, windows[window]);
        for (int64_t block = 200; block < 10000; block *= 30) {
          test_scale(with.cpu, block);
          test_set_note("%s, %s, blocks of %ld", text, spw_type_name(types[type]), (long)block);
          check_text(with, text, a, b);
        }
      }
    }
    spw_tensor_free(a);
    spw_tensor_free(b);
  }
}

static void check_short_lines(contexts with) {
  static const char *const texts[] = {"A + B",
                                      "A[1:-1, 1:-1] + B[1:-1, 1:-1]",
                                      "A[5:, :20] - B[:-5, 20:40]",
                                      "A[:, 7::3] + B[:, 7::3]",
                                      "A[:, [9, 2, 9, 30, 9, 9, 2]]",
                                      "A[:, [9, 2, 30, 40, 0, 3, 17, 1]]",
                                      "A[:, -1:]",
                                      "A[:, -1]"};
  static const int64_t widths[] = {41, 900, 1500000000, 3000000000};
  static const double lengths[] = {0.01, 0.7, 1.5, 5};
  test_random random = {6};
  for (size_t width = 0; width < SPW_COUNT_OF(widths); width++) {
    for (size_t length = 0; length < SPW_COUNT_OF(lengths); length++) {
      const test_matrix matrix = {SPW_FORMAT_CSR,
                                  SPW_TYPE_F32,
                                  700,
                                  widths[width],
                                  lengths[length] / (double)widths[width],
                                  .uneven = test_chance(&random, 0.5),
                                  .index_bits = test_chance(&random, 0.5) ? 32 : 64};
      spw_tensor *a = test_random_tensor(&random, with.cpu, matrix);
      spw_tensor *b = test_random_tensor(&random, with.cpu, matrix);
      for (size_t text = 0; text < SPW_COUNT_OF(texts); text++) {
        test_set_note("%s, %ld columns, %g entries a row", texts[text], (long)widths[width],
                      lengths[length]);
        check_text(with, texts[text], a, b);
      }
      spw_tensor_free(a);
      spw_tensor_free(b);
    }
  }
}

/* One entry cancels, in whichever block, so that a pass which hoped for none has to go back. */
static void check_cancellation(contexts with) {
  test_random random = {7};
  for (int draw = 0; draw < 48; draw++) {
    const test_matrix matrix = {SPW_FORMAT_CSR, SPW_TYPE_I32 + draw % 6, 30, 900, .density = 0.2};
    spw_tensor *pair[2];
    for (int k = 0; k < 2; k++) {
      const spw_arrays arrays =
          spw_tensor_arrays(pair[k] = test_random_tensor(&random, with.cpu, matrix));
      const size_t size = spw_type_size(arrays.type);
      const int64_t zero = k == 0 ? test_below(&random, arrays.entries) : -1;
      for (int64_t entry = 0; entry < arrays.entries; entry++) {
        const spw_value value = test_value(arrays.type, entry != zero, 0);
        memcpy((char *)arrays.values + entry * size, &value, size);
      }
    }
    test_scale(with.cpu, draw / 6 % 2 == 0 ? 30 : 700);
    test_set_note("draw %d", draw);
    check_text(with, "A + B", pair[0], pair[1]);
    check_text(with, "2 * A[:, 1:]", pair[0], pair[1]);
    check_text(with, "maximum(A, B) + 1", pair[0], pair[1]);
    spw_tensor_free(pair[0]);
    spw_tensor_free(pair[1]);
  }
}

/* Operands that share few entries. An infinity or a NaN in a block makes a product merge it after
 * all. The reductions are exact in any order. */
static void check_matching(contexts with) {
  static const char *const texts[] = {"A * B",
                                      "A[1:, 5:] * (B[:-1, 5:] != 0)",
                                      "logical_and(A[::-2], B[[3, 0, 3, 7, 1]])",
                                      "argmax(A * B, axis=1)",
                                      "count_nonzero(A * B, axis=0)",
                                      "max(A - B)",
                                      "min(A[:, 900:] + B[:, 900:] + 1)",
                                      "sum(A != B)",
                                      "sum(A >= B)"};
  static const spw_type types[] = {SPW_TYPE_F64, SPW_TYPE_F32, SPW_TYPE_I8};
  test_random random = {8};
  for (int draw = 0; draw < 12; draw++) {
    const int64_t width = draw % 4 == 3 ? 3000000000 : 8000;
    const test_matrix matrix = {
        SPW_FORMAT_CSR, types[draw % 3],       10,
        width,          200.0 / (double)width, .special = draw < 6 ? 0 : 0.002};
    spw_tensor *a = test_random_tensor(&random, with.cpu, matrix);
    spw_tensor *b = test_random_tensor(&random, with.cpu, matrix);
    test_scale(with.cpu, draw % 2 == 0 ? 150 : 2000);
    for (size_t text = 0; text < SPW_COUNT_OF(texts); text++) {
      test_set_note("%s, draw %d", texts[text], draw);
      spw_expr_free(width == 8000 || text != 4 ? check_call(with, texts[text], a, b) : NULL);
    }
    spw_tensor_free(a);
    spw_tensor_free(b);
  }
}

/* B lies within A, or does but for one entry, which may be anywhere in a block. */
static void check_subsets(contexts with) {
  static const char *const texts[] = {"A + B",
                                      "B - A",
                                      "A[:, 3:] * B[:, 3:]",
                                      "(B + B[::-1]) + (B > A)",
                                      "A[1:] * B[:-1]",
                                      "A[:, ::2] * (A[:, 1::2] > 0)",
                                      "1 / (A * B)",
                                      "count_nonzero(B * A, axis=1)"};
  static const spw_type types[] = {SPW_TYPE_F64, SPW_TYPE_F32, SPW_TYPE_I16};
  static const double shares[] = {0.002, 0.5, 0.97, 0.1};
  test_random random = {9};
  for (int draw = 0; draw < 48; draw++) {
    test_matrix matrix = {SPW_FORMAT_CSR,
                          types[draw % 3],
                          1 + test_below(&random, 30),
                          400,
                          .density = draw % 7 == 0 ? 0.02 : 0.4,
                          .special = draw % 5 == 4 ? 0.002 : 0};
    spw_binding bindings[] = {{"A", test_random_tensor(&random, with.cpu, matrix)}, {"B", NULL}};
    matrix.density = shares[draw / 3 % 4];
    bindings[1].tensor = test_random_tensor(&random, with.cpu, matrix);
    spw_tensor *b = NULL, *same = NULL;
    ASSERT_OK(spw_eval(with.reference, "B * (A != 0)", bindings, 2, SPW_FORMAT_AUTO, &b));
    char text[64];
    (void)snprintf(text, sizeof text, "B[%d, %d] = 7",
                   draw % 8 == 1   ? 0
                   : draw % 8 == 3 ? -1
                                   : (int)test_below(&random, matrix.rows),
                   draw % 8 == 1   ? 0
                   : draw % 8 == 3 ? -1
                                   : (int)test_below(&random, 400));
    ASSERT_OK(draw % 2 == 0 ? SPW_OK
                            : spw_eval(with.reference, text, &(spw_binding){"B", b}, 1,
                                       SPW_FORMAT_AUTO, &same));
    test_scale(with.cpu, draw % 5 < 2 ? 300 : 5000);
    for (size_t k = 0; k < SPW_COUNT_OF(texts); k++) {
      test_set_note("%s, draw %d", texts[k], draw);
      check_text(with, texts[k], bindings[0].tensor, b);
    }
    spw_tensor_free(same);
    spw_tensor_free(b);
    spw_tensor_free(bindings[0].tensor);
    spw_tensor_free(bindings[1].tensor);
  }
}

/* From lines that are compared within one vector to those that need a bitmap or a radix sort. */
static void check_shuffled_lines(contexts with) {
  static const struct {
    int64_t width;
    double length;
  } sizes[] = {{50, 3}, {50, 12}, {300, 40}, {300, 200}, {1 << 19, 500}, {3000, 1500}};
  test_random random = {10};
  for (size_t size = 0; size < SPW_COUNT_OF(sizes); size++) {
    const int64_t width = sizes[size].width;
    const test_matrix matrix = {
        SPW_FORMAT_CSR,        SPW_TYPE_F32, 6, width, sizes[size].length / (double)width,
        .uneven = width < 5000};
    spw_tensor *a = test_random_tensor(&random, with.cpu, matrix), *got = NULL, *wanted = NULL;
    int64_t *order = malloc((size_t)width * sizeof *order);
    for (int64_t k = 0; k < width; k++) {
      const int64_t other = test_below(&random, k + 1);
      order[k] = k;
      order[k] = order[other];
      order[other] = k;
    }
    const spw_view shuffled = {a, .columns = spw_list(order, width - 1)};
    test_set_note("%ld columns", (long)width);
    ASSERT_OK(spw_binary(with.cpu, "+", shuffled, shuffled, &got));
    ASSERT_OK(spw_binary(with.reference, "+", shuffled, shuffled, &wanted));
    test_assert_same(got, wanted);
    free(order);
    spw_tensor_free(a);
    spw_tensor_free(got);
    spw_tensor_free(wanted);
  }
}

/* Where B alone has an entry, the product is zero, and not the NaN that the fills give. */
static void check_infinite_fill(contexts with) {
  test_random random = {11};
  const test_matrix matrix = {SPW_FORMAT_CSR, SPW_TYPE_F64, 9, 300, .density = 0.3};
  spw_tensor *a = test_random_tensor(&random, with.cpu, matrix);
  spw_tensor *b = test_random_tensor(&random, with.cpu, matrix);
  b = with_fill(with.cpu, b, INFINITY);
  spw_expr_free(check_call(with, "logical_and(A, B < inf) * B", a, b));
  spw_tensor_free(a);
  spw_tensor_free(b);
}

/* A's values are finite until they are cast, and then meet B's unstored zeros. */
static void check_overflowing_cast(contexts with) {
  static const struct {
    spw_type from, to;
    const char *scaled;
  } casts[] = {{SPW_TYPE_F64, SPW_TYPE_F32, "A * 1e300"},
               {SPW_TYPE_I32, SPW_TYPE_F16, "A * 70000"}};
  test_random random = {12};
  for (size_t k = 0; k < SPW_COUNT_OF(casts); k++) {
    test_matrix matrix = {SPW_FORMAT_CSR, casts[k].from, 9, 300, .density = 0.3};
    spw_tensor *small = test_random_tensor(&random, with.cpu, matrix), *a = NULL;
    matrix.type = casts[k].to;
    spw_tensor *b = test_random_tensor(&random, with.cpu, matrix);
    ASSERT_OK(
        spw_eval(with.cpu, casts[k].scaled, &(spw_binding){"A", small}, 1, SPW_FORMAT_AUTO, &a));
    check_text(with, k == 0 ? "A.astype(float32) * B" : "A.astype(float16) * B", a, b);
    spw_tensor_free(small);
    spw_tensor_free(a);
    spw_tensor_free(b);
  }
}

static void check_on(spw_isa isa, void (*check)(contexts)) {
  const contexts with = {test_cpu_context(isa, 3, 500), test_context(SPW_BACKEND_REFERENCE)};
  check(with);
  spw_context_free(with.cpu);
  spw_context_free(with.reference);
  test_free_borrowed();
}

#define SHORTCUT_TESTS(name, isa)                                                                  \
  Test(shortcuts, name##_fuses_a_pair) { check_on(isa, check_pairs); }                             \
  Test(shortcuts, name##_matches_without_merging) { check_on(isa, check_matching); }               \
  Test(shortcuts, name##_finds_a_subset) { check_on(isa, check_subsets); }                         \
  Test(shortcuts, name##_sorts_shuffled_lines) { check_on(isa, check_shuffled_lines); }            \
  Test(shortcuts, name##_drops_a_lone_zero) { check_on(isa, check_cancellation); }                 \
  Test(shortcuts, name##_stages_short_lines) { check_on(isa, check_short_lines); }

Test(shortcuts, a_product_with_an_infinite_fill_is_merged) {
  check_on(spw_isa_best(), check_infinite_fill);
}

Test(shortcuts, a_product_of_a_cast_that_overflows_is_merged) {
  check_on(spw_isa_best(), check_overflowing_cast);
}

Test(shortcuts, avx2_intersects_without_pext) {
  spw_pext_is_slow = true;
  check_on(SPW_ISA_AVX2, check_subsets);
}

SHORTCUT_TESTS(portable, SPW_ISA_PORTABLE)
SHORTCUT_TESTS(avx2, SPW_ISA_AVX2)
SHORTCUT_TESTS(avx512, SPW_ISA_AVX512)
