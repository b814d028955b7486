/* Memory that others reach too: host buffers and published arrays. */
#include "client/python/core/array.h"
#include "client/python/core/module.h"

static PyObject *with_address(PyObject *handle) {
  void *data = handle ? gpuprim_buffer_data(((Handle *)handle)->buffer) : NULL;
  return handle ? Py_BuildValue("Nk", handle, (uintptr_t)data) : NULL;
}

static PyObject *new_host_buffer(PyObject *Py_UNUSED(module), PyObject *size) {
  static const gpuprim_buffer_options options = {GPUPRIM_HOST_MEMORY};
  uint64_t size_bytes;
  struct errand errand;
  Handle *self = to_unsigned(size, &size_bytes) ? handle_begin(HANDLE_BUFFER, &errand) : NULL;
  if (!self)
    return NULL;
  return with_address(handle_end(
      self, &errand, gpuprim_buffer_create(self->connection->gpu, &self->buffer, size_bytes, &options, &errand.env)));
}

static PyObject *wrap(PyObject *Py_UNUSED(module), PyObject *arguments) {
  PyObject *object;
  gpuprim_view view = {.count = 1};
  struct shape shape;
  int writable, constant = false;
  const Handle *handle;
  if (!PyArg_ParseTuple(arguments, "OO&O&O&p|p", &object, to_type, &view.type, to_shape, &shape, to_unsigned,
                        &view.offset, &writable, &constant) ||
      !(handle = handle_of(object, HANDLE_BUFFER)) || !stream_follow(handle->connection))
    return NULL;
  view.buffer = handle->buffer;
  for (uint32_t axis = 0; axis < shape.rank; axis++)
    view.count *= shape.extents[axis];
  Array *x =
      (Array *)array_new(handle->connection, gpuprim_array_wrap(handle->connection->graph,
                                                                gpuprim_operand_of(view, shape.rank, shape.extents),
                                                                writable   ? GPUPRIM_WRITABLE
                                                                : constant ? GPUPRIM_CONSTANT
                                                                           : GPUPRIM_READ_ONLY));
  if (x)
    x->owner = Py_NewRef(object);
  return (PyObject *)x;
}

static PyObject *publish(PyObject *Py_UNUSED(module), PyObject *arguments) {
  const char *name;
  Array *x;
  gpuprim_publish_options options = {0};
  int has_group, replace;
  if (!PyArg_ParseTuple(arguments, "yO&IpIp", &name, to_array, &x, &options.mode, &has_group, &options.group, &replace))
    return NULL;
  options.has_group = has_group;
  options.replace = replace;
  return connection_check(x->connection, gpuprim_array_publish(name, x->array, &options)) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *describe_entry(const gpuprim_entry *entry) {
  return Py_BuildValue("sNiOIIIO", entry->name, tuple_of(entry->shape, entry->rank), entry->type,
                       entry->memory == GPUPRIM_HOST_MEMORY ? Py_True : Py_False, entry->owner, entry->group,
                       entry->mode, entry->damaged ? Py_True : Py_False);
}

static PyObject *attach(PyObject *Py_UNUSED(module), PyObject *arguments) {
  const char *name;
  int writable;
  gpuprim_view view = {0};
  struct errand errand;
  Handle *self = PyArg_ParseTuple(arguments, "yp", &name, &writable) ? handle_begin(HANDLE_BUFFER, &errand) : NULL;
  if (!self)
    return NULL;
  const gpuprim_status status =
      gpuprim_attach(self->connection->gpu, &view, name, &(gpuprim_attach_options){.writable = writable}, &errand.env);
  self->buffer = view.buffer;
  PyObject *buffer = with_address(handle_end(self, &errand, status));
  return buffer ? Py_BuildValue("NN", buffer, describe_entry(gpuprim_buffer_entry(view.buffer))) : NULL;
}

static PyObject *unpublish(PyObject *Py_UNUSED(module), PyObject *arguments) {
  Connection *connection;
  const char *name;
  struct errand errand;
  if (!PyArg_ParseTuple(arguments, "O!y", connection_type, &connection, &name) || !errand_begin(&errand, connection) ||
      !errand_end(&errand, gpuprim_unpublish(connection->gpu, name, &errand.env)))
    return NULL;
  return Py_NewRef(Py_None);
}

struct listing {
  struct errand errand;
  PyObject *entries;
};

static void add_entry(const gpuprim_entry *entry, void *context) {
  struct listing *listing = context;
  PyEval_RestoreThread(listing->errand.thread);
  PyObject *item = listing->entries ? describe_entry(entry) : NULL;
  if (!item || PyList_Append(listing->entries, item))
    Py_CLEAR(listing->entries);
  Py_XDECREF(item);
  PyEval_SaveThread();
}

static PyObject *published(PyObject *Py_UNUSED(module), PyObject *arguments) {
  Connection *connection;
  struct listing listing;
  if (!PyArg_ParseTuple(arguments, "O!", connection_type, &connection) || !(listing.entries = PyList_New(0)))
    return NULL;
  if (!errand_begin(&listing.errand, connection) ||
      !errand_end(&listing.errand, gpuprim_list_entries(connection->gpu, add_entry, &listing, &listing.errand.env)))
    Py_CLEAR(listing.entries);
  return listing.entries;
}

bool sharing_add(PyObject *module) {
  static PyMethodDef functions[] = {{"new_host_buffer", new_host_buffer, METH_O, NULL},
                                    {"wrap", wrap, METH_VARARGS, NULL},
                                    {"publish", publish, METH_VARARGS, NULL},
                                    {"attach", attach, METH_VARARGS, NULL},
                                    {"unpublish", unpublish, METH_VARARGS, NULL},
                                    {"published", published, METH_VARARGS, NULL},
                                    {0}};
  return !PyModule_AddFunctions(module, functions);
}
