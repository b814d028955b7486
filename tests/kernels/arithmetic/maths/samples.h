/* Arguments that try a function of floats. */
#ifndef GPUPRIM_TESTS_KERNELS_ARITHMETIC_MATHS_SAMPLES_H
#define GPUPRIM_TESTS_KERNELS_ARITHMETIC_MATHS_SAMPLES_H

#include "kernels/arithmetic/types.h"

#include <stddef.h>

/* Zeros, infinities, NaN, the ends of the type and whole numbers, of both signs. All values are f32 if `narrow`. */
enum { SPECIAL_COUNT = 28 };
f64 special_value(bool narrow, size_t i);

u64 sample_bits(u64 *state);

/* From the whole type, from the ranges where functions are used, and from beside the places where they change course.
 */
f64 sample_value(bool narrow, u64 *state);

/* The number in the environment variable, or else `usual`. */
size_t setting(const char *variable, size_t usual);

/* NaNs count as one value. */
static inline bool is_same_float(f64 x, f64 y) { return f64_bits(x) == f64_bits(y) || (x != x && y != y); }

#endif
