/* Gathers and scatters along one axis, straight from and to the memory that the arrays lie in.
 *
 * The requests take three axes with any strides. So the other axes are put in their order in memory, and merged. Where
 * more than two are left, or an array is empty or has a length on the device, these functions decline, and the package
 * works out each place. */
#ifndef GPUPRIM_CLIENT_PYTHON_CORE_ALONG_H
#define GPUPRIM_CLIENT_PYTHON_CORE_ALONG_H

#include "client/python/core/array.h"

/* The indices are flat, and then serve every line, or else have the table's other extents. `trusted` promises that none
 * is out of range. */
struct lookup {
  Array *table, *indices;
  uint32_t axis;
  int trusted;
  PyObject *count; /* of a gather: NULL, None, or an array with the number of indices that count along the axis */
};

/* Gives None if it declines. The result's axes lie in the order of the indices', or for flat ones of the table's. */
PyObject *along_gather(struct lookup lookup);

/* Gives whether it has done that. It also declines unless the values have the type and the shape of that gather. */
PyObject *along_scatter(struct lookup lookup, Array *values);

#endif
