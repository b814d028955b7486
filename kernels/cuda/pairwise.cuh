// The pieces of a scan in the pairwise order, for nvcc and NVRTC.
//
// Output i is input i with the totals of some whole subtrees combined onto its left, smallest first: for each bit that
// is set in i, the subtree of that size just before it, its "left sibling". The bits of i are, from the lowest,
//
//   place in a vector | lane | row | warp | tile
//
// and each piece supplies the siblings for some of them. An exclusive scan starts from the identity instead of input i,
// and combines the same siblings, which gives exactly the inclusive output before it.
#ifndef GPUPRIM_KERNELS_CUDA_PAIRWISE_CUH
#define GPUPRIM_KERNELS_CUDA_PAIRWISE_CUH

#ifndef __CUDACC_RTC__
#include "kernels/cuda/arithmetic.cuh"
#include "kernels/cuda/scan_job.h"
#include "kernels/cuda/tuning.h"
#endif

namespace gpuprim {

constexpr unsigned ALL_LANES = ~0U;

inline __device__ unsigned lane_index() { return threadIdx.x % 32; }

template <class T, int N> struct alignas(sizeof(T) * N) Vector { T element[N]; };

// One kind of scan: its types, its operator, and how its vectors are read and written.
template <class InType, class OutType, template <class> class OpOf> struct Scan : OpOf<OutType> {
  using In = typename InType::Stored;
  using Out = typename OutType::Stored;
  using T = typename OutType::Value;
  static constexpr int N = VECTOR_BYTES / (sizeof(In) > sizeof(Out) ? sizeof(In) : sizeof(Out));

  template <class Element> static __device__ bool aligned(const Element *at) { return u64(at) % (sizeof *at * N) == 0; }
  static __device__ T convert(In x) { return OutType::convert(InType::load(x)); }

  static __device__ void load_vector(const In *at, T (&to)[N]) {
    const auto vector = *reinterpret_cast<const Vector<In, N> *>(at);
#pragma unroll
    for (int i = 0; i < N; i++)
      to[i] = convert(vector.element[i]);
  }

  static __device__ void load_elements(const In *at, int count, T (&to)[N]) {
#pragma unroll
    for (int i = 0; i < N; i++)
      to[i] = i < count ? convert(at[i]) : T();
  }

  static __device__ void store_vector(const T (&from)[N], Out *at) {
    Vector<Out, N> vector;
#pragma unroll
    for (int i = 0; i < N; i++)
      vector.element[i] = OutType::store(from[i]);
    *reinterpret_cast<Vector<Out, N> *>(at) = vector;
  }

  static __device__ void store_elements(const T (&from)[N], int count, Out *at) {
#pragma unroll
    for (int i = 0; i < N; i++)
      if (i < count)
        at[i] = OutType::store(from[i]);
  }

  template <int COUNT> static __device__ T tree(const T *x) {
    if constexpr (COUNT == 1)
      return x[0];
    else
      return Scan::combine(tree<COUNT / 2>(x), tree<COUNT / 2>(x + COUNT / 2));
  }

  // Each lane holds the total of one of LANES neighbouring subtrees. Returns the total of them all, and calls
  // visit(level, sibling) on the way up; the sibling is a left one if that bit of the lane's index is set.
  template <int LANES, class Visit> static __device__ T climb(T total, Visit visit) {
#pragma unroll
    for (int level = 0; 1 << level < LANES; level++) {
      const T sibling = __shfl_xor_sync(ALL_LANES, total, 1 << level);
      visit(level, sibling);
      total = Scan::combine(sibling, total);
    }
    return total;
  }
};

// A warp's part of a tile, in registers: ROWS rows of 32 vectors.
template <class S, int ROWS> struct Part {
  using T = typename S::T;
  static constexpr int N = S::N, ELEMENTS = ROWS * 32 * N;

  T value[ROWS][N];
  // An operator that does not round collects its siblings here, and combines them with each value only once.
  T before_row[ROWS], before_part;

  // `left` elements are there from `first` on; what stands for the others never reaches an output that is stored.
  __device__ void load(const typename S::In *first, int left) {
    const typename S::In *mine = first + lane_index() * N;
    if (left >= ELEMENTS && S::aligned(first)) {
#pragma unroll
      for (int row = 0; row < ROWS; row++)
        S::load_vector(mine + row * 32 * N, value[row]);
    } else {
#pragma unroll
      for (int row = 0; row < ROWS; row++)
        S::load_elements(mine + row * 32 * N, left - int(row * 32 + lane_index()) * N, value[row]);
    }
  }

  // Scans the part by itself, and returns its total.
  __device__ T scan(bool exclusive) {
    T total[ROWS];
    before_part = S::identity();
#pragma unroll
    for (int row = 0; row < ROWS; row++) {
      before_row[row] = S::identity();
      total[row] = S::template climb<32>(scan_vector(value[row], exclusive), [&](int level, T sibling) {
        if (lane_index() >> level & 1)
          prepend_to_row(sibling, row);
      });
    }
#pragma unroll
    for (int size = 1; size < ROWS; size *= 2) {
#pragma unroll
      for (int row = 0; row < ROWS; row++)
        if (row & size)
          prepend_to_row(total[row & -2 * size], row);
#pragma unroll
      for (int row = 0; row < ROWS; row += 2 * size)
        total[row] = S::combine(total[row], total[row + size]);
    }
    return total[0];
  }

  __device__ void prepend(T sibling) {
    if constexpr (S::rounds) {
#pragma unroll
      for (int row = 0; row < ROWS; row++)
        prepend_to_row(sibling, row);
    } else {
      before_part = S::combine(sibling, before_part);
    }
  }

  // Lane l holds the left sibling for bit l of `index`.
  __device__ void prepend_siblings(unsigned index, T siblings) {
    for (; index; index &= index - 1)
      prepend(__shfl_sync(ALL_LANES, siblings, __ffs(index) - 1));
  }

  // Adds the initial value, and stores the part as the elements from `first` on.
  __device__ void finish(const scan_job &job, u64 first, int left) {
    if (job.has_init)
      prepend(is_floating<T> ? low_bits<T>(job.init) : T(low_bits<typename S::Out>(job.init)));
    else if (S::rounds && job.exclusive && first + lane_index() == 0)
      value[0][0] += T(0); // the identity of a sum is -0, but an empty sum is +0
    if constexpr (!S::rounds) {
#pragma unroll
      for (int row = 0; row < ROWS; row++)
        prepend_to_vector(S::combine(before_part, before_row[row]), value[row]);
    }
    typename S::Out *mine = static_cast<typename S::Out *>(job.out) + first + lane_index() * N;
    if (left >= ELEMENTS && S::aligned(mine)) {
#pragma unroll
      for (int row = 0; row < ROWS; row++)
        S::store_vector(value[row], mine + row * 32 * N);
    } else {
#pragma unroll
      for (int row = 0; row < ROWS; row++)
        S::store_elements(value[row], left - int(row * 32 + lane_index()) * N, mine + row * 32 * N);
    }
  }

private:
  static __device__ T scan_vector(T (&x)[N], bool exclusive) {
    if constexpr (S::rounds) {
#pragma unroll
      for (int size = 1; size < N; size *= 2)
#pragma unroll
        for (int i = 0; i < N; i++)
          if (i & size)
            x[i] = S::combine(x[(i & -size) - 1], x[i]);
    } else {
#pragma unroll
      for (int i = 1; i < N; i++)
        x[i] = S::combine(x[i - 1], x[i]);
    }
    const T total = x[N - 1];
    if (exclusive) {
#pragma unroll
      for (int i = N - 1; i > 0; i--)
        x[i] = x[i - 1];
      x[0] = S::identity();
    }
    return total;
  }

  static __device__ void prepend_to_vector(T sibling, T (&x)[N]) {
#pragma unroll
    for (int i = 0; i < N; i++)
      x[i] = S::combine(sibling, x[i]);
  }

  __device__ void prepend_to_row(T sibling, int row) {
    if constexpr (S::rounds)
      prepend_to_vector(sibling, value[row]);
    else
      before_row[row] = S::combine(sibling, before_row[row]);
  }
};

// The whole subtrees that lie before some place, one for each level, kept by a warp: lane l has the one of 2^l tiles.
template <class S> struct Forest {
  using T = typename S::T;
  T siblings = T();

  // Takes in the total of the 2^level tiles from `first` on.
  __device__ void grow(unsigned first, unsigned level, T total) {
    for (; first >> level & 1; level++)
      total = S::combine(__shfl_sync(ALL_LANES, siblings, level), total);
    if (lane_index() == level)
      siblings = total;
  }
};

// How tiles learn each other's totals. A tile publishes only its own, so no block waits for a chain of others; in
// return, one warp of every block reads them all, a window at a time. A total travels in 32-bit pieces, each beside the
// launch's epoch in one word, so the board needs no fence and no clearing.
template <class S> class Board {
  using T = typename S::T;
  static constexpr int WORDS = sizeof(T) / 4, PER_LANE = WINDOW_TILES / 32, WINDOW_LEVEL = 7;
  static_assert(WINDOW_TILES == 1 << WINDOW_LEVEL && PER_LANE == 4);

  const scan_board &board;
  unsigned window = 0; // the first tile that is not in the forest
  Forest<S> forest;

  // A lane reads four neighbouring tiles, and the slots are so arranged that each of its loads is coalesced.
  __device__ u64 *slot(unsigned first, unsigned lane, unsigned which) const {
    return board.totals + u64(first + which * 32 + lane) * WORDS;
  }

  // Waits for the totals of the tiles before `end` in the next two windows, which a block's next tile seldom passes.
  __device__ void await(unsigned end, T (&totals)[2][PER_LANE]) const {
    u64 words[2 * PER_LANE][2];
    unsigned missing = 0;
#pragma unroll
    for (int i = 0; i < 2 * PER_LANE; i++) {
      words[i][0] = words[i][1] = 0;
      missing |= unsigned(window + i / PER_LANE * WINDOW_TILES + lane_index() * PER_LANE + i % PER_LANE < end) << i;
    }
    while (missing) {
#pragma unroll
      for (int i = 0; i < 2 * PER_LANE; i++) {
        if (!(missing >> i & 1))
          continue;
        for (int k = 0; k < WORDS; k++)
          words[i][k] = load_relaxed(slot(window, lane_index(), i) + k);
      }
#pragma unroll
      for (int i = 0; i < 2 * PER_LANE; i++)
        if (words[i][0] >> 32 == board.epoch && words[i][WORDS - 1] >> 32 == board.epoch)
          missing &= ~(1U << i);
    }
    __syncwarp();
#pragma unroll
    for (int i = 0; i < 2 * PER_LANE; i++)
      totals[i / PER_LANE][i % PER_LANE] = low_bits<T>(words[i][1] << 32 | unsigned(words[i][0]));
  }

  __device__ void pass_window(const T (&four)[PER_LANE]) {
    forest.grow(window, WINDOW_LEVEL, S::template climb<32>(S::template tree<4>(four), [](int, T) {}));
    window += WINDOW_TILES;
  }

  __device__ T siblings_of(unsigned tile, const T (&four)[PER_LANE]) const {
    T siblings = forest.siblings;
    const auto keep = [&](unsigned level, T sibling) {
      sibling = __shfl_sync(ALL_LANES, sibling, tile / PER_LANE % 32);
      siblings = lane_index() == level ? sibling : siblings;
    };
    keep(0, tile & 2 ? T(four[2]) : T(four[0]));
    keep(1, S::template tree<2>(four));
    S::template climb<32>(S::template tree<4>(four), [&](int level, T sibling) { keep(2 + level, sibling); });
    return siblings;
  }

public:
  __device__ explicit Board(const scan_board &meeting) : board(meeting) {}

  // For one thread of a block. Tiles are handed out in order, so a block only ever waits for blocks that are running.
  // Each block stops at its first tile past the end, and the last of those leaves the counter at 0.
  __device__ unsigned take_tile() const { return atomicInc(board.next_tile, board.tiles + gridDim.x - 1); }

  __device__ void publish(unsigned tile, T total) const {
    unsigned piece[2] = {};
    memcpy(piece, &total, sizeof total);
    u64 *at = slot(tile - tile % WINDOW_TILES, tile / PER_LANE % 32, tile % PER_LANE);
#pragma unroll
    for (int i = 0; i < WORDS; i++)
      store_relaxed(at + i, u64(board.epoch) << 32 | piece[i]);
  }

  // For one warp of a block, with increasing tiles. Returns in lane l the left sibling for bit l of `tile`.
  __device__ T gather(unsigned tile) {
    for (;;) {
      T totals[2][PER_LANE];
      await(tile, totals);
      if (tile - window < WINDOW_TILES)
        return siblings_of(tile, totals[0]);
      pass_window(totals[0]);
      if (tile - window < WINDOW_TILES)
        return siblings_of(tile, totals[1]);
      pass_window(totals[1]);
    }
  }
};

// How many of the `count` elements lie at or after `first`, as far as a tile cares.
inline __device__ int elements_from(u64 first, u64 count) {
  return first < count ? int(min(count - first, u64(1) << 30)) : 0;
}

// For all warps of a block, each with the total of its part. Adds the siblings among the warps to `part`, and returns
// the block's total. `totals` must not be written again before another barrier.
template <class S, int WARPS, int ROWS>
__device__ typename S::T join_warps(Part<S, ROWS> &part, typename S::T total, typename S::T *totals) {
  const unsigned warp = threadIdx.x / 32;
  if (lane_index() == 0)
    totals[warp] = total;
  __syncthreads();
  return S::template climb<WARPS>(totals[lane_index() % WARPS], [&](int level, typename S::T sibling) {
    if (warp >> level & 1)
      part.prepend(__shfl_sync(ALL_LANES, sibling, warp));
  });
}

} // namespace gpuprim

#endif
