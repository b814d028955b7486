/* Many small operations in one launch, which itself tells the host when it has finished. */
#ifndef GPUPRIM_KERNELS_CUDA_LANES_MERGED_H
#define GPUPRIM_KERNELS_CUDA_LANES_MERGED_H

#include "kernels/cuda/device/place.h"

/* All that the driver needs. */
struct merged_call {
  const void *kernel;
  dim3 grid, block;
  uint32_t shared_bytes;
  struct lang_merged argument;
};

void cuda_merged_prepare(struct launch launch, struct place *place, struct merged_call *call);

struct written_chains {
  bool reads_host, writes_host;
  uint32_t size_bytes, shared_bytes;
  uint32_t tiles; /* of the last map, or 0 */
};

/* Writes a merged_job for each operation of a launch that has no program, and its maps after those. */
struct written_chains cuda_merged_write_chains(struct launch launch, struct place *place, void *jobs);

#endif
