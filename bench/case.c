#include "bench/case.h"

#include "src/status.h"

spw_status bench_skip(bench_visit *visit, const char *reason) {
  visit->is_skipped = true;
  return SPW_FAIL(SPW_ERROR_LIMIT, "%s", reason);
}
