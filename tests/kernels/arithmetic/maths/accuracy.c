/* With --verbose these print the worst errors, from which docs/functions.md has its table. */
#include "tests/kernels/arithmetic/maths/samples.h"
#include "tests/kernels/arithmetic/maths/subjects.h"

#include <criterion/criterion.h>
#include <math.h>

struct worst {
  double ulp;
  f64 x, y, got;
};

static void judge(enum subject_id id, bool narrow, f64 x, f64 y, struct worst *worst) {
  const f64 got = narrow ? subjects[id].of_f32((f32)x, (f32)y) : subjects[id].of_f64(x, y);
  const double ulp = error_ulp(id, narrow, x, y, got);
  if (ulp > worst->ulp)
    *worst = (struct worst){ulp, x, y, got};
}

/* Half of all are picked for x, since most pairs only overflow or leave one argument lost beside the other. */
static f64 second_argument(enum subject_id id, bool narrow, f64 x, u64 *state) {
  const f64 any = sample_value(narrow, state), spread = (f64)(i64)sample_bits(state) * 0x1p-63;
  f64 y = x * spread * 4;
  if (id == SUBJECT_pow)
    y = (narrow ? 105 : 746) * spread / log(fabs(x));
  if (id == SUBJECT_pow && x < 0)
    y = rint(y);
  return sample_bits(state) & 1 ? any : narrow ? (f32)y : y;
}

static void judge_all(bool narrow) {
  const size_t count = setting("GPUPRIM_TEST_SAMPLES", 3000);
  for (enum subject_id id = 0; id < SUBJECT_COUNT; id++) {
    const bool two = subjects[id].arguments == 2;
    struct worst worst = {0};
    for (size_t i = 0; i < SPECIAL_COUNT; i++)
      for (size_t j = 0; j < (two ? SPECIAL_COUNT : 1); j++)
        judge(id, narrow, special_value(narrow, i), special_value(narrow, j), &worst);
    u64 state = id;
    for (size_t i = 0; i < count; i++) {
      const f64 x = sample_value(narrow, &state);
      judge(id, narrow, x, two ? second_argument(id, narrow, x, &state) : 0, &worst);
    }
    cr_log_info("%s of f%d: %.3f ULP", subjects[id].name, narrow ? 32 : 64, worst.ulp);
    cr_expect_leq(worst.ulp, subjects[id].most_ulp, "%s(%a, %a) gives %a, which is off by %.3f ULP", subjects[id].name,
                  worst.x, worst.y, worst.got, worst.ulp);
  }
}

Test(accuracy, f32_is_within_its_bounds_and_has_the_special_cases) { judge_all(true); }
Test(accuracy, f64_is_within_its_bounds_and_has_the_special_cases) { judge_all(false); }

/* e^x + e^y is near 1, by every distance down to the least that floats allow. */
Test(accuracy, logaddexp_keeps_its_digits_where_its_terms_cancel) {
  for (int narrow = 0; narrow < 2; narrow++) {
    struct worst worst = {0};
    u64 state = 1;
    for (size_t i = 0; i < setting("GPUPRIM_TEST_SAMPLES", 3000) * 4; i++) {
      const f64 fraction = (f64)(sample_bits(&state) >> 11) * 0x1p-53;
      const f64 spread = (f64)(i64)sample_bits(&state) * 0x1p-62;
      const f64 wide = -ldexp(fraction, -(int)(sample_bits(&state) % (i % 4 ? 3 : narrow ? 150 : 1075)));
      const f64 x = narrow ? (f32)wide : wide;
      const f64 y = log(-expm1(x)) + ldexp(spread, -(int)(sample_bits(&state) % (i & 4 ? 4 : narrow ? 30 : 60)));
      judge(SUBJECT_logaddexp, narrow, x, narrow ? (f32)y : y, &worst);
    }
    cr_log_info("logaddexp of f%d near 0: %.3f ULP", narrow ? 32 : 64, worst.ulp);
    cr_expect_leq(worst.ulp, 2, "logaddexp(%a, %a) gives %a, which is off by %.3f ULP", worst.x, worst.y, worst.got,
                  worst.ulp);
  }
}

Test(accuracy, the_judge_sees_errors_and_wrong_special_cases) {
  cr_expect_eq(error_ulp(SUBJECT_exp2, true, 3, 0, 8 + 0x3p-20), 3);
  cr_expect_eq(error_ulp(SUBJECT_exp2, false, -1074, 0, 0), 1);
  cr_expect_eq(error_ulp(SUBJECT_sin, false, -0.0, 0, 0.0), INFINITY);
  cr_expect_eq(error_ulp(SUBJECT_log, true, -1, 0, 0), INFINITY);
}

Test(accuracy, vectors_with_fma_give_the_bits_of_plain_code) {
  enum { COUNT = 20000 };
  static f32 x[COUNT], y[COUNT], out[COUNT];
  u64 state = 1;
  for (size_t i = 0; i < COUNT; i++) {
    const bool special = i / SPECIAL_COUNT < SPECIAL_COUNT;
    x[i] = (f32)(special ? special_value(true, i / SPECIAL_COUNT) : sample_value(true, &state));
    y[i] = (f32)(special ? special_value(true, i % SPECIAL_COUNT) : sample_value(true, &state));
  }
  for (enum subject_id id = 0; id < SUBJECT_COUNT; id++) {
    apply_to_f32(id, COUNT, x, y, out);
    for (size_t i = 0; i < COUNT; i++)
      if (!is_same_float(out[i], subjects[id].of_f32(x[i], y[i])))
        cr_assert_fail("%s(%a, %a) differs", subjects[id].name, x[i], y[i]);
  }
}

static void expect_exact(enum subject_id id, f64 x, f64 y, f64 wanted) {
  const bool fits = (f32)x == x && (f32)wanted == wanted;
  if (subjects[id].of_f64(x, y) != wanted || (fits && subjects[id].of_f32((f32)x, (f32)y) != wanted))
    cr_assert_fail("%s(%a, %a) is not %a", subjects[id].name, x, y, wanted);
}

Test(accuracy, results_that_people_know_to_be_whole_are_exact) {
  for (int k = -1074; k < 1024; k++) {
    expect_exact(SUBJECT_exp2, k, 0, ldexp(1, k));
    expect_exact(SUBJECT_pow, 2, k, ldexp(1, k));
    expect_exact(SUBJECT_log2, ldexp(1, k), 0, k);
  }
  f64 power = 1, factorial = 1;
  for (int k = 0; k <= 22; k++, power *= 10, factorial *= k) {
    expect_exact(SUBJECT_log10, power, 0, k);
    expect_exact(SUBJECT_pow, 10, k, power);
    expect_exact(SUBJECT_tgamma, k + 1, 0, factorial);
  }
  for (int whole = -4000; whole <= 4000; whole++) {
    const f64 n = whole;
    expect_exact(SUBJECT_pow, n, 1, n);
    expect_exact(SUBJECT_pow, n, 2, n * n);
    expect_exact(SUBJECT_pow, n, 3, n * n * n);
    expect_exact(SUBJECT_pow, n * n, 0.5, fabs(n));
    expect_exact(SUBJECT_cbrt, n * n * n, 0, n);
  }
  expect_exact(SUBJECT_hypot, 5, -12, 13);
  expect_exact(SUBJECT_acos, -1, 0, M_PI);
  expect_exact(SUBJECT_atan, 1, 0, M_PI_4);
}
