/* Node: an expression, and the storages that must live as long as it does. */
#include "native.h"

#include <structmember.h>

enum { MOST_OPERANDS = 3 };

/* Takes `sources` over, which may be NULL after a failure, and `expr` too. */
static PyObject *node_from(spw_status status, spw_expr *expr, PyObject *sources) {
  node_object *self = NULL;
  if (status != SPW_OK) {
    raise_status(status);
  } else if (sources != NULL) {
    self = PyObject_New(node_object, node_type);
  }
  if (self == NULL) {
    spw_expr_free(expr);
    Py_XDECREF(sources);
    return NULL;
  }
  self->expr = expr;
  self->sources = sources;
  return (PyObject *)self;
}

static void node_dealloc(node_object *self) {
  spw_expr_free(self->expr);
  Py_DECREF(self->sources);
  free_instance((PyObject *)self);
}

static PyObject *view(PyObject *Py_UNUSED(module), PyObject *arguments) {
  storage_object *storage = NULL;
  if (!PyArg_ParseTuple(arguments, "O!", storage_type, &storage)) {
    return NULL;
  }
  wait_for_writer(storage);
  spw_expr *expr = NULL;
  const spw_status status = spw_expr_view((spw_view){.tensor = storage->tensor}, &expr);
  return node_from(status, expr, Py_NewRef(arguments));
}

/* scalar(type, bytes, weak) */
static PyObject *scalar(PyObject *Py_UNUSED(module), PyObject *arguments) {
  int type = 0;
  spw_value value;
  int weak = 0;
  if (!PyArg_ParseTuple(arguments, "iO&p", &type, to_value, &value, &weak)) {
    return NULL;
  }
  spw_expr *expr = NULL;
  const spw_status status = spw_expr_scalar((spw_type)type, value, weak, &expr);
  return node_from(status, expr, PyTuple_New(0));
}

static PyObject *joined_sources(node_object *const *nodes, size_t count) {
  PyObject *sources = Py_NewRef(nodes[0]->sources);
  for (size_t i = 1; i < count && sources != NULL; i++) {
    PyObject *longer = PySequence_Concat(sources, nodes[i]->sources);
    Py_DECREF(sources);
    sources = longer;
  }
  return sources;
}

/* apply(op, *operands) */
static PyObject *apply(PyObject *Py_UNUSED(module), PyObject *arguments) {
  const char *op = NULL;
  node_object *nodes[MOST_OPERANDS] = {0};
  if (!PyArg_ParseTuple(arguments, "sO!|O!O!", &op, node_type, &nodes[0], node_type, &nodes[1],
                        node_type, &nodes[2])) {
    return NULL;
  }
  spw_expr *operands[MOST_OPERANDS] = {nodes[0]->expr};
  size_t count = 1;
  for (; count < MOST_OPERANDS && nodes[count] != NULL; count++) {
    operands[count] = nodes[count]->expr;
  }
  spw_expr *expr = NULL;
  const spw_status status = spw_expr_apply(op, operands, count, &expr);
  if (status != SPW_OK) {
    /* An op that the table lacks is an unsupported ufunc, for which NumPy raises TypeError. */
    return raise_status(status == SPW_ERROR_ARGUMENT ? SPW_ERROR_TYPE : status);
  }
  return node_from(status, expr, joined_sources(nodes, count));
}

static PyObject *node_window(node_object *self, PyObject *arguments) {
  spw_index rows;
  spw_index columns;
  if (!PyArg_ParseTuple(arguments, "O&O&", to_index, &rows, to_index, &columns)) {
    return NULL;
  }
  spw_expr *expr = NULL;
  const spw_status status = spw_expr_window(self->expr, rows, columns, &expr);
  return node_from(status, expr, Py_NewRef(self->sources));
}

static PyObject *node_transpose(node_object *self, PyObject *Py_UNUSED(nothing)) {
  spw_expr *expr = NULL;
  const spw_status status = spw_expr_transpose(self->expr, &expr);
  return node_from(status, expr, Py_NewRef(self->sources));
}

static PyObject *node_cast(node_object *self, PyObject *arguments) {
  int type = 0;
  if (!PyArg_ParseTuple(arguments, "i", &type)) {
    return NULL;
  }
  spw_expr *expr = NULL;
  const spw_status status = spw_expr_cast(self->expr, (spw_type)type, &expr);
  return node_from(status, expr, Py_NewRef(self->sources));
}

static PyObject *node_get_type(node_object *self, void *Py_UNUSED(closure)) {
  return PyLong_FromLong(spw_expr_type(self->expr));
}

static PyObject *node_get_shape(node_object *self, void *Py_UNUSED(closure)) {
  int64_t rows = 0;
  int64_t columns = 0;
  spw_expr_shape(self->expr, &rows, &columns);
  return Py_BuildValue("LL", (long long)rows, (long long)columns);
}

PyMethodDef node_functions[] = {
    {"view", view, METH_VARARGS, NULL},
    {"scalar", scalar, METH_VARARGS, NULL},
    {"apply", apply, METH_VARARGS, NULL},
    {0},
};

static PyMethodDef methods[] = {
    {"window", (PyCFunction)node_window, METH_VARARGS, NULL},
    {"transpose", (PyCFunction)node_transpose, METH_NOARGS, NULL},
    {"cast", (PyCFunction)node_cast, METH_VARARGS, NULL},
    {0},
};

static PyGetSetDef properties[] = {
    {.name = "type", .get = (getter)node_get_type},
    {.name = "shape", .get = (getter)node_get_shape},
    {0},
};

static PyMemberDef members[] = {
    {"sources", T_OBJECT_EX, offsetof(node_object, sources), READONLY, NULL},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_dealloc, node_dealloc},
    {Py_tp_methods, methods},
    {Py_tp_getset, properties},
    {Py_tp_members, members},
    {0},
};

PyType_Spec node_spec = {"spwin._native.Node", sizeof(node_object), 0, INTERNAL_TYPE_FLAGS, slots};
