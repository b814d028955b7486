/* Waiting for work, in a thread or in an event loop. A ticket is a tuple of its stream and its sequence. */
#include "client/python/core/array.h"
#include "client/python/core/module.h"

static PyObject *ticket_of(Connection *connection, gpuprim_status status, const gpuprim_ticket *ticket) {
  if (!connection_check(connection, status))
    return NULL;
  return Py_BuildValue("O(kk)", connection, ticket->stream, ticket->sequence);
}

static PyObject *array_ticket(PyObject *Py_UNUSED(module), PyObject *object) {
  Array *x;
  gpuprim_ticket ticket;
  return to_array(object, &x) ? ticket_of(x->connection, gpuprim_array_ticket(x->array, &ticket), &ticket) : NULL;
}

static PyObject *stream_ticket(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
  Connection *connection = connection_for_arrays();
  gpuprim_ticket ticket;
  if (!connection)
    return NULL;
  PyObject *result = ticket_of(connection, gpuprim_graph_ticket(connection->graph, &ticket), &ticket);
  Py_DECREF(connection);
  return result;
}

static PyObject *wait_ticket(PyObject *Py_UNUSED(module), PyObject *arguments) {
  Connection *connection;
  gpuprim_ticket ticket;
  int64_t timeout_ms;
  if (!PyArg_ParseTuple(arguments, "O!(kk)l", connection_type, &connection, &ticket.stream, &ticket.sequence,
                        &timeout_ms))
    return NULL;
  const gpuprim_status status = gpuprim_graph_wait_ticket(connection->graph, ticket, timeout_ms);
  if (status == GPUPRIM_TIMEOUT && !PyErr_Occurred())
    return Py_NewRef(Py_False);
  return connection_check(connection, status) ? Py_NewRef(Py_True) : NULL;
}

static PyObject *watch(PyObject *Py_UNUSED(module), PyObject *arguments) {
  Connection *connection;
  gpuprim_ticket ticket;
  PyObject *number;
  int descriptor;
  if (!PyArg_ParseTuple(arguments, "O!(kk)O!", connection_type, &connection, &ticket.stream, &ticket.sequence,
                        &PyLong_Type, &number))
    return NULL;
  void *tag = PyLong_AsVoidPtr(number);
  if (PyErr_Occurred() || !connection_check(connection, gpuprim_descriptor(connection->gpu, &descriptor)) ||
      !connection_check(connection, gpuprim_watch(connection->gpu, ticket, tag)))
    return NULL;
  return PyLong_FromLong(descriptor);
}

static PyObject *reap(PyObject *Py_UNUSED(module), PyObject *arguments) {
  enum { MOST = 64 };
  Connection *connection;
  gpuprim_completion completions[MOST];
  uint64_t tags[MOST];
  size_t count;
  if (!PyArg_ParseTuple(arguments, "O!", connection_type, &connection))
    return NULL;
  PyThreadState *thread = PyEval_SaveThread();
  if (gpuprim_reap(connection->gpu, completions, MOST, &count)) /* only once all have been handed out */
    count = 0;
  PyEval_RestoreThread(thread);
  for (size_t i = 0; i < count; i++)
    tags[i] = (uintptr_t)completions[i].tag;
  return tuple_of(tags, count);
}

bool tickets_add(PyObject *module) {
  static PyMethodDef functions[] = {{"array_ticket", array_ticket, METH_O, NULL},
                                    {"stream_ticket", stream_ticket, METH_NOARGS, NULL},
                                    {"wait_ticket", wait_ticket, METH_VARARGS, NULL},
                                    {"watch", watch, METH_VARARGS, NULL},
                                    {"reap", reap, METH_VARARGS, NULL},
                                    {0}};
  return !PyModule_AddFunctions(module, functions);
}
