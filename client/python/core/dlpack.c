/* Arrays on their way to and from other libraries' memory on the device. gpuprim/_foreign.py decides which way. */
#include "client/python/core/array.h"
#include "client/python/core/dlpack_abi.h"
#include "client/python/core/module.h"

/* An array that another library holds. All are listed, so that a tensor in our own memory is known when it returns. */
struct lent {
  struct dl_plain plain;
  struct dl_versioned versioned;
  int64_t shape[GPUPRIM_MAX_RANK], strides[GPUPRIM_MAX_RANK];
  Array *array;
  const gpuprim_mapping *mapping; /* NULL if it has no elements */
  struct lent *next, **back;
};

static struct lent *all_lent;

static struct dl_type dl_type_of(gpuprim_type type) {
  static const uint8_t codes[] = {[GPUPRIM_LOGICAL] = DL_BOOL,
                                  [GPUPRIM_SIGNED] = DL_INT,
                                  [GPUPRIM_UNSIGNED] = DL_UINT,
                                  [GPUPRIM_FLOATING] = DL_FLOAT};
  return (struct dl_type){type == GPUPRIM_BF16 ? DL_BFLOAT : codes[gpuprim_type_class(type)],
                          (uint8_t)(8 * gpuprim_type_size(type)), 1};
}

/* Any thread may call it, with or without the GIL, and even once Python has ended. */
static void take_back(struct lent *lent) {
  if (!Py_IsInitialized())
    return;
  const PyGILState_STATE state = PyGILState_Ensure();
  PyObject *type, *exception, *traceback; /* that may be on its way */
  PyErr_Fetch(&type, &exception, &traceback);
  if ((*lent->back = lent->next))
    lent->next->back = lent->back;
  gpuprim_array_unmap(lent->array->array, lent->mapping);
  Py_DECREF(lent->array);
  PyMem_Free(lent);
  PyErr_Restore(type, exception, traceback);
  PyGILState_Release(state);
}

static void delete_plain(struct dl_plain *self) { take_back(self->context); }
static void delete_versioned(struct dl_versioned *self) { take_back(self->context); }

/* A consumer that takes the tensor over renames the capsule. */
static void free_capsule(PyObject *capsule) {
  if (PyCapsule_IsValid(capsule, PLAIN_CAPSULE))
    delete_plain(PyCapsule_GetPointer(capsule, PLAIN_CAPSULE));
  else if (PyCapsule_IsValid(capsule, VERSIONED_CAPSULE))
    delete_versioned(PyCapsule_GetPointer(capsule, VERSIONED_CAPSULE));
}

/* Several consumers ignore `byte_offset`, so the address includes it. */
static void describe(struct lent *lent, const gpuprim_array_info *info, int32_t device) {
  char *data = lent->mapping ? (char *)lent->mapping->address + info->offset * gpuprim_type_size(info->type) : NULL;
  const struct dl_tensor tensor = {data,
                                   device < 0 ? DL_CPU : DL_CUDA,
                                   device < 0 ? 0 : device,
                                   (int32_t)info->rank,
                                   dl_type_of(info->type),
                                   lent->shape,
                                   lent->strides,
                                   0};
  int64_t compact = 1;
  for (uint32_t axis = info->rank; axis--; compact *= info->shape[axis] ? lent->shape[axis] : 1) {
    lent->shape[axis] = (int64_t)info->shape[axis];
    lent->strides[axis] = data && info->shape[axis] > 1 ? info->strides[axis] : compact;
  }
  lent->plain = (struct dl_plain){tensor, lent, delete_plain};
  lent->versioned = (struct dl_versioned){1, 0, lent, delete_versioned, info->writable ? 0 : DL_READ_ONLY, tensor};
}

static PyObject *to_dlpack(PyObject *Py_UNUSED(module), PyObject *arguments) {
  Array *x;
  int device, versioned, copied;
  struct shape shape;
  uint64_t count;
  gpuprim_array_info info;
  if (!PyArg_ParseTuple(arguments, "O&ipp", to_array, &x, &device, &versioned, &copied) ||
      !array_shape(x, &shape, &count) || !connection_check(x->connection, gpuprim_array_describe(x->array, &info)))
    return NULL;
  struct lent *lent = PyMem_Calloc(1, sizeof *lent);
  if (!lent)
    return PyErr_NoMemory();
  if (count && !connection_check(x->connection, gpuprim_array_map(x->array, &lent->mapping))) {
    PyMem_Free(lent);
    return NULL;
  }
  lent->array = (Array *)Py_NewRef((PyObject *)x);
  if ((lent->next = all_lent))
    all_lent->back = &lent->next;
  *(lent->back = &all_lent) = lent;
  describe(lent, &info, device);
  lent->versioned.flags |= copied ? DL_IS_COPIED : 0;
  PyObject *capsule = versioned ? PyCapsule_New(&lent->versioned, VERSIONED_CAPSULE, free_capsule)
                                : PyCapsule_New(&lent->plain, PLAIN_CAPSULE, free_capsule);
  if (!capsule)
    take_back(lent);
  return capsule;
}

