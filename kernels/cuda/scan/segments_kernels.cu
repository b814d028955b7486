// A client can change keys and offsets at any time, so an offset is checked wherever it is read.
#include "kernels/arithmetic/elements.h"
#include "kernels/cuda/scan/fold.cuh"
#include "kernels/cuda/scan/segments_job.h"

namespace gpuprim {
namespace {

template <class Visit> __device__ void each_index(u64 count, unsigned threads_each, Visit visit) {
  const u64 step = u64(gridDim.x) * SEGMENT_THREADS / threads_each;
  for (u64 i = (u64(blockIdx.x) * SEGMENT_THREADS + threadIdx.x) / threads_each; i < count; i += step)
    visit(i);
}

template <class Key> __device__ bool differ(const marking &job, Key a, Key b) {
  const Key one = a & Key(job.magnitude), other = b & Key(job.magnitude);
  return a != b && (one | other) && min(one, other) <= Key(job.infinity);
}

// In step k a warp compares 32 neighbouring keys with those before them, and lane k keeps the votes.
template <class Key> __device__ void mark_keys(const marking &job) {
  scan_layout layout = job.layout;
  layout.length = job.length ? *job.length : layout.length;
  const u64 count = job.length ? layout.length : job.count,
            runs = job.length ? (count + RUN_SLOTS - 1) / RUN_SLOTS : job.runs;
  const long long direction = job.reverse ? -1 : 1, step = direction * layout.inner;
  const Key *origin = static_cast<const Key *>(job.marks) + (job.reverse ? count - 1 : 0);
  each_index(runs, 32, [&](u64 run) {
    const auto tile = Tile<true, true>::at(layout, unsigned(run * RUN_SLOTS >> layout.tile_bits));
    const unsigned first = unsigned(run * RUN_SLOTS) & ((1U << layout.tile_bits) - 1);
    // Returns NULL for padding.
    const auto find = [&](unsigned slot) -> const Key * {
      const unsigned own = slot >> tile.span_bits, place = slot & tile.place_mask();
      const int group = own >> layout.column_bits, column = own - (group << layout.column_bits);
      const bool exists = group < tile.groups && column < tile.columns && int(place) < tile.places;
      const u64 offset = tile.first + (group * layout.length + place) * layout.inner + column;
      return exists ? origin + direction * static_cast<long long>(offset) : nullptr;
    };
    const auto opens_line = [&](unsigned slot) { return !(tile.index | (slot & tile.place_mask())); };
    unsigned word = 0;
    const auto vote = [&](unsigned k, bool is_head) {
      const unsigned votes = __ballot_sync(ALL_LANES, is_head);
      word = lane_index() == k ? votes : word;
    };
    if (tile.place_mask() >= RUN_SLOTS - 1 && find(first + RUN_SLOTS - 1)) { // one line fills the run
      const Key *mine = find(first + lane_index());
      Key keys[32], before = lane_index() || opens_line(first) ? *mine : mine[-step];
#pragma unroll
      for (int k = 0; k < 32; k++, mine += 32 * step)
        keys[k] = *mine;
#pragma unroll
      for (int k = 0; k < 32; k++) {
        const Key rotated = from_lane(keys[k], lane_index() - 1);
        vote(k, differ(job, lane_index() ? rotated : before, keys[k]));
        before = rotated;
      }
    } else {
#pragma unroll 4
      for (unsigned k = 0; k < 32; k++) {
        const unsigned slot = first + 32 * k + lane_index();
        const Key *key = find(slot);
        vote(k, key && !opens_line(slot) && differ(job, key[-step], *key));
      }
    }
    job.heads[run * 32 + lane_index()] = word * job.repeat;
  });
}

template <class Visit> __device__ void with_element(unsigned size, const void *array, u64 index, Visit visit) {
  void *memory = const_cast<void *>(array);
  if (size == 1)
    visit(static_cast<volatile unsigned char *>(memory)[index]);
  else if (size == 2)
    visit(static_cast<volatile unsigned short *>(memory)[index]);
  else if (size == 4)
    visit(static_cast<volatile unsigned *>(memory)[index]);
  else
    visit(static_cast<volatile u64 *>(memory)[index]);
}

__device__ u64 load_bits(unsigned size, const void *array, u64 index) {
  u64 bits;
  with_element(size, array, index, [&](auto &element) { bits = element; });
  return bits;
}

__device__ bool is_negative(const marking &job, u64 bits) { return job.is_signed && bits >> (8 * job.size - 1); }

// Returns whether the segment is in order. If it is not, the request fails.
__device__ bool read_segment(const marking &job, u64 segment, u64 &start, u64 &end) {
  start = load_bits(job.size, job.marks, segment);
  end = load_bits(job.size, job.marks, min(segment + 1, u64(job.count - 1)));
  const bool in_order = !is_negative(job, end) && start <= end && end <= job.layout.length && (segment || !start) &&
                        (segment + 2 < job.count || end == job.layout.length);
  if (!in_order)
    *job.failure = SCAN_BAD_OFFSETS;
  return in_order;
}

__device__ u64 empty_output(const collection &job, u64 line) {
  const u64 bits = job.inits ? load_bits(job.empty_size, job.inits, job.shares_init ? 0 : line) : job.empty;
  return convert_bits(job.empty_type, job.type, bits);
}

} // namespace
} // namespace gpuprim

