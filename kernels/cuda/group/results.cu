// From the table to the results, with a thread for each slot.
#include "kernels/cuda/group/rows.cuh"

namespace {

INLINED void centre(const Task &task, State &state) {
  const group_table table = table_of(task, state);
  for (u64 slot = grid_thread(); slot < table.slots; slot += grid_threads())
    find_centres(&task.job, table, u32(slot));
}

INLINED void count_filled(const Task &task, State &state) {
  const group_table table = table_of(task, state);
  if (!state.slotting.ranked)
    count_marked(state, table.slots, [&](u32 slot) { return counts_of(table)[slot] != 0; });
}

__noinline__ __device__ void put(const Task &task, const State &state, u32 group, u32 slot) {
  put_group(&task.job, table_of(task, state), &state.slotting, group, slot);
}

INLINED void write(const Task &task, State &state) {
  const group_table table = table_of(task, state);
  u32 groups = state.groups;
  if (task.job.bins || state.slotting.ranked) {
    for (u64 slot = grid_thread(); slot < table.slots; slot += grid_threads())
      put(task, state, u32(slot), u32(slot));
  } else {
    const auto is_filled = [&](u32 slot) { return counts_of(table)[slot] != 0; };
    groups = number_marked(state, table.slots, is_filled, [&](u32 slot, bool filled, u32 group) {
      if (filled)
        put(task, state, group, slot);
    });
  }
  if (!grid_thread() && !task.job.bins)
    put_count(&task.job, groups, task.failure);
}

} // namespace

GROUP_KERNEL(centre)
GROUP_KERNEL(count_filled)
GROUP_KERNEL(write)
