/* Dense to compressed. */
#include "formats/device.h"
#include "src/status.h"
#include "windowing/opencl/arrays.h"
#include "windowing/opencl/engine.h"
#include "windowing/opencl/marks.h"

extern const char spw_compress_cl[];

static spw_status create(spw_context *context, const spw_arrays *dense, spw_format format,
                         int64_t entries, spw_matrix **result) {
  const spw_arrays layout = {.format = format,
                             .type = dense->type,
                             .rows = dense->rows,
                             .columns = dense->columns,
                             .entries = entries};
  return spw_matrix_create_resident(context, &layout, result);
}

static spw_cl_variant variant_for(const spw_arrays *dense, int result_bits) {
  return (spw_cl_variant){.text = spw_compress_cl,
                          .value_size = spw_type_size(dense->type),
                          .result_bits = result_bits};
}

static spw_status compress(spw_context *context, const spw_arrays *dense, spw_cl_marks *marks,
                           spw_matrix **result) {
  spw_cl *cl = context->cl;
  spw_cl_variant variant =
      variant_for(dense, spw_index_bits_for(context, dense->rows, dense->columns, 0));
  int64_t entries = 0;
  SPW_TRY(spw_cl_marks_create(cl, dense->entries, marks));
  SPW_TRY(SPW_CL_WALK(cl, &variant, "mark_stored", dense->entries + 1,
                      spw_cl_pointer(dense->values), spw_cl_long(dense->entries),
                      SPW_CL_MARKS(marks)));
  SPW_TRY(spw_cl_marks_count(marks, &entries));
  SPW_TRY(create(context, dense, SPW_FORMAT_CSR, entries, result));
  const spw_arrays *made = &(*result)->arrays;
  variant.result_bits = made->index_bits;
  return SPW_CL_WALK(cl, &variant, "move_stored", dense->entries + 1, spw_cl_pointer(dense->values),
                     spw_cl_long(dense->rows), spw_cl_long(dense->columns), SPW_CL_MARKS(marks),
                     SPW_CL_COMPRESSED(made));
}

spw_status spw_cl_compress(spw_context *context, const spw_matrix *dense, spw_matrix **result) {
  spw_cl_marks marks = {0};
  spw_matrix *made = NULL;
  const spw_status status = compress(context, &dense->arrays, &marks, &made);
  spw_cl_marks_destroy(&marks);
  return spw_cl_deliver(context->cl, status, made, result);
}

spw_status spw_cl_store_all(spw_context *context, const spw_matrix *dense, spw_format format,
                            spw_matrix **result) {
  const spw_arrays *source = &dense->arrays;
  spw_matrix *made = NULL;
  SPW_TRY(create(context, source, format, source->entries, &made));
  const spw_arrays *arrays = &made->arrays;
  const spw_cl_variant variant = variant_for(source, arrays->index_bits);
  const bool by_rows = format == SPW_FORMAT_CSR;
  const spw_status status =
      SPW_CL_WALK(context->cl, &variant, "store_all", source->entries + 1,
                  spw_cl_pointer(source->values), spw_cl_long(spw_outer_size(arrays)),
                  spw_cl_long(spw_inner_size(arrays)), spw_cl_long(by_rows ? source->columns : 1),
                  spw_cl_long(by_rows ? 1 : source->columns), SPW_CL_COMPRESSED(arrays));
  return spw_cl_deliver(context->cl, status, made, result);
}
