/* What this GPU and its driver can do. It is asked once, at the start, and nothing else assumes it. */
#ifndef GPUPRIM_KERNELS_CUDA_DEVICE_DEVICE_H
#define GPUPRIM_KERNELS_CUDA_DEVICE_DEVICE_H

#include "kernels/cuda/device/state.h"

/* Fills in the back end's device and its abilities, or says why the GPU will not do. It makes no context yet. */
gpuprim_status cuda_device_examine(struct cuda *cuda, struct error *error);

/* As cuda_check, for a start, where an old driver is the likeliest cause. */
gpuprim_status cuda_device_check_start(cudaError_t result, struct error *error);

/* The daemon links only the runtime, so this is its way to the driver's own calls. NULL if the driver lacks it. */
void *cuda_driver_function(const char *name, unsigned version);

#endif
