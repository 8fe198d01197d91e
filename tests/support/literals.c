#include "tests/support/support.h"

#include "formats/types.h"
#include "windowing/ops/ops.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MAX_SIDE = 16 };

typedef struct grid {
  int64_t rows, columns;
  spw_value values[MAX_SIDE][MAX_SIDE];
  bool stored[MAX_SIDE][MAX_SIDE];
} grid;

spw_value test_value(spw_type type, double re, double im) {
  const spw_value wide = {.c128 = {re, im}};
  spw_value value = {0};
  spw_cast_loop(SPW_ISA_PORTABLE, SPW_TYPE_C128, type)(&value, (const void *[]){&wide}, 1);
  return value;
}

static spw_value read_entry(spw_type type, const char **text) {
  char *end = NULL;
  spw_value value = {0};
  if (type == SPW_TYPE_I64) {
    value.i64 = strtoll(*text, &end, 10);
  } else {
    const double re = strtod(*text, &end);
    const bool has_imaginary_part = *end == '+' || *end == '-';
    value = test_value(type, re, has_imaginary_part ? strtod(end, &end) : 0);
    end += has_imaginary_part;
  }
  CHECK(end > *text, "the literal has no %s at \"%s\"", spw_type_name(type), *text);
  *text = end;
  return value;
}

static void read_literal(spw_type type, const char *text, grid *cells) {
  memset(cells, 0, sizeof *cells);
  for (int64_t column = 0;; text += strspn(text, " ")) {
    if (*text == ';' || *text == '\0') {
      CHECK(cells->rows == 0 || column == cells->columns, "the literal's rows differ in length");
      cells->rows++;
      cells->columns = column;
      column = 0;
      if (*text++ == '\0') {
        return;
      }
      continue;
    }
    CHECK(cells->rows < MAX_SIDE && column < MAX_SIDE, "the literal is too large");
    if (*text == '.') {
      text++;
    } else {
      cells->values[cells->rows][column] = read_entry(type, &text);
      cells->stored[cells->rows][column] = true;
    }
    column++;
  }
}

spw_tensor *test_tensor(spw_context *context, spw_format format, spw_type type,
                        const char *literal) {
  grid cells;
  read_literal(type, literal, &cells);
  int32_t offsets[MAX_SIDE + 1] = {0};
  int32_t indices[MAX_SIDE * MAX_SIDE];
  spw_value values[MAX_SIDE * MAX_SIDE];
  const size_t size = spw_type_size(type);
  const bool by_column = format == SPW_FORMAT_CSC;
  int32_t entries = 0;
  for (int32_t line = 0; line < (by_column ? cells.columns : cells.rows); line++) {
    for (int32_t place = 0; place < (by_column ? cells.rows : cells.columns); place++) {
      const int32_t row = by_column ? place : line;
      const int32_t column = by_column ? line : place;
      if (cells.stored[row][column] || format == SPW_FORMAT_DENSE) {
        memcpy((char *)values + entries * size, &cells.values[row][column], size);
        indices[entries++] = place;
      }
    }
    offsets[line + 1] = entries;
  }
  const spw_arrays arrays = {.format = format,
                             .type = type,
                             .rows = cells.rows,
                             .columns = cells.columns,
                             .values = values,
                             .index_bits = 32,
                             .entries = entries,
                             .offsets = offsets,
                             .indices = indices};
  spw_tensor *host = NULL;
  ASSERT_OK(spw_tensor_copy(context, &arrays, &host));
  return test_place(context, host);
}

static void assert_literal(spw_tensor *tensor, const char *literal, bool with_pattern) {
  spw_tensor *host = test_fetch(tensor);
  test_assert_canonical(host);
  const spw_arrays arrays = spw_tensor_arrays(host);
  grid cells;
  read_literal(arrays.type, literal, &cells);
  CHECK(arrays.rows == cells.rows && arrays.columns == cells.columns,
        "the shape is %" PRId64 " x %" PRId64 ", unlike \"%s\"", arrays.rows, arrays.columns,
        literal);
  with_pattern &= arrays.format != SPW_FORMAT_DENSE;
  for (int row = 0; row < cells.rows; row++) {
    for (int column = 0; column < cells.columns; column++) {
      bool stored = false;
      const spw_value got = test_entry(&arrays, row, column, &stored);
      CHECK(!with_pattern || stored == cells.stored[row][column],
            "entry (%d, %d) is %s, unlike \"%s\"", row, column, stored ? "stored" : "not stored",
            literal);
      CHECK((with_pattern && !stored) ||
                spw_values_equal(arrays.type, &got, &cells.values[row][column]),
            "entry (%d, %d) is %s, unlike \"%s\"", row, column, test_show(arrays.type, &got).text,
            literal);
    }
  }
  spw_tensor_free(host);
}

void test_assert_values(spw_tensor *tensor, const char *literal) {
  assert_literal(tensor, literal, false);
}

void test_assert_stored(spw_tensor *tensor, const char *literal) {
  assert_literal(tensor, literal, true);
}
