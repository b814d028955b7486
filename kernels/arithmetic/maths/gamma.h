/* The gamma function and its logarithm. They work in pairs of f64, for f32 too, and are calls. */
#ifndef GPUPRIM_KERNELS_ARITHMETIC_MATHS_GAMMA_H
#define GPUPRIM_KERNELS_ARITHMETIC_MATHS_GAMMA_H

RARE_ARITHMETIC struct real_pair_f64 log_of_size(struct real_pair_f64 x) {
  const struct real_pair_f64 logarithm = precise_log_f64(C_LIBRARY(fabs)(x.high));
  return pair_of_f64(logarithm.high, logarithm.low + x.low / x.high);
}

/* x sin(pi x) / pi, whose inverse is -gamma(x) gamma(-x). */
ARITHMETIC struct real_pair_f64 gamma_reflector(f64 x) {
  const f64 quarters = C_LIBRARY(rint)(x + x);
  const struct real_pair_f64 quarter_turn = {QUARTER_TURN_f64, QUARTER_TURN_LOW_f64};
  const struct real_pair_f64 rest = pair_product_f64(pair_of_f64(x + x - quarters, 0), quarter_turn);
  const struct real_pair_f64 sine = (i64)quarters & 1 ? pair_cosine_f64(rest) : pair_sine_f64(rest);
  return pair_quotient_f64(pair_product_f64(sine, pair_of_f64(x * 0.5, 0)), quarter_turn);
}

/* log |gamma(x)| by Stirling's series, which is short from 12 on. x is no pole, and lies between 2^-60 and 2^60. */
RARE_ARITHMETIC struct real_pair_f64 log_gamma(f64 x) {
  const bool reflects = x < -20;
  struct real_pair_f64 z = {reflects ? -x : x, 0}, rising = reflects ? gamma_reflector(x) : pair_of_f64(1, 0);
  for (int steps = 1; z.high < 12; z = whole_sum_f64(x, steps++))
    rising = pair_product_f64(rising, z);
  const f64 inverse = 1 / z.high;
  struct real_pair_f64 sum = pair_product_f64(pair_plus_f64(z, -0.5), log_of_size(z));
  sum = pair_sum_f64(pair_sum_f64(sum, pair_negated_f64(z)), pair_of_f64(LOG_ROOT_TURN_f64, LOG_ROOT_TURN_LOW_f64));
  sum = pair_plus_f64(sum, rounded_product_f64(stirling_series_f64(inverse * inverse), inverse));
  sum = pair_sum_f64(reflects ? pair_negated_f64(sum) : sum, pair_negated_f64(log_of_size(rising)));
  return whole_sum_f64(sum.high, sum.low);
}

ARITHMETIC bool is_gamma_pole(f64 x) { return x <= 0 && C_LIBRARY(floor)(x) == x; }

ARITHMETIC f64 fn_tgamma_f64(f64 x) {
  if (!(C_LIBRARY(fabs)(x) >= 0x1p-60))
    return 1 / x;
  if (is_gamma_pole(x))
    return f32_from_bits(0x7fc00000);
  const f64 size = pair_exp_f64(log_gamma(at_most_f64(x, 200)));
  return x < 0 && (i64)C_LIBRARY(floor)(x) & 1 ? -size : size;
}

ARITHMETIC f64 fn_lgamma_f64(f64 x) {
  if (!fn_isfinite_f64(x))
    return x * x;
  if (is_gamma_pole(x))
    return f32_from_bits(0x7f800000);
  if (C_LIBRARY(fabs)(x) < 0x1p-60)
    return -log_of_size(pair_of_f64(x, 0)).high;
  if (x > 0x1p60) {
    const struct real_pair_f64 factor = pair_plus_f64(log_of_size(pair_of_f64(x, 0)), -1);
    return multiply_add_f64(x, factor.high, x * factor.low);
  }
  /* Near these zeros the terms of log_gamma cancel. */
  if (C_LIBRARY(fabs)(x - 1) < 0.0625)
    return multiply_add_f64(x - 1, lgamma_one_series_f64(x - 1), 0);
  if (C_LIBRARY(fabs)(x - 2) < 0.125)
    return (x - 2) * lgamma_two_series_f64(x - 2);
  return log_gamma(x).high;
}

ARITHMETIC f32 fn_tgamma_f32(f32 x) { return (f32)fn_tgamma_f64(x); }
ARITHMETIC f32 fn_lgamma_f32(f32 x) { return (f32)fn_lgamma_f64(x); }

#endif
