// argmin, and with `descending` argmax. Their kernels are those of kernels/cuda/lines.
#ifndef GPUPRIM_KERNELS_CUDA_PRIMITIVES_EXTREME_CUH
#define GPUPRIM_KERNELS_CUDA_PRIMITIVES_EXTREME_CUH

#include "kernels/cuda/primitives/kernel.cuh"

KERNEL(need_an_element) {
  if (!threadIdx.x && !length_of(job))
    *job.failure = PRIMITIVE_NO_EXTREME;
}

STEPS(argmin) {
  if (steps_has(steps, ROLE_LENGTH))
    launch(steps, primitive_need_an_element, 1, 0, job);
  steps_find_extremes(steps, &job);
}

STEPS(argmax) { argmin_steps(steps, job); }

#endif
