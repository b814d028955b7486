/* Functions of elements, as operators and as ufuncs. Python's own numbers are weak, and all else has a type. */
#include "client/python/core/array.h"
#include "client/python/core/module.h"

#include <math.h>

typedef struct {
  PyObject head;
  gpuprim_fn function;
} Ufunc;

static PyTypeObject *ufunc_type;

static bool is_comparison(gpuprim_fn function) {
  return function >= GPUPRIM_FN_EQUAL && function <= GPUPRIM_FN_GREATER_EQUAL;
}

/* An integer beyond 64 bits is a float beside a float, and in a comparison lies beyond all others. */
static bool widen(PyObject *whole, gpuprim_fn function, PyObject *const *given, unsigned count,
                  gpuprim_scalar *scalar) {
  bool has_float = function == GPUPRIM_FN_DIVIDE;
  for (unsigned i = 0; i < count; i++)
    has_float |= is_array(given[i]) ? is_floating(((Array *)given[i])->type) : PyFloat_Check(given[i]);
  if (!has_float && !is_comparison(function))
    return to_scalar(whole, scalar);
  const double real = PyLong_AsDouble(whole);
  *scalar = gpuprim_float(has_float ? real : real < 0 ? -INFINITY : INFINITY);
  return !PyErr_Occurred();
}

static gpuprim_array *typed_number(gpuprim_graph *graph, PyObject *number) {
  gpuprim_type type;
  gpuprim_scalar scalar;
  return to_type((PyObject *)Py_TYPE(number), &type) && to_scalar(number, &scalar)
             ? gpuprim_array_full(graph, type, 0, NULL, scalar)
             : NULL;
}

/* A new reference for an argument that is no DeviceArray. `holder` gets what keeps its memory, if anything does. */
static gpuprim_array *convert(gpuprim_graph *graph, gpuprim_fn function, PyObject *const *given, unsigned count,
                              unsigned place, PyObject **holder) {
  PyObject *object = given[place];
  gpuprim_scalar scalar;
  if (PyFloat_CheckExact(object))
    return gpuprim_real(graph, PyFloat_AsDouble(object));
  if (PyBool_Check(object))
    return gpuprim_array_full(graph, GPUPRIM_BOOL, 0, NULL, gpuprim_int(object == Py_True));
  if (PyLong_Check(object))
    return whole_to_scalar(object, &scalar) || widen(object, function, given, count, &scalar)
               ? gpuprim_array_number(graph, scalar)
               : NULL;
  if (is_instance(object, NUMPY_SCALAR))
    return typed_number(graph, object);
  Array *x;
  *holder = call_imported(PACKAGE_OPERAND, "(O)", object);
  return *holder && to_array(*holder, &x) ? gpuprim_array_retain(x->array) : NULL;
}

/* The connection is ready. The array may hold a failure. */
static gpuprim_array *record(Connection *connection, gpuprim_fn function, PyObject *const *given, unsigned count) {
  gpuprim_array *arrays[3] = {0}, *result = NULL;
  PyObject *holders[3] = {0};
  unsigned done = 0;
  for (; done < count; done++) {
    Array *x = (Array *)given[done];
    if (!is_array(given[done]))
      arrays[done] = convert(connection->graph, function, given, count, done, &holders[done]);
    else if (x->connection == connection || array_ready(x))
      arrays[done] = x->array;
    if (!arrays[done])
      break;
  }
  if (done == count)
    result = gpuprim_array_apply(function, arrays[0], arrays[1], arrays[2]);
  for (unsigned i = 0; i < count; i++)
    if (!is_array(given[i])) {
      gpuprim_array_release(arrays[i]);
      Py_XDECREF(holders[i]);
    }
  return result;
}

static PyObject *apply(Array *x, gpuprim_fn function, PyObject *const *given, unsigned count) {
  gpuprim_array *result = array_ready(x) ? record(x->connection, function, given, count) : NULL;
  return result ? array_new_result(x->connection, result) : NULL;
}

/* Any other type, such as a labelled or a chunked array, gets its own turn. */
static bool is_operand(PyObject *object) {
  return is_array(object) || PyFloat_Check(object) || PyLong_Check(object) || is_instance(object, NUMPY_SCALAR) ||
         is_instance(object, NUMPY_ARRAY) || PyList_Check(object) || PyTuple_Check(object) || PyRange_Check(object) ||
         PyComplex_Check(object) || is_cuda_array(object);
}

