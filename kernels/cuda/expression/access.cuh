// How both evaluators find a tile's elements in an operand, and store them.
//
// Each run is looked at when the kernel runs: one whose elements are neighbours, whole and aligned is one access, and
// any other goes element by element. So no program depends on strides, sizes or addresses.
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
  bool turns;

  INLINED bool is_dense(unsigned size, int count) const {
    return !turns && count == RUN && stride == size && (unsigned(first) & (size < 4 ? RUN * size - 1 : 15)) == 0;
  }
};

// A job's words. In a compiled evaluator the ranks are constants, so the loops unroll and operands share divisions.
struct Operands {
  const u64 *words;
  int kept, rank;

  INLINED const u64 *record(int operand) const { return words + DIVISOR_WORDS * rank + operand * (1 + rank); }

  // For an index over the axes `first` to `end` - 1. `room` is what is left of the innermost.
  INLINED u64 offset(const u64 *strides, int first, int end, u64 index, u64 &room) const {
    u64 sum = 0;
    room = ~0ULL;
#ifndef __CUDACC_RTC__
#pragma unroll 1
#endif
    for (int axis = first; axis < end - 1; axis++) {
      const divisor by = reinterpret_cast<const divisor *>(words)[axis];
      const u64 above = quotient(index, by), digit = index - above * by.extent;
      if (axis == first)
        room = by.extent - digit;
      sum += digit * strides[axis];
      index = above;
    }
    return sum + index * strides[end - 1];
  }

  template <int RUNS> INLINED Stretch find(int operand, const Tile<RUNS> &tile, int r) const {
    const u64 *address = record(operand), *strides = address + 1;
    u64 lines, places;
    const u64 first =
        *address + offset(strides, 0, kept, tile.line[r], lines) + offset(strides, kept, rank, tile.place[r], places);
    return {first, (tile.across ? strides[0] : strides[kept]) * tile.step,
            (tile.across ? lines : places) <= u64(RUN - 1) * tile.step};
  }

  template <int RUNS>
  INLINED void spell_out(int operand, const Tile<RUNS> &tile, int r, const Stretch &stretch, u64 (&at)[RUN]) const {
    UNROLLED_FOR(k, RUN) at[k] = stretch.first + k * stretch.stride;
    if (!stretch.turns)
      return;
    const int first = tile.across ? 0 : kept, end = tile.across ? kept : rank;
    u64 index = tile.across ? tile.line[r] : tile.place[r], base = 0, room;
#pragma unroll 1
    for (int k = 0; k < RUN; k++, index += tile.step) { // they move up, since registers cannot be indexed
      const u64 moved = offset(record(operand) + 1, first, end, index, room);
      base = k ? base : stretch.first - moved;
      at[0] = at[1], at[1] = at[2], at[2] = at[3], at[3] = base + moved;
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
  if constexpr (SIZE == 1)
    *global_at<u32>(at) = __byte_perm(__byte_perm(word[0], word[1], 0x40), __byte_perm(word[2], word[3], 0x40), 0x5410);
  else if constexpr (SIZE == 2)
    *global_at<Vector<u32, 2>>(at) = {__byte_perm(word[0], word[1], 0x5410), __byte_perm(word[2], word[3], 0x5410)};
  else
    UNROLLED_FOR(i, SIZE / 4) {
      global_at<Vector<u32, 4>>(at)[i] = {word[4 * i], word[4 * i + 1], word[4 * i + 2], word[4 * i + 3]};
    }
}

template <int SIZE, int N> INLINED void store_each(const u64 (&at)[RUN], int count, const Words<N> &values, int r) {
  UNROLLED_FOR(k, RUN) {
    if (k < count)
      *global_at<Bits<SIZE>>(at[k]) = Bits<SIZE>(values.template get<Bits<SIZE == 8 ? 8 : 4>>(RUN * r + k));
  }
}

template <int RUNS>
INLINED void fill_indices(const Operands &operands, int operand, const Tile<RUNS> &tile, Words<RUNS * RUN> &values) {
  UNROLLED_FOR(r, RUNS) {
    u64 at[RUN];
    operands.spell_out(operand, tile, r, operands.find(operand, tile, r), at);
    UNROLLED_FOR(k, RUN) values.set(RUN * r + k, at[k]);
  }
}

} // namespace gpuprim::fused

#endif
