/* Storage: a tensor, and how arrays go into and out of it. */
#include "native.h"

#include "formats/tensor.h"
#include "src/device/device.h"
#include "windowing/device/borrow/borrow.h"

#include <structmember.h>

static storage_object *new_storage(spw_tensor *tensor, context_object *context) {
  PyObject *past = PyList_New(0);
  storage_object *self =
      past != NULL ? (storage_object *)PyType_GenericAlloc(storage_type, 0) : NULL;
  if (self == NULL) {
    Py_XDECREF(past);
  } else {
    self->past = past;
    self->tensor = tensor;
    self->format = spw_tensor_describe(tensor).format;
    self->lender = Py_NewRef(Py_None);
    self->device = Py_NewRef(spw_tensor_is_on_device(tensor) ? (PyObject *)context : Py_None);
  }
  return self;
}

PyObject *storage_from(spw_status status, spw_tensor *tensor, context_object *context) {
  if (status != SPW_OK) {
    return raise_status(status);
  }
  storage_object *self = new_storage(tensor, context);
  if (self == NULL) {
    spw_tensor_free(tensor);
  }
  return (PyObject *)self;
}

PyObject *storage_of_plan(PyObject *capsule, spw_tensor *result, context_object *context) {
  storage_object *self = new_storage(result, context);
  if (self != NULL) {
    self->plan = Py_NewRef(capsule);
  }
  return (PyObject *)self;
}

void storage_set_lender(storage_object *self, PyObject *lender) {
  PyObject *before = self->lender;
  self->lender = Py_NewRef(lender);
  Py_DECREF(before);
}

bool storage_end_loan(storage_object *self, spw_tensor *snapshot) {
  PyObject *fresh = PyList_New(0);
  if (fresh != NULL && snapshot == NULL) {
    PyObject *ended = self->past;
    self->past = fresh;
    Py_DECREF(ended);
    return true;
  }
  storage_object *before =
      fresh != NULL ? new_storage(snapshot, (context_object *)self->device) : NULL;
  if (before == NULL) {
    Py_XDECREF(fresh);
    spw_tensor_free(snapshot);
    return false; /* the lender stays, so that no expression loses its arrays */
  }
  before->successor = (storage_object *)Py_NewRef((PyObject *)self);
  storage_set_lender(before, self->lender);
  const bool is_kept =
      self->lender == Py_None || PyList_Append(self->past, (PyObject *)before) == 0;
  PyObject *ended = is_kept ? self->past : fresh;
  if (is_kept) {
    self->past = fresh;
    storage_set_lender(self, Py_None);
  }
  Py_DECREF(before);
  Py_DECREF(ended);
  return is_kept;
}

/* A matrix often keeps its own tensor as an attribute. */
static int storage_traverse(storage_object *self, visitproc visit, void *arg) {
  Py_VISIT(Py_TYPE((PyObject *)self));
  Py_VISIT(self->lender);
  Py_VISIT(self->past);
  Py_VISIT(self->successor);
  return 0;
}

static void storage_dealloc(storage_object *self) {
  PyObject_GC_UnTrack(self);
  if (self->plan == NULL) {
    spw_tensor_free(self->tensor);
  }
  Py_XDECREF(self->plan);
  Py_DECREF(self->lender);
  Py_DECREF(self->device);
  Py_DECREF(self->past);
  Py_XDECREF((PyObject *)self->successor);
  free_instance((PyObject *)self);
}

/* ---- In ------------------------------------------------------------------------------------- */

int to_address(PyObject *array, void *address) {
  if (PyLong_Check(array)) {
    *(void **)address = PyLong_AsVoidPtr(array);
    return PyErr_Occurred() == NULL;
  }
  Py_buffer view = {0};
  if (array != Py_None && PyObject_GetBuffer(array, &view, PyBUF_STRIDES) < 0) {
    return 0;
  }
  *(void **)address = view.buf;
  PyBuffer_Release(&view);
  return 1;
}

/* From a Layout of _layout.py, which has made sure that the arrays are as long as it says. */
static int to_arrays(PyObject *layout, void *destination) {
  spw_arrays *arrays = destination;
  *arrays = (spw_arrays){0};
  return PyArg_ParseTuple(layout, "ii(LL)O&O&O&iLO&", &arrays->format, &arrays->type, &arrays->rows,
                          &arrays->columns, to_address, &arrays->values, to_address,
                          &arrays->indices, to_address, &arrays->offsets, &arrays->index_bits,
                          &arrays->entries, to_value, &arrays->fill);
}

