#include "windowing/device/merge/store.h"

#include "formats/device.h"
#include "src/status.h"
#include "windowing/device/merge/attempt.h"
#include "windowing/device/merge/blocks.h"
#include "windowing/device/merge/guesses.h"
#include "windowing/device/merge/map.h"
#include "windowing/device/merge/prepare.h"
#include "windowing/device/merge/recipe.h"

extern const char spw_store_cl[], spw_trim_cl[];

/* A result may hold a quarter more than its entries need, and this much: one page of a GPU. */
enum { SPARE_BYTES = 64 << 10 };

typedef struct store {
  spw_merge_pass *pass;
  spw_storage *result;
  bool filters; /* whether the kernel drops entries, rather than reporting that it should have */

  /* NULL unless there is a filter, which often leaves a few entries in large arrays. The kernel
   * then also writes the first entries to these short ones, to save the launch that would copy
   * them. */
  spw_buffer *short_indices, *short_values;
} store;

static int bits_for(const spw_merge_pass *pass, int64_t entries) {
  const spw_layout *layout = &pass->program->result;
  return spw_index_bits_for(pass->context, layout->lines, layout->width, entries);
}

/* Whether the arrays have more spare room than a result of `entries` may. */
static bool is_loose(const spw_layout *layout, int64_t entries) {
  const spw_buffer *indices = layout->indices, *values = layout->values;
  const int64_t needed = entries * (layout->index_bits / 8 + (int64_t)spw_type_size(layout->type));
  return indices->capacity + values->capacity > needed + needed / 4 + SPARE_BYTES;
}

static void release_short_arrays(store *state) {
  spw_buffer_release(state->short_indices);
  spw_buffer_release(state->short_values);
  state->short_indices = state->short_values = NULL;
}

/* Replaces the result, and the short arrays, by ones for the next attempt. */
static spw_status allocate(store *state, int64_t room) {
  spw_context *context = state->pass->context;
  spw_storage_release(state->result);
  state->result = NULL;
  spw_layout layout = state->pass->program->result;
  layout.entries = room;
  layout.index_bits = bits_for(state->pass, room);
  SPW_TRY(spw_storage_create_resident(context, &layout, &state->result));
  release_short_arrays(state);
  if (!state->filters || !is_loose(&state->result->layout, 0)) {
    return SPW_OK;
  }
  SPW_TRY(spw_buffer_allocate(context->device, SPW_MERGE_SPARE_ENTRIES,
                              (size_t)layout.index_bits / 8, &state->short_indices));
  return spw_buffer_allocate(context->device, SPW_MERGE_SPARE_ENTRIES, spw_type_size(layout.type),
                             &state->short_values);
}

/* The result is complete if `entries` is within its room, and is not SPW_MERGE_AGAIN. */
static spw_status attempt_store(store *state, const spw_layout *layout, int64_t *entries) {
  enum { SHORT_ARGUMENTS = 3 };
  const spw_define defines[] = {{"FILTERS", state->filters},
                                {"WIDE_RESULT", layout->index_bits == 64}};
  const spw_argument arguments[] = {
      spw_arg_buffer(layout->offsets),
      spw_arg_buffer(layout->indices),
      spw_arg_buffer(layout->values),
      spw_arg_long(layout->entries),
      spw_arg_buffer(state->short_indices),
      spw_arg_buffer(state->short_values),
      spw_arg_long(state->short_values != NULL ? SPW_MERGE_SPARE_ENTRIES : 0)};
  const spw_merge_code ending = {spw_store_cl, defines, SPW_COUNT_OF(defines), arguments,
                                 SPW_COUNT_OF(arguments) - (state->filters ? 0 : SHORT_ARGUMENTS)};
  int64_t report[SPW_MAILBOX_WORDS];
  SPW_TRY(spw_merge_attempt(state->pass, &ending, report));
  const bool needs_filter = report[SPW_REPORT_UNFILTERED] != 0;
  /* Without matching, most of a product's union must be dropped. */
  state->filters |= needs_filter || report[SPW_REPORT_UNMATCHED] != 0;
  *entries = needs_filter ? SPW_MERGE_AGAIN : report[SPW_REPORT_ENTRIES];
  return SPW_OK;
}

/* Counts the entries of evenly spaced blocks, and writes nothing. */
static spw_status sample_room(store *state, int64_t spacing, int64_t *room) {
  spw_merge_launch *launch = &state->pass->launch;
  const spw_layout nowhere = {.entries = -1, .index_bits = bits_for(state->pass, *room)};
  int64_t entries = SPW_MERGE_AGAIN, all = 0, sampled = 1;
  while (entries == SPW_MERGE_AGAIN && !state->pass->cannot_sort) {
    const spw_buffer *cuts = state->pass->cuts;
    all = launch->block_count;
    launch->block_count = sampled = spw_divide_up(all, spacing);
    launch->spacing = spacing;
    SPW_TRY(attempt_store(state, &nowhere, &entries));
    launch->block_count = state->pass->cuts == cuts ? all : launch->block_count;
    launch->spacing = 1;
  }
  *room =
      spw_merge_room_from_sample(state->pass, spw_max(entries, 0), (double)all / (double)sampled);
  return SPW_OK;
}

