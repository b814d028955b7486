/* e^x is 2^k e^r, where k is the whole number nearest to x / ln 2. */

/* Past these the result is 0 or infinite, and k would leave the reach of times_two_to. */
ARITHMETIC REAL TYPED(exp_clamped)(REAL x) {
  return TYPED(at_most)(TYPED(at_least)(x, EITHER(-110, -750)), EITHER(100, 720));
}

/* `rounded` is k + ROUNDER. */
ARITHMETIC REAL TYPED(exp_of_rest)(REAL x, REAL rounded) {
  const REAL k = rounded - ROUNDER, r = FMA(k, -TYPED(LN2_LOW), FMA(k, -TYPED(LN2), x));
  return FMA(FMA(TYPED(exp_series)(r), r, 1), r, 1);
}

/* For an x whose result is normal, with a binade to spare. */
ARITHMETIC REAL TYPED(moderate_exp)(REAL x) {
  const REAL rounded = FMA(x, TYPED(LOG2_E), ROUNDER);
  return FROM_BITS(BITS(TYPED(exp_of_rest)(x, rounded)) + (BITS(rounded) << FRACTION_BITS));
}

ARITHMETIC REAL TYPED(fn_exp)(REAL x) {
  const REAL clamped = TYPED(exp_clamped)(x), rounded = FMA(clamped, TYPED(LOG2_E), ROUNDER);
  return TYPED(times_two_to)(TYPED(exp_of_rest)(clamped, rounded), BITS(rounded));
}

ARITHMETIC REAL TYPED(fn_exp2)(REAL x) {
  const REAL clamped = TYPED(at_most)(TYPED(at_least)(x, -BIAS - 60), BIAS + 2), rounded = clamped + ROUNDER;
  const REAL r = clamped - (rounded - ROUNDER);
  return TYPED(times_two_to)(FMA(TYPED(exp2_series)(r), r, 1), BITS(rounded));
}

/* e^r to about a fifth of an ULP, as a pair that is not tidy; and k + ROUNDER. */
struct TYPED(exp_parts) {
  PAIR rest;
  REAL rounded;
};

/* `x` is clamped. */
ARITHMETIC struct TYPED(exp_parts) TYPED(exp_in_parts)(REAL x, REAL x_low) {
  const REAL rounded = FMA(x, TYPED(LOG2_E), ROUNDER), k = rounded - ROUNDER;
  const REAL high = FMA(k, -TYPED(LN2), x), low = FMA(k, -TYPED(LN2_LOW), x_low), r = high + low;
  const PAIR start = TYPED(ordered_sum)(1, high);
  const struct TYPED(exp_parts) parts = {{start.high, FMA(r * r, TYPED(exp_series)(r), start.low + low)}, rounded};
  return parts;
}

/* `x` is tidy, unless its high part is out of range. */
ARITHMETIC struct TYPED(exp_parts) TYPED(pair_exp_in_parts)(PAIR x) {
  const REAL clamped = TYPED(exp_clamped)(x.high);
  return TYPED(exp_in_parts)(clamped, clamped == x.high ? x.low : 0);
}
ARITHMETIC REAL TYPED(pair_exp)(PAIR x) {
  const struct TYPED(exp_parts) parts = TYPED(pair_exp_in_parts)(x);
  return TYPED(times_two_to)(TYPED(pair_value)(parts.rest), BITS(parts.rounded));
}

/* 2^-k, or something else too small to count beside 1. */
ARITHMETIC REAL TYPED(inverse_scale)(REAL rounded) {
  return TYPED(two_to)(0 - BITS(TYPED(at_most)(rounded, ROUNDER + 40 + EITHER(0, 40))));
}

ARITHMETIC REAL TYPED(fn_expm1)(REAL x) {
  const struct TYPED(exp_parts) parts =
      TYPED(exp_in_parts)(TYPED(at_most)(TYPED(at_least)(x, -40), EITHER(100, 720)), 0);
  const REAL rest = TYPED(pair_value)(TYPED(pair_plus)(parts.rest, -TYPED(inverse_scale)(parts.rounded)));
  return LIBRARY(copysign)(TYPED(times_two_to)(rest, BITS(parts.rounded)), x);
}
