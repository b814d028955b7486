// The operators of reductions, as types where they are known and as values where they are not. Totals are kept as
// words of 64 bits, whose low end holds the value.
#ifndef GPUPRIM_KERNELS_CUDA_EXPRESSION_FOLD_OPERATORS_CUH
#define GPUPRIM_KERNELS_CUDA_EXPRESSION_FOLD_OPERATORS_CUH

#ifndef __CUDACC_RTC__
#include "kernels/cuda/expression/fold/task.h"
#include "kernels/cuda/expression/tile.cuh"
#endif

namespace gpuprim::fused {

template <class T> INLINED u64 word_of(T x) {
  if constexpr (sizeof x == 4)
    return low_bits<u32>(x);
  else
    return low_bits<u64>(x);
}

template <int NUMBER> struct NumberedOperator;
#define NUMBERED_OPERATOR(op, type)                                                                                    \
  template <> struct NumberedOperator<FOLD_##op##_##type> : op<type> {};
FOLD_OPERATORS(NUMBERED_OPERATOR)
#undef NUMBERED_OPERATOR

template <class Visit> INLINED void with_operator(unsigned number, Visit visit) {
  switch (number) {
#define OPERATOR_CASE(op, type)                                                                                        \
  case FOLD_##op##_##type:                                                                                             \
    return visit(op<type>());
    FOLD_OPERATORS(OPERATOR_CASE)
#undef OPERATOR_CASE
  }
}

#ifndef __CUDACC_RTC__

// For what happens once in a line, so that the interpreter holds that code once.
struct AnyOperator {
  using T = u64;
  unsigned number;
  bool shows_order = number == FOLD_SUM_F32 || number == FOLD_SUM_F64;

  INLINED u64 identity() const { return identity(number); }
  INLINED u64 combine(u64 a, u64 b) const { return combine(number, a, b); }

private:
  static __device__ __noinline__ u64 identity(unsigned number) {
    u64 word = 0;
    with_operator(number, [&](auto op) { word = word_of(op.identity()); });
    return word;
  }

  static __device__ __noinline__ u64 combine(unsigned number, u64 a, u64 b) {
    with_operator(number, [&](auto op) {
      using V = typename decltype(op)::T;
      a = word_of(op.combine(low_bits<V>(a), low_bits<V>(b)));
    });
    return a;
  }
};

// An expression's reductions. `each` calls visit(number, operator) for those of a round, and `with` gives the operator
// of one as a type.
struct AnyReductions {
  static constexpr int MOST = FOLD_REDUCTIONS, STACK_WORDS = FOLD_STACK_WORDS;
  static constexpr bool SHALLOW = false;
  const fold_task &task;
  const fold_program &program = task.program;

  INLINED unsigned parts() const { return program.parts; }
  INLINED unsigned lane_bits() const { return task.layout.lane_bits; }
  INLINED bool transposes() const { return task.layout.transposes; }
  INLINED unsigned levels() const { return program.levels; }
  INLINED u64 spacings() const { return 0; }

  template <class Visit> INLINED void each(unsigned round, Visit visit) const {
#pragma unroll 1
    for (unsigned r = 0; r < program.count; r++)
      if (u8(program.rounds >> 8 * r) == round)
        visit(r, AnyOperator{u8(program.operators >> 8 * r)});
  }

  template <class Visit> INLINED void with(Fold fold, Visit visit) const {
    with_operator(u8(program.operators >> 8 * fold.place), visit);
  }

  INLINED AnyOperator operator_of(Fold fold) const { return {u8(program.operators >> 8 * fold.place)}; }
};

#endif

// fold.c writes the constants.
template <class Known> struct KnownReductions {
  static constexpr u64 OPERATORS = Known::OPERATORS, ROUNDS = Known::ROUNDS;
  static constexpr bool SHALLOW = Known::SHALLOW;
  static constexpr int COUNT = Known::COUNT, MOST = COUNT ? COUNT : 1;
  static constexpr int LEVELS = SHALLOW ? FOLD_SHALLOW_LEVELS : FOLD_LEVELS(MOST), STACK_WORDS = MOST * LEVELS;
  static constexpr unsigned PART_BITS = Known::PART_BITS, LANE_BITS = Known::LANE_BITS;
  const fold_task &task;

  INLINED unsigned parts() const { return PART_BITS; }
  INLINED unsigned lane_bits() const { return LANE_BITS; }
  INLINED bool transposes() const { return Known::TRANSPOSES; }
  INLINED unsigned levels() const { return LEVELS; }
  INLINED u64 spacings() const { return Known::SPACINGS; }

  template <int R = 0, class Visit> INLINED void each(unsigned round, Visit visit) const {
    if (u8(ROUNDS >> 8 * R) == round)
      visit(R, NumberedOperator<u8(OPERATORS >> 8 * R)>());
    if constexpr (R + 1 < COUNT)
      each<R + 1>(round, visit);
  }

  template <class F> INLINED NumberedOperator<u8(OPERATORS >> 8 * F::place)> operator_of(F) const { return {}; }
  template <class F, class Visit> INLINED void with(F fold, Visit visit) const { visit(operator_of(fold)); }
};

} // namespace gpuprim::fused

#endif
