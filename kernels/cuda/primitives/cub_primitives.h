/* CUB's selection and running sum, built by the width of an element and not by its type. With `storage`
 * NULL those that take `storage_bytes` only set that. */
#ifndef GPUPRIM_KERNELS_CUDA_PRIMITIVES_CUB_PRIMITIVES_H
#define GPUPRIM_KERNELS_CUDA_PRIMITIVES_CUB_PRIMITIVES_H

#include "kernels/arithmetic/elements.h"
#include "kernels/cuda/device/tally.h"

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

/* Inclusive, and in place. */
cudaError_t cub_sum(struct tally *tallies, uint32_t count, void *storage, size_t *storage_bytes, cudaStream_t stream);

#ifdef __cplusplus
}
#endif

#endif
