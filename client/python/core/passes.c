/* The library shows a pass while it holds the graph's lock, where no Python may run. So each is copied to a list. */
#include "client/python/core/passes.h"

#include "client/python/core/array.h"
#include "client/python/core/module.h"

#include <stdatomic.h>
#include <time.h>

struct record {
  struct record *earlier;
  gpuprim_pass pass;
  int64_t sent_ns;
  uint64_t tags[]; /* and then its two texts */
};

struct records {
  _Atomic(struct record *) latest;
  atomic_bool lacks_memory;
};

static struct records sent;
static bool observed;

static void keep(const gpuprim_pass *pass, void *context) {
  struct records *records = context;
  const size_t tag_bytes = pass->tag_count * sizeof *pass->tags;
  const size_t kind_bytes = strlen(pass->kind) + 1, operation_bytes = strlen(pass->operations) + 1;
  struct record *record = malloc(sizeof *record + tag_bytes + kind_bytes + operation_bytes);
  if (!record) {
    records->lacks_memory = true;
    return;
  }
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  *record = (struct record){records->latest, *pass, now.tv_sec * 1000000000 + now.tv_nsec};
  char *texts = (char *)record->tags + tag_bytes;
  if (tag_bytes)
    memcpy(record->tags, pass->tags, tag_bytes);
  record->pass.kind = memcpy(texts, pass->kind, kind_bytes);
  record->pass.operations = memcpy(texts + kind_bytes, pass->operations, operation_bytes);
  while (!atomic_compare_exchange_weak(&records->latest, &record->earlier, record))
    ;
}

bool passes_are_observed(void) { return observed; }
void passes_note(const gpuprim_pass *pass) { keep(pass, &sent); }

/* Empties the records, even if an exception is set. */
static PyObject *take(struct records *records) {
  const bool is_whole = !atomic_exchange(&records->lacks_memory, false);
  PyObject *list = PyErr_Occurred() ? NULL : is_whole ? PyList_New(0) : PyErr_NoMemory();
  for (struct record *record = atomic_exchange(&records->latest, NULL), *earlier; record; record = earlier) {
    const gpuprim_pass *pass = &record->pass;
    PyObject *item = list ? Py_BuildValue("sskkkN(kk)l", pass->kind, pass->operations, pass->elements, pass->read_bytes,
                                          pass->written_bytes, tuple_of(record->tags, pass->tag_count),
                                          pass->ticket.stream, pass->ticket.sequence, record->sent_ns)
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

/* It only explains if it is given `records`. */
static bool plan(PyObject *const *objects, size_t count, struct records *records) {
  gpuprim_array **arrays = PyMem_Calloc(count, sizeof(gpuprim_array *));
  if (!arrays)
    return PyErr_NoMemory();
  Array *x = NULL;
  bool good = true;
  for (size_t i = 0; good && i < count; i++)
    if ((good = to_array(objects[i], &x)))
      arrays[i] = x->array;
  if (good && x)
    good = connection_check(x->connection, records ? gpuprim_array_explain(arrays, count, keep, records)
                                                   : gpuprim_array_evaluate(arrays, count));
  PyMem_Free(arrays);
  return good;
}

static PyObject *evaluate(PyObject *Py_UNUSED(module), PyObject *const *arrays, Py_ssize_t count) {
  return plan(arrays, (size_t)count, NULL) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *explain(PyObject *Py_UNUSED(module), PyObject *const *arrays, Py_ssize_t count) {
  struct records records = {NULL, false};
  plan(arrays, (size_t)count, &records);
  return take(&records);
}

static PyObject *observe(PyObject *Py_UNUSED(module), PyObject *on) {
  const int truth = PyObject_IsTrue(on);
  Connection *connection = truth < 0 ? NULL : connection_current();
  if (!connection)
    return NULL;
  const bool good = connection_check(connection, gpuprim_graph_observe(connection->graph, truth ? keep : NULL, &sent));
  observed = good && truth;
  Py_DECREF(connection);
  return good ? Py_NewRef(Py_None) : NULL;
}

static PyObject *take_passes(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) { return take(&sent); }

static PyObject *set_tagger(PyObject *Py_UNUSED(module), PyObject *function) {
  PyObject *last = tagger;
  tagger = function == Py_None ? NULL : Py_NewRef(function);
  Py_XDECREF(last);
  return Py_NewRef(Py_None);
}

bool passes_add(PyObject *module) {
  static PyMethodDef functions[] = {{"evaluate", ANY_FUNCTION(evaluate), METH_FASTCALL, NULL},
                                    {"explain", ANY_FUNCTION(explain), METH_FASTCALL, NULL},
                                    {"observe", observe, METH_O, NULL},
                                    {"take_passes", take_passes, METH_NOARGS, NULL},
                                    {"set_tagger", set_tagger, METH_O, NULL},
                                    {0}};
  return !PyModule_AddFunctions(module, functions);
}
