/* Device buffers are pooled: creating one, and its first use, cost more than most kernels. */
#include "src/device/pool.h"

#include "src/device/runtime.h"
#include "src/memory.h"
#include "src/status.h"

#include <inttypes.h>

enum {
  SMALLEST_CAPACITY = 256,
  CAPACITY_BITS = 4, /* significant bits of a capacity: a buffer wastes at most an eighth */
  MOST_IDLE = 128,
};

static pthread_mutex_t open_lock = PTHREAD_MUTEX_INITIALIZER;
static spw_device *open_devices;

/* A simulator checks bounds and first uses buffer by buffer, and a pool would hide both from it. */
static bool is_pooled(const spw_device *device) { return !device->traits.checks_accesses; }

static int64_t capacity_for(const spw_device *device, int64_t bytes) {
  if (!is_pooled(device)) {
    return spw_max(bytes, 1);
  }
  const int64_t least = spw_max(bytes, SMALLEST_CAPACITY);
  const int64_t unit = INT64_C(1) << (spw_bits_below(least) - CAPACITY_BITS);
  return spw_min(spw_divide_up(least, unit) * unit, device->traits.buffer_bytes);
}

static int64_t memory_of(const spw_device *device) {
  const int64_t bytes = (int64_t)device->info.memory_bytes;
  return device->traits.shares_host_memory ? spw_min(bytes, spw_memory_limit()) : bytes;
}

static int64_t most_idle_bytes(const spw_device *device) {
  const int64_t share =
      is_pooled(device) ? device->pool.memory_bytes / SPW_IDLE_SHARE_OF_MEMORY : 0;
  return device->traits.most_idle_bytes > 0 ? spw_min(share, device->traits.most_idle_bytes)
                                            : share;
}

/* A caller may let go of a result while its own kernels, on any stream, have yet to read it. So
 * such memory is reused or freed only after those. */
static spw_buffer *unlink_idle(spw_device *device, spw_buffer **link) {
  if (device->pool.has_returns) {
    device->runtime->await_all(device);
    device->pool.has_returns = false;
  }
  spw_buffer *buffer = *link;
  *link = buffer->next_idle;
  device->pool.idle_bytes -= buffer->capacity;
  device->pool.idle_count--;
  return buffer;
}

/* Keeps the newest idle buffers that fit in `bytes`. The caller holds the lock. */
static void shrink(spw_device *device, int64_t bytes) {
  if (device->pool.idle_bytes <= bytes && device->pool.idle_count <= MOST_IDLE) {
    return;
  }
  int kept = 0;
  for (spw_buffer **link = &device->pool.idle; *link != NULL;) {
    if ((*link)->capacity <= bytes && kept < MOST_IDLE) {
      bytes -= (*link)->capacity;
      kept++;
      link = &(*link)->next_idle;
    } else {
      spw_buffer *buffer = unlink_idle(device, link);
      device->runtime->release(device, buffer->memory);
      spw_release(buffer);
    }
  }
}

static void empty(spw_device *device) {
  shrink(device, 0);
  if (device->runtime->trim != NULL) {
    device->runtime->trim(device);
  }
}

void spw_device_trim(spw_device *device) {
  pthread_mutex_lock(&device->pool.lock);
  empty(device);
  pthread_mutex_unlock(&device->pool.lock);
}

/* A pool that is locked is in use, and is skipped rather than waited for. */
void spw_device_trim_all(void) {
  pthread_mutex_lock(&open_lock);
  for (spw_device *device = open_devices; device != NULL; device = device->pool.next_open) {
    if (pthread_mutex_trylock(&device->pool.lock) == 0) {
      empty(device);
      pthread_mutex_unlock(&device->pool.lock);
    }
  }
  pthread_mutex_unlock(&open_lock);
}

void spw_device_open_pool(spw_device *device) {
  pthread_mutex_init(&device->pool.lock, NULL);
  pthread_mutex_lock(&open_lock);
  device->pool.next_open = open_devices;
  open_devices = device;
  pthread_mutex_unlock(&open_lock);
}

void spw_device_close_pool(spw_device *device) {
  pthread_mutex_lock(&open_lock);
  spw_device **link = &open_devices;
  while (*link != device) {
    link = &(*link)->pool.next_open;
  }
  *link = device->pool.next_open;
  pthread_mutex_unlock(&open_lock);
  spw_device_trim(device);
  pthread_mutex_destroy(&device->pool.lock);
}

static spw_buffer *take_idle(spw_device *device, int64_t capacity) {
  for (spw_buffer **link = &device->pool.idle; *link != NULL; link = &(*link)->next_idle) {
    if ((*link)->capacity == capacity) {
      return unlink_idle(device, link);
    }
  }
  return NULL;
}

