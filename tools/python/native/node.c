/* Node: an expression, and the storages that must live as long as it does. */
#include "native.h"

#include <string.h>

enum { MOST_OPERANDS = 5 };

static storage_object *viewed_storage(const node_object *node) {
  return spw_expr_is_view(node->expr) ? (storage_object *)PyTuple_GetItem(node->sources, 0) : NULL;
}

/* Building on a view takes its tensor's present values, which no update may be replacing. */
static void wait_for_writers(node_object *const *nodes, size_t count) {
  for (size_t i = 0; i < count;) {
    storage_object *storage = viewed_storage(nodes[i]);
    i = storage != NULL && wait_for_writer(storage) ? 0 : i + 1;
  }
}

/* Appends the items of `more`, which it takes over, to a tuple. Either may be NULL after a failure.
 */
static void extend(PyObject **tuple, PyObject *more) {
  PyObject *longer = *tuple != NULL && more != NULL ? PySequence_Concat(*tuple, more) : NULL;
  Py_XDECREF(*tuple);
  Py_XDECREF(more);
  *tuple = longer;
}

/* The sources and the pasts of the nodes, where `pasts_now`, which this takes over, has none in
 * their place. Halving keeps a join of many parts from taking quadratic time. */
static void collect(node_object *const *nodes, PyObject *const *pasts_now, size_t count,
                    PyObject **sources, PyObject **pasts) {
  if (count == 0) {
    *sources = PyTuple_New(0);
    *pasts = PyTuple_New(0);
  } else if (count == 1) {
    *sources = Py_NewRef(nodes[0]->sources);
    *pasts = pasts_now[0] != NULL ? PyTuple_Pack(1, pasts_now[0]) : Py_NewRef(nodes[0]->pasts);
    Py_XDECREF(pasts_now[0]);
  } else {
    const size_t half = count / 2;
    PyObject *more_sources = NULL, *more_pasts = NULL;
    collect(nodes, pasts_now, half, sources, pasts);
    collect(nodes + half, pasts_now + half, count - half, &more_sources, &more_pasts);
    extend(sources, more_sources);
    extend(pasts, more_pasts);
  }
}

/* Takes `expr` over if the call that built it from `nodes` succeeded. Else it raises. */
static PyObject *node_from(spw_status status, spw_expr *expr, node_object *const *nodes,
                           size_t count) {
  if (status != SPW_OK) {
    return raise_status(status);
  }
  /* Any allocation may run the collector, and so other threads, which may update a tensor. */
  PyObject **pasts_now = PyMem_Calloc(count + 1, sizeof(PyObject *));
  if (pasts_now == NULL) {
    spw_expr_free(expr);
    return PyErr_NoMemory();
  }
  for (size_t i = 0; i < count && !spw_expr_is_view(expr); i++) {
    const storage_object *storage = viewed_storage(nodes[i]);
    pasts_now[i] = storage != NULL ? Py_NewRef(storage->past) : NULL;
  }
  PyObject *sources = NULL, *pasts = NULL;
  collect(nodes, pasts_now, count, &sources, &pasts);
  PyMem_Free((void *)pasts_now);
  node_object *self =
      sources != NULL && pasts != NULL ? (node_object *)PyType_GenericAlloc(node_type, 0) : NULL;
  if (self == NULL) {
    spw_expr_free(expr);
    Py_XDECREF(sources);
    Py_XDECREF(pasts);
    return NULL;
  }
  self->expr = expr;
  self->sources = sources;
  self->pasts = pasts;
  return (PyObject *)self;
}

static int node_traverse(node_object *self, visitproc visit, void *arg) {
  Py_VISIT(Py_TYPE((PyObject *)self));
  Py_VISIT(self->sources);
  Py_VISIT(self->pasts);
  return 0;
}

static void node_dealloc(node_object *self) {
  PyObject_GC_UnTrack(self);
  spw_expr_free(self->expr);
  Py_XDECREF(self->sources);
  Py_DECREF(self->pasts);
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
  node_object *self = (node_object *)node_from(status, expr, NULL, 0);
  if (self != NULL) {
    Py_DECREF(self->sources);
    self->sources = Py_NewRef(arguments);
  }
  return (PyObject *)self;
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
  return node_from(status, expr, NULL, 0);
}

bool to_scalar(PyObject *number, spw_scalar *scalar) {
  int overflow = 0;
  if (PyLong_CheckExact(number)) {
    *scalar =
        (spw_scalar){SPW_TYPE_I64, {.i64 = PyLong_AsLongLongAndOverflow(number, &overflow)}, true};
  } else if (PyFloat_Check(number)) { /* NumPy's float64 is a subclass, and not weak */
    *scalar =
        (spw_scalar){SPW_TYPE_F64, {.f64 = PyFloat_AsDouble(number)}, PyFloat_CheckExact(number)};
  } else if (PyBool_Check(number)) {
    *scalar = (spw_scalar){SPW_TYPE_BOOL, {.u8 = number == Py_True}, true};
  } else if (PyComplex_CheckExact(number)) {
    *scalar = (spw_scalar){
        SPW_TYPE_C128, {{PyComplex_RealAsDouble(number), PyComplex_ImagAsDouble(number)}}, true};
  } else {
    return false;
  }
  return overflow == 0;
}

