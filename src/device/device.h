/* A compute device: its buffers, its kernels and its one queue of commands. This is all that the
 * rest of the library knows of a device. A runtime (runtime.h) does the work through a driver.
 *
 * Commands run in the order of the calls, so a buffer may be released as soon as the last command
 * that uses it has been enqueued. */
#ifndef SPW_DEVICE_H
#define SPW_DEVICE_H

#include "src/arithmetic.h"
#include "src/device/text.h"

#include <stdatomic.h>

/* ---- Devices -------------------------------------------------------------------------------- */

typedef struct spw_device spw_device;
typedef struct spw_runtime spw_runtime;

/* What kernels and the tuning look-up need to know, beyond spw_device_info. */
typedef struct spw_device_traits {
  const char *type;      /* "gpu", "cpu" or "accelerator" */
  char vendor[128];      /* "NVIDIA", "AMD", "Intel", or as the driver spells any other */
  char architecture[32]; /* such as "sm_90", "gfx90a" or "pocl-cpu"; empty if unknown */
  int64_t group_size;    /* the most work-items in a group */
  int64_t local_bytes, buffer_bytes, argument_bytes, cache_bytes;
  int64_t most_idle_bytes; /* in our pool, if the runtime has a better one behind it; else 0 */
  bool shares_host_memory;
  bool has_f32_denormals;
  bool rounds_f32_division; /* correctly, and square roots too */
  bool has_long_atomics;

  /* A group that has started is known to go on, even while another group spins waiting for it. */
  bool started_groups_progress;

  bool caches_programs; /* the driver has its own disk cache, so ours is not written */
  bool checks_accesses; /* a simulator or a sanitizer, which reports reads of unwritten or foreign
                           memory */
  bool is_nvidia;       /* NVIDIA's own driver, which takes inline PTX */
} spw_device_traits;

/* `wanted` is an index or part of a name; NULL prefers a GPU. */
spw_status spw_device_open(const spw_runtime *runtime, const char *wanted, spw_device **device);

/* Whether `wanted` names the device that a runtime lists at `index`. "" names any. */
bool spw_device_matches(const spw_device_info *info, int index, const char *wanted);

/* Accepts NULL. */
void spw_device_close(spw_device *device);

const spw_device_info *spw_device_info_of(const spw_device *device);
const spw_device_traits *spw_device_traits_of(const spw_device *device);

/* Waits until every command is complete. */
spw_status spw_device_finish(spw_device *device);

/* Sums the time that the device spends on the commands between these two calls. Both finish the
 * queue. Profiling slows each launch down, so take host times without it. */
spw_status spw_device_profile_start(spw_device *device);
spw_status spw_device_profile_stop(spw_device *device, double *seconds);

/* State that a module keeps for as long as the device is open. `owner` is the address of any static
 * object of that module. The state starts as `size` zero bytes. `destroy` may be NULL; it releases
 * what the state points to. NULL means SPW_ERROR_MEMORY, with the message set. */
void *spw_device_state(spw_device *device, const void *owner, size_t size,
                       void (*destroy)(void *state));

/* ---- Buffers -------------------------------------------------------------------------------- */

typedef struct spw_buffer {
  void *memory;     /* the runtime's handle, which a kernel receives as a pointer */
  int64_t capacity; /* in bytes: at least what was asked for */
  spw_device *device;
  struct spw_buffer *next_idle;
  enum { SPW_BUFFER_PRIVATE, SPW_BUFFER_BORROWED, SPW_BUFFER_HANDED_OUT } sharing; /* sharing.h */
  atomic_int other_holders; /* see spw_buffer_retain() */
} spw_buffer;

/* Room for `count` elements of `size` bytes, uninitialised, from the device's pool. 0 is fine. */
spw_status spw_buffer_allocate(spw_device *device, int64_t count, size_t size, spw_buffer **buffer);

/* As spw_buffer_allocate(), with a copy of `host`. */
spw_status spw_buffer_from_host(spw_device *device, const void *host, int64_t count, size_t size,
                                spw_buffer **buffer);

/* Gives a buffer from the pool one more holder. */
spw_buffer *spw_buffer_retain(spw_buffer *buffer);

/* The last holder returns the buffer to the pool. Accepts NULL, and may be called from any thread.
 */
void spw_buffer_release(spw_buffer *buffer);

/* These give the pooled buffers of one device, or of every open one, back to the driver. */
void spw_device_trim(spw_device *device);
void spw_device_trim_all(void);

/* Page-locked host memory, which the device copies to and from at the speed of the bus. */
typedef struct spw_pinned {
  void *memory; /* the runtime's handle */
  void *host;
} spw_pinned;

spw_status spw_pinned_allocate(spw_device *device, int64_t bytes, spw_pinned *pinned);

/* The same where kernels can use it in place, through `memory`. If not, it sets nothing. */
spw_status spw_pinned_map(spw_device *device, int64_t bytes, spw_pinned *mapped);

/* Accepts one that is all zeros, and leaves it so. */
void spw_pinned_release(spw_device *device, spw_pinned *pinned);

/* ---- Transfers. Offsets and lengths are in bytes. ------------------------------------------- */

/* These return when the copy is complete. */
spw_status spw_buffer_write(spw_buffer *buffer, int64_t offset, int64_t bytes, const void *host);
spw_status spw_buffer_read(const spw_buffer *buffer, int64_t offset, int64_t bytes, void *host);

