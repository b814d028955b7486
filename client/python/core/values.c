#include "client/python/core/values.h"

#include "client/python/core/module.h"

/* Each type's dtype, and its class of scalars, by which programs name it. */
static PyObject *dtypes[GPUPRIM_F64 + 1], *classes[GPUPRIM_F64 + 1];

PyObject *dtype_of(gpuprim_type type) {
  if (!dtypes[type]) {
    PyObject *dtype = call_imported(PACKAGE_DTYPE_OF, "(i)", type);
    if (dtype && (classes[type] = PyObject_GetAttrString(dtype, "type")))
      dtypes[type] = dtype;
  }
  return dtypes[type];
}

int to_type(PyObject *dtype, gpuprim_type *type) {
  for (*type = GPUPRIM_F64; *type; --*type)
    if (dtype == dtypes[*type] || dtype == classes[*type])
      return true;
  PyObject *number = call_imported(PACKAGE_TYPE_OF, "(O)", dtype);
  if (!number)
    return false;
  *type = (gpuprim_type)PyLong_AsLong(number);
  Py_DECREF(number);
  return dtype_of(*type) != NULL;
}

int to_type_or_none(PyObject *dtype, gpuprim_type *type) {
  *type = GPUPRIM_NO_TYPE;
  return dtype == Py_None || to_type(dtype, type);
}

bool whole_to_scalar(PyObject *whole, gpuprim_scalar *scalar) {
  int overflow;
  *scalar = gpuprim_int(PyLong_AsLongLongAndOverflow(whole, &overflow));
  if (overflow <= 0)
    return !overflow;
  *scalar = gpuprim_uint(PyLong_AsUnsignedLongLong(whole));
  const bool fits = !PyErr_Occurred();
  PyErr_Clear();
  return fits;
}

int to_scalar(PyObject *number, gpuprim_scalar *scalar) {
  *scalar = (gpuprim_scalar){0};
  if (number == Py_None)
    return true;
  if (!PyLong_Check(number) && !is_instance(number, NUMPY_INTEGER)) {
    *scalar = gpuprim_float(PyFloat_AsDouble(number));
    return !PyErr_Occurred();
  }
  PyObject *whole = PyNumber_Index(number);
  if (whole && !whole_to_scalar(whole, scalar))
    PyErr_Format(PyExc_OverflowError, "%S does not fit in 64 bits", whole);
  Py_XDECREF(whole);
  return !PyErr_Occurred();
}

int to_unsigned(PyObject *number, uint64_t *value) {
  PyObject *whole = PyNumber_Index(number);
  *value = whole ? PyLong_AsUnsignedLongLong(whole) : 0;
  Py_XDECREF(whole);
  return !PyErr_Occurred();
}

static bool to_number(PyObject *number, int64_t *value) {
  *value = PyNumber_AsSsize_t(number, PyExc_ValueError);
  return *value != -1 || !PyErr_Occurred();
}

/* An array with no axis is a sequence with no length. */
static bool is_one_number(PyObject *object) {
  if (PyLong_Check(object) || !PySequence_Check(object))
    return true;
  if (!PyIndex_Check(object) || PyObject_Size(object) >= 0 || !PyErr_ExceptionMatches(PyExc_TypeError))
    return false;
  PyErr_Clear();
  return true;
}

int to_numbers(PyObject *numbers, struct shape *shape) {
  shape->rank = 1;
  if (is_one_number(numbers))
    return to_number(numbers, shape->numbers);
  const Py_ssize_t count = PyErr_Occurred() ? -1 : PyObject_Size(numbers);
  if (count > GPUPRIM_MAX_RANK)
    PyErr_Format(PyExc_ValueError, "there are %zd axes, and the limit is %d", count, GPUPRIM_MAX_RANK);
  bool good = !PyErr_Occurred();
  for (shape->rank = 0; good && shape->rank < count; shape->rank++) {
    PyObject *number = PySequence_GetItem(numbers, shape->rank);
    good = number && to_number(number, &shape->numbers[shape->rank]);
    Py_XDECREF(number);
  }
  return good;
}

