/* The parts of gpuprim._core. Each adds its types and functions, which gpuprim/_core.pyi describes. */
#ifndef GPUPRIM_CLIENT_PYTHON_CORE_MODULE_H
#define GPUPRIM_CLIENT_PYTHON_CORE_MODULE_H

#include "client/python/core/python.h"

/* X(the file's name) */
/* clang-format off */
#define PARTS(X) \
  X(values) X(connection) X(handle) X(tickets) X(array) X(operators) X(reductions) X(creation) X(views) X(transfer) \
  X(requests) X(along) X(kernels) X(sharing) X(dlpack) X(passes) X(timings) X(groups)
/* clang-format on */

#define DECLARE(part) bool part##_add(PyObject *module);
PARTS(DECLARE)
#undef DECLARE

#endif
