/* Maps on the GPU, beside their row in forms.h. */
#ifndef GPUPRIM_KERNELS_CUDA_EXPRESSION_MAP_H
#define GPUPRIM_KERNELS_CUDA_EXPRESSION_MAP_H

#include "kernels/cuda/expression/map_task.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The one that is built ahead, and NULL. */
extern const void *const map_kernels[];

#ifdef __cplusplus
}
#endif

#endif
