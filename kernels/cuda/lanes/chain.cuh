// The jobs of a chain, each of which one block runs whole.
//
// Each kind is a function that is not inlined. Otherwise the compiler would move what all of them derive from the
// thread's index out of the loop over the jobs, and spill it.
#ifndef GPUPRIM_KERNELS_CUDA_LANES_CHAIN_CUH
#define GPUPRIM_KERNELS_CUDA_LANES_CHAIN_CUH

#include "kernels/backend.h"
#include "kernels/cuda/lanes/merged_job.h"
#include "kernels/cuda/move/move.cuh"
#include "kernels/cuda/scan/builtin.h"
#include "kernels/cuda/small/expression.cuh"
#include "kernels/cuda/small/primitives.cuh"
#include "kernels/cuda/small/scan.cuh"

namespace gpuprim {
namespace {

constexpr int JOB_WORDS = sizeof(merged_job) / sizeof(u64);
static_assert(CHAIN_OPERATIONS * JOB_WORDS <= MERGED_THREADS);

#define KIND(in, out, op) in##_##out##_##op,
enum { BUILTIN_SCANS(KIND) };

__device__ __noinline__ void run(const merged_job &job, Totals &memory) {
  __builtin_assume(__isShared(&job));
  __builtin_assume(__isShared(&memory));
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

__forceinline__ __device__ bool has_description(const merged_job &job) {
  return job.kind == MERGED_MAP || job.kind == MERGED_PRIMITIVE;
}

// The job and its description, if it has one, are in shared memory. Several blocks may share a map.
__forceinline__ __device__ void run_described(const merged_job &job, const void *description, Totals &memory,
                                              unsigned block, unsigned blocks) {
  if (job.kind == MERGED_MAP)
    fused::expression_in_block(*static_cast<const small_map *>(description), block, blocks);
  else if (job.kind == MERGED_PRIMITIVE)
    primitive_in_block(*static_cast<const small_primitive *>(description));
  else
    run(job, memory);
  __syncthreads();
}

// Likewise, where the descriptions follow `jobs`.
__forceinline__ __device__ void run_held(const merged_job *jobs, const merged_job &job, Totals &memory, unsigned block,
                                         unsigned blocks) {
  run_described(job, reinterpret_cast<const u64 *>(jobs) + u16(job.what.init), memory, block, blocks);
}

} // namespace
} // namespace gpuprim

#endif
