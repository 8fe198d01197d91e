/* The kernels that do not depend on the width of a lane. */
#include "windowing/cpu/simd/bits.h"
#include "windowing/cpu/simd/kernels.h"

#include <string.h>

#if defined(__AVX512F__)
enum { VECTOR = 64 };
#elif defined(__AVX2__)
enum { VECTOR = 32 };
#else
enum { VECTOR = 16 };
#endif

typedef char vector __attribute__((vector_size(VECTOR), aligned(1), may_alias));

SPW_INLINE void copy_chunk(int chunk, char *to, const char *from) {
  for (int k = 0; k < chunk; k += VECTOR) {
    *(vector *)(to + k) = *(const vector *)(from + k);
  }
}

/* Copies whole chunks, past a run's end, as long as that stays inside the array. The next run
 * overwrites the excess, so a short one costs no mispredicted branch. */
SPW_INLINE void gather_in_chunks(int chunk, char *to, const char *values, int64_t length,
                                 size_t size, const spw_span *runs, int64_t run_count,
                                 spw_background *background) {
  const int64_t chunk_limit = length - chunk;
  for (const spw_span *run = runs; run < runs + run_count; run++) {
    const char *from = values + (size_t)run->first * size;
    const size_t bytes = (size_t)spw_span_length(*run) * size;
    if (__builtin_expect(run->end <= chunk_limit, 1)) {
      copy_chunk(chunk, to, from);
      for (size_t done = (size_t)chunk; __builtin_expect(done < bytes, 0); done += (size_t)chunk) {
        copy_chunk(chunk, to + done, from + done);
        if (chunk > SPW_CACHE_LINE && done % ((size_t)SPW_CACHE_LINES_PER_STEP * chunk) == 0) {
          spw_prefetch_step(background);
        }
      }
    } else if (bytes > 0) {
      memcpy(to, from, bytes);
    }
    to += bytes;
  }
}

static void gather_runs(void *to, const void *array, int64_t length, size_t size,
                        const spw_span *runs, int64_t run_count, int64_t total,
                        spw_background *background) {
  if (run_count == 0) { /* `runs` may then be NULL */
    return;
  }
  if (total * (int64_t)size < run_count * (SPW_CACHE_LINE * 3 / 4)) {
    gather_in_chunks(SPW_CACHE_LINE, to, array, length, size, runs, run_count, background);
  } else {
    gather_in_chunks(2 * SPW_CACHE_LINE, to, array, length, size, runs, run_count, background);
  }
}

static void stream(void *to, const void *from, size_t bytes, spw_background *background) {
  enum { STEP = 2 }; /* cache lines */
  spw_deferred_copy rest = spw_deferred_copy_of(to, from, bytes);
  while (background != NULL && rest.bytes >= (size_t)STEP * SPW_CACHE_LINE) {
    spw_prefetch_step(background);
    spw_deferred_copy_advance(&rest, STEP);
  }
  spw_deferred_copy_advance(&rest, rest.bytes / SPW_CACHE_LINE);
  memcpy(rest.to, rest.from, rest.bytes);
}

static void deposit(uint64_t *to, const uint64_t *bits, const uint64_t *mask, int64_t count) {
  int64_t position = 0;
  for (int64_t word = 0; word * 64 < count; word++) {
    const uint64_t places = mask[word];
    to[word] = spw_bits_deposit(spw_bits_read(bits, position), places);
    position += __builtin_popcountll(places);
  }
}

static int64_t count_bits(const uint64_t *bits, spw_span range) {
  if (range.first == range.end) {
    return 0;
  }
  int64_t word = range.first / 64;
  int64_t set = -__builtin_popcountll(bits[word] & spw_low_bits(range.first % 64));
  for (; word < (range.end - 1) / 64; word++) {
    set += __builtin_popcountll(bits[word]);
  }
  return set + __builtin_popcountll(bits[word] & spw_low_bits(range.end - 64 * word));
}

/* A word's first bits are listed whether they are set or not, and the next word overwrites the
 * excess, so that the loop's branch is seldom taken. */
static void list_bits(const uint64_t *bits, int64_t count, int32_t *positions) {
  enum { AT_ONCE = 4 };
  for (int64_t first = 0; first < count; first += 64) {
    uint64_t word = bits[first / 64];
    int32_t *to = positions;
    positions += __builtin_popcountll(word);
    do {
      for (int k = 0; k < AT_ONCE; k++, word &= word - 1) {
        *to++ = (int32_t)first + __builtin_ctzll(word | UINT64_C(1) << 63);
      }
    } while (word != 0);
  }
}

const spw_byte_kernels SPW_VARIANT_NAME(spw_byte_kernels) = {
    gather_runs, stream, spw_stream_fence, deposit, count_bits, list_bits};
