/* Between Python's values and the library's types, numbers, shapes and axes. */
#ifndef GPUPRIM_CLIENT_PYTHON_CORE_VALUES_H
#define GPUPRIM_CLIENT_PYTHON_CORE_VALUES_H

#include "client/python/core/python.h"

struct shape {
  uint32_t rank;
  union {
    uint64_t extents[GPUPRIM_MAX_RANK];
    int64_t numbers[GPUPRIM_MAX_RANK];
  };
};

/* These suit the "O&" of PyArg_ParseTuple. */
int to_type(PyObject *dtype, gpuprim_type *type);
int to_type_or_none(PyObject *dtype, gpuprim_type *type);
int to_scalar(PyObject *number, gpuprim_scalar *scalar); /* None is the absent one */
int to_unsigned(PyObject *number, uint64_t *value);
int to_numbers(PyObject *numbers, struct shape *shape); /* one integer, or one for each axis */
int to_shape(PyObject *extents, struct shape *shape);   /* the same, and none is negative */

bool to_axis(PyObject *given, uint32_t rank, int32_t *axis);
bool to_axes(PyObject *given, uint32_t rank, gpuprim_axes *axes); /* None is all of them */

/* Whether a Python int fits in 64 bits. It sets no exception. */
bool whole_to_scalar(PyObject *whole, gpuprim_scalar *scalar);

/* A borrowed reference. */
PyObject *dtype_of(gpuprim_type type);

PyObject *tuple_of(const uint64_t *numbers, size_t count);

static inline bool is_floating(gpuprim_type type) { return gpuprim_type_class(type) == GPUPRIM_FLOATING; }

#endif
