/* Each test is a process of its own. With these fixtures it works in an empty folder. */
#ifndef SPW_TEST_SCRATCH_H
#define SPW_TEST_SCRATCH_H

#include "tests/support/support.h"

/* Three threads and tiny pieces, so that a few lines take the paths of a large file. */
extern spw_context *context;

void scratch_enter(void);
void scratch_leave(void);

#define SCRATCH_SUITE(name) TestSuite(name, .init = scratch_enter, .fini = scratch_leave)

typedef struct scratch_file {
  char bytes[1 << 16]; /* followed by a zero */
  size_t length;
} scratch_file;

/* The contents last until the next call. */
scratch_file *scratch_load(const char *path);
void scratch_store(const char *path, const void *bytes, size_t length);
void scratch_store_text(const char *path, const char *text);
int scratch_count_files(void);

spw_tensor *scratch_read(const char *path, spw_format format);

/* Reading fails with this status, and with a message that contains `text`. */
void scratch_assert_refused(const char *path, spw_status status, const char *text);

#endif
