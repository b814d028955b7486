// How both evaluators find a tile's elements in an operand, and store them.
//
// Each run is looked at when the kernel runs: one whose elements are neighbours, whole and aligned is one access, and
// any other goes element by element. So a program depends on no stride, size or address, but for a tile's `spacings`.
#ifndef GPUPRIM_KERNELS_CUDA_EXPRESSION_ACCESS_CUH
#define GPUPRIM_KERNELS_CUDA_EXPRESSION_ACCESS_CUH

#ifndef __CUDACC_RTC__
#include "kernels/cuda/expression/tile.cuh"
#endif

namespace gpuprim::fused {

template <class T, int COUNT> struct alignas(COUNT * sizeof(T) < 16 ? COUNT * sizeof(T) : 16) Vector { T part[COUNT]; };

// The address of a run's elements, unless it passes the end of an axis.
struct Stretch {
  u64 first, stride;
  bool turns = false;

  INLINED bool is_dense(unsigned size, int count) const {
    return !turns && count == RUN && stride == size && (unsigned(first) & (size < 4 ? RUN * size - 1 : 15)) == 0;
  }
};

// An element's address, and how many elements are left of the innermost axis that its run goes along.
struct Located {
  u64 address, room;
};

// A job's words. In a compiled evaluator the ranks are constants, so the loops unroll and operands share divisions.
struct Operands {
  const u64 *words;
  int kept, rank;

  INLINED const u64 *record(int operand) const { return words + (DIVISOR_WORDS * rank + operand * (1 + rank)); }

  // Adds the offset of an index over the axes `first` to `end` - 1.
  INLINED Located advance(u64 address, const u64 *strides, int first, int end, u64 index) const {
    u64 room = ~0ULL;
#ifndef __CUDACC_RTC__
#pragma unroll 1
#endif
    for (int axis = first; axis < end - 1; axis++) {
      const divisor by = reinterpret_cast<const divisor *>(words)[axis];
      const u64 above = quotient(index, by), digit = index - above * by.extent;
      if (axis == first)
        room = by.extent - digit;
      address += digit * strides[axis];
      index = above;
    }
    return {address + index * strides[end - 1], room};
  }

  INLINED Located locate(int operand, u64 line, u64 place, bool across) const {
    const u64 *address = record(operand);
    const Located start = advance(*address, address + 1, 0, kept, line);
    const Located element = advance(start.address, address + 1, kept, rank, place);
    return {element.address, across ? start.room : element.room};
  }

  static inline __noinline__ __device__ Located locate_apart(Operands self, int operand, u64 line, u64 place,
                                                             bool across) {
    return self.locate(operand, line, place, across);
  }

  // The interpreter keeps its divisions out of the way of the common case, which has none.
  template <int RUNS> INLINED Stretch find(int operand, const Tile<RUNS> &tile, int r) const {
#ifdef __CUDACC_RTC__
    const Located first = locate(operand, tile.line[r], tile.place[r], tile.across);
#else
    if (rank == 2) {
      const u64 *own = Operands{words, 1, 2}.record(operand);
      return {own[0] + tile.line[r] * own[1] + tile.place[r] * own[2], (tile.across ? own[1] : own[2]) * tile.step};
    }
    const Located first = locate_apart(*this, operand, tile.line[r], tile.place[r], tile.across);
#endif
    const u64 *strides = record(operand) + 1;
    return {first.address, (tile.across ? strides[0] : strides[kept]) * tile.step,
            first.room <= u64(RUN - 1) * tile.step};
  }

  template <int RUNS>
  INLINED void spell_out(int operand, const Tile<RUNS> &tile, int r, const Stretch &stretch, u64 (&at)[RUN]) const {
    UNROLLED_FOR(k, RUN) at[k] = stretch.first + k * stretch.stride;
    if (!stretch.turns)
      return;
    u64 line = tile.line[r], place = tile.place[r];
    at[RUN - 1] = stretch.first;
#pragma unroll 1
    for (int k = 1; k < RUN; k++) { // they move up, since registers cannot be indexed
      line += tile.across ? tile.step : 0, place += tile.across ? 0 : tile.step;
#ifdef __CUDACC_RTC__
      const Located next = locate(operand, line, place, false);
#else
      const Located next = locate_apart(*this, operand, line, place, false);
#endif
      at[0] = at[1], at[1] = at[2], at[2] = at[3], at[3] = next.address;
    }
  }
};

// The unsigned type of a size.
template <int SIZE>
using Bits = typename Either<SIZE == 8, u64,
                             typename Either<SIZE == 4, u32, typename Either<SIZE == 2, u16, u8>::Type>::Type>::Type;

// Loaded elements lie in Words as in memory, but each run of a narrow type takes four words too.
template <class Type, int N> INLINED typename Type::Value unpacked(const Words<N> &loaded, int k) {
  using Stored = typename Type::Stored;
  if constexpr (sizeof(Stored) >= 4) {
    return loaded.template get<Stored>(k);
  } else {
    const unsigned byte = k % RUN * sizeof(Stored);
    return Type::load(Stored(loaded.word[k / RUN * RUN + byte / 4] >> 8 * (byte % 4)));
  }
}

template <int RUNS> INLINED int stored_count(const Tile<RUNS> &tile, int r, bool of_lines) {
  return !of_lines ? tile.count[r] : tile.place[r] ? 0 : tile.across ? tile.count[r] : tile.count[r] > 0;
}

// These store the low bytes of each value of run r.
template <int SIZE, int N> INLINED void store_dense(u64 at, const Words<N> &values, int r) {
  const u32 *word = values.word + r * (SIZE == 8 ? 2 * RUN : RUN);
  if constexpr (SIZE == 1) {
    *global_at<u32>(at) = __byte_perm(__byte_perm(word[0], word[1], 0x40), __byte_perm(word[2], word[3], 0x40), 0x5410);
  } else if constexpr (SIZE == 2) {
    const u32 packed[] = {__byte_perm(word[0], word[1], 0x5410), __byte_perm(word[2], word[3], 0x5410)};
    store_words<2>(at, packed);
  } else {
    UNROLLED_FOR(i, SIZE / 4) store_words<4>(at + 16 * i, word + 4 * i);
  }
}

template <int SIZE, int N> INLINED void store_each(const u64 (&at)[RUN], int count, const Words<N> &values, int r) {
  UNROLLED_FOR(k, RUN) {
    if (k < count)
      *global_at<Bits<SIZE>>(at[k]) = Bits<SIZE>(values.template get<Bits<SIZE == 8 ? 8 : 4>>(RUN * r + k));
  }
}

} // namespace gpuprim::fused

#endif
