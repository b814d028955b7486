/* The functions of expressions and loop kernels, each named fn_NAME_V after its value type. docs/functions.md says what
 * they give. All are defined for all arguments, and give the same bits on every device, but for those of a NaN that
 * they compute. A truth is a u32 of 0 or 1. */
#ifndef GPUPRIM_KERNELS_ARITHMETIC_FUNCTIONS_H
#define GPUPRIM_KERNELS_ARITHMETIC_FUNCTIONS_H

#include "kernels/arithmetic/conversions.h"
#include "kernels/arithmetic/operators.h"

/* X(enumerator, name, arguments): the functions that branch on floats, which keeps a loop over them from being
 * vectorised. Unless is_rare_NAME_V holds, usual_NAME_V gives the same bits. Neither of those branches. */
#define FUNCTIONS_WITH_RARE_ARGUMENTS(X)                                                                               \
  X(SIN, sin, 1)                                                                                                       \
  X(COS, cos, 1)                                                                                                       \
  X(TAN, tan, 1) X(FMOD, fmod, 2) X(REMAINDER, remainder, 2) X(FLOOR_DIVIDE, floor_divide, 2) X(LOGADDEXP, logaddexp, 2)

#ifdef __cplusplus
#define RARE_ARITHMETIC static inline __noinline__ __host__ __device__
#else
#define RARE_ARITHMETIC static __attribute__((unused, noinline))
#endif

/* clang-format off */
#define COMMON_FUNCTIONS(V)                                                                                            \
  ARITHMETIC V fn_where_##V(u32 condition, V x, V y) { return condition ? x : y; }                                     \
  ARITHMETIC V fn_add_##V(V x, V y) { return sum_##V(x, y); }                                                          \
  ARITHMETIC V fn_subtract_##V(V x, V y) { return difference_##V(x, y); }                                              \
  ARITHMETIC V fn_multiply_##V(V x, V y) { return prod_##V(x, y); }                                                    \
  ARITHMETIC V fn_positive_##V(V x) { return x; }                                                                      \
  ARITHMETIC V fn_square_##V(V x) { return square_##V(x); }                                                            \
  ARITHMETIC V fn_minimum_##V(V x, V y) { return min_##V(x, y); }                                                      \
  ARITHMETIC V fn_maximum_##V(V x, V y) { return max_##V(x, y); }                                                      \
  ARITHMETIC V fn_clip_##V(V x, V low, V high) { return min_##V(max_##V(x, low), high); }                              \
  ARITHMETIC u32 fn_equal_##V(V x, V y) { return x == y; }                                                             \
  ARITHMETIC u32 fn_not_equal_##V(V x, V y) { return x != y; }                                                         \
  ARITHMETIC u32 fn_less_##V(V x, V y) { return x < y; }                                                               \
  ARITHMETIC u32 fn_less_equal_##V(V x, V y) { return x <= y; }                                                        \
  ARITHMETIC u32 fn_greater_##V(V x, V y) { return x > y; }                                                            \
  ARITHMETIC u32 fn_greater_equal_##V(V x, V y) { return x >= y; }

COMMON_FUNCTIONS(i32) COMMON_FUNCTIONS(i64) COMMON_FUNCTIONS(f32)
COMMON_FUNCTIONS(u32) COMMON_FUNCTIONS(u64) COMMON_FUNCTIONS(f64)

#define INTEGER_FUNCTIONS(V, U)                                                                                        \
  ARITHMETIC bool is_negative_##V(V x) { return (U)x > (U)HIGHEST(V); }                                                \
  ARITHMETIC V fn_negative_##V(V x) { return negate_##V(x); }                                                          \
  ARITHMETIC V fn_abs_##V(V x) { return abs_##V(x); }                                                                  \
  ARITHMETIC V fn_sign_##V(V x) { return (V)((x > 0) - is_negative_##V(x)); }                                          \
  ARITHMETIC V fn_fmod_##V(V x, V y) { return y == 0 ? 0 : remainder_##V(x, y); }                                      \
  ARITHMETIC V fn_remainder_##V(V x, V y) {                                                                            \
    const V rest = fn_fmod_##V(x, y);                                                                                  \
    return rest != 0 && is_negative_##V(rest ^ y) ? rest + y : rest;                                                   \
  }                                                                                                                    \
  ARITHMETIC V fn_floor_divide_##V(V x, V y) {                                                                         \
    const V whole = quotient_##V(x, y);                                                                                \
    return y != 0 && is_negative_##V(x ^ y) && prod_##V(whole, y) != x ? whole - 1 : whole;                            \
  }                                                                                                                    \
  ARITHMETIC V fn_pow_##V(V x, V y) {                                                                                  \
    if (is_negative_##V(y))                                                                                            \
      return abs_##V(x) != 1 ? 0 : y & 1 ? x : 1;                                                                      \
    V power = 1;                                                                                                       \
    for (; y != 0; y >>= 1, x = square_##V(x))                                                                         \
      power = y & 1 ? prod_##V(power, x) : power;                                                                      \
    return power;                                                                                                      \
  }                                                                                                                    \
  ARITHMETIC V fn_bitwise_and_##V(V x, V y) { return x & y; }                                                          \
  ARITHMETIC V fn_bitwise_or_##V(V x, V y) { return x | y; }                                                           \
  ARITHMETIC V fn_bitwise_xor_##V(V x, V y) { return x ^ y; }                                                          \
  ARITHMETIC V fn_bitwise_invert_##V(V x) { return ~x; }                                                               \
  ARITHMETIC V fn_bitwise_left_shift_##V(V x, V y) { return (U)y < 8 * sizeof x ? shift_left_##V(x, y) : 0; }          \
  ARITHMETIC V fn_bitwise_right_shift_##V(V x, V y) {                                                                  \
    return (U)y < 8 * sizeof x ? shift_right_##V(x, y) : negate_##V(is_negative_##V(x));                               \
  }

INTEGER_FUNCTIONS(i32, u32) INTEGER_FUNCTIONS(i64, u64)
INTEGER_FUNCTIONS(u32, u32) INTEGER_FUNCTIONS(u64, u64)

ARITHMETIC u32 fn_logical_and_u32(u32 x, u32 y) { return x & y; }
/* clang-format on */
ARITHMETIC u32 fn_logical_or_u32(u32 x, u32 y) { return x | y; }
ARITHMETIC u32 fn_logical_xor_u32(u32 x, u32 y) { return x ^ y; }
ARITHMETIC u32 fn_logical_not_u32(u32 x) { return x ^ 1; }

ARITHMETIC u64 high_product(u64 x, u64 y) {
#if PTX_ARCHITECTURE
  return __umul64hi(x, y);
#else
  return (u64)((unsigned __int128)x * y >> 64);
#endif
}

/* clang-format off */
#include "kernels/arithmetic/philox.h"
#include "kernels/arithmetic/maths/series.h"
#include "kernels/arithmetic/maths/fractions.h"
#include "kernels/arithmetic/maths/f32.h"
#include "kernels/arithmetic/maths/f64.h"
#include "kernels/arithmetic/maths/gamma.h"
/* clang-format on */

#endif
