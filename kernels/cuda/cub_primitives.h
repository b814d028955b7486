/* CUB's selection, radix sort and running sum, built by the width of an element and not by its type. With `storage`
 * NULL each only tells how much of that it needs. */
#ifndef GPUPRIM_KERNELS_CUDA_CUB_PRIMITIVES_H
#define GPUPRIM_KERNELS_CUDA_CUB_PRIMITIVES_H

#include "kernels/cuda/tally.h"
#include "kernels/elements.h"

#include <cuda_runtime_api.h>

#ifdef __cplusplus
extern "C" {
#endif

/* CUB reads each flag once, so they may change meanwhile. */
struct cub_selection {
  const uint8_t *flags;
  struct column in, out, count; /* `in` is not empty */
};

enum { CUB_PASS_BITS = 8 };

/* CUB counts digits in one pass and trusts the counts in the next, so no client may reach keys that it reads. It reads
 * both arrays, unless the bits take only one pass. It only moves the values. */
struct cub_sorting {
  void *keys[2], *values[2]; /* the inputs come first; afterwards the results do */
  unsigned key_size;         /* 4 or 8; keys are signed */
  unsigned value_size;       /* 0, 4 or 8 */
  unsigned first_bit, end_bit;
  uint32_t count;
  bool keeps_inputs; /* and so always writes the second arrays; it takes more storage */
};

cudaError_t cub_select(const struct cub_selection *selection, void *storage, size_t *storage_bytes,
                       cudaStream_t stream);
cudaError_t cub_sort(struct cub_sorting *sorting, void *storage, size_t *storage_bytes, cudaStream_t stream);

/* Inclusive, and in place. */
cudaError_t cub_sum(struct tally *tallies, uint32_t count, void *storage, size_t *storage_bytes, cudaStream_t stream);

#ifdef __cplusplus
}
#endif

#endif
