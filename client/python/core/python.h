/* What the module needs of Python: the objects that it takes from NumPy and from its own package, and ways to add its
 * own. It does only the common cases itself, and calls the package for the rest.
 *
 * Everything in this folder runs with the GIL. The library lets go of it, through connection.c, wherever it may block.
 * A function that gives NULL or false has set an exception. */
#ifndef GPUPRIM_CLIENT_PYTHON_CORE_PYTHON_H
#define GPUPRIM_CLIENT_PYTHON_CORE_PYTHON_H

#include <Python.h>
#include <gpuprim/gpuprim.h>

/* From Python 3.12 on these add no reference, and a module built with them would crash 3.10 and 3.11. */
#undef Py_RETURN_NONE
#undef Py_RETURN_TRUE
#undef Py_RETURN_FALSE
#undef Py_RETURN_NOTIMPLEMENTED

/* X(enumerator, module, name) */
#define IMPORTS(X)                                                                                                     \
  X(NUMPY_ARRAY, "numpy", "ndarray")                                                                                   \
  X(NUMPY_SCALAR, "numpy", "generic")                                                                                  \
  X(NUMPY_INTEGER, "numpy", "integer")                                                                                 \
  X(NUMPY_EMPTY, "numpy", "empty")                                                                                     \
  X(NUMPY_AXIS_ERROR, "numpy.exceptions", "AxisError")                                                                 \
  X(PACKAGE_CONNECT, "gpuprim._connection", "reconnect")                                                               \
  X(PACKAGE_ENTERED, "gpuprim._streams", "entered_stream")                                                             \
  X(PACKAGE_ERROR, "gpuprim._errors", "make_error")                                                                    \
  X(PACKAGE_TYPE_OF, "gpuprim._types", "type_of")                                                                      \
  X(PACKAGE_DTYPE_OF, "gpuprim._types", "dtype_of")                                                                    \
  X(PACKAGE_REQUIRE_CAST, "gpuprim._types", "require_cast")                                                            \
  X(PACKAGE_OPERAND, "gpuprim._arguments", "operand")                                                                  \
  X(PACKAGE_GET, "gpuprim._subscripts", "get")                                                                         \
  X(PACKAGE_ASSIGN, "gpuprim._subscripts", "assign")                                                                   \
  X(PACKAGE_APPLY, "gpuprim._calls", "apply")                                                                          \
  X(PACKAGE_REDUCE, "gpuprim._calls", "reduce")

#define ENUMERATOR(enumerator, ...) enumerator,
enum import { IMPORTS(ENUMERATOR) };
#undef ENUMERATOR

/* A borrowed reference. The module is imported on first use. */
PyObject *imported(enum import which);

/* Calls it with arguments as for Py_BuildValue, whose format is in parentheses. */
PyObject *call_imported(enum import which, const char *format, ...);

/* For NumPy's classes, which are imported with the module, so that this cannot fail. */
bool is_instance(PyObject *object, enum import which);

/* As PyObject_GetAttrString, but the name is interned, so that Python's cache of attributes knows it again. */
PyObject *get_attribute(PyObject *object, const char *name);

/* Adds the type under the last part of its name, and keeps a reference in `type`. */
bool add_type(PyObject *module, PyType_Spec *spec, PyTypeObject **type);

/* All zeros but for its head. */
void *object_new(PyTypeObject *type, size_t size_bytes);
void object_free(void *object);

/* For a method table's functions that take keywords or a vector of arguments. */
#define ANY_FUNCTION(function) ((PyCFunction)(void (*)(void))(function))

#endif
