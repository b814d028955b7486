// Stores out of order take several times as long once their table is larger than the cache, which then fetches and
// writes back a sector for each. So the indices are gone through several times, and each time serves one window of the
// table.
#ifndef GPUPRIM_KERNELS_CUDA_PRIMITIVES_WINDOWS_CUH
#define GPUPRIM_KERNELS_CUDA_PRIMITIVES_WINDOWS_CUH

#include "kernels/cuda/primitives/indexed.cuh"

// On an H200 a permutation of 2^25 f32 takes 1,630 us in 4 to 6 windows, and 2,030 in 8.
constexpr uint64_t WINDOW_BYTES = 28 << 20, LEAST_WINDOWED_BYTES = 40 << 20, MOST_WINDOWS = 6;

struct Windowed : Indexed {
  uint32_t *windows; // NULL, or their number: 1 or `most_windows`. There are then fewer than 2^31 elements.
  unsigned most_windows;
  uint64_t window_width;

  template <class Offset> __device__ uint64_t place_in_table(Offset offset) const {
    return offset < 0 ? -offset : offset;
  }
};

// As each_jump. Only the elements of the present window are good. Blocks start in order, so few windows are open at
// once.
template <class Offset, class Body>
static __forceinline__ __device__ void each_in_windows(const Windowed &the, Body body) {
  const Ends ends(the);
  const unsigned windows = the.windows ? *the.windows : 1;
  bool has_bad = false;
#pragma unroll 1
  for (uint64_t share = blockIdx.x; share < ends.tiles(); share += gridDim.x)
#pragma unroll 1
    for (uint64_t turn = share * windows; turn < (share + 1) * windows; turn++) {
      const unsigned window = windows > 1 ? unsigned(turn) / unsigned(ends.tiles()) : 0;
      Jumps<Offset> jumps(the, turn - window * ends.tiles(), ends);
      has_bad |= jumps.has_bad();
      if (windows > 1)
        EACH_JUMP(k)
      jumps.is_good[k] &= the.place_in_table(jumps.table[k]) - window * the.window_width < the.window_width;
      body(jumps);
    }
  report_bad(the, has_bad);
}

// One block, which looks at one tile. Windows do not repay their walks if the indices mostly stay in one anyway.
INDEXED_KERNEL(choose_windows, Windowed) {
  const Ends ends(task);
  const Jumps<Offset> jumps(task, ends.tiles() / 2, ends);
  const auto window_of = [&](unsigned k) { return task.place_in_table(jumps.table[k]) / task.window_width; };
  const bool pays = __syncthreads_count(window_of(0) != window_of(1)) > int(PRIMITIVE_THREADS / 3);
  if (!threadIdx.x)
    *task.windows = pays ? task.most_windows : 1;
}

// They help where each sector gets several stores.
static void choose_windows(Steps *steps, const Walk &walk, Windowed &task) {
  constexpr uint64_t SECTOR_BYTES = 32;
  const uint64_t bytes = walk.table_bytes, windows = divide_up(bytes, WINDOW_BYTES);
  const bool fills_sectors = !walk.indexed.in_indices.of[2] && walk.shape[2] * walk.indexed.size >= SECTOR_BYTES;
  if (bytes < LEAST_WINDOWED_BYTES || windows > MOST_WINDOWS || fills_sectors || walk.count() > INT32_MAX ||
      walk.count() < 2 * bytes / SECTOR_BYTES)
    return;
  set(task.windows, steps_scratch(steps, GPUPRIM_U32, 1));
  task.most_windows = unsigned(windows);
  task.window_width = divide_up(bytes / walk.indexed.size + 1, windows);
  steps_move(steps, windows * walk.count() * (walk.indexed.size + walk.indexed.index_format.size));
  walk.launch_blocks(steps, choose_windows_kernels[walk.is_far], task, 1);
}

#endif
