// Moves a tile between memory and parts through shared memory, so that neighbouring threads touch neighbouring elements
// whatever the shape.
#ifndef GPUPRIM_KERNELS_CUDA_SCAN_STAGING_CUH
#define GPUPRIM_KERNELS_CUDA_SCAN_STAGING_CUH

#ifndef __CUDACC_RTC__
#include "kernels/cuda/scan/pairwise.cuh"
#endif

namespace gpuprim {

// A tile's items in the order of its slots, but with the vectors of any stride spread over the banks.
struct alignas(VECTOR_BYTES) StagedTile {
  unsigned char bytes[LIGHT_ROWS * SCAN_THREADS * VECTOR_BYTES];

  static __device__ unsigned byte_of(unsigned slot, unsigned item_bytes) {
    const unsigned byte = slot * item_bytes, vector = byte / VECTOR_BYTES;
    return byte ^ ((vector >> 3 ^ vector >> 6 ^ vector >> 9) & 7) * VECTOR_BYTES;
  }

  template <class T> __device__ T &at(unsigned byte) { return *reinterpret_cast<T *>(bytes + byte); }

  template <class S> __device__ void give(Part<S> &part) {
#pragma unroll
    for (int row = 0; row < S::ROWS; row++) {
      const Items<S> vector = at<Items<S>>(byte_of(part.slot(row), sizeof(typename S::Item)));
#pragma unroll
      for (int i = 0; i < S::N; i++)
        part.value[row][i] = vector.of[i].lifted();
    }
  }

  template <class S> __device__ void take(const Part<S> &part) {
#pragma unroll
    for (int row = 0; row < S::ROWS; row++) {
      Items<S> vector = {};
#pragma unroll
      for (int i = 0; i < S::N; i++)
        vector.of[i].of[0] = S::result(part.value[row][i]);
      at<Items<S>>(byte_of(part.slot(row), sizeof(typename S::Item))) = vector;
    }
  }

private:
  template <class S> struct alignas(VECTOR_BYTES) Items { typename S::Item of[S::N]; };
};

// Where a thread's elements lie. Counted in the order of memory, thread t moves the elements t + k * SCAN_THREADS.
// Those terms share no bit, so an element's Spot is made of the thread's and step k's.
class Spots {
  struct alignas(16) Spot {
    u64 offset;
    unsigned coordinates; // as `pack` makes them
    unsigned byte;        // in a StagedTile
  };

public:
  struct Memory {
    Spot steps[sizeof(StagedTile) / SCAN_THREADS / 4];
  };

  __device__ Spots(const scan_layout &shape, unsigned item_bytes, Memory &shared)
      : layout(shape), memory(shared), own(spot(threadIdx.x, item_bytes)) {}

  // For all threads, once. A __syncthreads must follow.
  __device__ void prepare(unsigned item_bytes) const {
    if (threadIdx.x < steps_for(item_bytes))
      memory.steps[threadIdx.x] = spot(threadIdx.x * SCAN_THREADS, item_bytes);
  }

  static __device__ unsigned steps_for(unsigned item_bytes) { return sizeof(StagedTile) / SCAN_THREADS / item_bytes; }
  __device__ u64 first_offset() const { return own.offset; }
  __device__ unsigned byte(int k) const { return own.byte ^ memory.steps[k].byte; }

  // Calls visit(k, its offset from the first) for those of the steps `first` + k that are no padding.
  template <int COUNT, class Tile, class Visit>
  __device__ void each_element(const Tile &tile, int first, Visit visit) const {
    if (layout.line_tiles > 1 && tile.places == 1 << tile.span_bits) { // then all steps are alike
      const u64 stride = (SCAN_THREADS >> layout.column_bits) * layout.inner;
      if (int(threadIdx.x & ((1 << layout.column_bits) - 1)) < tile.columns) {
#pragma unroll
        for (int k = 0; k < COUNT; k++)
          visit(k, (first + k) * stride);
      }
      return;
    }
    const unsigned spare = pack(1 << (layout.tile_bits - layout.column_bits - layout.span_bits), 1 << layout.span_bits,
                                1 << layout.column_bits);
    const unsigned room = spare + pack(tile.groups - 1, tile.places - 1, tile.columns - 1) - own.coordinates;
#pragma unroll
    for (int k = 0; k < COUNT; k++) {
      const Spot step = memory.steps[first + k];
      if (((room - step.coordinates) & spare) == spare)
        visit(k, step.offset);
    }
  }

private:
  const scan_layout &layout;
  Memory &memory;
  const Spot own;

  // With a spare bit above each, so that one subtraction compares all three.
  __device__ unsigned pack(unsigned group, unsigned place, unsigned column) const {
    return (group << (layout.span_bits + 1) | place) << (layout.column_bits + 1) | column;
  }

  __device__ Spot spot(unsigned index, unsigned item_bytes) const {
    const unsigned row = index >> layout.column_bits, column = index - (row << layout.column_bits);
    const unsigned group = row >> layout.span_bits, place = row - (group << layout.span_bits);
    return {(group * layout.length + place) * layout.inner + column, pack(group, place, column),
            StagedTile::byte_of((group << layout.column_bits | column) << layout.span_bits | place, item_bytes)};
  }
};

// A mover of plain.cuh.
template <class S> class Staging {
  using Item = typename S::Item;
  static constexpr int STEPS = S::ROWS * S::N;

public:
  struct Memory {
    StagedTile items;
    Spots::Memory spots;
  };

  // A __syncthreads must follow.
  __device__ Staging(const scan_task &its_task, Memory &shared)
      : task(its_task), items(shared.items), spots(task.layout, sizeof(Item), shared.spots) {
    spots.prepare(sizeof(Item));
  }

  __device__ void load(Part<S> &part) const {
    typename S::In xs[STEPS] = {};
    typename S::Decay decays[STEPS] = {};
    const auto inputs = S::Inputs::of(task) + part.tile.first + spots.first_offset();
    spots.each_element<STEPS>(part.tile, 0, [&](int k, u64 offset) {
      xs[k] = inputs.in[offset];
      if constexpr (S::has_decays)
        decays[k] = inputs.decays[offset];
    });
#pragma unroll
    for (int k = 0; k < STEPS; k++)
      items.at<Item>(spots.byte(k)) = inputs.convert(xs[k], decays[k]);
    __syncthreads();
    items.give(part);
  }

  __device__ void store(const Part<S> &part) const {
    items.take(part);
    __syncthreads();
    const auto out = typename S::template View<typename S::Out>(task.job.out) + part.tile.first + spots.first_offset();
    spots.each_element<STEPS>(part.tile, 0,
                              [&](int k, u64 offset) { out[offset] = S::stored(items.at<Item>(spots.byte(k)).of[0]); });
  }

private:
  const scan_task &task;
  StagedTile &items;
  const Spots spots;
};

} // namespace gpuprim

#endif
