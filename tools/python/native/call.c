/* A context serves one thread at a time, and a tensor is not read while it is updated. Python's
 * threads need not know: a call takes all that it needs at once under the GIL, or nothing, so no
 * two calls can wait for each other. */
#include "native.h"

#include <pthread.h>
#include <time.h>

enum { PAUSE_NANOSECONDS = 50000 };

static unsigned generation; /* forks since the import */
static bool has_used_opencl, has_inherited_opencl;

static void enter_child(void) {
  generation++;
  has_inherited_opencl = has_used_opencl;
}

void count_forks(void) { pthread_atfork(NULL, NULL, enter_child); }

bool opencl_is_inherited(void) { return has_inherited_opencl; }

bool claim_opencl(void) {
  if (has_inherited_opencl) {
    PyErr_SetString(device_error, "OpenCL does not survive a fork; start the process with "
                                  "multiprocessing's \"spawn\" method");
  }
  has_used_opencl = true;
  return !has_inherited_opencl;
}

/* The threads that were inside a gate at a fork do not exist in the child. */
static gate *current(gate *self) {
  if (self->generation != generation) {
    *self = (gate){.generation = generation};
  }
  return self;
}

static void let_others_run(void) {
  PyThreadState *thread = PyEval_SaveThread();
  nanosleep(&(struct timespec){.tv_nsec = PAUSE_NANOSECONDS}, NULL);
  PyEval_RestoreThread(thread);
}

static Py_ssize_t read_count(const call *self) {
  return self->reads != NULL ? PyTuple_Size(self->reads) : 0;
}

static gate *read_gate(const call *self, Py_ssize_t position) {
  return current(&((storage_object *)PyTuple_GetItem(self->reads, position))->gate);
}

static bool is_empty(gate *self) { return current(self)->readers + self->writers == 0; }

/* A call that only reads gives way to waiting writers, which a stream of readers would starve. */
static bool may_begin(const call *self) {
  for (Py_ssize_t i = 0; i < read_count(self); i++) {
    const gate *source = read_gate(self, i);
    if (source->writers > 0 || (self->writes == NULL && source->waiting_writers > 0)) {
      return false;
    }
  }
  return is_empty(&self->context->gate) && (self->writes == NULL || is_empty(&self->writes->gate));
}

static void count_in(const call *self, int change) {
  self->context->gate.writers += change;
  for (Py_ssize_t i = 0; i < read_count(self); i++) {
    read_gate(self, i)->readers += change;
  }
  if (self->writes != NULL) {
    self->writes->gate.writers += change;
  }
}

bool call_begin(call *self) {
  if (self->context->is_opencl && !claim_opencl()) {
    return false;
  }
  gate unused = {0};
  gate *target = current(self->writes != NULL ? &self->writes->gate : &unused);
  target->waiting_writers++;
  while (!may_begin(self)) {
    let_others_run();
  }
  target->waiting_writers--;
  count_in(self, 1);
  self->thread = PyEval_SaveThread();
  return true;
}

void call_end(call *self) {
  PyEval_RestoreThread(self->thread);
  count_in(self, -1);
}

void wait_for_writer(storage_object *storage) {
  while (current(&storage->gate)->writers > 0) {
    let_others_run();
  }
}
