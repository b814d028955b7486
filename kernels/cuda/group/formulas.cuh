// Columns that are computed where they are used, by the moves of proto/formulas.h.
//
// A register holds a value's bits, with zeros above them. A NaN may have any bits, since no result shows them.
#ifndef GPUPRIM_KERNELS_CUDA_GROUP_FORMULAS_CUH
#define GPUPRIM_KERNELS_CUDA_GROUP_FORMULAS_CUH

#include "kernels/arithmetic/functions.h"
#include "kernels/cuda/group/rows.cuh"

namespace {

INLINED i32 i32_in(u64 bits) { return i32(bits); }
INLINED i64 i64_in(u64 bits) { return i64(bits); }
INLINED f32 f32_in(u64 bits) { return f32_from_bits(u32(bits)); }
INLINED f64 f64_in(u64 bits) { return f64_from_bits(bits); }

INLINED u64 held(u32 x) { return x; }
INLINED u64 held(i32 x) { return u32(x); }
INLINED u64 held(i64 x) { return u64(x); }
INLINED u64 held(f32 x) { return f32_bits(x); }
INLINED u64 held(f64 x) { return f64_bits(x); }

#define OF_ADD(V, x, y) fn_add_##V(x, y)
#define OF_SUBTRACT(V, x, y) fn_subtract_##V(x, y)
#define OF_FROM(V, x, y) fn_subtract_##V(y, x)
#define OF_MULTIPLY(V, x, y) fn_multiply_##V(x, y)
#define OF_EQUAL(V, x, y) fn_equal_##V(x, y)
#define OF_NOT_EQUAL(V, x, y) fn_not_equal_##V(x, y)
#define OF_LESS(V, x, y) fn_less_##V(x, y)
#define OF_LESS_EQUAL(V, x, y) fn_less_equal_##V(x, y)
#define OF_GREATER(V, x, y) fn_greater_##V(x, y)
#define OF_GREATER_EQUAL(V, x, y) fn_greater_equal_##V(x, y)
#define OF_AND(V, x, y) fn_bitwise_and_##V(x, y)
#define OF_OR(V, x, y) fn_bitwise_or_##V(x, y)
#define OF_XOR(V, x, y) fn_bitwise_xor_##V(x, y)
#define OF_RIGHT_SHIFT(V, x, y) fn_bitwise_right_shift_##V(x, y)

constexpr gpuprim_type TYPE_i32 = GPUPRIM_I32, TYPE_i64 = GPUPRIM_I64, TYPE_f32 = GPUPRIM_F32, TYPE_f64 = GPUPRIM_F64;

#define EACH_OWN_ROW(i) _Pragma("unroll") for (unsigned i = 0; i < COUNT; i++)

#define MOVE_CASE(name, V, has_scalar, result)                                                                         \
  case MOVE_CODE(MOVE_##name, TYPE_##V, has_scalar):                                                                   \
    EACH_OWN_ROW (i) {                                                                                                 \
      const V x = V##_in(top[i]);                                                                                      \
      top[i] = held(result);                                                                                           \
    }                                                                                                                  \
    break;

#define BINARY_CASES(name, V)                                                                                          \
  MOVE_CASE(name, V, true, OF_##name(V, x, V##_in(move.scalar)))                                                       \
  MOVE_CASE(name, V, false, OF_##name(V, V##_in(below[i]), x))

#define COMMON_CASES(V, Widest)                                                                                        \
  COMMON_MOVES(BINARY_CASES, V)                                                                                        \
  MOVE_CASE(NEGATIVE, V, false, fn_negative_##V(x))                                                                    \
  MOVE_CASE(ABS, V, false, fn_abs_##V(x))                                                                              \
  MOVE_CASE(SQUARE, V, false, fn_square_##V(x))                                                                        \
  MOVE_CASE(TO_BOOL, V, false, u32(x != 0))                                                                            \
  MOVE_CASE(TO_I32, V, false, Widest##_to_i32(x))                                                                      \
  MOVE_CASE(TO_I64, V, false, Widest##_to_i64(x))                                                                      \
  MOVE_CASE(TO_F32, V, false, Widest##_to_f32(x))                                                                      \
  MOVE_CASE(TO_F64, V, false, Widest##_to_f64(x))

// load(a series, the elements) reads them from memory, as stored.
template <unsigned COUNT, class Load> INLINED void load_input(group_move move, u64 (&top)[COUNT], Load load) {
  const gpuprim_type type = gpuprim_type(move.type);
  void *const address = move.input;
  if (type == GPUPRIM_F64 || type == GPUPRIM_I64)
    return load(series{address, type, 8, 0}, top);
  if (type == GPUPRIM_F32 || type == GPUPRIM_I32)
    return load(series{address, type, 4, 0}, top);
  type == GPUPRIM_I16 || type == GPUPRIM_U16 ? load(series{address, type, 2, 0}, top)
                                             : load(series{address, type, 1, 0}, top);
  const u32 sign = type == GPUPRIM_I8 ? 0x80 : type == GPUPRIM_I16 ? 0x8000 : 0;
  const u32 most = type == GPUPRIM_BOOL ? 1 : ~0U;
  EACH_OWN_ROW (i)
    top[i] = (min(u32(top[i]), most) ^ sign) - sign;
}

template <class F> INLINED F number_in(u64 bits) { return sizeof(F) == 8 ? F(f64_in(bits)) : F(f32_in(bits)); }

template <class F, unsigned COUNT, class Load>
INLINED void run_chain(const Task &task, u32 at, u32 end, u64 (&bits)[COUNT], Load load) {
  F results[COUNT] = {};
#pragma unroll 1
  for (; at < end; at++) {
    const group_move link = task.moves[at];
    const F scalar = number_in<F>(link.scalar), factor = link.scales ? scalar : F(link.sign);
    const F offset = link.scales ? F(-0.0) : scalar;
    if (!link.input) {
      EACH_OWN_ROW (i)
        results[i] = fma(factor, results[i], offset);
      continue;
    }
    load(series{link.input, gpuprim_type(link.type), sizeof(F), 0}, bits);
    const auto join = [&](auto with) {
      EACH_OWN_ROW (i)
        results[i] = with(results[i], fma(factor, number_in<F>(bits[i]), offset));
    };
    link.code == MOVE_MULTIPLY   ? join([](F so_far, F term) { return so_far * term; })
    : link.code == MOVE_LOAD     ? join([](F, F term) { return term; })
    : link.code == MOVE_ADD      ? join([](F so_far, F term) { return so_far + term; })
    : link.code == MOVE_SUBTRACT ? join([](F so_far, F term) { return so_far - term; })
                                 : join([](F so_far, F term) { return term - so_far; });
  }
  EACH_OWN_ROW (i)
    bits[i] = held(results[i]);
}

// Gives some elements of any column.
template <unsigned COUNT, class Load>
INLINED void find_elements(const Task &task, series column, u64 (&top)[COUNT], Load load) {
  if (!column.formula)
    return load(column, top);
  const u32 first = task.formula_starts[column.formula - 1], end = task.formula_starts[column.formula];
  if (task.chain_types[column.formula - 1] == GPUPRIM_F64)
    return run_chain<f64>(task, first, end, top, load);
  if (task.chain_types[column.formula - 1] == GPUPRIM_F32)
    return run_chain<f32>(task, first, end, top, load);
  u64 below[COUNT] = {};
  EACH_OWN_ROW (i)
    top[i] = 0;
#pragma unroll 1
  for (u32 at = first; at < end; at++) {
    const group_move move = task.moves[at];
    if (move.code >= MOVE_CODE(MOVE_LOAD, GPUPRIM_I32, false)) {
      if (move.code >= MOVE_CODE(MOVE_PUSH, GPUPRIM_I32, false))
        EACH_OWN_ROW (i)
          below[i] = top[i];
      load_input(move, top, load);
      continue;
    }
    switch (move.code) {
      COMMON_CASES(i32, i64)
      COMMON_CASES(i64, i64)
      COMMON_CASES(f32, f64)
      COMMON_CASES(f64, f64)
      INTEGER_MOVES(BINARY_CASES, i32)
      INTEGER_MOVES(BINARY_CASES, i64)
      MOVE_CASE(NOT, i32, false, fn_logical_not_u32(u32(x)))
      MOVE_CASE(ISNAN, f32, false, fn_isnan_f32(x))
      MOVE_CASE(ISNAN, f64, false, fn_isnan_f64(x))
    }
  }
}

// The items of one column, which a pass takes as it would from Rows.
struct Computed {
  Items<u64> bits;

  INLINED Computed(const Task &task, const Rows &rows, series column) {
    find_elements(task, column, bits, [&](series input, Items<u64> &to) { rows.load(input, to); });
  }

  template <class T> INLINED void load(series, Items<T> &to) const {
    EACH_ITEM (item)
      to[item] = T(bits[item]);
  }
};

INLINED void store_computed(const Task &task, State &state, u32 block) {
  for (Rows rows(Stretch(block, state.length, WARP_ROWS), task.looks_ahead); rows.are_left(); rows.advance())
    for (u32 output = 0; output < task.computed_count; output++) {
      const series column = task.computed[output];
      Items<u32> places;
      EACH_ITEM (item)
        places[item] = rows[item];
      store_chosen(column.address, column.size, rows.present(), places, Computed(task, rows, column).bits);
    }
}

} // namespace

#endif
