/* Remainders, which are exact, and the quotient that goes with Python's. */

/* A usual quotient is small enough that rounding moves its whole part by at most one. */
ARITHMETIC bool TYPED(is_rare_fmod)(REAL x, REAL y) {
  return !((FABS(x) < FABS(y) * (REAL)((WORD)1 << (FRACTION_BITS - 1))) & (FABS(y) < INFINITE));
}
ARITHMETIC bool TYPED(is_rare_remainder)(REAL x, REAL y) { return TYPED(is_rare_fmod)(x, y); }
ARITHMETIC bool TYPED(is_rare_floor_divide)(REAL x, REAL y) { return TYPED(is_rare_fmod)(x, y); }

ARITHMETIC REAL TYPED(usual_fmod)(REAL x, REAL y) {
  const REAL size = FABS(x), unit = FABS(y);
  const REAL rest = FMA(-LIBRARY(trunc)(size / unit), unit, size);
  return LIBRARY(copysign)(rest < 0 ? rest + unit : rest, x);
}
RARE_ARITHMETIC REAL TYPED(rare_fmod)(REAL x, REAL y) { return LIBRARY(fmod)(x, y); }
ARITHMETIC REAL TYPED(fn_fmod)(REAL x, REAL y) {
  return TYPED(is_rare_fmod)(x, y) ? TYPED(rare_fmod)(x, y) : TYPED(usual_fmod)(x, y);
}

/* `rest` is fmod(x, y) in these. */
ARITHMETIC bool TYPED(is_across)(REAL rest, REAL y) { return (rest != 0) & ((rest < 0) != (y < 0)); }
ARITHMETIC REAL TYPED(floored_rest)(REAL rest, REAL y) {
  return LIBRARY(copysign)(TYPED(is_across)(rest, y) ? rest + y : rest, y);
}
ARITHMETIC REAL TYPED(usual_remainder)(REAL x, REAL y) { return TYPED(floored_rest)(TYPED(usual_fmod)(x, y), y); }
ARITHMETIC REAL TYPED(fn_remainder)(REAL x, REAL y) { return TYPED(floored_rest)(TYPED(fn_fmod)(x, y), y); }

/* The quotient may have rounded up to a whole number, which the sign of what is left shows. */
ARITHMETIC REAL TYPED(usual_floor_divide)(REAL x, REAL y) {
  const REAL whole = LIBRARY(floor)(x / y);
  return TYPED(is_across)(FMA(-whole, y, x), y) ? whole - 1 : whole;
}
/* Where floats are too far apart to hold every whole number, NumPy's steps decide the result. */
RARE_ARITHMETIC REAL TYPED(rare_floor_divide)(REAL x, REAL y) {
  if (!TYPED(fn_isfinite)(x) || !TYPED(fn_isfinite)(y) || y == 0 || x == 0)
    return x / y;
  const REAL rest = TYPED(rare_fmod)(x, y), near = (x - rest) / y - (REAL)TYPED(is_across)(rest, y);
  const REAL whole = LIBRARY(floor)(near);
  return near - whole > (REAL)0.5 ? whole + 1 : whole;
}
ARITHMETIC REAL TYPED(fn_floor_divide)(REAL x, REAL y) {
  return TYPED(is_rare_fmod)(x, y) ? TYPED(rare_floor_divide)(x, y) : TYPED(usual_floor_divide)(x, y);
}
