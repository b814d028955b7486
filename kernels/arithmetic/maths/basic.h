/* The functions of floats that are exact, or that IEEE 754 has rounded correctly. */

/* C++ has overloads of fma that a whole number would pick, and that a GPU cannot call. */
ARITHMETIC REAL TYPED(multiply_add)(REAL x, REAL y, REAL z) { return LIBRARY(fma)(x, y, z); }

ARITHMETIC REAL TYPED(fn_divide)(REAL x, REAL y) { return x / y; }
ARITHMETIC REAL TYPED(fn_reciprocal)(REAL x) { return 1 / x; }
ARITHMETIC REAL TYPED(fn_sqrt)(REAL x) { return LIBRARY(sqrt)(x); }
ARITHMETIC REAL TYPED(fn_ceil)(REAL x) { return LIBRARY(ceil)(x); }
ARITHMETIC REAL TYPED(fn_floor)(REAL x) { return LIBRARY(floor)(x); }
ARITHMETIC REAL TYPED(fn_round)(REAL x) { return LIBRARY(rint)(x); }
ARITHMETIC REAL TYPED(fn_trunc)(REAL x) { return LIBRARY(trunc)(x); }
ARITHMETIC REAL TYPED(fn_fmin)(REAL x, REAL y) { return TYPED(fmin)(x, y); }
ARITHMETIC REAL TYPED(fn_fmax)(REAL x, REAL y) { return TYPED(fmax)(x, y); }
ARITHMETIC REAL TYPED(fn_sign)(REAL x) { return x > 0 ? 1 : x < 0 ? -1 : x == 0 ? 0 : x; }
ARITHMETIC u32 TYPED(fn_isfinite)(REAL x) { return FABS(x) < INFINITE; }
ARITHMETIC u32 TYPED(fn_isinf)(REAL x) { return FABS(x) == INFINITE; }
ARITHMETIC u32 TYPED(fn_isnan)(REAL x) { return x != x; }
ARITHMETIC u32 TYPED(fn_signbit)(REAL x) { return (u32)(BITS(x) >> (8 * sizeof x - 1)); }
ARITHMETIC REAL TYPED(fn_settle)(REAL x) { return FROM_BITS(x != x ? BITS(NOT_A_NUMBER) : BITS(x)); }

/* x with the sign bit of `sign`. A GPU's negation and absolute value may change a NaN, and its compiler would make
 * those of plain C. */
ARITHMETIC REAL TYPED(with_sign_bit)(REAL x, WORD sign) {
#if PTX_ARCHITECTURE
  u32 top = (u32)(BITS(x) >> EITHER(0, 32));
  asm("lop3.b32 %0, %0, %1, 0x80000000, 0xd8;" : "+r"(top) : "r"((u32)(sign >> EITHER(0, 32))));
  return FROM_BITS(EITHER(top, (u64)top << 32 | (u32)BITS(x)));
#else
  return FROM_BITS((BITS(x) & ~SIGN_BIT) | (sign & SIGN_BIT));
#endif
}
ARITHMETIC REAL TYPED(fn_negative)(REAL x) { return TYPED(with_sign_bit)(x, ~BITS(x)); }
ARITHMETIC REAL TYPED(fn_abs)(REAL x) { return TYPED(with_sign_bit)(x, 0); }
ARITHMETIC REAL TYPED(fn_copysign)(REAL x, REAL y) { return TYPED(with_sign_bit)(x, BITS(y)); }

/* The bits of the neighbour of x that lies towards y. They are `bits` in a format whose sign bit is `sign`. */
ARITHMETIC WORD TYPED(neighbour)(REAL x, REAL y, WORD bits, WORD sign) {
  return x == 0 ? (y < 0 ? sign + 1 : 1) : (x < y) == (x > 0) ? bits + 1 : bits - 1;
}
ARITHMETIC REAL TYPED(unless_there)(REAL x, REAL y, REAL next) { return x != x ? x : x < y || x > y ? next : y; }
ARITHMETIC REAL TYPED(fn_nextafter)(REAL x, REAL y) {
  return TYPED(unless_there)(x, y, FROM_BITS(TYPED(neighbour)(x, y, BITS(x), SIGN_BIT)));
}
ARITHMETIC REAL TYPED(fn_nextafter_f16)(REAL x, REAL y) {
  return TYPED(unless_there)(x, y, load_f16((f16)TYPED(neighbour)(x, y, round_to_f16((f32)x), 0x8000)));
}
ARITHMETIC REAL TYPED(fn_nextafter_bf16)(REAL x, REAL y) {
  return TYPED(unless_there)(x, y, load_bf16((bf16)TYPED(neighbour)(x, y, round_to_bf16((f32)x), 0x8000)));
}

/* These are for loop kernels alone. */
ARITHMETIC REAL TYPED(fn_logb)(REAL x) {
  const REAL size = FABS(x), normal = size < LEAST_NORMAL ? size * (REAL)0x1p64 : size;
  const i32 exponent = (i32)(BITS(normal) >> FRACTION_BITS) - (size < LEAST_NORMAL ? BIAS + 64 : BIAS);
  return x == 0 ? -INFINITE : size < INFINITE ? (REAL)exponent : size;
}

/* Three factors reach from any float to any other. If one before the last rounds, the result is 0 or infinite. */
ARITHMETIC REAL TYPED(fn_ldexp)(REAL x, i32 exponent) {
  const i32 last = min_i32(max_i32(exponent, 1 - BIAS), BIAS);
  const i32 second = min_i32(max_i32(exponent - last, 1 - BIAS), BIAS);
  const i32 first = min_i32(max_i32(exponent - last - second, 1 - BIAS), BIAS);
  return x * FROM_BITS((WORD)(first + BIAS) << FRACTION_BITS) * FROM_BITS((WORD)(second + BIAS) << FRACTION_BITS) *
         FROM_BITS((WORD)(last + BIAS) << FRACTION_BITS);
}

/* A loop kernel does not settle the NaNs that it computes, so it must not see their signs. */
ARITHMETIC REAL TYPED(fn_settled_copysign)(REAL x, REAL y) { return LIBRARY(copysign)(x, TYPED(fn_settle)(y)); }
ARITHMETIC u32 TYPED(fn_settled_signbit)(REAL x) { return TYPED(fn_signbit)(TYPED(fn_settle)(x)); }
