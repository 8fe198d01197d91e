#include "windowing/opencl/engine.h"

#include "formats/device.h"
#include "src/status.h"
#include "windowing/opencl/merge/merge.h"

spw_status spw_cl_convert(spw_context *context, spw_matrix *source, spw_format format,
                          spw_matrix **result) {
  if (source->arrays.format == format) {
    *result = spw_matrix_retain(source);
    return SPW_OK;
  }
  if (source->arrays.format != SPW_FORMAT_DENSE) {
    return spw_cl_turn(context, source, result);
  }
  spw_matrix *by_rows = NULL;
  SPW_TRY(spw_cl_compress(context, source, &by_rows));
  const spw_status status = spw_cl_convert(context, by_rows, format, result);
  spw_matrix_release(by_rows);
  return status;
}

const spw_engine spw_opencl_engine = {
    .merge = spw_cl_merge,
    .dense = spw_cl_dense,
    .create = spw_matrix_create_resident,
    .convert = spw_cl_convert,
    .store_all = spw_cl_store_all,
    .splice = spw_cl_splice,
};
