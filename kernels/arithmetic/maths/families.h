/* Each of these files is written once for both kinds of float, and is read twice: by way of f32.h and of f64.h.
 *
 * They use only operations that IEEE 754 rounds correctly, so all devices agree. They choose between values and do not
 * branch, so loops over them vectorise and a GPU's threads stay together. */
#define SIGN_BIT ((WORD)1 << (8 * sizeof(WORD) - 1))
#define INFINITE FROM_BITS((WORD)(2 * BIAS + 1) << FRACTION_BITS)
#define NOT_A_NUMBER FROM_BITS((WORD)(4 * BIAS + 3) << (FRACTION_BITS - 1))
#define LEAST_NORMAL FROM_BITS((WORD)1 << FRACTION_BITS)
/* Adding this rounds to a whole number, which the low bits of the sum then hold. */
#define ROUNDER EITHER(0x1.8p23F, 0x1.8p52)
/* Below this, x^2 is lost beside 1. */
#define NEGLIGIBLE EITHER(0x1p-12F, 0x1p-27)
#define FMA TYPED(multiply_add)
#define FABS LIBRARY(fabs)
#define PAIR struct TYPED(real_pair)

/* clang-format off */
#include "kernels/arithmetic/maths/basic.h"
#include "kernels/arithmetic/maths/remainder.h"
#include "kernels/arithmetic/maths/pairs.h"
#include "kernels/arithmetic/maths/exponential.h"
#include "kernels/arithmetic/maths/logarithm.h"
#include "kernels/arithmetic/maths/power.h"
#include "kernels/arithmetic/maths/logaddexp.h"
#include "kernels/arithmetic/maths/trigonometric.h"
#include "kernels/arithmetic/maths/angle.h"
#include "kernels/arithmetic/maths/hyperbolic.h"
#include "kernels/arithmetic/maths/erf.h"
#include "kernels/arithmetic/maths/random.h"
/* clang-format on */

#undef REAL
#undef WORD
#undef TYPED
#undef BITS
#undef FROM_BITS
#undef LIBRARY
#undef FRACTION_BITS
#undef BIAS
#undef EITHER
#undef SIGN_BIT
#undef INFINITE
#undef NOT_A_NUMBER
#undef LEAST_NORMAL
#undef ROUNDER
#undef NEGLIGIBLE
#undef FMA
#undef FABS
#undef PAIR
