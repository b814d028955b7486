/* log x is k ln 2 + log m, where x is 2^k m and m lies within a factor of the root of 2 from 1. */
struct TYPED(log_parts) {
  REAL k, m;
};

/* For a normal x above 0, taken as x 2^`more`. */
ARITHMETIC struct TYPED(log_parts) TYPED(normal_in_parts)(REAL x, REAL more) {
  const WORD least = BITS((REAL)0.70710678), moved = BITS(x) + (BITS(1) - least);
  const struct TYPED(log_parts) parts = {FROM_BITS(BITS(ROUNDER) + (moved >> FRACTION_BITS)) - (ROUNDER + BIAS - more),
                                         FROM_BITS((moved & (BITS(LEAST_NORMAL) - 1)) + least)};
  return parts;
}
ARITHMETIC struct TYPED(log_parts) TYPED(positive_in_parts)(REAL x) {
  const bool subnormal = x < LEAST_NORMAL;
  return TYPED(normal_in_parts)(x * (subnormal ? (REAL)((WORD)1 << FRACTION_BITS) : 1), subnormal ? -FRACTION_BITS : 0);
}

/* To about a third of an ULP, and not tidy. It adds `extra`, which is small. */
ARITHMETIC PAIR TYPED(log_of_parts)(struct TYPED(log_parts) x, REAL extra) {
  const REAL f = x.m - 1, high = FMA(x.k, TYPED(LN2), f), lost = FMA(x.k, TYPED(LN2), -high) + f;
  return TYPED(pair_of)(high, FMA(f * f, TYPED(log_series)(f), FMA(x.k, TYPED(LN2_LOW), lost) + extra));
}

/* Of x 2^`more`, for a tidy x that is not far below 1. Adding -0 costs nothing. */
ARITHMETIC PAIR TYPED(pair_log)(PAIR x, REAL more) {
  const REAL inverse = TYPED(near_inverse)(TYPED(at_most)(x.high, (REAL)0x1p100));
  return TYPED(log_of_parts)(TYPED(normal_in_parts)(x.high, more), TYPED(rounded_product)(x.low, inverse));
}
ARITHMETIC PAIR TYPED(positive_log)(REAL x) { return TYPED(log_of_parts)(TYPED(positive_in_parts)(x), -(REAL)0); }

/* `usual`, unless x has no finite logarithm. */
ARITHMETIC REAL TYPED(unless_no_log)(REAL x, REAL usual) {
  const REAL positive = x < INFINITE ? usual : x, other = x == 0 ? -INFINITE : NOT_A_NUMBER;
  return x > 0 ? positive : other;
}

ARITHMETIC REAL TYPED(fn_log)(REAL x) { return TYPED(unless_no_log)(x, TYPED(pair_value)(TYPED(positive_log)(x))); }

ARITHMETIC REAL TYPED(log_times)(REAL x, REAL high, REAL low) {
  const PAIR natural = TYPED(pair_tidied)(TYPED(positive_log)(x));
  return TYPED(unless_no_log)(x, FMA(natural.high, high, FMA(natural.low, high, natural.high * low)));
}
ARITHMETIC REAL TYPED(fn_log2)(REAL x) { return TYPED(log_times)(x, TYPED(LOG2_E), TYPED(LOG2_E_LOW)); }
ARITHMETIC REAL TYPED(fn_log10)(REAL x) { return TYPED(log_times)(x, TYPED(LOG10_E), TYPED(LOG10_E_LOW)); }

ARITHMETIC REAL TYPED(fn_log1p)(REAL x) {
  const PAIR sum = TYPED(whole_sum)(1, x);
  return LIBRARY(copysign)(TYPED(unless_no_log)(sum.high, TYPED(pair_value)(TYPED(pair_log)(sum, 0))), x);
}

/* To 11 more bits than a float has, and tidy. log m is 2 atanh s, for s = (m - 1) / (m + 1). */
ARITHMETIC PAIR TYPED(precise_log)(REAL x) {
  const struct TYPED(log_parts) parts = TYPED(positive_in_parts)(x);
  const PAIR s = TYPED(pair_quotient)(TYPED(pair_of)(parts.m - 1, -(REAL)0), TYPED(ordered_sum)(1, parts.m));
  const PAIR square = TYPED(pair_product)(s, s);
  const REAL series = TYPED(precise_log_series)(square.high), factor = FMA(square.high, series, TYPED(TWO_THIRDS));
  const REAL factor_low =
      FMA(square.high, series, TYPED(TWO_THIRDS) - factor) + FMA(square.low, series, TYPED(TWO_THIRDS_LOW));
  const PAIR rest = TYPED(pair_product)(TYPED(pair_product)(square, s), TYPED(pair_of)(factor, factor_low));
  const PAIR whole = TYPED(whole_product)(parts.k, TYPED(LN2));
  const PAIR first = TYPED(ordered_sum)(whole.high, s.high + s.high),
             second = TYPED(ordered_sum)(first.high, rest.high);
  const REAL low = FMA(parts.k, TYPED(LN2_LOW), whole.low) + FMA(s.low, 2, rest.low);
  return TYPED(ordered_sum)(second.high, low + (first.low + second.low));
}
