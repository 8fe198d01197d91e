/* What the Criterion suites share. A helper that cannot do its job fails the test. */
#ifndef SPW_TEST_SUPPORT_H
#define SPW_TEST_SUPPORT_H

#include "src/arithmetic.h"
#include "src/context.h"
#include "tests/support/scale.h"

#include <criterion/criterion.h>
#include <spwin.h>
#include <string.h>

/* ---- Statuses ------------------------------------------------------------------------------- */

#define ASSERT_OK(call)                                                                            \
  do {                                                                                             \
    if ((call) != SPW_OK) {                                                                        \
      cr_assert_fail("%s: %s\n%s", #call, spw_error_message(), test_note());                       \
    }                                                                                              \
  } while (0)

/* The call fails with this status, and its message contains `text`. */
#define ASSERT_FAILS(call, status, text) test_assert_failure(#call, call, status, text)
void test_assert_failure(const char *call, spw_status got, spw_status wanted, const char *text);

/* As cr_assert(), but silent when it holds: each Criterion assertion is a message to its runner. */
#define CHECK(condition, ...)                                                                      \
  do {                                                                                             \
    if (!(condition)) {                                                                            \
      test_fail(__FILE__, __LINE__, __VA_ARGS__);                                                  \
    }                                                                                              \
  } while (0)
_Noreturn void test_fail(const char *file, int line, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Says which case of a loop is running. Failures in this thread print it. */
void test_set_note(const char *format, ...) __attribute__((format(printf, 1, 2)));
const char *test_note(void);

/* ---- Contexts ------------------------------------------------------------------------------- */

/* Skips the test if the backend has no device, unless SPWIN_TEST_OPENCL asks for one of OpenCL.
 * With SPWIN_TEST_DEVICE=cuda, CUDA is required, and takes OpenCL's place. */
spw_context *test_context(spw_backend backend);

/* The CPU backend with exactly this team, and blocks of `block_entries` entries, so that small
 * inputs take the paths of large ones. Skips the test if this CPU lacks the instruction set. */
spw_context *test_cpu_context(spw_isa isa, int threads, int64_t block_entries);

/* Before a test starts its first team. With more threads than cores, thousands of tiny teams spend
 * most of their time in waiting for a member on another core. Under AddressSanitizer, such threads
 * take turns on one core. Every other build runs them at the same time. */
void test_crowd_threads(int threads);

/* ---- Tensors -------------------------------------------------------------------------------- */

/* A literal has rows apart by ";" and entries by spaces. A dot is an entry that is not stored:
 *
 *   "1 . 2; . 0 nan; -inf 1+2j ."
 *
 * That is a matrix. Any other tensor begins with its shape, and lists its cells in row-major order:
 *
 *   "() 7"    "(3) 1 . 2"    "(2,2,2) 1 .; . 2; . .; 3 4"
 *
 * The tensor is where the context computes. */
spw_tensor *test_tensor(spw_context *context, spw_format format, spw_type type,
                        const char *literal);

/* Uploads a host tensor if the context has a device, and frees the handle that it was given. */
spw_tensor *test_place(spw_context *context, spw_tensor *host);

/* A new handle on a host tensor with the same contents. */
spw_tensor *test_fetch(spw_tensor *tensor);

/* Of a host tensor of any format and order, with a coordinate for each axis. `stored` may be NULL.
 */
spw_value test_cell(const spw_tensor *host, const int64_t *coordinates, bool *stored);

/* Steps to the next cell in row-major order. After the last it gives zeros again, and false. */
bool test_next_cell(const spw_shape *shape, int64_t *coordinates);

/* The values that a host tensor stores, which a test may change. */
void *test_values(const spw_tensor *host);

/* test_cell() for the host arrays of a matrix that is not packed. */
spw_value test_entry(const spw_arrays *matrix, int64_t row, int64_t column, bool *stored);

spw_value test_value(spw_type type, double re, double im);

typedef struct test_text {
  char text[64];
} test_text;

test_text test_show(spw_type type, const void *value);

/* Each of these takes tensors on the host or on a device, and checks that they are canonical. */
void test_assert_canonical(spw_tensor *tensor);

/* Densified, it equals the literal. */
void test_assert_values(spw_tensor *tensor, const char *literal);

/* Also, unless it is dense, it stores just the entries that are not dots. */
void test_assert_stored(spw_tensor *tensor, const char *literal);

/* The same format, type, shape, fill, pattern and values. */
void test_assert_same(spw_tensor *got, spw_tensor *wanted);

/* As that, but finite values may differ by `ulps` units in the last place of their modulus. */
void test_assert_close(spw_tensor *got, spw_tensor *wanted, double ulps);

bool test_values_close(spw_type type, const void *got, const void *wanted, double ulps);

/* ---- Seeded random inputs ------------------------------------------------------------------- */

typedef struct test_random {
  uint64_t state; /* start it with any seed */
} test_random;

/* SPWIN_TEST_EFFORT in the environment, or 1: random tests multiply their draws by it. */
int64_t test_effort(void);

/* Calls `check` for `count` seeds, times the effort, with one variant of the CPU engine at several
 * block sizes. */
typedef void test_draw_check(spw_context *context, spw_context *reference, uint64_t seed);
void test_run_draws(test_draw_check *check, spw_isa isa, int threads, int64_t count);

int64_t test_below(test_random *random, int64_t limit);
bool test_chance(test_random *random, double probability);

/* Small multiples of 1/4, and zero. With probability `special`, NaN, an infinity or a limit. */
spw_value test_random_value(test_random *random, spw_type type, double special);

typedef struct test_matrix {
  spw_format format;
  spw_type type;
  int64_t rows, columns;
  double density;
  double special; /* as for test_random_value() */
  bool uneven;    /* some lines are empty, and some are full */
  int index_bits; /* 0 is 32, or 64 where the shape needs it */
} test_matrix;

/* A host tensor that borrows arrays, so that it keeps its index width. test_free_borrowed() frees
 * the arrays of all of this thread's. Time follows the entry count, not the shape. A packed one is
 * converted from CSR, and owns its arrays. */
spw_tensor *test_random_tensor(test_random *random, spw_context *context, test_matrix matrix);
void test_free_borrowed(void);

/* A host tensor of any order, from so many random entries, of which some may coincide. They come in
 * clusters that share their leading coordinates, so that even a vast shape has lines with several.
 */
spw_tensor *test_random_entries(test_random *random, spw_context *context, spw_format format,
                                spw_type type, const spw_shape *shape, int64_t entries);

/* Any kind of index that takes `count` of `length` places, of which there must be some if `count`
 * is not 0. A list or mask lives until test_free_borrowed(). */
spw_index test_random_index(test_random *random, int64_t length, int64_t count);

/* A slice or an integer alone, for `count` up to `length`. */
spw_index test_random_slice(test_random *random, int64_t length, int64_t count);

/* ---- Faults --------------------------------------------------------------------------------- */

/* Runs `attempt`, which frees all it makes, with its first allocation failing, then its second, and
 * so on until none does. Each run must give SPW_ERROR_MEMORY or succeed, and leak nothing. */
void test_fail_each_allocation(spw_status (*attempt)(void *data), void *data);

/* The same with an interrupt at each poll in turn, which must give SPW_ERROR_INTERRUPTED. Returns
 * how many runs were interrupted. */
int64_t test_interrupt_each_poll(spw_context *context, spw_status (*attempt)(void *data),
                                 void *data);

#endif