int to_coordinates(PyObject *tuple, void *destination) {
  spw_coordinates *listed = destination;
  PyObject *indices = NULL;
  int fits = PyArg_ParseTuple(tuple, "iO&LiO!O&O&", &listed->type, to_shape, &listed->shape,
                              &listed->entries, &listed->index_bits, &PyTuple_Type, &indices,
                              to_address, &listed->values, to_value, &listed->fill);
  for (int axis = 0; fits && axis < listed->shape.order; axis++) {
    PyObject *array = PyTuple_GetItem(indices, axis);
    fits = array != NULL && to_address(array, &listed->indices[axis]);
  }
  return fits;
}

static PyObject *end_loading(call *work, spw_status status, spw_tensor *tensor, PyObject *lender) {
  call_end(work);
  PyObject *storage = storage_from(status, tensor, work->context);
  if (storage != NULL) {
    storage_set_lender((storage_object *)storage, lender);
  }
  return storage;
}

/* load(context, layout, lender[, is said to be canonical]): it borrows from a lender, and copies
 * where that is None. On a device it only borrows, from the device's memory. */
static PyObject *load(PyObject *Py_UNUSED(module), PyObject *arguments) {
  call work = {0};
  spw_arrays arrays;
  PyObject *lender = NULL;
  int is_canonical = 0;
  if (!PyArg_ParseTuple(arguments, "O!O&O|p", context_type, &work.context, to_arrays, &arrays,
                        &lender, &is_canonical) ||
      !call_begin(&work)) {
    return NULL;
  }
  spw_tensor *tensor = NULL;
  spw_context *context = work.context->context;
  const spw_status status =
      work.context->has_device
          ? (is_canonical ? spw_tensor_borrow_canonical
                          : spw_tensor_borrow_on_device)(context, &arrays, &tensor)
          : (lender != Py_None ? spw_tensor_borrow : spw_tensor_copy)(context, &arrays, &tensor);
  return end_loading(&work, status, tensor, lender);
}

/* load_dense(context, type, array, shape, strides in values, lender), in the same way. */
static PyObject *load_dense(PyObject *Py_UNUSED(module), PyObject *arguments) {
  call work = {0};
  spw_shape strides;
  spw_dense dense = {.strides = strides.sides};
  PyObject *lender = NULL;
  if (!PyArg_ParseTuple(arguments, "O!iO&O&O&O", context_type, &work.context, &dense.type,
                        to_address, &dense.values, to_shape, &dense.shape, to_shape, &strides,
                        &lender) ||
      !call_begin(&work)) {
    return NULL;
  }
  spw_tensor *tensor = NULL;
  const spw_status status =
      (work.context->has_device ? spw_tensor_borrow_dense_on_device
       : lender != Py_None      ? spw_tensor_borrow_dense
                                : spw_tensor_copy_dense)(work.context->context, &dense, &tensor);
  return end_loading(&work, status, tensor, lender);
}

/* assemble(context, coordinates, format) */
static PyObject *assemble(PyObject *Py_UNUSED(module), PyObject *arguments) {
  call work = {0};
  spw_coordinates listed;
  spw_format format = SPW_FORMAT_AUTO;
  if (!PyArg_ParseTuple(arguments, "O!O&i", context_type, &work.context, to_coordinates, &listed,
                        &format) ||
      !call_begin(&work)) {
    return NULL;
  }
  spw_tensor *tensor = NULL;
  const spw_status status =
      spw_tensor_from_coordinates(work.context->context, &listed, format, &tensor);
  return end_loading(&work, status, tensor, Py_None);
}

/* rebind(context, layout, lender, replaced): nothing, if another thread has meanwhile ended the
 * loan from `replaced`. */
