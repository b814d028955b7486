/* Merged launches. Each is one kernel, which itself tells the host that it has finished. */
#ifndef GPUPRIM_KERNELS_CUDA_MERGED_H
#define GPUPRIM_KERNELS_CUDA_MERGED_H

#include "kernels/cuda/place.h"

cudaError_t cuda_merged_launch(struct launch launch, struct place *place);

#endif
