// What the group-by's kernels are written with.
//
// A client may change its arrays meanwhile. So each slot is checked as it is found, and no kernel reads scratch memory
// that an earlier one has not written.
#ifndef GPUPRIM_KERNELS_CUDA_GROUP_ROWS_CUH
#define GPUPRIM_KERNELS_CUDA_GROUP_ROWS_CUH

#include "kernels/cuda/device/ptx.cuh"
#include "kernels/cuda/group/task.h"

#define INLINED __forceinline__ __device__
#define EACH_ITEM(item) _Pragma("unroll") for (unsigned item = 0; item < GROUP_ITEMS; item++)

// Its body is a function of the same name.
#define GROUP_KERNEL(name)                                                                                             \
  extern "C" __global__ __launch_bounds__(GROUP_THREADS) void group_##name(const __grid_constant__ Task task) {        \
    gpuprim::await_earlier_kernel();                                                                                   \
    name(task, *task.state);                                                                                           \
  }                                                                                                                    \
  const void *const group_##name##_kernel = reinterpret_cast<const void *>(group_##name);

using Task = group_task;
using State = group_state;

namespace {

constexpr unsigned LANES = 32, WARP_ROWS = LANES * GROUP_ITEMS, ALL_LANES = ~0U;

template <class T> using Items = T[GROUP_ITEMS];

INLINED unsigned lane() { return threadIdx.x % LANES; }
INLINED u64 grid_thread() { return u64(blockIdx.x) * GROUP_THREADS + threadIdx.x; }
INLINED u64 grid_threads() { return u64(gridDim.x) * GROUP_THREADS; }

INLINED group_table table_of(const Task &task, const State &state) {
  return {task.table, state.slotting.slots, state.missed ? nullptr : state.guessed_tops};
}

// The block's part of `count` things, in whole units.
struct Stretch {
  u32 first, end;

  INLINED Stretch(u32 count, u32 unit) {
    const u64 each = ((count + unit - 1) / unit + gridDim.x - 1) / gridDim.x * u64(unit);
    first = u32(min(blockIdx.x * each, u64(count)));
    end = u32(min(first + each, u64(count)));
  }
};

// A warp takes WARP_ROWS rows that follow each other, and then those a tile further. A thread's are 32 apart.
struct Rows {
  u32 first, end;

  INLINED explicit Rows(Stretch stretch)
      : first(stretch.first + threadIdx.x / LANES * WARP_ROWS + lane()), end(stretch.end) {}

  INLINED bool are_left() const { return first - lane() < end; }
  INLINED void advance() { first += GROUP_TILE; }
  INLINED u32 operator[](unsigned item) const { return first + item * LANES; }
  INLINED bool has(unsigned item) const { return i32(item * LANES) < i32(end - first); }

