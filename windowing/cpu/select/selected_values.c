#include "windowing/cpu/select/selected_values.h"

#include "formats/types.h"
#include "src/arithmetic.h"
#include "src/specialise.h"
#include "windowing/cpu/apply/values.h"

#include <string.h>

/* The tiles read runs where they are if these are so long that a full block would have fewer than
 * this many. Shorter runs are faster to copy into one array first. */
enum { RUNS_IN_PLACE_PER_BLOCK = 20 };

/* Values that are shown more rarely than this are picked one by one, and the others stay unread. */
enum { SCANNED_PER_PICK = 6 };

SPW_INLINE void pick_values(size_t size, int bits, char *restrict to, const char *from,
                            const void *picks, int64_t count) {
  for (int64_t k = 0; k < count; k++) {
    memcpy(to + (size_t)k * size, from + (size_t)spw_index_get(picks, bits, k) * size, size);
  }
}

SPW_INLINE void pick_any_values(int bits, size_t size, char *to, const char *from,
                                const spw_selection *selection) {
  SPW_WITH_SIZE(size, pick_values, bits, to, from, selection->picks, selection->count);
}

/* Whether kernels may read beyond both ends of each run. */
static bool has_room_around_runs(int64_t length, size_t size, const spw_selection *selection) {
  int64_t first = length, end = 0;
  for (int64_t i = 0; i < selection->run_count; i++) {
    first = spw_min(first, selection->runs[i].first);
    end = spw_max(end, selection->runs[i].end);
  }
  return first * (int64_t)size >= SPW_UNDERRUN_BYTES &&
         (length - end) * (int64_t)size >= SPW_OVERRUN_BYTES;
}

spw_status spw_selection_join(spw_worker *worker, const void *array, int64_t length, size_t size,
                              const spw_selection *selection, const void **joined) {
  if (selection->run_count == 1 && has_room_around_runs(length, size, selection)) {
    *joined = (const char *)array + (size_t)selection->runs[0].first * size;
    return SPW_OK;
  }
  void *copy = spw_arena_take(&worker->scratch, selection->scanned, size);
  if (copy == NULL) {
    return SPW_ERROR_MEMORY;
  }
  worker->pass->bytes->gather_runs(copy, array, length, size, selection->runs, selection->run_count,
                                   selection->scanned, worker->background);
  *joined = copy;
  return SPW_OK;
}

/* `positions` rise, and count along the runs. */
SPW_INLINE void pick_from_runs(size_t size, char *restrict to, const char *values,
                               const spw_span *run, const int32_t *positions, int64_t count) {
  int64_t shift = run->first, end = spw_span_length(*run);
  for (int64_t k = 0; k < count; k++) {
    while (positions[k] >= end) {
      shift = (++run)->first - end;
      end += spw_span_length(*run);
    }
    memcpy(to + (size_t)k * size, values + (size_t)(positions[k] + shift) * size, size);
  }
}

static spw_status read_shown(spw_worker *worker, const spw_layout *layout,
                             const spw_selection *selection, const void **values) {
  const spw_pass *pass = worker->pass;
  const size_t size = spw_type_size(layout->type);
  const int64_t count =
      pass->bytes->count_bits(selection->shown, (spw_span){0, selection->scanned});
  void *kept = spw_arena_take(&worker->scratch, count, size);
  if (kept == NULL) {
    return SPW_ERROR_MEMORY;
  }
  if (count * SCANNED_PER_PICK < selection->scanned) {
    int32_t *positions = spw_arena_take(&worker->scratch, count, sizeof *positions);
    SPW_TRY(positions != NULL ? SPW_OK : SPW_ERROR_MEMORY);
    pass->bytes->list_bits(selection->shown, selection->scanned, positions);
    SPW_WITH_SIZE(size, pick_from_runs, kept, layout->values, selection->runs, positions, count);
  } else {
    SPW_TRY(spw_selection_join(worker, layout->values, layout->entries, size, selection, values));
    spw_values_compress(pass->context->isa, size, kept, *values, selection->shown,
                        selection->scanned);
  }
  *values = kept;
  return SPW_OK;
}

spw_status spw_selection_values(spw_worker *worker, int operand, const spw_selection *selection,
                                const void **values) {
  const spw_pass *pass = worker->pass;
  const spw_layout *layout = &pass->program->operands[operand].storage->layout;
  const size_t size = spw_type_size(layout->type);
  SPW_TRY(selection->shown != NULL ? read_shown(worker, layout, selection, values)
                                   : spw_selection_join(worker, layout->values, layout->entries,
                                                        size, selection, values));
  if (selection->picks != NULL) {
    char *picked = spw_arena_take(&worker->scratch, selection->count, size);
    if (picked == NULL) {
      return SPW_ERROR_MEMORY;
    }
    SPW_WITH_BITS(pass->key_bits, pick_any_values, size, picked, *values, selection);
    *values = picked;
  }
  return SPW_OK;
}

spw_status spw_selection_input(spw_worker *worker, int operand, const spw_selection *selection,
                               spw_input *input) {
  if (selection->gathered != NULL) {
    *input = (spw_input){.values = selection->gathered};
    return SPW_OK;
  }
  const spw_layout *layout = &worker->pass->program->operands[operand].storage->layout;
  if (selection->shown == NULL && selection->picks == NULL &&
      selection->scanned * RUNS_IN_PLACE_PER_BLOCK >
          worker->pass->context->block_entries * selection->run_count &&
      has_room_around_runs(layout->entries, spw_type_size(layout->type), selection)) {
    *input = (spw_input){layout->values, selection->runs, selection->present};
    return SPW_OK;
  }
  *input = (spw_input){.present = selection->present};
  return spw_selection_values(worker, operand, selection, &input->values);
}
