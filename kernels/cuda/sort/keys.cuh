// What the kernels of this folder share. A Key is u32 for elements of up to four bytes, and else u64.
#ifndef GPUPRIM_KERNELS_CUDA_SORT_KEYS_CUH
#define GPUPRIM_KERNELS_CUDA_SORT_KEYS_CUH

#include "kernels/cuda/device/warp.cuh"
#include "kernels/cuda/sort/tasks.h"

#define EACH_OF(item, count) _Pragma("unroll") for (unsigned item = 0; item < (count); item++)
#define INLINE __forceinline__ __device__

namespace gpuprim::sorts {

constexpr unsigned LANES = 32, ALL_LANES = ~0U;

template <unsigned BYTES> struct WordOf { using Type = uint32_t; };
template <> struct WordOf<8> { using Type = uint64_t; };
template <unsigned BYTES> using Word = typename WordOf<BYTES>::Type;

INLINE unsigned lane() { return threadIdx.x % LANES; }
INLINE unsigned earlier_lanes() { return (1U << lane()) - 1; }

template <class Key> INLINE Key normal(const coding &coding, Key bits) { return min(bits, Key(coding.most)); }

template <class Key> INLINE Key encode(const coding &coding, Key bits) {
  bits = normal(coding, bits);
  bits ^= bits & Key(coding.sign) ? Key(coding.to_key[1]) : Key(coding.to_key[0]);
  return (bits - Key(coding.offset)) & Key(coding.ones);
}

// What lies above the element is junk.
template <class Key> INLINE Key decode(const coding &coding, Key key) {
  key += Key(coding.offset);
  return key ^ (key & Key(coding.sign) ? Key(coding.to_element[1]) : Key(coding.to_element[0]));
}

// The same for all keys that tie.
template <class Key> INLINE Key tied(const coding &coding, Key key) {
  return key == Key(coding.lower_zero) ? Key(coding.upper_zero) : min(key, Key(coding.last));
}

// Calls body(size) with a constant, so that the branch stands outside its loops. The size fits a `Widest`.
template <class Widest, class Body> INLINE void with_size_up_to(unsigned size, Body body) {
  if (sizeof(Widest) == 8 && size == 8)
    body(8);
  else
    size == 4 ? body(4) : size == 1 ? body(1) : body(2);
}

template <class Key, class Body> INLINE void with_key_size(unsigned size, Body body) {
  sizeof(Key) == 8 ? body(8) : with_size_up_to<uint32_t>(size, body);
}

// Loads the elements that lie STRIDE apart from `first`, up to `span` from there. The others are 0.
template <unsigned STRIDE, class Item, unsigned ITEMS>
INLINE void load_items(Item (&items)[ITEMS], const void *array, unsigned size, uint32_t first, int span) {
  const char *const start = static_cast<const char *>(array) + uint64_t(first) * size;
  EACH_OF (item, ITEMS)
    items[item] = int(item * STRIDE) < span ? Item(load_bits(start, size, item * STRIDE)) : 0;
}

template <unsigned STRIDE, class Key, unsigned ITEMS>
INLINE void load_elements(Key (&items)[ITEMS], const column &from, uint32_t first, int span) {
  with_key_size<Key>(from.format.size,
                     [&](unsigned size) { load_items<STRIDE>(items, from.address, size, first, span); });
}

INLINE uint32_t row_length_of(const sort_rows &rows) {
  return rows.length && *rows.length < rows.room ? uint32_t(*rows.length) : rows.room;
}

INLINE uint32_t parts_of(uint32_t count, uint32_t each) { return (count + each - 1) / each; }

constexpr unsigned COUNT_TILE = COUNT_THREADS * COUNT_ITEMS;

// Cuts rows into pieces of whole tiles, for the blocks of a counting kernel.
struct Pieces {
  uint32_t row_length, length, of_row, count;

  INLINE explicit Pieces(const sort_rows &rows) : row_length(row_length_of(rows)) {
    length = parts_of(max(rows.count * row_length / COUNT_PIECES, uint32_t(LEAST_PIECE)), COUNT_TILE) * COUNT_TILE;
    of_row = parts_of(row_length, length);
    count = rows.count * of_row;
  }

  INLINE uint32_t row(uint32_t piece) const { return piece / of_row; }
  INLINE uint32_t first(uint32_t piece) const { return row(piece) * row_length + piece % of_row * length; }
  INLINE uint32_t end(uint32_t piece) const { return min(first(piece) + length, (row(piece) + 1) * row_length); }
};

// The sum over the threads before this one, among the block's first 256. All of its threads call it, and a barrier
// lies between two calls with the same `of_warps`.
template <class Number> INLINE Number sum_of_earlier(Number own, Number (&of_warps)[8]) {
  const unsigned warp = threadIdx.x / LANES;
  Number sum = own;
  if (warp < 8) {
    sum = warp_running_sum(own);
    if (lane() == LANES - 1)
      of_warps[warp] = sum;
  }
  __syncthreads();
  EACH_OF (other, 7)
    sum += other < warp ? of_warps[other] : 0;
  return sum - own;
}

} // namespace gpuprim::sorts

#endif
