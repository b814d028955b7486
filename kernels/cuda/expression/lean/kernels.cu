#include "kernels/cuda/expression/fold/kernel.cuh"
#include "kernels/cuda/expression/lean/interpreter.cuh"
#include "kernels/cuda/expression/map.cuh"

using namespace gpuprim::fused;

namespace {

struct NarrowReductions : AnyReductions {
  template <class Visit> INLINED void with(Fold fold, Visit visit) const {
    AnyReductions::with(fold, [&](auto op) {
      if constexpr (sizeof(typename decltype(op)::T) == 4)
        visit(op);
    });
  }
};

// Long dense lines are the commonest, and have a copy of the dealing in which nearly all is known.
template <class E> INLINED void map_tile(const map_task &task, E &evaluator) {
  const unsigned lines = unsigned(evaluator.head.lines), length = unsigned(evaluator.head.line_length);
  const map_task dense = {task.width, -1, 1};
  const Dealer<unsigned> deal = {task, LEAN_MAP_THREADS, lines, length};
  Tile<E::RUNS> tile;
  if (task.walk == WALK_BOXES ? deal.box(blockIdx.x, tile)
      : task.walk == WALK_FLAT && task.mask && task.step == 1
          ? Dealer<unsigned>{dense, LEAN_MAP_THREADS, lines, length}.runs(true, blockIdx.x, tile)
          : deal.runs(task.walk == WALK_FLAT, blockIdx.x, tile))
    evaluator.run(PART_WHOLE, tile, NoFolds());
}

} // namespace

EXPRESSION_KERNEL(lean_map, LEAN_MAP_THREADS, LEAN_MAP_BLOCKS, map_task, map_tile, LeanInterpreter<false>)
EXPRESSION_KERNEL(lean_wide_map, LEAN_MAP_THREADS, LEAN_MAP_BLOCKS, map_task, map_tile, LeanInterpreter<true>)
EXPRESSION_KERNEL(lean_fold, LEAN_FOLD_RESIDENT_THREADS, 1, fold_task, fold_lines<NarrowReductions>,
                  LeanInterpreter<false>)
EXPRESSION_KERNEL(lean_wide_fold, LEAN_FOLD_RESIDENT_THREADS, 1, fold_task, fold_lines<AnyReductions>,
                  LeanInterpreter<true>)

const void *const lean_map_kernels[] = {reinterpret_cast<const void *>(lean_map),
                                        reinterpret_cast<const void *>(lean_wide_map)};
const void *const lean_fold_kernels[] = {reinterpret_cast<const void *>(lean_fold),
                                         reinterpret_cast<const void *>(lean_wide_fold)};