/* The node for what to_scalar() takes, and else None. */
static PyObject *number(PyObject *Py_UNUSED(module), PyObject *given) {
  spw_scalar found;
  if (!to_scalar(given, &found)) {
    Py_RETURN_NONE;
  }
  spw_expr *expr = NULL;
  const spw_status status = spw_expr_scalar(found.type, found.value, found.weak, &expr);
  return node_from(status, expr, NULL, 0);
}

/* apply(op, *operands), where None takes an operand's default */
static PyObject *apply(PyObject *Py_UNUSED(module), PyObject *arguments) {
  const char *op = NULL;
  PyObject *given[MOST_OPERANDS] = {0};
  if (!PyArg_ParseTuple(arguments, "sO|OOOO", &op, &given[0], &given[1], &given[2], &given[3],
                        &given[4])) {
    return NULL;
  }
  node_object *nodes[MOST_OPERANDS] = {0};
  spw_expr *operands[MOST_OPERANDS] = {0};
  size_t count = 0, places = 0;
  for (; places < MOST_OPERANDS && given[places] != NULL; places++) {
    if (PyObject_TypeCheck(given[places], node_type)) {
      nodes[count] = (node_object *)given[places];
      operands[places] = nodes[count++]->expr;
    } else if (given[places] != Py_None) {
      return PyErr_Format(PyExc_TypeError, "an operand is a Node or None, not %R", given[places]);
    }
  }
  wait_for_writers(nodes, count);
  spw_expr *expr = NULL;
  const spw_status status = spw_expr_apply(op, operands, places, &expr);
  if (status != SPW_OK) {
    /* An op that the table lacks is an unsupported ufunc, for which NumPy raises TypeError. */
    return raise_status(status == SPW_ERROR_ARGUMENT ? SPW_ERROR_TYPE : status);
  }
  return node_from(status, expr, nodes, count);
}

static PyObject *join_nodes(const char *name, int axis, node_object *const *nodes,
                            spw_expr *const *parts, size_t count) {
  wait_for_writers(nodes, count);
  spw_expr *expr = NULL;
  const spw_status status = strcmp(name, "hstack") == 0   ? spw_expr_hstack(parts, count, &expr)
                            : strcmp(name, "vstack") == 0 ? spw_expr_vstack(parts, count, &expr)
                            : strcmp(name, "stack") == 0
                                ? spw_expr_stack(parts, count, axis, &expr)
                                : spw_expr_concatenate(parts, count, axis, &expr);
  return node_from(status, expr, nodes, count);
}

/* join(function, tuple of nodes, axis), where `function` is NumPy's name. */
static PyObject *join(PyObject *Py_UNUSED(module), PyObject *arguments) {
  const char *name = NULL;
  PyObject *given = NULL;
  int axis = 0;
  if (!PyArg_ParseTuple(arguments, "sO!i", &name, &PyTuple_Type, &given, &axis)) {
    return NULL;
  }
  const size_t count = (size_t)PyTuple_Size(given);
  node_object **nodes = PyMem_Calloc(count + 1, sizeof(node_object *));
  spw_expr **parts = PyMem_Calloc(count + 1, sizeof(spw_expr *));
  bool fits = nodes != NULL && parts != NULL;
  if (!fits) {
    PyErr_NoMemory();
  }
  for (size_t k = 0; fits && k < count; k++) {
    fits = PyArg_Parse(PyTuple_GetItem(given, (Py_ssize_t)k), "O!", node_type, &nodes[k]);
    parts[k] = fits ? nodes[k]->expr : NULL;
  }
  PyObject *joined = fits ? join_nodes(name, axis, nodes, parts, count) : NULL;
  PyMem_Free((void *)nodes);
  PyMem_Free((void *)parts);
  return joined;
}

static PyObject *node_index(node_object *self, PyObject *tuple) {
  key given;
  if (!to_key(tuple, &given)) {
    return NULL;
  }
  wait_for_writers(&self, 1);
  spw_expr *expr = NULL;
  const spw_status status = spw_expr_index(self->expr, given.indices, given.count, &expr);
  return node_from(status, expr, &self, 1);
}

typedef spw_status (*reshaping)(spw_expr *source, const spw_shape *shape, spw_expr **expr);

