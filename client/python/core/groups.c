/* The group-by. gpuprim/_core.pyi says how its arrays are ordered. */
#include "client/python/core/loans.h"
#include "client/python/core/module.h"

enum { LENGTH, WHERE, FIRST_KEY };
enum { COUNT, FIRST_KEY_OUT };
enum { MOST_COLUMNS = FIRST_KEY + GPUPRIM_MAX_GROUP_KEYS + GPUPRIM_MAX_AGGREGATES + 1 };

struct group_request {
  struct request request;
  gpuprim_grouping grouping;
  gpuprim_aggregate aggregates[GPUPRIM_MAX_AGGREGATES];
  unsigned places[GPUPRIM_MAX_AGGREGATES]; /* of their values, after the keys */
  Py_ssize_t column_count;                 /* among the request's inputs; those of the formulas follow */
  gpuprim_view computed[MOST_COLUMNS];
  gpuprim_formulas formulas;
};

static gpuprim_status send_group_by(const struct request *request, gpuprim *gpu, const gpuprim_view *lent,
                                    const gpuprim_view *out, const gpuprim_env *env) {
  struct group_request the = *(const struct group_request *)request;
  gpuprim_grouping *grouping = &the.grouping;
  gpuprim_view *in = the.computed;
  for (Py_ssize_t i = 0; i < the.column_count; i++)
    if (in[i].type)
      in[i].count = lent[the.column_count].count;
    else
      in[i] = lent[i];
  grouping->steps = the.formulas.steps, grouping->step_count = the.formulas.step_count;
  grouping->scalars = the.formulas.scalars, grouping->scalar_count = the.formulas.scalar_count;
  grouping->inputs = lent + the.column_count, grouping->input_count = the.formulas.input_count;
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

static bool find_formulas(struct group_request *the, Connection **connection) {
  gpuprim_array *arrays[MOST_COLUMNS];
  size_t count = 0;
  for (Py_ssize_t i = WHERE; i < the->column_count; i++) {
    PyObject *column = PyTuple_GetItem(the->request.inputs, i);
    Array *x;
    if (column == Py_None)
      continue;
    if (!to_array(column, &x))
      return false;
    arrays[count++] = x->array;
    *connection = x->connection;
  }
  return !count || connection_check(*connection, gpuprim_array_formulas(arrays, count, &the->formulas));
}

/* Gives the arrays to lend: None for each column that the formulas compute, and then their inputs. */
static PyObject *arrays_to_lend(struct group_request *the, Connection *connection) {
  const gpuprim_formulas *formulas = &the->formulas;
  PyObject *arrays = PyTuple_New(the->column_count + formulas->input_count);
  for (Py_ssize_t i = 0; arrays && i < the->column_count; i++) {
    PyObject *column = PyTuple_GetItem(the->request.inputs, i);
    for (uint32_t k = 0; i != LENGTH && column != Py_None && k < formulas->output_count; k++)
      if (formulas->outputs[k] == ((Array *)column)->array) {
        the->computed[i] = (gpuprim_view){.type = ((Array *)column)->type, .offset = k};
        column = Py_None;
      }
    PyTuple_SetItem(arrays, i, Py_NewRef(column));
  }
  for (uint32_t i = 0; i < formulas->input_count; i++) {
    PyObject *input = arrays ? array_new(connection, formulas->inputs[i]) : NULL;
    if (!arrays)
      gpuprim_array_release(formulas->inputs[i]);
    if (input)
      PyTuple_SetItem(arrays, the->column_count + i, input);
    else
      Py_CLEAR(arrays);
  }
  return arrays;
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
  the.column_count = PyTuple_Size(the.request.inputs);
  const Py_ssize_t values = the.column_count - FIRST_KEY - keys;
  bool suit = keys >= 0 && values >= 0 && aggregates <= GPUPRIM_MAX_AGGREGATES && the.column_count <= MOST_COLUMNS;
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
  Connection *connection = NULL;
  if (!find_formulas(&the, &connection) || !(the.request.inputs = arrays_to_lend(&the, connection)))
    return NULL;
  PyObject *result = request_run(&the.request);
  Py_DECREF(the.request.inputs);
  return result;
}

bool groups_add(PyObject *module) {
  static PyMethodDef functions[] = {{"group_request", group_request, METH_VARARGS, NULL}, {0}};
  return !PyModule_AddFunctions(module, functions);
}
