/* Each of these files is written once for both kinds of float, and is read twice: by way of f32.h and of f64.h. */
#include "kernels/arithmetic/maths/basic.h"

#include "kernels/arithmetic/maths/remainder.h"

#include "kernels/arithmetic/maths/series.h"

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
