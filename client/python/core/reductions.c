/* Reductions, as functions and as methods; and scans, selections and counts. */
#include "client/python/core/array.h"
#include "client/python/core/module.h"

enum parameter { AXIS, DTYPE, OUT, DDOF, KEEPDIMS, CORRECTION, PARAMETERS };

static const char *const parameter_names[] = {"axis", "dtype", "out", "ddof", "keepdims", "correction"};

/* NumPy's parameters, in their order, and the same as Python shows them. */
#define PLAIN ((const enum parameter[]){AXIS, OUT, KEEPDIMS, PARAMETERS})
#define TYPED ((const enum parameter[]){AXIS, DTYPE, OUT, KEEPDIMS, PARAMETERS})
#define SPREAD ((const enum parameter[]){AXIS, DTYPE, OUT, DDOF, KEEPDIMS, PARAMETERS})
#define PLAIN_WORDS "axis=None, out=None, keepdims=False"
#define TYPED_WORDS "axis=None, dtype=None, out=None, keepdims=False"
#define SPREAD_WORDS "axis=None, dtype=None, out=None, ddof=0, keepdims=False, *, correction=0"

/* X(name, reduction, parameters) */
#define REDUCTIONS(X)                                                                                                  \
  X(sum, SUM, TYPED)                                                                                                   \
  X(prod, PROD, TYPED)                                                                                                 \
  X(mean, MEAN, TYPED)                                                                                                 \
  X(min, MIN, PLAIN)                                                                                                   \
  X(max, MAX, PLAIN)                                                                                                   \
  X(all, ALL, PLAIN)                                                                                                   \
  X(any, ANY, PLAIN) X(argmin, ARGMIN, PLAIN) X(argmax, ARGMAX, PLAIN) X(var, VAR, SPREAD) X(std, STD, SPREAD)

struct call {
  const char *name;
  gpuprim_reduction reduction;
  const enum parameter *parameters;
  PyObject *const *arguments, *keywords;
  Py_ssize_t count;
};

static enum parameter find_parameter(const struct call *call, PyObject *keyword) {
  const enum parameter *each = call->parameters;
  while (*each != PARAMETERS && PyUnicode_CompareWithASCIIString(keyword, parameter_names[*each]))
    each++;
  const bool is_spread = call->reduction == GPUPRIM_REDUCE_VAR || call->reduction == GPUPRIM_REDUCE_STD;
  return is_spread && !PyUnicode_CompareWithASCIIString(keyword, parameter_names[CORRECTION]) ? CORRECTION : *each;
}

/* given[PARAMETERS] gets any argument that only the package knows. */
static bool bind(const struct call *call, PyObject **given) {
  for (Py_ssize_t i = 0; i < call->count; i++) {
    if (call->parameters[i] == PARAMETERS)
      return PyErr_Format(PyExc_TypeError, "%s takes at most %zd arguments after the array", call->name, i);
    given[call->parameters[i]] = call->arguments[i];
  }
  for (Py_ssize_t i = 0; call->keywords && i < PyTuple_Size(call->keywords); i++) {
    const enum parameter parameter = find_parameter(call, PyTuple_GetItem(call->keywords, i));
    if (parameter != PARAMETERS && given[parameter])
      return PyErr_Format(PyExc_TypeError, "%s got two values for %s", call->name, parameter_names[parameter]);
    given[parameter] = call->arguments[call->count + i];
  }
  return true;
}

static PyObject *reduce_in_python(const struct call *call, PyObject *x) {
  PyObject *function = imported(PACKAGE_REDUCE), *named = function ? PyDict_New() : NULL;
  bool good = named;
  for (Py_ssize_t i = 0; good && i < call->count; i++)
    good = !PyDict_SetItemString(named, parameter_names[call->parameters[i]], call->arguments[i]);
  for (Py_ssize_t i = 0; good && call->keywords && i < PyTuple_Size(call->keywords); i++)
    good = !PyDict_SetItem(named, PyTuple_GetItem(call->keywords, i), call->arguments[call->count + i]);
  PyObject *first = good ? Py_BuildValue(x ? "(sO)" : "(s)", call->name, x) : NULL;
  PyObject *result = first ? PyObject_Call(function, first, named) : NULL;
  Py_XDECREF(first);
  Py_XDECREF(named);
  return result;
}

