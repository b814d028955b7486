// What the lanes of a whole warp do together, for nvcc and NVRTC.
#ifndef GPUPRIM_KERNELS_CUDA_DEVICE_WARP_CUH
#define GPUPRIM_KERNELS_CUDA_DEVICE_WARP_CUH

namespace gpuprim {

// The sum of integers over this lane and those before it. It is right in the first LANES lanes.
template <unsigned LANES = 32, class T> __forceinline__ __device__ T warp_running_sum(T own) {
#pragma unroll
  for (unsigned distance = 1; distance < LANES; distance *= 2) {
    const T other = __shfl_up_sync(~0U, own, distance);
    own += threadIdx.x % 32 >= distance ? other : 0;
  }
  return own;
}

} // namespace gpuprim

#endif
