// Which slot each row has. A sample suggests the ranges of the keys. If that guess misses, a survey finds the true
// ones. If those are too wide, the rows are ranked by a sort.
//
// Only leaders are sorted. The first row that brings its keys to a hash table leads the later ones that find it there.
// A row that finds no place in a few steps leads itself. So few distinct keys make a short sort, and keys that collide
// make at worst a whole one.
#ifndef GPUPRIM_KERNELS_CUDA_GROUP_SLOTS_CUH
#define GPUPRIM_KERNELS_CUDA_GROUP_SLOTS_CUH

#include "kernels/cuda/group/rows.cuh"

namespace {

constexpr unsigned SAMPLES = 4 * GROUP_THREADS, PROBES = 4;
constexpr unsigned PATIENCE = 4, LEAST_FOLLOWERS = WARP_ROWS / 16; // in a tile, for the table to repay its cost
constexpr unsigned TOP_MARGIN = 6;                                 // values may be 2^6 times the sample's greatest
constexpr u32 TOP_OF_NOTHING = EXPONENT_BIAS + 14;                 // suits numbers near 1
constexpr unsigned RANGE_MARGIN_BITS = 4;                          // a range of keys grows by a sixteenth on each side

INLINED u64 mixed(u64 bits) {
  bits = (bits ^ bits >> 32) * 0x9e3779b97f4a7c15;
  return (bits ^ bits >> 32) * 0xd6e8feb86659fd93;
}

// Both ends, since keys are often sorted. The others are out of step with any period of the data.
INLINED u32 sampled_row(u32 sample, u32 length) {
  const u32 row = u32(u64(sample) * (length - 1) / (SAMPLES - 1));
  return sample == SAMPLES - 1 ? row : row + __umulhi(u32(mixed(sample) >> 32), length / SAMPLES);
}

// For all threads. Its result is the first warp's.
INLINED key_range block_range(key_range own) {
  key_range *const of_warps = on_chip<key_range>();
  own = {~warp_max(~own.low), warp_max(own.high)};
  __syncthreads();
  if (!lane())
    of_warps[threadIdx.x / LANES] = own;
  __syncthreads();
  return threadIdx.x < LANES ? key_range{~warp_max(~of_warps[lane()].low), warp_max(of_warps[lane()].high)} : own;
}

// A block for each key, and then for each of the values.
INLINED void guess(const Task &task, State &state, u32 block) {
  const group_job &job = task.job;
  const bool is_key = block < job.key_count;
  const series column = is_key ? job.keys[block] : job.values[block - job.key_count];
  const format format = format_of(column.type);
  const u32 length = job.length.type ? agreed([&] { return length_of_rows(&job); }) : job.rows;
  key_range range = {~0ULL, 0};
  if (length) {
    u64 bits[SAMPLES / GROUP_THREADS];
#pragma unroll
    for (unsigned i = 0; i < SAMPLES / GROUP_THREADS; i++)
      bits[i] = load_bits(column.address, column.size, sampled_row(i * GROUP_THREADS + threadIdx.x, length));
    for (const u64 each : bits) {
      const u64 key = is_key                     ? sort_key(format, each, false)
                      : is_nonzero(format, each) ? top_of(number_of(column.type, each))
                                                 : 0;
      range = {min(range.low, key), max(range.high, key)};
    }
  }
  range = block_range(range);
  if (threadIdx.x)
    return;
  if (!is_key) {
    const u32 top = (range.high ? u32(range.high) : TOP_OF_NOTHING) + TOP_MARGIN;
    state.guessed_tops[block - job.key_count] = min(top, u32(SPECIAL_EXPONENT - 1));
    return;
  }
  if (length > SAMPLES) {
    const u64 margin = ((range.high - range.low) >> RANGE_MARGIN_BITS) + (job.key_count == 1 ? 2 : 0);
    const u64 last = column.type == GPUPRIM_BOOL ? 1 : format.ones;
    range = {range.low - min(margin, range.low), range.high + min(margin, last - range.high)};
  }
  state.guessed[block] = range;
  state.seen[block] = {~0ULL, 0};
  if (block)
    return;
  state.length = length, state.listed = state.groups = state.tops_missed = 0;
  for (auto &turns : state.turns)
    turns = {};
}

INLINED void fill_with_zeros(u32 block, void *memory, u64 bytes) {
  for (u64 i = grid_thread(block); i < bytes / sizeof(uint4); i += grid_threads())
    static_cast<uint4 *>(memory)[i] = make_uint4(0, 0, 0, 0);
}

// Lays out the table, and zeroes it.
template <bool IS_FIRST> INLINED void clear(const Task &task, State &state, u32 block) {
  const u32 slots = agreed([&] {
    slotting &own = on_chip<slotting>()[1];
    const bool fits = slot_by_keys(&task.job, IS_FIRST ? state.guessed : state.seen, state.length, &own);
    if (!fits && !IS_FIRST)
      own.ranked = true, own.slots = task.job.aggregate_count ? min(state.groups, task.job.room) : 0;
    if (!block)
      state.slotting = own;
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
      rows.load_keys(job.keys[k], true, false, keys);
      EACH_ITEM (item)
        if (wanted >> item & 1)
          range = {min(range.low, keys[item]), max(range.high, keys[item])};
    }
    range = block_range(range);
    if (!threadIdx.x)
      atomicMin(&state.seen[k].low, range.low), atomicMax(&state.seen[k].high, range.high);
  }
}

// An entry of the table is 0, or half of a hash and then a row + 1. It never changes again, so any cache may hold it.
inline __noinline__ __device__ u32 leader_of(const Task &task, u32 bits, u64 hash, u32 row) {
  const u64 own = hash << 32 | (row + 1);
  for (u32 probe = 0; probe < PROBES; probe++) {
    u64 *const place = task.leader_table + (hash >> (64 - bits) ^ probe);
    u64 found = *place;
    if (!found && !(found = atomicCAS(place, 0ULL, own)))
      break;
    if (found >> 32 == own >> 32 && have_same_keys(&task.job, 0, row, u32(found) - 1))
      return u32(found) - 1;
  }
  return row;
}

// If the rows must be ranked: gives each its leader, and lists the leaders in any order.
INLINED void list(const Task &task, State &state, u32 block) {
  const group_job &job = task.job;
  if (agreed([&] { return slot_by_keys(&job, state.seen, state.length, on_chip<slotting>() + 1); }))
    return;
  const u32 bits = leader_bits(state.length);
  u32 fruitless = 0; // tiles in a row in which nearly all rows led
  for (Rows rows(Stretch(block, state.length, WARP_ROWS)); rows.are_left(); rows.advance()) {
    const unsigned wanted = rows.wanted(job);
    const bool looks = fruitless < PATIENCE || fruitless % PATIENCE == 0;
    Items<u64> hashes = {};
    for (u32 k = 0; looks && k < job.key_count; k++) {
      Items<u64> keys;
      rows.load_keys(job.keys[k], true, false, keys);
      EACH_ITEM (item)
        hashes[item] = mixed(hashes[item] + keys[item]);
    }
    unsigned leading = 0;
    EACH_ITEM (item) {
      const u32 leader = !(wanted >> item & 1) ? NO_SLOT
                         : looks               ? leader_of(task, bits, hashes[item], rows[item])
                                               : rows[item];
      leading |= leader == rows[item] ? 1U << item : 0;
      if (rows.has(item) && job.aggregate_count)
        task.leaders[rows[item]] = leader;
    }
    const u32 total = __shfl_sync(ALL_LANES, warp_running_sum(__popc(leading)), LANES - 1);
    fruitless = total > WARP_ROWS - LEAST_FOLLOWERS ? fruitless + 1 : 0;
    if (!total)
      continue;
    u32 place = __shfl_sync(ALL_LANES, lane() ? 0 : u32(atomicAdd(&state.listed, u64(total))), 0);
    EACH_ITEM (item) {
      const unsigned votes = __ballot_sync(ALL_LANES, leading >> item & 1);
      if (leading >> item & 1)
        task.sorted_rows[place + __popc(votes & ((1U << lane()) - 1))] = rows[item];
      place += __popc(votes);
    }
  }
}

INLINED void take_keys(const Task &task, State &state, u32 block) {
  const series keys = task.job.keys[task.key];
  const format format = format_of(keys.type);
  const u64 listed = state.listed, low = state.seen[task.key].low;
  for (u64 first = grid_thread(block); first < listed; first += GROUP_ITEMS * grid_threads()) {
    Items<u64> bits;
    EACH_ITEM (item)
      bits[item] = task.sorted_rows[min(first + item * grid_threads(), listed - 1)];
    EACH_ITEM (item)
      bits[item] = load_bits(keys.address, keys.size, bits[item]);
    EACH_ITEM (item)
      if (first + item * grid_threads() < listed)
        store_bits(task.sorted_keys, keys.size, first + item * grid_threads(),
                   sort_key(format, bits[item], false) - low);
  }
}

// Whether a sorted row has other keys than the one before it. The first key was sorted last.
INLINED bool is_head(const Task &task, u32 i) {
  const u32 size = task.job.keys[0].size;
  return !i || load_bits(task.sorted_keys, size, i) != load_bits(task.sorted_keys, size, i - 1) ||
         (task.job.key_count > 1 && !have_same_keys(&task.job, 1, task.sorted_rows[i], task.sorted_rows[i - 1]));
}

INLINED void count_heads(const Task &task, State &state, u32 block) {
  if (state.listed)
    count_marked(state, block, u32(state.listed), [&](u32 i) { return is_head(task, i); });
}

INLINED void rank(const Task &task, State &state, u32 block) {
  if (!state.listed)
    return;
  const group_job &job = task.job;
  const auto take = [&](u32 i, bool is_first, u32 before) {
    const u32 row = task.sorted_rows[i];
    if (job.aggregate_count)
      task.ranks[row] = before + is_first - 1;
    if (!is_first)
      return;
    put_key(&job, 0, before, load_bits(task.sorted_keys, job.keys[0].size, i) + state.seen[0].low);
    put_keys_of_row(&job, 1, before, row);
  };
  const auto heads = [&](u32 i) { return is_head(task, i); };
  number_marked(state, block, u32(state.listed), heads, take, [&](u32 groups) { state.groups = groups; });
}

} // namespace

#endif