static spw_status guess_room(store *state, int64_t *room) {
  const int64_t spacing = spw_merge_sample_spacing(state->pass, state->filters);
  *room = spw_merge_guess_room(state->pass);
  return spacing > 0 ? sample_room(state, spacing, room) : SPW_OK;
}

/* Tries until the blocks, the filter, the room and the index width are all right: as a rule once.
 */
static spw_status merge_result(store *state) {
  int64_t entries = SPW_MERGE_AGAIN, room = 0;
  SPW_TRY(spw_merge_choose_blocks(state->pass));
  do {
    room = entries;
    SPW_TRY(entries == SPW_MERGE_AGAIN ? guess_room(state, &room) : SPW_OK);
    if (state->pass->cannot_sort) {
      spw_storage_release(state->result);
      state->result = NULL;
      return SPW_OK;
    }
    SPW_TRY(allocate(state, room));
    SPW_TRY(attempt_store(state, &state->result->layout, &entries));
  } while (entries == SPW_MERGE_AGAIN || entries > room ||
           bits_for(state->pass, entries) != state->result->layout.index_bits);
  state->result->layout.entries = entries;
  return SPW_OK;
}

static spw_status copy_entries(spw_device *device, const spw_layout *from, spw_buffer **indices,
                               spw_buffer **values) {
  enum { WORD = sizeof(uint32_t), GROUP_SIZE = 256 };
  const int64_t index_words = from->entries * (from->index_bits / 8 / WORD);
  const int64_t value_words =
      spw_divide_up(from->entries * (int64_t)spw_type_size(from->type), WORD);
  spw_kernel *kernel = NULL;
  SPW_TRY(spw_kernel_get(device, &(spw_kernel_source){.text = spw_trim_cl}, "trim", &kernel));
  SPW_TRY(spw_buffer_allocate(device, index_words, WORD, indices));
  SPW_TRY(spw_buffer_allocate(device, value_words, WORD, values));
  const spw_grid grid =
      spw_grid_for(spw_max(index_words, value_words), spw_min(kernel->group_size, GROUP_SIZE));
  SPW_TRY(SPW_LAUNCH(kernel, grid, spw_arg_buffer(from->indices), spw_arg_buffer(*indices),
                     spw_arg_long(index_words), spw_arg_buffer(from->values),
                     spw_arg_buffer(*values), spw_arg_long(value_words)));
  return spw_device_finish(device);
}

/* Moves the entries to arrays that suit them. After a failure they are only fit for release. */
static spw_status trim(store *state) {
  spw_layout *layout = &state->result->layout;
  spw_buffer *indices = NULL;
  spw_buffer *values = NULL;
  spw_status status = SPW_OK;
  if (state->short_values != NULL && layout->entries <= SPW_MERGE_SPARE_ENTRIES) {
    indices = state->short_indices;
    values = state->short_values;
    state->short_indices = state->short_values = NULL;
  } else {
    status = copy_entries(state->pass->context->device, layout, &indices, &values);
  }
  spw_buffer_release(layout->indices);
  spw_buffer_release(layout->values);
  layout->indices = indices;
  layout->values = values;
  return status;
}

static spw_status make_result(store *state, spw_recipe **recipe) {
  const spw_program *program = state->pass->program;
  const bool records = recipe != NULL && program->gathered_count == 0;
  const bool prunes = program->keep != SPW_KEEP_UNION;
  state->filters = prunes && spw_merge_expects_drops(program, false);
  if (!state->filters && !records) {
    SPW_TRY(spw_merge_try_map(state->pass, &state->result, &state->filters));
  }
  if (state->result == NULL) {
    if (!records && program->keep == SPW_KEEP_DIFFERENT && spw_merge_can_match(state->pass)) {
      state->pass->matches = true;
      state->filters = spw_merge_expects_drops(program, true);
    }
    state->filters |= prunes && !spw_merge_looks_back(state->pass);
    SPW_TRY(merge_result(state));
  }
  if (state->pass->cannot_sort) {
    return SPW_OK;
  }
  spw_merge_inherit_guesses(program, state->result);
  const int64_t entries = state->result->layout.entries;
  if (is_loose(&state->result->layout, entries)) {
    SPW_TRY(trim(state));
  }
  return records ? spw_merge_record(state->pass, entries, recipe) : SPW_OK;
}

spw_status spw_merge_store(spw_context *context, const spw_program *program, spw_storage **result,
                           spw_recipe **recipe) {
  spw_merge_pass pass;
  store state = {.pass = &pass};
  spw_status status = spw_merge_prepare(context, program, NULL, &pass);
  if (status == SPW_OK) {
    status = make_result(&state, recipe);
  }
  spw_merge_release(&pass);
  release_short_arrays(&state);
  return spw_storage_finish(status, state.result, result);
}
