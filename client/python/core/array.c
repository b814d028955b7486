#include "client/python/core/array.h"

#include "client/python/core/module.h"

#include <structmember.h>

PyTypeObject *array_type;

int to_array(PyObject *object, Array **x) {
  *x = (Array *)object;
  if (!is_array(object))
    PyErr_Format(PyExc_TypeError, "a DeviceArray is needed, not %R", Py_TYPE(object));
  return is_array(object) && array_ready(*x);
}

Connection *connection_for_arrays(void) {
  Connection *connection = connection_current();
  if (connection && !stream_follow(connection))
    Py_CLEAR(connection);
  return connection;
}

PyObject *array_new(Connection *connection, gpuprim_array *array) {
  const gpuprim_type type = gpuprim_array_type(array);
  /* Asking for the shape, and not just the status, tells the library that the failure has been reported. */
  Array *self =
      type ? object_new(array_type, sizeof *self) : connection_fail(connection, gpuprim_array_shape(array, NULL, NULL));
  if (!self) {
    gpuprim_array_release(array);
    return NULL;
  }
  Py_INCREF((PyObject *)connection);
  self->connection = connection;
  self->array = array;
  self->type = type;
  self->rank = gpuprim_array_rank(array);
  return (PyObject *)self;
}

PyObject *array_new_result(Connection *connection, gpuprim_array *array) {
  Array *self = (Array *)array_new(connection, array);
  if (self && !self->rank)
    self->role = ROLE_SCALAR;
  return (PyObject *)self;
}

PyObject *array_new_view(const Array *of, gpuprim_array *array) {
  Array *self = (Array *)array_new(of->connection, array);
  if (self)
    self->owner = Py_XNewRef(of->owner);
  return (PyObject *)self;
}

PyObject *array_new_users_view(const Array *of, gpuprim_array *array, enum role role) {
  if (of->role == ROLE_ARRAY)
    return array_new_view(of, array);
  Array *self = (Array *)array_new(of->connection, gpuprim_array_copy(array));
  gpuprim_array_release(array);
  if (self && !self->rank)
    self->role = role;
  return (PyObject *)self;
}

static void array_free(Array *self) {
  if (self->weak_references)
    PyObject_ClearWeakRefs((PyObject *)self);
  gpuprim_array_release(self->array);
  Py_XDECREF(self->owner);
  Py_DECREF(self->connection);
  object_free(self);
}

bool array_shape(Array *x, struct shape *shape, uint64_t *count) {
  shape->rank = x->rank;
  return array_ready(x) && connection_check(x->connection, gpuprim_array_shape(x->array, shape->extents, count));
}

bool array_assign(Array *x, gpuprim_array *to, gpuprim_array *from) {
  if (x->role == ROLE_ELEMENT) {
    PyErr_SetString(PyExc_ValueError, "x[i] is a read-only copy of an element, as in NumPy: x[i, ...] is a view of it");
    return false;
  }
  const gpuprim_status status = gpuprim_array_assign(to, from);
  if (status == GPUPRIM_FORBIDDEN)
    PyErr_SetString(PyExc_ValueError, gpuprim_last_error());
  return connection_check(x->connection, status);
}

static PyObject *get_dtype(Array *self, void *Py_UNUSED(closure)) { return Py_XNewRef(dtype_of(self->type)); }
static PyObject *get_ndim(Array *self, void *Py_UNUSED(closure)) { return PyLong_FromLong(self->rank); }
static PyObject *get_role(Array *self, void *Py_UNUSED(closure)) { return PyLong_FromLong(self->role); }

static PyObject *get_itemsize(Array *self, void *Py_UNUSED(closure)) {
  return PyLong_FromSize_t(gpuprim_type_size(self->type));
}

static PyObject *get_shape(Array *self, void *Py_UNUSED(closure)) {
  struct shape shape;
  return array_shape(self, &shape, NULL) ? tuple_of(shape.extents, shape.rank) : NULL;
}

static PyObject *count_times(Array *self, size_t factor) {
  struct shape shape;
  uint64_t count;
  return array_shape(self, &shape, &count) ? PyLong_FromSize_t(count * factor) : NULL;
}

static PyObject *get_size(Array *self, void *Py_UNUSED(closure)) { return count_times(self, 1); }

static PyObject *get_nbytes(Array *self, void *Py_UNUSED(closure)) {
  return count_times(self, gpuprim_type_size(self->type));
}

