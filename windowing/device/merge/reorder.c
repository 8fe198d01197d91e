/* A merge needs each line's places in rising order, and an unsorted list leaves them in any order.
 * Blocks can sort short lines as they copy the window (sorting.cl).
 *
 * For long lines, or an item with many repeats, this uses the fact that on the outer axis any list
 * is easy. The window is taken with the list's distinct items in rising order, transposed, picked
 * from line by line, and transposed back. No step is larger than the window or its list. */
#include "windowing/device/merge/reorder.h"

#include "src/memory.h"
#include "src/status.h"
#include "windowing/device/merge/store.h"
#include "windowing/device/merge/tables.h"
#include "windowing/device/reorient.h"
#include "windowing/expr/inverse.h"

/* Two axes such that `listed` shows what `distinct[picks]` shows. */
static spw_status factor_list(const spw_axis *listed, spw_axis *distinct, spw_axis *picks) {
  int64_t *ranks = spw_allocate(listed->count, sizeof *ranks);
  spw_status status = ranks != NULL ? spw_axis_distinct(listed, distinct, ranks) : SPW_ERROR_MEMORY;
  if (status == SPW_OK) {
    status = spw_axis_resolve(spw_list(ranks, listed->count), distinct->count,
                              spw_axis_name_of(2, 1), picks);
  }
  spw_release(ranks);
  return status;
}

static spw_status take(spw_context *context, spw_storage *source, spw_axis outer, spw_axis inner,
                       spw_storage **window) {
  const spw_shape shape = spw_shape_of_matrix(outer.count, inner.count);
  spw_step load;
  const spw_program program =
      spw_program_of_copy((spw_operand){.storage = source, .outer = outer, .inner = inner},
                          SPW_FORMAT_CSR, &shape, &load);
  return spw_merge_store(context, &program, window, NULL);
}

/* The transpose of a window, with the window's inner axis for its outer one. */
static spw_status take_transposed(spw_context *context, spw_storage *source, spw_axis outer,
                                  spw_axis inner, spw_storage **transposed) {
  spw_storage *window = NULL;
  SPW_TRY(take(context, source, outer, inner, &window));
  const spw_status status = spw_device_reorient(context, window, transposed);
  spw_storage_release(window);
  return status;
}

static spw_status transpose_twice(spw_context *context, const spw_operand *operand,
                                  spw_storage **gathered) {
  spw_axis distinct = {0};
  spw_axis picks = {0};
  spw_storage *transposed = NULL;
  spw_status status = factor_list(&operand->inner, &distinct, &picks);
  if (status == SPW_OK) {
    status = take_transposed(context, operand->storage, operand->outer, distinct, &transposed);
  }
  if (status == SPW_OK) {
    status =
        take_transposed(context, transposed, picks, spw_axis_whole(operand->outer.count), gathered);
  }
  spw_storage_release(transposed);
  spw_axis_release(&distinct);
  spw_axis_release(&picks);
  return status;
}

/* A block's sort is quadratic in a line's length if the line's places crowd together. */
static bool has_short_lines(const spw_operand *operand) {
  enum { MOST_ON_AVERAGE = 512, MOST = 1024 };
  return spw_operand_entries(operand) <= MOST_ON_AVERAGE * (double)operand->outer.count &&
         operand->storage->longest_line <= MOST;
}

spw_status spw_merge_reorder(spw_context *context, const spw_operand *operand,
                             spw_storage **gathered) {
  *gathered = NULL;
  if (has_short_lines(operand) && spw_tables_can_scatter(&operand->inner)) {
    SPW_TRY(take(context, operand->storage, operand->outer, operand->inner, gathered));
  }
  return *gathered != NULL ? SPW_OK : transpose_twice(context, operand, gathered);
}
