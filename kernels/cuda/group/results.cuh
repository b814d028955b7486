// From the table to the results, with a thread for each slot.
#ifndef GPUPRIM_KERNELS_CUDA_GROUP_RESULTS_CUH
#define GPUPRIM_KERNELS_CUDA_GROUP_RESULTS_CUH

#include "kernels/cuda/group/rows.cuh"

namespace {

INLINED void centre(const Task &task, State &state, u32 block) {
  const group_table table = table_of(task, state);
  for (u64 slot = grid_thread(block); slot < table.slots; slot += grid_threads())
    find_centres(&task.job, table, u32(slot));
}

INLINED void count_filled(const Task &task, State &state, u32 block) {
  const group_table table = table_of(task, state);
  if (!state.slotting.ranked)
    count_marked(state, block, table.slots, [&](u32 slot) { return is_filled(&task.job, table, slot); });
}

INLINED void put(const Task &task, const State &state, u32 group, u32 slot) {
  put_group(&task.job, table_of(task, state), &state.slotting, group, slot);
}

// A slot's cells are read one after another. So a warp asks for those that it takes next.
INLINED void prefetch_slot(const group_job &job, group_table table, u32 slot) {
  if (slot - lane() + LANES > table.slots)
    return;
  const auto fetch = [&](const auto *cells) {
    if (lane() % (32 / sizeof *cells) == 0)
      prefetch(cells + slot);
  };
  fetch(counts_of(table));
  for (u32 i = 0; i < job.accumulator_count; i++) {
    const accumulator accumulator = job.accumulators[i];
    const float_sums sums = float_sums_of(table, accumulator);
    fetch(sums.highs);
    if (accumulator.kind == FLOAT_SUM || accumulator.kind == SQUARES)
      fetch(sums.lows), fetch(sums.carries), fetch(sums.specials);
  }
}

INLINED void write_results(const Task &task, State &state, u32 block) {
  const group_table table = table_of(task, state);
  const auto end = [&](u32 groups) { put_count(&task.job, groups, task.failure); };
  if (task.job.bins || state.slotting.ranked) {
    for (u64 slot = grid_thread(block); slot < table.slots && !state.sorts_all; slot += grid_threads())
      put(task, state, u32(slot), u32(slot));
    if (!grid_thread(block) && !task.job.bins)
      end(state.groups);
    return;
  }
  const auto marked = [&](u32 slot) {
    prefetch_slot(task.job, table, slot + GROUP_THREADS);
    return is_filled(&task.job, table, slot);
  };
  const auto take = [&](u32 slot, bool filled, u32 group) {
    if (filled)
      put(task, state, group, slot);
  };
  number_marked(state, block, table.slots, marked, take, end);
}

} // namespace

#endif
