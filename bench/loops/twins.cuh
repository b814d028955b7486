/* What the twins share. */
#ifndef GPUPRIM_BENCH_LOOPS_TWINS_CUH
#define GPUPRIM_BENCH_LOOPS_TWINS_CUH

#include "bench/loops/twins.h"

#include <type_traits>

constexpr unsigned THREADS = 256, WARP = 32, ALL_LANES = ~0U;

template <class T> T from_slot(slot value) {
  if constexpr (std::is_pointer_v<T>)
    return static_cast<T>(value.p);
  else if constexpr (std::is_floating_point_v<T>)
    return T(value.f);
  else
    return T(value.n);
}

/* Each parameter of the kernel takes one slot. */
template <class... Parameters, class... Slots>
void launch(void (*kernel)(Parameters...), dim3 grid, dim3 block, Slots... slots) {
  kernel<<<grid, block, 0, peer_stream()>>>(from_slot<Parameters>(slots)...);
  PEER_CHECK(cudaGetLastError());
}

inline unsigned tiles(long count, long tile) { return unsigned((count + tile - 1) / tile); }

__device__ inline unsigned thread_number() { return blockIdx.x * THREADS + threadIdx.x; }

/* Thread 0 of a block of THREADS gets the fold of all their values. */
template <class T, class Op> __device__ T fold_block(T value, Op op) {
  __shared__ T of_warp[THREADS / WARP];
  for (unsigned distance = WARP / 2; distance; distance /= 2)
    value = op(value, __shfl_down_sync(ALL_LANES, value, distance));
  if (threadIdx.x % WARP == 0)
    of_warp[threadIdx.x / WARP] = value;
  __syncthreads();
  if (threadIdx.x == 0)
    for (unsigned warp = 1; warp < THREADS / WARP; warp++)
      value = op(value, of_warp[warp]);
  return value;
}

template <class T> __device__ void add_block(T *total, T value) {
  value = fold_block(value, [](T x, T y) { return x + y; });
  if (threadIdx.x == 0)
    atomicAdd(total, value);
}

#endif
