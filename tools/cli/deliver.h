/* Where a command's matrix goes: to the file that -o names, or to the screen. */
#ifndef SPW_CLI_DELIVER_H
#define SPW_CLI_DELIVER_H

#include "formats/files/kinds.h"

#define CLI_OUTPUT_HELP                                                                            \
  "the file to write:" SPW_FILE_ENDINGS ", or - for Matrix Market on standard output"

/* Fails before the work does, if the file could not be written. `output` may be NULL. */
int cli_check_output(const char *output);

/* With no `output`, it describes the matrix and shows its corners. */
int cli_deliver(spw_context *context, spw_tensor *tensor, const char *output);

#endif
