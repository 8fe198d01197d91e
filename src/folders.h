/* The user's own folders, by the XDG Base Directory specification. */
#ifndef SPW_FOLDERS_H
#define SPW_FOLDERS_H

#include <limits.h>
#include <stdbool.h>

/* "$variable/spwin/name", or else "$HOME/fallback/spwin/name". False if the user has no home. */
bool spw_user_path(const char *variable, const char *fallback, const char *name,
                   char path[PATH_MAX]);

/* Makes the folders that lead to a file. If it cannot, opening the file says why. */
void spw_make_parents(char *path);

#endif
