// The table's slots. A sample suggests the ranges of the keys. If that guess misses, a survey finds the true ones. If
// those are too wide, the rows are ranked by a sort.
#ifndef GPUPRIM_KERNELS_CUDA_GROUP_SLOTS_CUH
#define GPUPRIM_KERNELS_CUDA_GROUP_SLOTS_CUH

#include "kernels/cuda/group/rows.cuh"

namespace {

constexpr u32 MOST_NEAR_SLOTS = MOST_CHIP_BYTES / 24; // with a count and a float sum in shared memory
constexpr u32 MOST_DEBITED_SLOTS = 3 << 19;           // more would leave the second cache
constexpr u32 MOST_SCATTERED_SLOTS = 5 << 20;         // on an H200, 2^22 beat a sort of 2^25 rows by a quarter
constexpr u32 F32_BITS = 24, UNSEEN_SPAN = 20;        // values may be 2^20 times smaller than the sample's least

INLINED void fill_with_zeros(u32 block, void *memory, u64 bytes) {
  for (u64 i = grid_thread(block); i < bytes / sizeof(uint4); i += grid_threads())
    static_cast<uint4 *>(memory)[i] = make_uint4(0, 0, 0, 0);
}

// A table that is far larger than the second cache is slower than a sort, unless the rows go through it in order.
INLINED bool slots_by_keys(const Task &task, const State &state, const key_range *ranges, slotting &slotting) {
  if (!slot_by_keys(&task.job, ranges, state.length, &slotting))
    return false;
  if (state.repeated >= FEW_REPEATED || slotting.slots <= MOST_SCATTERED_SLOTS)
    return true;
  slotting.slots = 0;
  return false;
}

// Atomics in device memory are quicker if they return nothing: 412 us and not 575 for 2^25 on an H200. So narrow values
// get a top that leaves room for the sum of all rows. Where only a sum tells that its slot is filled, its negative
// terms are kept apart, so that it cannot return to 0.
INLINED void guess_tops(const Task &task, State &state, const slotting &slotting) {
  const group_job &job = task.job;
  const u32 headroom = 32 - __clz(i32(state.length));
  for (u32 i = 0; i < job.accumulator_count; i++) {
    if (job.accumulators[i].kind != FLOAT_SUM)
      continue;
    const u32 v = job.accumulators[i].values;
    const bool is_roomy = slotting.slots > MOST_NEAR_SLOTS && slotting.slots <= MOST_DEBITED_SLOTS &&
                          !job.uses_counts && !slotting.ranked && job.values[v].size <= 4 &&
                          headroom + state.sampled_spans[v] + F32_BITS + UNSEEN_SPAN <= TERM_BITS;
    state.headrooms[v] = is_roomy ? headroom : 0;
    state.guessed_tops[v] = state.sampled_tops[v] + state.headrooms[v];
  }
  const accumulator first = job.accumulators[0];
  state.has_debits = first.kind == FLOAT_SUM && state.headrooms[first.values] && !job.bins;
}

// Lays out the table, and zeroes it.
template <bool IS_FIRST> INLINED void clear(const Task &task, State &state, u32 block) {
  const u32 slots = agreed([&] {
    slotting &own = on_chip<slotting>()[1];
    const bool fits = slots_by_keys(task, state, IS_FIRST ? state.guessed : state.seen, own);
    if (!fits && !IS_FIRST) {
      const u32 needed = state.sorts_all ? pieces_of(u32(state.listed)) : state.groups;
      own.ranked = true, own.slots = task.job.aggregate_count ? min(needed, task.job.room) : 0;
    }
    if (!block)
      state.slotting = own, guess_tops(task, state, own);
    if (!block && IS_FIRST)
      state.missed = !fits;
    return own.slots;
  });
  fill_with_zeros(block, task.table, padded_slots(slots) * task.job.slot_bytes);
}

INLINED void survey(const Task &task, State &state, u32 block) {
  const group_job &job = task.job;
  if (task.leader_table)
    fill_with_zeros(block, task.leader_table, sizeof *task.leader_table << leader_bits(state.length));
  const Stretch stretch(block, state.length, WARP_ROWS);
  for (u32 k = 0; k < job.key_count && stretch.first < stretch.end; k++) {
    key_range range = {~0ULL, 0};
    for (Rows rows(stretch); rows.are_left(); rows.advance()) {
      const unsigned wanted = rows.wanted(job);
      Items<u64> keys;
      load_keys(rows, job.keys[k], true, false, keys);
      EACH_ITEM (item)
        if (wanted >> item & 1)
          range = {min(range.low, keys[item]), max(range.high, keys[item])};
    }
    range = block_range(range);
    if (!threadIdx.x)
      atomicMin(&state.seen[k].low, range.low), atomicMax(&state.seen[k].high, range.high);
  }
}

} // namespace

#endif
