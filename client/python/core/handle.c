#include "client/python/core/handle.h"

#include "client/python/core/module.h"
#include "client/python/core/values.h"

#include <structmember.h>

PyTypeObject *handle_type;

static const char *const kind_names[] = {"the stream", "the pool", "the buffer", "the kernel", "the function"};

/* Python keeps the entered stream for each task, and the graph keeps one for each thread. So the two are compared at
 * every call, but only while the program has any. The thread's dictionary holds the reference. */
static size_t stream_count;
static _Thread_local Handle *used;
static const char used_key[] = "gpuprim stream";

static Handle *handle_new(enum handle_kind kind) {
  Connection *connection = connection_current();
  Handle *self = connection ? object_new(handle_type, sizeof *self) : NULL;
  if (!self) {
    Py_XDECREF((PyObject *)connection);
    return NULL;
  }
  self->connection = connection;
  self->kind = kind;
  stream_count += kind == HANDLE_STREAM;
  return self;
}

Handle *handle_begin(enum handle_kind kind, struct errand *errand) {
  Handle *self = handle_new(kind);
  if (self && !errand_begin(errand, self->connection))
    Py_CLEAR(self);
  return self;
}

PyObject *handle_end(Handle *handle, struct errand *errand, gpuprim_status status) {
  if (!errand_end(errand, status))
    Py_CLEAR(handle);
  return (PyObject *)handle;
}

Handle *handle_of(PyObject *object, enum handle_kind kind) {
  Handle *self = (Handle *)object;
  if (Py_TYPE(object) != handle_type || self->kind != kind)
    return (Handle *)PyErr_Format(PyExc_TypeError, "%R is not %s", object, kind_names[kind]);
  return connection_require(self->connection, kind_names[kind]) ? self : NULL;
}

/* It fails only with the connection, which then takes the object with it. */
static void destroy(Handle *self) {
  gpuprim *gpu = self->connection->gpu;
  gpuprim_env env = {.nosync = true};
  PyThreadState *thread = PyEval_SaveThread();
  const gpuprim_status opened = gpuprim_stream_create(gpu, &env.stream); /* or else the thread's own will do */
  const gpuprim_status status = self->kind == HANDLE_POOL     ? gpuprim_pool_destroy(gpu, self->pool, &env)
                                : self->kind == HANDLE_BUFFER ? gpuprim_buffer_destroy(gpu, self->buffer, &env)
                                : self->kind == HANDLE_KERNEL ? gpuprim_kernel_destroy(gpu, self->kernel, &env)
                                                              : gpuprim_function_destroy(gpu, self->function, &env);
  (void)opened, (void)status;
  gpuprim_stream_destroy(gpu, env.stream);
  PyEval_RestoreThread(thread);
}

static void handle_free(Handle *self) {
  if (self->kind == HANDLE_STREAM) {
    gpuprim_stream_destroy(self->connection->gpu, self->env.stream);
    stream_count--;
  } else {
    destroy(self);
  }
  Py_XDECREF(self->pool_handle);
  Py_DECREF(self->connection);
  object_free(self);
}

/* The work that was recorded on a stream goes there before another is used. A failure stays with its arrays. */
static void leave_stream(PyObject *capsule) {
  Handle *stream = PyCapsule_GetPointer(capsule, NULL);
  if (used == stream) {
    gpuprim_graph *graph = stream->connection->graph;
    used = NULL;
    const gpuprim_status sent = gpuprim_graph_ticket(graph, NULL), left = gpuprim_graph_use(graph, NULL);
    (void)sent, (void)left;
  }
  Py_DECREF(stream);
}

static bool change_stream(Connection *connection, Handle *stream) {
  PyObject *dictionary = PyThreadState_GetDict();
  if (!dictionary)
    return PyErr_NoMemory();
  if (used ? PyDict_DelItemString(dictionary, used_key)
           : !connection_check(connection, gpuprim_graph_ticket(connection->graph, NULL)))
    return false;
  if (!stream)
    return true;
  PyObject *capsule = PyCapsule_New(stream, NULL, leave_stream);
  if (!capsule)
    return false;
  Py_INCREF((PyObject *)stream);
  if (!PyDict_SetItemString(dictionary, used_key, capsule) &&
      connection_check(connection, gpuprim_graph_use(connection->graph, &stream->env)))
    used = stream;
  Py_DECREF(capsule);
  return used == stream;
}

