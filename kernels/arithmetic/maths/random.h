/* Random floats, each from the 128 bits that Philox gives for one seed and index. They convert only signed 32-bit
 * integers, as vector units can. */

/* The top 24 or 53 bits of fn_random_bits_u64, as a fraction. */
ARITHMETIC REAL TYPED(fn_random_uniform)(u64 seed, u64 index) {
  const struct philox x = philox_at(seed, index);
  const REAL top = (REAL)(i32)(x.b >> 8) * (REAL)0x1p-24;
  return EITHER(top, FMA((REAL)(i32)((x.b & 0xff) << 21 | x.a >> 11), 0x1p-53, top));
}

/* After Box and Muller. The radius comes from a fraction of 62 bits that is never 0, so that it reaches 9.3 in f32 too.
 * The angle is drawn as quarter turns and a rest, which leaves nothing to reduce. */
ARITHMETIC REAL TYPED(fn_random_normal)(u64 seed, u64 index) {
  const struct philox x = philox_at(seed, index);
  const REAL fraction =
      FMA((REAL)(i32)(x.b >> 1), (REAL)0x1p-31, FMA((REAL)(i32)(x.a >> 1), (REAL)0x1p-62, (REAL)0x1p-63));
  const REAL logarithm = TYPED(pair_value)(TYPED(log_of_parts)(TYPED(normal_in_parts)(fraction, 0), -(REAL)0));
  const REAL rest = FMA((REAL)(i32)(x.c >> 2), (REAL)0x1p-30, (REAL)(i32)x.d) * (TYPED(QUARTER_TURN) * (REAL)0x1p-32);
  return LIBRARY(sqrt)(-2 * logarithm) * TYPED(turned_sine)(rest, x.c);
}
