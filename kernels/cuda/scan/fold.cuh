// Folds each run of an array to the last output that its segmented scan would have, and no block waits for another.
//
// A block builds the whole pairwise tree of a tile in shared memory, with no regard to runs. A run is then a few
// subtrees: those that rise from its start combine from the left, and those that fall to its end from the right
// (pairwise.cuh). So a thread folds a run in steps that grow with the logarithm of its length.
//
// Of the runs that end in a subtree only the first can start before it. So a tile leaves over no more than its total
// and that one unfinished value. Each later launch makes such a leftover from FOLD_THREADS of the launch before, until
// one block has them all. Only with a length does a block take several tiles.
#ifndef GPUPRIM_KERNELS_CUDA_SCAN_FOLD_CUH
#define GPUPRIM_KERNELS_CUDA_SCAN_FOLD_CUH

#ifndef __CUDACC_RTC__
#include "kernels/cuda/scan/fold_job.h"
#include "kernels/cuda/scan/pairwise.cuh"
#endif

namespace gpuprim {

// Neighbours that move as one, as far as the hardware allows.
template <class T, int COUNT> struct alignas(sizeof(T) * COUNT < 16 ? sizeof(T) * COUNT : 16) Row { T of[COUNT]; };

// The arrays of a fold, where their types are S's.
template <class S> struct TypedArrays {
  using T = typename S::T;

  // For a warp: the values from `first` on become its leaves, ITEMS for each lane. Calls meanwhile() on the way.
  template <int ITEMS, class Meanwhile>
  static __device__ void load(const fold_job &job, unsigned first, int left, T *leaves, Meanwhile meanwhile) {
    static_assert(ITEMS % S::N == 0);
    const auto inputs = typename S::Inputs{job.in, nullptr, {}} + first;
    const auto slot = [](int row) { return int(row * 32 + lane_index()) * S::N; };
    Row<T, S::N> rows[ITEMS / S::N];
    if (inputs.aligned() && left >= 32 * ITEMS) {
#pragma unroll
      for (int row = 0; row < ITEMS / S::N; row++)
        inputs.template load<true>(slot(row), S::N, rows[row].of);
    } else {
#pragma unroll
      for (int row = 0; row < ITEMS / S::N; row++)
        inputs.template load<false>(slot(row), left - slot(row), rows[row].of);
    }
    meanwhile();
#pragma unroll
    for (int row = 0; row < ITEMS / S::N; row++)
      *reinterpret_cast<Row<T, S::N> *>(leaves + slot(row)) = rows[row];
  }

  static __device__ void store(const fold_job &job, unsigned run, T total) {
    static_cast<typename S::Out *>(job.out)[run] = S::output(total);
  }

  static __device__ void store_empty(const fold_job &job, unsigned run) {
    static_cast<typename S::Out *>(job.out)[run] = low_bits<typename S::Out>(job.offsets.empty);
  }
};

inline __device__ u64 offset_at(const fold_offsets &offsets, unsigned index) {
  u64 offset = 0;
  with_size(offsets.size,
            [&](auto bits) { offset = static_cast<const volatile decltype(bits) *>(offsets.address)[index]; });
  return offset;
}

struct FoldMemory {
  alignas(VECTOR_BYTES) char nodes[2 * FOLD_TILE_BYTES];
  unsigned counts[FOLD_THREADS / 32];
};

// A tile's tree. The children of node i are 2i and 2i + 1, and no run needs the top two levels.
template <class S> struct Tree {
  using T = typename S::T;
  static constexpr int LEAVES = FOLD_TILE_BYTES / sizeof(T), WARPS = FOLD_THREADS / 32, PART = LEAVES / WARPS;

  static __device__ T *nodes() { return reinterpret_cast<T *>(of_block<FoldMemory>().nodes); }
  static __device__ T *leaves(unsigned warp) { return nodes() + LEAVES + warp * PART; }

  // For all threads, when their warp has set its leaves. Calls between() when all warps have come that far.
  template <class Between> static __device__ void grow(unsigned warp, Between between) {
    grow_levels(LEAVES / 4 + warp * (PART / 4), PART / 4, PART / 16);
    __syncthreads();
    if (warp == 0)
      grow_levels(LEAVES / 64, LEAVES / 64, 2);
    between();
    __syncthreads();
  }

  // Of the leaves from `first` to `last`.
  static __device__ T fold(unsigned first, unsigned last) {
    unsigned low = LEAVES + first, high = LEAVES + last;
    T rising = nodes()[low], falling = nodes()[high];
    S::with_operator([&](auto op) {
#pragma unroll 1
      for (; high - low > 1; low /= 2, high /= 2) {
        if (!(low & 1))
          rising = op.combine(rising, nodes()[low + 1]);
        if (high & 1)
          falling = op.combine(nodes()[high - 1], falling);
      }
      if (first != last)
        rising = op.combine(rising, falling);
    });
    return rising;
  }

private:
  // For a warp. Makes `count` nodes from `first` on, and their ancestors as long as there are `least` side by side.
  static __forceinline__ __device__ void grow_levels(unsigned first, unsigned count, unsigned least) {
    S::with_operator([&](auto op) {
#pragma unroll(is_chosen <T> ? 1 : 4)
      for (; count >= least; first /= 4, count /= 4) {
        __syncwarp();
#pragma unroll(is_chosen <T> ? 1 : 4)
        for (unsigned done = 0; done < count; done += 32)
          if (done + lane_index() < count)
            grow_twice(op, first + done + lane_index());
      }
    });
  }

  // Makes a node and its children.
  template <class Op> static __device__ void grow_twice(Op op, unsigned node) {
    const auto four = reinterpret_cast<const Row<T, 4> *>(nodes())[node];
    const Row<T, 2> two = {{op.combine(four.of[0], four.of[1]), op.combine(four.of[2], four.of[3])}};
    reinterpret_cast<Row<T, 2> *>(nodes())[node] = two;
    nodes()[node] = op.combine(two.of[0], two.of[1]);
  }
};

template <class S, class Arrays = TypedArrays<S>> class Fold {
  using T = typename S::T;
  static constexpr int TILE = Tree<S>::LEAVES, ITEMS = TILE / FOLD_THREADS, WARPS = FOLD_THREADS / 32;
  static constexpr unsigned NO_RUN = ~0U;

  const fold_job &job;
  const unsigned length = unsigned(job.length ? *job.length : job.count), warp = warp_index();
  unsigned tile = blockIdx.x;

  struct Stretch {
    T total; // from its last start on
    unsigned starts;
  };

  // If no run goes on after it, `whole` may be anything.
  struct Leftover {
    Stretch whole;
    T unfinished;
    unsigned run; // whose value that is
  };
  static_assert(sizeof(Leftover) <= FOLD_LEFTOVER_BYTES);

  static __device__ Stretch join(Stretch left, Stretch right) {
    return {right.starts ? T(right.total) : S::combine(left.total, right.total), left.starts | right.starts};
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

  // Before a barrier.
  __device__ void clear_leftover() const {
    if (threadIdx.x == 0)
      leftover() = {{}, {}, NO_RUN};
  }

  __device__ void store_or_leave(unsigned run, Stretch value) const {
    if (!value.starts)
      leftover().unfinished = value.total, leftover().run = run;
    else if (run < job.room)
      Arrays::store(job, run, value.total);
  }

  template <class Meanwhile> __device__ void load_leaves(Meanwhile meanwhile) const {
    const unsigned first = tile * TILE + warp * Tree<S>::PART;
    Arrays::template load<ITEMS>(job, first, int(length - first), Tree<S>::leaves(warp), meanwhile);
  }

  // For one thread. A block spends much of its life with no load in flight, so it starts those of a later one.
  __device__ void read_ahead() const {
    const unsigned later = tile + job.tiles_ahead;
    if (later == tile || later >= length / TILE)
      return;
    prefetch(job.in, job.in_size, later * TILE, TILE);
    if (job.starts) {
      prefetch(job.starts, sizeof *job.starts, later * (TILE / 32), TILE / 32);
    } else {
      const unsigned lowest = job.offsets.firsts[later], highest = job.offsets.firsts[later + 1];
      if (lowest <= highest)
        prefetch(job.offsets.address, job.offsets.size, lowest, min(highest - lowest, unsigned(FOLD_SEGMENTS)) + 2);
    }
  }

  // The run's start and end count from the tile's, and may lie anywhere.
  __device__ void fold_run(unsigned run, int start, int end) const {
    if (max(start, 0) >= min(end, TILE))
      return;
    const Stretch value = {Tree<S>::fold(max(start, 0), min(end, TILE) - 1), start >= 0};
    if (end > TILE)
      leftover().whole = value;
    else
      store_or_leave(run, value);
  }

  // The low half of a count has the starts in the tile, and the high half those before it in its tally.
  __device__ void fold_by_starts() const {
    extern __shared__ unsigned short list[];
    static_assert(TALLY_ELEMENTS == 32 * FOLD_THREADS && TILE * sizeof *list <= FOLD_LIST_BYTES);
    unsigned(&counts)[WARPS] = of_block<FoldMemory>().counts;
    const unsigned first = tile * TILE, tally = first / TALLY_ELEMENTS, own = first + threadIdx.x * ITEMS;
    const unsigned word = tally * FOLD_THREADS + threadIdx.x, earlier = word < first / 32 ? job.starts[word] : 0;
    const unsigned own_word = job.starts[own / 32], before = tally ? job.tallies[tally - 1].count : 0;
    const unsigned next_word = length - first >= TILE ? job.starts[(first + TILE) / 32] : 0;
    clear_leftover();
    load_leaves([&] {
      if (threadIdx.x == FOLD_THREADS - 1)
        read_ahead();
    });
    unsigned starts = own_word >> own % 32 & ((1U << ITEMS) - 1);
    unsigned count = warp_running_sum(unsigned(__popc(earlier) << 16 | __popc(starts)));
    if (lane_index() == 31)
      counts[warp] = count;
    unsigned all = 0;
    Tree<S>::grow(warp, [&] {
#pragma unroll
      for (unsigned other = 0; other < WARPS; other++)
        count += other < warp ? counts[other] : 0, all += counts[other];
      for (unsigned place = u16(count); starts; starts &= ~(1U << (31 - __clz(starts))))
        list[--place] = u16(threadIdx.x * ITEMS + 31 - __clz(starts));
    });
    const unsigned lowest = before + (all >> 16), listed = u16(all);
    const unsigned inner = unsigned(min(u64(max(listed, 1U) - 1), job.room - min(u64(lowest), job.room)));
#pragma unroll 1
    for (unsigned i = threadIdx.x; i < inner; i += FOLD_THREADS)
      Arrays::store(job, lowest + i, Tree<S>::fold(list[i], list[i + 1] - 1));
    // The runs at the tile's edges, which may be one.
    const unsigned edge = FOLD_THREADS - 1 - threadIdx.x, i = edge ? listed : 0;
    const int last_end = length - first < TILE ? 0 : next_word & 1 ? TILE : TILE + 1;
    if (edge <= min(listed, 1U))
      fold_run(lowest + i - 1, i ? list[i - 1] : -1, i < listed ? list[i] : last_end);
  }

  // A tile's block takes its first segments and its last. Those that are left go to a further block for each
  // FOLD_SEGMENTS, which mostly finds none.
  __device__ void fold_by_offsets() {
    const fold_offsets &offsets = job.offsets;
    const unsigned tiles = length / TILE + 1, further = (tile - tiles) * FOLD_SEGMENTS;
    const bool is_further = tile >= tiles;
    if (is_further) {
      if (threadIdx.x == 0)
        *of_block<FoldMemory>().counts = unsigned(min(max(offset_at(offsets, further), u64(1)) - 1, u64(length)));
      __syncthreads();
      tile = *of_block<FoldMemory>().counts / TILE;
    }
    unsigned lowest = offsets.firsts[tile], highest = offsets.firsts[tile + 1];
    if (is_further) {
      if (further < lowest || further > highest)
        *offsets.failure = offsets.bad_offsets;
      lowest = max(further, lowest + FOLD_SEGMENTS), highest = min(further + FOLD_SEGMENTS, highest);
      if (lowest >= highest--)
        return;
    } else {
      clear_leftover();
    }
    const auto last = [&] { return min(highest - lowest, unsigned(FOLD_SEGMENTS)); };
    const auto segment = [&](unsigned i) { return i < FOLD_SEGMENTS ? min(lowest + i, highest) : highest; };
    u64 next_start = 0, next_end = 0;
    const auto read = [&](unsigned i) {
      if (i <= last())
        next_start = offset_at(offsets, segment(i)), next_end = offset_at(offsets, segment(i) + 1);
    };
    load_leaves([&] {
      read(threadIdx.x);
      if (threadIdx.x == FOLD_THREADS - 1)
        read_ahead();
    });
    Tree<S>::grow(warp, [] {});
#pragma unroll 1
    for (unsigned i = threadIdx.x; i <= last(); i += FOLD_THREADS) {
      const u64 start = next_start, end = next_end;
      const unsigned run = segment(i);
      read(i + FOLD_THREADS);
      if (start > end || end > offsets.most || (!run && start) || (run + 1 == offsets.segments && end != length))
        *offsets.failure = offsets.bad_offsets;
      else if (start < end)
        fold_run(run, int(start) - int(tile * TILE), int(end) - int(tile * TILE));
      else if (offsets.has_empty)
        *offsets.has_empty = true;
      else
        Arrays::store_empty(job, run);
    }
  }

  __device__ void fold_leftovers(unsigned last) const {
    Stretch *of_warps = reinterpret_cast<Stretch *>(of_block<FoldMemory>().nodes);
    const unsigned index = tile * FOLD_THREADS + threadIdx.x;
    const Leftover own = index <= last ? static_cast<const Leftover *>(job.in)[index] : Leftover{{}, {}, NO_RUN};
    Stretch value = {own.unfinished, 0}, whole = climb<32>(own.whole, lane_index(), value);
    if (lane_index() == 0)
      of_warps[warp] = whole;
    clear_leftover();
    __syncthreads();
    whole = climb<WARPS>(of_warps[lane_index() % WARPS], warp, value);
    if (threadIdx.x == 0)
      leftover().whole = whole;
    if (own.run != NO_RUN)
      store_or_leave(own.run, value);
  }

  // In a later launch, since bad offsets are the worse failure.
  __device__ void report_empty() const {
    const fold_offsets &offsets = job.offsets;
    if (!blockIdx.x && !threadIdx.x && offsets.has_empty && *offsets.has_empty && !*offsets.failure)
      *offsets.failure = offsets.no_extreme;
  }

public:
  __device__ explicit Fold(const fold_job &job) : job(job) {}

  __device__ void run() {
    if (job.offsets.address && !job.level)
      return fold_by_offsets();
    report_empty();
    for (; tile <= length / TILE >> FOLD_THREAD_BITS * job.level; tile += gridDim.x) {
      job.level ? fold_leftovers(length / TILE >> FOLD_THREAD_BITS * (job.level - 1)) : fold_by_starts();
      if (job.length)
        __syncthreads();
    }
  }
};

} // namespace gpuprim

// Defines the kernel `name` for a gpuprim::Scan.
#define SCAN_FOLD_KERNEL(name, ...)                                                                                    \
  extern "C" __global__ __launch_bounds__(FOLD_THREADS, 5) void name(const __grid_constant__ fold_job job) {           \
    gpuprim::await_earlier_kernel();                                                                                   \
    gpuprim::Fold<__VA_ARGS__>(job).run();                                                                             \
  }

#endif
