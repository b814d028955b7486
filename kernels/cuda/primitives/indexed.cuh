// What a gather and a scatter share. Both walk over the indices' three axes in row-major order. Each element has a
// place in the `plain` array, and its index names one in the `table`. Where an index serves a stretch of neighbouring
// elements in both, those move as one element of up to 16 bytes.
#ifndef GPUPRIM_KERNELS_CUDA_PRIMITIVES_INDEXED_CUH
#define GPUPRIM_KERNELS_CUDA_PRIMITIVES_INDEXED_CUH

#include "kernels/cuda/device/ptx.cuh"
#include "kernels/cuda/primitives/kernel.cuh"

#define EACH_JUMP(k) _Pragma("unroll") for (unsigned k = 0; k < JUMPS; k++)

constexpr unsigned JUMPS = 4, JUMP_TILE = PRIMITIVE_THREADS * JUMPS; // a thread has so many in flight

struct Strides {
  int64_t of[3];
};

struct Indexed {
  void *table, *plain;
  const void *indices;
  format index_format;
  unsigned size;          // of an element
  uint64_t count, extent; // of the walk; and of the table along the middle axis
  const uint64_t *length; // NULL, or cuts the middle axis
  uint64_t *failure;
  divisor by_along, by_inner;
  Strides in_table, in_plain, in_indices;
  Strides in_claims; // of a scatter: numbers the places that indices compete for
  divisor by_parts;  // of a long row
};

namespace {

struct alignas(16) Wide {
  uint64_t halves[2];
};

// Calls body(an element of that size).
template <class Body> __forceinline__ __device__ void with_element(unsigned size, Body body) {
  size == 4    ? body(uint32_t())
  : size == 16 ? body(Wide())
  : size == 8  ? body(uint64_t())
  : size == 1  ? body(uint8_t())
               : body(uint16_t());
}

inline __device__ int64_t divided(int64_t x, const divisor &by) { return (__umul64hi(x, by.magic) + x) >> by.shift; }
inline __device__ int divided(int x, const divisor &by) {
  return (__umulhi(x, unsigned(by.magic >> 32) + 1) + x) >> by.shift;
}

// Where a walk ends, and each of its lines.
struct Ends {
  uint64_t count, along;

  __device__ explicit Ends(const Indexed &the) : count(the.count), along(the.by_along.extent) {
    if (!the.length)
      return;
    const bool has_one_outer = count == along * the.by_inner.extent;
    along = min(*the.length, along);
    count = has_one_outer ? along * the.by_inner.extent : count;
  }

