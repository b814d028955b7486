#include "client/python/core/connection.h"

#include "client/python/core/module.h"
#include "client/python/core/values.h"

#include <structmember.h>

PyTypeObject *connection_type;
PyObject *tagger;
static Connection *current;

Connection *connection_current(void) {
  if (current && !current->end)
    return (Connection *)Py_NewRef((PyObject *)current);
  return (Connection *)call_imported(PACKAGE_CONNECT, "()");
}

static void *raise_error(PyObject *error) {
  if (error)
    PyErr_SetObject((PyObject *)Py_TYPE(error), error);
  Py_XDECREF(error);
  return NULL;
}

bool connection_require(Connection *connection, const char *what) {
  PyObject *status, *words;
  if (connection->end && PyArg_ParseTuple(connection->end, "UU", &status, &words))
    raise_error(call_imported(PACKAGE_ERROR, "(ON)", status, PyUnicode_FromFormat("%s belongs to %U", what, words)));
  return !connection->end;
}

void *connection_fail(Connection *connection, gpuprim_status status) {
  if (PyErr_Occurred())
    return NULL;
  const char *name = gpuprim_status_name(status), *text = gpuprim_last_error();
  PyObject *message = PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace");
  if (!message)
    return NULL;
  if (!connection->end && (status == GPUPRIM_DISCONNECTED || status == GPUPRIM_PROTOCOL_ERROR ||
                           status == GPUPRIM_DEVICE_ERROR || status == GPUPRIM_FORKED))
    connection->end = Py_BuildValue("sN", name, PyUnicode_FromFormat("a connection that is lost: %U", message));
  return raise_error(call_imported(PACKAGE_ERROR, "(sN)", name, message));
}

bool errand_begin(struct errand *errand, Connection *connection) {
  *errand = (struct errand){.connection = connection};
  if (connection->idle_count)
    errand->env.stream = connection->idle[--connection->idle_count];
  else if (!connection_check(connection, gpuprim_stream_create(connection->gpu, &errand->env.stream)))
    return false;
  errand->thread = PyEval_SaveThread();
  return true;
}

bool errand_end(struct errand *errand, gpuprim_status status) {
  Connection *connection = errand->connection;
  PyEval_RestoreThread(errand->thread);
  if (connection->idle_count < IDLE_STREAMS)
    connection->idle[connection->idle_count++] = errand->env.stream;
  else
    gpuprim_stream_destroy(connection->gpu, errand->env.stream);
  return connection_check(connection, status);
}

static void *release_gil(void *Py_UNUSED(context)) { return PyEval_SaveThread(); }
static void take_gil(void *Py_UNUSED(context), void *thread) { PyEval_RestoreThread(thread); }
static bool is_interrupted(void *Py_UNUSED(context)) { return PyErr_Occurred() || PyErr_CheckSignals(); }

/* The operation cannot fail for its tag, so Ctrl-C is put off until it is over. */
uint64_t connection_tag(void) {
  uint64_t number = 0;
  if (!tagger || PyErr_Occurred())
    return 0;
  PyObject *function = Py_NewRef(tagger), *result = PyObject_CallNoArgs(function);
  if (!result || !to_unsigned(result, &number)) {
    if (PyErr_ExceptionMatches(PyExc_KeyboardInterrupt))
      PyErr_SetInterrupt();
    else
      PyErr_WriteUnraisable(function);
    PyErr_Clear();
  }
  Py_XDECREF(result);
  Py_DECREF(function);
  return number;
}

static uint64_t tag(void *Py_UNUSED(context)) { return connection_tag(); }

static PyObject *connection_new(PyTypeObject *type, PyObject *arguments, PyObject *Py_UNUSED(keywords)) {
  static const gpuprim_graph_options hooks = {
      .tag = tag, .pause = release_gil, .resume = take_gil, .interrupted = is_interrupted, .counted = true};
  gpuprim_connect_options options = {0};
  Py_ssize_t size;
  Connection *self =
      PyArg_ParseTuple(arguments, "z#yL", &options.socket_path, &size, &options.daemon_path, &options.timeout_ms)
          ? object_new(type, sizeof *self)
          : NULL;
  if (!self)
    return NULL;
  PyThreadState *thread = PyEval_SaveThread();
  const gpuprim_status status = gpuprim_connect(&self->gpu, &options);
  PyEval_RestoreThread(thread);
  if (!connection_check(self, status ? status : gpuprim_graph_create(self->gpu, &self->graph, &hooks)) ||
      !connection_check(self, gpuprim_stream_create(self->gpu, &self->idle[self->idle_count++])))
    Py_CLEAR(self);
  return (PyObject *)self;
}

