/* A tuning file in a folder of the test's own. */
#ifndef SPW_TEST_TUNING_SCRATCH_H
#define SPW_TEST_TUNING_SCRATCH_H

#include "src/folders.h"
#include "src/tuning/database.h"
#include "tests/support/support.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

static char scratch_folder[] = P_tmpdir "/spwin-tuning-XXXXXX";
static char scratch_path[PATH_MAX];

static void make_scratch(void) {
  cr_assert_not_null(mkdtemp(scratch_folder));
  setenv("XDG_CONFIG_HOME", scratch_folder, 1);
  ASSERT_OK(spw_tuning_user_path(scratch_path));
}

static int remove_one(const char *path, const struct stat *about, int kind, struct FTW *walk) {
  (void)about, (void)kind, (void)walk;
  return remove(path);
}

static void remove_scratch(void) { nftw(scratch_folder, remove_one, 4, FTW_DEPTH | FTW_PHYS); }

/* Single quotes stand for JSON's double ones. */
static void write_scratch(const char *text) {
  spw_make_parents(scratch_path);
  FILE *file = fopen(scratch_path, "we");
  cr_assert_not_null(file);
  for (; *text != '\0'; text++) {
    (void)fputc(*text == '\'' ? '"' : *text, file);
  }
  cr_assert_eq(fclose(file), 0);
}

#endif