static PyObject *tuple_of_signed(const int64_t *numbers, int32_t count) {
  PyObject *tuple = PyTuple_New(count);
  for (int32_t i = 0; tuple && i < count; i++) {
    PyObject *number = PyLong_FromLongLong(numbers[i]);
    if (!number || PyTuple_SetItem(tuple, i, number))
      Py_CLEAR(tuple);
  }
  return tuple;
}

/* The capsule stays the owner, and frees the tensor when it goes. As for NumPy, one with no flags is read-only. */
static PyObject *read_dlpack(PyObject *Py_UNUSED(module), PyObject *capsule) {
  const struct dl_versioned *versioned =
      PyCapsule_IsValid(capsule, VERSIONED_CAPSULE) ? PyCapsule_GetPointer(capsule, VERSIONED_CAPSULE) : NULL;
  if (versioned && versioned->major != 1)
    return PyErr_Format(PyExc_BufferError, "the array comes by DLPack %u, and gpuprim knows version 1",
                        versioned->major);
  const struct dl_tensor *tensor = versioned ? &versioned->tensor : PyCapsule_GetPointer(capsule, PLAIN_CAPSULE);
  if (!tensor)
    return NULL;
  gpuprim_type type = GPUPRIM_BOOL;
  for (struct dl_type ours;
       gpuprim_type_size(type) && (ours = dl_type_of(type), memcmp(&ours, &tensor->type, sizeof ours) != 0);)
    type++;
  if (!gpuprim_type_size(type))
    return PyErr_Format(PyExc_TypeError,
                        "gpuprim has no such type as the array's, which is DLPack's kind %d with %d bits",
                        tensor->type.code, tensor->type.bits * tensor->type.lanes);
  return Py_BuildValue("KiNNN", (uintptr_t)tensor->data + tensor->byte_offset, type,
                       tuple_of_signed(tensor->shape, tensor->rank),
                       tensor->strides ? tuple_of_signed(tensor->strides, tensor->rank) : Py_NewRef(Py_None),
                       PyBool_FromLong(versioned && !(versioned->flags & DL_READ_ONLY)));
}

/* Of a tuple of an address, a type's number, a shape, its strides and a stream. */
static int to_elements(PyObject *object, gpuprim_device_elements *elements) {
  unsigned long long address, stream;
  struct shape shape;
  PyObject *strides;
  if (!PyArg_ParseTuple(object, "KiO&O!K", &address, &elements->type, to_shape, &shape, &PyTuple_Type, &strides,
                        &stream))
    return false;
  elements->address = (void *)address; // NOLINT(performance-no-int-to-ptr)
  elements->stream = (void *)stream;   // NOLINT(performance-no-int-to-ptr)
  elements->rank = shape.rank;
  for (uint32_t axis = 0; axis < shape.rank && !PyErr_Occurred(); axis++) {
    PyObject *stride = PyTuple_GetItem(strides, axis);
    elements->shape[axis] = shape.extents[axis];
    elements->strides[axis] = stride ? PyLong_AsLongLong(stride) : 0;
  }
  return !PyErr_Occurred();
}

/* Of several, one that can be written. */
static const struct lent *find_lent(const gpuprim_device_elements *elements, const Connection *connection) {
  const struct lent *found = NULL;
  for (const struct lent *lent = all_lent; lent && (!found || found->versioned.flags & DL_READ_ONLY);
       lent = lent->next) {
    const uintptr_t place = lent->mapping ? (uintptr_t)elements->address - (uintptr_t)lent->mapping->address : 0;
    if (lent->mapping && place < lent->mapping->size_bytes && lent->array->connection == connection &&
        lent->array->type == elements->type && place % gpuprim_type_size(elements->type) == 0)
      found = lent;
  }
  return found;
}

