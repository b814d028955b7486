// The map: each thread loads, computes and stores its own elements, and no thread waits for another.
#ifndef GPUPRIM_KERNELS_CUDA_EXPRESSION_MAP_CUH
#define GPUPRIM_KERNELS_CUDA_EXPRESSION_MAP_CUH

#ifndef __CUDACC_RTC__
#include "kernels/cuda/expression/map_task.h"
#include "kernels/cuda/expression/tile.cuh"
#endif

namespace gpuprim::fused {

// Both return whether the tile of that number exists for any thread.
template <int RUNS>
INLINED bool deal_runs(const map_task &task, bool flat, Extent extent, u64 number, unsigned threads, Tile<RUNS> &tile) {
  const u64 first = number * RUNS * threads;
  tile.step = task.step;
  UNROLLED_FOR(r, RUNS) {
    u64 run = first + r * threads + threadIdx.x;
    tile.line[r] = flat ? 0 : quotient(run, task.width);
    run -= tile.line[r] * task.width.extent;
    tile.place[r] = run + (RUN - 1) * (run & task.mask);
    const bool exists =
        (flat ? run < task.width.extent : tile.line[r] < extent.lines) && tile.place[r] < extent.line_length;
    const u64 left = exists ? extent.line_length - tile.place[r] : 0;
    tile.count[r] = RUN;
    if (left <= (RUN - 1) * task.step)
      tile.count[r] = (unsigned(left) > 0) + (unsigned(left) > task.step) + (unsigned(left) > 2 * task.step);
  }
  return flat ? first + (RUN - 1) * (first & task.mask) < extent.line_length : first < extent.lines * task.width.extent;
}

template <int RUNS>
INLINED bool deal_box(const map_task &task, Extent extent, u64 number, unsigned threads, Tile<RUNS> &tile) {
  const u64 band = quotient(number / BAND_BOXES, task.width), along = number / BAND_BOXES - band * task.width.extent;
  const u64 first_line = (band * BAND_BOXES + number % BAND_BOXES) * RUNS * BOX_LINES;
  const u64 place = RUN * (along * (threads / BOX_LINES) + threadIdx.x / 32 * BOX_RUNS + threadIdx.x % BOX_RUNS);
  UNROLLED_FOR(r, RUNS) {
    tile.line[r] = first_line + r * BOX_LINES + threadIdx.x % 32 / BOX_RUNS;
    tile.place[r] = place;
    tile.count[r] = tile.line[r] < extent.lines ? run_count(place, extent.line_length) : 0;
  }
  return band * BAND_BOXES * RUNS * BOX_LINES < extent.lines;
}

// For the first `threads` of block number `block`.
template <class E>
INLINED void map_tiles(const map_task &task, unsigned walk, E &evaluator, unsigned block, unsigned blocks,
                       unsigned threads) {
  const Extent extent = extent_of(evaluator.head);
  for (u64 number = block;; number += blocks) {
    Tile<E::RUNS> tile;
    if (!(walk == WALK_BOXES ? deal_box(task, extent, number, threads, tile)
                             : deal_runs(task, walk == WALK_FLAT, extent, number, threads, tile)))
      return;
    evaluator.run(PART_WHOLE, tile, NoFolds());
  }
}

// A program knows its walk.
template <int WALK = -1, class E> INLINED void map(const map_task &task, E &evaluator) {
  map_tiles(task, WALK < 0 ? task.walk : unsigned(WALK), evaluator, blockIdx.x, gridDim.x, blockDim.x);
}

} // namespace gpuprim::fused

#endif
