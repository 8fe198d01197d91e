#include "src/opencl/api.h"

#include "src/status.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

enum { CODE_FORKED = 1 }; /* OpenCL's own codes are not positive */

/* clang-format off */
#define ERROR_CODES(X)                                                                             \
  X(CL_DEVICE_NOT_AVAILABLE) X(CL_COMPILER_NOT_AVAILABLE) X(CL_MEM_OBJECT_ALLOCATION_FAILURE)      \
  X(CL_OUT_OF_RESOURCES) X(CL_OUT_OF_HOST_MEMORY) X(CL_BUILD_PROGRAM_FAILURE) X(CL_MAP_FAILURE)    \
  X(CL_INVALID_VALUE) X(CL_INVALID_COMMAND_QUEUE) X(CL_INVALID_MEM_OBJECT) X(CL_INVALID_BINARY)    \
  X(CL_INVALID_BUILD_OPTIONS) X(CL_INVALID_KERNEL_NAME) X(CL_INVALID_ARG_INDEX)                    \
  X(CL_INVALID_ARG_SIZE) X(CL_INVALID_KERNEL_ARGS) X(CL_INVALID_WORK_GROUP_SIZE)                   \
  X(CL_INVALID_WORK_ITEM_SIZE) X(CL_INVALID_BUFFER_SIZE) X(CL_INVALID_GLOBAL_WORK_SIZE)
/* clang-format on */

spw_cl_functions spw_cl_api;
_Thread_local cl_int spw_cl_code;

static char load_failure[256];
static bool forked;
static atomic_int_fast64_t until_failure = -1, live_objects;

static void *find_function(void *loader, const char *name) {
  /* One that is already in the process comes first: that is how Oclgrind and tracers step in. */
  void *function = dlsym(RTLD_DEFAULT, name);
  function = function != NULL ? function : dlsym(loader, name);
  if (function == NULL) {
    (void)snprintf(load_failure, sizeof load_failure, "it lacks %s of OpenCL 1.2", name);
  }
  return function;
}

static void note_fork(void) { forked = true; }

static void load(void) {
  void *loader = dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_LOCAL);
  if (loader == NULL) {
    (void)snprintf(load_failure, sizeof load_failure, "%s", dlerror());
    return;
  }
#define FIND(name) spw_cl_api.name = (__typeof__(name) *)find_function(loader, #name);
  SPW_CL_FUNCTIONS(FIND)
#undef FIND
  pthread_atfork(NULL, NULL, note_fork);
}

spw_status spw_cl_load(void) {
  static pthread_once_t loaded = PTHREAD_ONCE_INIT;
  pthread_once(&loaded, load);
  if (load_failure[0] != '\0') {
    return SPW_FAIL(SPW_ERROR_NO_DEVICE,
                    "cannot use the OpenCL loader (%s); install ocl-icd-libopencl1 and a driver, "
                    "such as pocl-opencl-icd",
                    load_failure);
  }
  return spw_cl_check("", forked ? CODE_FORKED : CL_SUCCESS);
}

static const char *code_name(cl_int code) {
  switch (code) {
#define NAME(known)                                                                                \
  case known:                                                                                      \
    return #known;
    ERROR_CODES(NAME)
#undef NAME
  default:
    return "an error";
  }
}

spw_status spw_cl_check(const char *function, cl_int code) {
  switch (code) {
  case CL_SUCCESS:
    return SPW_OK;
  case CODE_FORKED:
    return SPW_FAIL(SPW_ERROR_DEVICE, "OpenCL does not work in a process forked after its first "
                                      "use; spawn the process, or use the CPU backend in it");
  case CL_MEM_OBJECT_ALLOCATION_FAILURE:
  case CL_OUT_OF_HOST_MEMORY:
    return SPW_FAIL(SPW_ERROR_MEMORY, "out of memory: OpenCL's %s failed with %s", function,
                    code_name(code));
  default:
    return SPW_FAIL(SPW_ERROR_DEVICE, "OpenCL's %s failed with %s (%d)", function, code_name(code),
                    code);
  }
}

spw_status spw_cl_check_created(const char *function) {
  if (spw_cl_code == CL_SUCCESS) {
    atomic_fetch_add(&live_objects, 1);
  }
  return spw_cl_check(function, spw_cl_code);
}

bool spw_cl_may_call(void) {
  const bool due = atomic_load_explicit(&until_failure, memory_order_relaxed) >= 0 &&
                   atomic_fetch_sub(&until_failure, 1) == 0;
  spw_cl_code = forked ? CODE_FORKED : due ? CL_OUT_OF_RESOURCES : CL_SUCCESS;
  return spw_cl_code == CL_SUCCESS;
}

bool spw_cl_may_release(void) {
  atomic_fetch_sub(&live_objects, 1);
  return !forked;
}

bool spw_cl_is_usable(void) { return !forked; }

void spw_cl_fail_after(int64_t skipped) { atomic_store(&until_failure, skipped); }

bool spw_cl_failure_is_armed(void) { return atomic_load(&until_failure) >= 0; }

int64_t spw_cl_live_objects(void) { return atomic_load(&live_objects); }
