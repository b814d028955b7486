// The table's slots. A sample suggests the ranges of the keys. If that guess misses, a survey finds the true ones. If
// those are too wide, the rows are ranked by a sort.
#ifndef GPUPRIM_KERNELS_CUDA_GROUP_SLOTS_CUH
#define GPUPRIM_KERNELS_CUDA_GROUP_SLOTS_CUH

#include "kernels/cuda/group/terms.cuh"

namespace {

constexpr u32 MOST_NEAR_SLOTS = MOST_CHIP_BYTES / 24; // with a count and a float sum in shared memory
constexpr u32 MOST_DEBITED_SLOTS = 3 << 19;           // more would leave the second cache
constexpr u32 MOST_SCATTERED_SLOTS = 5 << 20;         // on an H200, 2^22 beat a sort of 2^25 rows by a quarter
constexpr u32 TOP_MARGIN = 7;                         // values may be 2^7 times the sample's greatest

// From a top to the sample's least exponent. An f32 that is 2^20 times smaller still must not be cut, and on the chip
// nearly all must fit the high word.
constexpr u32 MOST_FAR_SPAN = TERM_BITS - 24 - 20, MOST_NEAR_SPAN = 37;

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

// Narrow values get a top that leaves room for all that may meet in one sum. Where only a sum tells that its slot is
// filled, its negative terms are then kept apart, so that it cannot return to 0.
INLINED void guess_tops(const Task &task, State &state, const slotting &slotting) {
  const group_job &job = task.job;
  const bool is_far = slotting.slots > MOST_NEAR_SLOTS;
  const u64 own_terms = (state.length / u32(grid_threads()) + (1 << TOP_MARGIN)) * job.values_count;
  const u32 headroom = 64 - leading_zeros(own_terms * threads_that_meet(is_far) | 1) + 63 - BUDGET_BITS;
  const bool gains = slotting.slots <= MOST_DEBITED_SLOTS && !job.uses_counts;
  u32 roomy = 0;
  for (u32 i = 0; i < job.accumulator_count; i++) {
    if (job.accumulators[i].kind != FLOAT_SUM)
      continue;
    const u32 v = job.accumulators[i].values, span = headroom + state.sampled_spans[v];
    const bool is_roomy = is_far ? gains && job.values[v].size <= 4 && span <= MOST_FAR_SPAN
                                 : job.values[v].type == GPUPRIM_F32 && span <= MOST_NEAR_SPAN;
    roomy |= u32(is_roomy) << v;
    state.guessed_tops[v] = min(state.sampled_tops[v] + (is_roomy ? headroom : TOP_MARGIN), u32(SPECIAL_EXPONENT - 1));
  }
  const accumulator first = job.accumulators[0];
  state.roomy = roomy, state.is_room_far = is_far;
  state.has_debits = is_far && first.kind == FLOAT_SUM && roomy >> first.values & 1 && !job.bins && !slotting.ranked;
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
