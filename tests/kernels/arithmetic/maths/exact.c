/* The functions of floats that have one right answer. */
#include "kernels/arithmetic/functions.h"
#include "tests/kernels/arithmetic/maths/samples.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdint.h>

#define EXPECT(got, wanted)                                                                                            \
  do {                                                                                                                 \
    if (!is_same_float(got, wanted))                                                                                   \
      cr_assert_fail(#got " of %a and %a gives %a, not %a", x, y, (f64)(got), (f64)(wanted));                          \
  } while (0)

/* Python's definitions, but for the infinite quotients and divisors, where the array API has its own. */
#define CHECK(F, f)                                                                                                    \
  static void check_##F(F x, F y, int exponent) {                                                                      \
    const F rest = fmod##f(x, y);                                                                                      \
    const bool across = rest != 0 && (rest < 0) != (y < 0);                                                            \
    const F near = (x - rest) / y - (F)across, whole = floor##f(near) + (F)(near - floor##f(near) > 0.5);              \
    const bool plain = isinf(x) || isinf(y) || y == 0;                                                                 \
    EXPECT(fn_fmod_##F(x, y), rest);                                                                                   \
    EXPECT(fn_remainder_##F(x, y), across ? rest + y : rest == 0 ? copysign##f(0, y) : rest);                          \
    EXPECT(fn_floor_divide_##F(x, y), plain ? x / y : whole == 0 ? copysign##f(0, x / y) : whole);                     \
    EXPECT(fn_nextafter_##F(x, y), nextafter##f(x, y));                                                                \
    EXPECT(fn_ldexp_##F(x, exponent), ldexp##f(x, exponent));                                                          \
    EXPECT(fn_logb_##F(x), logb##f(x));                                                                                \
    EXPECT(fn_sign_##F(x), x == 0 ? 0 : isnan(x) ? NAN : copysign(1, x));                                              \
    EXPECT(fn_round_##F(x), nearbyint##f(x));                                                                          \
    EXPECT(fn_clip_##F(x, y, 2), isnan(x) || isnan(y) ? NAN : fmin(x == 0 && y == 0 ? x + y : fmax(x, y), 2));         \
    if (!is_rare_fmod_##F(x, y)) {                                                                                     \
      EXPECT(usual_remainder_##F(x, y), fn_remainder_##F(x, y));                                                       \
      EXPECT(usual_floor_divide_##F(x, y), fn_floor_divide_##F(x, y));                                                 \
    }                                                                                                                  \
    if (!is_rare_sin_##F(x)) {                                                                                         \
      EXPECT(usual_sin_##F(x), fn_sin_##F(x));                                                                         \
      EXPECT(usual_cos_##F(x), fn_cos_##F(x));                                                                         \
      EXPECT(usual_tan_##F(x), fn_tan_##F(x));                                                                         \
    }                                                                                                                  \
  }
CHECK(f32, f)
CHECK(f64, )

static void check(bool narrow, f64 x, f64 y, int exponent) {
  if (narrow)
    check_f32((f32)x, (f32)y, exponent);
  else
    check_f64(x, y, exponent);
}

Test(exact, functions_of_floats_follow_their_definitions) {
  static const int exponents[] = {0, 1, -1, 277, -277, 2098, -2098, INT32_MAX, INT32_MIN};
  u64 state = 2;
  for (int narrow = 0; narrow < 2; narrow++) {
    for (size_t i = 0; i < SPECIAL_COUNT; i++)
      for (size_t j = 0; j < SPECIAL_COUNT; j++)
        check(narrow, special_value(narrow, i), special_value(narrow, j), exponents[j % 9]);
    for (size_t i = 0, count = 30 * setting("GPUPRIM_TEST_SAMPLES", 3000); i < count; i++) {
      const f64 y = sample_value(narrow, &state), multiple = y * rint(sample_value(narrow, &state));
      const int exponent = (int)(sample_bits(&state) % 4400) - 2200;
      check(narrow, i % 2 ? multiple : sample_value(narrow, &state), y, narrow ? exponent / 7 : exponent);
    }
  }
}

Test(exact, signs_move_without_touching_a_nan_and_settling_makes_one_nan) {
  const f32 narrow = f32_from_bits(0xff812345);
  const f64 wide = f64_from_bits(0x7ff0000012345678);
  cr_expect(f32_bits(fn_negative_f32(narrow)) == 0x7f812345 && f32_bits(fn_abs_f32(narrow)) == 0x7f812345);
  cr_expect(f64_bits(fn_copysign_f64(wide, -0.0)) == 0xfff0000012345678 && fn_signbit_f32(narrow) == 1);
  cr_expect(f32_bits(fn_settle_f32(narrow)) == 0x7fc00000 && f64_bits(fn_settle_f64(wide)) == 0x7ff8000000000000);
  cr_expect_eq(f32_bits(fn_settle_f32(-0.0F)), 0x80000000);
}

Test(exact, nextafter_walks_through_every_16_bit_float) {
  for (u16 bits = 0; bits < 0x7f80; bits++) {
    const f32 brain = load_bf16(bits), next_brain = load_bf16((u16)(bits + 1));
    const f32 half = load_f16(bits), next_half = load_f16((u16)(bits + 1));
    if (fn_nextafter_bf16_f32(brain, INFINITY) != next_brain || fn_nextafter_bf16_f32(-next_brain, 0) != -brain ||
        (bits < 0x7c00 &&
         (fn_nextafter_f16_f32(-half, -INFINITY) != -next_half || fn_nextafter_f16_f32(next_half, -1) != half)))
      cr_assert_fail("wrong beside %#x", bits);
  }
}

/* x to the power y, modulo 2^64, by the bits of y from the top. */
static u64 wrapped_power(u64 x, u64 y) {
  u64 power = 1;
  for (int bit = 63; bit >= 0; bit--)
    power *= y >> bit & 1 ? power * x : power;
  return power;
}

#define EXPECT_WHOLE(V, name, wanted)                                                                                  \
  if ((V)fn_##name##_##V((V)x, (V)y) != (V)(wanted))                                                                   \
  cr_assert_fail(#name " of " #V " is wrong for %lld and %lld", (i64)x, (i64)y)

/* In 128 bits nothing overflows. */
#define CHECK_WHOLE(V)                                                                                                 \
  static void check_##V(__int128 x, __int128 y) {                                                                      \
    const __int128 rest = y ? (x % y + y) % y : 0, width = sizeof(V) << 3;                                             \
    EXPECT_WHOLE(V, remainder, rest);                                                                                  \
    EXPECT_WHOLE(V, floor_divide, y ? (x - rest) / y : 0);                                                             \
    EXPECT_WHOLE(V, fmod, y ? x % y : 0);                                                                              \
    EXPECT_WHOLE(V, pow, y >= 0 || x == 1 || x == -1 ? wrapped_power((u64)x, (u64)y) : 0);                             \
    EXPECT_WHOLE(V, bitwise_left_shift, y >= 0 && y < width ? (u64)x << y : 0);                                        \
    EXPECT_WHOLE(V, bitwise_right_shift, x >> (y >= 0 && y < width ? y : 100));                                        \
    EXPECT_WHOLE(V, minimum, x < y ? x : y);                                                                           \
    EXPECT_WHOLE(V, less_equal, x <= y);                                                                               \
    if (fn_sign_##V((V)x) != (V)((x > 0) - (x < 0)) || fn_abs_##V((V)x) != (V)(x < 0 ? -x : x) ||                      \
        fn_negative_##V((V)x) != (V)-x)                                                                                \
      cr_assert_fail("a sign of " #V " is wrong for %lld", (i64)x);                                                    \
  }
CHECK_WHOLE(i32)
CHECK_WHOLE(i64)
CHECK_WHOLE(u32)
CHECK_WHOLE(u64)

Test(exact, functions_of_integers_follow_their_definitions) {
  enum { COUNT = 300 };
  u64 values[COUNT] = {0, 1, 2, 3, 7, 31, 32, 33, 63, 64, 65, INT32_MAX, 1U << 31, UINT32_MAX, INT64_MAX, 1ULL << 63};
  u64 state = 3;
  for (size_t i = 16; i < COUNT; i++)
    values[i] = i < COUNT / 2 ? sample_bits(&state) >> i % 64 : 0 - values[i - COUNT / 2];
  for (size_t i = 0; i < COUNT; i++)
    for (size_t j = 0; j < COUNT; j++) {
      check_i32((i32)values[i], (i32)values[j]);
      check_i64((i64)values[i], (i64)values[j]);
      check_u32((u32)values[i], (u32)values[j]);
      check_u64(values[i], values[j]);
    }
}
