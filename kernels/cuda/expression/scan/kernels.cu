// The interpreted scan, selection and histogram. They are one kernel, since each would hold a copy of the interpreter.
#include "kernels/cuda/expression/interpreter.cuh"
#include "kernels/cuda/expression/scan/histogram.cuh"
#include "kernels/cuda/expression/scan/scan.cuh"
#include "kernels/cuda/expression/scan/select.cuh"
#include "kernels/cuda/expression/scan/sweep.h"
#include "kernels/cuda/scan/chosen.cuh"

namespace gpuprim::fused {
namespace {

constexpr int N = SWEEP_RUNS * RUN;

// A thread's runs follow each other along the slots, also where the lines are columns. The warps of a block then take
// neighbouring columns, and share their sectors of memory in the caches.
class AnyScan {
  using S = ChosenScan<Chosen<METHOD_SUM_U32, METHOD_SUM_F64, 8>, N, false>;

  struct Shared {
    S::Tile box;
    unsigned taken;
    Meeting<S, SWEEP_WARPS> meeting;
  };

  static INLINED Shared &shared() { return of_block<Shared>(); }
  static INLINED const scan_task &task() { return of_block<scan_task>(); }

  static __device__ __noinline__ Words<N> scanned(Words<N> values, bool wide) {
    Part<S> part;
    part.tile = shared().box, part.first_slot = threadIdx.x / 32 * part.ELEMENTS;
    UNROLLED_FOR(k, N) part.value[0][k] = S::T().with(wide ? values.get<u64>(k) : values.word[k]);
    scan_tile(task(), part, shared().meeting);
    if (threadIdx.x == 0)
      shared().taken = Tickets{task().board}.next();
    part.settle(task().job.exclusive, false, [](int) { return S::T().with(task().job.init); });
    UNROLLED_FOR(k, N) wide ? values.set(k, part.value[0][k].as<u64>()) : values.set(k, part.value[0][k].as<u32>());
    return values;
  }

public:
  static INLINED void begin(const sweep_task &given) {
    if (threadIdx.x == 0)
      of_block<scan_method>() = scan_method(given.method), shared().taken = Tickets{task().board}.first();
  }

  static INLINED bool next(Tile<SWEEP_RUNS> &tile) {
    if (threadIdx.x == 0 && shared().taken < task().board.tiles)
      shared().box = S::Tile::at(task().layout, shared().taken);
    __syncthreads();
    UNROLLED_FOR(r, SWEEP_RUNS) place_along(task().layout, shared().box, threadIdx.x * N + r * RUN, tile, r);
    return shared().taken < task().board.tiles;
  }

  static INLINED void give(Fold fold, Words<N> &values) {
    values = scanned(values, fold.from == GPUPRIM_I64 || fold.from == GPUPRIM_U64 || fold.from == GPUPRIM_F64);
  }
};

struct AnyForm : NoFolds {
  const sweep_form form;
  Selection<SWEEP_RUNS, SWEEP_WARPS> selection;
  Histogram<SWEEP_RUNS> histogram;

  INLINED bool next(Tile<SWEEP_RUNS> &tile) {
    return form == SWEEP_SCAN     ? AnyScan::next(tile)
           : form == SWEEP_SELECT ? selection.next(tile)
                                  : histogram.next(tile);
  }

  INLINED void give(Fold fold, Words<N> &values) {
    form == SWEEP_SCAN     ? AnyScan::give(fold, values)
    : form == SWEEP_SELECT ? selection.give(fold, values)
                           : histogram.give(fold, values);
  }
};

template <class E> INLINED void sweep_any(const sweep_task &task, E &evaluator) {
  const scan_task &cut = agreed<true>(task.scan, evaluator.head);
  if (task.form == SWEEP_SCAN)
    AnyScan::begin(task);
  AnyForm form = {{}, task.form, {task, cut, evaluator.own_memory}, {task, cut, evaluator.own_memory}};
  sweep(evaluator, form);
}

} // namespace
} // namespace gpuprim::fused

EXPRESSION_KERNEL(interpret_sweep, 32 * SWEEP_WARPS, SWEEP_BLOCKS, sweep_task, gpuprim::fused::sweep_any,
                  gpuprim::fused::Interpreter<SWEEP_RUNS>)

const void *const sweep_kernels[] = {reinterpret_cast<const void *>(interpret_sweep), nullptr};
