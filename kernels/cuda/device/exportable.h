/* Device memory that other processes can map, by the driver's virtual memory calls. Each allocation is the driver's
 * own, apart from the pool, since a descriptor gives away all of one. The functions are those of kernels/backend.h. */
#ifndef GPUPRIM_KERNELS_CUDA_DEVICE_EXPORTABLE_H
#define GPUPRIM_KERNELS_CUDA_DEVICE_EXPORTABLE_H

#include "kernels/cuda/device/state.h"

/* Sets the device's granule_bytes, if it has such memory. */
void cuda_exportable_open(struct cuda *cuda);

gpuprim_status cuda_allocate_exportable(struct backend *backend, uint64_t size_bytes, struct exportable *memory,
                                        struct error *error);
gpuprim_status cuda_adopt(struct backend *backend, int descriptor, uint64_t size_bytes, struct exportable *memory,
                          struct error *error);
void cuda_release_exportable(struct backend *backend, const struct exportable *memory);

#endif
