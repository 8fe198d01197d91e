/* Seeded random expressions over random matrices, and their comparison with the reference. */
#ifndef SPW_TEST_DRAWS_H
#define SPW_TEST_DRAWS_H

#include "tests/support/support.h"

/* Draws a shape, operands, windows and ops from `seed`, and checks that `context` and `reference`
 * agree on computing them once, on a plan whose values then change, and on an update. */
void check_draw(spw_context *context, spw_context *reference, uint64_t seed);

#endif
