/* DeviceArray: one reference to an array of the library. It never holds a failure, since that is raised at the call.
 * The package adds further methods to the type. */
#ifndef GPUPRIM_CLIENT_PYTHON_CORE_ARRAY_H
#define GPUPRIM_CLIENT_PYTHON_CORE_ARRAY_H

#include "client/python/core/handle.h"
#include "client/python/core/values.h"

/* Where NumPy gives a scalar, which nothing can change, we give an array with no axis that acts like one. */
enum role {
  ROLE_ARRAY,
  ROLE_SCALAR, /* an operator in place makes a new one, so other names keep the old value */
  ROLE_ELEMENT /* the same, and it cannot be assigned to, since that would not reach the array that it came from */
};

typedef struct {
  PyObject head;
  gpuprim_array *array;
  Connection *connection;
  PyObject *owner; /* the buffer that it wraps, or NULL */
  PyObject *weak_references;
  gpuprim_type type;
  uint32_t rank;
  enum role role;
} Array;

extern PyTypeObject *array_type;

static inline bool is_array(PyObject *object) { return Py_TYPE(object) == array_type; }

/* Comes before the library is called on it. */
static inline bool array_ready(Array *x) {
  return (!x->connection->end || connection_require(x->connection, "the array")) && stream_follow(x->connection);
}

/* The same for any object, which suits the "O&" of PyArg_ParseTuple. The reference is borrowed. */
int to_array(PyObject *object, Array **x);

/* The same before a new array is made: a new reference to the current connection. */
Connection *connection_for_arrays(void);

/* Each takes over the reference to `array`, and raises its failure if it holds one. */
PyObject *array_new(Connection *connection, gpuprim_array *array);
PyObject *array_new_result(Connection *connection, gpuprim_array *array); /* with no axis, a scalar */
PyObject *array_new_view(const Array *of, gpuprim_array *array);

/* The same for the views that users take, which of a scalar are copies. With no axis, such a copy gets `role`. */
PyObject *array_new_users_view(const Array *of, gpuprim_array *array, enum role role);

/* It waits for a length that the device computes. */
bool array_shape(Array *x, struct shape *shape, uint64_t *count);

/* As gpuprim_array_assign, to a view of `x`. */
bool array_assign(Array *x, gpuprim_array *to, gpuprim_array *from);

/* ---- The type's slots and methods, from the other files ---- */

extern const PyType_Slot operator_slots[];
extern const PyMethodDef reduction_methods[];

/* Whether it is another library's array in a GPU's memory. It sets no exception. */
bool is_cuda_array(PyObject *object);

PyObject *array_get(Array *self, PyObject *given);
int array_set(Array *self, PyObject *given, PyObject *value);
PyObject *array_reshape(Array *self, PyObject *arguments, PyObject *keywords);
PyObject *array_item(Array *self, PyObject *nothing);

#endif
