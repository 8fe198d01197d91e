#include "src/status.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char message[SPW_MESSAGE_CAPACITY];

void spw_set_message(const char *format, ...) {
  char draft[SPW_MESSAGE_CAPACITY]; /* the old message may be one of the arguments */
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(draft, sizeof draft, format, arguments);
  va_end(arguments);
  memcpy(message, draft, strlen(draft) + 1);
}

const char *spw_error_message(void) { return message; }

const char *spw_version(void) { return SPW_VERSION; }
