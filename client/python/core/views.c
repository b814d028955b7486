/* Views, and lengths that the device computes. */
#include "client/python/core/array.h"
#include "client/python/core/module.h"

PyObject *array_reshape(Array *self, PyObject *arguments, PyObject *keywords) {
  struct shape shape;
  const Py_ssize_t count = PyTuple_Size(arguments);
  PyObject *order = keywords ? PyDict_GetItemString(keywords, "order") : NULL;
  PyObject *given = keywords && !count ? PyDict_GetItemString(keywords, "shape") : NULL;
  if ((!count && !given) || (keywords && PyDict_Size(keywords) > (order != NULL) + (given != NULL)))
    return PyErr_Format(PyExc_TypeError, "reshape takes a shape, and no option but order");
  const bool is_word = order && PyUnicode_Check(order);
  const bool reverses = is_word && !PyUnicode_CompareWithASCIIString(order, "F");
  if (order && !reverses && (!is_word || PyUnicode_CompareWithASCIIString(order, "C")))
    return PyErr_Format(PyExc_ValueError, "order must be 'C' or 'F', not %R", order);
  if (!to_numbers(given ? given : count == 1 ? PyTuple_GetItem(arguments, 0) : arguments, &shape) || !array_ready(self))
    return NULL;
  if (!reverses)
    return array_new_users_view(self, gpuprim_array_reshape(self->array, shape.rank, shape.numbers), ROLE_SCALAR);
  int64_t reversed[GPUPRIM_MAX_RANK];
  for (uint32_t axis = 0; axis < shape.rank; axis++)
    reversed[axis] = shape.numbers[shape.rank - 1 - axis];
  gpuprim_array *turned = gpuprim_array_permute(self->array, NULL);
  gpuprim_array *shaped = gpuprim_array_reshape(turned, shape.rank, reversed);
  gpuprim_array *result = gpuprim_array_permute(shaped, NULL);
  gpuprim_array_release(turned);
  gpuprim_array_release(shaped);
  return array_new_users_view(self, result, ROLE_SCALAR);
}

static PyObject *permute(PyObject *Py_UNUSED(module), PyObject *arguments) {
  Array *x;
  PyObject *given;
  struct shape list;
  gpuprim_axes axes;
  int32_t order[GPUPRIM_MAX_RANK];
  if (!PyArg_ParseTuple(arguments, "O&O", to_array, &x, &given) || !to_numbers(given, &list))
    return NULL;
  if (list.rank != x->rank)
    return PyErr_Format(PyExc_ValueError, "the order %R does not name each of %u axes", given, x->rank);
  if (!to_axes(given, x->rank, &axes))
    return NULL;
  for (uint32_t i = 0; i < list.rank; i++)
    order[i] = (int32_t)list.numbers[i];
  return array_new_view(x, gpuprim_array_permute(x->array, order));
}

static PyObject *flip(PyObject *Py_UNUSED(module), PyObject *arguments) {
  Array *x;
  PyObject *given;
  gpuprim_axes axes;
  if (!PyArg_ParseTuple(arguments, "O&O", to_array, &x, &given) || !to_axes(given, x->rank, &axes))
    return NULL;
  return array_new_view(x, gpuprim_array_flip(x->array, axes));
}

static PyObject *expand(PyObject *Py_UNUSED(module), PyObject *arguments) {
  Array *x;
  PyObject *given;
  int32_t axis;
  if (!PyArg_ParseTuple(arguments, "O&O", to_array, &x, &given) || !to_axis(given, x->rank + 1, &axis))
    return NULL;
  return array_new_users_view(x, gpuprim_array_expand(x->array, axis), ROLE_ARRAY);
}

static PyObject *broadcast(PyObject *Py_UNUSED(module), PyObject *arguments) {
  Array *x;
  struct shape shape;
  if (!PyArg_ParseTuple(arguments, "O&O&", to_array, &x, to_shape, &shape))
    return NULL;
  return array_new_view(x, gpuprim_array_broadcast(x->array, shape.rank, shape.extents));
}

static PyObject *strided(PyObject *Py_UNUSED(module), PyObject *arguments) {
  Array *x;
  struct shape shape, strides;
  uint64_t offset;
  if (!PyArg_ParseTuple(arguments, "O&O&O&O&", to_array, &x, to_shape, &shape, to_numbers, &strides, to_unsigned,
                        &offset))
    return NULL;
  if (shape.rank != strides.rank)
    return PyErr_Format(PyExc_ValueError, "there are %u strides for %u axes", strides.rank, shape.rank);
  return array_new_view(x, gpuprim_array_strided(x->array, shape.rank, shape.extents, strides.numbers, offset));
}

static PyObject *truncate_to(PyObject *Py_UNUSED(module), PyObject *arguments) {
  Array *x, *length;
  if (!PyArg_ParseTuple(arguments, "O&O&", to_array, &x, to_array, &length))
    return NULL;
  return array_new(x->connection, gpuprim_array_truncate(x->array, length->array));
}

static PyObject *length(PyObject *Py_UNUSED(module), PyObject *object) {
  Array *x;
  return to_array(object, &x) ? array_new(x->connection, gpuprim_array_length(x->array)) : NULL;
}

static PyObject *padded(PyObject *Py_UNUSED(module), PyObject *object) {
  Array *x;
  return to_array(object, &x) ? array_new_view(x, gpuprim_array_padded(x->array)) : NULL;
}

static PyTypeObject *description_type;

static PyObject *describe(PyObject *Py_UNUSED(module), PyObject *object) {
  Array *x;
  gpuprim_array_info info;
  if (!to_array(object, &x) || !connection_check(x->connection, gpuprim_array_describe(x->array, &info)))
    return NULL;
  PyObject *const items[] = {tuple_of(info.shape, info.rank),
                             tuple_of((uint64_t *)info.strides, info.rank),
                             PyLong_FromSize_t(info.offset),
                             PyLong_FromSize_t((uintptr_t)info.base),
                             PyLong_FromSize_t((uintptr_t)info.length),
                             PyBool_FromLong(info.writable && x->role != ROLE_ELEMENT),
                             PyBool_FromLong(info.shared)};
  PyObject *description = PyErr_Occurred() ? NULL : PyStructSequence_New(description_type);
  for (size_t i = 0; i < sizeof items / sizeof(PyObject *); i++)
    if (description)
      PyStructSequence_SetItem(description, (Py_ssize_t)i, items[i]);
    else
      Py_XDECREF(items[i]);
  return description;
}

bool views_add(PyObject *module) {
  static PyMethodDef functions[] = {
      {"permute", permute, METH_VARARGS, NULL}, {"flip", flip, METH_VARARGS, NULL},
      {"expand", expand, METH_VARARGS, NULL},   {"broadcast", broadcast, METH_VARARGS, NULL},
      {"strided", strided, METH_VARARGS, NULL}, {"truncate", truncate_to, METH_VARARGS, NULL},
      {"length", length, METH_O, NULL},         {"padded", padded, METH_O, NULL},
      {"describe", describe, METH_O, NULL},     {0}};
  static PyStructSequence_Field fields[] = {{"room", NULL},   {"strides", NULL},  {"offset", NULL}, {"base", NULL},
                                            {"length", NULL}, {"writable", NULL}, {"shared", NULL}, {0}};
  static PyStructSequence_Desc description = {"gpuprim._core._Description", NULL, fields,
                                              sizeof fields / sizeof *fields - 1};
  return (description_type = PyStructSequence_NewType(&description)) && !PyModule_AddFunctions(module, functions);
}
