// The jobs of a chain, each of which one block runs whole.
//
// A scan is made of the same pieces as a large one, in the same order, so merging changes no bit.
#ifndef GPUPRIM_KERNELS_CUDA_LANES_CHAIN_CUH
#define GPUPRIM_KERNELS_CUDA_LANES_CHAIN_CUH

#include "kernels/backend.h"
#include "kernels/cuda/expression/interpreter.cuh"
#include "kernels/cuda/expression/map.cuh"
#include "kernels/cuda/expression/map.h"
#include "kernels/cuda/lanes/merged_job.h"
#include "kernels/cuda/move/move.cuh"
#include "kernels/cuda/scan/builtin.h"
#include "kernels/cuda/scan/pairwise.cuh"

namespace gpuprim {
namespace {

constexpr int WARPS = MERGED_THREADS / 32, JOB_WORDS = sizeof(merged_job) / sizeof(u64);
static_assert(CHAIN_OPERATIONS * JOB_WORDS <= MERGED_THREADS);

using Totals = u64[2][2 * WARPS]; // of the warps, for even and odd tiles

template <class S> __device__ void scan_in_block(const scan_job &job, Totals &memory) {
  // The kernel has as many registers as its hungriest kind.
  constexpr int ROWS = S::N > 4 ? 1 : sizeof(typename S::T) > sizeof(typename S::Value) ? 2 : 4;
  static_assert(sizeof(typename S::Node) * WARPS <= sizeof *memory);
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
    const auto total =
        join_warps<S, WARPS>(part, part.scan(job.exclusive), reinterpret_cast<typename S::T *>(memory[tile % 2]));
    part.prepend_siblings(tile, forest.siblings);
    part.finish(job, first, int(count - first));
    forest.grow(tile, 0, total);
  }
}

// `map` is in shared memory.
__forceinline__ __device__ void map_in_block(const small_map &map, unsigned block, unsigned blocks) {
  extern __shared__ __align__(16) char planes[];
  const fused::Interpreter<MAP_RUNS> evaluator(map.job.head, map.job.words, planes);
  if (threadIdx.x < map.threads)
    fused::map_tiles(map.task, map.task.walk, evaluator, block, blocks, map.threads);
}

#define KIND(in, out, op) in##_##out##_##op,
enum { BUILTIN_SCANS(KIND) };

__device__ void run(const merged_job &job, Totals &memory) {
  const scan_job what = job.what;
  switch (job.kind) {
#define CASE(in, out, op)                                                                                              \
  case in##_##out##_##op:                                                                                              \
    return scan_in_block<Scan<in, out, op>>(what, memory);
    BUILTIN_SCANS(CASE)
  case MERGED_COPY:
    return copy_bytes(what.in, what.out, what.count, threadIdx.x, MERGED_THREADS);
  default:
    return fill_bytes(what.init, what.out, what.count, threadIdx.x, MERGED_THREADS);
  }
}

// Of a job whose map, if it has one, is in shared memory too, where `jobs` begins. Several blocks may share a map.
__forceinline__ __device__ void run_held(const merged_job *jobs, const merged_job &job, Totals &memory, unsigned block,
                                         unsigned blocks) {
  if (job.kind == MERGED_MAP)
    map_in_block(*reinterpret_cast<const small_map *>(reinterpret_cast<const u64 *>(jobs) + job.what.init), block,
                 blocks);
  else
    run(job, memory);
  __syncthreads();
}

} // namespace
} // namespace gpuprim

#endif
