/* Most of the GPU, as a green context. Priorities do not preempt, so a kernel whose blocks never end would hold up all
 * other work. In a stream of this context it cannot have the last few multiprocessors, where short work goes on. */
#ifndef GPUPRIM_KERNELS_CUDA_LANES_PARTITION_H
#define GPUPRIM_KERNELS_CUDA_LANES_PARTITION_H

#include "kernels/cuda/device/state.h"

struct partition {
  CUgreenCtx context; /* NULL if the GPU is too small, or it or its driver cannot */
  uint32_t multiprocessors;
  cudaStream_t streams[LARGE_LANES]; /* NULL likewise */
};

void partition_open(struct partition *partition, const struct cuda *cuda, int priority);
void partition_close(struct partition *partition);

#endif
