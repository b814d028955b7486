/* The hyperbolic functions and their inverses. */

/* (e^size + sign e^-size) / 2, which is 2^(k - 1) (e^r + sign 4^-k / e^r). */
ARITHMETIC REAL TYPED(half_of_both)(REAL size, REAL sign) {
  const struct TYPED(exp_parts) parts = TYPED(exp_in_parts)(TYPED(at_most)(size, EITHER(100, 720)), 0);
  const PAIR rising = TYPED(pair_tidied)(parts.rest);
  const REAL scale = TYPED(inverse_scale)(parts.rounded), weight = sign * scale * scale;
  const REAL inverse = TYPED(near_inverse)(rising.high), falling = TYPED(rounded_product)(weight, inverse);
  const REAL error = FMA(-inverse, rising.low, FMA(-inverse, rising.high, 1));
  const PAIR sum = TYPED(ordered_sum)(rising.high, falling);
  return TYPED(times_two_to)(sum.high + FMA(falling, error, sum.low + rising.low), BITS(parts.rounded) - 1);
}

/* An odd function that starts as x. */
ARITHMETIC REAL TYPED(odd_from_size)(REAL x, REAL of_size) {
  return FABS(x) < NEGLIGIBLE ? x : LIBRARY(copysign)(of_size, x);
}

ARITHMETIC REAL TYPED(fn_sinh)(REAL x) { return TYPED(odd_from_size)(x, TYPED(half_of_both)(FABS(x), -1)); }
ARITHMETIC REAL TYPED(fn_cosh)(REAL x) { return TYPED(half_of_both)(FABS(x), 1); }

ARITHMETIC REAL TYPED(fn_tanh)(REAL x) {
  const REAL size = FABS(x), square = x * x, near = FMA(TYPED(tanh_series)(square) * square, size, size);
  const REAL clamped = TYPED(at_most)(size, 20);
  const REAL far = FMA(TYPED(near_inverse)(TYPED(moderate_exp)(clamped + clamped) + 1), -2, 1);
  return LIBRARY(copysign)(size > (REAL)0.625 ? far : near, x);
}

/* log(size + sqrt(size^2 + one)), where `one` is 1 or -1. Far out that is log(2 size). */
ARITHMETIC REAL TYPED(log_with_root)(REAL size, REAL one) {
  const PAIR square = TYPED(pair_tidied)(TYPED(pair_plus)(TYPED(whole_product)(size, size), one));
  const REAL root = LIBRARY(sqrt)(square.high), left = FMA(-root, root, square.high) + square.low;
  const PAIR start = one > 0 ? TYPED(ordered_sum)(root, size) : TYPED(ordered_sum)(size, root);
  const REAL low = FMA(left, TYPED(near_inverse)(root + root + (REAL)0x1p-100), start.low);
  const bool far = size > 1 / NEGLIGIBLE;
  const PAIR sum = TYPED(pair_choice)(far, TYPED(pair_of)(size, 0), TYPED(ordered_sum)(start.high, low));
  const REAL logarithm = TYPED(pair_value)(TYPED(pair_log)(sum, far ? 1 : 0));
  return size < INFINITE ? logarithm : size;
}

ARITHMETIC REAL TYPED(fn_asinh)(REAL x) { return TYPED(odd_from_size)(x, TYPED(log_with_root)(FABS(x), 1)); }
ARITHMETIC REAL TYPED(fn_acosh)(REAL x) {
  const REAL usual = TYPED(log_with_root)(x, -1);
  return x < 1 ? NOT_A_NUMBER : usual;
}

ARITHMETIC REAL TYPED(fn_atanh)(REAL x) {
  const REAL size = FABS(x);
  const PAIR ratio = TYPED(pair_quotient)(TYPED(ordered_sum)(1, size), TYPED(ordered_sum)(1, -size));
  const REAL usual = TYPED(pair_value)(TYPED(pair_log)(TYPED(pair_tidied)(ratio), 0)) * (REAL)0.5;
  return TYPED(odd_from_size)(x, size < 1 ? usual : size == 1 ? INFINITE : NOT_A_NUMBER);
}