static PyObject *find_ours(PyObject *Py_UNUSED(module), PyObject *object) {
  gpuprim_device_elements elements;
  Connection *connection = to_elements(object, &elements) ? connection_for_arrays() : NULL;
  if (!connection)
    return NULL;
  const struct lent *lent = find_lent(&elements, connection);
  Py_DECREF(connection);
  if (!lent)
    return Py_NewRef(Py_None);
  const uint64_t offset =
      (uint64_t)((char *)elements.address - (char *)lent->mapping->address) / gpuprim_type_size(elements.type);
  Array *base = (Array *)Py_NewRef((PyObject *)lent->array);
  PyObject *view =
      array_new_view(base, gpuprim_array_strided(base->array, elements.rank, elements.shape, elements.strides, offset));
  Py_DECREF(base);
  return view;
}

static PyObject *from_device(PyObject *Py_UNUSED(module), PyObject *object) {
  gpuprim_device_elements elements;
  Connection *connection = to_elements(object, &elements) ? connection_for_arrays() : NULL;
  if (!connection)
    return NULL;
  PyObject *result = array_new(connection, gpuprim_array_from_device(connection->graph, &elements));
  Py_DECREF(connection);
  return result;
}

static PyObject *to_device(PyObject *Py_UNUSED(module), PyObject *arguments) {
  Array *x;
  gpuprim_device_elements elements;
  if (!PyArg_ParseTuple(arguments, "O&O&", to_array, &x, to_elements, &elements) ||
      !connection_check(x->connection, gpuprim_array_to_device(x->array, &elements)))
    return NULL;
  return Py_NewRef(Py_None);
}

static PyObject *cuda_device(PyObject *Py_UNUSED(module), PyObject *arguments) {
  Connection *connection;
  int32_t device;
  if (!PyArg_ParseTuple(arguments, "O!", connection_type, &connection))
    return NULL;
  PyThreadState *thread = PyEval_SaveThread();
  const gpuprim_status status = gpuprim_cuda_device(connection->gpu, &device);
  PyEval_RestoreThread(thread);
  return connection_check(connection, status) ? PyLong_FromLong(device) : NULL;
}

/* Most arguments are of a few types that are no arrays, and a missing attribute is slow to find. */
static bool may_be_foreign(PyTypeObject *type) {
  enum { REMEMBERED = 16 };
  static PyObject *plain[REMEMBERED];
  static size_t count;
  for (size_t i = 0; i < REMEMBERED; i++)
    if (plain[i] == (PyObject *)type)
      return false;
  if (!PyType_IsSubtype(type, (PyTypeObject *)imported(NUMPY_ARRAY)) &&
      (PyObject_HasAttrString((PyObject *)type, "__dlpack_device__") ||
       PyObject_HasAttrString((PyObject *)type, "__cuda_array_interface__")))
    return true;
  PyObject **place = &plain[count++ % REMEMBERED], *forgotten = *place;
  *place = Py_NewRef((PyObject *)type);
  Py_XDECREF(forgotten);
  return false;
}

/* One that cannot say where it is has the host's way still open to it. */
bool is_cuda_array(PyObject *object) {
  if (is_array(object) || !may_be_foreign(Py_TYPE(object)))
    return false;
  PyObject *device = PyObject_CallMethod(object, "__dlpack_device__", NULL);
  int kind = 0;
  PyObject *number;
  if (!device || !PyArg_ParseTuple(device, "iO", &kind, &number))
    PyErr_Clear();
  Py_XDECREF(device);
  return kind ? kind == DL_CUDA : PyObject_HasAttrString(object, "__cuda_array_interface__");
}

static PyObject *is_cuda(PyObject *Py_UNUSED(module), PyObject *object) {
  return PyBool_FromLong(is_cuda_array(object));
}

bool dlpack_add(PyObject *module) {
  static PyMethodDef functions[] = {
      {"to_dlpack", to_dlpack, METH_VARARGS, NULL}, {"read_dlpack", read_dlpack, METH_O, NULL},
      {"find_ours", find_ours, METH_O, NULL},       {"from_device", from_device, METH_O, NULL},
      {"to_device", to_device, METH_VARARGS, NULL}, {"cuda_device", cuda_device, METH_VARARGS, NULL},
      {"is_cuda", is_cuda, METH_O, NULL},           {0}};
  return !PyModule_AddFunctions(module, functions);
}
