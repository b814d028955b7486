// Reading ahead into the second cache, for nvcc and NVRTC.
#ifndef GPUPRIM_KERNELS_CUDA_DEVICE_PREFETCH_CUH
#define GPUPRIM_KERNELS_CUDA_DEVICE_PREFETCH_CUH

#ifndef __CUDACC_RTC__
#include "kernels/arithmetic/types.h"
#endif

namespace gpuprim {

// For one thread, and some elements of an array in an aligned buffer. Before Hopper it does nothing.
inline __device__ void prefetch([[maybe_unused]] const void *array, [[maybe_unused]] unsigned size,
                                [[maybe_unused]] unsigned first, [[maybe_unused]] unsigned count) {
#if PTX_ARCHITECTURE >= 900
  const u64 address = u64(array) + u64(first) * size;
  const unsigned skew = address % 16, bytes = (skew + count * size + 15) / 16 * 16;
  asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(address - skew), "r"(bytes));
#endif
}

} // namespace gpuprim

#endif
