/* The library tells of a request's time while it holds the connection's lock, where no Python may run. So each is
 * copied to a list. */
#include "client/python/core/connection.h"
#include "client/python/core/module.h"

#include <stdatomic.h>
#include <stdio.h>

struct record {
  struct record *earlier;
  gpuprim_timing timing;
  char kind[16];
};

static _Atomic(struct record *) latest;
static atomic_bool lacks_memory;

static void keep(const gpuprim_timing *timing, void *Py_UNUSED(context)) {
  struct record *record = malloc(sizeof *record);
  if (!record) {
    lacks_memory = true;
    return;
  }
  *record = (struct record){latest, *timing, ""};
  snprintf(record->kind, sizeof record->kind, "%s", timing->kind);
  while (!atomic_compare_exchange_weak(&latest, &record->earlier, record))
    ;
}

static PyObject *time_requests(PyObject *Py_UNUSED(module), PyObject *on) {
  const int truth = PyObject_IsTrue(on);
  Connection *connection = truth < 0 ? NULL : connection_current();
  if (!connection)
    return NULL;
  struct errand errand;
  const bool good = errand_begin(&errand, connection) &&
                    errand_end(&errand, gpuprim_time_requests(connection->gpu, truth ? keep : NULL, NULL, &errand.env));
  Py_DECREF(connection);
  return good ? Py_NewRef(Py_None) : NULL;
}

static PyObject *take_timings(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
  PyObject *list = atomic_exchange(&lacks_memory, false) ? PyErr_NoMemory() : PyList_New(0);
  for (struct record *record = atomic_exchange(&latest, NULL), *earlier; record; record = earlier) {
    const gpuprim_timing *timing = &record->timing;
    PyObject *item = list ? Py_BuildValue("(kk)skk", timing->ticket.stream, timing->ticket.sequence, record->kind,
                                          timing->start_ns, timing->duration_ns)
                          : NULL;
    if (!item || PyList_Append(list, item))
      Py_CLEAR(list);
    Py_XDECREF(item);
    earlier = record->earlier;
    free(record);
  }
  if (list && PyList_Reverse(list))
    Py_CLEAR(list);
  return list;
}

bool timings_add(PyObject *module) {
  static PyMethodDef functions[] = {
      {"time_requests", time_requests, METH_O, NULL}, {"take_timings", take_timings, METH_NOARGS, NULL}, {0}};
  return !PyModule_AddFunctions(module, functions);
}