bool stream_follow(Connection *connection) {
  if (!stream_count)
    return true;
  PyObject *get = imported(PACKAGE_ENTERED), *entered = get ? PyObject_CallNoArgs(get) : NULL;
  if (!entered)
    return false;
  Handle *stream = (Handle *)entered;
  stream = Py_TYPE(entered) == handle_type && stream->connection == connection ? stream : NULL;
  const bool follows = stream == used || change_stream(connection, stream);
  Py_DECREF(entered);
  return follows;
}

gpuprim_determinism stream_determinism(void) { return used ? used->env.determinism : GPUPRIM_DEFAULT_DETERMINISM; }

static PyObject *follow_stream(PyObject *Py_UNUSED(module), PyObject *object) {
  if (Py_TYPE(object) != connection_type)
    return PyErr_Format(PyExc_TypeError, "%R is no connection", object);
  Connection *connection = (Connection *)object;
  return connection->end || stream_follow(connection) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *new_stream(PyObject *Py_UNUSED(module), PyObject *arguments) {
  gpuprim_determinism determinism;
  PyObject *given;
  Handle *pool = NULL, *self;
  if (!PyArg_ParseTuple(arguments, "iO", &determinism, &given) ||
      (given != Py_None && !(pool = handle_of(given, HANDLE_POOL))) || !(self = handle_new(HANDLE_STREAM)))
    return NULL;
  self->pool_handle = Py_XNewRef((PyObject *)pool);
  self->env = (gpuprim_env){.pool = pool ? pool->pool : NULL, .determinism = determinism};
  if (!connection_check(self->connection, gpuprim_stream_create(self->connection->gpu, &self->env.stream)))
    Py_CLEAR(self);
  return (PyObject *)self;
}

static PyObject *new_pool(PyObject *Py_UNUSED(module), PyObject *limit) {
  gpuprim_pool_options options;
  struct errand errand;
  Handle *self = to_unsigned(limit, &options.limit_bytes) ? handle_begin(HANDLE_POOL, &errand) : NULL;
  if (!self)
    return NULL;
  return handle_end(self, &errand, gpuprim_pool_create(self->connection->gpu, &self->pool, &options, &errand.env));
}

static PyObject *pool_figures(PyObject *Py_UNUSED(module), PyObject *object) {
  gpuprim_pool_figures figures;
  struct errand errand;
  Handle *self = handle_of(object, HANDLE_POOL);
  if (!self || !errand_begin(&errand, self->connection) ||
      !errand_end(&errand, gpuprim_pool_get_figures(self->connection->gpu, self->pool, &figures, &errand.env)))
    return NULL;
  return Py_BuildValue("kk", figures.used_bytes, figures.peak_bytes);
}

static PyObject *refuse_copy(Handle *self, PyObject *Py_UNUSED(nothing)) {
  return PyErr_Format(PyExc_TypeError, "%s cannot be copied or pickled", kind_names[self->kind]);
}

bool handle_add(PyObject *module) {
  static PyMethodDef functions[] = {{"follow_stream", follow_stream, METH_O, NULL},
                                    {"new_stream", new_stream, METH_VARARGS, NULL},
                                    {"new_pool", new_pool, METH_O, NULL},
                                    {"pool_figures", pool_figures, METH_O, NULL},
                                    {0}};
  static PyMethodDef methods[] = {{"__reduce__", (PyCFunction)refuse_copy, METH_NOARGS, NULL}, {0}};
  static PyMemberDef members[] = {{"connection", T_OBJECT, offsetof(Handle, connection), READONLY, NULL}, {0}};
  static PyType_Slot slots[] = {{Py_tp_dealloc, handle_free}, {Py_tp_methods, methods}, {Py_tp_members, members}, {0}};
  static PyType_Spec spec = {"gpuprim._core.Handle", sizeof(Handle), 0,
                             Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
  return add_type(module, &spec, &handle_type) && !PyModule_AddFunctions(module, functions);
}
