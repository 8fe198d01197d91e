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

static int from_array(PyObject *array, spw_index *index) {
  Py_buffer view;
  if (PyObject_GetBuffer(array, &view, PyBUF_C_CONTIGUOUS) < 0) {
    return 0;
  }
  *index = view.itemsize == 1 ? spw_mask(view.buf, view.len)
                              : spw_list(view.buf, view.len / (Py_ssize_t)sizeof(int64_t));
  PyBuffer_Release(&view);
  return 1;
}

int to_index(PyObject *object, void *index) {
  if (PySlice_Check(object)) {
    return from_slice(object, index);
  }
  return PyLong_Check(object) ? from_integer(object, index) : from_array(object, index);
}
