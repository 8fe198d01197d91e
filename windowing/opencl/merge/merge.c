/* One launch makes the result, in arrays allocated before its size is known. */
#include "windowing/opencl/merge/merge.h"

#include "formats/device.h"
#include "src/status.h"
#include "src/tuning/tuning.h"
#include "windowing/opencl/merge/pass.h"

#include <math.h>
#include <string.h>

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

/* Moves the first `count` elements to a buffer of their own size. */
static spw_status shrink(spw_cl *cl, void **array, int64_t count, size_t size) {
  spw_cl_buffer *tight = NULL;
  SPW_TRY(spw_cl_allocate(cl, count, size, &tight));
  const spw_status status = spw_cl_copy(tight, 0, *array, 0, count * (int64_t)size);
  spw_cl_release(*array);
  *array = tight;
  return status;
}

static spw_status make_result(spw_merge_pass *pass, spw_matrix **result) {
  spw_cl *cl = pass->context->cl;
  int64_t room = 0;
  SPW_TRY(fill_result(pass, result, &room));
  spw_arrays *arrays = &(*result)->arrays;
  if (room - arrays->entries <= arrays->entries + arrays->entries / 4 + 2 * CHEAP_ROOM) {
    return SPW_OK;
  }
  SPW_TRY(shrink(cl, &arrays->indices, arrays->entries, (size_t)arrays->index_bits / 8));
  SPW_TRY(shrink(cl, &arrays->values, arrays->entries, spw_type_size(arrays->type)));
  return spw_cl_finish(cl);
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
