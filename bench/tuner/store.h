/* Writing to the user's tuning database. */
#ifndef SPW_TUNER_STORE_H
#define SPW_TUNER_STORE_H

#include "src/tuning/kernels.h"

typedef struct tuner_record {
  spw_tuned_kernel kernel;
  spw_type type;
  const char *device, *driver;
  spw_parameters parameters;
  double speed_up; /* over the defaults; 0 if those do not work */
} tuner_record;

/* Fails if tuner_store() would: better before a search than after it. */
spw_status tuner_check_store(const char *path);

/* Replaces the entry for the record's kernel, type and device, and keeps every other. Writers take
 * turns, and readers see the old file or the new. A file that does not parse is left alone. */
spw_status tuner_store(const char *path, const tuner_record *record);

#endif
