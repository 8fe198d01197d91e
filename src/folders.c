#include "src/folders.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

bool spw_user_path(const char *variable, const char *fallback, const char *name,
                   char path[PATH_MAX]) {
  const char *folder = getenv(variable);
  if (folder != NULL && folder[0] == '/') { /* the specification has a relative one ignored */
    return snprintf(path, PATH_MAX, "%s/spwin/%s", folder, name) < PATH_MAX;
  }
  const char *home = getenv("HOME");
  return home != NULL && home[0] != '\0' &&
         snprintf(path, PATH_MAX, "%s/%s/spwin/%s", home, fallback, name) < PATH_MAX;
}

void spw_make_parents(char *path) {
  for (char *slash = strchr(path + 1, '/'); slash != NULL; slash = strchr(slash + 1, '/')) {
    *slash = '\0';
    mkdir(path, S_IRWXU);
    *slash = '/';
  }
}
