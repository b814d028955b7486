// What a primitive's file is written with. It holds the primitive's kernels, and then its STEPS, which launch them.
// The build compiles every .cuh file of this folder in one unit, since nvcc takes seconds to start on each.
//
// Kernels that must keep up with memory branch once on the type, and then run code in which that is a constant. A
// client may change its arrays meanwhile, so whatever decides an address is loaded once and then checked, or comes from
// scratch memory. No kernel reads scratch memory that an earlier one of its operation has not written.
#ifndef GPUPRIM_KERNELS_CUDA_PRIMITIVES_KERNEL_CUH
#define GPUPRIM_KERNELS_CUDA_PRIMITIVES_KERNEL_CUH

#include "kernels/cuda/device/warp.cuh"
#include "kernels/cuda/primitives/items.cuh"
#include "kernels/cuda/primitives/steps.h"

#define KERNEL(name) extern "C" __global__ __launch_bounds__(PRIMITIVE_THREADS) void primitive_##name(const Job job)

// Gets a job that holds the client's arrays, and may change its copy.
#define STEPS(name) void name##_steps(Steps *steps, Job job)

using Job = primitive_job;
using Steps = struct steps;
using Kernel = void (*)(Job);
using gpuprim::u64;

namespace {

constexpr uint64_t NOWHERE = ~uint64_t(0);

constexpr column ABSENT = {};

__device__ uint64_t length_of(const Job &job) { return job.lengths ? job.lengths[0] : job.extent; }

__device__ uint64_t grid_thread() { return uint64_t(blockIdx.x) * PRIMITIVE_THREADS + threadIdx.x; }

// The sum over the threads before this one, and over all. Every thread of the block calls it, and a barrier lies
// between two calls.
template <class T> __device__ T sum_before(T own, T &total) {
  __shared__ T of_warps[PRIMITIVE_THREADS / WORD_BITS];
  T sum = gpuprim::warp_running_sum(own);
  if (threadIdx.x % WORD_BITS == WORD_BITS - 1)
    of_warps[threadIdx.x / WORD_BITS] = sum;
  __syncthreads();
  total = 0;
  for (unsigned warp = 0; warp < PRIMITIVE_THREADS / WORD_BITS; warp++) {
    sum += warp == threadIdx.x / WORD_BITS ? total : 0;
    total += of_warps[warp];
  }
  return sum - own;
}

// Where the row of an element starts in the array that is searched or indexed.
__device__ uint64_t side_row_start(const Job &job, uint64_t index) {
  return job.rows > 1 ? index / job.row_length * job.side_row_length : 0;
}

// Calls body(items) for each of the block's tiles, up to the length.
template <class Body> __forceinline__ __device__ void each_tile(const Job &job, Body body) {
  const uint64_t length = length_of(job);
#pragma unroll 1
  for (uint64_t tile = blockIdx.x; tile * PRIMITIVE_TILE < length; tile += gridDim.x)
    body(Items(length, tile));
}

// For a kernel whose blocks loop over the tiles. A block that finds nothing to do still takes about a nanosecond.
inline uint64_t blocks_for(uint64_t tiles, bool may_be_idle) {
  const uint64_t most = may_be_idle ? 4096 : INT32_MAX;
  return tiles < most ? tiles : most;
}

inline void launch(Steps *steps, Kernel kernel, uint64_t blocks, size_t shared_bytes, const Job &job) {
  steps_launch(steps, reinterpret_cast<const void *>(kernel), blocks, shared_bytes, &job);
}

// With a block for each tile of the job's extent.
inline void pass(Steps *steps, Kernel kernel, const Job &job) {
  launch(steps, kernel, divide_up(job.extent, PRIMITIVE_TILE), 0, job);
}

// For a kernel that uses each_tile.
inline void pass_to_length(Steps *steps, Kernel kernel, const Job &job) {
  launch(steps, kernel, blocks_for(divide_up(job.extent, PRIMITIVE_TILE), job.lengths), 0, job);
}

template <class T> void set(T *&pointer, const column &to) { pointer = static_cast<T *>(to.address); }

} // namespace

#endif