static PyObject *get_transpose(Array *self, void *Py_UNUSED(closure)) {
  return array_ready(self) ? array_new_users_view(self, gpuprim_array_permute(self->array, NULL), ROLE_SCALAR) : NULL;
}

static Py_ssize_t array_length(Array *self) {
  struct shape shape;
  if (!self->rank)
    PyErr_SetString(PyExc_TypeError, "an array with no axis has no length");
  return self->rank && array_shape(self, &shape, NULL) ? shape.numbers[0] : -1;
}

/* For Python's functions of sequences, such as reversed. They have added the length to a negative index already. */
static PyObject *array_at(Array *self, Py_ssize_t index) {
  if (index < 0)
    return PyErr_Format(PyExc_IndexError, "the index is before the start of the array");
  PyObject *key = PyLong_FromSsize_t(index), *result = key ? array_get(self, key) : NULL;
  Py_XDECREF(key);
  return result;
}

/* A scalar stays one. */
static PyObject *array_new_copy(const Array *of, gpuprim_array *array) {
  return of->role == ROLE_ARRAY ? array_new(of->connection, array) : array_new_result(of->connection, array);
}

static PyObject *array_astype(Array *self, PyObject *arguments, PyObject *keywords) {
  static char *names[] = {"dtype", "order", "casting", "subok", "copy", NULL};
  gpuprim_type type;
  const char *order, *casting = NULL;
  int subok, copy = true;
  if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "O&|zspp:astype", names, to_type, &type, &order, &casting,
                                   &subok, &copy) ||
      !array_ready(self))
    return NULL;
  if (casting) {
    PyObject *allowed =
        call_imported(PACKAGE_REQUIRE_CAST, "(sOOs)", "astype", dtype_of(self->type), dtype_of(type), casting);
    if (!allowed)
      return NULL;
    Py_DECREF(allowed);
  }
  if (!copy && type == self->type)
    return Py_NewRef((PyObject *)self);
  return array_new_copy(self, gpuprim_array_astype(self->array, type));
}

/* The order only says how NumPy would lay the elements out. */
static PyObject *array_copy(Array *self, PyObject *arguments, PyObject *keywords) {
  static char *names[] = {"order", NULL};
  const char *order;
  if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "|z:copy", names, &order) || !array_ready(self))
    return NULL;
  return array_new_copy(self, gpuprim_array_copy(self->array));
}

static PyObject *item_as(Array *self, PyObject *(*convert)(PyObject *)) {
  PyObject *item = array_item(self, NULL), *result = item ? convert(item) : NULL;
  Py_XDECREF(item);
  return result;
}

static PyObject *array_int(Array *self) { return item_as(self, PyNumber_Long); }
static PyObject *array_float(Array *self) { return item_as(self, PyNumber_Float); }

static PyObject *array_index(Array *self) {
  if (self->rank || self->type == GPUPRIM_BOOL || is_floating(self->type))
    return PyErr_Format(PyExc_TypeError, "only an array of integers with no axis is an index");
  return array_item(self, NULL);
}

/* A scalar is a key of a dict, as its number is. */
static Py_hash_t array_hash(Array *self) {
  if (self->role == ROLE_ARRAY)
    return PyObject_HashNotImplemented((PyObject *)self);
  PyObject *item = array_item(self, NULL);
  const Py_hash_t hash = item ? PyObject_Hash(item) : -1;
  Py_XDECREF(item);
  return hash;
}

/* As in NumPy, one index is into the flattened array. */
static PyObject *array_item_at(Array *self, PyObject *indices) {
  if (!PyTuple_Size(indices))
    return array_item(self, NULL);
  PyObject *key = PyTuple_Size(indices) == 1 ? PyTuple_GetItem(indices, 0) : indices;
  PyObject *array =
      PyTuple_Check(key) ? Py_NewRef((PyObject *)self) : PyObject_CallMethod((PyObject *)self, "reshape", "i", -1);
  PyObject *element = array ? PyObject_GetItem(array, key) : NULL;
  PyObject *item = element ? array_item((Array *)element, NULL) : NULL;
  Py_XDECREF(element);
  Py_XDECREF(array);
  return item;
}

static int array_bool(Array *self) {
  PyObject *item = array_item(self, NULL);
  const int truth = item ? PyObject_IsTrue(item) : -1;
  Py_XDECREF(item);
  return truth;
}

