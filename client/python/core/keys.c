/* x[key] and x[key] = value, for basic keys: integers, slices, None and an ellipsis; and for the commonest key with
 * an array in it. Any other goes to the package. */
#include "client/python/core/along.h"

struct key {
  PyObject *parts[2 * GPUPRIM_MAX_RANK + 1];
  unsigned count, integers, slices, ellipses;
};

enum reading { KEY_BASIC, KEY_OTHER, KEY_WRONG };

static bool is_integer(PyObject *part) {
  if (PyLong_Check(part))
    return !PyBool_Check(part);
  return is_instance(part, NUMPY_INTEGER) ||
         (PyIndex_Check(part) && !is_array(part) && !PySequence_Check(part) && !is_instance(part, NUMPY_SCALAR));
}

static enum reading read_key(const Array *x, PyObject *given, struct key *key) {
  enum { MOST = sizeof key->parts / sizeof(PyObject *) };
  const bool is_tuple = PyTuple_Check(given);
  const Py_ssize_t count = is_tuple ? PyTuple_Size(given) : 1;
  key->count = key->integers = key->slices = key->ellipses = 0;
  for (; key->count < count && key->count < MOST; key->count++) {
    PyObject *part = key->parts[key->count] = is_tuple ? PyTuple_GetItem(given, key->count) : given;
    if (PySlice_Check(part))
      key->slices++;
    else if (part == Py_Ellipsis)
      key->ellipses++;
    else if (is_integer(part))
      key->integers++;
    else if (part != Py_None)
      return KEY_OTHER;
  }
  if (key->ellipses > 1)
    PyErr_SetString(PyExc_IndexError, "a key may have only one ellipsis");
  else if (count > MOST || key->integers + key->slices > x->rank)
    PyErr_Format(PyExc_IndexError, "too many indices for an array with %u axes", x->rank);
  else
    return KEY_BASIC;
  return KEY_WRONG;
}

/* `view` is NULL until the key has changed anything. */
static void replace(gpuprim_array **view, gpuprim_array *next) {
  gpuprim_array_release(*view);
  *view = next;
}

static bool apply_part(Array *x, PyObject *part, int32_t axis, const struct shape *shape, gpuprim_array **view) {
  gpuprim_array *array = *view ? *view : x->array;
  Py_ssize_t start, stop, step;
  if (PySlice_Check(part)) {
    if (PySlice_Unpack(part, &start, &stop, &step))
      return false;
    if (start || stop != PY_SSIZE_T_MAX || step != 1)
      replace(view, gpuprim_array_slice(array, axis, start, stop, step));
    return true;
  }
  const Py_ssize_t index = PyNumber_AsSsize_t(part, PyExc_IndexError), extent = shape->numbers[axis];
  if (index == -1 && PyErr_Occurred())
    return false;
  if (index < -extent || index >= extent)
    return PyErr_Format(PyExc_IndexError, "index %zd is out of bounds for axis %d with size %zd", index, axis, extent);
  replace(view, gpuprim_array_index(array, axis, index));
  return true;
}

/* A new reference, which may hold a failure. Axes go from the last, so that the others keep their numbers, and come
 * afterwards, so that there are never too many. */
static gpuprim_array *make_view(Array *x, const struct key *key) {
  const int32_t skipped = (int32_t)(x->rank - key->integers - key->slices);
  gpuprim_array *view = NULL;
  struct shape shape = {0};
  if (key->integers ? !array_shape(x, &shape, NULL) : !array_ready(x))
    return NULL;
  int32_t axis = (int32_t)x->rank - (key->ellipses ? 0 : skipped);
  for (unsigned i = key->count; i--;)
    if (key->parts[i] == Py_Ellipsis) {
      axis -= skipped;
    } else if (key->parts[i] != Py_None && !apply_part(x, key->parts[i], --axis, &shape, &view)) {
      gpuprim_array_release(view);
      return NULL;
    }
  for (unsigned i = 0; i < key->count; i++)
    if (key->parts[i] == Py_None)
      replace(&view, gpuprim_array_expand(view ? view : x->array, axis++));
    else
      axis += key->parts[i] == Py_Ellipsis ? skipped : PySlice_Check(key->parts[i]);
  return view ? view : gpuprim_array_retain(x->array);
}

