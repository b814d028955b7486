/* Loop kernels, and functions for scans. */
#include "client/python/core/loans.h"
#include "client/python/core/module.h"

static PyObject *new_program(PyObject *Py_UNUSED(module), PyObject *arguments) {
  int is_kernel;
  const char *source;
  gpuprim_kernel_options options;
  Py_ssize_t size;
  struct errand errand;
  Handle *self;
  if (!PyArg_ParseTuple(arguments, "pyz#z#", &is_kernel, &source, &options.name, &size, &options.file_name, &size) ||
      !(self = handle_begin(is_kernel ? HANDLE_KERNEL : HANDLE_FUNCTION, &errand)))
    return NULL;
  gpuprim *gpu = self->connection->gpu;
  return handle_end(self, &errand,
                    is_kernel ? gpuprim_kernel_create(gpu, &self->kernel, source, &options, &errand.env)
                              : gpuprim_function_create(gpu, &self->function, source, &options, &errand.env));
}

static PyObject *function_result(PyObject *Py_UNUSED(module), PyObject *object) {
  const Handle *self = handle_of(object, HANDLE_FUNCTION);
  return self ? Py_XNewRef(dtype_of(gpuprim_function_result(self->function))) : NULL;
}

static PyObject *describe_parameter(const gpuprim_parameter *parameter) {
  PyObject *extents = PyTuple_New(parameter->rank);
  for (uint32_t i = 0; extents && i < parameter->rank; i++) {
    const gpuprim_extent *extent = &parameter->extents[i];
    PyObject *item = Py_BuildValue("ill", extent->parameter, extent->scale, extent->offset);
    if (!item || PyTuple_SetItem(extents, i, item))
      Py_CLEAR(extents);
  }
  if (!extents)
    return NULL;
  return Py_BuildValue("sOOON", parameter->name, dtype_of(parameter->type), parameter->writable ? Py_True : Py_False,
                       parameter->needed ? Py_True : Py_False, extents);
}

static PyObject *kernel_signature(PyObject *Py_UNUSED(module), PyObject *object) {
  const Handle *self = handle_of(object, HANDLE_KERNEL);
  PyObject *parameters = self ? PyTuple_New((Py_ssize_t)gpuprim_kernel_parameter_count(self->kernel)) : NULL;
  for (Py_ssize_t i = 0; parameters && i < PyTuple_Size(parameters); i++) {
    PyObject *item = describe_parameter(gpuprim_kernel_parameter(self->kernel, (size_t)i));
    if (!item || PyTuple_SetItem(parameters, i, item))
      Py_CLEAR(parameters);
  }
  return parameters ? Py_BuildValue("sN", gpuprim_kernel_name(self->kernel), parameters) : NULL;
}

/* One argument for each number, where None leaves room for an array. Free them with PyMem_Free. */
static gpuprim_arg *to_arguments(PyObject *numbers) {
  gpuprim_arg *arguments = PyMem_Calloc((size_t)PyTuple_Size(numbers), sizeof *arguments);
  if (!arguments)
    return (gpuprim_arg *)PyErr_NoMemory();
  for (Py_ssize_t i = 0; i < PyTuple_Size(numbers); i++)
    if (!to_scalar(PyTuple_GetItem(numbers, i), &arguments[i].scalar)) {
      PyMem_Free(arguments);
      return NULL;
    }
  return arguments;
}

static PyObject *kernel_shape(PyObject *Py_UNUSED(module), PyObject *given) {
  PyObject *object, *numbers, *result = NULL;
  size_t index;
  Handle *self;
  struct errand errand;
  if (!PyArg_ParseTuple(given, "OO!k", &object, &PyTuple_Type, &numbers, &index) ||
      !(self = handle_of(object, HANDLE_KERNEL)))
    return NULL;
  const gpuprim_parameter *parameter = gpuprim_kernel_parameter(self->kernel, index);
  const size_t rank = parameter ? parameter->rank : 0, count = (size_t)PyTuple_Size(numbers);
  uint64_t *shape = PyMem_Calloc(rank, sizeof *shape);
  gpuprim_arg *arguments = shape ? to_arguments(numbers) : (gpuprim_arg *)PyErr_NoMemory();
  if (arguments && errand_begin(&errand, self->connection) &&
      errand_end(&errand, gpuprim_kernel_shape(self->connection->gpu, self->kernel, arguments, count, index, shape,
                                               &errand.env)))
    result = tuple_of(shape, rank);
  PyMem_Free(arguments);
  PyMem_Free(shape);
  return result;
}

struct launch {
  struct request request;
  gpuprim_kernel *kernel;
  gpuprim_arg *arguments;
  size_t count;
  gpuprim_launch_options options;
};

/* The outputs are those that it changes, and then those that it makes, each in its parameter's place. */
static gpuprim_status send_launch(const struct request *request, gpuprim *gpu, const gpuprim_view *in,
                                  const gpuprim_view *out, const gpuprim_env *env) {
  const struct launch *the = (const struct launch *)request;
  const gpuprim_view *made = out + the->count;
  for (size_t i = 0; i < the->count; i++) {
    const gpuprim_status status = made[i].count ? gpuprim_fill(gpu, gpuprim_int(0), made[i], env) : GPUPRIM_OK;
    if (status)
      return status;
    the->arguments[i].array = in[i].buffer ? in[i] : out[i].buffer ? out[i] : made[i];
  }
  return gpuprim_launch(gpu, the->kernel, the->arguments, the->count, &the->options, env);
}

static PyObject *launch(PyObject *Py_UNUSED(module), PyObject *given) {
  struct launch the = {.request.send = send_launch};
  struct request *request = &the.request;
  gpuprim_launch_options *options = &the.options;
  PyObject *object, *numbers;
  const Handle *self;
  if (!PyArg_ParseTuple(given, "OO!O!O!(I(III)i)", &object, &PyTuple_Type, &numbers, &PyTuple_Type, &request->inputs,
                        &PyTuple_Type, &request->outputs, &options->time_limit_ms, &options->team_size[0],
                        &options->team_size[1], &options->team_size[2], &options->policy) ||
      !(self = handle_of(object, HANDLE_KERNEL)))
    return NULL;
  const Py_ssize_t count = PyTuple_Size(numbers);
  if (PyTuple_Size(request->inputs) != count || PyTuple_Size(request->outputs) != 2 * count)
    return PyErr_Format(PyExc_ValueError, "the arrays do not match the %zd parameters", count);
  the.count = (size_t)count;
  the.kernel = self->kernel;
  request->name = gpuprim_kernel_name(self->kernel);
  PyObject *result = (the.arguments = to_arguments(numbers)) ? request_run(request) : NULL;
  PyMem_Free(the.arguments);
  return result;
}

bool kernels_add(PyObject *module) {
  static PyMethodDef functions[] = {{"new_program", new_program, METH_VARARGS, NULL},
                                    {"function_result", function_result, METH_O, NULL},
                                    {"kernel_signature", kernel_signature, METH_O, NULL},
                                    {"kernel_shape", kernel_shape, METH_VARARGS, NULL},
                                    {"launch", launch, METH_VARARGS, NULL},
                                    {0}};
  return !PyModule_AddFunctions(module, functions);
}
