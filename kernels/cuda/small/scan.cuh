// A built-in scan that one block runs.
#ifndef GPUPRIM_KERNELS_CUDA_SMALL_SCAN_CUH
#define GPUPRIM_KERNELS_CUDA_SMALL_SCAN_CUH

#include "kernels/cuda/expression/tile.cuh"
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

// A sum of integers, whose order does not show, in aligned vectors. It has the fewest steps between load and store.
template <class S, int ROWS> __device__ void sum_in_tiles(const scan_job &job, Totals &memory) {
  using T = typename S::T;
  using Out = typename S::Out;
  constexpr int N = S::N, ROW = 32 * N;
  const int count = int(job.count);
  T carried = job.has_init ? S::from_bits(job.init) : 0;
#pragma unroll 1
  for (int start = 0, tile = 0; start < count; start += WARPS * ROWS * ROW, tile ^= 1) {
    const int warp = threadIdx.x / 32, first = start + warp * ROWS * ROW + lane_index() * N;
    const auto *in = global_at<const Vector<typename S::In, N>>(u64(job.in) + first * sizeof(typename S::In));
    Vector<typename S::In, N> loaded[ROWS];
    UNROLLED_FOR(r, ROWS) loaded[r] = first + r * ROW < count ? in[32 * r] : Vector<typename S::In, N>{};
    T x[ROWS][N + 1], through[ROWS], of_warp = 0;
    UNROLLED_FOR(r, ROWS) {
      x[r][0] = 0;
      UNROLLED_FOR(k, N) x[r][k + 1] = x[r][k] + T(loaded[r][k]);
      through[r] = x[r][N];
    }
    UNROLLED_FOR(level, 5) UNROLLED_FOR(r, ROWS) {
      const T other = __shfl_up_sync(ALL_LANES, through[r], 1 << level);
      through[r] += lane_index() >> level ? other : 0;
    }
    UNROLLED_FOR(r, ROWS) {
      const T of_row = ROWS > 1 ? from_lane(through[r], 31) : through[r];
      through[r] += of_warp - x[r][N];
      of_warp += of_row;
    }
    T *const totals = reinterpret_cast<T *>(memory.of_warps[tile]);
    if (lane_index() == 31)
      totals[warp] = of_warp;
    __syncthreads();
    T before = carried;
    UNROLLED_FOR(other, WARPS) {
      before += other < warp ? totals[other] : 0;
      carried += totals[other];
    }
    Out *const out = global_at<Out>(u64(job.out)) + first;
    UNROLLED_FOR(r, ROWS) {
      Out sums[N];
      UNROLLED_FOR(k, N) sums[k] = Out(before + through[r] + (job.exclusive ? x[r][k] : x[r][k + 1]));
      const int left = count - first - r * ROW;
      if (left >= N) {
        *reinterpret_cast<Vector<Out, N> *>(out + r * ROW) = Vector<Out, N>::of(sums);
      } else if (left > 0) {
        UNROLLED_FOR(k, N - 1) if (k < left) out[r * ROW + k] = sums[k];
      }
    }
  }
}

// On an H200, 1,024 i32 take 0.66 us by sum_in_tiles, and otherwise 0.82.
template <class S> constexpr bool is_common = false;
template <> constexpr bool is_common<Scan<U32, U32, SUM>> = true;

template <class S> __device__ void scan_in_block(const scan_job &job, Totals &memory) {
  if constexpr (is_common<S>) {
    if ((u64(job.in) | u64(job.out)) % VECTOR_BYTES == 0)
      return job.count <= MERGED_THREADS * S::N ? sum_in_tiles<S, 1>(job, memory) : sum_in_tiles<S, 4>(job, memory);
  }
  // The kernel has as many registers as its hungriest kind.
  scan_in_tiles<S, (S::N > 4 ? 1 : sizeof(typename S::T) > sizeof(typename S::Value) ? 2 : 4)>(job, memory);
}

} // namespace
} // namespace gpuprim

#endif
