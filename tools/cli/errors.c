#include "tools/cli/cli.h"

#include <stdarg.h>
#include <stdio.h>

int cli_error(int exit_status, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  (void)fflush(stdout);
  (void)fputs("spwin: ", stderr);
  (void)vfprintf(stderr, format, arguments);
  (void)fputc('\n', stderr);
  va_end(arguments);
  return exit_status;
}

int cli_check(spw_status status) {
  if (status == SPW_OK) {
    return CLI_OK;
  }
  const bool failed = status == SPW_ERROR_IO || status == SPW_ERROR_MEMORY ||
                      status == SPW_ERROR_NO_DEVICE || status == SPW_ERROR_DEVICE;
  return cli_error(failed ? CLI_FAILED : CLI_BAD_INPUT, "%s", spw_error_message());
}

int cli_check_input(spw_status status) {
  const int exit_status = cli_check(status);
  return status == SPW_ERROR_IO ? CLI_BAD_INPUT : exit_status;
}
