// The merged kernel: small scans, copies and fills of any length, type and operator, in one launch.
//
//   block b:  fetch its chain of jobs -> run each, with a barrier between -> the last block to end tells the host
//
// One block runs a whole job, so blocks never wait for each other. A scan is made of the same pieces as a large one, in
// the same order, so merging changes no bit.
#include "kernels/backend.h"
#include "kernels/cuda/builtin.h"
#include "kernels/cuda/merged_job.h"
#include "kernels/cuda/move.cuh"
#include "kernels/cuda/pairwise.cuh"

namespace gpuprim {
namespace {

constexpr int WARPS = MERGED_THREADS / 32, JOB_WORDS = sizeof(merged_job) / sizeof(u64);
static_assert(CHAIN_OPERATIONS * JOB_WORDS <= MERGED_THREADS);

template <class S> __device__ void scan_in_block(const scan_job &job, u64 (&memory)[2][WARPS]) {
  constexpr int ROWS = S::N > 4 ? 1 : 4; // the kernel has as many registers as its hungriest kind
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

#define KIND(in, out, op) in##_##out##_##op,
enum { BUILTIN_SCANS(KIND) };

__device__ void run(const merged_job &job, u64 (&memory)[2][WARPS]) {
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

// A word for each thread, so that jobs in host memory take one trip over PCIe.
__device__ void fetch(const lang_merged &launch, unsigned first, unsigned count, merged_job *to) {
  const uint64_t *jobs = launch.outside ? launch.outside : launch.inside;
  if (threadIdx.x < count * JOB_WORDS)
    reinterpret_cast<uint64_t *>(to)[threadIdx.x] = jobs[first * JOB_WORDS + threadIdx.x];
  __syncthreads();
}

} // namespace
} // namespace gpuprim

extern "C" __global__ __launch_bounds__(MERGED_THREADS) void merged_chains(const __grid_constant__ lang_merged launch) {
  using namespace gpuprim;
  __shared__ merged_job chain[CHAIN_OPERATIONS];
  __shared__ u64 memory[2][WARPS];
  fetch(launch, blockIdx.x, 1, chain);
  const unsigned followers = chain->followers;
  if (followers)
    fetch(launch, chain->first_follower, followers, chain + 1);
  for (unsigned i = 0; i <= followers; i++) {
    run(chain[i], memory);
    __syncthreads();
  }
  LANG_END_MERGED(launch);
}

const void *const merged_kernel = reinterpret_cast<const void *>(merged_chains);
