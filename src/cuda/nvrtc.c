#include "src/cuda/nvrtc.h"

#include "src/memory.h"
#include "src/status.h"

#include <ctype.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

extern const char spw_prelude_cu[];

enum { OLDEST_MAJOR = 12, OUT_OF_MEMORY = 1, MOST_ARCHITECTURES = 256, MOST_OPTIONS = 32 };

/* All return an error code, or 0. */
#define FUNCTIONS(X)                                                                               \
  X(nvrtcVersion, int *major, int *minor)                                                          \
  X(nvrtcGetSupportedArchs, int *architectures)                                                    \
  X(nvrtcCreateProgram, void **program, const char *text, const char *name, int header_count,      \
    const char *const *headers, const char *const *header_names)                                   \
  X(nvrtcCompileProgram, void *program, int option_count, const char *const *options)              \
  X(nvrtcGetProgramLogSize, void *program, size_t *size)                                           \
  X(nvrtcGetProgramLog, void *program, char *log)                                                  \
  X(nvrtcGetCUBINSize, void *program, size_t *size)                                                \
  X(nvrtcGetCUBIN, void *program, char *binary)                                                    \
  X(nvrtcGetPTXSize, void *program, size_t *size)                                                  \
  X(nvrtcGetPTX, void *program, char *text)                                                        \
  X(nvrtcDestroyProgram, void **program)

static struct {
#define MEMBER(name, ...) int (*name)(__VA_ARGS__);
  FUNCTIONS(MEMBER)
#undef MEMBER
  int major, minor;                      /* 0 until it is loaded */
  int architectures[MOST_ARCHITECTURES]; /* rising, such as 90 for sm_90, and then zeros */
} nvrtc;

/* ---- Loading -------------------------------------------------------------------------------- */

/* A bare name also finds the copy that CuPy or PyTorch has loaded. */
static void *open_library(int driver_major) {
  static const char *const folders[] = {"", "/usr/local/cuda/lib64/"};
  const char *chosen = getenv("SPWIN_NVRTC");
  if (chosen != NULL) {
    return dlopen(chosen, RTLD_NOW | RTLD_LOCAL);
  }
  void *library = NULL;
  for (int major = driver_major; major >= OLDEST_MAJOR && library == NULL; major--) {
    for (size_t i = 0; i < SPW_COUNT_OF(folders) && library == NULL; i++) {
      char path[64];
      (void)snprintf(path, sizeof path, "%slibnvrtc.so.%d", folders[i], major);
      library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    }
  }
  return library;
}

