#include "client/python/core/loans.h"

#include "client/python/core/passes.h"

#include <time.h>

struct loans {
  Connection *connection;
  gpuprim_loan *items; /* each with a reference to its array; the inputs come first */
  size_t count, input_count;
  gpuprim_view *in, *out;
  gpuprim_env env;
};

static bool add_arrays(struct loans *loans, PyObject *arrays, bool writes) {
  for (Py_ssize_t i = 0; i < PyTuple_Size(arrays); i++) {
    PyObject *object = PyTuple_GetItem(arrays, i);
    Array *x;
    if (object == Py_None)
      continue;
    if (!to_array(object, &x))
      return false;
    loans->connection = x->connection;
    loans->items[loans->count++] = (gpuprim_loan){gpuprim_array_retain(x->array), .writes = writes};
  }
  return true;
}

static const gpuprim_loan *find_views(const gpuprim_loan *loan, PyObject *arrays, gpuprim_view *views) {
  for (Py_ssize_t i = 0; i < PyTuple_Size(arrays); i++)
    if (PyTuple_GetItem(arrays, i) != Py_None)
      views[i] = loan++->view;
  return loan;
}

static uint64_t byte_at(const gpuprim_view *view, uint64_t index) {
  return (view->offset + index) * gpuprim_type_size(view->type);
}

static bool overlap(const gpuprim_view *a, const gpuprim_view *b) {
  const uint64_t identity = gpuprim_buffer_identity(a->buffer);
  return (a->buffer == b->buffer || (identity && identity == gpuprim_buffer_identity(b->buffer))) &&
         byte_at(a, 0) < byte_at(b, b->count) && byte_at(b, 0) < byte_at(a, a->count);
}

static bool is_overwritten(const struct request *request, const struct loans *loans, size_t input) {
  const gpuprim_view *in = &loans->items[input].view;
  for (size_t i = loans->input_count; i < loans->count; i++) {
    const gpuprim_view *out = &loans->items[i].view;
    const bool is_allowed = request->in_place && !input && in->buffer == out->buffer &&
                            byte_at(in, 0) == byte_at(out, 0) && byte_at(in, in->count) == byte_at(out, out->count);
    if (!is_allowed && overlap(in, out))
      return true;
  }
  return false;
}

/* A copy of an array that is lent for writing is made at once, and of no more than its own elements. */
static gpuprim_status lend_apart(const struct request *request, struct loans *loans) {
  for (;;) {
    gpuprim_status status = gpuprim_array_lend(loans->items, loans->count, &loans->env);
    size_t input = 0;
    while (!status && input < loans->input_count && !is_overwritten(request, loans, input))
      input++;
    if (status || input == loans->input_count)
      return status;
    gpuprim_array *copy = gpuprim_array_copy(loans->items[input].array);
    status = gpuprim_array_take_back(loans->items, loans->count, request->name, GPUPRIM_OK);
    gpuprim_array_release(loans->items[input].array);
    loans->items[input].array = copy;
    if (status)
      return status;
  }
}

/* The library would wait for room in the queue where Ctrl-C cannot reach it. */
static gpuprim_status send_patiently(const struct request *request, const struct loans *loans) {
  enum { FULL_QUEUE_PAUSE_NS = 100000 };
  gpuprim_env env = loans->env;
  env.determinism = request->unordered ? GPUPRIM_NOT_GUARANTEED : stream_determinism();
  env.try_again = true;
  gpuprim_status status;
  do {
    PyThreadState *thread = PyEval_SaveThread();
    status = request->send(request, loans->connection->gpu, loans->in, loans->out, &env);
    if (status == GPUPRIM_TRY_AGAIN)
      nanosleep(&(struct timespec){.tv_nsec = FULL_QUEUE_PAUSE_NS}, NULL);
    PyEval_RestoreThread(thread);
  } while (status == GPUPRIM_TRY_AGAIN && !PyErr_CheckSignals());
  return status;
}

static void show_as_pass(const struct request *request, const struct loans *loans) {
  const uint64_t tag = connection_tag();
  gpuprim_pass pass = {request->name, request->name, .tags = &tag, .tag_count = tag != 0,
                       .ticket = gpuprim_last_ticket(loans->connection->gpu, loans->env.stream)};
  for (const gpuprim_loan *loan = loans->items; loan < loans->items + loans->count; loan++) {
    pass.elements = loan->view.count > pass.elements ? loan->view.count : pass.elements;
    *(loan->writes ? &pass.written_bytes : &pass.read_bytes) += loan->view.count * gpuprim_type_size(loan->view.type);
  }
  passes_note(&pass);
}

/* A failure makes its stream skip what comes after it, so what was recorded before it has to be sent before it. */
static bool run(const struct request *request, struct loans *loans) {
  if (!add_arrays(loans, request->inputs, false))
    return false;
  loans->input_count = loans->count;
  if (!add_arrays(loans, request->outputs, true))
    return false;
  if (!loans->count)
    return PyErr_Format(PyExc_ValueError, "%s has no array to work on", request->name);
  Connection *connection = loans->connection;
  loans->items->trusted = request->trusted;
  if ((!request->trusted && !connection_check(connection, gpuprim_graph_ticket(connection->graph, NULL))) ||
      !connection_check(connection, lend_apart(request, loans)))
    return false;
  find_views(find_views(loans->items, request->inputs, loans->in), request->outputs, loans->out);
  const gpuprim_status status = send_patiently(request, loans);
  if (!status && passes_are_observed())
    show_as_pass(request, loans);
  return connection_check(connection, gpuprim_array_take_back(loans->items, loans->count, request->name, status));
}

PyObject *request_run(const struct request *request) {
  const size_t inputs = (size_t)PyTuple_Size(request->inputs) + REQUEST_VIEWS;
  const size_t given = (size_t)(PyTuple_Size(request->inputs) + PyTuple_Size(request->outputs));
  struct loans loans = {.items = PyMem_Malloc(given * sizeof *loans.items),
                        .in = PyMem_Calloc(given + (size_t)2 * REQUEST_VIEWS, sizeof *loans.in)};
  bool has_run = false;
  if (loans.items && loans.in) {
    loans.out = loans.in + inputs;
    has_run = run(request, &loans);
  } else {
    PyErr_NoMemory();
  }
  while (loans.count)
    gpuprim_array_release(loans.items[--loans.count].array);
  PyMem_Free(loans.items);
  PyMem_Free(loans.in);
  return has_run ? Py_NewRef(Py_None) : NULL;
}
