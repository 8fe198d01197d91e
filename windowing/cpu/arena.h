/* One thread's scratch memory. Taking is a pointer bump, and each block of work reuses the
 * addresses of the one before, which are still in the cache. */
#ifndef SPW_CPU_ARENA_H
#define SPW_CPU_ARENA_H

#include <stddef.h>
#include <stdint.h>

typedef struct spw_chunk spw_chunk;

/* All zeros is an empty arena. */
typedef struct spw_arena {
  spw_chunk *chunks; /* the newest first */
  int64_t used;      /* of the newest */
} spw_arena;

/* An arena that uses up `bytes` of the caller's memory, on a cache line, before it allocates. */
spw_arena spw_arena_over(void *memory, int64_t bytes);

/* On a cache line, with SPW_OVERRUN_BYTES to spare. NULL, with the message set, if out of memory.
 */
void *spw_arena_take(spw_arena *arena, int64_t count, size_t size);

/* A copy that is only read, packed tightly. */
void *spw_arena_copy(spw_arena *arena, const void *items, int64_t count, size_t size);

/* Forgets what was taken. */
void spw_arena_reset(spw_arena *arena);

void spw_arena_destroy(spw_arena *arena);

#endif
