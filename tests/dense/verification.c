/* The check of a dense result fails when it should. */
#include "bench/dense/problem.h"
#include "src/memory.h"
#include "tests/support/support.h"

extern const dense_kernel dense_montecarlo_portable, dense_nbody_portable, dense_sgemm_portable,
    dense_blackscholes_portable, dense_dft_portable, dense_blurFilter_portable,
    dense_juliaset_portable, dense_transpose_portable;

static dense_problem solve(const dense_kernel *kernel, int64_t size, spw_type type) {
  dense_problem problem = dense_describe(kernel, &(bench_case){.size = size, .type = type});
  problem.threads = 1;
  for (int i = 0; i < dense_array_count(kernel); i++) {
    problem.arrays[i] = spw_allocate(dense_array_bytes(&problem, &kernel->arrays[i]), 1);
    dense_fill(&problem, &kernel->arrays[i], (uint64_t)i, problem.arrays[i]);
  }
  (kernel->load != NULL ? kernel->scalar : kernel->on_cpu)(&problem);
  ASSERT_OK(dense_check(kernel, &problem, &problem));
  return problem;
}

static void release(dense_problem *problem) {
  for (int i = 0; i < DENSE_MAX_ARRAYS; i++) {
    spw_release(problem->arrays[i]);
  }
}

/* Moves the last number of each output in turn. */
static void assert_notices(const dense_kernel *kernel, spw_type type, float change) {
  dense_problem problem = solve(kernel, 50, type);
  for (int i = 0; i < dense_array_count(kernel); i++) {
    const dense_array *array = &kernel->arrays[i];
    if (dense_is_written(array)) {
      void *last = (char *)problem.arrays[i] + dense_array_bytes(&problem, array) - sizeof(float);
      int32_t *whole = last;
      float *real = last;
      int32_t kept = 0;
      memcpy(&kept, last, sizeof kept);
      if (type == SPW_TYPE_I32) {
        *whole += (int32_t)change;
      } else {
        *real += change;
      }
      ASSERT_FAILS(dense_check(kernel, &problem, &problem), SPW_ERROR_DATA, array->name);
      memcpy(last, &kept, sizeof kept);
    }
  }
  release(&problem);
}

Test(dense_check, notices_one_slightly_wrong_value) {
  assert_notices(&dense_montecarlo_portable, SPW_TYPE_F32, 4.0F / 25000);
  assert_notices(&dense_nbody_portable, SPW_TYPE_F32, 1e-4F);
  assert_notices(&dense_sgemm_portable, SPW_TYPE_F32, 1e-4F);
  assert_notices(&dense_blackscholes_portable, SPW_TYPE_F32, 1e-3F);
  assert_notices(&dense_dft_portable, SPW_TYPE_F32, 1e-3F);
  assert_notices(&dense_blurFilter_portable, SPW_TYPE_I32, 1);
  assert_notices(&dense_juliaset_portable, SPW_TYPE_I32, 1);
  assert_notices(&dense_transpose_portable, SPW_TYPE_C64, 1e-6F);
}

Test(dense_check, notices_an_unwritten_value_outside_its_sample) {
  const dense_kernel *kernel = &dense_blurFilter_portable;
  dense_problem problem = solve(kernel, 1000, SPW_TYPE_I32);
  memset((int32_t *)problem.arrays[1] + 500500, DENSE_UNWRITTEN, sizeof(int32_t));
  ASSERT_FAILS(dense_check(kernel, &problem, &problem), SPW_ERROR_DATA, "blurred[500500] is -1");
  release(&problem);
}

Test(dense_check, fixes_the_count_of_most_julia_pixels) {
  const dense_problem problem = {.size = 100};
  int exact = 0;
  for (int64_t item = 0; item < 100 * 100; item++) {
    dense_expected expected;
    dense_juliaset_portable.expect(&problem, item, &expected);
    exact += expected.tolerance == 0;
  }
  cr_assert_gt(exact, 7500, "%d", exact);
}

Test(dense_inputs, fill_their_range_and_follow_the_seed) {
  enum { COUNT = 100000 };
  static int32_t values[2][COUNT];
  const dense_problem problem = {.items = COUNT, .type = SPW_TYPE_I32};
  int seen[256] = {0};
  for (int seed = 0; seed < 2; seed++) {
    dense_fill(&problem, &(dense_array){"image", DENSE_INPUT, 1, 0, 256}, seed, values[seed]);
  }
  int shared = 0;
  for (int i = 0; i < COUNT; i++) {
    CHECK(values[0][i] >= 0 && values[0][i] < 256, "%d", values[0][i]);
    seen[values[0][i]]++;
    shared += values[0][i] == values[1][i];
  }
  for (int value = 0; value < 256; value++) {
    CHECK(seen[value] > COUNT / 256 * 3 / 4, "%d came %d times", value, seen[value]);
  }
  cr_assert_lt(shared, 2 * COUNT / 256);
}
