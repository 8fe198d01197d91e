/* The OpenCL API. The ICD loader is opened at run time, so that the library loads without it. */
#ifndef SPW_OPENCL_API_H
#define SPW_OPENCL_API_H

#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 120
#endif
#include <CL/cl.h>
#include <spwin.h>

#define SPW_CL_FUNCTIONS(X)                                                                        \
  X(clBuildProgram)                                                                                \
  X(clCreateBuffer)                                                                                \
  X(clCreateCommandQueue)                                                                          \
  X(clCreateContext)                                                                               \
  X(clCreateKernel)                                                                                \
  X(clCreateProgramWithBinary)                                                                     \
  X(clCreateProgramWithSource)                                                                     \
  X(clEnqueueCopyBuffer)                                                                           \
  X(clEnqueueFillBuffer)                                                                           \
  X(clEnqueueMapBuffer)                                                                            \
  X(clEnqueueNDRangeKernel)                                                                        \
  X(clEnqueueReadBuffer)                                                                           \
  X(clEnqueueUnmapMemObject)                                                                       \
  X(clEnqueueWriteBuffer)                                                                          \
  X(clFinish)                                                                                      \
  X(clFlush)                                                                                       \
  X(clGetDeviceIDs)                                                                                \
  X(clGetDeviceInfo)                                                                               \
  X(clGetEventProfilingInfo)                                                                       \
  X(clGetExtensionFunctionAddressForPlatform)                                                      \
  X(clGetKernelWorkGroupInfo)                                                                      \
  X(clGetPlatformIDs)                                                                              \
  X(clGetPlatformInfo)                                                                             \
  X(clGetProgramBuildInfo)                                                                         \
  X(clGetProgramInfo)                                                                              \
  X(clReleaseCommandQueue)                                                                         \
  X(clReleaseContext)                                                                              \
  X(clReleaseEvent)                                                                                \
  X(clReleaseKernel)                                                                               \
  X(clReleaseMemObject)                                                                            \
  X(clReleaseProgram)                                                                              \
  X(clSetKernelArg)                                                                                \
  X(clWaitForEvents)

typedef struct spw_cl_functions {
#define SPW_MEMBER(name) __typeof__(name) *name;
  SPW_CL_FUNCTIONS(SPW_MEMBER)
#undef SPW_MEMBER
} spw_cl_functions;

/* Valid once spw_cl_load() has succeeded, as it has if a device is open. */
extern spw_cl_functions spw_cl_api;

spw_status spw_cl_load(void);

/* Calls a function that returns an error code, and gives a status. */
#define SPW_CL_CALL(function, ...)                                                                 \
  spw_cl_check(#function, spw_cl_may_call() ? spw_cl_api.function(__VA_ARGS__) : spw_cl_code)

/* Calls a function that returns an object, less its last parameter. On failure `object` is NULL. */
#define SPW_CL_CREATE(object, function, ...)                                                       \
  ((object) = spw_cl_may_call() ? spw_cl_api.function(__VA_ARGS__, &spw_cl_code) : NULL,           \
   spw_cl_check_created(#function))

/* Releases what SPW_CL_CREATE() made. Accepts NULL. */
#define SPW_CL_RELEASE(function, object)                                                           \
  ((object) != NULL && spw_cl_may_release() ? (void)spw_cl_api.function(object) : (void)0)

/* Turns an OpenCL error code into a status, with a message that names `function`. */
spw_status spw_cl_check(const char *function, cl_int code);

/* For the macros above. */
extern _Thread_local cl_int spw_cl_code;
bool spw_cl_may_call(void);
bool spw_cl_may_release(void);
spw_status spw_cl_check_created(const char *function);

/* A driver's threads do not survive fork(), so a child must not call it. */
bool spw_cl_is_usable(void);

/* For tests: the OpenCL call `skipped` calls from now fails, once. A negative number disarms. */
void spw_cl_fail_after(int64_t skipped);
bool spw_cl_failure_is_armed(void);

/* For tests: how many objects were created and not released. */
int64_t spw_cl_live_objects(void);

#endif
