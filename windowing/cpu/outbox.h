/* Writing a finished block while the next one is merged.
 *
 * Streamed in one burst, a block stalls the core until memory has taken it. So it waits in the
 * cache, and the loops of the next merge each send a few cache lines of it. */
#ifndef SPW_CPU_OUTBOX_H
#define SPW_CPU_OUTBOX_H

#include "src/specialise.h"

#include <stdint.h>
#include <string.h>

#ifdef __SSE2__
#include <immintrin.h>
#endif

enum { SPW_CACHE_LINE = 64 };

/* To a destination on a cache line, past the caches. */
SPW_INLINE void spw_stream_line(char *to, const char *from) {
#if defined(__AVX512F__)
  _mm512_stream_si512((__m512i *)to, _mm512_loadu_si512(from));
#elif defined(__AVX2__)
  for (int k = 0; k < SPW_CACHE_LINE / 32; k++) {
    _mm256_stream_si256((__m256i *)to + k, _mm256_loadu_si256((const __m256i *)from + k));
  }
#elif defined(__SSE2__)
  for (int k = 0; k < SPW_CACHE_LINE / 16; k++) {
    _mm_stream_si128((__m128i *)to + k, _mm_loadu_si128((const __m128i *)from + k));
  }
#else
  memcpy(to, from, SPW_CACHE_LINE);
#endif
}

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
