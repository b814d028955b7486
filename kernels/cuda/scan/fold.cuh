// Folds each run of an array to the last output that its segmented scan would have, and no block waits for another.
//
// That output is the run's last input with its left siblings combined onto it, up to the run's start (pairwise.cuh).
// Of the runs that end in a subtree only the first can start before it. So a subtree leaves over no more than its total
// and that one unfinished value. A thread makes such a leftover from its inputs, a block from its threads', and each
// later launch from FOLD_THREADS of the launch before, until one block has them all. Only with a length does a block
// take several tiles.
#ifndef GPUPRIM_KERNELS_CUDA_SCAN_FOLD_CUH
#define GPUPRIM_KERNELS_CUDA_SCAN_FOLD_CUH

#ifndef __CUDACC_RTC__
#include "kernels/cuda/scan/fold_job.h"
#include "kernels/cuda/scan/pairwise.cuh"
#endif

namespace gpuprim {

// The arrays of a fold, where their types are S's.
template <class S> struct TypedArrays {
  using T = typename S::T;

  static __device__ void load(const fold_job &job, unsigned first, int left, T (&x)[FOLD_ITEMS]) {
    const auto inputs = typename S::Inputs{job.in, nullptr, {}} + first;
    inputs.aligned() ? load<true>(inputs, left, x) : load<false>(inputs, left, x);
  }

  static __device__ void store(const fold_job &job, unsigned run, T total) {
    static_cast<typename S::Out *>(job.out)[run] = S::output(total);
  }

private:
  template <bool ALIGNED> static __device__ void load(const typename S::Inputs &inputs, int left, T (&x)[FOLD_ITEMS]) {
#pragma unroll
    for (int first = 0; first < FOLD_ITEMS; first += S::N) {
      T vector[S::N];
      inputs.template load<ALIGNED>(first, left - first, vector);
#pragma unroll
      for (int i = 0; i < S::N; i++)
        x[first + i] = vector[i];
    }
  }
};

struct FoldStages {
  u64 of_warps[FOLD_THREADS / 32][FOLD_STAGE_BYTES / sizeof(u64)];
};

template <class S, class Arrays = TypedArrays<S>> class Fold {
  using T = typename S::T;
  static constexpr int ITEMS = FOLD_ITEMS, WARPS = FOLD_THREADS / 32;
  static constexpr unsigned NO_RUN = ~0U;

  const fold_job &job;
  const unsigned length = unsigned(job.length ? *job.length : job.count);
  unsigned tile = blockIdx.x;

  struct Stretch {
    T total; // from its last start on
    unsigned starts;
  };

  struct Leftover {
    Stretch whole;
    T unfinished;
    unsigned run; // whose value that is
  };
  static_assert(sizeof(Leftover) <= FOLD_LEFTOVER_BYTES);

  static __device__ Stretch join(Stretch left, Stretch right) {
    return {right.starts ? T(right.total) : S::combine(left.total, right.total), left.starts + right.starts};
  }

  // Each lane holds one of LANES neighbouring subtrees. Returns them all as one, and joins the left siblings of the one
  // in lane `own` to `value`.
  template <int LANES> static __device__ Stretch climb(Stretch node, unsigned own, Stretch &value) {
#pragma unroll
    for (int bit = 1; bit < LANES; bit *= 2) {
      const Stretch sibling = from_lane_xor(node, bit), own_sibling = LANES == 32 ? sibling : from_lane(sibling, own);
      if (own & bit)
        value = join(own_sibling, value);
      node = lane_index() & bit ? join(sibling, node) : join(node, sibling);
    }
    return node;
  }

  __device__ Leftover &leftover() const { return static_cast<Leftover *>(job.leftovers)[tile]; }

  // For all threads. Returns the value with the thread's left siblings in the block.
  __device__ Stretch climb_block(Stretch whole, Stretch value) const {
    __shared__ Stretch of_warps[WARPS];
    whole = climb<32>(whole, lane_index(), value);
    if (lane_index() == 0)
      of_warps[threadIdx.x / 32] = whole;
    if (threadIdx.x == 0)
      leftover() = {{}, {}, NO_RUN};
    __syncthreads();
    whole = climb<WARPS>(of_warps[lane_index() % WARPS], warp_index(), value);
    if (threadIdx.x == 0)
      leftover().whole = whole;
    return value;
  }

  __device__ void store(unsigned run, T total) const {
    if (run < job.room)
      Arrays::store(job, run, total);
  }

  __device__ void store_or_leave(unsigned run, Stretch value) const {
    if (value.starts)
      store(run, value.total);
    else
      leftover().unfinished = value.total, leftover().run = run;
  }

  // For all lanes, each with the results of the runs from `run` on. A thread's would lie far from its neighbours', so
  // they pass through shared memory.
  __device__ void store_together(unsigned run, T first, unsigned ends, const T (&x)[ITEMS]) const {
    constexpr unsigned ROOM = FOLD_STAGE_BYTES / sizeof(T);
    T *stage = reinterpret_cast<T *>(of_block<FoldStages>().of_warps[threadIdx.x / 32]);
    const unsigned later_ends = ends & (ends - 1), lowest = from_lane(run, 0);
    const unsigned count = from_lane(run + __popc(ends), 31) - lowest;
#pragma unroll 1
    for (unsigned done = 0; done < count; done += ROOM) {
      unsigned slot = run - lowest - done;
      if (ends && slot < ROOM)
        stage[slot] = first;
#pragma unroll
      for (int i = 1; i < ITEMS; i++)
        if (later_ends >> i & 1 && ++slot < ROOM)
          stage[slot] = x[i];
      __syncwarp();
#pragma unroll 1
      for (slot = lane_index(); slot < min(count - done, ROOM); slot += 32)
        store(lowest + done + slot, stage[slot]);
      __syncwarp();
    }
  }

  __device__ void fold_values() const {
    const unsigned first = (tile * FOLD_THREADS + threadIdx.x) * ITEMS;
    const int left = int(length) - int(first);
    T x[ITEMS];
    Arrays::load(job, first, left, x);
    const unsigned starts = job.starts[first / 32] >> first % 32 & ((1U << ITEMS) - 1);
    const unsigned next = left >= ITEMS ? job.starts[(first + ITEMS) / 32] >> (first + ITEMS) % 32 & 1 : 0;
    const unsigned ends = starts >> 1 | next << (ITEMS - 1), before = tile ? job.tallies[tile - 1].count : 0;
#pragma unroll
    for (int size = 1; size < ITEMS; size *= 2)
#pragma unroll
      for (int i = 0; i < ITEMS; i++)
        if (i & size && !(starts & ((2U << i) - (1U << (i & -size)))))
          x[i] = S::combine(x[(i & -size) - 1], x[i]);
    T first_end = x[ITEMS - 1];
#pragma unroll
    for (int i = ITEMS - 2; i >= 0; i--)
      first_end = ends >> i & 1 ? T(x[i]) : T(first_end);
    const Stretch value = climb_block({x[ITEMS - 1], unsigned(__popc(starts))}, {first_end, starts & 1});
    const unsigned run = before + value.starts - 1;
    const bool has_many = __any_sync(ALL_LANES, ends & (ends - 1));
    if (has_many) // what that stores of an unfinished run, a later launch replaces
      store_together(run, value.total, ends, x);
    if (ends && !(has_many && value.starts))
      store_or_leave(run, value);
  }

  __device__ void fold_leftovers(unsigned last) const {
    const unsigned index = tile * FOLD_THREADS + threadIdx.x;
    const Leftover own = index <= last ? static_cast<const Leftover *>(job.in)[index] : Leftover{{}, {}, NO_RUN};
    const Stretch value = climb_block(own.whole, {own.unfinished, 0});
    if (own.run != NO_RUN)
      store_or_leave(own.run, value);
  }

public:
  __device__ explicit Fold(const fold_job &job) : job(job) {}

  __device__ void run() {
    const unsigned last_tally = length / TALLY_ELEMENTS;
    for (; tile <= last_tally >> FOLD_THREAD_BITS * job.level; tile += gridDim.x) {
      job.level ? fold_leftovers(last_tally >> FOLD_THREAD_BITS * (job.level - 1)) : fold_values();
      if (job.length)
        __syncthreads();
    }
  }
};

} // namespace gpuprim

// Defines the kernel `name` for a gpuprim::Scan.
#define SCAN_FOLD_KERNEL(name, ...)                                                                                    \
  extern "C" __global__ __launch_bounds__(FOLD_THREADS) void name(const __grid_constant__ fold_job job) {              \
    gpuprim::Fold<__VA_ARGS__>(job).run();                                                                             \
  }

#endif
