/* Requests that are no expressions, such as a sort or a loop kernel, borrow their arrays' memory from the graph. */
#ifndef GPUPRIM_CLIENT_PYTHON_CORE_LOANS_H
#define GPUPRIM_CLIENT_PYTHON_CORE_LOANS_H

#include "client/python/core/array.h"

struct request {
  const char *name;
  PyObject *inputs, *outputs; /* tuples of arrays, with None for an absent one */
  bool trusted;               /* no index, argument or time limit can make it fail */
  bool unordered;             /* no order of its work can change the result, so it needs no guarantee of one */
  bool in_place;              /* the first output may lie exactly on the first input */

  /* It runs without the GIL, and gets a contiguous view for each array. */
  gpuprim_status (*send)(const struct request *request, gpuprim *gpu, const gpuprim_view *in, const gpuprim_view *out,
                         const gpuprim_env *env);
};

/* There are views for at least so many inputs, and outputs. Those beyond the tuples are absent. */
enum { REQUEST_VIEWS = 6 };

/* Gives None. Inputs that an output overlaps are copied first. */
PyObject *request_run(const struct request *request);

#endif
