// All that only some data needs is one kernel, so that it costs the rest of the data few launches.
//
// Blocks take the parts of its phases in turn, and a part waits until those of all earlier phases are done. Those have
// been taken by blocks that are running, so the grid need not fit on the GPU at once.
#include "kernels/cuda/group/add.cuh"
#include "kernels/cuda/group/results.cuh"
#include "kernels/cuda/group/runs.cuh"

namespace {

INLINED u32 read_afresh(const u32 &word) { return *static_cast<const volatile u32 *>(&word); }

// The tops may be found to miss while their pass runs, and the rest of it is then not needed.
INLINED bool is_needed(const State &state, group_phase phase) {
  if (phase == PHASE_CLEAR || phase == PASS_GUESSED)
    return !read_afresh(state.tops_missed);
  return phase < PHASE_CLEAR_AGAIN || phase > PASS_EXACT || read_afresh(state.tops_missed);
}

INLINED void run_part(const Task &task, State &state, group_phase phase, u32 block) {
  switch (phase) {
  case PHASE_COMPUTE:
  case PHASE_COMPUTE_LATE:
    return store_computed(task, state, block);
  case PHASE_SURVEY:
    return survey(task, state, block);
  case PHASE_LIST_LEADERS:
    return list_leaders(task, state, block);
  case PHASE_LIST_ALL:
    return list_all(task, state, block);
  case PHASE_TAKE_KEYS:
    return take_keys(task, state, block);
  case PHASE_COUNT_HEADS:
    return count_heads(task, state, block);
  case PHASE_RANK:
    return rank(task, state, block);
  case PHASE_CLEAR:
  case PHASE_CLEAR_AGAIN:
    return clear<false>(task, state, block);
  case PHASE_CENTRE:
    return centre(task, state, block);
  case PHASE_COUNT_FILLED:
    return count_filled(task, state, block);
  case LONG_RUNS_TOPS:
  case LONG_RUNS_EXACT:
  case LONG_RUNS_SQUARES:
    return add_long_runs(task, state, block, phase);
  case PHASE_FOLD_RUNS:
    return fold_runs(task, state, block);
  default:
    return add<false>(task, state, block, phase);
  }
}

struct Part {
  group_phase phase; // PHASES if none is left
  u32 block;
  bool is_needed;
};

INLINED Part next_part(const Task &task, State &state, u32 phases) {
  auto &turns = state.turns[task.key];
  const u32 turn = atomicAdd(&turns.taken, 1U), block = turn % gridDim.x;
  for (u32 earlier = turn / gridDim.x; earlier && phases; earlier--)
    phases &= phases - 1;
  if (!phases)
    return {PHASES, 0, false};
  while (read_afresh(turns.done) < turn - block)
    __nanosleep(100);
  __threadfence();
  const group_phase phase = group_phase(__ffs(i32(phases)) - 1);
  return {phase, block, is_needed(state, phase)};
}

INLINED void run_phases(const Task &task, State &state, u32) {
  u32 phases = task.run_phases && state.sorts_all ? task.run_phases : task.phases;
  if (!state.missed)
    phases &= ~0U << PHASE_CENTRE & ~(state.slotting.slots <= FILLED_UNIT ? 1U << PHASE_COUNT_FILLED : 0);
  else
    phases &= ~(1U << PHASE_COMPUTE_LATE);
  while (phases) {
    const Part part = agreed([&] { return next_part(task, state, phases); });
    if (part.phase == PHASES)
      return;
    if (part.is_needed)
      run_part(task, state, part.phase, part.block);
    __syncthreads();
    if (!threadIdx.x)
      __threadfence(), atomicAdd(&state.turns[task.key].done, 1U);
  }
}

} // namespace

GROUP_KERNEL(phases, run_phases)
