#include "bench/tuner/store.h"

#include "formats/files/output.h"
#include "src/folders.h"
#include "src/status.h"
#include "src/tuning/database.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

/* The lock is a file of its own, as the database is replaced by a new one. Closing it unlocks. */
static spw_status take_lock(const char *path, int *lock) {
  char lock_path[PATH_MAX + 8];
  (void)snprintf(lock_path, sizeof lock_path, "%s.lock", path);
  spw_make_parents(lock_path);
  *lock = open(lock_path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (*lock >= 0 && flock(*lock, LOCK_EX) == 0) {
    return SPW_OK;
  }
  spw_set_message("cannot lock %s: %s", lock_path, strerror(errno));
  if (*lock >= 0) {
    close(*lock);
  }
  return SPW_ERROR_IO;
}

static json_t *make_entry(const tuner_record *record) {
  const spw_tunable *tunable = &spw_tunables[record->kernel];
  json_t *parameters = json_object();
  for (int i = 0; i < tunable->parameter_count; i++) {
    if (json_object_set_new(parameters, tunable->parameters[i].name,
                            json_integer(record->parameters.values[i])) != 0) {
      json_decref(parameters);
      return NULL;
    }
  }
  char speed_up[32];
  (void)snprintf(speed_up, sizeof speed_up, "%.2f", record->speed_up);
  return json_pack("{ss ss s{ss} so s{ss ss ss*}}", "kernel", tunable->name, "precision",
                   spw_type_name(record->type), "device", "name", record->device, "parameters",
                   parameters, "measured", "driver", record->driver, "spwin_version", spw_version(),
                   "speed_up_over_default", record->speed_up > 0 ? speed_up : NULL);
}

static bool have_same_key(const json_t *a, const json_t *b) {
  static const char *const key[] = {"kernel", "precision", "device"};
  for (size_t i = 0; i < sizeof key / sizeof *key; i++) {
    if (!json_equal(json_object_get(a, key[i]), json_object_get(b, key[i]))) {
      return false;
    }
  }
  return true;
}

static spw_status replace_entry(json_t *entries, const tuner_record *record) {
  json_t *entry = make_entry(record);
  for (size_t i = json_array_size(entries); i-- > 0;) {
    if (have_same_key(json_array_get(entries, i), entry)) {
      json_array_remove(entries, i);
    }
  }
  if (json_array_append_new(entries, entry) != 0) {
    return SPW_FAIL(SPW_ERROR_MEMORY, "cannot make a tuning entry for '%s'", record->device);
  }
  return SPW_OK;
}

static int write_piece(const char *piece, size_t length, void *output) {
  return spw_output_write(output, piece, length) == SPW_OK ? 0 : -1;
}

static spw_status write_database(const char *path, const json_t *database) {
  spw_output output;
  SPW_TRY(spw_output_open(path, &output));
  const bool dumped = json_dump_callback(database, write_piece, &output, JSON_INDENT(2)) == 0;
  return spw_output_close(&output, dumped ? spw_output_write(&output, "\n", 1) : SPW_ERROR_IO);
}

/* With no record, it stops short of writing. */
static spw_status update(const char *path, const tuner_record *record) {
  int lock = -1;
  SPW_TRY(take_lock(path, &lock));
  json_t *database = NULL;
  spw_status status = spw_tuning_load_file(path, &database);
  if (status != SPW_OK) {
    spw_set_message("%s; mend that file or move it away", spw_error_message());
  } else if (record != NULL) {
    status = replace_entry(json_object_get(database, "entries"), record);
    status = status == SPW_OK ? write_database(path, database) : status;
  }
  json_decref(database);
  close(lock);
  return status;
}

spw_status tuner_check_store(const char *path) { return update(path, NULL); }

spw_status tuner_store(const char *path, const tuner_record *record) {
  return update(path, record);
}
