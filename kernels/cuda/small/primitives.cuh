// A sort or a selection that one block runs.
#ifndef GPUPRIM_KERNELS_CUDA_SMALL_PRIMITIVES_CUH
#define GPUPRIM_KERNELS_CUDA_SMALL_PRIMITIVES_CUH

#include "kernels/cuda/scan/tile.cuh"
#include "kernels/cuda/small/bitonic.cuh"
#include "kernels/cuda/small/primitives.h"

namespace gpuprim {
namespace {

template <class Record, unsigned ITEMS>
__device__ __noinline__ void sort_in_block(const merge_task &task, unsigned length) {
  static_assert(MERGED_THREADS * (ITEMS + 1) * Record::BYTES <= MERGED_PLANES_BYTES);
  extern __shared__ __align__(16) char planes[];
  __builtin_assume(__isShared(&task));
  const sorts::Block<Record, ITEMS> block = {task, planes};
  // On an H200, 1,024 keys of four bytes take 4.5 us by the network and 6.4 by merging; 4,096 of eight take 22 and 19.
  if constexpr (ITEMS == MERGE_ITEMS && Record::BYTES > sizeof(uint32_t))
    block.run(0, length);
  else
    block.run(0, length, [&](unsigned rows, unsigned) { sorts::Bitonic<Record, ITEMS>{block}.sort(rows, length); });
}

// A warp takes SELECT_ITEMS rows of 32 elements. Each element's place follows from the votes on its flag.
template <class Element> __device__ __noinline__ void select_in_block(const small_selection &job, unsigned length) {
  constexpr unsigned WARPS = MERGED_THREADS / 32, TILE = MERGED_THREADS * SELECT_ITEMS;
  extern __shared__ __align__(16) char planes[];
  __builtin_assume(__isShared(&job));
  const unsigned warp = threadIdx.x / 32, room = unsigned(min(u64(job.out.count), u64(length)));
  unsigned *counts = reinterpret_cast<unsigned *>(planes), kept = 0; // of each warp, tile after tile
#pragma unroll 1
  for (unsigned start = 0; start < length; start += TILE, counts += WARPS) {
    const unsigned first = start + warp * 32 * SELECT_ITEMS + lane_index();
    Element elements[SELECT_ITEMS];
    uint64_t flags[SELECT_ITEMS];
    sorts::load_items<32>(elements, job.in.address, sizeof(Element), first, int(length - first));
    sorts::with_size_up_to<uint64_t>(job.flags.format.size, [&](unsigned size) {
      sorts::load_items<32>(flags, job.flags.address, size, first, int(length - first));
    });
    unsigned votes[SELECT_ITEMS], place = 0;
    EACH_OF (item, SELECT_ITEMS)
      place += __popc(votes[item] = __ballot_sync(ALL_LANES, is_nonzero(job.flags.format, flags[item])));
    if (!lane_index())
      counts[warp] = place;
    __syncthreads();
    EACH_OF (other, WARPS) {
      place = other == warp ? kept : place;
      kept += counts[other];
    }
    EACH_OF (item, SELECT_ITEMS) {
      const unsigned own = place + __popc(votes[item] & sorts::earlier_lanes());
      if (votes[item] >> lane_index() & 1 && own < room)
        static_cast<Element *>(job.out.address)[own] = elements[item];
      place += __popc(votes[item]);
    }
  }
  if (!threadIdx.x)
    column_put(&job.count, 0, kept);
}

// `job` is in shared memory. Its length is read once, since barriers depend on it.
__forceinline__ __device__ void primitive_in_block(const small_primitive &job) {
  __shared__ unsigned agreed;
  if (job.length.type) {
    if (!threadIdx.x)
      agreed = unsigned(clamped_length(job.length.format, column_get(&job.length, 0), job.extent));
    __syncthreads();
  }
  const unsigned length = job.length.type ? agreed : job.extent;
  const auto sort = [&](auto record) {
    job.sort_items == MERGE_ITEMS ? sort_in_block<decltype(record), MERGE_ITEMS>(job.sort, length)
                                  : sort_in_block<decltype(record), FEW_MERGE_ITEMS>(job.sort, length);
  };
  if (!job.sort_items)
    with_size(job.selection.in.format.size,
              [&](auto element) { select_in_block<decltype(element)>(job.selection, length); });
  else if (job.record_bytes == sizeof(uint32_t))
    sort(sorts::Packed<uint32_t>());
  else if (job.record_bytes == sizeof(uint64_t))
    sort(sorts::Packed<uint64_t>());
  else
    sort(sorts::Wide());
}

} // namespace
} // namespace gpuprim

#endif
