/* Twice the precision, as the sum of two floats; and the other tools of the files that follow. */
PAIR { REAL high, low; };

ARITHMETIC PAIR TYPED(pair_of)(REAL high, REAL low) {
  const PAIR pair = {high, low};
  return pair;
}

/* A product that stays apart from the sum that takes it, even in a loop kernel that is allowed to fuse them. */
ARITHMETIC REAL TYPED(rounded_product)(REAL x, REAL y) {
#if PTX_ARCHITECTURE
  return EITHER(__fmul_rn, __dmul_rn)(x, y);
#else
  return x * y;
#endif
}

/* Both keep a NaN. */
ARITHMETIC REAL TYPED(at_most)(REAL x, REAL limit) { return x > limit ? limit : x; }
ARITHMETIC REAL TYPED(at_least)(REAL x, REAL limit) { return x < limit ? limit : x; }

/* 2^k, for a k in the normal range that the low bits of `exponent` hold. */
ARITHMETIC REAL TYPED(two_to)(WORD exponent) { return FROM_BITS((exponent + BIAS) << FRACTION_BITS); }

/* x 2^k, for a k of up to twice that range. If x is near 1, it rounds once. */
ARITHMETIC REAL TYPED(times_two_to)(REAL x, WORD exponent) {
  const WORD both = exponent + (WORD)2 * BIAS, half = both >> 1;
  return TYPED(rounded_product)(x * FROM_BITS(half << FRACTION_BITS), FROM_BITS((both - half) << FRACTION_BITS));
}

/* 1 / x to little over half an ULP, if both are well within the normal range. A GPU's division has a branch, and its
 * estimates differ by model. Negating the bits comes within 5.1%, and each step cubes the error. */
ARITHMETIC REAL TYPED(nearer_inverse)(REAL x, REAL guess) {
  const REAL error = FMA(-x, guess, 1);
  return FMA(guess, FMA(error, error, error), guess);
}
ARITHMETIC REAL TYPED(near_inverse)(REAL x) {
  const REAL guess = FROM_BITS(EITHER(0x7ef311c7U, 0x7fde6238e0000000ULL) - BITS(x));
  const REAL near = TYPED(nearer_inverse)(x, TYPED(nearer_inverse)(x, guess));
  return EITHER(near, FMA(near, FMA(-x, near, 1), near));
}

/* Exact, if `large` is no smaller than `small`, or is a multiple of its last place. */
ARITHMETIC PAIR TYPED(ordered_sum)(REAL large, REAL small) {
  const REAL high = large + small;
  return TYPED(pair_of)(high, (large - high) + small);
}
ARITHMETIC PAIR TYPED(whole_sum)(REAL x, REAL y) {
  const REAL high = x + y, of_y = high - x;
  return TYPED(pair_of)(high, (x - (high - of_y)) + (y - of_y));
}
ARITHMETIC PAIR TYPED(whole_product)(REAL x, REAL y) {
  const REAL high = TYPED(rounded_product)(x, y);
  return TYPED(pair_of)(high, FMA(x, y, -high));
}

ARITHMETIC REAL TYPED(pair_value)(PAIR x) { return x.high + x.low; }
/* Makes the low part less than the last place of the high one, which products and quotients expect. */
ARITHMETIC PAIR TYPED(pair_tidied)(PAIR x) { return TYPED(ordered_sum)(x.high, x.low); }
ARITHMETIC PAIR TYPED(pair_negated)(PAIR x) { return TYPED(pair_of)(-x.high, -x.low); }
ARITHMETIC PAIR TYPED(pair_choice)(bool first, PAIR x, PAIR y) {
  return TYPED(pair_of)(first ? x.high : y.high, first ? x.low : y.low);
}
ARITHMETIC PAIR TYPED(pair_plus)(PAIR x, REAL y) {
  const PAIR sum = TYPED(whole_sum)(x.high, y);
  return TYPED(pair_of)(sum.high, sum.low + x.low);
}
ARITHMETIC PAIR TYPED(pair_sum)(PAIR x, PAIR y) {
  return TYPED(pair_plus)(TYPED(pair_of)(x.high, x.low + y.low), y.high);
}
ARITHMETIC PAIR TYPED(pair_product)(PAIR x, PAIR y) {
  const PAIR product = TYPED(whole_product)(x.high, y.high);
  return TYPED(pair_of)(product.high, FMA(x.high, y.low, FMA(x.low, y.high, product.low)));
}
ARITHMETIC PAIR TYPED(pair_quotient)(PAIR x, PAIR y) {
  const REAL inverse = TYPED(near_inverse)(y.high), high = TYPED(rounded_product)(x.high, inverse);
  return TYPED(pair_of)(high, TYPED(rounded_product)(FMA(-high, y.low, FMA(-high, y.high, x.high) + x.low), inverse));
}
