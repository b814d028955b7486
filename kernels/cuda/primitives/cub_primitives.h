/* CUB's selection, built by the width of an element and not by its type. With `storage` NULL it only sets
 * `storage_bytes`. */
#ifndef GPUPRIM_KERNELS_CUDA_PRIMITIVES_CUB_PRIMITIVES_H
#define GPUPRIM_KERNELS_CUDA_PRIMITIVES_CUB_PRIMITIVES_H

#include "kernels/arithmetic/elements.h"

#include <cuda_runtime_api.h>

#ifdef __cplusplus
extern "C" {
#endif

/* CUB reads each flag once, so they may change meanwhile. */
struct cub_selection {
  const uint8_t *flags;
  struct column in, out, count; /* `in` is not empty */
  int64_t stride;               /* of `in` */
  int64_t first;                /* if `in` has no type, its elements are the i64 from this on, with that stride */
  bool settles;                 /* as in an expression, every true becomes 1, and every NaN of a half 0x7fff */
};

/* The bits of an element, which has `size` bytes. */
ELEMENT_RULE uint64_t selection_element(const struct cub_selection *selection, unsigned size, int64_t index) {
  const int64_t offset = (int64_t)((uint64_t)index * (uint64_t)selection->stride);
  if (size == 8 && !selection->in.type)
    return (uint64_t)selection->first + (uint64_t)offset;
  const uint64_t bits = load_bits((const char *)selection->in.address + offset * size, size, 0);
  if (size > 2 || !selection->settles)
    return bits;
  return size == 1 ? bits != 0 : (bits & 0x7fff) > selection->in.format.infinity ? 0x7fff : bits;
}

cudaError_t cub_select(const struct cub_selection *selection, void *storage, size_t *storage_bytes,
                       cudaStream_t stream);

#ifdef __cplusplus
}
#endif

#endif