int to_shape(PyObject *extents, struct shape *shape) {
  if (!to_numbers(extents, shape))
    return false;
  for (uint32_t axis = 0; axis < shape->rank; axis++)
    if (shape->numbers[axis] < 0) {
      PyErr_Format(PyExc_ValueError, "an extent of the shape %R is negative", extents);
      return false;
    }
  return true;
}

static bool check_axis(int64_t given, uint32_t rank, int32_t *axis) {
  *axis = (int32_t)(given < 0 ? given + rank : given);
  if (given >= -(int64_t)rank && given < rank)
    return true;
  PyObject *error = call_imported(NUMPY_AXIS_ERROR, "(LI)", (long long)given, rank);
  if (error)
    PyErr_SetObject((PyObject *)Py_TYPE(error), error);
  Py_XDECREF(error);
  return false;
}

bool to_axis(PyObject *given, uint32_t rank, int32_t *axis) {
  int64_t number;
  return to_number(given, &number) && check_axis(number, rank, axis);
}

bool to_axes(PyObject *given, uint32_t rank, gpuprim_axes *axes) {
  struct shape list = {0};
  *axes = given == Py_None ? GPUPRIM_ALL_AXES : 0;
  if (given != Py_None && !to_numbers(given, &list))
    return false;
  for (uint32_t i = 0; i < list.rank; i++) {
    int32_t axis;
    if (!check_axis(list.numbers[i], rank, &axis))
      return false;
    if (*axes & gpuprim_axis(axis)) {
      PyErr_Format(PyExc_ValueError, "axis %d is given twice", axis);
      return false;
    }
    *axes |= gpuprim_axis(axis);
  }
  return true;
}

PyObject *tuple_of(const uint64_t *numbers, size_t count) {
  PyObject *tuple = PyTuple_New((Py_ssize_t)count);
  for (size_t i = 0; tuple && i < count; i++) {
    PyObject *number = PyLong_FromLongLong((int64_t)numbers[i]);
    if (!number || PyTuple_SetItem(tuple, (Py_ssize_t)i, number))
      Py_CLEAR(tuple);
  }
  return tuple;
}

static PyObject *as_dtype(PyObject *Py_UNUSED(module), PyObject *dtype) {
  gpuprim_type type;
  return to_type(dtype, &type) ? Py_XNewRef(dtype_of(type)) : NULL;
}

static PyObject *promote(PyObject *Py_UNUSED(module), PyObject *arguments) {
  gpuprim_type a, b;
  if (!PyArg_ParseTuple(arguments, "O&O&", to_type, &a, to_type, &b))
    return NULL;
  return Py_XNewRef(dtype_of(gpuprim_promote(a, b)));
}

/* The names have a space behind each. */
static bool add_table(PyObject *module, const char *name, const char *names) {
  PyObject *text = PyUnicode_FromString(names), *list = text ? PyUnicode_Split(text, NULL, -1) : NULL;
  PyObject *tuple = list ? PyList_AsTuple(list) : NULL;
  const bool added = tuple && !PyModule_AddObjectRef(module, name, tuple);
  Py_XDECREF(tuple);
  Py_XDECREF(list);
  Py_XDECREF(text);
  return added;
}

bool values_add(PyObject *module) {
  static PyMethodDef functions[] = {
      {"as_dtype", as_dtype, METH_O, NULL}, {"promote", promote, METH_VARARGS, NULL}, {0}};
#define WORD(enumerator, name, ...) name " "
  return add_table(module, "TYPES", "none " GPUPRIM_TYPES(WORD)) && add_table(module, "OPS", GPUPRIM_OPS(WORD)) &&
         add_table(module, "TRANSFORMS", GPUPRIM_TRANSFORMS(WORD)) &&
         add_table(module, "POLICIES", GPUPRIM_POLICIES(WORD)) &&
         add_table(module, "DETERMINISMS", GPUPRIM_DETERMINISMS(WORD)) &&
         !PyModule_AddIntConstant(module, "MAX_RANK", GPUPRIM_MAX_RANK) && !PyModule_AddFunctions(module, functions);
#undef WORD
}
