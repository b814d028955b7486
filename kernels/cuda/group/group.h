/* The group-by on the GPU. The functions are its part of those in kernels/backend.h. */
#ifndef GPUPRIM_KERNELS_CUDA_GROUP_GROUP_H
#define GPUPRIM_KERNELS_CUDA_GROUP_GROUP_H

#include "kernels/cuda/device/place.h"

gpuprim_status cuda_group_plan(const struct cuda *cuda, const struct operation *operation, struct plan *plan,
                               struct error *error);

/* `index` is the operation's place in its launch. */
cudaError_t cuda_group_launch(const struct operation *operation, uint32_t index, struct place *place);

#endif
