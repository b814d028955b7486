/* An angle is some quarter turns, which the low bits of `quarters` count, and a rest of at most 0.795 either way. */
struct TYPED(angle) {
  PAIR rest;
  WORD quarters;
};

/* Up to this size, pi / 2 in three parts leaves the rest with all its digits. */
ARITHMETIC bool TYPED(is_rare_sin)(REAL x) { return FABS(x) > EITHER(0x1p17F, 0x1p40); }
ARITHMETIC bool TYPED(is_rare_cos)(REAL x) { return TYPED(is_rare_sin)(x); }
ARITHMETIC bool TYPED(is_rare_tan)(REAL x) { return TYPED(is_rare_sin)(x); }

/* With no low part. */
ARITHMETIC struct TYPED(angle) TYPED(rough_angle)(REAL x) {
  const REAL rounded = FMA(x, TYPED(PER_QUARTER_TURN), ROUNDER), k = ROUNDER - rounded;
  const REAL rest = FMA(k, TYPED(QUARTER_TURN_LOWEST), FMA(k, TYPED(QUARTER_TURN_LOW), FMA(k, TYPED(QUARTER_TURN), x)));
  const struct TYPED(angle) angle = {{rest, 0}, BITS(rounded)};
  return angle;
}

ARITHMETIC struct TYPED(angle) TYPED(precise_angle)(REAL x) {
  const REAL rounded = FMA(x, TYPED(PER_QUARTER_TURN), ROUNDER), k = ROUNDER - rounded;
  const PAIR second = TYPED(whole_product)(k, TYPED(QUARTER_TURN_LOW));
  const PAIR sum = TYPED(ordered_sum)(FMA(k, TYPED(QUARTER_TURN), x), second.high);
  const struct TYPED(angle)
      angle = {TYPED(ordered_sum)(sum.high, sum.low + FMA(k, TYPED(QUARTER_TURN_LOWEST), second.low)), BITS(rounded)};
  return angle;
}

/* After Payne and Hanek: x is a whole number times a power of two, and only the 192 bits of 2 / pi that start at that
 * power count. Those before give whole turns. */
RARE_ARITHMETIC struct TYPED(angle) TYPED(huge_angle)(REAL x) {
  static const u64 words[] = {PER_QUARTER_TURN_WORDS};
  const u64 whole = (BITS(x) & (BITS(LEAST_NORMAL) - 1)) | BITS(LEAST_NORMAL);
  const u32 start = (u32)((BITS(x) & ~SIGN_BIT) >> FRACTION_BITS) - (BIAS + FRACTION_BITS - 62), shift = start % 64;
  const u64 *const at = words + min_u32(start / 64, sizeof words / sizeof *words - 4);
  const u64 first = at[0] << shift | at[1] >> 1 >> (63 - shift), second = at[1] << shift | at[2] >> 1 >> (63 - shift);
  const u64 carried = high_product(whole, at[2] << shift | at[3] >> 1 >> (63 - shift)),
            lower = whole * second + carried;
  const u64 upper = whole * first + high_product(whole, second) + (lower < carried);

  /* Below its top two bits, the product is the signed fraction of a quarter turn. Floats hold pieces of it exactly. */
  const u32 width = EITHER(22, 42);
  const u64 top = upper << 2 | lower >> 62, next = top << width | lower << 2 >> (64 - width);
  const u64 last = next << width | lower << (2 + width) >> (64 - width);
  const REAL unit = 1 / (REAL)(1ULL << width);
  const PAIR two =
      TYPED(whole_sum)((REAL)((i64)top >> (64 - width)) * unit, (REAL)(next >> (64 - width)) * unit * unit);
  const PAIR fraction = TYPED(pair_plus)(two, (REAL)(last >> (64 - width)) * unit * unit * unit);
  const PAIR rest =
      TYPED(pair_tidied)(TYPED(pair_product)(fraction, TYPED(pair_of)(TYPED(QUARTER_TURN), TYPED(QUARTER_TURN_LOW))));
  const REAL sign = FABS(x) == INFINITE ? NOT_A_NUMBER : x < 0 ? -1 : 1;
  const WORD quarters = (WORD)((upper >> 62) + (top >> 63));
  const struct TYPED(angle) angle = {{rest.high * sign, rest.low * sign}, x < 0 ? 0 - quarters : quarters};
  return angle;
}

