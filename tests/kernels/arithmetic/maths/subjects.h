/* The functions that round more than once, and their judge. */
#ifndef GPUPRIM_TESTS_KERNELS_ARITHMETIC_MATHS_SUBJECTS_H
#define GPUPRIM_TESTS_KERNELS_ARITHMETIC_MATHS_SUBJECTS_H

#include "kernels/arithmetic/types.h"

#include <stddef.h>

/* X(name, arguments, the most ULP that it may be off, what f(-x) is in terms of f(x), or 0) */
/* clang-format off */
#define SUBJECTS_OF_EXPRESSIONS(X)                                                                                     \
  X(exp, 1, 1, 0) X(exp2, 1, 1, 0) X(expm1, 1, 2, 0) X(log, 1, 1, 0) X(log2, 1, 2, 0) X(log10, 1, 2, 0)                \
  X(log1p, 1, 2, 0) X(cbrt, 1, 1, -1) X(sin, 1, 2, -1) X(cos, 1, 2, 1) X(tan, 1, 2, -1) X(asin, 1, 2, -1)              \
  X(acos, 1, 2, 0) X(atan, 1, 2, -1) X(sinh, 1, 2, -1) X(cosh, 1, 2, 1) X(tanh, 1, 2, -1) X(asinh, 1, 2, -1)           \
  X(acosh, 1, 2, 0) X(atanh, 1, 2, -1) X(erf, 1, 2, -1) X(pow, 2, 2, 0) X(atan2, 2, 2, 0) X(hypot, 2, 2, 0)            \
  X(logaddexp, 2, 2, 0)
#define SUBJECTS(X) SUBJECTS_OF_EXPRESSIONS(X) X(erfc, 1, 2, 0) X(tgamma, 1, 2, 0) X(lgamma, 1, 2, 0)
/* clang-format on */

#define SUBJECT_ENUMERATOR(name, ...) SUBJECT_##name,
enum subject_id { SUBJECTS(SUBJECT_ENUMERATOR) SUBJECT_COUNT };

struct subject {
  const char *name;
  int arguments, most_ulp, parity;
  f32 (*of_f32)(f32 x, f32 y); /* as a processor without FMA runs them */
  f64 (*of_f64)(f64 x, f64 y);
};
extern const struct subject subjects[SUBJECT_COUNT];

/* Fills `out` with vector instructions and FMA, where the processor has them. */
void apply_to_f32(enum subject_id id, size_t count, const f32 *x, const f32 *y, f32 *out);

/* How far `got` is from MPFR's result, in units of the last place of an f32 or an f64. It is infinite for a wrong sign
 * or special case. */
double error_ulp(enum subject_id id, bool narrow, f64 x, f64 y, f64 got);

#endif