/* A list times one of NumPy's integer scalars is a longer list. */
static bool repeats(gpuprim_fn function, const Array *x, PyObject *other) {
  return function == GPUPRIM_FN_MULTIPLY && x->role != ROLE_ARRAY && x->type != GPUPRIM_BOOL && !is_floating(x->type) &&
         (PyList_Check(other) || PyTuple_Check(other));
}

static PyObject *binary(gpuprim_fn function, PyObject *a, PyObject *b) {
  Array *x = (Array *)(is_array(a) ? a : b);
  PyObject *other = is_array(a) ? b : a;
  if (!is_operand(other))
    return Py_NewRef(Py_NotImplemented);
  if (repeats(function, x, other)) {
    const Py_ssize_t count = PyNumber_AsSsize_t((PyObject *)x, PyExc_OverflowError);
    return PyErr_Occurred() ? NULL : PySequence_Repeat(other, count);
  }
  return apply(x, function, (PyObject *[]){a, b}, 2);
}

/* NumPy's rule "same_kind". */
static bool may_store(gpuprim_type from, gpuprim_type to) {
  static const int ranks[] = {
      [GPUPRIM_LOGICAL] = 0, [GPUPRIM_UNSIGNED] = 1, [GPUPRIM_SIGNED] = 2, [GPUPRIM_FLOATING] = 3};
  return ranks[gpuprim_type_class(from)] <= ranks[gpuprim_type_class(to)];
}

static PyObject *in_place(gpuprim_fn function, PyObject *a, PyObject *b) {
  Array *x = (Array *)a, *result = (Array *)binary(function, a, b);
  if (!result || !is_array((PyObject *)result) || x->role != ROLE_ARRAY)
    return (PyObject *)result;
  bool stored = false;
  if (!may_store(result->type, x->type))
    PyErr_Format(PyExc_TypeError, "%s gives %s, which cannot be stored in place in %s", gpuprim_step_name(function),
                 gpuprim_type_name(result->type), gpuprim_type_name(x->type));
  else if (result->rank != x->rank)
    PyErr_Format(PyExc_ValueError, "%s gives %u axes, which cannot be stored in place in %u",
                 gpuprim_step_name(function), result->rank, x->rank);
  else
    stored = array_assign(x, x->array, result->array);
  Py_DECREF(result);
  return stored ? Py_NewRef(a) : NULL;
}

/* X(slot, function) */
#define UNARIES(X) X(negative, NEGATIVE) X(positive, POSITIVE) X(absolute, ABS) X(invert, BITWISE_INVERT)
/* clang-format off */
#define BINARIES(X) \
  X(add, ADD) X(subtract, SUBTRACT) X(multiply, MULTIPLY) X(true_divide, DIVIDE) X(floor_divide, FLOOR_DIVIDE) \
  X(remainder, REMAINDER) X(and, BITWISE_AND) X(or, BITWISE_OR) X(xor, BITWISE_XOR) X(lshift, BITWISE_LEFT_SHIFT) \
  X(rshift, BITWISE_RIGHT_SHIFT)
/* clang-format on */

#define UNARY(slot, function)                                                                                          \
  static PyObject *nb_##slot(PyObject *a) { return apply((Array *)a, GPUPRIM_FN_##function, &a, 1); }
#define BINARY(slot, function)                                                                                         \
  static PyObject *nb_##slot(PyObject *a, PyObject *b) { return binary(GPUPRIM_FN_##function, a, b); }                 \
  static PyObject *nb_inplace_##slot(PyObject *a, PyObject *b) { return in_place(GPUPRIM_FN_##function, a, b); }
UNARIES(UNARY)
BINARIES(BINARY)

static PyObject *nb_power(PyObject *a, PyObject *b, PyObject *modulus) {
  return modulus == Py_None ? binary(GPUPRIM_FN_POW, a, b) : Py_NewRef(Py_NotImplemented);
}

static PyObject *nb_inplace_power(PyObject *a, PyObject *b, PyObject *Py_UNUSED(modulus)) {
  return in_place(GPUPRIM_FN_POW, a, b);
}

static PyObject *nb_divmod(PyObject *a, PyObject *b) {
  PyObject *quotient = nb_floor_divide(a, b);
  return quotient && is_array(quotient) ? Py_BuildValue("NN", quotient, nb_remainder(a, b)) : quotient;
}