/* Drivers grant more memory than there is, and fail at its first use, so the pool keeps count
 * itself. */
static spw_status create(spw_device *device, int64_t capacity, spw_buffer **buffer) {
  device->pool.memory_bytes = memory_of(device);
  const int64_t spare = device->pool.memory_bytes - device->pool.busy_bytes - capacity;
  if (spare < 0) {
    return SPW_FAIL(SPW_ERROR_MEMORY,
                    "out of memory on %s: %" PRId64 " bytes are needed, and %" PRId64
                    " of its %" PRId64 " are in use",
                    device->info.name, capacity, device->pool.busy_bytes,
                    device->pool.memory_bytes);
  }
  shrink(device, spare / 2);
  spw_buffer *created = spw_allocate(1, sizeof *created);
  if (created == NULL) {
    return SPW_ERROR_MEMORY;
  }
  *created = (spw_buffer){.capacity = capacity, .device = device};
  spw_status status = device->runtime->allocate(device, capacity, &created->memory);
  if (status == SPW_ERROR_MEMORY) { /* others use the device too */
    empty(device);
    status = device->runtime->allocate(device, capacity, &created->memory);
  }
  if (status != SPW_OK) {
    spw_release(created);
    return status;
  }
  *buffer = created;
  return SPW_OK;
}

/* Releases the buffer if that fails. */
static spw_status poison(spw_buffer **buffer) {
  const spw_status status = spw_buffer_fill(*buffer, 0, (*buffer)->capacity, SPW_POISON);
  if (status != SPW_OK) {
    spw_buffer_release(*buffer);
    *buffer = NULL;
  }
  return status;
}

spw_status spw_buffer_allocate(spw_device *device, int64_t count, size_t size,
                               spw_buffer **buffer) {
  const int64_t bytes = count < 0 ? INT64_MAX : spw_saturating_product(count, (int64_t)size);
  if (bytes > device->traits.buffer_bytes) {
    return SPW_FAIL(SPW_ERROR_MEMORY,
                    "out of memory on %s: an array of %" PRId64 " x %zu bytes exceeds its largest "
                    "buffer, of %" PRId64 " bytes",
                    device->info.name, count, size, device->traits.buffer_bytes);
  }
  const int64_t capacity = capacity_for(device, bytes);
  pthread_mutex_lock(&device->pool.lock);
  spw_buffer *taken = take_idle(device, capacity);
  const spw_status status = taken != NULL ? SPW_OK : create(device, capacity, &taken);
  if (status == SPW_OK) {
    device->pool.busy_bytes += capacity;
    *buffer = taken;
  }
  pthread_mutex_unlock(&device->pool.lock);
  return status == SPW_OK && spw_memory_is_poisoned() ? poison(buffer) : status;
}

spw_status spw_buffer_from_host(spw_device *device, const void *host, int64_t count, size_t size,
                                spw_buffer **buffer) {
  spw_buffer *copy = NULL;
  SPW_TRY(spw_buffer_allocate(device, count, size, &copy));
  const spw_status status = spw_buffer_upload(copy, 0, count * (int64_t)size, host, 1);
  if (status != SPW_OK) {
    spw_buffer_release(copy);
    return status;
  }
  *buffer = copy;
  return SPW_OK;
}

spw_buffer *spw_buffer_retain(spw_buffer *buffer) {
  atomic_fetch_add(&buffer->other_holders, 1);
  return buffer;
}

void spw_buffer_release(spw_buffer *buffer) {
  if (buffer == NULL || atomic_fetch_sub(&buffer->other_holders, 1) > 0) {
    return;
  }
  atomic_store_explicit(&buffer->other_holders, 0, memory_order_relaxed);
  spw_device *device = buffer->device;
  if (buffer->sharing != SPW_BUFFER_PRIVATE) {
    atomic_fetch_sub(&device->shared.buffers, 1);
  }
  if (buffer->sharing == SPW_BUFFER_BORROWED) {
    spw_release(buffer);
    return;
  }
  pthread_mutex_lock(&device->pool.lock);
  device->pool.has_returns |= buffer->sharing == SPW_BUFFER_HANDED_OUT;
  buffer->sharing = SPW_BUFFER_PRIVATE;
  buffer->next_idle = device->pool.idle;
  device->pool.idle = buffer;
  device->pool.idle_count++;
  device->pool.idle_bytes += buffer->capacity;
  device->pool.busy_bytes -= buffer->capacity;
  shrink(device, most_idle_bytes(device));
  pthread_mutex_unlock(&device->pool.lock);
}
