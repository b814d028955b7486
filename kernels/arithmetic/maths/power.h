/* Powers and roots. */
ARITHMETIC REAL TYPED(fn_pow)(REAL x, REAL y) {
  const REAL size = FABS(x);
  const PAIR logarithm = TYPED(precise_log)(size);
  const PAIR product = TYPED(whole_product)(TYPED(unless_no_log)(size, logarithm.high), y);
  const REAL power = TYPED(pair_exp)(TYPED(pair_of)(product.high, FMA(logarithm.low, y, product.low)));
  const REAL half = y * (REAL)0.5, positive = size == 1 ? (y == y ? 1 : y) : power;
  const bool whole = LIBRARY(trunc)(y) == y, even = LIBRARY(trunc)(half) == half;
  const REAL of_whole = even ? positive : LIBRARY(copysign)(positive, x);
  const REAL of_fraction = x < 0 && size < INFINITE ? NOT_A_NUMBER : positive;
  const REAL general = y == 0 || x == 1 ? 1 : whole ? of_whole : of_fraction;
  return y == 2 ? x * x : general; /* so a compiler that knows y keeps only the product */
}

/* x is 2^3q w. An inverse root of w needs no division, and one step of Newton's finishes the root. */
ARITHMETIC REAL TYPED(fn_cbrt)(REAL x) {
  const REAL size = FABS(x), third = (REAL)(1.0 / 3);
  const struct TYPED(log_parts) parts = TYPED(positive_in_parts)(size);
  const REAL rounded = FMA(parts.k, third, ROUNDER), left = FMA(rounded - ROUNDER, -3, parts.k); /* -1, 0 or 1 */
  const REAL w = parts.m * FMA(FMA(left, (REAL)0.25, (REAL)0.75), left, 1);
  REAL inverse = TYPED(inverse_cbrt_series)(parts.m) * FMA(FMA(left, (REAL)0.0268108, (REAL)-0.2331103), left, 1);
  if (EITHER(0, 1)) {
    const REAL error = FMA(-w * inverse, inverse * inverse, 1);
    inverse = FMA(inverse * error, FMA(error, (REAL)(2.0 / 9), third), inverse);
  }
  const REAL slope = inverse * inverse, near = w * slope;
  const PAIR square = TYPED(whole_product)(near, near);
  const REAL root = FMA(FMA(square.low, near, FMA(square.high, near, -w)), slope * -third, near);
  return size > 0 && size < INFINITE ? LIBRARY(copysign)(root * TYPED(two_to)(BITS(rounded)), x) : x;
}

/* It scales the larger to about 1, so that no square overflows or vanishes. */
ARITHMETIC REAL TYPED(fn_hypot)(REAL x, REAL y) {
  const REAL a = FABS(x), b = FABS(y), large = a > b ? a : b, small = a > b ? b : a;
  const WORD unit = BITS(TYPED(at_most)(TYPED(at_least)(large, LEAST_NORMAL), 1 / LEAST_NORMAL)) & BITS(INFINITE);
  const REAL scale = FROM_BITS(2 * BITS(1) - unit), u = large * scale, v = small * scale;
  return a == INFINITE || b == INFINITE ? INFINITE : LIBRARY(sqrt)(FMA(u, u, v * v)) * FROM_BITS(unit);
}
