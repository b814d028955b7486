#include "tests/kernels/arithmetic/maths/subjects.h"

#include <float.h>
#include <math.h>
#include <mpfr.h>

enum { PRECISION = 128, CANCELLING_PRECISION = 320 };

static void true_logaddexp(mpfr_t out, mpfr_t x, mpfr_t y) {
  if (mpfr_less_p(x, y))
    mpfr_swap(x, y);
  if (mpfr_inf_p(x) && !mpfr_nan_p(y)) {
    mpfr_set(out, x, MPFR_RNDN);
    return;
  }
  MPFR_DECL_INIT(term, CANCELLING_PRECISION);
  mpfr_sub(term, y, x, MPFR_RNDN);
  mpfr_exp(term, term, MPFR_RNDN);
  mpfr_log1p(term, term, MPFR_RNDN);
  mpfr_add(out, term, x, MPFR_RNDN);
}

static void true_value(enum subject_id id, mpfr_t out, mpfr_t x, mpfr_t y) {
#define mpfr_tgamma mpfr_gamma
#define mpfr_lgamma(result, argument, rounding) mpfr_lgamma(result, &(int){0}, argument, rounding)
#define mpfr_logaddexp(result, first, second, rounding) true_logaddexp(result, first, second)
#define CALL_1(function) function(out, x, MPFR_RNDN)
#define CALL_2(function) function(out, x, y, MPFR_RNDN)
#define CASE(name, arguments, ...)                                                                                     \
  case SUBJECT_##name:                                                                                                 \
    CALL_##arguments(mpfr_##name);                                                                                     \
    break;
  switch (id) {
    SUBJECTS(CASE)
  default:
    break;
  }
}

/* Where terms cancel, docs/functions.md promises the last place of this and no finer. */
static double cancelled(enum subject_id id, f64 x) { return id == SUBJECT_lgamma && x < -2 ? 0.5 : 0; }

double error_ulp(enum subject_id id, bool narrow, f64 x, f64 y, f64 got) {
  MPFR_DECL_INIT(first, DBL_MANT_DIG);
  MPFR_DECL_INIT(second, DBL_MANT_DIG);
  MPFR_DECL_INIT(truth, PRECISION);
  mpfr_set_d(first, x, MPFR_RNDN);
  mpfr_set_d(second, y, MPFR_RNDN);
  true_value(id, truth, first, second);
  const f64 nearest = narrow ? mpfr_get_flt(truth, MPFR_RNDN) : mpfr_get_d(truth, MPFR_RNDN);
  if (isnan(nearest) || isnan(got))
    return isnan(nearest) && isnan(got) ? 0 : INFINITY;
  const double floor = cancelled(id, x);
  const bool special = isinf(x) || isinf(y) || (subjects[id].arguments == 1 && x == 0);
  if (floor == 0 && !signbit(got) != !signbit(nearest))
    return INFINITY;
  if (special || isinf(nearest) || (floor == 0 && mpfr_zero_p(truth)))
    return got == nearest ? 0 : INFINITY;
  const int digits = narrow ? FLT_MANT_DIG : DBL_MANT_DIG;
  const f64 size = fmax(fabs(mpfr_get_d(truth, MPFR_RNDZ)), fmax(floor, narrow ? FLT_MIN : DBL_MIN));
  mpfr_sub_d(truth, truth, got, MPFR_RNDN);
  mpfr_mul_2si(truth, truth, digits - 1 - ilogb(size), MPFR_RNDN);
  return fabs(mpfr_get_d(truth, MPFR_RNDN));
}
