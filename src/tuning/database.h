/* The JSON form of a tuning database, built-in or the user's. */
#ifndef SPW_TUNING_DATABASE_H
#define SPW_TUNING_DATABASE_H

#include "src/tuning/tuning.h"

#include <jansson.h>
#include <limits.h>

enum { SPW_TUNING_FORMAT_VERSION = 1 };

/* The devices that an entry is for, in the order that a look-up tries them. */
typedef enum spw_tuning_scope {
  SPW_SCOPE_NAME,
  SPW_SCOPE_ARCHITECTURE,
  SPW_SCOPE_VENDOR,
  SPW_SCOPE_GLOBAL
} spw_tuning_scope;

/* A checked entry. Its texts belong to the JSON value that it was read from. */
typedef struct spw_tuning_entry {
  spw_tuned_kernel kernel;
  bool any_precision;
  spw_type precision;
  spw_tuning_scope scope;
  const char *device;      /* the name, the architecture or the vendor */
  const char *device_type; /* with a vendor */
  spw_parameters parameters;
} spw_tuning_entry;

/* $XDG_CONFIG_HOME/spwin/tuning.json. Fails if the user has no home. */
spw_status spw_tuning_user_path(char path[PATH_MAX]);

/* Both give an object of this format version whose "entries" is an array, to json_decref(). A file
 * that does not exist gives one with no entry. */
spw_status spw_tuning_load_builtin(json_t **database);
spw_status spw_tuning_load_file(const char *path, json_t **database);

spw_status spw_tuning_entry_read(json_t *json, spw_tuning_entry *entry);

/* As "transpose/float32/name:NVIDIA H100", also for an entry that is not valid. */
void spw_tuning_entry_name(const json_t *json, char *name, size_t capacity);

#endif
