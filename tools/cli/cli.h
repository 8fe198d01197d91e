/* What the subcommands share: exit statuses, error messages and option parsing. */
#ifndef SPW_CLI_H
#define SPW_CLI_H

#include "tools/cli/commands.h"

#include <spwin.h>

enum {
  CLI_OK = 0,
  CLI_FAILED = 1,   /* a wrong result, a regression or a failed operation */
  CLI_BAD_INPUT = 2 /* bad usage or bad input */
};

/* Prints "spwin: ...", and returns `exit_status`. */
int cli_error(int exit_status, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* The exit status for a library call, whose message is printed if it failed. SPW_ERROR_IO counts as
 * a failed operation; cli_check_input() is for reading, where it counts as bad input. */
int cli_check(spw_status status);
int cli_check_input(spw_status status);

/* Passes an exit status up, where there is nothing to clean up first. */
#define CLI_TRY(call)                                                                              \
  do {                                                                                             \
    const int tried_exit_status = (call);                                                          \
    if (tried_exit_status != CLI_OK) {                                                             \
      return tried_exit_status;                                                                    \
    }                                                                                              \
  } while (0)

/* Arguments in the order given. The array has room for all, and lasts until the program ends. */
typedef struct cli_list {
  const char **items;
  size_t count;
} cli_list;

/* As in {"output", 'o', "FILE", "where the result goes", .text = &path}. */
typedef struct cli_option {
  const char *name;
  char letter;             /* 0 for none */
  const char *placeholder; /* NULL for a flag */
  const char *help;

  /* One of these three. It is left alone unless the option is given. */
  bool *flag;
  const char **text; /* the last one given */
  cli_list *list;    /* every one given */
} cli_option;

typedef struct cli_syntax {
  const char *usage; /* what follows "spwin NAME" */
  const char *about;
  const cli_option *options;
  size_t option_count;
  cli_list *operands; /* the arguments that are no options; NULL makes them an error */
} cli_syntax;

/* For --help it prints the help and exits. An argument that starts with "-" and then anything but
 * an option's letter or a second "-", such as "-A[1:]", is an operand. */
int cli_parse(const cli_syntax *syntax, int argc, char **argv);

/* Each converts the text given for `option`, such as "--size". NULL text leaves the value alone. */
int cli_integer(const char *option, const char *text, int64_t lowest, int64_t highest,
                int64_t *value);
int cli_real(const char *option, const char *text, double lowest, double highest, double *value);
int cli_choice(const char *option, const char *text, const char *const *names, size_t name_count,
               int *index);
int cli_backend(const char *text, spw_backend *backend);

/* The context that --backend, --device and --threads describe. Any may be NULL, and a device alone
 * implies OpenCL. */
int cli_context(const char *backend, const char *device, const char *threads,
                spw_context **context);

#endif
