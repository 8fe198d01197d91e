/* One launch makes the result, in arrays allocated before its size is known. */
#include "windowing/opencl/merge/merge.h"

#include "formats/device.h"
#include "src/status.h"
#include "src/tuning/tuning.h"
#include "windowing/opencl/merge/pass.h"

#include <math.h>
#include <string.h>

extern const char spw_trim_cl[];

/* Spare room for this many entries is cheaper than a second launch, or a copy. */
enum { CHEAP_ROOM = 1 << 16 };

/* How many entries the last step is expected to be structurally present at, at most. */
static double expected_structure(const spw_merge_pass *pass) {
  double counts[SPW_MAX_STEPS];
  double count = 0;
  for (int number = 0; number < pass->program->step_count; number++) {
    const spw_step *step = &pass->program->steps[number];
    count = step->kind == SPW_STEP_LOAD ? pass->expected_shown[step->operand]
            : step->required != 0       ? INFINITY
                                        : 0;
    for (int i = 0; i < step->argument_count; i++) {
      if (step->required == 0) {
        count += counts[step->arguments[i]];
      } else if ((step->required >> i & 1) != 0) {
        count = fmin(count, counts[step->arguments[i]]);
      }
    }
    counts[number] = count;
  }
  return count;
}

static int64_t guess_room(const spw_merge_pass *pass) {
  double expected = 0;
  for (int j = 0; j < pass->program->operand_count; j++) {
    expected += pass->expected_shown[j];
  }
  if (pass->program->keep == SPW_KEEP_STRUCTURE) {
    expected = fmin(expected, expected_structure(pass));
  }
  const double room = expected + expected / 64 + fmin(expected + 256, CHEAP_ROOM);
  const int64_t places = spw_saturating_product(pass->job.lines, pass->job.width);
  return spw_min((int64_t)fmin(room, (double)SPW_MAX_SIDE), places);
}

static int bits_for(const spw_merge_pass *pass, int64_t entries) {
  const spw_arrays *layout = &pass->program->result;
  return spw_index_bits_for(pass->context, layout->rows, layout->columns, entries);
}

/* Runs until the tiles, the room and the index width all fit: as a rule once, at most thrice. */
static spw_status fill_result(spw_merge_pass *pass, spw_matrix **result, int64_t *room) {
  int64_t entries = SPW_MERGE_RETILED;
  do {
    spw_matrix_release(*result);
    *result = NULL;
    *room = entries == SPW_MERGE_RETILED ? guess_room(pass) : entries;
    spw_arrays layout = pass->program->result;
    layout.entries = *room;
    layout.index_bits = bits_for(pass, *room);
    SPW_TRY(spw_matrix_create_resident(pass->context, &layout, result));
    const spw_arrays *arrays = &(*result)->arrays;
    pass->wide_result = layout.index_bits == 64;
    SPW_TRY(spw_merge_run(pass, arrays->offsets, arrays->indices, arrays->values, *room, &entries));
  } while (entries == SPW_MERGE_RETILED || entries > *room ||
           bits_for(pass, entries) != (*result)->arrays.index_bits);
  (*result)->arrays.entries = entries;
  return SPW_OK;
}

static spw_status copy_entries(spw_cl *cl, const spw_arrays *from, spw_cl_buffer **indices,
                               spw_cl_buffer **values) {
  enum { WORD = sizeof(uint32_t), GROUP_SIZE = 256 };
  const int64_t index_words = from->entries * (from->index_bits / 8 / WORD);
  const int64_t value_words =
      spw_divide_up(from->entries * (int64_t)spw_type_size(from->type), WORD);
  spw_cl_kernel *kernel = NULL;
  SPW_TRY(spw_cl_kernel_get(cl, &(spw_cl_source){.text = spw_trim_cl}, "trim", &kernel));
  SPW_TRY(spw_cl_allocate(cl, index_words, WORD, indices));
  SPW_TRY(spw_cl_allocate(cl, value_words, WORD, values));
  const spw_cl_grid grid =
      spw_cl_cover(spw_max(index_words, value_words), spw_min(kernel->group_size, GROUP_SIZE));
  SPW_TRY(SPW_CL_LAUNCH(kernel, grid, spw_cl_pointer(from->indices), spw_cl_pointer(*indices),
                        spw_cl_long(index_words), spw_cl_pointer(from->values),
                        spw_cl_pointer(*values), spw_cl_long(value_words)));
  return spw_cl_finish(cl);
}

/* Moves the entries to arrays of their own size. After a failure they are only fit for release. */
static spw_status trim(spw_cl *cl, spw_arrays *arrays) {
  spw_cl_buffer *indices = NULL;
  spw_cl_buffer *values = NULL;
  const spw_status status = copy_entries(cl, arrays, &indices, &values);
  spw_cl_release(arrays->indices);
  spw_cl_release(arrays->values);
  arrays->indices = indices;
  arrays->values = values;
  return status;
}

static spw_status make_result(spw_merge_pass *pass, spw_matrix **result) {
  int64_t room = 0;
  SPW_TRY(fill_result(pass, result, &room));
  const int64_t entries = (*result)->arrays.entries;
  const bool is_loose = room - entries > entries + entries / 4 + 2 * CHEAP_ROOM;
  return is_loose ? trim(pass->context->cl, &(*result)->arrays) : SPW_OK;
}

static spw_status prepare(spw_merge_pass *pass) {
  spw_cl *cl = pass->context->cl;
  if (!spw_cl_traits_of(cl)->has_long_atomics) {
    return SPW_FAIL(SPW_ERROR_DEVICE,
                    "%s has no 64-bit atomics (cl_khr_int64_base_atomics), which sparse results "
                    "need; use another device or the CPU backend",
                    spw_cl_info(cl)->name);
  }
  spw_parameters tuned;
  SPW_TRY(spw_tuning_choose(pass->context, SPW_TUNED_merge, pass->program->result.type, &tuned));
  pass->parameters = tuned.merge;
  SPW_TRY(spw_cl_program_source(cl, pass->program, &pass->key, &pass->source));
  SPW_TRY(spw_cl_program_constants(cl, pass->program, &pass->constants));
  SPW_TRY(spw_merge_describe_windows(pass));
  return spw_merge_choose_tiles(pass);
}

spw_status spw_cl_merge(spw_context *context, const spw_program *program, spw_matrix **result,
                        spw_recipe **recipe) {
  if (spw_merge_needs_reordering(program)) {
    return spw_merge_reordered(context, program, result);
  }
  spw_merge_pass pass;
  memset(&pass, 0, offsetof(spw_merge_pass, windows));
  pass.context = context;
  pass.program = program;
  spw_matrix *made = NULL;
  spw_status status = prepare(&pass);
  if (status == SPW_OK) {
    status = make_result(&pass, &made);
  }
  if (status == SPW_OK && recipe != NULL) {
    status = spw_merge_record(&pass, made->arrays.entries, recipe);
  }
  spw_cl_release(pass.constants.buffer);
  spw_cl_release(pass.tables);
  spw_cl_release(pass.cuts);
  if (status != SPW_OK) {
    spw_matrix_release(made);
    return status;
  }
  *result = made;
  return SPW_OK;
}