/* Without `object`, the array is the first argument, or the one named `a`. */
static PyObject *reduce(struct call call, PyObject *object) {
  PyObject *given[PARAMETERS + 1] = {0};
  if (!object && !call.count)
    return reduce_in_python(&call, NULL);
  call.count -= !object;
  object = object ? object : *call.arguments++;
  if (!bind(&call, given))
    return NULL;
  if (!is_array(object) || given[PARAMETERS] || (given[OUT] && given[OUT] != Py_None))
    return reduce_in_python(&call, object);
  if (given[DDOF] && given[CORRECTION])
    return PyErr_Format(PyExc_ValueError, "ddof and correction exclude each other");
  Array *x = (Array *)object;
  gpuprim_axes axes = GPUPRIM_ALL_AXES;
  gpuprim_type type = GPUPRIM_NO_TYPE;
  PyObject *ddof = given[DDOF] ? given[DDOF] : given[CORRECTION];
  const double correction = ddof ? PyFloat_AsDouble(ddof) : 0;
  const int keeps = PyErr_Occurred() ? -1 : given[KEEPDIMS] ? PyObject_IsTrue(given[KEEPDIMS]) : 0;
  if (keeps < 0 || (given[AXIS] && !to_axes(given[AXIS], x->rank, &axes)) ||
      (given[DTYPE] && !to_type_or_none(given[DTYPE], &type)) || !array_ready(x))
    return NULL;
  axes |= keeps ? GPUPRIM_KEEPDIMS : 0;
  return array_new_result(x->connection, gpuprim_array_reduce(call.reduction, x->array, axes, type, correction));
}

/* One C function serves as both, and tells by its first argument. */
#define DEFINE(name, reduction, parameters)                                                                            \
  static PyObject *reduce_##name(PyObject *self, PyObject *const *arguments, Py_ssize_t count, PyObject *keywords) {   \
    return reduce((struct call){#name, GPUPRIM_REDUCE_##reduction, parameters, arguments, keywords, count},            \
                  is_array(self) ? self : NULL);                                                                       \
  }
REDUCTIONS(DEFINE)

#define ENTRY(name, first, words)                                                                                      \
  {#name, ANY_FUNCTION(reduce_##name), METH_FASTCALL | METH_KEYWORDS,                                                  \
   #name "(" first ", /, " words ", **more)\n--\n\nAs np." #name ", along any axes."},
#define METHOD(name, reduction, parameters) ENTRY(name, "$self", parameters##_WORDS)
#define FUNCTION(name, reduction, parameters) ENTRY(name, "$module, x", parameters##_WORDS)

const PyMethodDef reduction_methods[] = {REDUCTIONS(METHOD){0}};

static PyObject *contract(PyObject *Py_UNUSED(module), PyObject *arguments) {
  Array *a, *b;
  PyObject *given;
  gpuprim_axes axes;
  if (!PyArg_ParseTuple(arguments, "O&O&O", to_array, &a, to_array, &b, &given) ||
      !to_axes(given, a->rank > b->rank ? a->rank : b->rank, &axes))
    return NULL;
  return array_new_result(a->connection, gpuprim_array_contract(a->array, b->array, axes));
}

static PyObject *scan(PyObject *Py_UNUSED(module), PyObject *arguments) {
  Array *x;
  gpuprim_op op;
  gpuprim_type type;
  PyObject *given;
  int32_t axis;
  int exclusive;
  if (!PyArg_ParseTuple(arguments, "O&iOO&p", to_array, &x, &op, &given, to_type_or_none, &type, &exclusive) ||
      !to_axis(given, x->rank, &axis))
    return NULL;
  return array_new(x->connection, gpuprim_array_scan(op, x->array, axis, type, exclusive));
}

static PyObject *select_by_mask(PyObject *Py_UNUSED(module), PyObject *arguments) {
  Array *x, *mask;
  if (!PyArg_ParseTuple(arguments, "O&O&", to_array, &x, to_array, &mask))
    return NULL;
  return array_new(x->connection, gpuprim_array_select(x->array, mask->array));
}

static PyObject *bincount(PyObject *Py_UNUSED(module), PyObject *arguments) {
  Array *x;
  uint64_t bins;
  int grows;
  if (!PyArg_ParseTuple(arguments, "O&O&p", to_array, &x, to_unsigned, &bins, &grows))
    return NULL;
  return array_new(x->connection, gpuprim_array_bincount(x->array, bins, grows));
}

bool reductions_add(PyObject *module) {
  static PyMethodDef functions[] = {{"contract", contract, METH_VARARGS, NULL},
                                    {"scan", scan, METH_VARARGS, NULL},
                                    {"select", select_by_mask, METH_VARARGS, NULL},
                                    {"bincount", bincount, METH_VARARGS, NULL},
                                    REDUCTIONS(FUNCTION){0}};
  return !PyModule_AddFunctions(module, functions);
}