  // The columns are read one after another, so the next tile is asked for now, and comes from the second cache.
  template <class Stored, class T> INLINED void load(const void *column, Items<T> &to) const {
    const Stored *from = static_cast<const Stored *>(column) + first;
    EACH_ITEM (item)
      to[item] = has(item) ? from[item * LANES] : 0;
#if PTX_ARCHITECTURE
    const u32 ahead = GROUP_TILE + lane() * (GROUP_ITEMS - 1);
    if (first + ahead + GROUP_ITEMS <= end)
      for (unsigned byte = 0; byte < GROUP_ITEMS * sizeof(Stored); byte += 32)
        asm volatile("prefetch.global.L2 [%0];" ::"l"(reinterpret_cast<const char *>(from + ahead) + byte));
#endif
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

  // A bit for each item.
  INLINED unsigned wanted(const group_job &job) const {
    unsigned bits = 0;
    if (!job.where.type) {
      const i32 left = i32(end - first);
      return left > 0 ? (1U << min((u32(left) + LANES - 1) / LANES, u32(GROUP_ITEMS))) - 1 : 0;
    }
    Items<u32> flags;
    load<u8>(job.where.address, flags);
    EACH_ITEM (item)
      bits |= flags[item] ? 1U << item : 0;
    return bits;
  }

  // As exact_key, or with `canonical` as sort_key. The commonest types have code of their own.
  template <class T> INLINED void load_keys(series column, bool canonical, bool descending, Items<T> &keys) const {
    load(column, keys);
    const gpuprim_type type = column.type, floating = sizeof(T) == 8 ? GPUPRIM_F64 : GPUPRIM_F32;
    const auto convert = [&](format format) {
      EACH_ITEM (item)
        keys[item] = T(exact_key(format, canonical ? ::canonical(format, keys[item]) : keys[item], descending));
    };
    if (type >= GPUPRIM_I8 && type <= GPUPRIM_U64) {
      const T sign = T(1) << (8 * column.size - 1);
      const T flip = (type <= GPUPRIM_I64 ? sign : 0) ^ (descending ? 2 * sign - 1 : 0);
      EACH_ITEM (item)
        keys[item] ^= flip;
    } else if (type == floating) {
      convert(format_of(floating));
    } else {
      convert(format_of(type));
    }
  }
};

INLINED u64 warp_max(u64 own) {
  for (unsigned distance = 1; distance < LANES; distance *= 2)
    own = max(own, __shfl_xor_sync(ALL_LANES, own, distance));
  return own;
}

// The sum over this lane and those before it.
INLINED u32 warp_running_sum(u32 own) {
  for (unsigned distance = 1; distance < LANES; distance *= 2) {
    const u32 other = __shfl_up_sync(ALL_LANES, own, distance);
    own += lane() >= distance ? other : 0;
  }
  return own;
}

// This and the next two are for all threads of a block. It gives the sum over the threads before this one.
inline __device__ u32 block_sum_before(u32 own, u32 &total) {
  static_assert(GROUP_THREADS == LANES * LANES);
  __shared__ u32 of_warps[LANES];
  const u32 in_warp = warp_running_sum(own);
  __syncthreads();
  if (lane() == LANES - 1)
    of_warps[threadIdx.x / LANES] = in_warp;
  __syncthreads();
  const u32 through = warp_running_sum(of_warps[lane()]);
  total = __shfl_sync(ALL_LANES, through, LANES - 1);
  return __shfl_sync(ALL_LANES, through - of_warps[lane()], threadIdx.x / LANES) + in_warp - own;
}

// Numbers the marked ones of `count` things, in two kernels. The first counts those of each block.
template <class Marked> INLINED void count_marked(State &state, u32 count, Marked marked) {
  const Stretch stretch(count, GROUP_THREADS);
  u32 own = 0, total = 0;
#pragma unroll 4
  for (u32 i = stretch.first + threadIdx.x; i < stretch.end; i += GROUP_THREADS)
    own += marked(i);
  if (stretch.first < stretch.end)
    block_sum_before(own, total);
  if (!threadIdx.x)
    state.block_counts[blockIdx.x] = total;
}

// The second calls take(i, whether it is marked, how many before it are). It returns the number of all, in block 0.
template <class Marked, class Take> INLINED u32 number_marked(const State &state, u32 count, Marked marked, Take take) {
  const Stretch stretch(count, GROUP_THREADS);
  if (blockIdx.x && stretch.first == stretch.end)
    return 0;
  const u32 of_block = threadIdx.x < gridDim.x ? state.block_counts[threadIdx.x] : 0;
  u32 earlier, all = 0;
  block_sum_before(threadIdx.x < blockIdx.x ? of_block : 0, earlier);
  if (!blockIdx.x)
    block_sum_before(of_block, all);
  for (u32 first = stretch.first, total; first < stretch.end; first += GROUP_THREADS, earlier += total) {
    const u32 i = first + threadIdx.x;
    const bool is_marked = i < stretch.end && marked(i);
    const u32 before = earlier + block_sum_before(is_marked, total);
    if (i < stretch.end)
      take(i, is_marked, before);
  }
  return all;
}

} // namespace

#endif
