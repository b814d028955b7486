/* The primitives on the GPU. The functions are their part of those in kernels/backend.h. */
#ifndef GPUPRIM_KERNELS_CUDA_PRIMITIVES_PRIMITIVES_H
#define GPUPRIM_KERNELS_CUDA_PRIMITIVES_PRIMITIVES_H

#include "kernels/cuda/device/place.h"

gpuprim_status cuda_primitive_plan(struct backend *backend, const struct operation *operation, struct plan *plan,
                                   struct error *error);

/* `index` is the operation's place in its launch. */
cudaError_t cuda_primitive_launch(const struct operation *operation, uint32_t index, struct place *place);

/* The same for an operation of another kind that is written as steps (steps.h). It has no roles and no settings. */
struct steps;
typedef void own_steps(struct steps *steps, const struct cuda *cuda, const struct operation *operation,
                       uint64_t *failure);
cudaError_t steps_plan(const struct cuda *cuda, const struct operation *operation, own_steps *all, struct plan *plan);
cudaError_t steps_run(const struct operation *operation, own_steps *all, uint32_t index, struct place *place);

#endif
