/* Each allocation fails in turn, and each poll is interrupted, which must give an error, leak
 * nothing and change nothing. */
#include "tests/windowing/scene.h"

#include "src/memory.h"

typedef struct attempt {
  scene *scene;
  const char *text;
  spw_tensor *wanted;
} attempt;

/* Comparing allocates, so it runs only once the planted failure has happened. */
static void check_outcome(spw_tensor *got, spw_tensor *wanted) {
  if (!spw_memory_failure_is_armed()) {
    test_assert_same(got, wanted);
  }
}

static spw_status evaluate(void *data) {
  const attempt *self = data;
  const scene *s = self->scene;
  spw_binding bindings[] = {s->bindings[0], s->bindings[1], {.name = "X"}};
  spw_status status = spw_tensor_share(bindings[0].tensor, &bindings[2].tensor);
  spw_tensor *result = NULL;
  if (status == SPW_OK) {
    status = spw_eval(s->context, self->text, bindings, 3, SPW_FORMAT_AUTO, &result);
    check_outcome(status == SPW_OK ? result : bindings[2].tensor,
                  status == SPW_OK ? self->wanted : bindings[0].tensor);
  }
  spw_tensor_free(result);
  spw_tensor_free(bindings[2].tensor);
  return status;
}

static spw_status plan_and_compute(void *data) {
  const attempt *self = data;
  const scene *s = self->scene;
  spw_expr *expr = NULL;
  spw_plan *plan = NULL;
  spw_status status = spw_expr_parse(self->text, s->bindings, s->count, &expr);
  if (status == SPW_OK) {
    status = spw_plan_create(s->context, expr, SPW_FORMAT_AUTO, &plan);
  }
  if (status == SPW_OK) {
    status = spw_plan_compute(plan);
    if (status != SPW_OK) {
      ASSERT_OK(spw_plan_compute(plan));
    }
    check_outcome(spw_plan_result(plan), self->wanted);
  }
  spw_plan_free(plan);
  spw_expr_free(expr);
  return status;
}

static void fail_in(scene *s, const char *text, spw_status (*run)(void *data)) {
  spw_tensor *target = NULL;
  ASSERT_OK(spw_tensor_share(s->bindings[0].tensor, &target));
  let_tensor(s, "X", target);
  attempt self = {s, text, eval(s, text)};
  test_fail_each_allocation(run, &self);
  test_interrupt_each_poll(s->context, run, &self);
}

static void fail_everywhere(scene *s) {
  static const char *const expressions[] = {
      "A[1:, 1:] + A[:-1, :-1]",
      "A * A[::-1, ::-1] * 2",
      "A[ix_([2, 0, 2], [4, 1, 1])][::-1] - B[1:, [True, False, True, True, False]]",
      "where(A > 2, B, exp(A.astype(float32)))",
      "A[:2, :2] + [[1, 2], [3, 4]]",
      "B.T",
      "A[2:2]",
      "hstack([A, B[:, 1:] + 1, A[:, ::2]])",
      "stack([A, B])",
  };
  static const char *const updates[] = {
      "X[1:, ::2] += B[:3, :3]", "X[::-2] = 7", "X[:0] = 1", "X[:, [4, 1, 4]] = B[:, :3]",
      "X[[3, 1], [2, 1]] += 1",  "X[B > 4] = 0"};
  let_tensor(s, "B", test_tensor(s->context, SPW_FORMAT_CSC, SPW_TYPE_F64, SAMPLE));
  for (size_t i = 0; i < SPW_COUNT_OF(expressions); i++) {
    fail_in(s, expressions[i], evaluate);
    fail_in(s, expressions[i], plan_and_compute);
  }
  for (size_t i = 0; i < SPW_COUNT_OF(updates); i++) {
    fail_in(s, updates[i], evaluate);
  }
}

SCENE_ON_HOST(faults, one_thread, DENSE) { fail_everywhere(s); }

