// An expression that one block interprets.
#ifndef GPUPRIM_KERNELS_CUDA_SMALL_EXPRESSION_CUH
#define GPUPRIM_KERNELS_CUDA_SMALL_EXPRESSION_CUH

#include "kernels/cuda/expression/interpreter.cuh"
#include "kernels/cuda/expression/lean/interpreter.cuh"
#include "kernels/cuda/expression/map.cuh"
#include "kernels/cuda/small/sweep.cuh"

namespace gpuprim::fused {

// A warp's rows follow each other, so that only one warp has runs that are not whole.
static __device__ __noinline__ void run_lean(const small_map &map, unsigned block, unsigned blocks) {
  constexpr unsigned ROW = 32 * RUN;
  extern __shared__ __align__(16) char planes[];
  __builtin_assume(__isShared(&map));
  if (threadIdx.x >= map.threads)
    return;
  const LeanInterpreter<false> evaluator(map.job, planes);
  const int length = int(map.job.head.line_length), step = int(map.threads * LEAN_RUNS * RUN);
#pragma unroll 1
  for (int first = block * step + threadIdx.x / 32 * LEAN_RUNS * ROW; first < length; first += blocks * step) {
    Tile<LEAN_RUNS> tile;
    UNROLLED_FOR(r, LEAN_RUNS) {
      const int place = first + r * ROW + lane_index() * RUN;
      tile.line[r] = 0, tile.place[r] = place, tile.count[r] = run_count(length - place);
    }
    evaluator.run(PART_WHOLE, tile, NoFolds());
  }
}

// For all threads. The length is read once, since barriers depend on it.
INLINED Extent agreed_extent(const job_head &head) {
  if (!head.length)
    return {head.lines, head.line_length};
  if (!threadIdx.x)
    of_block<Extent>() = extent_of(head);
  __syncthreads();
  return of_block<Extent>();
}

static __device__ __noinline__ void run_general(const small_map &map, unsigned block, unsigned blocks) {
  extern __shared__ __align__(16) char planes[];
  __builtin_assume(__isShared(&map));
  const Extent extent = agreed_extent(map.job.head);
  if (threadIdx.x >= map.threads)
    return;
  const bool sweeps = map.way == SMALL_SWEEP;
  const Interpreter<MAP_RUNS> evaluator(map.job.head, map.job.words, planes + map.job.head.own_bytes);
  const Dealer<unsigned> deal = {map.task, map.threads, unsigned(extent.lines), unsigned(extent.line_length)};
  SmallSweep sweep(map, planes, deal.length);
#pragma unroll 1
  for (unsigned parts = sweeps ? map.sweep.parts : 1U << PART_WHOLE; parts; parts &= parts - 1) {
    const int part = __ffs(parts) - 1;
#pragma unroll 1
    for (unsigned number = block;; number += blocks) {
      Tile<MAP_RUNS> tile;
      if (!(sweeps                        ? sweep.deal(part, number, tile)
            : map.task.walk == WALK_BOXES ? deal.box(number, tile)
                                          : deal.runs(map.task.walk == WALK_FLAT, number, tile)))
        break;
      evaluator.run(part, tile, sweep);
    }
    if (sweeps)
      sweep.end(part);
  }
}

// `map` is in shared memory. Several blocks may share the tiles of a map, but not those of another form.
INLINED void expression_in_block(const small_map &map, unsigned block, unsigned blocks) {
  map.way == SMALL_LEAN ? run_lean(map, block, blocks) : run_general(map, block, blocks);
}

} // namespace gpuprim::fused

#endif
