// What a kernel and its evaluator say to each other. A kernel is written once, as
//
//   template <class E> __device__ void body(const Task &task, E &evaluator)
//
// and E is Interpreter<RUNS> (interpreter.cuh) where it is built ahead, or Compiled<RUNS> (compiled.cuh) under NVRTC.
// The kernel decides which elements a thread takes and does all that involves other threads. The evaluator has:
//
//   E::RUNS, E::N      a thread takes N = RUNS * RUN elements at a time
//   E::is_compiled
//   head               the job_head, for extent_of
//   own_memory         the kernel's dynamic shared memory, aligned to 16 bytes
//   run(part, tile, visitor)
//
// `run` loads the tile's inputs, all at once, computes, and stores. It has no barrier, and every thread that calls it
// makes the same calls of the visitor in the same order, whatever its tile, so those may have barriers and shuffles:
//
//   visitor.give(fold, values)  the source of a reduce, scan, keep, select or count. A keep comes before the last two.
//                               In PART_WHOLE, the visitor replaces that of a reduce or scan by each element's result.
//                               It may spoil any other.
//   visitor.take(fold, values)  in other parts: the visitor fills in the result of a reduce or scan.
//
// Values have their type's value type, and a result must fit the fold's type. Those of elements that the tile lacks are
// anything. Each mention of `run` is a copy of the whole interpreter, so a kernel has one, in a loop.
#ifndef GPUPRIM_KERNELS_CUDA_EXPRESSION_TILE_CUH
#define GPUPRIM_KERNELS_CUDA_EXPRESSION_TILE_CUH

#ifndef __CUDACC_RTC__
#include "kernels/cuda/device/arithmetic.cuh"
#include "kernels/cuda/expression/job.h"

#include <gpuprim/steps.h>
#endif

#define INLINED __forceinline__ __device__
#define UNROLLED_FOR(k, count) _Pragma("unroll") for (int k = 0; k < (count); k++)

namespace gpuprim::fused {

// A thread's elements. Value RUN * r + k is element k of run r, which exists if k < count[r]. It is `k * step` places
// further along the line than the run's first, or if `across`, at the same place so many lines further.
//
// A run is one access where its elements are neighbours in memory and aligned. An element at place 0 makes the line
// stores of its line, so a tile for PART_LINES is best `across`, with places of 0, even if the lines are empty.
template <int RUNS> struct Tile {
  u64 line[RUNS], place[RUNS];
  int count[RUNS]; // 0 to RUN
  unsigned step = 1;
  bool across = false;
  u64 spacings = 0; // of the first operands. A compiled kernel that sets a constant gets loads with no branch.
};

// How many elements a run has that starts at `first`, if the indices stop before `end`.
INLINED int run_count(u64 first, u64 end) { return first >= end ? 0 : end - first < RUN ? int(end - first) : RUN; }

// Likewise, if `left` are there from its first on. It is no signed clamp: for Hopper, ptxas 13.0 makes that one
// instruction, whose flag it wrongly takes for a later comparison with RUN.
INLINED int run_count(int left) { return left > 0 ? int(min(unsigned(left), unsigned(RUN))) : 0; }

// N values of one value type, as they would lie in memory. Indices must be known when it is compiled.
template <int N> struct Words {
  u32 word[2 * N];

  template <class V> INLINED V get(int k) const {
    if constexpr (sizeof(V) == 4)
      return low_bits<V>(word[k]);
    else
      return low_bits<V>(u64(word[2 * k + 1]) << 32 | word[2 * k]);
  }

  template <class V> INLINED void set(int k, V value) {
    if constexpr (sizeof(V) == 4) {
      word[k] = low_bits<u32>(value);
    } else {
      const u64 bits = low_bits<u64>(value);
      word[2 * k] = u32(bits), word[2 * k + 1] = u32(bits >> 32);
    }
  }
};

// The instruction that a visitor is called for. Both have the same members, so a visitor takes either as a template.
struct Fold {
  static constexpr bool is_known = false;
  int code;  // a gpuprim_step_kind
  int type;  // its gpuprim_type: that of the output for a select or a count
  int from;  // the value type of its source
  int op;    // a gpuprim_op
  int place; // a reduction's number, or an output's among the operands
  bool exclusive;
};

template <int CODE, int TYPE, int FROM, int OP, int PLACE, bool EXCLUSIVE> struct KnownFold {
  static constexpr bool is_known = true, exclusive = EXCLUSIVE;
  static constexpr int code = CODE, type = TYPE, from = FROM, op = OP, place = PLACE;
};

// A visitor may derive from it, for the calls that it never gets.
struct NoFolds {
  template <class F, int N> INLINED void give(F, Words<N> &) {}
  template <class F, int N> INLINED void take(F, Words<N> &) {}
};

struct Extent {
  u64 lines, line_length;
};

// Reads the length, if there is one. A client may change that meanwhile, so threads that must agree ask only once.
INLINED Extent extent_of(const job_head &head) {
  if (!head.length)
    return {head.lines, head.line_length};
  i64 length = 0;
  switch (head.length_type) {
#define READ_LENGTH(E, T, Stored, ...)                                                                                 \
  case GPUPRIM_##E:                                                                                                    \
    length = i64(load_##T(*static_cast<const Stored *>(head.length)));                                                 \
    break;
    INTEGER_TYPES(READ_LENGTH, )
#undef READ_LENGTH
  }
  const u64 wanted = length < 0 && head.length_type != GPUPRIM_U64 ? 0 : u64(length);
  const u64 cut = head.length_unit * (wanted < head.full_length ? wanted : head.full_length);
  return head.length_cuts_lines ? Extent{cut, head.line_length} : Extent{head.lines, cut};
}

INLINED u64 quotient(u64 index, const divisor &by) { return (__umul64hi(index, by.magic) + index) >> by.shift; }

} // namespace gpuprim::fused

// A kernel for evaluator_launch. The last argument is the evaluator's class.
#define EXPRESSION_KERNEL(name, threads, least_blocks, Task, body, ...)                                                \
  extern "C" __global__ __launch_bounds__(threads, least_blocks) void name(                                            \
      const __grid_constant__ Task task, const __grid_constant__ __VA_ARGS__::Job job) {                               \
    extern __shared__ __align__(16) char dynamic_memory[];                                                             \
    gpuprim::await_earlier_kernel();                                                                                   \
    __VA_ARGS__ evaluator(job, dynamic_memory);                                                                        \
    body(task, evaluator);                                                                                             \
  }

#endif
