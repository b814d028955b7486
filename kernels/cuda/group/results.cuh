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
    count_marked(state, block, table.slots, [&](u32 slot) { return counts_of(table)[slot] != 0; });
}

inline __noinline__ __device__ void put(const Task &task, const State &state, u32 group, u32 slot) {
  put_group(&task.job, table_of(task, state), &state.slotting, group, slot);
}

INLINED void write_results(const Task &task, State &state, u32 block) {
  const group_table table = table_of(task, state);
  const auto end = [&](u32 groups) { put_count(&task.job, groups, task.failure); };
  if (task.job.bins || state.slotting.ranked) {
    for (u64 slot = grid_thread(block); slot < table.slots; slot += grid_threads())
      put(task, state, u32(slot), u32(slot));
    if (!grid_thread(block) && !task.job.bins)
      end(state.groups);
    return;
  }
  const auto is_filled = [&](u32 slot) { return counts_of(table)[slot] != 0; };
  const auto take = [&](u32 slot, bool filled, u32 group) {
    if (filled)
      put(task, state, group, slot);
  };
  number_marked(state, block, table.slots, is_filled, take, end);
}

} // namespace

#endif