ARITHMETIC REAL TYPED(turned_sine)(REAL r, WORD quarters) {
  const REAL square = r * r, sine = FMA(TYPED(sin_series)(square) * square, r, r);
  const REAL cosine = FMA(FMA(TYPED(cos_series)(square), square, (REAL)-0.5), square, 1);
  return FROM_BITS(BITS(quarters & 1 ? cosine : sine) ^ (quarters << (8 * sizeof r - 2) & SIGN_BIT));
}

/* The sine and cosine of a tidy rest, to about a third of an ULP. */
ARITHMETIC PAIR TYPED(pair_sine)(PAIR r) {
  const REAL square = r.high * r.high, low = FMA(r.low * square, (REAL)-0.5, r.low);
  return TYPED(ordered_sum)(r.high, FMA(TYPED(sin_series)(square) * square, r.high, low));
}
ARITHMETIC PAIR TYPED(pair_cosine)(PAIR r) {
  const REAL square = r.high * r.high, half = r.high * (REAL)-0.5, high = FMA(half, r.high, 1);
  const REAL low = FMA(-r.high, r.low, FMA(half, r.high, 1 - high));
  return TYPED(ordered_sum)(high, FMA(TYPED(cos_series)(square) * square, square, low));
}

/* These take x to keep the sign of a zero. */
ARITHMETIC REAL TYPED(sin_of)(REAL x, struct TYPED(angle) angle) {
  const REAL sine = TYPED(turned_sine)(angle.rest.high, angle.quarters);
  return x == 0 ? x : sine;
}
ARITHMETIC REAL TYPED(tan_of)(REAL x, struct TYPED(angle) angle) {
  const PAIR sine = TYPED(pair_sine)(angle.rest), cosine = TYPED(pair_cosine)(angle.rest);
  const bool odd = angle.quarters & 1;
  const REAL tangent = TYPED(pair_value)(TYPED(pair_quotient)(
      TYPED(pair_choice)(odd, TYPED(pair_negated)(cosine), sine), TYPED(pair_choice)(odd, sine, cosine)));
  return FABS(x) < NEGLIGIBLE ? x : tangent;
}
ARITHMETIC REAL TYPED(cos_of)(struct TYPED(angle) angle) {
  return TYPED(turned_sine)(angle.rest.high, angle.quarters + 1);
}

ARITHMETIC REAL TYPED(usual_sin)(REAL x) { return TYPED(sin_of)(x, TYPED(rough_angle)(x)); }
ARITHMETIC REAL TYPED(usual_cos)(REAL x) { return TYPED(cos_of)(TYPED(rough_angle)(x)); }
ARITHMETIC REAL TYPED(usual_tan)(REAL x) { return TYPED(tan_of)(x, TYPED(precise_angle)(x)); }

ARITHMETIC struct TYPED(angle) TYPED(unless_huge)(REAL x, struct TYPED(angle) usual) {
  return __builtin_expect(TYPED(is_rare_sin)(x), 0) ? TYPED(huge_angle)(x) : usual;
}
ARITHMETIC REAL TYPED(fn_sin)(REAL x) { return TYPED(sin_of)(x, TYPED(unless_huge)(x, TYPED(rough_angle)(x))); }
ARITHMETIC REAL TYPED(fn_cos)(REAL x) { return TYPED(cos_of)(TYPED(unless_huge)(x, TYPED(rough_angle)(x))); }
ARITHMETIC REAL TYPED(fn_tan)(REAL x) { return TYPED(tan_of)(x, TYPED(unless_huge)(x, TYPED(precise_angle)(x))); }
