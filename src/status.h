/* Failing with a message. */
#ifndef SPW_STATUS_H
#define SPW_STATUS_H

#include <spwin.h>

enum { SPW_MESSAGE_CAPACITY = 2048 };

/* Sets this thread's message. An argument may be spw_error_message(), to put context before it. */
void spw_set_message(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* `return SPW_FAIL(SPW_ERROR_DATA, "...", ...)`. A macro, so that analysers see the status. */
#define SPW_FAIL(status, ...) (spw_set_message(__VA_ARGS__), (spw_status)(status))

/* Passes a failure up, where there is nothing to clean up first. */
#define SPW_TRY(call)                                                                              \
  do {                                                                                             \
    const spw_status tried_status = (call);                                                        \
    if (tried_status != SPW_OK) {                                                                  \
      return tried_status;                                                                         \
    }                                                                                              \
  } while (0)

/* Rejects a NULL parameter of a public function. */
#define SPW_REQUIRE(pointer)                                                                       \
  do {                                                                                             \
    if ((pointer) == NULL) {                                                                       \
      return SPW_FAIL(SPW_ERROR_ARGUMENT, "%s: `%s` is NULL", __func__, #pointer);                 \
    }                                                                                              \
  } while (0)

#endif
