/* The maths of f64: what families.h is written in. */
#define REAL f64
#define WORD u64
#define TYPED(name) name##_f64
#define BITS f64_bits
#define FROM_BITS f64_from_bits
#define LIBRARY(name) C_LIBRARY(name)
#define FRACTION_BITS 52
#define BIAS 1023
#define EITHER(narrow, wide) wide

#include "kernels/arithmetic/maths/families.h"
