/* A copy between the program's own strided elements and mapped memory of the daemon's.
 *
 * The library has no kernels, and the driver copies only rows that lie a pitch apart. So the elements cross in their
 * order of memory, and the daemon sees them through a window. The innermost axes form a row, the next one counts the
 * rows, and each index of the others is a call. On the way in a row may have gaps, where that is quicker. */
#ifndef GPUPRIM_CLIENT_ARRAY_CROSSING_H
#define GPUPRIM_CLIENT_ARRAY_CROSSING_H

#include "client/array/window.h"
#include "client/link/mapping.h"

struct crossing {
  bool outwards;
  uint64_t lead;  /* how many elements lie before the program's address */
  uint64_t width; /* of a row, in elements */
  uint32_t rank;  /* the axes outside a row, from the innermost */
  uint64_t shape[GPUPRIM_MAX_RANK], strides[GPUPRIM_MAX_RANK];
  uint64_t count;         /* of all rows' elements, which lie end to end in the daemon's memory */
  struct window staged;   /* where each of the program's elements is among those */
  struct window gathered; /* outwards: which element in row-major order each of those is */
};

/* The window has elements. Outwards they do not overlap. */
struct crossing crossing_plan(const struct window *window, size_t element_bytes, bool outwards);

/* It waits. A failure is left in last_error. */
gpuprim_status crossing_copy(const struct crossing *crossing, const struct mapping *mapping,
                             const gpuprim_device_elements *elements);

#endif
