/* A copy of a resident matrix with one window replaced. splice.cl has the method. */
#include "formats/device.h"
#include "src/status.h"
#include "windowing/opencl/arrays.h"
#include "windowing/opencl/engine.h"
#include "windowing/opencl/marks.h"

extern const char spw_splice_cl[];

typedef struct range {
  int64_t count, start, step;
} range;

typedef struct splice {
  spw_context *context;
  const spw_arrays *target, *patch;
  range outer, inner;
  spw_cl_marks replaced;
  spw_matrix *result;
} splice;

#define WINDOW(job)                                                                                \
  spw_cl_bytes(&(job)->outer, sizeof(range)), spw_cl_bytes(&(job)->inner, sizeof(range))

static spw_status splice_dense(splice *job) {
  const spw_arrays *target = job->target;
  const spw_cl_variant variant = {.text = spw_splice_cl, .value_size = spw_type_size(target->type)};
  SPW_TRY(spw_matrix_create_resident(job->context, target, &job->result));
  spw_cl_buffer *values = job->result->arrays.values;
  SPW_TRY(spw_cl_copy(values, 0, target->values, 0, target->entries * (int64_t)variant.value_size));
  return SPW_CL_WALK(job->context->cl, &variant, "paste_dense", job->patch->entries,
                     spw_cl_pointer(job->patch->values), WINDOW(job), spw_cl_long(target->columns),
                     spw_cl_pointer(values));
}

static spw_status splice_compressed(splice *job) {
  spw_cl *cl = job->context->cl;
  const spw_arrays *target = job->target, *patch = job->patch;
  const int64_t lines = spw_outer_size(target);
  spw_cl_variant variant = {spw_splice_cl, spw_type_size(target->type), target->index_bits,
                            target->index_bits, .patch_bits = patch->index_bits};
  int64_t replaced = 0;
  SPW_TRY(spw_cl_marks_create(cl, target->entries, &job->replaced));
  SPW_TRY(SPW_CL_WALK(cl, &variant, "mark_replaced", target->entries + 1, SPW_CL_COMPRESSED(target),
                      spw_cl_long(lines), spw_cl_long(target->entries), WINDOW(job),
                      SPW_CL_MARKS(&job->replaced)));
  SPW_TRY(spw_cl_marks_count(&job->replaced, &replaced));

  spw_arrays layout = *target;
  layout.entries += patch->entries - replaced;
  layout.index_bits = 0;
  SPW_TRY(spw_matrix_create_resident(job->context, &layout, &job->result));
  variant.result_bits = job->result->arrays.index_bits;
  return SPW_CL_WALK(cl, &variant, "splice",
                     spw_max(lines + 1, spw_max(target->entries, patch->entries)),
                     SPW_CL_COMPRESSED(target), spw_cl_long(lines), spw_cl_long(target->entries),
                     WINDOW(job), SPW_CL_MARKS(&job->replaced), SPW_CL_COMPRESSED(patch),
                     spw_cl_long(patch->entries), SPW_CL_COMPRESSED(&job->result->arrays));
}

spw_status spw_cl_splice(spw_context *context, const spw_matrix *target, const spw_axis *outer,
                         const spw_axis *inner, const spw_matrix *patch, spw_matrix **result) {
  splice job = {.context = context,
                .target = &target->arrays,
                .patch = &patch->arrays,
                .outer = {outer->count, outer->start, outer->step},
                .inner = {inner->count, inner->start, inner->step}};
  const spw_status status =
      target->arrays.format == SPW_FORMAT_DENSE ? splice_dense(&job) : splice_compressed(&job);
  spw_cl_marks_destroy(&job.replaced);
  return spw_cl_deliver(context->cl, status, job.result, result);
}