static bool holds_array(PyObject *object, int depth) {
  const bool is_tuple = PyTuple_Check(object);
  if (!depth || (!is_tuple && !PyList_Check(object)))
    return is_array(object) || is_cuda_array(object);
  for (Py_ssize_t i = 0; i < (is_tuple ? PyTuple_Size(object) : PyList_Size(object)); i++)
    if (holds_array(is_tuple ? PyTuple_GetItem(object, i) : PyList_GetItem(object, i), depth - 1))
      return true;
  return false;
}

static PyObject *is_resident(PyObject *Py_UNUSED(module), PyObject *arguments) {
  return PyBool_FromLong(holds_array(arguments, GPUPRIM_MAX_RANK + 1));
}

static PyGetSetDef attributes[] = {
    {"dtype", (getter)get_dtype, NULL, "The NumPy type of the elements.", NULL},
    {"shape", (getter)get_shape, NULL, "It waits if the device computes the length, as for x[mask].", NULL},
    {"ndim", (getter)get_ndim, NULL, NULL, NULL},
    {"size", (getter)get_size, NULL, NULL, NULL},
    {"itemsize", (getter)get_itemsize, NULL, NULL, NULL},
    {"nbytes", (getter)get_nbytes, NULL, NULL, NULL},
    {"T", (getter)get_transpose, NULL, "A view with the axes reversed.", NULL},
    {"_role", (getter)get_role, NULL, NULL, NULL},
    {0}};

static PyMemberDef members[] = {{"__weaklistoffset__", T_PYSSIZET, offsetof(Array, weak_references), READONLY, NULL},
                                {"_connection", T_OBJECT, offsetof(Array, connection), READONLY, NULL},
                                {0}};

enum { OWN_METHODS = 4, OWN_SLOTS = 15, MOST_METHODS = 32, MOST_SLOTS = 64 };

static PyMethodDef methods[MOST_METHODS] = {
    {"astype", ANY_FUNCTION(array_astype), METH_VARARGS | METH_KEYWORDS,
     "astype($self, /, dtype, order='K', casting='unsafe', subok=True, copy=True)\n--\n\n"
     "A converted copy. Integers wrap; a float saturates in an integer, where NaN gives 0."},
    {"copy", ANY_FUNCTION(array_copy), METH_VARARGS | METH_KEYWORDS,
     "copy($self, /, order='C')\n--\n\nAn array of its own, which takes no memory until one of the two changes."},
    {"reshape", ANY_FUNCTION(array_reshape), METH_VARARGS | METH_KEYWORDS,
     "reshape($self, /, shape, *more, order='C')\n--\n\n"
     "Another shape, in which one extent may be -1. It is a view where strides can express that."},
    {"item", (PyCFunction)array_item_at, METH_VARARGS,
     "item($self, /, *index)\n--\n\nWaits for that element, or for the only one."}};

static PyType_Slot slots[MOST_SLOTS] = {
    {Py_tp_doc, "An array in the daemon's memory.\n\nOperations on it are recorded, and return at once. Reading it "
                "sends them, fused, waits, and raises their failure."},
    {Py_tp_dealloc, array_free},
    {Py_tp_getset, attributes},
    {Py_tp_members, members},
    {Py_tp_methods, methods},
    {Py_tp_hash, array_hash},
    {Py_mp_length, array_length},
    {Py_sq_length, array_length},
    {Py_sq_item, array_at},
    {Py_mp_subscript, array_get},
    {Py_mp_ass_subscript, array_set},
    {Py_nb_bool, array_bool},
    {Py_nb_int, array_int},
    {Py_nb_float, array_float},
    {Py_nb_index, array_index}};

bool array_add(PyObject *module) {
  static PyMethodDef functions[] = {{"is_resident", is_resident, METH_O, NULL}, {0}};
  static PyType_Spec spec = {"gpuprim.DeviceArray", sizeof(Array), 0,
                             Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
  for (size_t i = 0; operator_slots[i].slot; i++)
    slots[OWN_SLOTS + i] = operator_slots[i];
  for (size_t i = 0; reduction_methods[i].ml_name; i++)
    methods[OWN_METHODS + i] = reduction_methods[i];
  return add_type(module, &spec, &array_type) && !PyModule_AddFunctions(module, functions);
}
