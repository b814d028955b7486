// A built-in scan that one block runs.
#ifndef GPUPRIM_KERNELS_CUDA_SMALL_SCAN_CUH
#define GPUPRIM_KERNELS_CUDA_SMALL_SCAN_CUH

#include "kernels/cuda/scan/pairwise.cuh"

namespace gpuprim {
namespace {

constexpr int WARPS = MERGED_THREADS / 32;

struct alignas(16) Totals {
  u64 of_warps[2][2 * WARPS]; // for even and odd tiles
};

// It is made of the same pieces as a large one, in the same order, so merging changes no bit.
template <class S, int ROWS> __device__ void scan_in_tiles(const scan_job &job, Totals &memory) {
  static_assert(sizeof(typename S::Node) * WARPS <= sizeof *memory.of_warps);
  constexpr unsigned ELEMENTS = Part<S, ROWS>::ELEMENTS;
  const unsigned count = unsigned(job.count);
  Forest<S> forest;
  for (unsigned tile = 0; tile * WARPS * ELEMENTS < count; tile++) {
    const unsigned first = (tile * WARPS + threadIdx.x / 32) * ELEMENTS;
    if (first >= count) { // this warp's total is only ever a right sibling
      __syncthreads();
      return;
    }
    Part<S, ROWS> part;
    part.load(static_cast<const typename S::In *>(job.in) + first, int(count - first));
    const auto total = join_warps<S, WARPS>(part, part.scan(job.exclusive), memory.of_warps[tile % 2]);
    part.prepend_siblings(tile, forest.siblings);
    part.finish(job, first, int(count - first));
    forest.grow(tile, 0, total);
  }
}

template <class S> __device__ void scan_in_block(const scan_job &job, Totals &memory) {
  // The kernel has as many registers as its hungriest kind.
  scan_in_tiles<S, (S::N > 4 ? 1 : sizeof(typename S::T) > sizeof(typename S::Value) ? 2 : 4)>(job, memory);
}

} // namespace
} // namespace gpuprim

#endif
