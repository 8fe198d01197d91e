/* Text for names, messages and result files. */
#ifndef SPW_BENCH_TEXT_H
#define SPW_BENCH_TEXT_H

#include <stdio.h>
#include <string.h>

/* Appends to the text in an array, which is cut short if it must be. */
#define BENCH_APPEND(array, ...)                                                                   \
  (void)snprintf((array) + strlen(array), sizeof(array) - strlen(array), __VA_ARGS__)

/* A file's name is any bytes, but JSON takes UTF-8 and a list one line a name. This puts "?" for
 * each control character and, if the text is not UTF-8, for each byte beyond ASCII. */
void bench_make_printable(char *text);

#endif
