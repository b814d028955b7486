// What the group-by's kernels are written with.
//
// A client may change its arrays meanwhile. So each slot is checked as it is found, and no kernel reads scratch memory
// that an earlier one has not written.
#ifndef GPUPRIM_KERNELS_CUDA_GROUP_ROWS_CUH
#define GPUPRIM_KERNELS_CUDA_GROUP_ROWS_CUH

#include "kernels/cuda/device/ptx.cuh"
#include "kernels/cuda/device/warp.cuh"
#include "kernels/cuda/group/task.h"

#define INLINED __forceinline__ __device__
#define EACH_ITEM(item) _Pragma("unroll") for (unsigned item = 0; item < GROUP_ITEMS; item++)

#define GROUP_KERNEL(name, body)                                                                                       \
  extern "C" __global__ __launch_bounds__(GROUP_THREADS) void group_##name(const __grid_constant__ Task task) {        \
    gpuprim::await_earlier_kernel();                                                                                   \
    body(task, *task.state, blockIdx.x);                                                                               \
  }                                                                                                                    \
  const void *const group_##name##_kernel = reinterpret_cast<const void *>(group_##name);

using Task = group_task;
using State = group_state;

namespace {

constexpr unsigned LANES = 32, WARP_ROWS = GROUP_PIECE, ALL_LANES = ~0U, ALL_ITEMS = (1U << GROUP_ITEMS) - 1;

template <class T> using Items = T[GROUP_ITEMS];

INLINED unsigned lane() { return threadIdx.x % LANES; }

// A `block` is the number of a part of the work, of which there are as many as the grid has blocks.
INLINED u64 grid_thread(u32 block) { return u64(block) * GROUP_THREADS + threadIdx.x; }
INLINED u64 grid_threads() { return u64(gridDim.x) * GROUP_THREADS; }

// There is no static shared memory, since a pass may take all that there is.
template <class T> INLINED T *on_chip() {
  extern __shared__ __align__(16) char memory[];
  return reinterpret_cast<T *>(memory);
}

// For all threads: what the first one finds.
template <class Find> INLINED auto agreed(Find find) {
  auto *const place = on_chip<decltype(find())>();
  __syncthreads();
  if (!threadIdx.x)
    *place = find();
  __syncthreads();
  const auto found = *place;
  __syncthreads();
  return found;
}

INLINED group_table table_of(const Task &task, const State &state) {
  return {task.table, state.slotting.slots, state.tops_missed ? nullptr : state.guessed_tops,
          !state.tops_missed && state.has_debits};
}

INLINED void add_total(const float_sums &sums, u32 slot, unsigned __int128 total, u32 specials) {
  const i64 high = i64(total >> LOW_BITS);
  if (u32(total))
    atomicAdd(sums.lows + slot, u64(u32(total)));
  const i32 carry = high ? carry_of(atomicAdd(sums.highs + slot, u64(high)), high) : 0;
  if (const i32 carries = carry + i32(total >> (64 + LOW_BITS)) + (high < 0))
    atomicAdd(sums.carries + slot, carries);
  if (specials)
    atomicOr(sums.specials + slot, specials);
}

// The block's part of `count` things, in whole units.
struct Stretch {
  u32 first, end;

  INLINED Stretch(u32 block, u32 count, u32 unit) {
    const u64 each = ((count + unit - 1) / unit + gridDim.x - 1) / gridDim.x * u64(unit);
    first = u32(min(block * each, u64(count)));
    end = u32(min(first + each, u64(count)));
  }
};

// A bit for each.
template <class Source> INLINED unsigned true_items(const Source &source, series column) {
  Items<u32> flags;
  source.load(series{column.address, GPUPRIM_BOOL, 1, 0}, flags);
  unsigned bits = 0;
  EACH_ITEM (item)
    bits |= flags[item] ? 1U << item : 0;
  return bits;
}

using gpuprim::prefetch, gpuprim::warp_running_sum;

INLINED u32 pieces_of(u32 rows) { return (rows + WARP_ROWS - 1) / WARP_ROWS; }

// A warp takes a piece of WARP_ROWS rows that follow each other, and then those a tile further. A thread's are 32
// apart.
struct Rows {
  u32 first, end;
  bool looks_ahead;

  INLINED explicit Rows(Stretch stretch, bool ahead = true)
      : first(stretch.first + threadIdx.x / LANES * WARP_ROWS + lane()), end(stretch.end), looks_ahead(ahead) {}

  INLINED bool are_left() const { return first - lane() < end; }
  INLINED void advance() { first += GROUP_TILE; }
  INLINED u32 piece() const { return first / WARP_ROWS; }
  INLINED u32 operator[](unsigned item) const { return first + item * LANES; }
  INLINED bool has(unsigned item) const { return i32(item * LANES) < i32(end - first); }