static PyObject *with_shape(node_object *self, PyObject *tuple, reshaping build) {
  spw_shape shape;
  if (!to_shape(tuple, &shape)) {
    return NULL;
  }
  wait_for_writers(&self, 1);
  spw_expr *expr = NULL;
  const spw_status status = build(self->expr, &shape, &expr);
  return node_from(status, expr, &self, 1);
}

static PyObject *node_reshape(node_object *self, PyObject *tuple) {
  return with_shape(self, tuple, spw_expr_reshape);
}

static PyObject *node_broadcast_to(node_object *self, PyObject *tuple) {
  return with_shape(self, tuple, spw_expr_broadcast_to);
}

typedef struct axis_list {
  size_t count;
  int of[SPW_MAX_ORDER];
} axis_list;

static int to_axes(PyObject *tuple, void *destination) {
  axis_list *axes = destination;
  spw_shape numbers;
  if (!to_shape(tuple, &numbers)) {
    return 0;
  }
  for (axes->count = 0; axes->count < (size_t)numbers.order; axes->count++) {
    axes->of[axes->count] = (int)Py_MAX(Py_MIN(numbers.sides[axes->count], INT_MAX), INT_MIN);
  }
  return 1;
}

/* move_axes(function[, axes[, more axes]]), where `function` is NumPy's name. */
static PyObject *node_move_axes(node_object *self, PyObject *arguments) {
  const char *name = NULL;
  axis_list axes = {0}, more = {0};
  if (!PyArg_ParseTuple(arguments, "s|O&O&", &name, to_axes, &axes, to_axes, &more)) {
    return NULL;
  }
  const bool has_axes = PyTuple_Size(arguments) > 1;
  spw_expr *expr = NULL;
  spw_status status = SPW_OK;
  if (strcmp(name, "transpose") == 0) {
    status = has_axes ? spw_expr_permute(self->expr, axes.of, axes.count, &expr)
                      : spw_expr_transpose(self->expr, &expr);
  } else if (strcmp(name, "ravel") == 0) {
    status = spw_expr_ravel(self->expr, &expr);
  } else if (strcmp(name, "swapaxes") == 0) {
    status = spw_expr_swap_axes(self->expr, axes.of[0], axes.of[1], &expr);
  } else if (strcmp(name, "squeeze") == 0) {
    status = spw_expr_squeeze(self->expr, has_axes ? axes.of : NULL, axes.count, &expr);
  } else if (strcmp(name, "expand_dims") == 0) {
    status = spw_expr_expand_axes(self->expr, axes.of, axes.count, &expr);
  } else if (axes.count == more.count) {
    status = spw_expr_move_axes(self->expr, axes.of, more.of, axes.count, &expr);
  } else {
    return PyErr_Format(PyExc_ValueError, "moveaxis takes as many destinations as sources");
  }
  return node_from(status, expr, &self, 1);
}

/* reduce(name, axes or None, keepdims, type, ddof), or for "norm" its order in place of ddof. */
static PyObject *node_reduce(node_object *self, PyObject *arguments) {
  const char *name = NULL;
  PyObject *given = NULL;
  axis_list axes = {0};
  int keeps_axes = 0;
  spw_reduction options = {0};
  double number = 0;
  if (!PyArg_ParseTuple(arguments, "sOpid", &name, &given, &keeps_axes, &options.type, &number) ||
      (given != Py_None && !to_axes(given, &axes))) {
    return NULL;
  }
  options.axes = given != Py_None ? axes.of : NULL;
  options.axis_count = axes.count;
  options.keeps_axes = keeps_axes;
  const bool is_norm = strcmp(name, "norm") == 0;
  options.ddof = is_norm ? 0 : number;
  wait_for_writers(&self, 1);
  spw_expr *expr = NULL;
  const spw_status status = is_norm ? spw_expr_norm(self->expr, number, &options, &expr)
                                    : spw_expr_reduce(name, self->expr, &options, &expr);
  return node_from(status, expr, &self, 1);
}

static PyObject *node_matmul(node_object *self, PyObject *arguments) {
  node_object *nodes[] = {self, NULL};
  if (!PyArg_ParseTuple(arguments, "O!", node_type, &nodes[1])) {
    return NULL;
  }
  wait_for_writers(nodes, 2);
  spw_expr *expr = NULL;
  const spw_status status = spw_expr_matmul(self->expr, nodes[1]->expr, &expr);
  return node_from(status, expr, nodes, 2);
}

