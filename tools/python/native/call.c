/* A context serves one thread at a time, and a tensor is not read while it is updated. Python's
 * threads need not know: a call takes all that it needs at once under the GIL, or nothing, so no
 * two calls can wait for each other.
 *
 * A long call on the main thread pauses now and then to run Python's signal handlers, and they may
 * call the library in turn. The paused call has changed nothing yet, so they may read any tensor,
 * and share its CPU context. They may not write a tensor that it uses. */
#include "native.h"

#include "src/context.h"
#include "src/device/sharing.h"

#include <pthread.h>
#include <time.h>

enum { PAUSE_NANOSECONDS = 50000 };

static unsigned generation; /* forks since the import */
static bool has_used_drivers, has_inherited_drivers;

static unsigned long main_thread; /* the only one on which Python handles signals */
static call *main_call;           /* its innermost call in progress, or NULL */

static void enter_child(void) {
  main_thread = PyThread_get_thread_ident();
  main_call = NULL;
  generation++;
  has_inherited_drivers = has_used_drivers;
}

bool prepare_calls(void) {
  pthread_atfork(NULL, NULL, enter_child);
  PyObject *threading = PyImport_ImportModule("threading");
  PyObject *thread = threading != NULL ? PyObject_CallMethod(threading, "main_thread", NULL) : NULL;
  PyObject *ident = thread != NULL ? PyObject_GetAttrString(thread, "ident") : NULL;
  main_thread = ident != NULL ? PyLong_AsUnsignedLong(ident) : 0;
  Py_XDECREF(ident);
  Py_XDECREF(thread);
  Py_XDECREF(threading);
  return PyErr_Occurred() == NULL;
}

static bool is_main_thread(void) { return PyThread_get_thread_ident() == main_thread; }

bool drivers_are_inherited(void) { return has_inherited_drivers; }

bool claim_drivers(void) {
  if (has_inherited_drivers) {
    PyErr_SetString(device_error, "OpenCL and CUDA do not survive a fork; start the process with "
                                  "multiprocessing's \"spawn\" method");
  }
  has_used_drivers = true;
  return !has_inherited_drivers;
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

bool is_idle(storage_object *storage) { return is_empty(&storage->gate); }

/* A call that only reads gives way to waiting writers, which a stream of readers would starve.
 * A signal handler's does not: they may be waiting for the paused call. */
static bool may_begin(const call *self) {
  for (Py_ssize_t i = 0; i < read_count(self); i++) {
    const gate *source = read_gate(self, i);
    if (source->writers > 0 ||
        (self->writes == NULL && self->outer == NULL && source->waiting_writers > 0)) {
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

static bool may_begin_beside_paused_calls(const call *self) {
  for (const call *paused = self->outer; paused != NULL; paused = paused->outer) {
    count_in(paused, -1);
  }
  const bool may = may_begin(self);
  for (const call *paused = self->outer; paused != NULL; paused = paused->outer) {
    count_in(paused, 1);
  }
  return may;
}

static bool spares_paused_calls(const call *self) {
  for (const call *paused = self->outer; paused != NULL && self->writes != NULL;
       paused = paused->outer) {
    bool is_used = paused->writes == self->writes;
    for (Py_ssize_t i = 0; i < read_count(paused); i++) {
      is_used |= read_gate(paused, i) == &self->writes->gate;
    }
    if (is_used) {
      PyErr_SetString(PyExc_RuntimeError,
                      "a signal handler cannot change a tensor that the running call uses; "
                      "set a flag in the handler, and change the tensor after the call");
      return false;
    }
  }
  return true;
}

/* The exception of a handler stays set, for raise_status(). */
static bool run_signal_handlers(void *Py_UNUSED(data)) {
  call *paused = main_call;
  PyEval_RestoreThread(paused->thread);
  const bool has_raised = PyErr_Occurred() != NULL || PyErr_CheckSignals() != 0;
  paused->thread = PyEval_SaveThread();
  return has_raised;
}

/* Waits for what this thread has queued through the libraries that share the device's memory. */
static bool await_streams(const context_object *context) {
  for (Py_ssize_t i = 0; context->streams != NULL && i < PyList_Size(context->streams); i++) {
    PyObject *number = PyObject_CallNoArgs(PyList_GetItem(context->streams, i));
    void *stream = NULL;
    const bool is_known = number != NULL && to_address(number, (void *)&stream);
    Py_XDECREF(number);
    if (!is_known) {
      return false;
    }
    PyThreadState *thread = PyEval_SaveThread();
    const spw_status status = spw_device_await_stream(context->context->device, stream);
    PyEval_RestoreThread(thread);
    if (status != SPW_OK) {
      raise_status(status);
      return false;
    }
  }
  return true;
}

bool call_begin(call *self) {
  if (self->context->has_device && !(claim_drivers() && await_streams(self->context))) {
    return false;
  }
  const bool handles_signals = is_main_thread();
  self->outer = handles_signals ? main_call : NULL;
  if (!spares_paused_calls(self)) {
    return false;
  }
  gate unused = {0};
  while (!may_begin_beside_paused_calls(self)) {
    if (PyErr_CheckSignals() != 0) {
      return false;
    }
    gate *target = current(self->writes != NULL ? &self->writes->gate : &unused);
    target->waiting_writers++;
    let_others_run();
    target->waiting_writers--;
  }
  count_in(self, 1);
  if (handles_signals) {
    main_call = self;
  }
  spw_context_set_interrupt(
      self->context->context,
      handles_signals && !self->context->has_device ? run_signal_handlers : NULL, NULL);
  self->thread = PyEval_SaveThread();
  return true;
}

bool begin_on_storage(PyObject *arguments, call *work) {
  work->reads = PyTuple_GetSlice(arguments, 1, 2);
  if (work->reads != NULL && !call_begin(work)) {
    Py_CLEAR(work->reads);
  }
  return work->reads != NULL;
}

void call_end(call *self) {
  PyEval_RestoreThread(self->thread);
  count_in(self, -1);
  if (main_call == self) {
    main_call = self->outer;
  }
}

bool wait_for_writer(storage_object *storage) {
  int paused_writers = 0;
  for (const call *paused = is_main_thread() ? main_call : NULL; paused != NULL;
       paused = paused->outer) {
    paused_writers += paused->writes == storage;
  }
  bool has_waited = false;
  for (; current(&storage->gate)->writers > paused_writers; has_waited = true) {
    let_others_run();
  }
  return has_waited;
}
