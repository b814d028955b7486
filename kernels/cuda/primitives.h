/* The primitives on the GPU. The functions are their part of those in kernels/backend.h. */
#ifndef GPUPRIM_KERNELS_CUDA_PRIMITIVES_H
#define GPUPRIM_KERNELS_CUDA_PRIMITIVES_H

#include "kernels/cuda/place.h"

static inline gpuprim_status cuda_primitive_plan(struct backend *backend, const struct operation *operation,
                                                 struct plan *plan, struct error *error) {
  (void)backend, (void)operation, (void)plan;
  return FAIL(error, GPUPRIM_UNSUPPORTED, "the CUDA back end runs no primitives");
}

#endif
