/* The inverses of sine, cosine and tangent. Each finds a small angle t + t^3 series, and adds it to quarter turns. */

/* quarters pi / 2 + factor (t + tail), rounded about once. Both multipliers are 0 or powers of two. */
ARITHMETIC REAL TYPED(past_quarters)(REAL quarters, REAL factor, REAL t, REAL tail) {
  const REAL start = TYPED(rounded_product)(quarters, TYPED(QUARTER_TURN)), high = FMA(factor, t, start);
  return high + FMA(factor, tail, FMA(quarters, TYPED(QUARTER_TURN_LOW), FMA(factor, t, start - high)));
}

/* The arcsine of `size` up to a half, and past that half its arccosine. */
ARITHMETIC PAIR TYPED(small_arc)(REAL size) {
  const REAL half_rest = FMA(size, (REAL)-0.5, (REAL)0.5), root = LIBRARY(sqrt)(half_rest);
  const REAL square = size > (REAL)0.5 ? half_rest : size * size, t = size > (REAL)0.5 ? root : size;
  return TYPED(pair_of)(t, TYPED(asin_series)(square) * square * t);
}

ARITHMETIC REAL TYPED(fn_asin)(REAL x) {
  const PAIR arc = TYPED(small_arc)(FABS(x));
  const REAL far = FABS(x) > (REAL)0.5 ? 1 : 0;
  return LIBRARY(copysign)(TYPED(past_quarters)(far, FMA(far, -3, 1), arc.high, arc.low), x);
}

ARITHMETIC REAL TYPED(fn_acos)(REAL x) {
  const PAIR arc = TYPED(small_arc)(FABS(x));
  const REAL sign = LIBRARY(copysign)((REAL)1, x);
  const bool far = FABS(x) > (REAL)0.5;
  return TYPED(past_quarters)(far ? 1 - sign : 1, far ? sign + sign : -sign, arc.high, arc.low);
}

/* `t` is the tangent of the angle from the nearest axis, which is the upright one if `steep`. */
ARITHMETIC REAL TYPED(arc_from_axis)(REAL t, bool steep, REAL sign_of_x) {
  const REAL square = t * t, tail = TYPED(atan_series)(square) * square * t;
  const REAL of_diagonal = (REAL)(QUARTER_TURN_f64 / 2 - 1); /* where people know the last digit */
  return TYPED(past_quarters)(steep ? 1 : 1 - sign_of_x, steep ? -sign_of_x : sign_of_x, t,
                              t == 1 ? of_diagonal : tail);
}

ARITHMETIC REAL TYPED(fn_atan)(REAL x) {
  const REAL size = FABS(x), inverse = TYPED(near_inverse)(TYPED(at_most)(size, (REAL)0x1p100));
  return LIBRARY(copysign)(TYPED(arc_from_axis)(size > 1 ? inverse : size, size > 1, 1), x);
}

ARITHMETIC REAL TYPED(fn_atan2)(REAL y, REAL x) {
  const REAL across = FABS(x), up = FABS(y);
  const bool steep = up > across;
  const REAL ratio = (steep ? across : up) / (steep ? up : across), of_equals = up == 0 ? 0 : 1;
  return LIBRARY(copysign)(TYPED(arc_from_axis)(up == across ? of_equals : ratio, steep, LIBRARY(copysign)((REAL)1, x)),
                           y);
}
