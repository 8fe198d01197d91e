#include "windowing/host.h"

#include "formats/convert.h"

spw_status spw_host_create(spw_context *context, const spw_arrays *layout, spw_matrix **result) {
  return spw_matrix_create(context, layout, result);
}

spw_status spw_host_convert(spw_context *context, spw_matrix *source, spw_format format,
                            spw_matrix **result) {
  return spw_matrix_convert(context, source, format, result);
}

spw_status spw_host_store_all(spw_context *context, const spw_matrix *dense, spw_format format,
                              spw_matrix **result) {
  return spw_matrix_store_all(context, dense, format, result);
}
