#include "tests/kernels/arithmetic/maths/samples.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

f64 special_value(bool narrow, size_t i) {
  /* clang-format off */
  const f64 sizes[SPECIAL_COUNT / 2] = {
      0, INFINITY, NAN, 0.5, 1, 2, 2.5, 3, 10, 0x1p60,
      narrow ? FLT_TRUE_MIN : DBL_TRUE_MIN, narrow ? FLT_MIN : DBL_MIN, narrow ? FLT_MAX : DBL_MAX,
      narrow ? 0x1p24 - 1 : 0x1p53 - 1};
  /* clang-format on */
  return i % 2 ? -sizes[i / 2] : sizes[i / 2];
}

u64 sample_bits(u64 *state) {
  u64 x = *state += 0x9e3779b97f4a7c15;
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
  x = (x ^ x >> 27) * 0x94d049bb133111eb;
  return x ^ x >> 31;
}

/* The last three are the f32 and two f64 that lie nearest to a multiple of pi / 2, the last for its size. */
/* clang-format off */
static const f64 landmarks[] = {
    0x1p-27, 0x1p-12, M_LN2 / 2, M_SQRT2 - 1, 0.5, 0.625, M_SQRT1_2, M_PI_4, 0.9375, 1, 1, 1.0625, M_SQRT2, 1.875, 2, 2.125,
    4, 6, 10.05, 12, 20, 27.2, 35.04, 87.3365, 88.72283905, 89.41598629, 103.97207708, 128, 150, 171.62437695630272,
    708.396418532264, 709.782712893384, 710.475860073944, 745.133219101941, 1024, 1075, 0x1p12, 0x1p17, 0x1p27, 0x1p40,
    0x1.f37c8ap95, 0x1.6ac5b262ca1ffp849, 0x1.6c6cbc45dc8dep5};
/* clang-format on */

f64 sample_value(bool narrow, u64 *state) {
  const u64 bits = sample_bits(state), choice = sample_bits(state), pick = choice >> 16;
  const f64 fraction = (f64)(bits >> 11) * 0x1p-53;
  const f64 landmark = landmarks[pick % (sizeof landmarks / sizeof *landmarks)];
  f64 size;
  switch (choice % 8) {
  case 0:
    return narrow ? f32_from_bits((u32)bits) : f64_from_bits(bits);
  case 1:
    size = ldexp(1 + fraction, (int)(pick % 100) - 56);
    break;
  case 2:
    size = landmark * (1 + ldexp(fraction - 0.5, -(int)((pick >> 16) % (narrow ? 28 : 57))));
    break;
  case 3:
    size = landmark * fraction;
    break;
  case 4:
    size = (f64)(bits >> (20 + pick % 44)) * (choice & 16 ? M_PI_2 : 0.5);
    break;
  default:
    size = ldexp(fraction, (int)(pick % 5) - 1);
  }
  size = choice & 8 ? -size : size;
  return narrow ? (f32)size : size;
}

size_t setting(const char *variable, size_t usual) {
  const char *text = getenv(variable);
  return text ? strtoul(text, NULL, 10) : usual;
}
