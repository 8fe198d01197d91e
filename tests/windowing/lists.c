/* Long index lists are measured in chunks, and by several threads. */
#include "tests/support/support.h"
#include "windowing/expr/item_list.h"

enum { COUNT = 1100, SIZE = 3 * COUNT };

static spw_status resolve(const spw_context *helpers, const int64_t *items, spw_axis *axis) {
  return spw_axis_resolve_with(helpers, spw_list(items, COUNT), SIZE, spw_axis_name_of(2, 0), axis);
}

/* The list rises from 10 by twos, but for one item. */
static void check_odd_item(const spw_context *helpers, int64_t at, int64_t item) {
  int64_t items[COUNT], lowest = SIZE, highest = 0, previous = -1;
  bool rising = true;
  spw_axis axis;
  for (int64_t k = 0; k < COUNT; k++) {
    items[k] = k == at ? item : 10 + 2 * k;
  }
  if (item < -SIZE || item >= SIZE) {
    ASSERT_FAILS(resolve(helpers, items, &axis), SPW_ERROR_INDEX, "out of bounds");
    return;
  }
  ASSERT_OK(resolve(helpers, items, &axis));
  bool has_items = true;
  for (int64_t k = 0; k < COUNT; k++) {
    const int64_t own = (items[k] + SIZE) % SIZE;
    has_items &= spw_axis_at(&axis, k) == own;
    lowest = own < lowest ? own : lowest;
    highest = own > highest ? own : highest;
    rising &= own > previous;
    previous = own;
  }
  CHECK(has_items && axis.list->lowest == lowest && axis.list->highest == highest &&
            axis.list->rising == rising,
        "%lld at place %lld", (long long)item, (long long)at);
  spw_axis_release(&axis);
}

Test(lists, threads_list_the_true_cells_of_a_mask) {
  spw_context *team = test_cpu_context(SPW_ISA_PORTABLE, 3, 16);
  for (int64_t stride = 1; stride < 2 * SIZE; stride *= 5) {
    uint8_t mask[SIZE];
    for (int64_t k = 0; k < SIZE; k++) {
      mask[k] = k % stride == stride - 1 ? 7 : 0;
    }
    spw_axis axis;
    ASSERT_OK(
        spw_axis_resolve_with(team, spw_mask(mask, SIZE), SIZE, spw_axis_name_of(2, 0), &axis));
    const spw_span span = spw_axis_span(&axis);
    bool is_right = axis.count == SIZE / stride && spw_axis_rises(&axis) &&
                    span.first == stride - 1 && span.end == axis.count * stride;
    for (int64_t k = 0; is_right && k < axis.count; k++) {
      is_right = spw_axis_at(&axis, k) == (k + 1) * stride - 1;
    }
    CHECK(is_right, "a stride of %d", (int)stride);
    spw_axis_release(&axis);
  }
  spw_context_free(team);
}

Test(lists, one_odd_item_is_noticed_wherever_it_is) {
  static const int64_t places[] = {0, 1, 366, 367, 512, 513, 732, 733, COUNT - 1};
  spw_context *team = test_cpu_context(SPW_ISA_PORTABLE, 3, 16);
  cr_assert_eq(spw_list_team(team, COUNT), 3);
  for (size_t i = 0; i < 2 * SPW_COUNT_OF(places); i++) {
    const int64_t at = places[i / 2];
    const int64_t items[] = {11 + 2 * at, 8 + 2 * at, 0, -1, SIZE - 1, SIZE, INT64_MIN, INT64_MAX};
    for (size_t k = 0; k < SPW_COUNT_OF(items); k++) {
      check_odd_item(i % 2 == 0 ? NULL : team, at, items[k]);
    }
  }
  spw_context_free(team);
}
