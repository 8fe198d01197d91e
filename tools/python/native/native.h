/* spwin._native: the public header as Python objects. The package around it is the interface. */
#ifndef SPW_PYTHON_NATIVE_H
#define SPW_PYTHON_NATIVE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "windowing/plan/update.h"

#include <spwin.h>

/* Who is using a context or a tensor while the GIL is released. The GIL guards the counts. */
typedef struct gate {
  int readers, writers, waiting_writers;
  unsigned generation; /* the process's, when the counts were last true */
} gate;

typedef struct context_object {
  PyObject_HEAD spw_context *context;
  gate gate;
  bool has_device;

  /* CUDA: a list of functions, each of which gives a stream that a call must wait for. Else NULL.
   */
  PyObject *streams;
} context_object;

typedef struct storage_object {
  PyObject_HEAD spw_tensor *tensor;
  gate gate;
  int format;
  PyObject *lender; /* keeps borrowed arrays alive, or None */
  PyObject *device; /* the device's context that holds the tensor, or None */
  PyObject *plan;   /* a capsule, if `tensor` is a plan's result and not ours to free */

  /* Expressions keep what the tensor held before an update, and that may be borrowed. They share
   * the list `past`, in which the next update leaves a storage for it. That one's `successor` is
   * this. */
  PyObject *past;
  struct storage_object *successor;
} storage_object;

typedef struct node_object {
  PyObject_HEAD spw_expr *expr;
  PyObject *sources; /* a tuple of the storages that it reads */
  PyObject *pasts;   /* a tuple with the `past` of each, as it was when the values were taken */
} node_object;

extern PyTypeObject *context_type, *storage_type, *memory_type, *node_type;
extern PyType_Spec context_spec, storage_spec, memory_spec, node_spec;
extern PyMethodDef context_functions[], storage_functions[], node_functions[], compute_functions[],
    dlpack_functions[], index_functions[];
extern PyObject *data_error, *device_error, *numpy_integer;

#define INTERNAL_TYPE_FLAGS (Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION)

/* ---- module.c ------------------------------------------------------------------------------- */

/* Raises what NumPy would, with the library's message, and returns NULL. */
PyObject *raise_status(spw_status status);

PyObject *none_or_raise(spw_status status);

/* The last step of every tp_dealloc. */
void free_instance(PyObject *self);

/* An "O&" converter from the bytes of one value. */
int to_value(PyObject *bytes, void *value);

/* ---- call.c --------------------------------------------------------------------------------- */

/* One call into the library with the GIL released. `reads` and `writes` may be NULL. */
typedef struct call {
  context_object *context;
  PyObject *reads; /* a tuple of storages */
  storage_object *writes;
  PyThreadState *thread;
  struct call *outer; /* on the main thread: the call whose signal handler made this one */
} call;

/* Waits until no other thread is in the way, and releases the GIL. False with an exception set. If
 * a signal handler raises before call_end(), the library's call fails with SPW_ERROR_INTERRUPTED.
 */
bool call_begin(call *self);
void call_end(call *self);

/* Begins a call that reads one storage: the second of `arguments`. Release `reads` after its end.
 */
bool begin_on_storage(PyObject *arguments, call *work);

/* Returns once no thread is replacing the tensor's arrays. That holds until the GIL is let go.
 * True if it had to wait. */
bool wait_for_writer(storage_object *storage);

/* Whether no call uses the tensor, so that a short change can be made without releasing the GIL. */
bool is_idle(storage_object *storage);

/* A device driver's threads do not survive a fork, and a child that called it would hang. */
bool drivers_are_inherited(void);

/* Notes that this process uses a device. False, with an exception set, where it cannot. */
bool claim_drivers(void);

/* Once, at the import. False with an exception set. */
bool prepare_calls(void);

/* ---- storage.c ------------------------------------------------------------------------------ */

/* Takes `tensor` over if the call that made it, in `context`, succeeded. Else it raises. */
PyObject *storage_from(spw_status status, spw_tensor *tensor, context_object *context);

/* The result of the plan in the capsule. */
PyObject *storage_of_plan(PyObject *capsule, spw_tensor *result, context_object *context);

/* An "O&" converter to the address of an array's first element, valid while the array lives. It
 * also takes the address itself, or None for NULL. */
int to_address(PyObject *array, void *address);

/* An "O&" converter from a Coordinates of _layout.py. */
int to_coordinates(PyObject *tuple, void *destination);

void storage_set_lender(storage_object *self, PyObject *lender);

/* After an update. Takes `snapshot` over, which is from just before it, or NULL if there was no
 * lender. False with an exception
 * set. */
bool storage_end_loan(storage_object *self, spw_tensor *snapshot);

/* ---- node.c --------------------------------------------------------------------------------- */

/* From a Python bool, float, complex or int of 64 bits. False, with no exception, for all else. */
bool to_scalar(PyObject *number, spw_scalar *scalar);

/* ---- index.c -------------------------------------------------------------------------------- */

enum { MOST_INDICES = 2 * SPW_MAX_ORDER + 1 };

typedef struct key {
  size_t count;
  spw_index indices[MOST_INDICES];
  spw_shape shapes[MOST_INDICES];
} key;

/* "O&" converters. A key comes from a tuple that _keys.py has made, which must outlive it. */
int to_key(PyObject *tuple, void *destination);
int to_shape(PyObject *tuple, void *shape);

/* From what stands in square brackets. False, with no exception, unless that is just integers. */
bool to_integers(PyObject *given, key *converted);

PyObject *tuple_of(const int64_t *numbers, int count);

#endif
