/* The starts of runs in a stretch of an array. */
#ifndef GPUPRIM_KERNELS_CUDA_TALLY_H
#define GPUPRIM_KERNELS_CUDA_TALLY_H

#include <stdint.h>

/* Two of them sum to the sum of their counts and the greater `last`. */
struct __attribute__((aligned(8))) tally {
  uint32_t count, last; /* the place of the last, or 0 */
};

#endif
