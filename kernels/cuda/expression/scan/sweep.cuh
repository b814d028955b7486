// What the forms scan, select and histogram share. Each is a visitor (../tile.cuh) that also deals out the tiles:
//
//   next(tile)  for all threads: sets the thread's runs of the block's next tile, or finishes and returns false
#ifndef GPUPRIM_KERNELS_CUDA_EXPRESSION_SCAN_SWEEP_CUH
#define GPUPRIM_KERNELS_CUDA_EXPRESSION_SCAN_SWEEP_CUH

#ifndef __CUDACC_RTC__
#include "kernels/cuda/expression/scan/task.h"
#include "kernels/cuda/expression/tile.cuh"
#include "kernels/cuda/scan/plain.cuh"
#endif

namespace gpuprim::fused {

template <class E, class Form> INLINED void sweep(E &evaluator, Form &form) {
  for (Tile<E::RUNS> tile; form.next(tile);)
    evaluator.run(PART_WHOLE, tile, form);
}

// For all threads, at the start: the scan_task as its length leaves it. The shape of a tile stays.
template <bool MAY_BE_CUT> INLINED const scan_task &agreed(const scan_task &task, const job_head &head) {
  if constexpr (!MAY_BE_CUT)
    return task;
  scan_task &cut = of_block<scan_task>();
  if (threadIdx.x == 0) {
    cut = task;
    if (task.length) {
      scan_layout &layout = cut.layout;
      const u64 left = *task.length * head.length_unit, lines = head.length_cuts_lines ? left : head.lines;
      const auto tiles_for = [](u64 count, unsigned bits) { return unsigned((count + (1U << bits) - 1) >> bits); };
      layout.length = head.length_cuts_lines ? head.line_length : left;
      layout.inner = min(layout.inner, max(lines, u64(1)));
      layout.outer = lines / layout.inner;
      layout.line_tiles = tiles_for(layout.length, layout.span_bits);
      layout.column_tiles = tiles_for(layout.inner, layout.column_bits);
      cut.board.tiles = tiles_for(layout.outer, layout.tile_bits - layout.column_bits - layout.span_bits) *
                        layout.line_tiles * layout.column_tiles;
    }
  }
  __syncthreads();
  return cut;
}

// In a tile of the one line, each warp has RUNS rows of 32 runs. Returns a bit for each of the thread's elements.
template <int RUNS> INLINED unsigned deal_rows(const scan_layout &layout, unsigned number, Tile<RUNS> &tile) {
  const u64 first = u64(number) << layout.tile_bits;
  const int count = int(min(layout.length - first, u64(1) << layout.tile_bits));
  unsigned present = 0;
  UNROLLED_FOR(r, RUNS) {
    const int slot = ((threadIdx.x / 32 * RUNS + r) * 32 + lane_index()) * RUN;
    tile.line[r] = 0, tile.place[r] = first + slot, tile.count[r] = run_count(count - slot);
    present |= ((1U << tile.count[r]) - 1) << RUN * r;
  }
  return present;
}

template <int N> INLINED unsigned flags_of(const Words<N> &bools) {
  unsigned flags = 0;
  UNROLLED_FOR(k, N) flags |= bools.word[k] ? 1U << k : 0;
  return flags;
}

} // namespace gpuprim::fused

#endif
