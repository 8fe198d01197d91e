#include "bench/tuner/store.h"
#include "tests/tuning/scratch.h"

#include <sys/wait.h>
#include <unistd.h>

TestSuite(store, .init = make_scratch, .fini = remove_scratch);

static spw_status store(const char *device, int work_per_item) {
  const tuner_record record = {
      SPW_TUNED_transpose, SPW_TYPE_F32, device, "1.0", {.transpose = {4, work_per_item, 0, 1}}, 2};
  return tuner_store(scratch_path, &record);
}

static size_t count_entries(void) {
  json_t *database = NULL;
  ASSERT_OK(spw_tuning_load_file(scratch_path, &database));
  const size_t count = json_array_size(json_object_get(database, "entries"));
  json_decref(database);
  return count;
}

Test(store, replaces_its_own_entry_and_keeps_the_rest) {
  static spw_tuning tuning;
  const char *name = "A \"quoted\" card";
  write_scratch("{'format_version': 1, 'entries': [{'kernel': 'of a later version'}]}");
  ASSERT_OK(store(name, 2));
  ASSERT_OK(store("Another card", 4));
  ASSERT_OK(store(name, 8));
  cr_assert_eq(count_entries(), 3);
  spw_tuning_resolve(&(spw_tuning_device){name, "", "", "gpu", {256, 1 << 15}}, scratch_path,
                     &tuning);
  cr_assert_eq(tuning.choices[SPW_TUNED_transpose][SPW_TYPE_F32].parameters.transpose.work_per_item,
               8);
}

Test(store, several_writers_at_once_lose_no_entry) {
  enum { WRITERS = 4, EACH = 20 };
  pid_t writers[WRITERS];
  for (int writer = 0; writer < WRITERS; writer++) {
    if ((writers[writer] = fork()) == 0) {
      bool failed = false;
      for (int i = 0; i < EACH; i++) {
        char name[32];
        (void)snprintf(name, sizeof name, "card %d.%d", writer, i);
        failed |= store(name, 1) != SPW_OK;
      }
      _exit(failed);
    }
  }
  for (int writer = 0; writer < WRITERS; writer++) {
    int status = -1;
    cr_assert(waitpid(writers[writer], &status, 0) == writers[writer] && status == 0);
  }
  cr_assert_eq(count_entries(), WRITERS * EACH);
}

Test(store, leaves_a_file_that_it_cannot_read_alone) {
  write_scratch("{'format_version': 2, 'entries': []}");
  ASSERT_FAILS(tuner_check_store(scratch_path), SPW_ERROR_DATA, "move it away");
  ASSERT_FAILS(store("card", 1), SPW_ERROR_DATA, "format version is 2");
  json_t *database = NULL;
  ASSERT_FAILS(spw_tuning_load_file(scratch_path, &database), SPW_ERROR_DATA, "version is 2");
}
