/* The primitives, and the scans that have options. gpuprim/_core.pyi names each one's arrays. */
#include "client/python/core/loans.h"
#include "client/python/core/module.h"

enum primitive {
  SORT,
  ARGSORT,
  TOP_K,
  PARTITION,
  RUNS,
  REDUCE_BY_KEY,
  HISTOGRAM,
  SEARCH,
  GATHER,
  SCATTER,
  JOIN,
  ISIN,
  PRIMITIVES
};

static const char *const names[] = {"sort",      "argsort", "top_k",  "partition", "runs", "reduce_by_key",
                                    "histogram", "search",  "gather", "scatter",   "join", "isin"};

struct primitive_request {
  struct request request;
  enum primitive primitive;
  uint64_t rows, kth, width;
  gpuprim_join_kind how;
  gpuprim_op op;
  gpuprim_scalar low, high;
  int descending, right, truncate;
};

static gpuprim_status send_primitive(const struct request *request, gpuprim *gpu, const gpuprim_view *in,
                                     const gpuprim_view *out, const gpuprim_env *env) {
  const struct primitive_request *the = (const struct primitive_request *)request;
  switch (the->primitive) {
  case SORT:
    return gpuprim_sort(gpu, in[0], out[0],
                        &(gpuprim_sort_options){in[1], the->rows, in[2], out[1], .descending = the->descending}, env);
  case ARGSORT:
    return gpuprim_argsort(gpu, in[0], out[0],
                           &(gpuprim_argsort_options){in[1], the->rows, the->descending, .order = in[2]}, env);
  case TOP_K:
    return gpuprim_top_k(gpu, in[0], out[0],
                         &(gpuprim_top_k_options){in[1], the->rows, out[1], .smallest = !the->descending}, env);
  case PARTITION:
    return gpuprim_partition(gpu, in[0], out[0],
                             &(gpuprim_partition_options){in[1], the->rows, out[1], .kth = the->kth}, env);
  case RUNS:
    return gpuprim_runs(gpu, in[0], out[0], out[1], &(gpuprim_runs_options){in[1], .run_lengths = out[2]}, env);
  case REDUCE_BY_KEY:
    return gpuprim_reduce_by_key(gpu, in[2], in[0], out[0], out[1],
                                 &(gpuprim_reduce_by_key_options){in[1], out[2], .op = the->op}, env);
  case HISTOGRAM:
    return gpuprim_histogram(gpu, in[0], out[0],
                             &(gpuprim_histogram_options){in[1], the->low, the->high, in[2], .truncate = the->truncate},
                             env);
  case SEARCH:
    return gpuprim_search(gpu, in[2], in[0], out[0],
                          &(gpuprim_search_options){in[1], the->rows, in[3], .right = the->right}, env);
  case JOIN:
    return gpuprim_join(gpu, in[0], in[2], out[0], out[1],
                        &(gpuprim_join_options){out[2], in[1], in[3], the->width, the->how, .truncate = the->truncate},
                        env);
  case ISIN:
    return gpuprim_isin(gpu, in[0], in[2], out[0], &(gpuprim_isin_options){in[1], in[3]}, env);
  case GATHER:
    return gpuprim_gather(gpu, in[2], in[0], out[0], &(gpuprim_gather_options){in[1], the->rows}, env);
  default:
    return gpuprim_scatter(gpu, in[2], in[0], out[0], &(gpuprim_scatter_options){in[1], the->rows}, env);
  }
}

static PyObject *primitive(PyObject *Py_UNUSED(module), PyObject *arguments, PyObject *keywords) {
  static char *parameters[] = {"",      "",         "",        "rows",      "op",  "low", "high",  "descending",
                               "right", "truncate", "trusted", "unordered", "kth", "how", "width", NULL};
  struct primitive_request the = {.request.send = send_primitive};
  struct request *request = &the.request;
  int trusted = true, unordered = false;
  if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "sO!O!|$O&iO&O&pppppO&iO&", parameters, &request->name,
                                   &PyTuple_Type, &request->inputs, &PyTuple_Type, &request->outputs, to_unsigned,
                                   &the.rows, &the.op, to_scalar, &the.low, to_scalar, &the.high, &the.descending,
                                   &the.right, &the.truncate, &trusted, &unordered, to_unsigned, &the.kth, &the.how,
                                   to_unsigned, &the.width))
    return NULL;
  while (strcmp(request->name, names[the.primitive]) != 0)
    if (++the.primitive == PRIMITIVES)
      return PyErr_Format(PyExc_ValueError, "there is no primitive %s", request->name);
  request->trusted = trusted;
  request->unordered = unordered;
  return request_run(request);
}

struct scan_request {
  struct request request;
  gpuprim_scan_options options;
  bool reduces;
};

static gpuprim_status send_scan(const struct request *request, gpuprim *gpu, const gpuprim_view *in,
                                const gpuprim_view *out, const gpuprim_env *env) {
  const struct scan_request *the = (const struct scan_request *)request;
  gpuprim_scan_options options = the->options;
  options.length = in[1];
  options.inits = in[2];
  options.keys = in[3];
  options.offsets = in[4];
  options.decays = in[5];
  return the->reduces ? gpuprim_reduce(gpu, in[0], out[0], &options, env)
                      : gpuprim_scan(gpu, in[0], out[0], &options, env);
}

static int to_function(PyObject *object, gpuprim_function **function) {
  const Handle *handle = handle_of(object, HANDLE_FUNCTION);
  *function = handle ? handle->function : NULL;
  return handle != NULL;
}

static PyObject *scan_request(PyObject *Py_UNUSED(module), PyObject *arguments, PyObject *keywords) {
  static char *parameters[] = {"",
                               "",
                               "",
                               "op",
                               "exclusive",
                               "reverse",
                               "init",
                               "shape",
                               "axis",
                               "decay",
                               "transform_function",
                               "op_function",
                               "identity",
                               "transform",
                               "accumulator",
                               NULL};
  struct scan_request the = {.request.send = send_scan};
  struct request *request = &the.request;
  gpuprim_scan_options *options = &the.options;
  struct shape shape = {0};
  int exclusive = false, reverse = false;
  if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "sO!O!|$ippO&O&iO&O&O&O&iO&", parameters, &request->name,
                                   &PyTuple_Type, &request->inputs, &PyTuple_Type, &request->outputs, &options->op,
                                   &exclusive, &reverse, to_scalar, &options->init, to_shape, &shape, &options->axis,
                                   to_scalar, &options->decay, to_function, &options->transform_function, to_function,
                                   &options->op_function, to_scalar, &options->identity, &options->transform, to_type,
                                   &options->accumulator))
    return NULL;
  options->exclusive = exclusive;
  options->reverse = reverse;
  options->rank = shape.rank;
  options->shape = shape.rank ? shape.extents : NULL;
  the.reduces = !strcmp(request->name, "reduce");
  request->in_place = !the.reduces;
  return request_run(request);
}

bool requests_add(PyObject *module) {
  static PyMethodDef functions[] = {{"primitive", ANY_FUNCTION(primitive), METH_VARARGS | METH_KEYWORDS, NULL},
                                    {"scan_request", ANY_FUNCTION(scan_request), METH_VARARGS | METH_KEYWORDS, NULL},
                                    {0}};
  return !PyModule_AddFunctions(module, functions);
}