static PyObject *storage_rebind(storage_object *self, PyObject *arguments) {
  call work = {.writes = self->successor != NULL ? self->successor : self};
  spw_arrays arrays;
  PyObject *lender = NULL, *replaced = NULL;
  if (!PyArg_ParseTuple(arguments, "O!O&OO", context_type, &work.context, to_arrays, &arrays,
                        &lender, &replaced) ||
      !call_begin(&work)) {
    return NULL;
  }
  const bool is_due = self->lender == replaced;
  const spw_status status =
      is_due ? (work.context->has_device ? spw_tensor_rebind_on_device : spw_tensor_rebind)(
                   work.context->context, self->tensor, &arrays)
             : SPW_OK;
  call_end(&work);
  if (is_due && status == SPW_OK) {
    storage_set_lender(self, lender);
  }
  return none_or_raise(status);
}

/* lend(lender, offsets) notes that the tensor's own arrays went to someone who may edit them,
 * unless another thread has meanwhile given it new ones. */
static PyObject *storage_lend(storage_object *self, PyObject *arguments) {
  PyObject *lender = NULL;
  void *offsets = NULL;
  if (!PyArg_ParseTuple(arguments, "OO&", &lender, to_address, &offsets)) {
    return NULL;
  }
  wait_for_writer(self);
  const void *own = spw_tensor_layout(self->tensor)->offsets;
  if (own != NULL && self->device != Py_None) {
    own = ((const spw_buffer *)own)->memory;
  }
  if (self->lender == Py_None && own == offsets) {
    storage_set_lender(self, lender);
  }
  Py_RETURN_NONE;
}

/* set_entry(key, value): whether that was an assignment for spw_update_entry(), and is done. */
static PyObject *storage_set_entry(storage_object *self, PyObject *const *arguments,
                                   Py_ssize_t count) {
  key given;
  spw_scalar value;
  if (count != 2 || !to_integers(arguments[0], &given) || !to_scalar(arguments[1], &value) ||
      self->lender != Py_None || self->plan != NULL || !is_idle(self) ||
      !spw_update_entry(self->tensor, given.indices, given.count, &value)) {
    Py_RETURN_FALSE;
  }
  Py_RETURN_TRUE; /* `past` can stay, as no expression held the values */
}

/* ---- Out ------------------------------------------------------------------------------------ */

/* One array of a host tensor, as a buffer. It outlives any update of that tensor. */
typedef struct memory_object {
  PyObject_HEAD spw_tensor *alias;
  PyObject *lender;
  void *start;
  Py_ssize_t size;
  bool is_read_only;
} memory_object;

static int memory_get_buffer(memory_object *self, Py_buffer *view, int flags) {
  return PyBuffer_FillInfo(view, (PyObject *)self, self->start, self->size, self->is_read_only,
                           flags);
}

static void memory_dealloc(memory_object *self) {
  spw_tensor_free(self->alias);
  Py_DECREF(self->lender);
  free_instance((PyObject *)self);
}

static PyObject *new_memory(const storage_object *storage, void *start, int64_t size) {
  memory_object *self = (memory_object *)PyType_GenericAlloc(memory_type, 0);
  if (self == NULL) {
    return NULL;
  }
  self->lender = Py_NewRef(storage->lender);
  self->start = start;
  self->size = size;
  self->is_read_only = storage->plan != NULL;
  const spw_status status = spw_tensor_share(storage->tensor, &self->alias);
  if (status != SPW_OK) {
    raise_status(status);
    Py_CLEAR(self);
  }
  return (PyObject *)self;
}

/* (values, indices, offsets, index bits) of a compressed host tensor. */
static PyObject *storage_compressed(storage_object *self, PyObject *Py_UNUSED(nothing)) {
  wait_for_writer(self);
  const spw_arrays arrays = spw_tensor_arrays(self->tensor);
  const int64_t lines = arrays.format == SPW_FORMAT_CSC ? arrays.columns : arrays.rows;
  const int64_t index_size = arrays.index_bits / CHAR_BIT;
  const int64_t value_size = (int64_t)spw_type_size(arrays.type);
  return Py_BuildValue("NNNi", new_memory(self, arrays.values, arrays.entries * value_size),
                       new_memory(self, arrays.indices, arrays.entries * index_size),
                       new_memory(self, arrays.offsets, (lines + 1) * index_size),
                       arrays.index_bits);
}

