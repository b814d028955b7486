#include "client/python/core/module.h"

PyMODINIT_FUNC PyInit__core(void) {
  static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "gpuprim._core", .m_size = -1,
                                   .m_doc = "The compiled binding of the C library's lazy arrays."};
  if (!imported(NUMPY_ARRAY) || !imported(NUMPY_SCALAR) || !imported(NUMPY_INTEGER))
    return NULL;
  PyObject *module = PyModule_Create(&definition);
#define ADD(part) &&part##_add(module)
  if (module && !PyModule_AddStringConstant(module, "version", gpuprim_version()) PARTS(ADD))
    return module;
#undef ADD
  Py_XDECREF(module);
  return NULL;
}
