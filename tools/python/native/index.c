/* Indices and shapes. */
#include "native.h"

/* Python clamps a huge bound to the value that SPW_NONE has. One above it means the same bound. */
static int64_t bound(Py_ssize_t value) { return value == SPW_NONE ? SPW_NONE + 1 : value; }

static int from_slice(PyObject *slice, spw_index *index) {
  Py_ssize_t start = 0;
  Py_ssize_t stop = 0;
  Py_ssize_t step = 0;
  if (PySlice_Unpack(slice, &start, &stop, &step) < 0) {
    return 0;
  }
  *index = spw_slice(bound(start), bound(stop), step);
  return 1;
}

static int from_integer(PyObject *integer, spw_index *index) {
  const Py_ssize_t position = PyNumber_AsSsize_t(integer, PyExc_IndexError);
  *index = spw_at(position);
  return position != -1 || !PyErr_Occurred();
}

static int check_order(Py_ssize_t order) {
  if (order > SPW_MAX_ORDER) {
    PyErr_Format(PyExc_ValueError, "a tensor has 0 to %d axes, not %zd", SPW_MAX_ORDER, order);
  }
  return order <= SPW_MAX_ORDER;
}

int to_shape(PyObject *tuple, void *shape) {
  const Py_ssize_t order = PyTuple_Size(tuple);
  if (order < 0 || !check_order(order)) {
    return 0;
  }
  spw_shape *converted = shape;
  *converted = (spw_shape){.order = (int)order};
  for (int axis = 0; axis < order; axis++) {
    converted->sides[axis] = PyLong_AsLongLong(PyTuple_GetItem(tuple, axis));
    if (converted->sides[axis] == -1 && PyErr_Occurred()) {
      return 0;
    }
  }
  return 1;
}

PyObject *tuple_of(const int64_t *numbers, int count) {
  PyObject *tuple = PyTuple_New(count);
  for (int k = 0; tuple != NULL && k < count; k++) {
    PyObject *number = PyLong_FromLongLong(numbers[k]);
    if (number == NULL || PyTuple_SetItem(tuple, k, number) < 0) {
      Py_CLEAR(tuple);
    }
  }
  return tuple;
}

/* From a buffer of int64 or bool. */
static int from_array(PyObject *array, spw_index *index, spw_shape *shape) {
  Py_buffer view;
  if (PyObject_GetBuffer(array, &view, PyBUF_C_CONTIGUOUS) < 0) {
    return 0;
  }
  const int fits = check_order(view.ndim);
  *shape = (spw_shape){.order = view.ndim};
  for (int axis = 0; fits && axis < view.ndim; axis++) {
    shape->sides[axis] = view.shape[axis];
  }
  *index = view.itemsize == 1 ? spw_mask_array(view.buf, shape) : spw_list_array(view.buf, shape);
  PyBuffer_Release(&view);
  return fits;
}

/* From a SparseMask. */
static int from_cells(PyObject *mask, spw_index *index, spw_shape *shape) {
  PyObject *coordinates = NULL;
  spw_shape listed;
  if (!PyArg_ParseTuple(mask, "OO&", &coordinates, to_shape, shape) ||
      !from_array(coordinates, index, &listed)) {
    return 0;
  }
  *index = spw_sparse_mask(index->items, listed.sides[1], shape);
  return 1;
}

static int to_index(PyObject *object, spw_index *index, spw_shape *shape) {
  if (object == Py_None || object == Py_Ellipsis) {
    *index = object == Py_None ? spw_new_axis() : spw_ellipsis();
    return 1;
  }
  return PySlice_Check(object)   ? from_slice(object, index)
         : PyLong_Check(object)  ? from_integer(object, index)
         : PyTuple_Check(object) ? from_cells(object, index, shape)
                                 : from_array(object, index, shape);
}

int to_key(PyObject *tuple, void *destination) {
  key *converted = destination;
  const Py_ssize_t count = PyTuple_Size(tuple);
  if (count > MOST_INDICES) {
    PyErr_SetString(PyExc_IndexError, "too many indices");
  }
  int fits = count >= 0 && count <= MOST_INDICES;
  for (Py_ssize_t k = 0; fits && k < count; k++) {
    fits = to_index(PyTuple_GetItem(tuple, k), &converted->indices[k], &converted->shapes[k]);
  }
  converted->count = (size_t)count;
  return fits;
}

bool to_integers(PyObject *given, key *converted) {
  const bool is_tuple = PyTuple_CheckExact(given);
  converted->count = is_tuple ? (size_t)PyTuple_Size(given) : 1;
  bool fits = converted->count <= MOST_INDICES;
  for (size_t k = 0; fits && k < converted->count; k++) {
    PyObject *part = is_tuple ? PyTuple_GetItem(given, (Py_ssize_t)k) : given;
    fits = PyLong_CheckExact(part) || PyObject_TypeCheck(part, (PyTypeObject *)numpy_integer);
    if (fits && !from_integer(part, &converted->indices[k])) {
      PyErr_Clear();
      fits = false;
    }
  }
  return fits;
}

/* Whether it is a tuple of Python's integers, slices, None and `...`, for which NumPy copies
 * nothing. */
static PyObject *is_basic(PyObject *Py_UNUSED(module), PyObject *given) {
  bool is = PyTuple_Check(given);
  for (Py_ssize_t k = is ? PyTuple_Size(given) : 0; is && k > 0; k--) {
    PyObject *part = PyTuple_GetItem(given, k - 1);
    is = PySlice_Check(part) || PyLong_CheckExact(part) || part == Py_None || part == Py_Ellipsis;
  }
  return PyBool_FromLong(is);
}

PyMethodDef index_functions[] = {{"is_basic", is_basic, METH_O, NULL}, {0}};
