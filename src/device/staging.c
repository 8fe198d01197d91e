/* Large copies between pageable memory and a device with memory of its own. A driver passes them
 * through pinned memory with one thread, at a fraction of the bus's speed. Here a team fills or
 * empties one half of a pinned area while the bus works on the other. */
#include "src/device/sharing.h"
#include "src/status.h"
#include "src/team.h"

enum { HALF_BYTES = 4 << 20, SMALLEST_UPLOAD = 32 << 10, SMALLEST_DOWNLOAD = 1 << 20 };

typedef struct staging {
  spw_device *device;
  spw_pinned halves;
  int free_half; /* the bus may still be working on the other */
} staging;

static void destroy(void *state) {
  staging *stage = state;
  spw_pinned_release(stage->device, &stage->halves);
}

static bool has_own_memory(const spw_buffer *buffer) {
  return !spw_device_traits_of(buffer->device)->shares_host_memory;
}

static spw_status get_staging(spw_device *device, staging **found) {
  static const char owner;
  staging *stage = *found = spw_device_state(device, &owner, sizeof *stage, destroy);
  if (stage == NULL) {
    return SPW_ERROR_MEMORY;
  }
  stage->device = device;
  SPW_TRY(spw_device_check_usable(device));
  return stage->halves.host != NULL ? SPW_OK
                                    : spw_pinned_allocate(device, 2 * HALF_BYTES, &stage->halves);
}

static char *free_half(const staging *stage) {
  return (char *)stage->halves.host + (size_t)stage->free_half * HALF_BYTES;
}

/* Waits until the bus is done with the other half, and starts it on the free one, for at most
 * `bytes`. The other is then the free one. */
static spw_status start_half(staging *stage, const spw_buffer *buffer, int64_t offset,
                             int64_t bytes, bool upward) {
  SPW_TRY(spw_device_finish(stage->device));
  char *half = free_half(stage);
  stage->free_half ^= 1;
  bytes = spw_clamp(bytes, 0, HALF_BYTES);
  return upward ? spw_buffer_start_write((spw_buffer *)buffer, offset, bytes, half)
                : spw_buffer_start_read(buffer, offset, bytes, half);
}

spw_status spw_buffer_upload(spw_buffer *buffer, int64_t offset, int64_t bytes, const void *host,
                             int threads) {
  if (!has_own_memory(buffer) || bytes < SMALLEST_UPLOAD) {
    return spw_buffer_write(buffer, offset, bytes, host);
  }
  staging *stage = NULL;
  SPW_TRY(get_staging(buffer->device, &stage));
  for (int64_t at = 0; at < bytes; at += HALF_BYTES) {
    spw_team_copy(threads, free_half(stage), (const char *)host + at,
                  spw_min(HALF_BYTES, bytes - at));
    SPW_TRY(start_half(stage, buffer, offset + at, bytes - at, true));
  }
  return SPW_OK;
}

typedef struct narrowing {
  int32_t *to;
  const int64_t *from;
} narrowing;

static void narrow_range(void *shared, int64_t first, int64_t end) {
  const narrowing task = *(const narrowing *)shared;
  for (int64_t k = first; k < end; k++) {
    task.to[k] = (int32_t)task.from[k];
  }
}

spw_status spw_buffer_upload_narrowed(spw_buffer *buffer, int64_t offset, int64_t count,
                                      const int64_t *host, int threads) {
  enum { SIZE = sizeof(int32_t), PER_HALF = HALF_BYTES / SIZE };
  staging *stage = NULL;
  SPW_TRY(get_staging(buffer->device, &stage));
  for (int64_t done = 0; done < count; done += PER_HALF) {
    narrowing task = {(int32_t *)free_half(stage), host + done};
    SPW_TRY(spw_team_for_ranges(NULL, threads, spw_min(PER_HALF, count - done), 1, narrow_range,
                                &task));
    SPW_TRY(start_half(stage, buffer, offset + done * SIZE, (count - done) * SIZE, true));
  }
  return SPW_OK;
}

spw_status spw_buffer_download(const spw_buffer *buffer, int64_t bytes, void *host, int threads) {
  if (!has_own_memory(buffer) || bytes < SMALLEST_DOWNLOAD) {
    return spw_buffer_read(buffer, 0, bytes, host);
  }
  staging *stage = NULL;
  SPW_TRY(get_staging(buffer->device, &stage));
  SPW_TRY(start_half(stage, buffer, 0, bytes, false));
  for (int64_t at = 0; at < bytes; at += HALF_BYTES) {
    SPW_TRY(start_half(stage, buffer, at + HALF_BYTES, bytes - at - HALF_BYTES, false));
    spw_team_copy(threads, (char *)host + at, free_half(stage), spw_min(HALF_BYTES, bytes - at));
  }
  return SPW_OK;
}
