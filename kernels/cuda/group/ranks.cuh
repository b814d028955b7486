// What comes before and after the sort of keys that have no slots of their own.
//
// At first only leaders are listed for it. The first row that brings its keys to a hash table leads the later ones that
// find it there. A row that finds no place in a few steps leads itself. So few distinct keys make a short sort. Once
// too many rows lead, because their keys are distinct or collide, all rows are listed instead, and runs.cuh goes on.
#ifndef GPUPRIM_KERNELS_CUDA_GROUP_RANKS_CUH
#define GPUPRIM_KERNELS_CUDA_GROUP_RANKS_CUH

#include "kernels/cuda/group/slots.cuh"

namespace {

constexpr unsigned PROBES = 4;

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

INLINED bool is_hopeless(const State &state) { return state.repeated < FEW_REPEATED / 2; }

// A sort of all rows takes twice as long for wide keys, so the leaders get more of a chance.
INLINED u32 most_leaders(const Task &task, const State &state) {
  const bool is_wide = task.job.key_count > 1 || task.job.keys[0].size == 8;
  return min(state.length / 4, max(1U << (MOST_LEADER_BITS - 1), is_wide ? state.length / 8 : 0));
}

// For all threads.
INLINED bool needs_sort(const Task &task, const State &state) {
  return !agreed([&] { return slots_by_keys(task, state, state.seen, on_chip<slotting>()[1]); });
}

// For all lanes. Gives the chosen items places that follow each other, from first(how many they are).
template <class First> INLINED void find_list_places(unsigned chosen, Items<u32> &places, First first) {
  u32 total = 0;
  EACH_ITEM (item) {
    const unsigned votes = __ballot_sync(ALL_LANES, chosen >> item & 1);
    places[item] = total + __popc(votes & ((1U << lane()) - 1));
    total += __popc(votes);
  }
  const u32 start = first(total);
  EACH_ITEM (item)
    places[item] += start;
}

// For all lanes. Returns what the counter held.
template <class T> INLINED u32 reserve(T &counter, u32 count) {
  return __shfl_sync(ALL_LANES, lane() || !count ? 0 : u32(atomicAdd(&counter, T(count))), 0);
}

// Gives each row its leader, and lists the leaders in any order.
INLINED void list_leaders(const Task &task, State &state, u32 block) {
  const group_job &job = task.job;
  if (!needs_sort(task, state) || is_hopeless(state))
    return;
  const u32 bits = leader_bits(state.length);
  for (Rows rows(Stretch(block, state.length, WARP_ROWS)); rows.are_left(); rows.advance()) {
    const unsigned wanted = rows.wanted(job);
    Items<u64> hashes = {}, numbers;
    for (u32 k = 0; k < job.key_count; k++) {
      Items<u64> keys;
      load_keys(rows, job.keys[k], true, false, keys);
      EACH_ITEM (item)
        hashes[item] = mixed(hashes[item] + keys[item]);
    }
    unsigned leading = 0;
    EACH_ITEM (item) {
      const u32 leader = wanted >> item & 1 ? leader_of(task, bits, hashes[item], rows[item]) : NO_SLOT;
      leading |= leader == rows[item] ? 1U << item : 0;
      if (rows.has(item) && job.aggregate_count)
        task.leaders[rows[item]] = leader;
    }
    if (!__any_sync(ALL_LANES, leading))
      continue;
    Items<u32> places;
    u32 earlier;
    find_list_places(leading, places, [&](u32 count) { return earlier = reserve(state.leader_count, count); });
    if (earlier > most_leaders(task, state))
      return;
    EACH_ITEM (item)
      numbers[item] = rows[item];
    store_chosen(task.sorted_rows.address, task.sorted_rows.size, leading, places, numbers);
  }
}

// Unless the leaders will do: lists all rows that count in any order, with the key that is sorted first.
INLINED void list_all(const Task &task, State &state, u32 block) {
  const group_job &job = task.job;
  if (!needs_sort(task, state))
    return;
  if (!is_hopeless(state) && state.leader_count <= most_leaders(task, state)) {
    if (!grid_thread(block))
      state.listed = state.leader_count;
    return;
  }
  if (!grid_thread(block)) {
    state.sorts_all = state.tops_missed = true;
    if (!job.where.type)
      state.listed = state.length;
  }
  const u64 low = state.seen[task.key].low;
  for (Rows rows(Stretch(block, state.length, WARP_ROWS)); rows.are_left(); rows.advance()) {
    const unsigned wanted = rows.wanted(job);
    Items<u32> places;
    Items<u64> bits;
    EACH_ITEM (item)
      places[item] = rows[item];
    if (job.where.type)
      find_list_places(wanted, places, [&](u32 count) { return reserve(state.listed, count); });
    load_keys(rows, job.keys[task.key], true, false, bits);
    EACH_ITEM (item)
      bits[item] -= low;
    store_chosen(task.sorted_keys, job.keys[task.key].size, wanted, places, bits);
    EACH_ITEM (item)
      bits[item] = rows[item];
    if (task.carries_values)
      rows.load(job.values[0], bits);
    store_chosen(task.sorted_rows.address, task.sorted_rows.size, wanted, places, bits);
  }
}

INLINED u32 sorted_row(const Task &task, u64 i) {
  return static_cast<const u32 *>(task.sorted_rows.address)[i * (task.sorted_rows.size / sizeof(u32))];
}

INLINED void take_keys(const Task &task, State &state, u32 block) {
  if (state.sorts_all && task.key == task.job.key_count - 1)
    return;
  const series keys = task.job.keys[task.key];
  const format format = format_of(keys.type);
  const u64 listed = state.listed, low = state.seen[task.key].low;
  for (u64 first = grid_thread(block); first < listed; first += GROUP_ITEMS * grid_threads()) {
    Items<u64> bits;
    EACH_ITEM (item)
      bits[item] = sorted_row(task, min(first + item * grid_threads(), listed - 1));
    EACH_ITEM (item)
      bits[item] = load_bits(keys.address, keys.size, bits[item]);
    EACH_ITEM (item)
      if (first + item * grid_threads() < listed)
        store_bits(task.sorted_keys, keys.size, first + item * grid_threads(),
                   sort_key(format, bits[item], false) - low);
  }
}

// A bit for each item whose key is not that of the one before it, which for the piece's first is `before`.
INLINED unsigned changes(const Items<u64> &keys, u64 before) {
  unsigned bits = 0;
  EACH_ITEM (item) {
    const u64 rotated = __shfl_sync(ALL_LANES, keys[item], (lane() + LANES - 1) % LANES);
    bits |= keys[item] != (lane() ? rotated : before) ? 1U << item : 0;
    before = rotated;
  }
  return bits;
}

// The key that was sorted last, less its least.
INLINED series first_sorted_keys(const Task &task) {
  return {task.sorted_keys, task.job.keys[0].type, task.job.keys[0].size, 0};
}

// Those of sorted rows, for a later key than the first.
INLINED void gather_keys(const Task &task, const Rows &rows, u32 k, unsigned chosen, Items<u64> &keys) {
  const series column = task.job.keys[k];
  const format format = format_of(column.type);
  rows.load<u32>(task.sorted_rows.address, keys);
  EACH_ITEM (item)
    keys[item] = chosen >> item & 1 ? load_bits(column.address, column.size, keys[item]) : 0;
  EACH_ITEM (item)
    keys[item] = sort_key(format, keys[item], false);
}

INLINED unsigned find_heads(const Task &task, const Rows &rows) {
  const u32 before = max(rows[0] - lane(), 1U) - 1;
  const unsigned present = rows.present();
  Items<u64> keys;
  rows.load(first_sorted_keys(task), keys);
  unsigned heads = changes(keys, load_bits(task.sorted_keys, task.job.keys[0].size, before)) | !rows[0];
  for (u32 k = 1; k < task.job.key_count && __any_sync(ALL_LANES, present & ~heads); k++) {
    const series column = task.job.keys[k];
    gather_keys(task, rows, k, present, keys);
    heads |= changes(keys, key_at(column, format_of(column.type), sorted_row(task, before)));
  }
  return heads & present;
}

// For now each piece gets the number of heads before it in its block's stretch.
INLINED void count_heads(const Task &task, State &state, u32 block) {
  const Stretch stretch(block, u32(state.listed), WARP_ROWS);
  for (Rows rows(stretch); rows.are_left(); rows.advance()) {
    const unsigned heads = find_heads(task, rows);
    task.heads[rows.piece() * LANES + lane()] = u8(heads);
    const u32 through = warp_running_sum(__popc(heads));
    if (lane() == LANES - 1)
      task.heads_before[rows.piece()] = through;
  }
  __syncthreads();
  u32 earlier = 0;
  const u32 end = pieces_of(stretch.end);
  for (u32 first = pieces_of(stretch.first), total; first < end; first += GROUP_THREADS, earlier += total) {
    const u32 piece = first + threadIdx.x;
    const u32 before = block_sum_before(piece < end ? task.heads_before[piece] : 0, total);
    if (piece < end)
      task.heads_before[piece] = earlier + before;
  }
  if (!threadIdx.x)
    state.block_counts[block] = earlier;
}

INLINED void put_keys(const Task &task, u32 k, unsigned chosen, const Items<u32> &groups, Items<u64> &keys) {
  const series out = task.job.keys_out[k];
  const auto convert = [&](format format) {
    EACH_ITEM (item)
      keys[item] = settled_bits(format, element_of(format, keys[item], false));
  };
  out.type == GPUPRIM_I32   ? convert(format_of(GPUPRIM_I32))
  : out.type == GPUPRIM_I64 ? convert(format_of(GPUPRIM_I64))
                            : convert(format_of(out.type));
  store_chosen(out.address, out.size, chosen, groups, keys);
}

// Writes the groups' keys, and their starts or the leaders' ranks.
INLINED void rank(const Task &task, State &state, u32 block) {
  const group_job &job = task.job;
  const u32 listed = u32(state.listed);
  const Stretch stretch(block, listed, WARP_ROWS);
  if (stretch.first == stretch.end)
    return;
  u32 earlier;
  block_sum_before(threadIdx.x < block ? state.block_counts[threadIdx.x] : 0, earlier);
  if (stretch.end == listed && !threadIdx.x) {
    task.heads_before[pieces_of(listed)] = state.groups = earlier + state.block_counts[block];
    if (state.sorts_all)
      task.starts[state.groups] = listed;
  }
  for (Rows rows(stretch); rows.are_left(); rows.advance()) {
    const unsigned heads = task.heads[rows.piece() * LANES + lane()];
    const u32 before = earlier + task.heads_before[rows.piece()];
    Items<u64> keys;
    rows.load(first_sorted_keys(task), keys);
    Items<u32> groups;
    find_list_places(heads, groups, [&](u32) { return before; });
    if (!lane())
      task.heads_before[rows.piece()] = before;
    unsigned kept = 0;
    EACH_ITEM (item) {
      const bool is_head = heads >> item & 1;
      kept |= is_head && groups[item] < job.room ? 1U << item : 0;
      keys[item] += state.seen[0].low;
      if (job.aggregate_count && state.sorts_all && is_head)
        task.starts[groups[item]] = rows[item];
      if (job.aggregate_count && !state.sorts_all && rows.has(item))
        task.ranks[sorted_row(task, rows[item])] = groups[item] + is_head - 1;
    }
    for (u32 k = 0; k < job.key_count && job.keys_out[k].type; k++) {
      if (k)
        gather_keys(task, rows, k, kept, keys);
      put_keys(task, k, kept, groups, keys);
    }
  }
}

} // namespace

#endif