using namespace gpuprim;

#define MARK_KEYS(Type)                                                                                                \
  extern "C" __global__ __launch_bounds__(SEGMENT_THREADS) void mark_keys_##Type(                                      \
      const __grid_constant__ marking job) {                                                                           \
    mark_keys<Type::Stored>(job);                                                                                      \
  }
MARK_KEYS(U8)
MARK_KEYS(U16)
MARK_KEYS(U32)
MARK_KEYS(U64)

extern "C" __global__ __launch_bounds__(SEGMENT_THREADS) void mark_offsets(const __grid_constant__ marking job) {
  each_index(job.count - 1, 1, [&](u64 segment) {
    u64 start, end;
    if (!read_segment(job, segment, start, end) || start == end)
      return;
    const u64 place = job.reverse ? job.layout.length - end : start;
    atomicOr(job.heads + place / 32, job.repeat << place % 32);
  });
}

// The results never fall, even if the offsets do. So every segment belongs to a tile, and is checked.
extern "C" __global__ __launch_bounds__(SEGMENT_THREADS) void find_firsts(const __grid_constant__ fold_job job) {
  const fold_offsets &offsets = job.offsets;
  const u64 tiles = job.count / offsets.tile + 1;
  each_index(tiles + 1, 1, [&](u64 tile) {
    unsigned low = tile == tiles ? offsets.segments - 1 : 0, high = tile ? offsets.segments - 1 : 0;
    while (low < high) {
      const unsigned middle = high - (high - low) / 2;
      offset_at(offsets, middle) <= tile *offsets.tile ? low = middle : high = middle - 1;
    }
    offsets.firsts[tile] = low;
    if (!tile && offsets.has_empty)
      *offsets.has_empty = false;
  });
}

extern "C" __global__ __launch_bounds__(SEGMENT_THREADS) void read_length(const __grid_constant__ marking job) {
  each_index(1, 1, [&](u64) {
    const u64 bits = load_bits(job.size, job.marks, 0);
    *job.length = is_negative(job, bits) ? 0 : min(bits, job.layout.length);
    if (job.needs_elements && !*job.length)
      *job.failure = SCAN_NO_EXTREME;
  });
}

extern "C" __global__ __launch_bounds__(SEGMENT_THREADS) void collect(const __grid_constant__ collection job) {
  const marking &offsets = job.offsets;
  const u64 segments = offsets.marks ? offsets.count - 1 : 1;
  each_index(job.count, 1, [&](u64 i) {
    const u64 row = i / job.inner, column = i % job.inner, group = row / segments;
    u64 start = 0, end = 0;
    if (offsets.marks && !read_segment(offsets, row % segments, start, end))
      return;
    if (offsets.marks && offsets.needs_elements && start == end && !group && !column && !*offsets.failure)
      *offsets.failure = SCAN_NO_EXTREME;
    const u64 last = (group * offsets.layout.length + (offsets.reverse ? start : end - 1)) * job.inner + column;
    const u64 bits =
        start >= end ? empty_output(job, group * job.inner + column) : load_bits(job.size, job.scanned, last);
    with_element(job.size, job.out, i, [&](auto &element) { element = bits; });
  });
}

const void *const mark_keys_kernels[] = {
    reinterpret_cast<const void *>(mark_keys_U8), reinterpret_cast<const void *>(mark_keys_U16),
    reinterpret_cast<const void *>(mark_keys_U32), reinterpret_cast<const void *>(mark_keys_U64)};
const void *const mark_offsets_kernel = reinterpret_cast<const void *>(mark_offsets);
const void *const read_length_kernel = reinterpret_cast<const void *>(read_length);
const void *const find_firsts_kernel = reinterpret_cast<const void *>(find_firsts);
const void *const collect_kernel = reinterpret_cast<const void *>(collect);