static spw_status load(int driver_major) {
  void *library = open_library(driver_major);
  bool is_complete = library != NULL;
#define FIND(name, ...)                                                                            \
  is_complete = is_complete && (nvrtc.name = (int (*)(__VA_ARGS__))dlsym(library, #name)) != NULL;
  FUNCTIONS(FIND)
#undef FIND
  if (!is_complete) {
    return SPW_FAIL(SPW_ERROR_NO_DEVICE,
                    "cannot use NVRTC, which compiles the CUDA kernels (%s); install the CUDA "
                    "toolkit or PyPI's nvidia-cuda-nvrtc, of version %d, or set SPWIN_NVRTC to the "
                    "path of libnvrtc.so.%d",
                    dlerror(), driver_major, driver_major);
  }
  nvrtc.nvrtcGetSupportedArchs(nvrtc.architectures);
  nvrtc.nvrtcVersion(&nvrtc.major, &nvrtc.minor);
  return SPW_OK;
}

/* A failure is not remembered, since the program may yet load a copy itself. */
spw_status spw_nvrtc_load(int driver_major) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  pthread_mutex_lock(&lock);
  const spw_status status = nvrtc.major != 0 ? SPW_OK : load(driver_major);
  pthread_mutex_unlock(&lock);
  return status;
}

/* ---- Compiling ------------------------------------------------------------------------------ */

/* For a GPU that is newer than NVRTC, this asks for PTX, which the driver then compiles. */
static void add_architecture(spw_text *options, const char *architecture) {
  const int own = (int)strtol(architecture + strlen("sm_"), NULL, 10);
  int known = own;
  for (const int *listed = nvrtc.architectures; *listed != 0 && *listed <= own; listed++) {
    known = *listed;
  }
  spw_text_add(options, "-arch=%s_%d", known == own ? "sm" : "compute", known);
}

void spw_nvrtc_prepare_source(const spw_device *device, const spw_kernel_source *source,
                              spw_text *options, spw_text *preamble) {
  add_architecture(options, spw_device_traits_of(device)->architecture);
  /* C++20 has C's designated initialisers. Division and square root round correctly by default.
   * Stores are marked as streaming, so that results do not push prefetched operands out of the
   * cache. */
  spw_text_add(options, " -std=c++20 -default-device -w %s",
               source->options != NULL ? source->options : "-fmad=false -Xptxas=-dscm=cs");
  spw_text_add(preamble, "// NVRTC %d.%d\n%s", nvrtc.major, nvrtc.minor, spw_prelude_cu);
}

/* OpenCL C writes `__local` both on a variable that a group shares and on a pointer to one. CUDA
 * marks only the variable, and no macro can tell the two apart. A pointer has a `*` before its
 * declaration ends. */
static void rename_shared_variables(char *text) {
  static const char local[] = "__local", group[] = "__group";
  for (char *word = strstr(text, local); word != NULL; word = strstr(word + 1, local)) {
    const char *end = word;
    while (isalnum((unsigned char)*end) || (*end != '\0' && strchr("_#\\ \n", *end) != NULL)) {
      end++;
    }
    if (*end == '[' || *end == ';' || *end == ',') {
      memcpy(word, group, sizeof group - 1);
    }
  }
}

static spw_status fail_with_log(void *program, int code) {
  size_t size = 0;
  nvrtc.nvrtcGetProgramLogSize(program, &size);
  char *log = spw_allocate_zeroed((int64_t)size + 1, 1);
  if (log == NULL) {
    return SPW_ERROR_MEMORY;
  }
  nvrtc.nvrtcGetProgramLog(program, log);
  spw_set_message("NVRTC %d.%d failed with error %d: %s", nvrtc.major, nvrtc.minor, code, log);
  spw_release(log);
  return code == OUT_OF_MEMORY ? SPW_ERROR_MEMORY : SPW_ERROR_DEVICE;
}

static spw_status take_binary(void *program, unsigned char **binary, size_t *size) {
  *size = 0;
  nvrtc.nvrtcGetCUBINSize(program, size);
  const bool is_ptx = *size == 0;
  if (is_ptx) {
    nvrtc.nvrtcGetPTXSize(program, size);
  }
  if ((*binary = spw_allocate((int64_t)*size, 1)) == NULL) {
    return SPW_ERROR_MEMORY;
  }
  (is_ptx ? nvrtc.nvrtcGetPTX : nvrtc.nvrtcGetCUBIN)(program, (char *)*binary);
  return SPW_OK;
}

/* Changes both texts. */
static spw_status compile(char *text, char *options, unsigned char **binary, size_t *size) {
  rename_shared_variables(text);
  const char *listed[MOST_OPTIONS];
  int count = 0;
  for (char *rest = NULL, *option = strtok_r(options, " ", &rest);
       option != NULL && count < MOST_OPTIONS; option = strtok_r(NULL, " ", &rest)) {
    listed[count++] = option;
  }
  void *program = NULL;
  int code = nvrtc.nvrtcCreateProgram(&program, text, "spwin", 0, NULL, NULL);
  if (code == 0) {
    code = nvrtc.nvrtcCompileProgram(program, count, listed);
  }
  const spw_status status =
      code == 0 ? take_binary(program, binary, size) : fail_with_log(program, code);
  nvrtc.nvrtcDestroyProgram(&program);
  return status;
}

spw_status spw_nvrtc_compile(const spw_text *text, const char *options, unsigned char **binary,
                             size_t *size) {
  spw_text both = {0};
  spw_text_add(&both, "%s%c%s", text->characters, '\0', options);
  const spw_status status =
      both.failed ? SPW_ERROR_MEMORY
                  : compile(both.characters, both.characters + text->length + 1, binary, size);
  spw_release(both.characters);
  return status;
}
