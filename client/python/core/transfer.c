/* Elements on their way between the device and NumPy's arrays or Python's numbers. */
#include "client/python/core/array.h"
#include "client/python/core/module.h"
#include "client/python/core/pages.h"

/* What NumPy's documented __array_struct__ points at. The buffer protocol has no bfloat16, and joined the stable ABI
 * only in Python 3.11. */
struct interface {
  int two, rank;
  char kind;
  int item_size, flags;
  const intptr_t *shape, *strides;
  void *data;
};

enum { CONTIGUOUS = 0x1, NOT_SWAPPED = 0x200, WRITEABLE = 0x400 };

struct memory {
  void *data;
  gpuprim_type type;
  struct shape shape;
  size_t size_bytes;
};

/* The memory stays as long as the array does. */
static bool find_memory(PyObject *array, int flags, struct memory *memory) {
  if (!is_instance(array, NUMPY_ARRAY))
    return PyErr_Format(PyExc_TypeError, "a NumPy array is needed, not %R", Py_TYPE(array));
  PyObject *dtype = get_attribute(array, "dtype");
  PyObject *capsule = dtype && to_type(dtype, &memory->type) ? get_attribute(array, "__array_struct__") : NULL;
  const struct interface *interface = capsule ? PyCapsule_GetPointer(capsule, NULL) : NULL;
  bool found = false;
  flags |= CONTIGUOUS | NOT_SWAPPED;
  if (interface && interface->rank > GPUPRIM_MAX_RANK)
    PyErr_Format(PyExc_ValueError, "there are %d axes, and the limit is %d", interface->rank, GPUPRIM_MAX_RANK);
  else if (interface && (interface->flags & flags) != flags)
    PyErr_SetString(PyExc_ValueError, "the NumPy array is strided, swapped or read-only");
  else
    found = interface;
  if (found) {
    memory->data = interface->data;
    memory->size_bytes = (size_t)interface->item_size;
    memory->shape.rank = (uint32_t)interface->rank;
    for (int axis = 0; axis < interface->rank; axis++)
      memory->size_bytes *= memory->shape.extents[axis] = (uint64_t)interface->shape[axis];
  }
  Py_XDECREF(capsule);
  Py_XDECREF(dtype);
  return found;
}

static PyObject *upload(PyObject *Py_UNUSED(module), PyObject *array) {
  struct memory memory = {0};
  Connection *connection = find_memory(array, 0, &memory) ? connection_for_arrays() : NULL;
  if (!connection)
    return NULL;
  PyObject *result = array_new(connection, gpuprim_array_from(connection->graph, memory.type, memory.shape.rank,
                                                              memory.shape.extents, memory.data));
  Py_DECREF(connection);
  return result;
}

/* The elements of a selection share a pass with its length. */
static bool shape_for_read(Array *x, struct shape *shape, uint64_t *count) {
  gpuprim_array_info info;
  return connection_check(x->connection, gpuprim_array_describe(x->array, &info)) &&
         (!info.has_length || connection_check(x->connection, gpuprim_array_evaluate(&x->array, 1))) &&
         array_shape(x, shape, count);
}

static bool read_into(const Array *x, struct memory memory) {
  struct pages pages;
  pages_start(&pages, memory.data, memory.size_bytes);
  const gpuprim_status status = gpuprim_array_read(x->array, memory.data, memory.size_bytes);
  pages_stop(&pages);
  return connection_check(x->connection, status);
}

static PyObject *read_array(PyObject *Py_UNUSED(module), PyObject *arguments) {
  Array *x;
  PyObject *out = Py_None;
  struct shape shape;
  struct memory memory = {0};
  if (!PyArg_ParseTuple(arguments, "O&|O", to_array, &x, &out) || !shape_for_read(x, &shape, NULL))
    return NULL;
  out = out != Py_None ? Py_NewRef(out)
                       : call_imported(NUMPY_EMPTY, "(NO)", tuple_of(shape.extents, shape.rank), dtype_of(x->type));
  if (!out || !find_memory(out, WRITEABLE, &memory) ||
      (memory.type != x->type && !PyErr_Format(PyExc_TypeError, "the NumPy array has another type")) ||
      !read_into(x, memory))
    Py_CLEAR(out);
  return out;
}

PyObject *array_item(Array *self, PyObject *Py_UNUSED(nothing)) {
  struct shape shape;
  uint64_t count = 1;
  if (!array_ready(self) || (self->rank && !shape_for_read(self, &shape, &count)))
    return NULL;
  if (count != 1) {
    PyObject *extents = tuple_of(shape.extents, shape.rank);
    if (extents)
      PyErr_Format(PyExc_ValueError, "an array of the shape %R is not one number", extents);
    Py_XDECREF(extents);
    return NULL;
  }
  union {
    uint8_t u8;
    uint16_t u16;
    uint32_t u32;
    uint64_t u64;
    float f32;
    double f64;
  } bits = {0};
  const size_t size = gpuprim_type_size(self->type), spare = 64 - 8 * size;
  gpuprim_array *wide = is_floating(self->type) && size == 2 ? gpuprim_array_astype(self->array, GPUPRIM_F32) : NULL;
  const bool has_read =
      connection_check(self->connection, gpuprim_array_read(wide ? wide : self->array, &bits, sizeof bits));
  gpuprim_array_release(wide);
  if (!has_read)
    return NULL;
  const uint64_t word = size == 1 ? bits.u8 : size == 2 ? bits.u16 : size == 4 ? bits.u32 : bits.u64;
  switch (gpuprim_type_class(self->type)) {
  case GPUPRIM_LOGICAL:
    return PyBool_FromLong(word != 0);
  case GPUPRIM_SIGNED:
    return PyLong_FromLongLong((int64_t)(word << spare) >> spare);
  case GPUPRIM_UNSIGNED:
    return PyLong_FromUnsignedLongLong(word);
  default:
    return PyFloat_FromDouble(size == 8 ? bits.f64 : bits.f32);
  }
}

bool transfer_add(PyObject *module) {
  static PyMethodDef functions[] = {{"upload", upload, METH_O, NULL}, {"read", read_array, METH_VARARGS, NULL}, {0}};
  return !PyModule_AddFunctions(module, functions);
}
