/* Linked into a copy of the `spwin` command with --wrap, to plant the fault that SPWIN_PLANT names
 * in the CPU backend's results. The command's tests then see whether it is caught. */
#include "formats/matrix.h"

#include <stdlib.h>
#include <string.h>

// NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names
spw_status __real_spw_compute(spw_context *context, const spw_expr *expr, spw_format format,
                              spw_tensor **result);
spw_status __real_spw_plan_compute(spw_plan *plan);

static bool is_planted(const char *fault) {
  const char *wanted = getenv("SPWIN_PLANT");
  return wanted != NULL && strcmp(wanted, fault) == 0;
}

spw_status __wrap_spw_compute(spw_context *context, const spw_expr *expr, spw_format format,
                              spw_tensor **result) {
  const spw_status status = __real_spw_compute(context, expr, format, result);
  if (status != SPW_OK || context->backend != SPW_BACKEND_CPU) {
    return status;
  }
  const spw_arrays arrays = spw_tensor_arrays(*result);
  if (arrays.format == SPW_FORMAT_CSC && is_planted("value")) {
    ((uint64_t *)arrays.values)[arrays.entries / 2] ^= 1;
  }
  if (arrays.format == SPW_FORMAT_CSC && is_planted("index")) {
    ((int32_t *)arrays.indices)[arrays.entries / 2] ^= 1;
  }
  return status;
}

spw_status __wrap_spw_plan_compute(spw_plan *plan) {
  const bool is_csc = spw_tensor_arrays(spw_plan_result(plan)).format == SPW_FORMAT_CSC;
  return is_csc && is_planted("idle") ? SPW_OK : __real_spw_plan_compute(plan);
}
// NOLINTEND(bugprone-reserved-identifier)
