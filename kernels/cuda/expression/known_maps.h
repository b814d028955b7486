/* The small maps that were written last. A client tends to repeat itself with other addresses, and writing a map, once
 * for its plan and once for its launch, would take a quarter of the daemon's time for it. Only for the loop thread. */
#ifndef GPUPRIM_KERNELS_CUDA_EXPRESSION_KNOWN_MAPS_H
#define GPUPRIM_KERNELS_CUDA_EXPRESSION_KNOWN_MAPS_H

#include "kernels/backend.h"
#include "kernels/cuda/expression/map.h"

#include <stddef.h>

/* Its operands' addresses are those of some earlier evaluation. */
struct known_map {
  uint64_t stamp;    /* from 1; another for each content */
  size_t size_bytes; /* a multiple of 16, which is a plan's merged_bytes; or 0 if a block has no room for it */
  uint64_t tile_ns;
  bool touches_host;
  struct small_map map;
};

/* Returns the evaluation's, which is valid until the next call. Unless it sets `*is_known`, the caller writes its map,
 * and calls known_map_finish. */
struct known_map *known_map_of(const struct evaluation *evaluation, bool *is_known);
void known_map_finish(struct known_map *known, const struct evaluation *evaluation, size_t size_bytes);

/* Plans one that takes a block so long as part of a chain. */
void known_map_plan(size_t size_bytes, uint64_t time_ns, struct plan *plan);

/* As known_map_of, filled in (map.c). */
const struct known_map *small_map_find(const struct evaluation *evaluation);

/* Where evaluator_origin of an operand is in the map. */
static inline size_t known_map_origin_offset(const struct known_map *known, uint32_t place) {
  const size_t rank = known->map.job.head.rank;
  return offsetof(struct small_map, job.words) + (DIVISOR_WORDS * rank + place * (1 + rank)) * sizeof(uint64_t);
}

/* Copies it, with the evaluation's own addresses. */
void known_map_write(const struct known_map *known, const struct evaluation *evaluation, void *to);

#endif