static bool is_whole_slice(PyObject *part) {
  Py_ssize_t start, stop, step;
  if (!PySlice_Check(part))
    return false;
  if (!PySlice_Unpack(part, &start, &stop, &step))
    return !start && stop == PY_SSIZE_T_MAX && step == 1;
  PyErr_Clear(); /* the package meets it again */
  return false;
}

/* Whether the key is one flat array of indices among whole slices. */
static bool read_lookup(Array *x, PyObject *given, struct lookup *lookup) {
  const bool is_tuple = PyTuple_Check(given);
  const Py_ssize_t count = is_tuple ? PyTuple_Size(given) : 1;
  *lookup = (struct lookup){.table = x};
  if (count > x->rank)
    return false;
  for (uint32_t axis = 0; axis < count; axis++) {
    PyObject *part = is_tuple ? PyTuple_GetItem(given, axis) : given;
    if (is_array(part) && !lookup->indices) {
      lookup->indices = (Array *)part;
      lookup->axis = axis;
    } else if (!is_whole_slice(part)) {
      return false;
    }
  }
  const Array *indices = lookup->indices;
  return indices && indices->rank == 1 && indices->type != GPUPRIM_BOOL && !is_floating(indices->type);
}

static PyObject *get_by_arrays(Array *x, PyObject *given) {
  struct lookup lookup;
  if (read_lookup(x, given, &lookup)) {
    PyObject *taken = along_gather(lookup);
    if (taken != Py_None)
      return taken;
    Py_DECREF(taken);
  }
  return call_imported(PACKAGE_GET, "(OO)", x, given);
}

static PyObject *set_by_arrays(Array *x, PyObject *given, PyObject *value) {
  struct lookup lookup;
  if (is_array(value) && read_lookup(x, given, &lookup)) {
    PyObject *is_done = along_scatter(lookup, (Array *)value);
    if (is_done != Py_False)
      return is_done;
    Py_DECREF(is_done);
  }
  return call_imported(PACKAGE_ASSIGN, "(OOO)", x, given, value);
}

PyObject *array_get(Array *self, PyObject *given) {
  struct key key;
  const enum reading reading = read_key(self, given, &key);
  if (reading == KEY_OTHER)
    return get_by_arrays(self, given);
  gpuprim_array *view = reading == KEY_BASIC ? make_view(self, &key) : NULL;
  if (!view)
    return NULL;
  if (key.count != key.integers || key.integers != self->rank)
    return array_new_users_view(self, view, ROLE_ARRAY);
  replace(&view, gpuprim_array_copy(view));
  Array *element = (Array *)array_new_result(self->connection, view);
  if (element && self->rank)
    element->role = ROLE_ELEMENT;
  return (PyObject *)element;
}

/* The package knows which floats NumPy refuses for integers. */
static bool is_plain_number(PyObject *value, gpuprim_type type, gpuprim_scalar *scalar) {
  if (!PyFloat_CheckExact(value))
    return PyLong_Check(value) && whole_to_scalar(value, scalar);
  *scalar = gpuprim_float(PyFloat_AsDouble(value));
  return is_floating(type);
}

static bool assign_value(Array *self, gpuprim_array *view, PyObject *value) {
  gpuprim_scalar scalar;
  Array *from;
  if (is_plain_number(value, self->type, &scalar)) {
    gpuprim_array *number = gpuprim_array_number(self->connection->graph, scalar);
    const bool assigned = array_assign(self, view, number);
    gpuprim_array_release(number);
    return assigned;
  }
  PyObject *array =
      is_array(value) ? Py_NewRef(value) : call_imported(PACKAGE_OPERAND, "(OO)", value, dtype_of(self->type));
  const bool assigned = array && to_array(array, &from) && array_assign(self, view, from->array);
  Py_XDECREF(array);
  return assigned;
}

int array_set(Array *self, PyObject *given, PyObject *value) {
  struct key key;
  if (!value) {
    PyErr_SetString(PyExc_ValueError, "an array's elements cannot be deleted");
    return -1;
  }
  const enum reading reading = read_key(self, given, &key);
  if (reading == KEY_OTHER) {
    PyObject *result = set_by_arrays(self, given, value);
    Py_XDECREF(result);
    return result ? 0 : -1;
  }
  gpuprim_array *view = reading == KEY_BASIC ? make_view(self, &key) : NULL;
  const bool assigned = view && assign_value(self, view, value);
  gpuprim_array_release(view);
  return assigned ? 0 : -1;
}
