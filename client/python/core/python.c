#include "client/python/core/python.h"

PyObject *imported(enum import which) {
#define NAMES(enumerator, module, name) {module, name},
  static const char *const names[][2] = {IMPORTS(NAMES)};
#undef NAMES
  static PyObject *objects[sizeof names / sizeof *names];
  if (!objects[which]) {
    PyObject *module = PyImport_ImportModule(names[which][0]);
    if (module)
      objects[which] = PyObject_GetAttrString(module, names[which][1]);
    Py_XDECREF(module);
  }
  return objects[which];
}

PyObject *call_imported(enum import which, const char *format, ...) {
  va_list list;
  va_start(list, format);
  PyObject *arguments = Py_VaBuildValue(format, list);
  va_end(list);
  PyObject *function = arguments ? imported(which) : NULL;
  PyObject *result = function ? PyObject_CallObject(function, arguments) : NULL;
  Py_XDECREF(arguments);
  return result;
}

bool is_instance(PyObject *object, enum import which) {
  return PyObject_TypeCheck(object, (PyTypeObject *)imported(which));
}

PyObject *get_attribute(PyObject *object, const char *name) {
  PyObject *interned = PyUnicode_InternFromString(name);
  PyObject *attribute = interned ? PyObject_GetAttr(object, interned) : NULL;
  Py_XDECREF(interned);
  return attribute;
}

bool add_type(PyObject *module, PyType_Spec *spec, PyTypeObject **type) {
  *type = (PyTypeObject *)PyType_FromSpec(spec);
  return *type && !PyModule_AddType(module, *type);
}

void *object_new(PyTypeObject *type, size_t size_bytes) {
  void *object = PyObject_Malloc(size_bytes);
  return object ? PyObject_Init(memset(object, 0, size_bytes), type) : PyErr_NoMemory();
}

void object_free(void *object) {
  PyTypeObject *type = Py_TYPE(object);
  PyObject_Free(object);
  Py_DECREF(type);
}