/* agrees(other, equal_nan[, rtol, atol]): allclose with the tolerances, and else array_equal. */
static PyObject *node_agrees(node_object *self, PyObject *arguments) {
  node_object *nodes[] = {self, NULL};
  int equal_nan = 0;
  double rtol = 0, atol = 0;
  if (!PyArg_ParseTuple(arguments, "O!p|dd", node_type, &nodes[1], &equal_nan, &rtol, &atol)) {
    return NULL;
  }
  wait_for_writers(nodes, 2);
  spw_expr *expr = NULL;
  const spw_status status =
      PyTuple_Size(arguments) > 2
          ? spw_expr_allclose(self->expr, nodes[1]->expr, rtol, atol, equal_nan, &expr)
          : spw_expr_array_equal(self->expr, nodes[1]->expr, equal_nan, &expr);
  return node_from(status, expr, nodes, 2);
}

/* band(function, offset[, first axis, second axis[, type]]), for triu, tril, diagonal and trace. */
static PyObject *node_band(node_object *self, PyObject *arguments) {
  const char *name = NULL;
  long long offset = 0;
  int first = 0, second = 1, type = SPW_TYPE_UNSET;
  if (!PyArg_ParseTuple(arguments, "sL|iii", &name, &offset, &first, &second, &type)) {
    return NULL;
  }
  wait_for_writers(&self, 1);
  spw_expr *expr = NULL;
  spw_status status = SPW_OK;
  if (strcmp(name, "triu") == 0) {
    status = spw_expr_triu(self->expr, offset, &expr);
  } else if (strcmp(name, "tril") == 0) {
    status = spw_expr_tril(self->expr, offset, &expr);
  } else if (strcmp(name, "diagonal") == 0) {
    status = spw_expr_diagonal(self->expr, offset, first, second, &expr);
  } else {
    status = spw_expr_trace(self->expr, offset, first, second, (spw_type)type, &expr);
  }
  return node_from(status, expr, &self, 1);
}

static PyObject *node_cast(node_object *self, PyObject *arguments) {
  int type = 0;
  if (!PyArg_ParseTuple(arguments, "i", &type)) {
    return NULL;
  }
  wait_for_writers(&self, 1);
  spw_expr *expr = NULL;
  const spw_status status = spw_expr_cast(self->expr, (spw_type)type, &expr);
  return node_from(status, expr, &self, 1);
}

static PyObject *node_get_type(node_object *self, void *Py_UNUSED(closure)) {
  return PyLong_FromLong(spw_expr_type(self->expr));
}

static PyObject *node_get_shape(node_object *self, void *Py_UNUSED(closure)) {
  const spw_shape shape = spw_expr_sides(self->expr);
  return tuple_of(shape.sides, shape.order);
}

static PyObject *node_get_order(node_object *self, void *Py_UNUSED(closure)) {
  return PyLong_FromLong(spw_expr_sides(self->expr).order);
}

/* The sources, and what they held before updates where that is borrowed and read here. */
static PyObject *node_get_storages(node_object *self, void *Py_UNUSED(closure)) {
  PyObject *storages = Py_NewRef(self->sources);
  for (Py_ssize_t i = 0; i < PyTuple_Size(self->pasts); i++) {
    PyObject *past = PyTuple_GetItem(self->pasts, i);
    if (PyList_Size(past) > 0) {
      extend(&storages, PyList_AsTuple(past));
    }
  }
  return storages;
}

PyMethodDef node_functions[] = {
    {"view", view, METH_VARARGS, NULL}, {"scalar", scalar, METH_VARARGS, NULL},
    {"number", number, METH_O, NULL},   {"apply", apply, METH_VARARGS, NULL},
    {"join", join, METH_VARARGS, NULL}, {0},
};

static PyMethodDef methods[] = {
    {"index", (PyCFunction)node_index, METH_O, NULL},
    {"reshape", (PyCFunction)node_reshape, METH_O, NULL},
    {"broadcast_to", (PyCFunction)node_broadcast_to, METH_O, NULL},
    {"move_axes", (PyCFunction)node_move_axes, METH_VARARGS, NULL},
    {"reduce", (PyCFunction)node_reduce, METH_VARARGS, NULL},
    {"matmul", (PyCFunction)node_matmul, METH_VARARGS, NULL},
    {"agrees", (PyCFunction)node_agrees, METH_VARARGS, NULL},
    {"band", (PyCFunction)node_band, METH_VARARGS, NULL},
    {"cast", (PyCFunction)node_cast, METH_VARARGS, NULL},
    {0},
};

static PyGetSetDef properties[] = {
    {"order", (getter)node_get_order, NULL, NULL, NULL},
    {.name = "type", .get = (getter)node_get_type},
    {.name = "storages", .get = (getter)node_get_storages},
    {.name = "shape", .get = (getter)node_get_shape},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_dealloc, node_dealloc},
    {Py_tp_methods, methods},
    {Py_tp_getset, properties},
    {Py_tp_traverse, node_traverse},
    {0},
};

PyType_Spec node_spec = {"spwin._native.Node", sizeof(node_object), 0,
                         INTERNAL_TYPE_FLAGS | Py_TPFLAGS_HAVE_GC, slots};