/* As those, and faster for large arrays: `threads` help to copy. `host` is free on return, but the
 * end of an upload may only be enqueued. */
spw_status spw_buffer_upload(spw_buffer *buffer, int64_t offset, int64_t bytes, const void *host,
                             int threads);
spw_status spw_buffer_download(const spw_buffer *buffer, int64_t bytes, void *host, int threads);

/* Uploads `count` numbers as int32. */
spw_status spw_buffer_upload_narrowed(spw_buffer *buffer, int64_t offset, int64_t count,
                                      const int64_t *host, int threads);

/* These start the copy and return. `host` is in use until the queue is finished. */
spw_status spw_buffer_start_write(spw_buffer *buffer, int64_t offset, int64_t bytes,
                                  const void *host);
spw_status spw_buffer_start_read(const spw_buffer *buffer, int64_t offset, int64_t bytes,
                                 void *host);

/* These only enqueue. */
spw_status spw_buffer_fill(spw_buffer *buffer, int64_t offset, int64_t bytes, uint8_t byte);
spw_status spw_buffer_copy(spw_buffer *to, int64_t to_offset, const spw_buffer *from,
                           int64_t from_offset, int64_t bytes);

/* ---- The mailbox: the cheapest way for a kernel to return a few counts and flags ------------ */

enum { SPW_MAILBOX_WORDS = 8 };

/* Zeroes the mailbox. Kernels may take it as a `__global long *` until it is collected. It may lie
 * in host memory, so they should make a few plain stores to it: no atomics and no loads. */
spw_status spw_mailbox_open(spw_device *device, spw_buffer **buffer);

/* Finishes the queue, and reads the mailbox. */
spw_status spw_mailbox_collect(spw_device *device, int64_t words[SPW_MAILBOX_WORDS]);

/* ---- Kernels -------------------------------------------------------------------------------- */

typedef struct spw_define {
  const char *name; /* static: built programs are looked up by its address */
  int64_t value;
} spw_define;

/* A device compiles the defines, then what `generate` writes, then `text`. Before all of them come
 * SPW_HAS_F64 if it has doubles, SPW_FLUSHES_F32 if it has no subnormal floats, and SPW_NVIDIA on
 * that driver. The language is the same for every runtime: docs/opencl.md describes it. */
typedef struct spw_kernel_source {
  const char *text; /* static: meson embeds `name.cl` as `const char spw_name_cl[]` */
  const spw_define *defines;
  size_t define_count;

  /* NULL for exact arithmetic: no contraction, and correctly rounded f32 division and square root.
   * Otherwise options for the runtime's compiler, which may be "". */
  const char *options;

  /* Optional. It is called only for a source that the device has not built yet. Sources are told
   * apart by `key`, so equal keys must give equal text. */
  void (*generate)(spw_text *text, const void *subject);
  const void *subject, *key;
  size_t key_size;
} spw_kernel_source;

typedef struct spw_kernel {
  spw_device *device;
  void *handle;       /* the runtime's */
  int64_t group_size; /* the most work-items in a group of this kernel */
} spw_kernel;

/* From memory, else from the binary on disk, else from the compiler. The device owns the kernel. */
spw_status spw_kernel_get(spw_device *device, const spw_kernel_source *source, const char *name,
                          spw_kernel **kernel);

/* ---- Launches ------------------------------------------------------------------------------- */

typedef struct spw_argument {
  size_t size;
  const void *bytes; /* NULL if the value is in `held` */
  union {
    void *memory;
    spw_value value;
  } held;
} spw_argument;

/* Accepts NULL, for a pointer that the kernel does not use. */
static inline spw_argument spw_arg_buffer(const spw_buffer *buffer) {
  return (spw_argument){sizeof(void *), NULL, {.memory = buffer ? buffer->memory : NULL}};
}

static inline spw_argument spw_arg_int(int32_t value) {
  return (spw_argument){sizeof value, NULL, {.value.i32 = value}};
}

static inline spw_argument spw_arg_long(int64_t value) {
  return (spw_argument){sizeof value, NULL, {.value.i64 = value}};
}

/* A struct or any other value, which must last until the launch returns. */
static inline spw_argument spw_arg_bytes(const void *bytes, size_t size) {
  return (spw_argument){size, bytes, {NULL}};
}

/* How many groups, of how many work-items. A second dimension that is left out is 1. */
typedef struct spw_grid {
  int64_t groups[2], items[2];
} spw_grid;

/* Enough groups of `group_size` for `count` work-items. */
static inline spw_grid spw_grid_for(int64_t count, int64_t group_size) {
  return (spw_grid){{spw_divide_up(count, group_size), 1}, {group_size, 1}};
}

/* Enqueues the kernel, unless there are no groups. A kernel may allow smaller groups than its
 * device does. If the launch fails for that, the device's `group_size` trait is lowered to fit. */
spw_status spw_launch(spw_kernel *kernel, spw_grid grid, const spw_argument *arguments,
                      size_t argument_count);

/* A list of arguments, then its length. */
#define SPW_ARGUMENTS(...)                                                                         \
  (const spw_argument[]){__VA_ARGS__},                                                             \
      sizeof((const spw_argument[]){__VA_ARGS__}) / sizeof(spw_argument)

/* SPW_LAUNCH(kernel, spw_grid_for(n, 256), spw_arg_buffer(x), spw_arg_long(n)) */
#define SPW_LAUNCH(kernel, grid, ...) spw_launch(kernel, grid, SPW_ARGUMENTS(__VA_ARGS__))

#endif