  // The columns are read one after another, so the next tile is asked for now, and comes from the second cache.
  template <class Stored, class T> INLINED void load(const void *column, Items<T> &to) const {
    const Stored *from = static_cast<const Stored *>(column) + first;
    if (has(GROUP_ITEMS - 1)) {
      EACH_ITEM (item)
        to[item] = from[item * LANES];
    } else {
      EACH_ITEM (item)
        to[item] = has(item) ? from[item * LANES] : 0;
    }
    const u32 ahead = GROUP_TILE + lane() * (GROUP_ITEMS - 1);
    if (looks_ahead && first + ahead + GROUP_ITEMS <= end)
      for (unsigned byte = 0; byte < GROUP_ITEMS * sizeof(Stored); byte += 32)
        prefetch(reinterpret_cast<const char *>(from + ahead) + byte);
  }

  // Of up to four bytes.
  INLINED void load(series column, Items<u32> &to) const {
    column.size == 4   ? load<u32>(column.address, to)
    : column.size == 1 ? load<u8>(column.address, to)
                       : load<u16>(column.address, to);
  }

  INLINED void load(series column, Items<u64> &to) const {
    if (column.size == 8)
      return load<u64>(column.address, to);
    Items<u32> narrow;
    load(column, narrow);
    EACH_ITEM (item)
      to[item] = narrow[item];
  }

  // This and the next give a bit for each item.
  INLINED unsigned present() const {
    if (has(GROUP_ITEMS - 1))
      return ALL_ITEMS;
    const i32 left = i32(end - first);
    return left > 0 ? (1U << (u32(left) + LANES - 1) / LANES) - 1 : 0;
  }

  INLINED unsigned wanted(const group_job &job) const {
    return job.where.type ? true_items(*this, job.where) : present();
  }
};

// As exact_key, or with `canonical` as sort_key. The commonest types have code of their own.
template <class Source, class T>
INLINED void load_keys(const Source &source, series column, bool canonical, bool descending, Items<T> &keys) {
  source.load(column, keys);
  const gpuprim_type type = column.type, floating = sizeof(T) == 8 ? GPUPRIM_F64 : GPUPRIM_F32;
  const auto convert = [&](format format, bool down) {
    EACH_ITEM (item)
      keys[item] = T(exact_key(format, canonical ? ::canonical(format, keys[item]) : keys[item], down));
  };
  if (type >= GPUPRIM_I8 && type <= GPUPRIM_U64) {
    const T sign = T(1) << (8 * column.size - 1);
    const T flip = (type <= GPUPRIM_I64 ? sign : 0) ^ (descending ? 2 * sign - 1 : 0);
    EACH_ITEM (item)
      keys[item] ^= flip;
  } else if (type == floating && !descending) {
    convert(format_of(floating), false);
  } else if (type == floating) {
    convert(format_of(floating), true);
  } else {
    convert(format_of(type), descending);
  }
}

INLINED void store_chosen(void *to, u32 size, unsigned chosen, const Items<u32> &places, const Items<u64> &bits) {
  const auto store = [&](auto *column) {
    EACH_ITEM (item)
      if (chosen >> item & 1)
        column[places[item]] = bits[item];
  };
  size == 4   ? store(static_cast<u32 *>(to))
  : size == 8 ? store(static_cast<u64 *>(to))
  : size == 2 ? store(static_cast<u16 *>(to))
              : store(static_cast<u8 *>(to));
}

INLINED u64 warp_max(u64 own) {
  for (unsigned distance = 1; distance < LANES; distance *= 2)
    own = max(own, __shfl_xor_sync(ALL_LANES, own, distance));
  return own;
}

// This and the next two are for all threads of a block. It gives the sum over the threads before this one.
inline __device__ u32 block_sum_before(u32 own, u32 &total) {
  static_assert(GROUP_THREADS == LANES * LANES);
  u32 *const of_warps = on_chip<u32>();
  const u32 in_warp = warp_running_sum(own);
  __syncthreads();
  if (lane() == LANES - 1)
    of_warps[threadIdx.x / LANES] = in_warp;
  __syncthreads();
  const u32 through = warp_running_sum(of_warps[lane()]);
  total = __shfl_sync(ALL_LANES, through, LANES - 1);
  return __shfl_sync(ALL_LANES, through - of_warps[lane()], threadIdx.x / LANES) + in_warp - own;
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

INLINED u64 mixed(u64 bits) {
  bits = (bits ^ bits >> 32) * 0x9e3779b97f4a7c15;
  return (bits ^ bits >> 32) * 0xd6e8feb86659fd93;
}

inline __noinline__ __device__ f64 rare_number(gpuprim_type type, u64 bits) { return number_of(type, bits); }

} // namespace

#endif
