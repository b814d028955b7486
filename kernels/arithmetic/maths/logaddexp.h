/* log(e^x + e^y). Where the sum is near 1 the result's digits cancel, and two slower ways take over.
 *
 * Both write the larger argument as -t, and e^smaller as 2^-k e^-r. With g(x) = (1 - e^-x) / x, the sum is then 1 +
 * 2^-k times the *excess* 1 - r g(r) - 2^k t g(t). No term of that is tiny, however small t is. */

/* The larger plus log(1 + e^-distance). */
ARITHMETIC REAL TYPED(usual_logaddexp)(REAL x, REAL y) {
  const REAL large = x > y ? x : y, small = x > y ? y : x;
  const struct TYPED(exp_parts) parts = TYPED(pair_exp_in_parts)(TYPED(whole_sum)(small, -large));
  const PAIR rest = TYPED(pair_tidied)(parts.rest);
  const REAL scale = TYPED(times_two_to)(1, BITS(parts.rounded));
  const REAL term = TYPED(times_two_to)(rest.high, BITS(parts.rounded));
  const PAIR sum = TYPED(ordered_sum)(1, term);
  const REAL series = FMA(term * term, FMA(term, (REAL)(1.0 / 3), (REAL)-0.5), TYPED(rounded_product)(rest.low, scale));
  const PAIR logarithm =
      TYPED(pair_choice)(term < NEGLIGIBLE, TYPED(pair_of)(term, series),
                         TYPED(pair_log)(TYPED(pair_of)(sum.high, FMA(rest.low, scale, sum.low)), 0));
  return FABS(large) < INFINITE ? TYPED(pair_value)(TYPED(pair_plus)(logarithm, large))
         : small == small       ? large
                                : small;
}

/* Whether the usual result is under half of one of its terms, and under 1/4. */
ARITHMETIC bool TYPED(has_cancelled)(REAL x, REAL y, REAL usual) {
  const REAL t = x > y ? -x : -y;
  return (usual < t) & (usual * -2 < t) & (FABS(usual) < (REAL)0.25);
}
ARITHMETIC bool TYPED(is_rare_logaddexp)(REAL x, REAL y) {
  return TYPED(has_cancelled)(x, y, TYPED(usual_logaddexp)(x, y));
}

/* g(x) to 15 more bits than a float has, for x up to about 1: a series at x / 256, and then g(2x) = g - x g^2 / 2. */
ARITHMETIC PAIR TYPED(mean_decay)(PAIR x) {
  PAIR half =
      TYPED(pair_of)(TYPED(rounded_product)(x.high, (REAL)-0x1p-9), TYPED(rounded_product)(x.low, (REAL)-0x1p-9));
  const REAL h = half.high;
  const REAL last = FMA(FMA(FMA(h, (REAL)(1.0 / 315), (REAL)(4.0 / 315)), h, (REAL)(2.0 / 45)), h, (REAL)(2.0 / 15));
  const REAL series = FMA(FMA(last, h, (REAL)(1.0 / 3)), h, TYPED(TWO_THIRDS));
  const PAIR start = TYPED(ordered_sum)(1, h);
  PAIR g = TYPED(ordered_sum)(start.high, FMA(h * h, series, start.low + half.low));
  for (int i = 0; i < 8; i++) {
    g = TYPED(pair_tidied)(TYPED(pair_sum)(g, TYPED(pair_product)(TYPED(pair_product)(g, g), half)));
    half = TYPED(pair_of)(half.high + half.high, half.low + half.low);
  }
  return g;
}

ARITHMETIC PAIR TYPED(pair_of_fraction)(struct long_fraction x) {
  PAIR sum = TYPED(pair_of)(0, 0);
  for (int i = 0; i < 12; i++) {
    sum = TYPED(pair_plus)(sum, (REAL)(u32)(x.low & 0xffff));
    sum =
        TYPED(pair_of)(TYPED(rounded_product)(sum.high, (REAL)0x1p-16), TYPED(rounded_product)(sum.low, (REAL)0x1p-16));
    x = fraction_shifted(x, 16);
  }
  return TYPED(pair_tidied)(sum);
}

/* A small excess, to within 2^-180. Among all f64 the least to be expected is 2^-117. Both series are taken times
 * 46! / 2^192, which makes their coefficients exact. */
ARITHMETIC PAIR TYPED(small_excess)(REAL small, u32 k, REAL scaled_t) {
  const struct long_fraction r =
      fraction_difference(fraction_of(-small), fraction_multiple(fraction_of_words(LN2_WORDS), k));
  const struct long_fraction scaled = fraction_of(scaled_t);
  struct long_fraction t = scaled, factor = fraction_of_words(0, 0, 1), of_t = factor, of_r = factor;
  for (u32 left = k, by; (by = min_u32(left, 63)) > 0; left -= by)
    t = fraction_shifted(t, by);
  for (u32 n = 46; n > 1; n--) {
    factor = fraction_multiple(factor, n);
    of_t = fraction_less_product(factor, t, of_t);
    of_r = fraction_less_product(factor, r, of_r);
  }
  const struct long_fraction excess = fraction_less_product(fraction_less_product(factor, r, of_r), scaled, of_t);
  const bool negative = excess.high >> 63;
  const PAIR size = TYPED(pair_quotient)(
      TYPED(pair_of_fraction)(negative ? fraction_difference(fraction_of_words(0, 0, 0), excess) : excess),
      TYPED(pair_of_fraction)(factor));
  return TYPED(pair_choice)(negative, TYPED(pair_negated)(size), size);
}

/* r lies between 0.3 and 1. So does 2^k t, if the excess is small. */
RARE_ARITHMETIC REAL TYPED(rare_logaddexp)(REAL large, REAL small) {
  const REAL k = LIBRARY(floor)((-small - (REAL)0.3) * TYPED(LOG2_E));
  const WORD exponent = (WORD)(i32)k;
  const REAL scaled_t = TYPED(times_two_to)(-large, exponent);
  const PAIR whole = TYPED(pair_product)(TYPED(pair_of)(-k, 0), TYPED(pair_of)(TYPED(LN2), TYPED(LN2_LOW)));
  const PAIR r = TYPED(pair_tidied)(TYPED(pair_plus)(whole, -small));
  const PAIR loss =
      TYPED(pair_sum)(TYPED(pair_product)(r, TYPED(mean_decay)(r)),
                      TYPED(pair_product)(TYPED(pair_of)(scaled_t, 0), TYPED(mean_decay)(TYPED(pair_of)(-large, 0))));
  PAIR excess = TYPED(pair_plus)(TYPED(pair_negated)(loss), 1);
  if (FABS(TYPED(pair_value)(excess)) < (REAL)0x1p-12)
    excess = TYPED(small_excess)(small, (u32)exponent, scaled_t);
  excess = TYPED(pair_tidied)(excess);
  const REAL high = TYPED(times_two_to)(excess.high, 0 - exponent), low = TYPED(times_two_to)(excess.low, 0 - exponent);
  return LIBRARY(copysign)(FMA(low, 1 - high, TYPED(fn_log1p)(high)), excess.high);
}

ARITHMETIC REAL TYPED(fn_logaddexp)(REAL x, REAL y) {
  const REAL usual = TYPED(usual_logaddexp)(x, y);
  return TYPED(has_cancelled)(x, y, usual) ? TYPED(rare_logaddexp)(x > y ? x : y, x > y ? y : x) : usual;
}
