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
};

cudaError_t cub_select(const struct cub_selection *selection, void *storage, size_t *storage_bytes,
                       cudaStream_t stream);

#ifdef __cplusplus
}
#endif

#endif
