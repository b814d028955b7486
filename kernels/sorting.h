/* A stable sort, as one primitive asks it of its back end. */
#ifndef GPUPRIM_KERNELS_SORTING_H
#define GPUPRIM_KERNELS_SORTING_H

#include "kernels/arithmetic/elements.h"

/* An output may be absent, or lie exactly on its input. Without `values`, `values_out` gets each key's index in its
 * row. Its type may be wider or narrower than theirs, if they are unsigned. Without either, -0 comes before +0. */
struct sorting {
  struct column keys, values, keys_out, values_out;
  uint64_t rows;          /* at least 1 */
  const uint64_t *length; /* NULL, or of the only row, in memory that no client can change; it may pass the count */
  bool descending;
};

#endif
