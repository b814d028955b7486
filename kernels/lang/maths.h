/* The functions of <math.h> that kernels/arithmetic/functions.h computes, since C libraries differ in them. */
#ifndef GPUPRIM_KERNELS_LANG_MATHS_H
#define GPUPRIM_KERNELS_LANG_MATHS_H

/* X(the name in C, the name after fn_, its arguments) */
/* clang-format off */
#define LANG_MATHS(X)                                                                                                  \
  X(exp, exp, UNARY)     X(exp2, exp2, UNARY)   X(expm1, expm1, UNARY)   X(cbrt, cbrt, UNARY)                          \
  X(log, log, UNARY)     X(log2, log2, UNARY)   X(log10, log10, UNARY)   X(log1p, log1p, UNARY)                        \
  X(sin, sin, UNARY)     X(cos, cos, UNARY)     X(tan, tan, UNARY)       X(logb, logb, UNARY)                          \
  X(asin, asin, UNARY)   X(acos, acos, UNARY)   X(atan, atan, UNARY)     X(atan2, atan2, BINARY)                       \
  X(sinh, sinh, UNARY)   X(cosh, cosh, UNARY)   X(tanh, tanh, UNARY)     X(hypot, hypot, BINARY)                       \
  X(asinh, asinh, UNARY) X(acosh, acosh, UNARY) X(atanh, atanh, UNARY)   X(pow, pow, BINARY)                           \
  X(erf, erf, UNARY)     X(erfc, erfc, UNARY)   X(tgamma, tgamma, UNARY) X(lgamma, lgamma, UNARY)                      \
  X(fmod, fmod, BINARY)  X(ldexp, ldexp, SCALING) X(nextafter, nextafter, BINARY)                                      \
  X(copysign, settled_copysign, BINARY) X(signbit, settled_signbit, UNARY)
/* clang-format on */

#define MATHS_ENUMERATOR(name, ...) MATHS_##name,
enum maths { NO_MATHS, LANG_MATHS(MATHS_ENUMERATOR) MATHS_END };
#undef MATHS_ENUMERATOR

_Static_assert(MATHS_END <= 64, "a kernel has a bit for each");

#endif