/* A lists its lines on two axes, and B on one. */
static void fail_in_vast_tensors(scene *s) {
  static const char *const expressions[] = {"A[1:, 1:, 1:] + A[:-1, :-1, :-1]",
                                            "A[::2, ::3] * 2",
                                            "A.T",
                                            "A[A > 0]",
                                            "B[::2, [0, 1, 5], 1:] + B[1::2, :3, :-1]",
                                            "B[:, ::-1].ravel()",
                                            "A * A.max(axis=0)",
                                            "A.sum(axis=-1)"};
  static const char *const updates[] = {"X[:, 1:] += A[:, :-1]", "X[:2, :2, :2] = 7"};
  test_random random = {1};
  const spw_shape shapes[] = {{3, {1 << 30, 1 << 30, 1 << 30}}, {3, {1 << 20, 6, 5}}};
  for (int k = 0; k < 2; k++) {
    let_tensor(
        s, k == 0 ? "A" : "B",
        test_random_entries(&random, s->context, SPW_FORMAT_PACKED, SPW_TYPE_F64, &shapes[k], 12));
    eval(s, k == 0 ? "A[...] = abs(A)" : "B[...] = abs(B)"); /* so that no plan stores a zero */
  }
  for (int threads = 1; threads <= 3; threads += 2) {
    s->context->threads = s->context->cores = threads;
    test_scale(s->context, threads == 1 ? 4096 : 2);
    for (size_t i = 0; i < SPW_COUNT_OF(expressions); i++) {
      fail_in(s, expressions[i], evaluate);
      fail_in(s, expressions[i], plan_and_compute);
    }
    for (size_t i = 0; i < SPW_COUNT_OF(updates); i++) {
      fail_in(s, updates[i], evaluate);
    }
  }
}

Test(faults, vast_tensors) { play(SPW_BACKEND_CPU, SPW_FORMAT_CSR, fail_in_vast_tensors); }

static spw_status assemble_and_list(void *data) {
  const scene *s = data;
  int32_t rows[] = {900, 0, 900}, columns[] = {1, 2, 1};
  spw_coordinates list = {SPW_TYPE_F64, {2, {1000, 3}},  3,
                          32,           {rows, columns}, .values = (double[]){1, 2, 4}};
  spw_tensor *tensor = NULL;
  spw_status status = spw_tensor_from_coordinates(s->context, &list, s->format, &tensor);
  if (status == SPW_OK && s->format != SPW_FORMAT_DENSE) {
    status = spw_tensor_to_coordinates(s->context, tensor, &list);
    CHECK(list.entries == (status == SPW_OK ? 2 : 3), "%d entries are listed", (int)list.entries);
  }
  spw_tensor_free(tensor);
  return status;
}

SCENE_ON_HOST(faults, coordinates, DENSE) {
  test_fail_each_allocation(assemble_and_list, s);
  cr_assert_gt(test_interrupt_each_poll(s->context, assemble_and_list, s), 0);
}

SCENE_ON_HOST(faults, reshapes_and_pairs, DENSE) {
  static const char *const expressions[] = {
      "A[[0, 3, 2], [4, 1, 1]] * A[2, :3]",
      "A[B > 4]",
      "(A + B).reshape(2, 5, 2)[:, ::-1].transpose(2, 0, 1)",
      "A.reshape(2, 2, 5)[:, 1:, 1::2] + B.reshape(2, 2, 5)[:, :1, [0, 3]]",
  };
  let_tensor(s, "B", test_tensor(s->context, SPW_FORMAT_CSC, SPW_TYPE_F64, SAMPLE));
  for (size_t i = 0; i < SPW_COUNT_OF(expressions); i++) {
    fail_in(s, expressions[i], evaluate);
    fail_in(s, expressions[i], plan_and_compute);
  }
}

static void fail_in_reductions(scene *s) {
  static const char *const expressions[] = {
      "A / [1, 0, 2, 4, 8]",  "B * A[0]",           "A > mean(B)",
      "var(A, axis=0)",       "argmin(A - B, 1)",   "prod(A + 1, axis=1)",
      "A @ [1, 2, 3, 4, 5]",  "[[1, 2, 3, 4]] @ A", "A[:, :2] @ [[inf], [1]]",
      "tril(A + 1)",          "trace(B + 1)",       "norm(A[ix_(any(B, 1), [0, 2])], inf)",
      "array_equal(A, B[1:])"};
  let_tensor(s, "B", test_tensor(s->context, SPW_FORMAT_CSC, SPW_TYPE_F64, SAMPLE));
  s->context->threads = s->context->cores = s->format == SPW_FORMAT_CSR ? 2 : 1;
  test_scale(s->context, 2);
  for (size_t i = 0; i < SPW_COUNT_OF(expressions); i++) {
    fail_in(s, expressions[i], evaluate);
  }
  fail_in(s, "A / [1, 0, 2, 4, 8]", plan_and_compute);
  fail_in(s, "var(A, axis=0)", plan_and_compute);
}

SCENE_ON(faults, fail_in_reductions, cpu, CPU, DENSE)

static void fail_in_a_team(scene *s) {
  test_crowd_threads(3);
  s->context->threads = s->context->cores = 3;
  test_scale(s->context, 1);
  s->context->narrow_limit = 8;
  fail_everywhere(s);
}

Test(faults, a_team_cpu) { play(SPW_BACKEND_CPU, SPW_FORMAT_DENSE, fail_in_a_team); }
