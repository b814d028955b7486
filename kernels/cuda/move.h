/* Fills, copies, and inline writes and reads on the GPU. */
#ifndef GPUPRIM_KERNELS_CUDA_MOVE_H
#define GPUPRIM_KERNELS_CUDA_MOVE_H

#include "kernels/cuda/state.h"

/* `staging` is mapped host memory, through which inline data passes. A read's is there when it has finished. */
cudaError_t cuda_move_launch(const struct operation *operation, void *staging, cudaStream_t stream);

#endif