/* The values of a dense host tensor that owns them, which are row-major. */
static PyObject *storage_dense(storage_object *self, PyObject *Py_UNUSED(nothing)) {
  wait_for_writer(self);
  const spw_arrays arrays = spw_tensor_describe(self->tensor);
  return new_memory(self, spw_tensor_dense(self->tensor).values,
                    arrays.entries * (int64_t)spw_type_size(arrays.type));
}

/* hand_out(context, storage), for a CUDA device: (a storage that keeps the arrays alive; the
 * addresses of the values, the indices and the offsets; the index bits; the entry count). */
static PyObject *hand_out(PyObject *Py_UNUSED(module), PyObject *arguments) {
  call work = {0};
  storage_object *source = NULL;
  if (!PyArg_ParseTuple(arguments, "O!O!", context_type, &work.context, storage_type, &source) ||
      !begin_on_storage(arguments, &work)) {
    return NULL;
  }
  spw_arrays arrays = spw_tensor_describe(source->tensor);
  spw_dense dense = {0};
  spw_tensor *alias = NULL;
  const bool is_dense = arrays.format == SPW_FORMAT_DENSE;
  spw_status status = is_dense ? spw_tensor_dense_on_device(source->tensor, &dense)
                               : spw_tensor_arrays_on_device(source->tensor, &arrays);
  status = status == SPW_OK ? spw_tensor_share(source->tensor, &alias) : status;
  PyObject *owner = end_loading(&work, status, alias, source->lender);
  Py_DECREF(work.reads);
  return owner == NULL
             ? NULL
             : Py_BuildValue("NNNNiL", owner,
                             PyLong_FromVoidPtr(is_dense ? dense.values : arrays.values),
                             PyLong_FromVoidPtr(arrays.indices), PyLong_FromVoidPtr(arrays.offsets),
                             arrays.index_bits, (long long)arrays.entries);
}

/* (entry count, the fill value's bytes) */
static PyObject *storage_describe(storage_object *self, PyObject *Py_UNUSED(nothing)) {
  wait_for_writer(self);
  const spw_arrays arrays = spw_tensor_describe(self->tensor);
  return Py_BuildValue("Ly#", (long long)arrays.entries, (char *)&arrays.fill,
                       (Py_ssize_t)spw_type_size(arrays.type));
}

PyMethodDef storage_functions[] = {
    {"load", load, METH_VARARGS, NULL},
    {"load_dense", load_dense, METH_VARARGS, NULL},
    {"hand_out", hand_out, METH_VARARGS, NULL},
    {"assemble", assemble, METH_VARARGS, NULL},
    {0},
};

static PyMethodDef methods[] = {
    {"rebind", (PyCFunction)storage_rebind, METH_VARARGS, NULL},
    {"lend", (PyCFunction)storage_lend, METH_VARARGS, NULL},
    {"set_entry", (PyCFunction)(void (*)(void))storage_set_entry, METH_FASTCALL, NULL},
    {"compressed", (PyCFunction)storage_compressed, METH_NOARGS, NULL},
    {"dense", (PyCFunction)storage_dense, METH_NOARGS, NULL},
    {"describe", (PyCFunction)storage_describe, METH_NOARGS, NULL},
    {0},
};

static PyMemberDef members[] = {
    {"format", T_INT, offsetof(storage_object, format), READONLY, NULL},
    {"lender", T_OBJECT, offsetof(storage_object, lender), READONLY, NULL},
    {"device", T_OBJECT, offsetof(storage_object, device), READONLY, NULL},
    {"plan", T_OBJECT, offsetof(storage_object, plan), READONLY, NULL},
    {0},
};

static PyType_Slot storage_slots[] = {
    {Py_tp_dealloc, storage_dealloc},
    {Py_tp_traverse, storage_traverse},
    {Py_tp_methods, methods},
    {Py_tp_members, members},
    {0},
};

static PyType_Slot memory_slots[] = {
    {Py_tp_dealloc, memory_dealloc},
    {Py_bf_getbuffer, memory_get_buffer},
    {0},
};

PyType_Spec storage_spec = {"spwin._native.Storage", sizeof(storage_object), 0,
                            INTERNAL_TYPE_FLAGS | Py_TPFLAGS_HAVE_GC, storage_slots};
PyType_Spec memory_spec = {"spwin._native.Memory", sizeof(memory_object), 0, INTERNAL_TYPE_FLAGS,
                           memory_slots};
