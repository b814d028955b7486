/* The error function and its complement. */
ARITHMETIC REAL TYPED(fn_erf)(REAL x) {
  const REAL size = FABS(x), near = FMA(TYPED(erf_series)(x * x), size, size);
  const REAL far = 1 - TYPED(moderate_exp)(TYPED(erf_tail_series)(TYPED(at_most)(size, EITHER(4, 6)) - 1));
  return LIBRARY(copysign)(size > 1 ? far : near, x);
}

/* Away from 0 it is e^-a^2 / (a + 3/8) times a function that is nearly flat. */
ARITHMETIC REAL TYPED(fn_erfc)(REAL x) {
  const REAL a = TYPED(at_most)(FABS(x), 28), t = (a - 3) * TYPED(near_inverse)(a + 3);
  const PAIR flat = TYPED(ordered_sum)((REAL)(19.0 / 32), TYPED(erfc_series)(t));
  const struct TYPED(exp_parts) parts = TYPED(pair_exp_in_parts)(TYPED(whole_product)(-a, a));
  const PAIR factor = TYPED(pair_quotient)(flat, TYPED(ordered_sum)(a, (REAL)0.375));
  const REAL rest = TYPED(pair_value)(TYPED(pair_product)(factor, TYPED(pair_tidied)(parts.rest)));
  const REAL far = TYPED(times_two_to)(rest, BITS(parts.rounded));
  const PAIR start = TYPED(ordered_sum)(1, -x);
  const REAL near = start.high + FMA(TYPED(erf_series)(x * x), -x, start.low);
  return a < (REAL)0.5 ? near : x < 0 ? 2 - far : far;
}
