#include "kernels/arithmetic/functions.h"

#include <criterion/criterion.h>
#include <math.h>

enum { DRAWS = 1 << 18, BINS = 64 };

/* Random123 publishes these as its known answers for Philox4x32-10. */
Test(random, philox_gives_the_published_answers) {
  static const struct {
    struct philox counter;
    u64 key;
    struct philox answer;
  } cases[] = {
      {{0, 0, 0, 0}, 0, {0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}},
      {{~0U, ~0U, ~0U, ~0U}, ~0ULL, {0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd}},
      {{0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344},
       0x299f31d0a4093822,
       {0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}},
  };
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    const struct philox got = philox_of(cases[i].counter, cases[i].key);
    cr_expect_arr_eq(&got, &cases[i].answer, sizeof got);
  }
  cr_expect_eq(fn_random_bits_u64(0, 0), 0xe169c58d6627e8d5);
}

Test(random, each_kind_follows_from_the_bits_as_documented) {
  for (u64 i = 0; i < 20000; i++) {
    const u64 seed = i * 0x9e3779b97f4a7c15, index = ~seed * 3, bound = seed >> i % 64;
    const struct philox x = philox_of((struct philox){(u32)index, (u32)(index >> 32), 0, 0}, seed);
    const unsigned __int128 high = (u64)x.b << 32 | x.a, low = (u64)x.d << 32 | x.c;
    const f64 radius = sqrt(-2 * log(ldexp(x.b >> 1, -31) + ldexp((x.a >> 1) + 0.5, -62)));
    const f64 normal = radius * sin(M_PI_2 * ((x.c & 3) + ldexp((i32)x.d, -32) + ldexp(x.c >> 2, -62)));
    if (fn_random_bits_u64(seed, index) != high || fn_random_uniform_f32(seed, index) != ldexp(x.b >> 8, -24) ||
        fn_random_uniform_f64(seed, index) != ldexp((f64)(high >> 11), -53) ||
        fn_random_below_u64(seed, index, bound) != (bound ? (high * bound + (low * bound >> 64)) >> 64 : high) ||
        !(fabs(fn_random_normal_f64(seed, index) - normal) < 1e-13 &&
          fabs(fn_random_normal_f32(seed, index) - normal) < 1e-4))
      cr_assert_fail("wrong for the seed %llu", seed);
  }
}

static f64 below_normal(f64 x) { return erfc(-x * M_SQRT1_2) / 2; }
static f64 uniform_f32(u64 seed, u64 index) { return fn_random_uniform_f32(seed, index); }
static f64 normal_f32(u64 seed, u64 index) { return below_normal(fn_random_normal_f32(seed, index)); }
static f64 normal_f64(u64 seed, u64 index) { return below_normal(fn_random_normal_f64(seed, index)); }
/* A remainder or a short product would favour some values of a bound this large. */
static f64 large_integer(u64 seed, u64 index) { return (f64)fn_random_below_u64(seed, index, 3ULL << 62) / 0x3p62; }
static f64 low_bits(u64 seed, u64 index) { return (f64)(fn_random_below_u64(seed, index, 3ULL << 62) % 192) / 192; }

/* With 63 degrees of freedom, chi squared leaves these bounds once in 10^5 times. */
static void expect_even(const unsigned counts[BINS], size_t kind, const char *what) {
  const double expected = (double)DRAWS / BINS;
  double sum = 0;
  for (size_t i = 0; i < BINS; i++)
    sum += pow(counts[i] - expected, 2) / expected;
  cr_expect(sum > 25 && sum < 125, "chi squared is %g for %s of kind %zu", sum, what, kind);
}

Test(random, draws_are_even_and_say_nothing_of_the_next_index_or_seed) {
  static f64 (*const kinds[])(u64, u64) = {uniform_f32, fn_random_uniform_f64, normal_f32,
                                           normal_f64,  large_integer,         low_bits};
  for (size_t kind = 0; kind < sizeof kinds / sizeof *kinds; kind++) {
    unsigned values[BINS] = {0}, with_next_index[BINS] = {0}, with_next_seed[BINS] = {0};
    for (u64 i = 0; i < 2ULL * DRAWS; i += 2) {
      const f64 draw = kinds[kind](7, i);
      if (!(draw >= 0 && draw < 1))
        cr_assert_fail("kind %zu gives %g", kind, draw);
      values[(int)(draw * BINS)]++;
      with_next_index[(int)(draw * 8) * 8 + (int)(kinds[kind](7, i + 1) * 8)]++;
      with_next_seed[(int)(draw * 8) * 8 + (int)(kinds[kind](8, i) * 8)]++;
    }
    expect_even(values, kind, "values");
    expect_even(with_next_index, kind, "neighbouring indices");
    expect_even(with_next_seed, kind, "neighbouring seeds");
  }
}
