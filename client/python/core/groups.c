/* The group-by. gpuprim/_core.pyi says how its arrays are ordered. */
#include "client/python/core/loans.h"
#include "client/python/core/module.h"

enum { LENGTH, WHERE, FIRST_KEY };
enum { COUNT, FIRST_KEY_OUT };

struct group_request {
  struct request request;
  gpuprim_grouping grouping;
  gpuprim_aggregate aggregates[GPUPRIM_MAX_AGGREGATES];
  unsigned places[GPUPRIM_MAX_AGGREGATES]; /* of their values, after the keys */
};

static gpuprim_status send_group_by(const struct request *request, gpuprim *gpu, const gpuprim_view *in,
                                    const gpuprim_view *out, const gpuprim_env *env) {
  struct group_request the = *(const struct group_request *)request;
  gpuprim_grouping *grouping = &the.grouping;
  for (uint32_t i = 0; i < grouping->aggregate_count; i++) {
    the.aggregates[i].in = in[FIRST_KEY + grouping->key_count + the.places[i]];
    the.aggregates[i].out = out[FIRST_KEY_OUT + grouping->key_count + i];
  }
  grouping->aggregates = the.aggregates;
  grouping->keys = in + FIRST_KEY;
  grouping->length = in[LENGTH];
  grouping->where = in[WHERE];
  grouping->count = out[COUNT];
  grouping->bins = !out[COUNT].type;
  grouping->keys_out = grouping->bins ? NULL : out + FIRST_KEY_OUT;
  return gpuprim_group_by(gpu, grouping, env);
}

static PyObject *group_request(PyObject *Py_UNUSED(module), PyObject *arguments) {
  struct group_request the = {.request = {.name = "group_by", .send = send_group_by}};
  PyObject *statistics;
  int trusted;
  if (!PyArg_ParseTuple(arguments, "O!O!O!p", &PyTuple_Type, &the.request.inputs, &PyTuple_Type, &the.request.outputs,
                        &PyTuple_Type, &statistics, &trusted))
    return NULL;
  const Py_ssize_t aggregates = PyTuple_Size(statistics);
  const Py_ssize_t keys = PyTuple_Size(the.request.outputs) - FIRST_KEY_OUT - aggregates;
  const Py_ssize_t values = PyTuple_Size(the.request.inputs) - FIRST_KEY - keys;
  bool suit = keys >= 0 && values >= 0 && aggregates <= GPUPRIM_MAX_AGGREGATES;
  for (Py_ssize_t i = 0; suit && i < aggregates; i++) {
    gpuprim_aggregate *aggregate = &the.aggregates[i];
    if (!PyArg_ParseTuple(PyTuple_GetItem(statistics, i), "III", &aggregate->statistic, &aggregate->ddof,
                          &the.places[i]))
      return NULL;
    suit = the.places[i] < values;
  }
  if (!suit)
    return PyErr_Format(PyExc_ValueError, "a group-by's arrays do not suit its statistics");
  the.grouping = (gpuprim_grouping){.key_count = (uint32_t)keys, .aggregate_count = (uint32_t)aggregates};
  the.request.trusted = trusted;
  return request_run(&the.request);
}

bool groups_add(PyObject *module) {
  static PyMethodDef functions[] = {{"group_request", group_request, METH_VARARGS, NULL}, {0}};
  return !PyModule_AddFunctions(module, functions);
}
