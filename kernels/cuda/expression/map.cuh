// The map: each thread loads, computes and stores its own elements, and no thread waits for another.
#ifndef GPUPRIM_KERNELS_CUDA_EXPRESSION_MAP_CUH
#define GPUPRIM_KERNELS_CUDA_EXPRESSION_MAP_CUH

#ifndef __CUDACC_RTC__
#include "kernels/cuda/expression/map_task.h"
#include "kernels/cuda/expression/tile.cuh"
#endif

namespace gpuprim::fused {

// Gives a block's threads their elements. An Index of 32 bits halves the work where no number comes near 2^31.
template <class Index> struct Dealer {
  const map_task &task;
  const unsigned threads;
  const Index lines, length, width = Index(task.width.extent);

  // These return whether the tile of that number exists for any thread.
  template <int RUNS> INLINED bool runs(bool flat, Index number, Tile<RUNS> &tile) const {
    const Index first = number * RUNS * threads, mask = Index(task.mask);
    if (flat ? first + (RUN - 1) * (first & mask) >= length : first >= lines * width)
      return false;
    tile.step = task.step;
    UNROLLED_FOR(r, RUNS) {
      const Index all = first + r * threads + threadIdx.x, line = flat ? 0 : by_width(all), run = all - line * width;
      const Index place = run + (RUN - 1) * (run & mask);
      tile.line[r] = line, tile.place[r] = place;
      tile.count[r] = count(place, (flat ? run < width : line < lines) ? length : 0, task.step);
    }
    return true;
  }

  template <int RUNS> INLINED bool across(Index number, Tile<RUNS> &tile) const {
    const Index first = number * RUNS * threads, groups = (lines + SHORT_LINES - 1) / SHORT_LINES;
    if (first >= groups * SHORT_STEP * width)
      return false;
    tile.across = true, tile.step = SHORT_STEP;
    UNROLLED_FOR(r, RUNS) {
      const Index all = first + r * threads + threadIdx.x, row = by_width(all);
      const Index line = row + (RUN - 1) * (row & -Index(SHORT_STEP));
      tile.line[r] = line, tile.place[r] = all - row * width;
      tile.count[r] = count(line, lines, SHORT_STEP);
    }
    return true;
  }

  template <int RUNS> INLINED bool box(Index number, Tile<RUNS> &tile) const {
    const Index band = by_width(number / BAND_BOXES), along = number / BAND_BOXES - band * width;
    if (band * BAND_BOXES * RUNS * BOX_LINES >= lines)
      return false;
    const Index first_line = (band * BAND_BOXES + number % BAND_BOXES) * RUNS * BOX_LINES;
    const Index place = RUN * (along * (threads / BOX_LINES) + threadIdx.x / 32 * BOX_RUNS + threadIdx.x % BOX_RUNS);
    UNROLLED_FOR(r, RUNS) {
      const Index line = first_line + r * BOX_LINES + threadIdx.x % 32 / BOX_RUNS;
      tile.line[r] = line, tile.place[r] = place;
      tile.count[r] = count(place, line < lines ? length : 0, 1);
    }
    return true;
  }

private:
  // The high half of the magic number, rounded up, is the one for 32 bits.
  INLINED Index by_width(Index index) const {
    if constexpr (sizeof index == 4)
      return (u32(u64(index) * (u32(task.width.magic >> 32) + 1) >> 32) + index) >> u32(task.width.shift);
    else
      return quotient(index, task.width);
  }

  // Of a run that starts at `first`, if the indices stop before `end`.
  static INLINED int count(Index first, Index end, unsigned step) {
    const unsigned left = unsigned(min(max(end, first) - first, Index(RUN * step)));
    return step == 1 ? left : (left > 0) + (left > step) + (left > 2 * step) + (left > 3 * step);
  }
};

// For the first `threads` of block number `block`. With an Index of 32 bits, there is a block for each tile.
template <class Index = u64, class E>
INLINED void map_tiles(const map_task &task, unsigned walk, E &evaluator, unsigned block, unsigned blocks,
                       unsigned threads, u64 spacings = 0) {
  const Extent extent = extent_of(evaluator.head);
  const Dealer<Index> deal = {task, threads, Index(extent.lines), Index(extent.line_length)};
  for (Index number = block;; number += blocks) {
    Tile<E::RUNS> tile;
    tile.spacings = spacings;
    if (!(walk == WALK_BOXES                     ? deal.box(number, tile)
          : E::is_compiled && walk == WALK_SHORT ? deal.across(number, tile)
                                                 : deal.runs(walk == WALK_FLAT, number, tile)))
      return;
    evaluator.run(PART_WHOLE, tile, NoFolds());
    if (sizeof(Index) == 4) // a loop would hold a quarter more registers
      return;
  }
}

template <class E> INLINED void map(const map_task &task, E &evaluator) {
  map_tiles(task, task.walk, evaluator, blockIdx.x, gridDim.x, blockDim.x);
}

// A program knows its walk, the spacings of its operands, and the step unless that depends on the lines' length.
template <class Index, unsigned WALK, unsigned STEP, u64 SPACINGS, class E>
INLINED void known_map(const map_task &task, E &evaluator) {
  const map_task known = {task.width, -i64(STEP), STEP ? STEP : task.step};
  map_tiles<Index>(known, WALK, evaluator, blockIdx.x, gridDim.x, blockDim.x, SPACINGS);
}

} // namespace gpuprim::fused

#endif
