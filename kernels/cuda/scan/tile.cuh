// Where a tile's slots lie in memory, and how vectors move at any alignment and in either direction.
//
// A reversed scan is the scan of the mirrored arrays, so outside View all offsets count in the order of the scan.
#ifndef GPUPRIM_KERNELS_CUDA_SCAN_TILE_CUH
#define GPUPRIM_KERNELS_CUDA_SCAN_TILE_CUH

#ifndef __CUDACC_RTC__
#include "kernels/cuda/device/arithmetic.cuh"
#include "kernels/cuda/device/tuning.h"
#include "kernels/cuda/device/warp.cuh"
#include "kernels/cuda/scan/job.h"
#endif

namespace gpuprim {

constexpr unsigned ALL_LANES = ~0U;

inline __device__ unsigned lane_index() { return threadIdx.x % 32; }

// The shuffle tells the compiler that branches on it keep the warp together.
inline __device__ unsigned warp_index() { return __shfl_sync(ALL_LANES, threadIdx.x / 32, 0); }

// The block's one variable of a type. Functions that are not inlined find it here, at a known address.
template <class T> __device__ T &of_block() {
  __shared__ T variable;
  return variable;
}

// Calls visit(an unsigned integer of so many bytes).
template <class Visit> __forceinline__ __device__ void with_size(unsigned size, Visit visit) {
  size == 4 ? visit(u32()) : size == 8 ? visit(u64()) : size == 1 ? visit(u8()) : visit(u16());
}

// Applies a shuffle of words to anything.
template <class T, class Shuffle> __device__ T shuffle_words(T x, Shuffle shuffle) {
  unsigned words[(sizeof x + 3) / 4] = {};
  memcpy(words, &x, sizeof x);
#pragma unroll
  for (unsigned &word : words)
    word = shuffle(word);
  memcpy(&x, words, sizeof x);
  return x;
}

template <class T> __device__ T from_lane(T x, unsigned lane) {
  return shuffle_words(x, [=](unsigned word) { return __shfl_sync(ALL_LANES, word, lane); });
}

template <class T> __device__ T from_lane_xor(T x, unsigned bit) {
  return shuffle_words(x, [=](unsigned word) { return __shfl_xor_sync(ALL_LANES, word, bit); });
}

template <bool HALF> struct WordOf { using Type = unsigned; };
template <> struct WordOf<true> { using Type = unsigned short; };

// N elements as they lie in memory. They are held as words, or the compiler would take narrow ones apart at each step.
template <class T, int N> struct alignas(sizeof(T) * N) Vector {
  static constexpr int SIZE = sizeof(T), WORDS = (SIZE * N + 3) / 4;
  typename WordOf<SIZE * N == 2>::Type words[WORDS];

  static __device__ Vector of(const T (&x)[N]) {
    Vector vector;
    memcpy(&vector, x, sizeof x);
    return vector;
  }

  // A narrow element, with others above it.
  __device__ unsigned from(int i) const { return words[i * SIZE / 4] >> i * SIZE % 4 * 8; }

  __device__ T operator[](int i) const {
    T x;
    if constexpr (SIZE < 4)
      x = T(from(i));
    else
      memcpy(&x, words + i * SIZE / 4, SIZE);
    return x;
  }

  // The vector that starts `bytes` into this one and goes on in `high`.
  __device__ Vector straddle(Vector high, unsigned bytes) const {
    unsigned both[2 * WORDS];
#pragma unroll
    for (int i = 0; i < WORDS; i++)
      both[i] = SIZE * N == 2 ? words[i] | unsigned(high.words[i]) << 16 : words[i], both[WORDS + i] = high.words[i];
#pragma unroll
    for (int step = WORDS / 2; step; step /= 2)
#pragma unroll
      for (int i = 0; i < WORDS + step; i++)
        both[i] = bytes & 4 * step ? unsigned(both[i + step]) : unsigned(both[i]);
#pragma unroll
    for (int i = 0; i < WORDS; i++)
      high.words[i] = SIZE < 4 ? __funnelshift_r(both[i], both[i + 1], 8 * bytes) : both[i];
    return high;
  }
};

// An array from `origin` on, or back. Of the vector at an offset only the first `left` elements exist, which may be
// none or more than all. Vectors are held as they lie in memory: element i is at place(i).
template <class T, int N, bool REVERSE> struct View {
  using Whole = Vector<T, N>;
  T *origin;

  __device__ View(const void *first) : origin(static_cast<T *>(const_cast<void *>(first))) {}
  __device__ View operator+(long long offset) const { return REVERSE ? origin - offset : origin + offset; }
  __device__ T &operator[](long long offset) const { return *(*this + offset).origin; }
  static constexpr __device__ int place(int i) { return REVERSE ? N - 1 - i : i; }
  __device__ T *lowest(int offset) const { return &(*this)[offset + place(0)]; }
  __device__ bool aligned() const { return u64(lowest(0)) % sizeof(Whole) == 0; }

  // Reads the aligned vectors that hold an element. The rest of their bytes belong to the same buffer, whose address
  // and size are aligned.
  template <bool ALIGNED> __device__ Whole load(int offset, int left) const {
    const unsigned skew = ALIGNED ? 0 : u64(lowest(offset)) % sizeof(Whole) / sizeof(T);
    const Whole *at = reinterpret_cast<const Whole *>(lowest(offset) - skew);
    Whole low = {}, high = {};
    if (left >= N || left > int(REVERSE ? skew : 0))
      low = at[0];
    if (skew && (left >= N || left > int(REVERSE ? 0 : N - skew)))
      high = at[1];
    return ALIGNED ? low : low.straddle(high, skew * sizeof(T));
  }

  // For all lanes of a warp. Two whole vectors of neighbouring lanes that touch are stored as the aligned one that
  // straddles them; what is left over goes by element.
  __device__ void store_skewed(int offset, int left, Whole mine) const {
    constexpr int UP = REVERSE ? -1 : 1;
    const int upper = int(lane_index()) + UP;
    T *at = lowest(offset);
    const int lead = -u64(at) % sizeof(Whole) / sizeof(T);
    const bool whole = left >= N;
    const Whole above = from_lane(mine, upper);
    const bool touches = from_lane(whole ? offset : -2 * N, upper) == offset + UP * N;
    const bool straddles = whole && (touches || !lead);
    const unsigned all = __ballot_sync(ALL_LANES, straddles && touches);
    const bool lead_is_stored = (REVERSE ? all >> 1 : all << 1) >> lane_index() & 1;
    if (straddles)
      *reinterpret_cast<Whole *>(at + lead) = mine.straddle(above, lead * sizeof(T));
    const int from = max(lead_is_stored ? lead : 0, REVERSE ? N - left : 0);
    const int to = min(straddles ? lead : N, REVERSE ? N : left);
    if (from < to) {
#pragma unroll
      for (int i = 0; i < N; i++)
        if (from <= i && i < to)
          at[i] = mine[i];
    }
  }
};

// A tile's box, cut to the array. Without LINES the array is one line, and without COLUMNS its inner is 1.
template <bool LINES, bool COLUMNS> struct Tile {
  u64 first, first_line; // the offset of slot 0, and its line
  unsigned number;       // among all tiles, which follow the order of memory
  unsigned index;        // among those of its lines
  int groups, columns, places, span_bits;

  static __device__ Tile at(const scan_layout &layout, unsigned number) {
    const unsigned across = COLUMNS ? layout.column_tiles : 1, along = number / across;
    const unsigned index = LINES ? along % layout.line_tiles : along;
    const unsigned group_bits = layout.tile_bits - layout.column_bits - layout.span_bits;
    const u64 group = LINES ? u64(along / layout.line_tiles) << group_bits : 0, inner = COLUMNS ? layout.inner : 1;
    const u64 column = u64(number % across) << layout.column_bits, place = u64(index) << layout.span_bits;
    const auto cut = [](u64 left, unsigned bits) { return int(min(left, u64(1) << bits)); };
    return {(group * layout.length + place) * inner + column,
            group * inner + column,
            number,
            index,
            LINES ? cut(layout.outer - group, group_bits) : 1,
            COLUMNS ? cut(inner - column, layout.column_bits) : 1,
            cut(layout.length - place, layout.span_bits),
            int(layout.span_bits)};
  }

  // The bits of a slot that tell its place in its line. They are the levels of the tree.
  __device__ unsigned place_mask() const { return LINES ? (1U << span_bits) - 1 : ~0U; }

  // Returns whether the slot's line exists.
  __device__ bool find_line(const scan_layout &layout, unsigned slot, u64 &line) const {
    const int column_bits = COLUMNS ? layout.column_bits : 0, own = LINES ? slot >> span_bits : 0;
    const int group = own >> column_bits, column = own - (group << column_bits);
    line = first_line + group * (COLUMNS ? layout.inner : 1) + column;
    return group < groups && column < columns;
  }

  // The rest is for an inner of 1, where the elements lie side by side and a vector holds no padding between two.
  __device__ int count() const { return LINES ? groups * places : places; }
  __device__ int padding() const { return LINES ? (1 << span_bits) - places : 0; }
  __device__ int offset(int slot) const { return slot - (LINES ? slot >> span_bits : 0) * padding(); }
  __device__ int left(int slot) const {
    const int in_tile = count() - offset(slot);
    return padding() ? min(in_tile, places - int(slot & place_mask())) : in_tile;
  }
  // Whether the vectors of N before the slot `end` are whole or empty, and all as aligned as the first.
  template <int N> __device__ bool is_regular(int end) const {
    return padding() ? places % N == 0 : end <= count() || count() % N == 0;
  }
};

// The word of a tile's heads that holds a slot's.
template <class Tile> __device__ unsigned heads_of(const scan_task &task, const Tile &tile, unsigned slot) {
  const u64 bit = task.shares_heads ? (u64(tile.index) << tile.span_bits) + (slot & tile.place_mask())
                                    : (u64(tile.number) << task.layout.tile_bits) + slot;
  return task.heads[bit / 32];
}

} // namespace gpuprim

#endif
