/* A file that appears whole or not at all. Its bytes go to a file with no name in the same folder,
 * which the system discards if the process dies, and which is renamed into place at the end. */
#ifndef SPW_OUTPUT_H
#define SPW_OUTPUT_H

#include <limits.h>
#include <spwin.h>

typedef struct spw_output {
  int descriptor;
  bool is_direct; /* a device or a pipe, which is written in place */
  bool replaces;
  int64_t unsent_bytes;     /* that were written since the disk was last asked to take any */
  const char *path;         /* the caller's */
  char target[PATH_MAX];    /* with symbolic links followed */
  char temporary[PATH_MAX]; /* empty while the file has no name */
} spw_output;

/* After success, call spw_output_close(). */
spw_status spw_output_open(const char *path, spw_output *output);

/* Fails if spw_output_open() would, and leaves no trace. */
spw_status spw_output_check(const char *path);

spw_status spw_output_write(spw_output *output, const void *bytes, size_t length);

/* Puts the file in place if `written` is SPW_OK. Otherwise discards it and returns `written`. */
spw_status spw_output_close(spw_output *output, spw_status written);

#endif
