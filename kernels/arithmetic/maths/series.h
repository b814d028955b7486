/* The functions that need a series. */
ARITHMETIC REAL TYPED(fn_cbrt)(REAL x) { return LIBRARY(cbrt)(x); }
ARITHMETIC REAL TYPED(fn_erf)(REAL x) { return LIBRARY(erf)(x); }
ARITHMETIC REAL TYPED(fn_exp)(REAL x) { return LIBRARY(exp)(x); }
ARITHMETIC REAL TYPED(fn_exp2)(REAL x) { return LIBRARY(exp2)(x); }
ARITHMETIC REAL TYPED(fn_expm1)(REAL x) { return LIBRARY(expm1)(x); }
ARITHMETIC REAL TYPED(fn_log)(REAL x) { return LIBRARY(log)(x); }
ARITHMETIC REAL TYPED(fn_log2)(REAL x) { return LIBRARY(log2)(x); }
ARITHMETIC REAL TYPED(fn_log10)(REAL x) { return LIBRARY(log10)(x); }
ARITHMETIC REAL TYPED(fn_log1p)(REAL x) { return LIBRARY(log1p)(x); }
ARITHMETIC REAL TYPED(fn_sin)(REAL x) { return LIBRARY(sin)(x); }
ARITHMETIC REAL TYPED(fn_cos)(REAL x) { return LIBRARY(cos)(x); }
ARITHMETIC REAL TYPED(fn_tan)(REAL x) { return LIBRARY(tan)(x); }
ARITHMETIC REAL TYPED(fn_asin)(REAL x) { return LIBRARY(asin)(x); }
ARITHMETIC REAL TYPED(fn_acos)(REAL x) { return LIBRARY(acos)(x); }
ARITHMETIC REAL TYPED(fn_atan)(REAL x) { return LIBRARY(atan)(x); }
ARITHMETIC REAL TYPED(fn_sinh)(REAL x) { return LIBRARY(sinh)(x); }
ARITHMETIC REAL TYPED(fn_cosh)(REAL x) { return LIBRARY(cosh)(x); }
ARITHMETIC REAL TYPED(fn_tanh)(REAL x) { return LIBRARY(tanh)(x); }
ARITHMETIC REAL TYPED(fn_asinh)(REAL x) { return LIBRARY(asinh)(x); }
ARITHMETIC REAL TYPED(fn_acosh)(REAL x) { return LIBRARY(acosh)(x); }
ARITHMETIC REAL TYPED(fn_atanh)(REAL x) { return LIBRARY(atanh)(x); }
ARITHMETIC REAL TYPED(fn_pow)(REAL x, REAL y) { return LIBRARY(pow)(x, y); }
ARITHMETIC REAL TYPED(fn_hypot)(REAL x, REAL y) { return LIBRARY(hypot)(x, y); }
ARITHMETIC REAL TYPED(fn_atan2)(REAL x, REAL y) { return LIBRARY(atan2)(x, y); }
ARITHMETIC REAL TYPED(usual_sin)(REAL x) { return LIBRARY(sin)(x); }
ARITHMETIC bool TYPED(is_rare_sin)(REAL x) { return LIBRARY(fabs)(x) > 65536; }
ARITHMETIC REAL TYPED(usual_cos)(REAL x) { return LIBRARY(cos)(x); }
ARITHMETIC bool TYPED(is_rare_cos)(REAL x) { return LIBRARY(fabs)(x) > 65536; }
ARITHMETIC REAL TYPED(usual_tan)(REAL x) { return LIBRARY(tan)(x); }
ARITHMETIC bool TYPED(is_rare_tan)(REAL x) { return LIBRARY(fabs)(x) > 65536; }
ARITHMETIC REAL TYPED(fn_logaddexp)(REAL x, REAL y) {
  return TYPED(max)(x, y) + TYPED(fn_log1p)(TYPED(fn_exp)(x == y ? 0 : -LIBRARY(fabs)(x - y)));
}
ARITHMETIC REAL TYPED(fn_random_uniform)(u64 seed, u64 index) {
  return (REAL)(fn_random_bits_u64(seed, index) >> (63 - FRACTION_BITS)) * EITHER(0x1p-24F, 0x1p-53);
}
ARITHMETIC REAL TYPED(fn_random_normal)(u64 seed, u64 index) {
  return TYPED(fn_sqrt)(-2 * TYPED(fn_log)(1 - TYPED(fn_random_uniform)(seed, index))) *
         TYPED(fn_cos)((REAL)philox_at(seed, index).c * (REAL)(0x1p-31 * 3.141592653589793));
}
