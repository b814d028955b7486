/* The CUDA back end's state, which its files share. */
#ifndef GPUPRIM_KERNELS_CUDA_DEVICE_STATE_H
#define GPUPRIM_KERNELS_CUDA_DEVICE_STATE_H

#include "kernels/backend.h"

#include <cudaTypedefs.h>
#include <cuda_runtime_api.h>

/* For estimates: rough figures for a GPU of the Hopper class. */
enum { LAUNCH_NS = 2000, DEVICE_BYTES_PER_NS = 3000, HOST_BYTES_PER_NS = 40 };
enum { DEVICE_TRIP_NS = 500, HOST_TRIP_NS = 1500 }; /* of one load */

struct cuda {
  struct backend backend;
  struct backend_options options;
  bool has_ring, overlaps_kernels;
  uint32_t shared_bytes; /* the most that a block may have */
  char architecture_option[48];
  PFN_cuStreamWriteValue64_v11070 write_value; /* NULL if the device cannot */

  cudaMemPool_t pool;
  cudaStream_t memory_stream; /* holds only allocations, frees and words that stop kernels, so it is never behind */
  void *first_allocation;
  uint64_t allocations; /* made so far */

  struct lanes *lanes;
};

/* Whether an error is sticky, so that every later call will fail too. */
bool cuda_has_failed(void);

/* Turns a CUDA error into ours, which is GPUPRIM_DEVICE_ERROR only if it is sticky. `doing` ends "cannot ...". */
gpuprim_status cuda_check(cudaError_t result, const char *doing, struct error *error);

/* Returns from the calling function, which returns a cudaError_t, unless `call` succeeds. */
#define CUDA_TRY(call)                                                                                                 \
  do {                                                                                                                 \
    const cudaError_t tried = (call);                                                                                  \
    if (tried != cudaSuccess)                                                                                          \
      return tried;                                                                                                    \
  } while (0)

static inline struct cuda *cuda_of(struct backend *backend) { return (struct cuda *)backend; }

/* For a kernel whose first step is to wait for the one before it. From Hopper on it may then start as that one ends,
 * and its launch takes the host a tenth less. */
static inline cudaError_t cuda_launch_overlapping(const struct cuda *cuda, const void *kernel, dim3 grid, dim3 block,
                                                  size_t shared_bytes, void **arguments, cudaStream_t stream) {
  cudaLaunchAttribute overlaps = {.id = cudaLaunchAttributeProgrammaticStreamSerialization,
                                  .val.programmaticStreamSerializationAllowed = 1};
  const cudaLaunchConfig_t config = {grid, block, shared_bytes, stream, &overlaps, .numAttrs = cuda->overlaps_kernels};
  return cudaLaunchKernelExC(&config, kernel, arguments);
}

/* The first step on a thread other than the one that opened the back end. */
static inline void cuda_enter(const struct cuda *cuda) { cudaSetDevice(cuda->options.device); }

#endif
