/* The maths of f32: what families.h is written in. */
#define REAL f32
#define WORD u32
#define TYPED(name) name##_f32
#define BITS f32_bits
#define FROM_BITS f32_from_bits
#define LIBRARY(name) C_LIBRARY(name##f)
#define FRACTION_BITS 23
#define BIAS 127
/* The first for f32, the second for f64. */
#define EITHER(narrow, wide) narrow

#include "kernels/arithmetic/maths/families.h"
