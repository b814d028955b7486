// An expression that one block interprets.
#ifndef GPUPRIM_KERNELS_CUDA_SMALL_EXPRESSION_CUH
#define GPUPRIM_KERNELS_CUDA_SMALL_EXPRESSION_CUH

#include "kernels/cuda/expression/interpreter.cuh"
#include "kernels/cuda/expression/lean/interpreter.cuh"
#include "kernels/cuda/expression/map.cuh"
#include "kernels/cuda/small/sweep.cuh"

namespace gpuprim::fused {

// A map whose operands are aligned and contiguous, or one element. A warp takes LEAN_RUNS rows of 32 runs.
class FlatTile {
  using Evaluator = LeanInterpreter<false>;
  static constexpr int ROW = 32 * RUN;

public:
  static constexpr int WARP_ELEMENTS = LEAN_RUNS * ROW;
  const Evaluator &evaluator;
  const u64 *const words;
  const unsigned first;
  const int left; // from the thread's first element on

  // The last run is read whole. The rest of it belongs to the same buffer, whose address and size are aligned.
  INLINED void load(Step step) const {
    const u64 *own = Operands{words, 1, 2}.record(step.c());
    const u64 origin = own[0];
    if (u32(own[2])) {
      UNROLLED_FOR(r, LEAN_RUNS) {
        if (r * ROW < left)
          start_copy<16>(&evaluator.quad(step.to(), r), reinterpret_cast<const u32 *>(origin) + first + r * ROW);
      }
    } else {
      const u32 word = *global_at<const u32>(origin);
      UNROLLED_FOR(r, LEAN_RUNS) evaluator.quad(step.to(), r) = {word, word, word, word};
    }
  }

  INLINED void store(Step step, const Words<Evaluator::N> &values) const {
    const u64 origin = *Operands{words, 1, 2}.record(step.c());
    step.detail() == 4   ? store<4>(origin, values)
    : step.detail() == 1 ? store<1>(origin, values)
                         : store<2>(origin, values);
  }

private:
  template <int SIZE> INLINED void store(u64 origin, const Words<Evaluator::N> &values) const {
    const u64 at = origin + first * SIZE;
    UNROLLED_FOR(r, LEAN_RUNS) {
      if (r * ROW + RUN <= left)
        store_dense<SIZE>(at + r * ROW * SIZE, values, r);
    }
    if (left % RUN)
      UNROLLED_FOR(r, LEAN_RUNS) UNROLLED_FOR(k, RUN - 1) {
        if (unsigned(left - r * ROW - k - 1) < RUN - 1 - k)
          global_at<Bits<SIZE>>(at)[r * ROW + k] = Bits<SIZE>(values.word[RUN * r + k]);
      }
  }
};

static __device__ __noinline__ void run_lean(const small_map &map, unsigned block, unsigned blocks) {
  extern __shared__ __align__(16) char planes[];
  __builtin_assume(__isShared(&map));
  const unsigned threads = map.threads, length = unsigned(map.job.head.line_length), step = threads * LEAN_RUNS * RUN;
  const LeanInterpreter<false> evaluator(map.job, planes);
  if (threadIdx.x >= threads)
    return;
#pragma unroll 1
  for (unsigned start = block * step + threadIdx.x / 32 * FlatTile::WARP_ELEMENTS; start < length;
       start += blocks * step) {
    const unsigned first = start + lane_index() * RUN;
    const FlatTile tile = {evaluator, map.job.words, first, int(length - first)};
    evaluator.run_with(
        PART_WHOLE, [&](Step step) { tile.load(step); },
        [&](Step step, const auto &values) { tile.store(step, values); }, NoFolds());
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
