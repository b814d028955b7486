// A warp's loads run backwards through the sectors that its mirror image stores, so both are coalesced.
#ifndef GPUPRIM_KERNELS_CUDA_PRIMITIVES_REVERSE_CUH
#define GPUPRIM_KERNELS_CUDA_PRIMITIVES_REVERSE_CUH

#include "kernels/cuda/primitives/kernel.cuh"

KERNEL(reverse) {
  const uint64_t length = job.rows > 1 ? job.row_length : length_of(job);
  each_tile(job, [&](Items items) {
    Bits places;
    EACH_ITEM (item) {
      const uint64_t within = job.rows > 1 ? items[item] % length : items[item];
      places.of[item] = items.has(item) ? items[item] + (length - 1 - 2 * within) : NOWHERE;
    }
    store(job.out, items, load_at(job.in, places));
  });
}

STEPS(reverse) { pass_to_length(steps, primitive_reverse, job); }

#endif
