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

constexpr u32 FILLED_UNIT = 2 * GROUP_THREADS; // so many slots need no phase to count them

// A warp's part of a block's slots.
struct OwnSlots {
  u32 first, end;

  INLINED explicit OwnSlots(Stretch stretch) {
    const u32 each = (stretch.end - stretch.first + GROUP_THREADS - 1) / GROUP_THREADS * LANES;
    first = stretch.first + threadIdx.x / LANES * each;
    end = min(first + each, stretch.end);
  }
};

// For all threads. Returns those of the earlier warps.
INLINED u32 filled_before(const Task &task, const group_table &table, OwnSlots slots, u32 &total) {
  u32 own = 0;
#pragma unroll 8
  for (u32 slot = slots.first + lane(); slot < slots.end; slot += LANES)
    own += is_filled(&task.job, table, slot);
  return __shfl_sync(ALL_LANES, block_sum_before(own, total), 0);
}

INLINED void count_filled(const Task &task, State &state, u32 block) {
  const group_table table = table_of(task, state);
  if (state.slotting.ranked)
    return;
  u32 total;
  const u32 before = filled_before(task, table, OwnSlots(Stretch(block, table.slots, FILLED_UNIT)), total);
  if (!lane())
    state.warps_before[block][threadIdx.x / LANES] = before;
  if (!threadIdx.x)
    state.block_counts[block] = total;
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
  const Stretch stretch(block, table.slots, FILLED_UNIT);
  if (block && stretch.first == stretch.end)
    return;
  const OwnSlots slots(stretch);
  u32 group, total;
  if (table.slots <= FILLED_UNIT) {
    group = filled_before(task, table, slots, total);
  } else {
    block_sum_before(threadIdx.x < block ? state.block_counts[threadIdx.x] : 0, total);
    group = total + state.warps_before[block][threadIdx.x / LANES];
    total += state.block_counts[block];
  }
  if (stretch.end == table.slots && !threadIdx.x)
    end(total);
  for (u32 slot = slots.first + lane(); slot - lane() < slots.end; slot += LANES) {
    prefetch_slot(task.job, table, slot + LANES);
    const bool is_own_filled = slot < slots.end && is_filled(&task.job, table, slot);
    const unsigned votes = __ballot_sync(ALL_LANES, is_own_filled);
    if (is_own_filled)
      put(task, state, group + __popc(votes & ((1U << lane()) - 1)), slot);
    group += __popc(votes);
  }
}

} // namespace

#endif
