/* Arrays from nothing, which take no memory until they have to. */
#include "client/python/core/array.h"
#include "client/python/core/module.h"

static PyObject *finish(Connection *connection, gpuprim_array *array) {
  PyObject *result = array_new(connection, array);
  Py_DECREF(connection);
  return result;
}

static PyObject *full(PyObject *Py_UNUSED(module), PyObject *arguments) {
  struct shape shape;
  gpuprim_scalar value;
  gpuprim_type type;
  Connection *connection;
  if (!PyArg_ParseTuple(arguments, "O&O&O&", to_shape, &shape, to_scalar, &value, to_type, &type) ||
      !(connection = connection_for_arrays()))
    return NULL;
  return finish(connection, gpuprim_array_full(connection->graph, type, shape.rank, shape.extents, value));
}

static PyObject *empty(PyObject *Py_UNUSED(module), PyObject *arguments) {
  struct shape shape;
  gpuprim_type type;
  Connection *connection;
  if (!PyArg_ParseTuple(arguments, "O&O&", to_shape, &shape, to_type, &type) || !(connection = connection_for_arrays()))
    return NULL;
  return finish(connection, gpuprim_array_empty(connection->graph, type, shape.rank, shape.extents));
}

static PyObject *arange(PyObject *Py_UNUSED(module), PyObject *arguments) {
  gpuprim_scalar start, step;
  uint64_t count;
  gpuprim_type type;
  Connection *connection;
  if (!PyArg_ParseTuple(arguments, "O&O&O&O&", to_scalar, &start, to_scalar, &step, to_unsigned, &count, to_type,
                        &type) ||
      !(connection = connection_for_arrays()))
    return NULL;
  return finish(connection, gpuprim_array_arange(connection->graph, type, start, step, count));
}

static PyObject *draw(PyObject *arguments, gpuprim_fn function) {
  struct shape shape;
  gpuprim_type type;
  gpuprim_generator generator;
  gpuprim_scalar least = {0}, greatest = {0};
  Connection *connection;
  if (!PyArg_ParseTuple(arguments, "O&O&O&O&|O&O&", to_shape, &shape, to_type, &type, to_unsigned, &generator.seed,
                        to_unsigned, &generator.counter, to_scalar, &least, to_scalar, &greatest) ||
      !(connection = connection_for_arrays()))
    return NULL;
  gpuprim_graph *graph = connection->graph;
  if (function == GPUPRIM_FN_RANDOM_UNIFORM)
    return finish(connection, gpuprim_array_uniform(graph, type, shape.rank, shape.extents, &generator));
  if (function == GPUPRIM_FN_RANDOM_NORMAL)
    return finish(connection, gpuprim_array_normal(graph, type, shape.rank, shape.extents, &generator));
  return finish(connection,
                gpuprim_array_integers(graph, type, shape.rank, shape.extents, &generator, least, greatest));
}

static PyObject *uniform(PyObject *Py_UNUSED(module), PyObject *arguments) {
  return draw(arguments, GPUPRIM_FN_RANDOM_UNIFORM);
}

static PyObject *normal(PyObject *Py_UNUSED(module), PyObject *arguments) {
  return draw(arguments, GPUPRIM_FN_RANDOM_NORMAL);
}

static PyObject *integers(PyObject *Py_UNUSED(module), PyObject *arguments) {
  return draw(arguments, GPUPRIM_FN_RANDOM_BELOW);
}

bool creation_add(PyObject *module) {
  static PyMethodDef functions[] = {{"full", full, METH_VARARGS, NULL},
                                    {"empty", empty, METH_VARARGS, NULL},
                                    {"arange", arange, METH_VARARGS, NULL},
                                    {"uniform", uniform, METH_VARARGS, NULL},
                                    {"normal", normal, METH_VARARGS, NULL},
                                    {"integers", integers, METH_VARARGS, NULL},
                                    {0}};
  return !PyModule_AddFunctions(module, functions);
}
