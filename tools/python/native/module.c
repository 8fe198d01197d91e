#include "native.h"

#include <string.h>

PyTypeObject *context_type, *storage_type, *memory_type, *node_type;
PyObject *data_error, *device_error, *numpy_integer;

static PyObject *exception_for(spw_status status) {
  switch (status) {
  case SPW_ERROR_INDEX:
    return PyExc_IndexError;
  case SPW_ERROR_TYPE:
    return PyExc_TypeError;
  case SPW_ERROR_OVERFLOW:
    return PyExc_OverflowError;
  case SPW_ERROR_DATA:
    return data_error;
  case SPW_ERROR_IO:
    return PyExc_OSError;
  case SPW_ERROR_MEMORY:
    return PyExc_MemoryError;
  case SPW_ERROR_NO_DEVICE:
  case SPW_ERROR_DEVICE:
    return device_error;
  default:
    return PyExc_ValueError;
  }
}

PyObject *raise_status(spw_status status) {
  if (status == SPW_ERROR_INTERRUPTED) {
    return NULL; /* a signal handler has raised */
  }
  return PyErr_Format(exception_for(status), "%s", spw_error_message());
}

PyObject *none_or_raise(spw_status status) {
  return status == SPW_OK ? Py_NewRef(Py_None) : raise_status(status);
}

void free_instance(PyObject *self) {
  PyTypeObject *type = Py_TYPE(self);
  ((freefunc)PyType_GetSlot(type, Py_tp_free))(self);
  Py_DECREF(type);
}

int to_value(PyObject *bytes, void *value) {
  char *start = NULL;
  Py_ssize_t size = 0;
  if (PyBytes_AsStringAndSize(bytes, &start, &size) < 0) {
    return 0;
  }
  memset(value, 0, sizeof(spw_value));
  memcpy(value, start, Py_MIN((size_t)size, sizeof(spw_value)));
  return 1;
}

static bool add_type(PyObject *module, PyType_Spec *spec, PyTypeObject **type) {
  *type = (PyTypeObject *)PyType_FromSpec(spec);
  return *type != NULL && PyModule_AddType(module, *type) == 0;
}

static bool add_constant(PyObject *module, const char *name, PyObject *value) {
  const int failed = PyModule_AddObjectRef(module, name, value);
  Py_XDECREF(value);
  return !failed;
}

/* Python knows a format or a type by its place in these tuples. */
static bool add_tables(PyObject *module) {
#define TEXT(...) "s"
#define FORMAT_NAME(tag, name) , #name
#define TYPE_NAME(tag, name, numpy_name, ...) , numpy_name
  return add_constant(module, "FORMATS",
                      Py_BuildValue("z" SPW_FORMATS(TEXT), NULL SPW_FORMATS(FORMAT_NAME))) &&
         add_constant(module, "TYPES",
                      Py_BuildValue("z" SPW_TYPES(TEXT), NULL SPW_TYPES(TYPE_NAME)));
}

static bool find_numpy_integer(void) {
  PyObject *numpy = PyImport_ImportModule("numpy");
  numpy_integer = numpy != NULL ? PyObject_GetAttrString(numpy, "integer") : NULL;
  Py_XDECREF(numpy);
  return numpy_integer != NULL;
}

static bool populate(PyObject *module) {
  device_error = PyErr_NewExceptionWithDoc(
      "spwin.DeviceError", "There is no such device, or it cannot do what was asked.",
      PyExc_RuntimeError, NULL);
  data_error = PyErr_NewExceptionWithDoc("spwin.DataError",
                                         "The arrays or the file do not hold a valid matrix.",
                                         PyExc_ValueError, NULL);
  return find_numpy_integer() && PyModule_AddObjectRef(module, "DataError", data_error) == 0 &&
         PyModule_AddObjectRef(module, "DeviceError", device_error) == 0 &&
         PyModule_AddStringConstant(module, "VERSION", spw_version()) == 0 && add_tables(module) &&
         add_type(module, &context_spec, &context_type) &&
         add_type(module, &storage_spec, &storage_type) &&
         add_type(module, &memory_spec, &memory_type) && add_type(module, &node_spec, &node_type) &&
         PyModule_AddFunctions(module, context_functions) == 0 &&
         PyModule_AddFunctions(module, storage_functions) == 0 &&
         PyModule_AddFunctions(module, node_functions) == 0 &&
         PyModule_AddFunctions(module, index_functions) == 0 &&
         PyModule_AddFunctions(module, dlpack_functions) == 0 &&
         PyModule_AddFunctions(module, compute_functions) == 0;
}

/* NOLINTNEXTLINE(bugprone-reserved-identifier): Python dictates the name. */
PyMODINIT_FUNC PyInit__native(void) {
  static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "spwin._native", .m_size = -1};
  PyObject *module = PyModule_Create(&definition);
  if (module != NULL && !(populate(module) && prepare_calls())) {
    Py_CLEAR(module);
  }
  return module;
}