static PyObject *compare(PyObject *a, PyObject *b, int relation) {
  static const gpuprim_fn functions[] = {
      [Py_LT] = GPUPRIM_FN_LESS,      [Py_LE] = GPUPRIM_FN_LESS_EQUAL, [Py_EQ] = GPUPRIM_FN_EQUAL,
      [Py_NE] = GPUPRIM_FN_NOT_EQUAL, [Py_GT] = GPUPRIM_FN_GREATER,    [Py_GE] = GPUPRIM_FN_GREATER_EQUAL};
  return binary(functions[relation], a, b);
}

#define SLOT(slot, ...) {Py_nb_##slot, nb_##slot},
#define BOTH_SLOTS(slot, ...) SLOT(slot) SLOT(inplace_##slot)
const PyType_Slot operator_slots[] = {{Py_tp_richcompare, compare},
                                      UNARIES(SLOT) BINARIES(BOTH_SLOTS) BOTH_SLOTS(power) SLOT(divmod){0}};

/* Gives a DeviceArray whatever the arguments are. */
static PyObject *ufunc_record(Ufunc *self, PyObject *const *given, Py_ssize_t count) {
  const unsigned arity = gpuprim_fn_arity(self->function);
  if (count != arity)
    return PyErr_Format(PyExc_TypeError, "%s takes %u arguments, not %zd", gpuprim_step_name(self->function), arity,
                        count);
  Connection *connection = connection_for_arrays();
  gpuprim_array *array = connection ? record(connection, self->function, given, arity) : NULL;
  PyObject *result = array ? array_new_result(connection, array) : NULL;
  Py_XDECREF((PyObject *)connection);
  return result;
}

static PyObject *ufunc_call(Ufunc *self, PyObject *arguments, PyObject *keywords) {
  const unsigned count = gpuprim_fn_arity(self->function);
  PyObject *given[3], *array = NULL;
  if (PyTuple_Size(arguments) == count && (!keywords || !PyDict_Size(keywords)))
    for (unsigned i = 0; i < count; i++) {
      given[i] = PyTuple_GetItem(arguments, i);
      array = is_array(given[i]) ? given[i] : array;
    }
  if (array)
    return apply((Array *)array, self->function, given, count);
  PyObject *function = imported(PACKAGE_APPLY), *both = function ? PyTuple_Pack(2, self, arguments) : NULL;
  PyObject *result = both ? PyObject_Call(function, both, keywords) : NULL;
  Py_XDECREF(both);
  return result;
}

static PyObject *ufunc_name(Ufunc *self, void *Py_UNUSED(closure)) {
  return PyUnicode_FromString(gpuprim_step_name(self->function));
}

static PyObject *ufunc_arity(Ufunc *self, void *Py_UNUSED(closure)) {
  return PyLong_FromLong(gpuprim_fn_arity(self->function));
}

static PyObject *ufunc_repr(Ufunc *self) {
  return PyUnicode_FromFormat("<gpuprim.ufunc %s>", gpuprim_step_name(self->function));
}

bool operators_add(PyObject *module) {
  static PyGetSetDef attributes[] = {
      {"__name__", (getter)ufunc_name, NULL, NULL, NULL}, {"nin", (getter)ufunc_arity, NULL, NULL, NULL}, {0}};
  static PyMethodDef methods[] = {{"_record", ANY_FUNCTION(ufunc_record), METH_FASTCALL, NULL},
                                  {"__reduce__", (PyCFunction)ufunc_name, METH_NOARGS, NULL},
                                  {0}};
  static PyType_Slot slots[] = {{Py_tp_doc, "A function of elements, as NumPy's of the same name."},
                                {Py_tp_call, ufunc_call},
                                {Py_tp_repr, ufunc_repr},
                                {Py_tp_getset, attributes},
                                {Py_tp_methods, methods},
                                {0}};
  static PyType_Spec spec = {"gpuprim._core.ufunc", sizeof(Ufunc), 0,
                             Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
  bool added = add_type(module, &spec, &ufunc_type);
  for (gpuprim_fn function = GPUPRIM_NO_FN + 1; added && gpuprim_fn_arity(function); function++) {
    if (function >= GPUPRIM_FN_RANDOM_BITS && function <= GPUPRIM_FN_RANDOM_NORMAL)
      continue;
    Ufunc *ufunc = object_new(ufunc_type, sizeof *ufunc);
    if (ufunc)
      ufunc->function = function;
    added = ufunc && !PyModule_AddObjectRef(module, gpuprim_step_name(function), (PyObject *)ufunc);
    Py_XDECREF((PyObject *)ufunc);
  }
  return added;
}
