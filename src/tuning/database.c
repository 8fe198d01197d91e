#include "src/tuning/database.h"

#include "src/folders.h"
#include "src/status.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

extern const char spw_builtin_json[];

spw_status spw_tuning_user_path(char path[PATH_MAX]) {
  if (!spw_user_path("XDG_CONFIG_HOME", ".config", "tuning.json", path)) {
    return SPW_FAIL(SPW_ERROR_IO, "there is no folder for the tuning file; set XDG_CONFIG_HOME");
  }
  return SPW_OK;
}

/* Takes `parsed` over. */
static spw_status accept_database(const char *label, json_t *parsed, const json_error_t *error,
                                  json_t **database) {
  if (parsed == NULL) {
    return SPW_FAIL(SPW_ERROR_DATA, "%s:%d: %s", label, error->line, error->text);
  }
  const json_t *version = json_object_get(parsed, "format_version");
  spw_status status = SPW_OK;
  if (json_is_integer(version) && json_integer_value(version) != SPW_TUNING_FORMAT_VERSION) {
    status = SPW_FAIL(SPW_ERROR_DATA, "%s: its format version is %lld, and this spwin reads %d",
                      label, (long long)json_integer_value(version), SPW_TUNING_FORMAT_VERSION);
  } else if (!json_is_integer(version) || !json_is_array(json_object_get(parsed, "entries"))) {
    status = SPW_FAIL(SPW_ERROR_DATA, "%s: expected {\"format_version\": %d, \"entries\": [...]}",
                      label, SPW_TUNING_FORMAT_VERSION);
  }
  if (status != SPW_OK) {
    json_decref(parsed);
    return status;
  }
  *database = parsed;
  return SPW_OK;
}

spw_status spw_tuning_load_builtin(json_t **database) {
  json_error_t error;
  /* Embedding puts a #line directive first. */
  json_t *parsed = json_loads(strchr(spw_builtin_json, '{'), JSON_REJECT_DUPLICATES, &error);
  return accept_database("the built-in database", parsed, &error, database);
}

spw_status spw_tuning_load_file(const char *path, json_t **database) {
  json_error_t error;
  json_t *parsed = NULL;
  FILE *file = fopen(path, "re");
  if (file != NULL) {
    parsed = json_loadf(file, JSON_REJECT_DUPLICATES, &error);
    (void)fclose(file);
  } else if (errno == ENOENT) {
    parsed =
        json_pack_ex(&error, 0, "{si s[]}", "format_version", SPW_TUNING_FORMAT_VERSION, "entries");
  } else {
    return SPW_FAIL(SPW_ERROR_IO, "%s: %s", path, strerror(errno));
  }
  return accept_database(path, parsed, &error, database);
}

static bool is_device_type(const char *text) {
  return strcmp(text, "gpu") == 0 || strcmp(text, "cpu") == 0 || strcmp(text, "accelerator") == 0;
}

static spw_status read_device(json_t *json, spw_tuning_entry *entry) {
  if (json_unpack(json, "{ss!}", "name", &entry->device) == 0) {
    entry->scope = SPW_SCOPE_NAME;
  } else if (json_unpack(json, "{ss!}", "architecture", &entry->device) == 0) {
    entry->scope = SPW_SCOPE_ARCHITECTURE;
  } else if (json_unpack(json, "{ss ss!}", "vendor", &entry->device, "type", &entry->device_type) ==
                 0 &&
             is_device_type(entry->device_type)) {
    entry->scope = SPW_SCOPE_VENDOR;
  } else if (json_unpack(json, "{!}") == 0) {
    entry->scope = SPW_SCOPE_GLOBAL;
  } else {
    return SPW_FAIL(SPW_ERROR_DATA,
                    "\"device\" must hold a \"name\", an \"architecture\", a "
                    "\"vendor\" and a \"type\" (gpu, cpu or accelerator), or nothing");
  }
  return SPW_OK;
}

static spw_status read_value(const spw_parameter *parameter, const json_t *json, int *value) {
  char allowed[SPW_MAX_ALLOWED_VALUES * 14] = "";
  for (int i = 0; i < parameter->allowed_count; i++) {
    if (json_is_integer(json) && json_integer_value(json) == parameter->allowed[i]) {
      *value = parameter->allowed[i];
      return SPW_OK;
    }
    const size_t used = strlen(allowed);
    (void)snprintf(allowed + used, sizeof allowed - used, " %d", parameter->allowed[i]);
  }
  return SPW_FAIL(SPW_ERROR_DATA, "%s must be one of:%s", parameter->name, allowed);
}

/* One that is left out keeps its default, so that entries outlive a kernel's gaining parameters. */
static spw_status read_parameters(json_t *json, spw_tuning_entry *entry) {
  if (!json_is_object(json)) {
    return SPW_FAIL(SPW_ERROR_DATA, "\"parameters\" must be an object");
  }
  const spw_tunable *tunable = &spw_tunables[entry->kernel];
  entry->parameters = spw_default_parameters(entry->kernel);
  const char *name = NULL;
  json_t *value = NULL;
  json_object_foreach(json, name, value) {
    int i = 0;
    while (i < tunable->parameter_count && strcmp(name, tunable->parameters[i].name) != 0) {
      i++;
    }
    if (i == tunable->parameter_count) {
      return SPW_FAIL(SPW_ERROR_DATA, "%s has no parameter '%s'", tunable->name, name);
    }
    SPW_TRY(read_value(&tunable->parameters[i], value, &entry->parameters.values[i]));
  }
  return SPW_OK;
}

spw_status spw_tuning_entry_read(json_t *json, spw_tuning_entry *entry) {
  const char *kernel = NULL;
  const char *precision = NULL;
  json_t *device = NULL;
  json_t *parameters = NULL;
  json_t *measured = NULL;
  json_error_t error;
  if (json_unpack_ex(json, &error, JSON_STRICT, "{ss ss so so s?o}", "kernel", &kernel, "precision",
                     &precision, "device", &device, "parameters", &parameters, "measured",
                     &measured) != 0) {
    return SPW_FAIL(SPW_ERROR_DATA, "%s", error.text);
  }
  *entry = (spw_tuning_entry){.any_precision = strcmp(precision, "any") == 0};
  SPW_TRY(spw_tuned_kernel_parse(kernel, &entry->kernel));
  if (!entry->any_precision) {
    SPW_TRY(spw_type_parse(precision, &entry->precision));
  }
  SPW_TRY(read_device(device, entry));
  return read_parameters(parameters, entry);
}

static const char *text_or_mark(const json_t *json) {
  return json_is_string(json) ? json_string_value(json) : "?";
}

void spw_tuning_entry_name(const json_t *json, char *name, size_t capacity) {
  json_t *device = json_object_get(json, "device");
  (void)snprintf(name, capacity, "%s/%s%s", text_or_mark(json_object_get(json, "kernel")),
                 text_or_mark(json_object_get(json, "precision")),
                 json_object_size(device) == 0 ? "/global" : "");
  const char *key = NULL;
  json_t *value = NULL;
  json_object_foreach(device, key, value) {
    const size_t used = strlen(name);
    (void)snprintf(name + used, capacity - used, "/%s:%s", key, text_or_mark(value));
  }
}
