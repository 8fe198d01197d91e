/* Writing a finished block while the next one is merged.
 *
 * Streamed in one burst, a block stalls the core until memory has taken it. So it waits in the
 * cache, and the loops of the next merge each send a few cache lines of it. */
#ifndef SPW_CPU_OUTBOX_H
#define SPW_CPU_OUTBOX_H

#include "src/cache_line.h"

#include <stdint.h>
#include <string.h>

typedef struct spw_parcel {
  char *to;
  const char *from;
  size_t bytes;
} spw_parcel;

/* All zeros is empty. */
typedef struct spw_outbox {
  spw_parcel indices, values;
} spw_outbox;

/* Copies up to the destination's first whole cache line at once, and gives the rest. */
static inline spw_parcel spw_parcel_of(void *to, const void *from, size_t bytes) {
  const size_t gap = -(uintptr_t)to % SPW_CACHE_LINE;
  const size_t head = gap < bytes ? gap : bytes;
  memcpy(to, from, head);
  return (spw_parcel){(char *)to + head, (const char *)from + head, bytes - head};
}

SPW_INLINE void spw_parcel_send(spw_parcel *parcel, size_t lines) {
  const spw_parcel rest = *parcel;
  const size_t bytes = lines * SPW_CACHE_LINE;
  if (rest.bytes >= bytes) {
    for (size_t done = 0; done < bytes; done += SPW_CACHE_LINE) {
      spw_stream_line(rest.to + done, rest.from + done);
    }
    *parcel = (spw_parcel){rest.to + bytes, rest.from + bytes, rest.bytes - bytes};
  }
}

/* A merge takes two steps for 64 entries, which send as many 32-bit indices and 64-bit values. */
SPW_INLINE void spw_outbox_step(spw_outbox *outbox) {
  spw_parcel_send(&outbox->indices, 2);
  spw_parcel_send(&outbox->values, 4);
}

#endif
