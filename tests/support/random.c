#include "tests/support/support.h"

#include "formats/reshape.h"
#include "formats/tensor.h"
#include "formats/types.h"

#include <math.h>
#include <stdlib.h>

int64_t test_effort(void) {
  const char *text = getenv("SPWIN_TEST_EFFORT");
  return text != NULL ? spw_max(strtoll(text, NULL, 10), 1) : 1;
}

/* SplitMix64. */
static uint64_t next_bits(test_random *random) {
  uint64_t bits = random->state += 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

static double next_fraction(test_random *random) {
  return (double)(next_bits(random) >> 11) * 0x1p-53;
}

int64_t test_below(test_random *random, int64_t limit) {
  return limit > 0 ? (int64_t)(next_bits(random) % (uint64_t)limit) : 0;
}

bool test_chance(test_random *random, double probability) {
  return next_fraction(random) < probability;
}

static double random_real(test_random *random, double special) {
  static const double specials[] = {NAN, INFINITY, -INFINITY, -0.0};
  return test_chance(random, special) ? specials[test_below(random, SPW_COUNT_OF(specials))]
                                      : (double)(test_below(random, 41) - 20) / 4;
}

spw_value test_random_value(test_random *random, spw_type type, double special) {
  if (type == SPW_TYPE_BOOL) {
    return (spw_value){.b8 = test_chance(random, 0.8)};
  }
  const double re = random_real(random, special); /* as an integer, NaN is the lowest */
  const double im = random_real(random, special);
  return test_value(type, re, im);
}

typedef struct borrowed {
  struct borrowed *next;
  void *block;
} borrowed;

static _Thread_local borrowed *all_borrowed;

/* Exactly the bytes asked for, so that AddressSanitizer sees a kernel read past them. */
static void *lend(int64_t count, size_t size) {
  borrowed *entry = malloc(sizeof *entry);
  void *block = calloc(count > 0 ? (size_t)count : 1, size);
  CHECK(entry != NULL && block != NULL, "out of memory");
  *entry = (borrowed){all_borrowed, block};
  all_borrowed = entry;
  return block;
}

void test_free_borrowed(void) {
  while (all_borrowed != NULL) {
    borrowed *entry = all_borrowed;
    all_borrowed = entry->next;
    free(entry->block);
    free(entry);
  }
}

static double line_density(test_random *random, const test_matrix *matrix) {
  if (matrix->uneven && test_chance(random, 0.4)) {
    return test_chance(random, 0.8) ? 0 : fmin(1, 20 * matrix->density);
  }
  return matrix->density;
}

/* Steps from entry to entry by geometric gaps. It only counts while the arrays are NULL. */
static int64_t draw_pattern(test_random *random, const test_matrix *matrix, spw_arrays *arrays) {
  const spw_layout layout = spw_layout_from_arrays(arrays);
  const int64_t width = layout.width;
  int64_t entries = 0;
  for (int64_t line = 0; line < layout.lines; line++) {
    const double density = line_density(random, matrix), scale = log1p(-density);
    for (int64_t place = 0; density > 0; place++, entries++) {
      const double gap = floor(log1p(-next_fraction(random)) / scale);
      if (gap >= (double)(width - place)) {
        break;
      }
      place += (int64_t)gap;
      if (arrays->indices != NULL) {
        spw_index_set(arrays->indices, arrays->index_bits, entries, place);
      }
    }
    if (arrays->offsets != NULL) {
      spw_index_set(arrays->offsets, arrays->index_bits, line + 1, entries);
    }
  }
  return entries;
}

/* On the host, even if the context has a device. */
static spw_storage *pack(const spw_context *context, const spw_tensor *host) {
  spw_storage *packed = NULL;
  ASSERT_OK(spw_storage_convert(context, host->revision->storage, SPW_FORMAT_PACKED, &packed));
  return packed;
}

spw_tensor *test_random_tensor(test_random *random, spw_context *context, test_matrix matrix) {
  if (matrix.format == SPW_FORMAT_PACKED) {
    matrix.format = SPW_FORMAT_CSR;
    spw_tensor *rows = test_random_tensor(random, context, matrix), *packed = NULL;
    ASSERT_OK(spw_tensor_adopt(pack(context, rows), &packed));
    spw_tensor_free(rows);
    return packed;
  }
  const bool wide = matrix.index_bits == 64 || spw_max(matrix.rows, matrix.columns) > INT32_MAX;
  const bool dense = matrix.format == SPW_FORMAT_DENSE;
  spw_arrays arrays = {.format = matrix.format,
                       .type = matrix.type,
                       .rows = matrix.rows,
                       .columns = matrix.columns,
                       .index_bits = wide ? 64 : 32};
  if (dense) {
    const bool by_column = test_chance(random, 0.25);
    arrays.entries = matrix.rows * matrix.columns;
    arrays.row_stride = by_column ? 1 : matrix.columns;
    arrays.column_stride = by_column ? matrix.rows : 1;
  } else {
    test_random rehearsal = *random;
    arrays.entries = draw_pattern(&rehearsal, &matrix, &arrays);
    arrays.offsets = lend(spw_layout_from_arrays(&arrays).lines + 1, arrays.index_bits / 8);
    arrays.indices = lend(arrays.entries, arrays.index_bits / 8);
    draw_pattern(random, &matrix, &arrays);
  }
  const size_t size = spw_type_size(matrix.type);
  arrays.values = lend(arrays.entries, size);
  for (int64_t k = 0; k < arrays.entries; k++) {
    if (!dense || test_chance(random, matrix.density)) {
      const spw_value value = test_random_value(random, matrix.type, matrix.special);
      memcpy((char *)arrays.values + k * size, &value, size);
    }
  }
  spw_tensor *tensor = NULL;
  ASSERT_OK(spw_tensor_borrow(context, &arrays, &tensor));
  return tensor;
}

spw_tensor *test_random_entries(test_random *random, spw_context *context, spw_format format,
                                spw_type type, const spw_shape *shape, int64_t entries) {
  entries = spw_shape_cells(shape) > 0 ? entries : 0;
  const size_t size = spw_type_size(type);
  spw_coordinates list = {type, *shape, entries, 64, .values = lend(entries, size)};
  for (int axis = 0; axis < shape->order; axis++) {
    list.indices[axis] = lend(entries, sizeof(int64_t));
  }
  for (int64_t k = 0; k < entries; k++) {
    const int64_t shared_axes = k > 0 ? test_below(random, shape->order) : 0;
    for (int axis = 0; axis < shape->order; axis++) {
      int64_t *indices = list.indices[axis];
      indices[k] = axis < shared_axes ? indices[k - 1] : test_below(random, shape->sides[axis]);
    }
    const spw_value value = test_random_value(random, type, 0);
    memcpy((char *)list.values + k * size, &value, size);
  }
  spw_tensor *tensor = NULL;
  ASSERT_OK(spw_tensor_from_coordinates(context, &list, format, &tensor));
  return tensor;
}

/* The same place, at times counted from the end. */
static int64_t either_sign(test_random *random, int64_t length, int64_t place) {
  return place < length && test_chance(random, 0.3) ? place - length : place;
}

spw_index test_random_slice(test_random *random, int64_t length, int64_t count) {
  if (count == 0) {
    return spw_range(length, test_below(random, length));
  }
  if (count == 1 && test_chance(random, 0.5)) {
    return spw_at(either_sign(random, length, test_below(random, length)));
  }
  const int64_t widest = count > 1 ? (length - 1) / (count - 1) : 3;
  const int64_t step = test_chance(random, 0.5) ? 1 : 1 + test_below(random, widest);
  const int64_t first = test_below(random, length - (count - 1) * step);
  const int64_t last = first + (count - 1) * step;
  if (test_chance(random, 0.25)) {
    return spw_slice(either_sign(random, length, last), first > 0 ? first - 1 : SPW_NONE, -step);
  }
  return spw_slice(either_sign(random, length, first), either_sign(random, length, last + 1), step);
}

static spw_index random_mask(test_random *random, int64_t length, int64_t count) {
  uint8_t *selected = lend(length, 1);
  for (int64_t place = 0; place < length; place++) {
    selected[place] = test_below(random, length - place) < count;
    count -= selected[place];
  }
  return spw_mask(selected, length);
}

spw_index test_random_index(test_random *random, int64_t length, int64_t count) {
  enum { LONGEST_LIST = 1 << 16 };
  if (count <= length && (count > LONGEST_LIST || test_chance(random, 0.6))) {
    return test_random_slice(random, length, count);
  }
  if (count <= length && length <= LONGEST_LIST && test_chance(random, 0.5)) {
    return random_mask(random, length, count);
  }
  int64_t *positions = lend(count, sizeof *positions);
  for (int64_t k = 0; k < count; k++) {
    positions[k] = either_sign(random, length, test_below(random, length));
  }
  return spw_list(positions, count);
}

/* Small blocks make small inputs cross blocks, split rows and wake the whole team. */
static const int64_t block_sizes[] = {1, 7, 64, 500, 4096};

void test_run_draws(test_draw_check *check, spw_isa isa, int threads, int64_t count) {
  spw_context *context = test_cpu_context(isa, threads, 1);
  spw_context *reference = test_context(SPW_BACKEND_REFERENCE);
  reference->isa = SPW_ISA_PORTABLE;
  test_crowd_threads(threads);
  const uint64_t first = (uint64_t)(10 * isa + threads) * 1000000000;
  for (int64_t k = 0; k < count * test_effort(); k++) {
    test_scale(context, block_sizes[k % SPW_COUNT_OF(block_sizes)]);
    check(context, reference, first + k);
  }
  spw_context_free(context);
  spw_context_free(reference);
}