  __device__ uint64_t tiles() const { return (count + JUMP_TILE - 1) / JUMP_TILE; }
};

// A thread's elements of a tile. An Offset holds any of the walk's numbers and offsets.
template <class Offset> struct Jumps {
  Offset first, along[JUMPS], table[JUMPS], plain[JUMPS], claim[JUMPS];
  bool exists[JUMPS], is_good[JUMPS];

  __forceinline__ __device__ Jumps(const Indexed &the, uint64_t tile, Ends ends)
      : first(Offset(tile * JUMP_TILE + threadIdx.x)) {
    Offset in_indices[JUMPS];
    EACH_JUMP(k) {
      exists[k] = tile * JUMP_TILE + threadIdx.x + k * PRIMITIVE_THREADS < ends.count;
      const Offset number = exists[k] ? number_of(k) : 0, row = divided(number, the.by_inner);
      const Offset inner = number - row * Offset(the.by_inner.extent), outer = divided(row, the.by_along);
      const auto line_in = [&](const Strides &strides) {
        return outer * Offset(strides.of[0]) + inner * Offset(strides.of[2]);
      };
      along[k] = row - outer * Offset(the.by_along.extent);
      exists[k] &= along[k] < Offset(ends.along);
      in_indices[k] = line_in(the.in_indices) + along[k] * Offset(the.in_indices.of[1]);
      plain[k] = line_in(the.in_plain) + along[k] * Offset(the.in_plain.of[1]);
      table[k] = line_in(the.in_table), claim[k] = line_in(the.in_claims);
    }
    uint64_t bits[JUMPS];
    with_size(the.index_format.size, [&](unsigned known) {
      EACH_JUMP(k)
      bits[k] = load_bits(static_cast<const char *>(the.indices) + int64_t(in_indices[k]) * known, known, 0);
    });
    EACH_JUMP(k) {
      const uint64_t place = place_of(the.index_format, bits[k], the.extent);
      is_good[k] = exists[k] && place < the.extent;
      table[k] += Offset(is_good[k] ? place : 0) * Offset(the.in_table.of[1]);
      claim[k] += Offset(is_good[k] ? place : 0) * Offset(the.in_claims.of[1]);
    }
  }

  // In the walk, if it exists.
  __forceinline__ __device__ Offset number_of(unsigned k) const { return first + Offset(k * PRIMITIVE_THREADS); }

  __forceinline__ __device__ bool has_bad() const {
    bool has = false;
    EACH_JUMP(k)
    has |= exists[k] && !is_good[k];
    return has;
  }
};

// For the whole block. A bad index fails the request.
inline __device__ void report_bad(const Indexed &the, bool has_bad) {
  if (__syncthreads_or(has_bad) && !threadIdx.x)
    *the.failure = PRIMITIVE_BAD_INDEX;
}

// Calls body(jumps) for the block's tiles, in all its threads.
template <class Offset, class Body>
__forceinline__ __device__ void each_jump(const Indexed &the, bool backwards, Body body) {
  const Ends ends(the);
  bool has_bad = false;
#pragma unroll 1
  for (uint64_t tile = blockIdx.x; tile < ends.tiles(); tile += gridDim.x) {
    Jumps<Offset> jumps(the, backwards ? ends.tiles() - 1 - tile : tile, ends);
    has_bad |= jumps.has_bad();
    body(jumps);
  }
  report_bad(the, has_bad);
}

// Defines the kernel `name` for both types of offset, and a pair of them for `launch`.
#define INDEXED_KERNEL(name, Task)                                                                                     \
  template <class Offset> static __forceinline__ __device__ void name##_with(const Task &task);                        \
  extern "C" __global__ __launch_bounds__(PRIMITIVE_THREADS) void primitive_##name(                                    \
      const __grid_constant__ Task task) {                                                                             \
    gpuprim::await_earlier_kernel();                                                                                   \
    name##_with<int>(task);                                                                                            \
  }                                                                                                                    \
  extern "C" __global__ __launch_bounds__(PRIMITIVE_THREADS) void primitive_far_##name(                                \
      const __grid_constant__ Task task) {                                                                             \
    gpuprim::await_earlier_kernel();                                                                                   \
    name##_with<int64_t>(task);                                                                                        \
  }                                                                                                                    \
  static const void *const name##_kernels[] = {reinterpret_cast<const void *>(primitive_##name),                       \
                                               reinterpret_cast<const void *>(primitive_far_##name)};                  \
  template <class Offset> static __forceinline__ __device__ void name##_with(const Task &task)

// The host's side of a walk.
struct Walk {
  Indexed indexed;
  uint64_t shape[3], table_bytes;
  bool is_far = false; // an int cannot hold its offsets

  Walk(const Steps *steps, const Job &job, role table, role plain)
      : indexed{steps_column(steps, table).address,
                steps_column(steps, plain).address,
                job.side.address,
                job.side.format,
                job.in.format.size,
                0,
                0,
                job.lengths,
                job.failure,
                {},
                {},
                {},
                {},
                {},
                {},
                {}} {
    table_bytes = (take(steps, table, indexed.in_table) + 1) * indexed.size;
    indexed.extent = shape[1];
    take(steps, plain, indexed.in_plain);
    take(steps, ROLE_SIDE, indexed.in_indices);
    while (can_widen()) {
      indexed.size *= 2, shape[2] /= 2;
      for (int axis = 0; axis < 2; axis++)
        indexed.in_table.of[axis] /= 2, indexed.in_plain.of[axis] /= 2;
    }
  }

  uint64_t count() const { return shape[0] * shape[1] * shape[2]; }

  // `task` starts with an Indexed, which this sets. The kernel starts with await_earlier_kernel.
  void launch_blocks(Steps *steps, const void *kernel, Indexed &task, uint64_t blocks) const {
    task = indexed;
    task.count = count(), task.by_along = steps_divisor(shape[1]), task.by_inner = steps_divisor(shape[2]);
    steps_launch_overlapping(steps, kernel, blocks, PRIMITIVE_THREADS, 0, &task);
  }

  // A block for each tile. One that `may_end_at_once` has few, as one with a length.
  void launch(Steps *steps, const void *const kernels[2], Indexed &task, bool may_end_at_once = false) const {
    launch_blocks(steps, kernels[is_far], task,
                  blocks_for(divide_up(count(), JUMP_TILE), may_end_at_once || indexed.length));
  }

private:
  // Returns how far the array reaches.
  uint64_t take(const Steps *steps, role which, Strides &strides) {
    layout axes;
    steps_axes(steps, which, &axes);
    uint64_t reach = 0;
    for (int axis = 0; axis < 3; axis++) {
      shape[axis] = axes.shape[axis];
      strides.of[axis] = shape[axis] > 1 ? axes.strides[axis] : 0;
      reach += stride_size(strides.of[axis]) * (shape[axis] - 1);
    }
    is_far |= reach > INT32_MAX || count() > INT32_MAX;
    return reach;
  }

  bool can_widen() const {
    const int64_t *table = indexed.in_table.of, *plain = indexed.in_plain.of;
    const uint64_t addresses = (uintptr_t(indexed.table) | uintptr_t(indexed.plain)) / indexed.size;
    return indexed.size < sizeof(Wide) && !indexed.in_indices.of[2] && table[2] == 1 && plain[2] == 1 &&
           !((addresses | shape[2] | table[0] | table[1] | plain[0] | plain[1]) & 1);
  }
};

} // namespace

#endif
