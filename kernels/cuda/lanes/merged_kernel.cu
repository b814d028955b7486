// The merged kernel: small scans, expressions, sorts, selections and moves of any length and type, in one launch.
//
//   block b:  fetch its chain of jobs -> run each, with a barrier between -> the last block to end tells the host
//
// One block runs a whole job, so blocks never wait for each other. The resident kernel's blocks find their chains in
// mailboxes instead, and several of them may share the tiles of a map.
#include "kernels/cuda/lanes/chain.cuh"
#include "kernels/cuda/lanes/mailbox.h"

namespace gpuprim {
namespace {

// A launch fails if all its shared memory is over what any GPU gives unasked.
static_assert(CHAIN_OPERATIONS * sizeof(merged_job) + sizeof(small_map) + sizeof(Totals) + MERGED_PLANES_BYTES <=
              48 << 10);
static_assert(sizeof(post) + 16 + sizeof(Totals) + MERGED_PLANES_BYTES <= 48 << 10);

// A word for each thread, so that what is in host memory takes one trip over PCIe.
__device__ void fetch(const uint64_t *words, unsigned count, void *to) {
  static_assert(sizeof(small_map) <= MERGED_THREADS * sizeof(u64));
  if (threadIdx.x < count)
    static_cast<uint64_t *>(to)[threadIdx.x] = words[threadIdx.x];
  __syncthreads();
}

// A block's copy of its mailbox's post, and another that outlives the block.
struct Copies {
  post &near, &lasting;

  __device__ void apply(u64 word) const {
    const unsigned place = uint16_t(word >> 32);
    reinterpret_cast<unsigned *>(&near)[place] = reinterpret_cast<unsigned *>(&lasting)[place] = unsigned(word);
  }
};

// For a whole warp. Returns whether the post has come by the deadline. It reads as many words at once as the last post
// had, within bounds, and applies those changes. If they may not be all, `unread` gets their number, and otherwise 0.
__device__ bool await_post(const mailbox &box, unsigned number, u64 deadline_ns, unsigned &polled, Copies copies,
                           unsigned &unread) {
  constexpr int ROWS = ROOMY_POLLED_WORDS / 32;
  u64 words[ROWS], head;
  for (;;) {
    UNROLLED_FOR(r, ROWS) words[r] = 32 * r + lane_index() < polled ? box.words[32 * r + lane_index()] : 0;
    head = __shfl_sync(ALL_LANES, words[0], 0);
    if (head >> 32 == number)
      break;
    if (__any_sync(ALL_LANES, clock_ns() > deadline_ns))
      return false;
  }
  const unsigned count = unsigned(head);
  bool has_all = count < polled;
  UNROLLED_FOR(r, ROWS) {
    if (32 * r + lane_index() - 1U < count)
      words[r] >> 48 == CHANGE_TAG(number) ? copies.apply(words[r]) : void(has_all = false);
  }
  has_all = __all_sync(ALL_LANES, has_all);
  __syncwarp();
  acquire(!has_all || copies.near.touches_host);
  if (lane_index() == 0)
    unread = has_all ? 0 : count;
  polled = min(count / LEAST_POLLED_WORDS * LEAST_POLLED_WORDS + LEAST_POLLED_WORDS,
               blockIdx.x < ROOMY_MAILBOXES ? unsigned(ROOMY_POLLED_WORDS) : 2U * LEAST_POLLED_WORDS);
  return true;
}

__device__ void read_changes(const mailbox &box, unsigned count, Copies copies) {
  constexpr int ROWS = (POST_PIECES + MERGED_THREADS - 1) / MERGED_THREADS;
  u64 words[ROWS];
  UNROLLED_FOR(r, ROWS) {
    const unsigned i = r * MERGED_THREADS + threadIdx.x;
    words[r] = i < count ? box.words[1 + i] : 0;
  }
  UNROLLED_FOR(r, ROWS) {
    if (words[r])
      copies.apply(words[r]);
  }
  __syncthreads();
}

} // namespace
} // namespace gpuprim

using namespace gpuprim;

extern "C" __global__ __launch_bounds__(MERGED_THREADS,
                                        2) void merged_chains(const __grid_constant__ lang_merged launch) {
  __shared__ merged_job chain[CHAIN_OPERATIONS];
  __shared__ small_map description;
  static_assert(sizeof(small_primitive) <= sizeof description);
  __shared__ Totals memory;
  const uint64_t *jobs = launch.outside ? launch.outside : launch.inside;
  fetch(jobs + blockIdx.x * JOB_WORDS, JOB_WORDS, chain);
  const unsigned followers = chain->followers;
  if (followers)
    fetch(jobs + chain->first_follower * JOB_WORDS, followers * JOB_WORDS, chain + 1);
  await_earlier_kernel();
  for (const merged_job *job = chain; job <= chain + followers; job++) {
    if (has_description(*job))
      fetch(jobs + job->what.init, unsigned(job->what.count), &description);
    run_described(*job, &description, memory, 0, 1);
  }
  LANG_END_MERGED(launch);
}

extern "C" __global__ __launch_bounds__(MERGED_THREADS, 2) void resident_chains(mailbox *boxes, post *posts,
                                                                                unsigned generation) {
  __shared__ post next;
  __shared__ unsigned unread;
  __shared__ Totals memory;
  mailbox &box = boxes[blockIdx.x];
  const Copies copies = {next, posts[blockIdx.x]};
  const bool listens = warp_index() == 0;
  for (unsigned i = threadIdx.x - 32; !listens && i < sizeof next / 16; i += MERGED_THREADS - 32)
    reinterpret_cast<Vector<unsigned, 4> *>(&next)[i] = reinterpret_cast<Vector<unsigned, 4> *>(&copies.lasting)[i];
  unsigned number = listens ? box.done : 0, polled = LEAST_POLLED_WORDS;
  const u64 deadline_ns = listens && box.dismissed != generation ? clock_ns() + RESIDENT_LIFE_NS : 0;
  if (threadIdx.x == 0) {
    box.generation = generation;
    __threadfence_system();
  }
  __syncthreads();
  for (bool lives = true;
       __syncthreads_or(listens && lives && await_post(box, ++number, deadline_ns, polled, copies, unread));) {
    if (unread)
      read_changes(box, unread, copies);
    const bool touches_host = next.touches_host;
    const merged_job *const last = next.jobs + next.jobs->followers;
    for (const merged_job *job = next.jobs; job <= last; job++)
      run_held(next.jobs, *job, memory, next.block, next.blocks);
    if (threadIdx.x == 0) {
      release(touches_host);
      box.done = number;
    }
    lives = __all_sync(ALL_LANES, clock_ns() < deadline_ns);
  }
}

const void *const merged_kernel = reinterpret_cast<const void *>(merged_chains);
const void *const resident_kernel = reinterpret_cast<const void *>(resident_chains);
