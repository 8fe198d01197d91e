#include "tests/support/support.h"

#include "src/memory.h"

#include <sched.h>
#include <stdlib.h>

spw_context *test_context(spw_backend backend) {
  const char *device = getenv("SPWIN_TEST_DEVICE");
  const bool wants_cuda = device != NULL && strcmp(device, "cuda") == 0;
  backend = backend == SPW_BACKEND_OPENCL && wants_cuda ? SPW_BACKEND_CUDA : backend;
  const bool is_required =
      backend == SPW_BACKEND_CUDA ? wants_cuda : getenv("SPWIN_TEST_OPENCL") != NULL;
  spw_context *context = NULL;
  const spw_status status =
      spw_context_create(&(spw_context_options){.backend = backend}, &context);
  if (status == SPW_ERROR_NO_DEVICE && !is_required) {
    cr_skip_test("%s", spw_error_message());
  }
  ASSERT_OK(status);
  return context;
}

spw_context *test_cpu_context(spw_isa isa, int threads, int64_t block_entries) {
  if (isa > spw_isa_best()) {
    cr_skip_test("this CPU lacks %s", spw_isa_name(isa));
  }
  spw_context *context = test_context(SPW_BACKEND_CPU);
  context->isa = isa;
  context->threads = threads;
  context->cores = threads;
  test_scale(context, block_entries);
  return context;
}

void test_crowd_threads(int threads) {
  cpu_set_t cores;
  if (SPW_ADDRESSES_ARE_CHECKED && sched_getaffinity(0, sizeof cores, &cores) == 0 &&
      threads > CPU_COUNT(&cores)) {
    CPU_ZERO(&cores);
    CPU_SET(sched_getcpu(), &cores);
    (void)sched_setaffinity(0, sizeof cores, &cores);
  }
}

spw_tensor *test_place(spw_context *context, spw_tensor *host) {
  spw_tensor *placed = NULL;
  ASSERT_OK(spw_tensor_upload(context, host, &placed));
  spw_tensor_free(host);
  return placed;
}

spw_tensor *test_fetch(spw_tensor *tensor) {
  spw_tensor *host = NULL;
  ASSERT_OK(spw_tensor_download(tensor, &host));
  return host;
}
