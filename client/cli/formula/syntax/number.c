#include "client/cli/formula/syntax/number.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define TOO_LARGE "this whole number is too large: write a float, such as 1e40"
#define BY_ZERO "this divides by zero: write inf or nan if that is meant"

enum { LITERAL_BYTES = 2048 }; /* the exact decimal of any double is shorter */

static const char *read_whole(const char *digits, int base, struct number *number) {
  *number = whole_number(0);
  for (const char *at = digits; *at || at == digits; at++) {
    const int digit = *at >= '0' && *at <= '9' ? *at - '0' : *at >= 'a' && *at <= 'f' ? *at - 'a' + 10 : base;
    if (digit >= base)
      return "this is not a number";
    if (__builtin_mul_overflow(number->whole, base, &number->whole) ||
        __builtin_add_overflow(number->whole, digit, &number->whole))
      return TOO_LARGE;
  }
  return NULL;
}

const char *number_from_literal(const char *text, size_t length, struct number *number) {
  char plain[LITERAL_BYTES] = "", *end = plain;
  if (length >= sizeof plain)
    return "this number has too many digits";
  for (size_t i = 0; i < length; i++)
    if (text[i] != '_' || i + 1 == length || !isxdigit((unsigned char)text[i + 1]))
      *end++ = (char)tolower((unsigned char)text[i]);
  if (plain[0] == '0' && plain[1] && strchr("xob", plain[1]))
    return read_whole(plain + 2, plain[1] == 'x' ? 16 : plain[1] == 'o' ? 8 : 2, number);
  if (!plain[strspn(plain, "0123456789")])
    return plain[0] == '0' && plain[strspn(plain, "0")] ? "a whole number cannot start with 0, and its digits are "
                                                          "grouped as in 1_000"
                                                        : read_whole(plain, 10, number);
  *number = real_number(strtod(plain, &end));
  if (!strcmp(end, "j"))
    return "there are no complex numbers";
  if (*end)
    return "this is not a number: write one as in 12, 0.5 or 1e-3, and a product as in 2 * x";
  return isinf(number->real) ? "this does not fit in f64: write inf if that is meant" : NULL;
}

static const char *whole_power(__int128 base, __int128 exponent, __int128 *power) {
  for (*power = 1; exponent; exponent >>= 1)
    if ((exponent & 1 && __builtin_mul_overflow(*power, base, power)) ||
        (exponent > 1 && __builtin_mul_overflow(base, base, &base)))
      return TOO_LARGE;
  return NULL;
}

/* The quotient is rounded down, so the remainder has the divisor's sign. */
static const char *whole_division(gpuprim_fn fn, __int128 a, __int128 b, __int128 *result) {
  if (!b)
    return BY_ZERO;
  if (b == -1)
    return __builtin_mul_overflow(a, fn == GPUPRIM_FN_REMAINDER ? 0 : -1, result) ? TOO_LARGE : NULL;
  const bool rounded_up = a % b && (a < 0) != (b < 0);
  *result = fn == GPUPRIM_FN_REMAINDER ? a % b + (rounded_up ? b : 0) : a / b - rounded_up;
  return NULL;
}

static const char *whole_shift(gpuprim_fn fn, __int128 a, __int128 count, __int128 *result) {
  if (count < 0)
    return "a shift cannot be negative";
  *result = a >> (count < 127 ? count : 127);
  if (fn == GPUPRIM_FN_BITWISE_RIGHT_SHIFT || !a)
    return NULL;
  return count > 126 || __builtin_mul_overflow(a, (__int128)1 << count, result) ? TOO_LARGE : NULL;
}

static const char *operate_on_wholes(gpuprim_fn fn, __int128 a, __int128 b, __int128 *result) {
  switch (fn) {
  case GPUPRIM_FN_ADD:
    return __builtin_add_overflow(a, b, result) ? TOO_LARGE : NULL;
  case GPUPRIM_FN_SUBTRACT:
    return __builtin_sub_overflow(a, b, result) ? TOO_LARGE : NULL;
  case GPUPRIM_FN_MULTIPLY:
    return __builtin_mul_overflow(a, b, result) ? TOO_LARGE : NULL;
  case GPUPRIM_FN_NEGATIVE:
    return __builtin_mul_overflow(a, -1, result) ? TOO_LARGE : NULL;
  case GPUPRIM_FN_POW:
    return whole_power(a, b, result);
  case GPUPRIM_FN_FLOOR_DIVIDE:
  case GPUPRIM_FN_REMAINDER:
    return whole_division(fn, a, b, result);
  case GPUPRIM_FN_BITWISE_LEFT_SHIFT:
  case GPUPRIM_FN_BITWISE_RIGHT_SHIFT:
    return whole_shift(fn, a, b, result);
  default:
    *result = fn == GPUPRIM_FN_BITWISE_AND      ? a & b
              : fn == GPUPRIM_FN_BITWISE_OR     ? a | b
              : fn == GPUPRIM_FN_BITWISE_XOR    ? a ^ b
              : fn == GPUPRIM_FN_BITWISE_INVERT ? ~a
                                                : a;
    return NULL;
  }
}

