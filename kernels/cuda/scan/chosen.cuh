// Scans by an operator that is chosen at run time, for the kernels that are built ahead and take any.
//
// Values are plain words, and a thread holds one long vector of them. So the pieces of pairwise.cuh and board.cuh are
// there once for all operators, and one branch on the operator serves a whole vector.
#ifndef GPUPRIM_KERNELS_CUDA_SCAN_CHOSEN_CUH
#define GPUPRIM_KERNELS_CUDA_SCAN_CHOSEN_CUH

#include "kernels/cuda/scan/method.h"
#include "kernels/cuda/scan/plain.cuh"

namespace gpuprim {

// Any value, in its first bytes.
template <int BYTES> struct Untyped {
  unsigned words[BYTES / 4];

  template <class T> __device__ T as() const { return low_bits<T>(*this); }
  template <class T> __device__ Untyped with(T x) const {
    static_assert(sizeof x <= BYTES);
    Untyped changed = *this;
    memcpy(&changed, &x, sizeof x);
    return changed;
  }
};

template <int BYTES> constexpr bool is_chosen<Untyped<BYTES>> = true;

// An operator on values that are held as T.
template <class Typed, class Value, class T> struct Method {
  using Op = Typed;
  static __device__ typename Op::T typed(T x) { return x.template as<typename Op::T>(); }
  static __device__ T combine(T a, T b) { return b.with(Op::combine(typed(a), typed(b))); }
  static __device__ T result(T x) { return x.with(Op::result(typed(x))); }
  static __device__ T lift_alone(T x) { return x.with(Op::lift(x.template as<Value>(), 1)); }

  // From an input, which its decay follows.
  static __device__ T lift(T x) {
    Value item[1 + Op::recurs];
    memcpy(item, &x, sizeof item);
    return x.with(Op::lift(item[0], item[Op::recurs]));
  }
};

// The operator that the block's scan_method names, which is one from FIRST to LAST.
template <int FIRST, int LAST, int BYTES> struct Chosen {
  template <class> struct Of {
    using T = Untyped<BYTES>;
    static constexpr bool shows_order = true, commutes = false, has_identity = false, recurs = false, is_quick = false;
    static __device__ T identity() { return {}; } // holds a place, and reaches no output
    static __device__ T lift(T x, int /* decay */) { return x; }

    // Calls visit(its Method).
    template <class Visit> static __forceinline__ __device__ void choose(Visit visit) {
      switch (of_block<scan_method>()) {
#define METHOD_CASE(Op, Type)                                                                                          \
  case METHOD_##Op##_##Type:                                                                                           \
    if constexpr (FIRST <= METHOD_##Op##_##Type && METHOD_##Op##_##Type <= LAST)                                       \
      visit(Method<Op<Type>, Type::Value, T>());                                                                       \
    break;
        SCAN_METHODS(METHOD_CASE)
#undef METHOD_CASE
      default:
        break;
      }
    }

    static __device__ __noinline__ T combine(T a, T b) {
      choose([&](auto method) { b = method.combine(a, b); });
      return b;
    }
  };
};

// Any number of lines, with COUNT neighbouring slots for each thread.
template <bool SEGMENTED> struct AnyLines : Plain {
  static constexpr bool lines = true, staged = true, segmented = SEGMENTED;
};

template <class Operator, int COUNT, bool SEGMENTED>
struct ChosenScan : Scan<U32, U32, Operator::template Of, AnyLines<SEGMENTED>> {
  static constexpr int N = COUNT, ROWS = 1;
};

template <class S, int WARPS> struct Meeting { typename S::Node warp_totals[WARPS], tile_siblings[WARPS][32]; };

// For all threads: scans the parts of a tile, and gives them all their siblings. With `last_only` that is done only for
// a line's last tile. Returns whether it was.
template <class S, int WARPS>
__device__ bool scan_tile(const scan_task &task, Part<S> &part, Meeting<S, WARPS> &meeting, bool last_only = false) {
  const Speaker<S> speaker = {task, warp_index()};
  auto &sibling = meeting.tile_siblings[speaker.warp][lane_index()];
  const auto total = join_warps<S, WARPS>(part, part.scan(task.job.exclusive), meeting.warp_totals);
  speaker.speak(part.tile, [&](const Board<S> &board) {
    board.publish(total);
    sibling = board.gather(total, last_only);
  });
  if (last_only && part.tile.index + 1 < task.layout.line_tiles)
    return false;
  __syncthreads();
  part.template prepend_siblings<true>(part.tile.index, sibling);
  return true;
}

} // namespace gpuprim

#endif
