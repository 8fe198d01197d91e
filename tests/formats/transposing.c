/* CSR to CSC at the sizes that choose one pass or two, and each way of counting. */
#include "tests/support/support.h"

#include "formats/storage.h"
#include "formats/types.h"

/* Both are canonical, so with equal counts, finding each entry proves that they are the same. */
static void assert_turned(const spw_arrays *from, const spw_arrays *to) {
  CHECK(to->format == SPW_FORMAT_CSC && to->entries == from->entries, "the entry count changed");
  const size_t size = spw_type_size(from->type);
  for (int64_t row = 0; row < from->rows; row++) {
    for (int64_t k = spw_index_get(from->offsets, from->index_bits, row);
         k < spw_index_get(from->offsets, from->index_bits, row + 1); k++) {
      bool stored = false;
      const spw_value found =
          test_entry(to, row, spw_index_get(from->indices, from->index_bits, k), &stored);
      CHECK(stored && spw_values_equal(from->type, &found, (char *)from->values + (size_t)k * size),
            "entry %ld is lost", (long)k);
    }
  }
}

static void check_conversion(spw_context *context, spw_tensor *source) {
  spw_tensor *result = NULL;
  ASSERT_OK(spw_convert(context, source, SPW_FORMAT_CSC, &result));
  test_assert_canonical(result);
  const spw_arrays from = spw_tensor_arrays(source), to = spw_tensor_arrays(result);
  assert_turned(&from, &to);
  spw_tensor_free(result);
}

Test(transposing, each_method_keeps_every_entry) {
  static const struct {
    const char *method;
    int64_t rows, columns;
    double density;
  } shapes[] = {
      {"one pass", 3000, 40, 0.05},
      {"one pass, long lines", 60, 9000, 0.03},
      {"bands", 9000, 30001, 0.0004},
      {"bands, counted by lines", 100, 12345, 0.09},
      {"bands, mostly empty", 5, 3000000, 0.00002},
      {"two columns", 50, 2, 1.0},
      {"bands, more rows than a key holds", 500000, 2200000, 2e-9},
  };
  test_random random = {3};
  for (size_t shape = 0; shape < SPW_COUNT_OF(shapes); shape++) {
    for (spw_type type = SPW_TYPE_BOOL; type < SPW_TYPE_COUNT; type++) {
      test_set_note("%s, %s", shapes[shape].method, spw_type_name(type));
      spw_context *context = test_cpu_context(SPW_ISA_PORTABLE, 1 + (int)type % 3, 16);
      context->narrow_limit = test_chance(&random, 0.3) ? 10 : INT32_MAX;
      context->cache_bytes = test_chance(&random, 0.5) ? 0 : context->cache_bytes;
      spw_tensor *source = test_random_tensor(
          &random, context,
          (test_matrix){SPW_FORMAT_CSR, type, shapes[shape].rows, shapes[shape].columns,
                        shapes[shape].density, 0.1, false, test_chance(&random, 0.5) ? 32 : 64});
      check_conversion(context, source);
      spw_tensor_free(source);
      spw_context_free(context);
      test_free_borrowed();
    }
  }
}

/* Each thread's lines reach only some of the columns, and neighbours share a few. */
Test(transposing, a_band_goes_in_one_pass) {
  for (int threads = 1; threads <= 5; threads += 2) {
    spw_context *context = test_cpu_context(SPW_ISA_PORTABLE, threads, 16);
    context->cache_bytes = 0;
    const spw_generator band = {20000,        25000,         0.0004, 1, SPW_STRUCTURE_BANDED,
                                SPW_TYPE_F32, SPW_FORMAT_CSR};
    spw_tensor *source = NULL;
    ASSERT_OK(spw_generate(context, &band, &source));
    check_conversion(context, source);
    spw_tensor_free(source);
    spw_context_free(context);
  }
}