static double real_division(gpuprim_fn fn, double a, double b) {
  const double rest = fmod(a, b);
  const bool rounded_up = rest != 0 && (rest < 0) != (b < 0);
  if (fn == GPUPRIM_FN_REMAINDER)
    return rest == 0 ? copysign(0, b) : rounded_up ? rest + b : rest;
  const double quotient = rint((a - rest) / b) - rounded_up;
  return quotient == 0 ? copysign(0, a / b) : quotient;
}

static const char *operate_on_reals(gpuprim_fn fn, double a, double b, double *result) {
  switch (fn) {
  case GPUPRIM_FN_ADD:
  case GPUPRIM_FN_SUBTRACT:
  case GPUPRIM_FN_MULTIPLY:
    *result = fn == GPUPRIM_FN_ADD ? a + b : fn == GPUPRIM_FN_SUBTRACT ? a - b : a * b;
    return NULL;
  case GPUPRIM_FN_NEGATIVE:
  case GPUPRIM_FN_POSITIVE:
    *result = fn == GPUPRIM_FN_NEGATIVE ? -a : a;
    return NULL;
  case GPUPRIM_FN_DIVIDE:
  case GPUPRIM_FN_FLOOR_DIVIDE:
  case GPUPRIM_FN_REMAINDER:
    if (b == 0)
      return BY_ZERO;
    *result = fn == GPUPRIM_FN_DIVIDE ? a / b : real_division(fn, a, b);
    return NULL;
  case GPUPRIM_FN_POW:
    *result = pow(a, b);
    if (!isfinite(a) || !isfinite(b) || isfinite(*result))
      return NULL;
    return a == 0 ? BY_ZERO : isnan(*result) ? "this power is a complex number" : "this power does not fit in f64";
  default:
    return "this operator takes whole numbers and bools, not floats";
  }
}

/* NaN if they have no order. A long double holds every integer of 64 bits. */
static double order_of(struct number left, struct number right) {
  if (left.kind != GPUPRIM_FLOATING && right.kind != GPUPRIM_FLOATING)
    return (left.whole > right.whole) - (left.whole < right.whole);
  const long double a = left.kind == GPUPRIM_FLOATING ? left.real : (long double)left.whole;
  const long double b = right.kind == GPUPRIM_FLOATING ? right.real : (long double)right.whole;
  return isunordered(a, b) ? NAN : (float)((a > b) - (a < b));
}

const char *number_operate(gpuprim_fn fn, struct number left, struct number right, struct number *result) {
  if (fn >= GPUPRIM_FN_EQUAL && fn <= GPUPRIM_FN_GREATER_EQUAL) {
    const double order = order_of(left, right);
    *result = truth(fn == GPUPRIM_FN_EQUAL        ? order == 0
                    : fn == GPUPRIM_FN_NOT_EQUAL  ? order != 0
                    : fn == GPUPRIM_FN_LESS       ? order < 0
                    : fn == GPUPRIM_FN_LESS_EQUAL ? order <= 0
                    : fn == GPUPRIM_FN_GREATER    ? order > 0
                                                  : order >= 0);
    return NULL;
  }
  if (fn == GPUPRIM_FN_BITWISE_INVERT && left.kind == GPUPRIM_LOGICAL) { /* as for an array; Python deprecates its -2 */
    *result = truth(!left.whole);
    return NULL;
  }
  if (left.kind == GPUPRIM_FLOATING || right.kind == GPUPRIM_FLOATING || fn == GPUPRIM_FN_DIVIDE ||
      (fn == GPUPRIM_FN_POW && right.whole < 0)) {
    *result = real_number(0);
    return operate_on_reals(fn, number_as_real(left), number_as_real(right), &result->real);
  }
  const bool logical = left.kind == GPUPRIM_LOGICAL && right.kind == GPUPRIM_LOGICAL &&
                       (fn == GPUPRIM_FN_BITWISE_AND || fn == GPUPRIM_FN_BITWISE_OR || fn == GPUPRIM_FN_BITWISE_XOR);
  *result = logical ? truth(false) : whole_number(0);
  return operate_on_wholes(fn, left.whole, right.whole, &result->whole);
}