/* No call will follow that could raise the failure. */
static void report(gpuprim_status status) {
  if (status && status != GPUPRIM_FORKED)
    fprintf(stderr, "gpuprim: a write to a shared array failed: %s\n", gpuprim_last_error());
}

static void finish_at_exit(void) {
  if (current && !current->end)
    report(gpuprim_finish(current->gpu));
}

static void connection_free(Connection *self) {
  gpuprim_graph_destroy(self->graph);
  PyThreadState *thread = PyEval_SaveThread();
  gpuprim_disconnect(self->gpu);
  PyEval_RestoreThread(thread);
  Py_XDECREF(self->end);
  object_free(self);
}

static PyObject *finish_writes(Connection *self, PyObject *Py_UNUSED(nothing)) {
  const gpuprim_status status = self->end ? GPUPRIM_OK : gpuprim_graph_wait_shared(self->graph);
  if (PyErr_Occurred())
    return NULL;
  report(status);
  return Py_NewRef(Py_None);
}

static PyObject *make_current(Connection *self, PyObject *Py_UNUSED(nothing)) {
  Connection *last = current;
  current = (Connection *)Py_NewRef((PyObject *)self);
  Py_XDECREF((PyObject *)last);
  return Py_NewRef(Py_None);
}

static PyObject *require(Connection *self, PyObject *what) {
  const char *text = PyUnicode_AsUTF8AndSize(what, NULL);
  return text && connection_require(self, text) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *describe_device(Connection *self, PyObject *Py_UNUSED(nothing)) {
  const gpuprim_device_info *info = gpuprim_device(self->gpu);
  uint64_t sizes[32];
  size_t count = 0;
  for (; count < info->warp_size_count && count < sizeof sizes / sizeof *sizes; count++)
    sizes[count] = info->warp_sizes[count];
  return Py_BuildValue("ssskkIIN", info->name, info->backend, info->daemon_version, info->memory_bytes,
                       info->host_memory_bytes, info->multiprocessors, info->preferred_warp_size,
                       tuple_of(sizes, count));
}

static PyObject *notice(Connection *self, PyObject *Py_UNUSED(nothing)) {
  return PyUnicode_FromString(gpuprim_device(self->gpu)->notice);
}

static PyObject *current_connection(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
  return (PyObject *)connection_current();
}

bool connection_add(PyObject *module) {
  static PyMethodDef functions[] = {{"current_connection", current_connection, METH_NOARGS, NULL}, {0}};
  static PyMethodDef methods[] = {{"finish_writes", (PyCFunction)finish_writes, METH_NOARGS, NULL},
                                  {"make_current", (PyCFunction)make_current, METH_NOARGS, NULL},
                                  {"require", (PyCFunction)require, METH_O, NULL},
                                  {"notice", (PyCFunction)notice, METH_NOARGS, NULL},
                                  {"describe_device", (PyCFunction)describe_device, METH_NOARGS, NULL},
                                  {0}};
  static PyMemberDef members[] = {{"end", T_OBJECT, offsetof(Connection, end), 0, NULL}, {0}};
  static PyType_Slot slots[] = {{Py_tp_new, connection_new},
                                {Py_tp_dealloc, connection_free},
                                {Py_tp_methods, methods},
                                {Py_tp_members, members},
                                {0}};
  static PyType_Spec spec = {"gpuprim._core.Connection", sizeof(Connection), 0, Py_TPFLAGS_DEFAULT, slots};
  Py_AtExit(finish_at_exit); /* without it the library still finishes, but in silence */
  return add_type(module, &spec, &connection_type) && !PyModule_AddFunctions(module, functions);
}
