// Puts the rows of a sorting block (../sort/merge.cuh) in order by a bitonic network. That is more work than merging,
// but no step waits for a search, and a block that is alone on its multiprocessor ends sooner.
//
// A row has a power of two of threads, each with ITEMS neighbours. Two sorted runs are merged by comparing their places
// mirrored, and then those that lie half as far apart, again and again: between warps, lanes, and a thread's items.
#ifndef GPUPRIM_KERNELS_CUDA_SMALL_BITONIC_CUH
#define GPUPRIM_KERNELS_CUDA_SMALL_BITONIC_CUH

#include "kernels/cuda/device/tuning.h"
#include "kernels/cuda/sort/merge.cuh"

namespace gpuprim::sorts {

template <class Bits> INLINE Packed<Bits> from_partner(Packed<Bits> record, unsigned mask) {
  return {__shfl_xor_sync(ALL_LANES, record.bits, mask)};
}

INLINE Wide from_partner(Wide record, unsigned mask) {
  return {__shfl_xor_sync(ALL_LANES, record.bits, mask), __shfl_xor_sync(ALL_LANES, record.low, mask)};
}

template <class Record, unsigned ITEMS> struct Bitonic {
  const Block<Record, ITEMS> &block;
  Record items[ITEMS];
  bool has_work; // some thread of the warp

  // With the thread whose number differs in `mask`, of which `high` is the highest bit.
  template <bool MIRRORED> INLINE void trade(unsigned mask, unsigned high) {
    const auto facing = [](unsigned item) { return MIRRORED ? ITEMS - 1 - item : item; };
    const auto keep = [&](const Record(&others)[ITEMS]) {
      const bool is_upper = threadIdx.x & high;
      EACH_OF (item, ITEMS)
        items[item] = Record::either((others[item] < items[item]) != is_upper, others[item], items[item]);
    };
    Record others[ITEMS];
    if (high >= LANES) {
      constexpr unsigned SLOTS = MERGED_THREADS * ITEMS;
      __syncthreads();
      EACH_OF (item, ITEMS)
        items[item].store(block.memory, SLOTS, item * MERGED_THREADS + threadIdx.x);
      __syncthreads();
      EACH_OF (item, ITEMS)
        others[item] = Record::load(block.memory, SLOTS, facing(item) * MERGED_THREADS + (threadIdx.x ^ mask));
      keep(others);
    } else if (has_work) {
      EACH_OF (item, ITEMS)
        others[item] = from_partner(items[facing(item)], mask);
      keep(others);
    }
  }

  template <unsigned APART = ITEMS / 2> INLINE void halve() {
    EACH_OF (low, ITEMS)
      if (!(low & APART)) {
        const Record a = items[low], b = items[low + APART];
        items[low] = Record::either(b < a, b, a);
        items[low + APART] = Record::either(b < a, a, b);
      }
    if constexpr (APART > 1)
      halve<APART / 2>();
  }

  INLINE void sort(unsigned rows, unsigned length) {
    const unsigned row_bits = 32 - __clz(int((length - 1) / ITEMS));
    const unsigned row = threadIdx.x >> row_bits, own = (threadIdx.x - (row << row_bits)) * ITEMS;
    const unsigned first = row * length + own, end = row < rows ? (row + 1) * length : 0;
    has_work = threadIdx.x / LANES * LANES < rows << row_bits;
    EACH_OF (item, ITEMS)
      items[item] = block.before(first + item, end);
    sort_items<0, ITEMS>(items);
#pragma unroll 1
    for (unsigned run = 1; run < 1U << row_bits; run *= 2) {
      trade<true>(2 * run - 1, run);
#pragma unroll 1
      for (unsigned apart = run / 2; apart; apart /= 2)
        trade<false>(apart, apart);
      halve();
    }
    __syncthreads();
    EACH_OF (item, ITEMS)
      if (first + item < end)
        block.put(first + item, items[item]);
    __syncthreads();
  }
};

} // namespace gpuprim::sorts

#endif
