// Where one index serves a long row of narrow elements, a warp moves a part of that row, and looks up the index only
// once.
#ifndef GPUPRIM_KERNELS_CUDA_PRIMITIVES_LONG_ROWS_CUH
#define GPUPRIM_KERNELS_CUDA_PRIMITIVES_LONG_ROWS_CUH

#include "kernels/cuda/primitives/indexed.cuh"

namespace {

constexpr int ROW_WARPS = PRIMITIVE_THREADS / WORD_BITS, ROW_ITEMS = 16, ROW_PART = ROW_ITEMS * WORD_BITS;

// With no `from` it writes zeros.
template <class Element>
__forceinline__ __device__ void move_part(const Element *from, int64_t from_stride, Element *to, int64_t to_stride,
                                          int64_t left) {
  const int count = left < ROW_PART ? int(left) : ROW_PART, loaded = from ? count : 0;
  Element values[ROW_ITEMS] = {};
#pragma unroll
  for (int k = 0; k < ROW_ITEMS; k++)
    if (k * WORD_BITS < loaded)
      values[k] = from[k * WORD_BITS * from_stride];
#pragma unroll
  for (int k = 0; k < ROW_ITEMS; k++)
    if (k * WORD_BITS < count)
      to[k * WORD_BITS * to_stride] = values[k];
}

// Moves each row for which moves(its place among the claims, its place along the middle axis) holds.
template <bool GATHERS, class Moves> __forceinline__ __device__ void move_long_rows(const Indexed &the, Moves moves) {
  const Ends ends(the);
  const int64_t parts = divided(int64_t(ends.count), the.by_inner) * int64_t(the.by_parts.extent);
  const int64_t *const in_table = the.in_table.of, *const in_plain = the.in_plain.of;
#pragma unroll 1
  for (int64_t part = grid_thread() / WORD_BITS; part < parts; part += int64_t(gridDim.x) * ROW_WARPS) {
    const int64_t row = divided(part, the.by_parts), outer = divided(row, the.by_along);
    const int64_t along = row - outer * int64_t(the.by_along.extent);
    if (uint64_t(along) >= ends.along)
      continue;
    const unsigned index_size = the.index_format.size;
    const char *const index = static_cast<const char *>(the.indices) +
                              (outer * the.in_indices.of[0] + along * the.in_indices.of[1]) * index_size;
    const uint64_t place = place_of(the.index_format, load_bits(index, index_size, 0), the.extent);
    const bool is_good = place < the.extent;
    if (!is_good && threadIdx.x % WORD_BITS == 0)
      *the.failure = PRIMITIVE_BAD_INDEX;
    if (!GATHERS && !(is_good && moves(outer * the.in_claims.of[0] + place * the.in_claims.of[1], along)))
      continue;
    const auto move = [&](auto zero) {
      using Element = decltype(zero);
      const int64_t inner = (part - row * int64_t(the.by_parts.extent)) * ROW_PART + threadIdx.x % WORD_BITS;
      const int64_t left = int64_t(the.by_inner.extent) - inner;
      Element *const plain =
          static_cast<Element *>(the.plain) + (outer * in_plain[0] + along * in_plain[1] + inner * in_plain[2]);
      Element *const table = is_good ? static_cast<Element *>(the.table) +
                                           (outer * in_table[0] + int64_t(place) * in_table[1] + inner * in_table[2])
                                     : nullptr;
      GATHERS ? move_part(table, in_table[2], plain, in_plain[2], left)
              : move_part(plain, in_plain[2], table, in_table[2], left);
    };
    the.size == 1 ? move(uint8_t()) : move(uint16_t());
  }
}

// A row must fill half a part. Wider elements repay a look-up each.
inline bool has_long_rows(const Walk &walk) {
  return !walk.indexed.in_indices.of[2] && walk.indexed.size <= 2 && 2 * walk.shape[2] >= ROW_PART;
}

template <class Task> void launch_long_rows(Steps *steps, Walk walk, void (*kernel)(Task), Task &task) {
  walk.indexed.by_parts = steps_divisor(divide_up(walk.shape[2], ROW_PART));
  const uint64_t blocks = divide_up(walk.shape[0] * walk.shape[1] * walk.indexed.by_parts.extent, ROW_WARPS);
  walk.launch_blocks(steps, reinterpret_cast<const void *>(kernel), task, blocks_for(blocks, walk.indexed.length));
}

} // namespace

#endif
