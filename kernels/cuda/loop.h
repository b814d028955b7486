/* Loop kernels on the GPU. The functions are the loop kernel's part of those in kernels/backend.h. */
#ifndef GPUPRIM_KERNELS_CUDA_LOOP_H
#define GPUPRIM_KERNELS_CUDA_LOOP_H

#include "kernels/cuda/program.h"
#include "kernels/cuda/state.h"

enum { LOOP_CONTROL_BYTES = 64 };

/* What a lane lends to one launch of a loop kernel. */
struct loop_place {
  cudaStream_t stream;
  uint32_t multiprocessors;
  uint64_t serial;   /* above that of every earlier launch that had `control` */
  void *control;     /* LOOP_CONTROL_BYTES of device memory: zeros at first, and then as the last launch left them */
  uint64_t *failure; /* a zeroed word of mapped host memory, which the kernel sets if it fails */
};

void cuda_loop_plan(const struct operation *operation, struct plan *plan);
cudaError_t cuda_loop_load(const struct recipe *recipe, const void *cubin, struct cuda_program **program);
cudaError_t cuda_loop_launch(const struct operation *operation, const struct loop_place *place);

#endif
