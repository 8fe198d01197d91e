/* Faults that a sanitized run must catch. Left to itself, Criterion passes both. */
#include "tests/support/support.h"

#include "src/memory.h"

#include <limits.h>

static void *volatile block;
static volatile int largest = INT_MAX;

Test(planted, nothing) {
  block = spw_allocate(1 << 20, 1);
  spw_release(block);
}

Test(planted, leak) {
  for (int i = 0; i < 16; i++) { /* a stale copy of one address may remain on the stack */
    block = spw_allocate(1 << 20, 1);
  }
}

Test(planted, overflow) { largest = largest + 1; }
