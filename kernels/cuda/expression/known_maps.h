/* The small maps that were written last. A client tends to repeat itself with other addresses, and writing a map, once
 * for its plan and once for its launch, would take a quarter of the daemon's time for it. Only for the loop thread. */
#ifndef GPUPRIM_KERNELS_CUDA_EXPRESSION_KNOWN_MAPS_H
#define GPUPRIM_KERNELS_CUDA_EXPRESSION_KNOWN_MAPS_H

#include "kernels/cuda/expression/map.h"

/* Its operands' addresses are those of some earlier evaluation. */
struct known_map {
  size_t size_bytes; /* 0 if a block has no room for it */
  uint64_t tile_ns;
  struct small_map map;
};

/* Returns the evaluation's, which is valid until the next call. Unless it sets `*is_known`, the caller fills that in.
 */
struct known_map *known_map_of(const struct evaluation *evaluation, bool *is_known);

#endif
