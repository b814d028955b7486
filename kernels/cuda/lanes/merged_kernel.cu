// The merged kernel: small scans, maps, copies and fills of any length, type and operator, in one launch.
//
//   block b:  fetch its chain of jobs -> run each, with a barrier between -> the last block to end tells the host
//
// One block runs a whole job, so blocks never wait for each other. A scan is made of the same pieces as a large one, in
// the same order, so merging changes no bit. The resident kernel's blocks find their chains in mailboxes instead, and
// several of them may share the tiles of a map.
#include "kernels/backend.h"
#include "kernels/cuda/expression/interpreter.cuh"
#include "kernels/cuda/expression/map.cuh"
#include "kernels/cuda/expression/map.h"
#include "kernels/cuda/lanes/mailbox.h"
#include "kernels/cuda/move/move.cuh"
#include "kernels/cuda/scan/builtin.h"
#include "kernels/cuda/scan/pairwise.cuh"

namespace gpuprim {
namespace {

constexpr int WARPS = MERGED_THREADS / 32, JOB_WORDS = sizeof(merged_job) / sizeof(u64);
static_assert(CHAIN_OPERATIONS * JOB_WORDS <= MERGED_THREADS);

using Totals = u64[2][2 * WARPS]; // of the warps, for even and odd tiles

// A launch fails if all its shared memory is over what any GPU gives unasked.
static_assert(sizeof(post) + CHAIN_OPERATIONS * sizeof(merged_job) + sizeof(Totals) + sizeof(small_map) +
                  MERGED_PLANES_BYTES <=
              48 << 10);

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

// The reads are volatile, so that they see what the host wrote before a post without the slow fence.
__forceinline__ __device__ void map_in_block(const scan_job &where, const uint64_t *jobs, unsigned block,
                                             unsigned blocks) {
  static_assert(sizeof(small_map) <= MERGED_THREADS * sizeof(u64));
  extern __shared__ __align__(16) char planes[];
  __shared__ small_map map;
  if (threadIdx.x < where.count)
    reinterpret_cast<u64 *>(&map)[threadIdx.x] = static_cast<const volatile uint64_t *>(jobs)[where.init + threadIdx.x];
  __syncthreads();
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

// A word for each thread, so that jobs in host memory take one trip over PCIe.
__device__ void fetch(const uint64_t *jobs, unsigned first, unsigned count, merged_job *to) {
  if (threadIdx.x < count * JOB_WORDS)
    reinterpret_cast<uint64_t *>(to)[threadIdx.x] = jobs[first * JOB_WORDS + threadIdx.x];
  __syncthreads();
}

// `first` is in shared memory.
__forceinline__ __device__ void run_chain(const merged_job &first, const uint64_t *jobs, unsigned block,
                                          unsigned blocks) {
  __shared__ merged_job followers[CHAIN_OPERATIONS - 1];
  __shared__ Totals memory;
  const unsigned count = first.followers;
  if (count)
    fetch(jobs, first.first_follower, count, followers);
  for (unsigned i = 0; i <= count; i++) {
    const merged_job &job = i ? followers[i - 1] : first;
    job.kind == MERGED_MAP ? map_in_block(job.what, jobs, block, blocks) : run(job, memory);
    __syncthreads();
  }
}

// For a whole warp. Returns whether the post has come by the deadline. `to` holds the last one's size.
__device__ bool await_post(const mailbox &box, unsigned number, u64 deadline_ns, post &to) {
  constexpr int ROWS = (POST_PIECES + 31) / 32;
  u64 words[ROWS];
  for (unsigned polled = to.pieces;;) {
    UNROLLED_FOR(r, ROWS) words[r] = 32 * r + lane_index() < polled ? box.words[32 * r + lane_index()] : 0;
    const u64 head = __shfl_sync(ALL_LANES, words[0], 0);
    const unsigned pieces = head >> 32 == number ? unsigned(head) : polled;
    bool has_come = pieces <= polled;
    UNROLLED_FOR(r, ROWS) has_come &= 32 * r + lane_index() >= pieces || words[r] >> 32 == number;
    if (__all_sync(ALL_LANES, has_come))
      break;
    if (pieces <= polled && __any_sync(ALL_LANES, clock_ns() > deadline_ns))
      return false;
    polled = pieces;
  }
  UNROLLED_FOR(r, ROWS) {
    if (32 * r + lane_index() < POST_PIECES)
      reinterpret_cast<unsigned *>(&to)[32 * r + lane_index()] = unsigned(words[r]);
  }
  __syncwarp();
  acquire(to.touches_host);
  return true;
}

} // namespace
} // namespace gpuprim

using namespace gpuprim;

extern "C" __global__ __launch_bounds__(MERGED_THREADS,
                                        2) void merged_chains(const __grid_constant__ lang_merged launch) {
  __shared__ merged_job first;
  const uint64_t *jobs = launch.outside ? launch.outside : launch.inside;
  await_earlier_kernel();
  fetch(jobs, blockIdx.x, 1, &first);
  run_chain(first, jobs, 0, 1);
  LANG_END_MERGED(launch);
}

extern "C" __global__ __launch_bounds__(MERGED_THREADS, 2) void resident_chains(mailbox *boxes, unsigned generation) {
  __shared__ post next;
  mailbox &box = boxes[blockIdx.x];
  const bool listens = warp_index() == 0;
  unsigned number = listens ? box.done : 0;
  const u64 deadline_ns = listens && box.dismissed != generation ? clock_ns() + RESIDENT_LIFE_NS : 0;
  if (threadIdx.x == 0) {
    next.pieces = LEAST_POST_PIECES;
    box.generation = generation;
    __threadfence_system();
  }
  __syncthreads();
  for (bool lives = true; __syncthreads_or(listens && lives && await_post(box, ++number, deadline_ns, next));) {
    const bool touches_host = next.touches_host;
    run_chain(next.first, next.jobs ? next.jobs : next.inside, next.block, next.blocks);
    if (threadIdx.x == 0) {
      release(touches_host);
      box.done = number;
    }
    lives = __all_sync(ALL_LANES, clock_ns() < deadline_ns);
  }
}

const void *const merged_kernel = reinterpret_cast<const void *>(merged_chains);
const void *const resident_kernel = reinterpret_cast<const void *>(resident_chains);
