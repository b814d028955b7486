#include "tests/support/reference.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Values are held widened: an integer in 64 bits, by its sign, and a float as a double. */
typedef __typeof__((gpuprim_scalar){0}.as) wide;

struct format {
  gpuprim_type type;
  gpuprim_class kind;
  size_t size;
  uint64_t most; /* of an integer */
};

static struct format format_of(gpuprim_type type) {
  struct format format = {type, gpuprim_type_class(type), gpuprim_type_size(type), 1};
  if (type != GPUPRIM_BOOL)
    format.most = UINT64_MAX >> (64 - 8 * format.size + (format.kind == GPUPRIM_SIGNED));
  return format;
}

static bool is_half(gpuprim_type type) { return type == GPUPRIM_F16 || type == GPUPRIM_BF16; }
static int fraction_bits(gpuprim_type half) { return half == GPUPRIM_F16 ? 10 : 7; }
static int exponent_bias(gpuprim_type half) { return half == GPUPRIM_F16 ? 15 : 127; }

static double decode_half(gpuprim_type type, uint64_t bits) {
  const int width = fraction_bits(type), bias = exponent_bias(type);
  const int exponent = (int)(bits & 0x7fff) >> width, fraction = (int)bits & ((1 << width) - 1);
  const double magnitude = exponent == 2 * bias + 1 ? (fraction ? NAN : INFINITY)
                           : exponent               ? ldexp(fraction + (1 << width), exponent - bias - width)
                                                    : ldexp(fraction, 1 - bias - width);
  return bits >> 15 ? -magnitude : magnitude;
}

static uint64_t encode_half(gpuprim_type type, double value) {
  const int width = fraction_bits(type), bias = exponent_bias(type);
  const uint64_t sign = signbit(value) ? 0x8000 : 0, infinity = (2 * (uint64_t)bias + 1) << width;
  if (!isfinite(value))
    return sign | infinity | (value != value);
  const int exponent = value != 0 && ilogb(value) > 1 - bias ? ilogb(value) : 1 - bias;
  const uint64_t bits =
      ((uint64_t)(exponent + bias - 1) << width) + (uint64_t)rint(ldexp(fabs(value), width - exponent));
  return sign | (bits < infinity ? bits : infinity);
}

static wide wrap(const struct format *format, uint64_t bits) {
  const bool negative = format->kind == GPUPRIM_SIGNED && bits & (format->most + 1);
  return (wide){.u = negative ? bits | ~format->most : bits & format->most};
}

static wide convert(const struct format *to, gpuprim_scalar from) {
  const wide value = from.as;
  const bool floating = from.kind == GPUPRIM_FLOATING, is_signed = from.kind == GPUPRIM_SIGNED;
  if (to->type == GPUPRIM_BOOL)
    return (wide){.u = floating ? value.f != 0 : value.u != 0};
  if (to->type == GPUPRIM_F64)
    return (wide){.f = floating ? value.f : is_signed ? (double)value.i : (double)value.u};
  if (to->kind == GPUPRIM_FLOATING)
    return (wide){.f = floating ? (float)value.f : is_signed ? (float)value.i : (float)value.u};
  if (!floating)
    return wrap(to, value.u);
  const int64_t least = to->kind == GPUPRIM_SIGNED ? -(int64_t)to->most - 1 : 0;
  if (isnan(value.f))
    return (wide){0};
  if (value.f < 0)
    return (wide){.i = (long double)value.f < least ? least : (int64_t)value.f};
  return (wide){.u = (long double)value.f > to->most ? to->most : (uint64_t)value.f};
}

static gpuprim_scalar load(const struct format *format, const void *array, size_t index) {
  const uint64_t bits = format->size == 1   ? ((const uint8_t *)array)[index]
                        : format->size == 2 ? ((const uint16_t *)array)[index]
                        : format->size == 4 ? ((const uint32_t *)array)[index]
                                            : ((const uint64_t *)array)[index];
  if (format->type == GPUPRIM_BOOL)
    return (gpuprim_scalar){GPUPRIM_UNSIGNED, {.u = bits != 0}};
  if (is_half(format->type))
    return (gpuprim_scalar){GPUPRIM_FLOATING, {.f = decode_half(format->type, bits)}};
  if (format->type == GPUPRIM_F32)
    return (gpuprim_scalar){GPUPRIM_FLOATING, {.f = ((const float *)array)[index]}};
  return (gpuprim_scalar){format->kind, format->type == GPUPRIM_F64 ? (wide){.u = bits} : wrap(format, bits)};
}

static void store(const struct format *format, void *array, size_t index, wide value) {
  if (format->type == GPUPRIM_F32)
    ((float *)array)[index] = (float)value.f;
  else if (format->size == 1)
    ((uint8_t *)array)[index] = (uint8_t)value.u;
  else if (format->size == 2)
    ((uint16_t *)array)[index] = (uint16_t)(is_half(format->type) ? encode_half(format->type, value.f) : value.u);
  else if (format->size == 4)
    ((uint32_t *)array)[index] = (uint32_t)value.u;
  else
    ((uint64_t *)array)[index] = value.u;
}

static inline double combine_floats(bool single, gpuprim_op op, double left, double right) {
  if (op == GPUPRIM_SUM)
    return single ? (float)left + (float)right : left + right;
  if (op == GPUPRIM_PROD)
    return single ? (float)left * (float)right : left * right;
  if (isnan(left) || isnan(right))
    return NAN;
  const bool left_is_less = left < right || (left == right && signbit(left));
  return left_is_less == (op == GPUPRIM_MIN) ? left : right;
}

static inline wide combine(const struct format *format, gpuprim_op op, wide left, wide right) {
  if (format->kind == GPUPRIM_FLOATING)
    return (wide){.f = combine_floats(format->type != GPUPRIM_F64, op, left.f, right.f)};
  if (op == GPUPRIM_SUM || op == GPUPRIM_PROD)
    return wrap(format, op == GPUPRIM_SUM ? left.u + right.u : left.u * right.u);
  if (op == GPUPRIM_MIN || op == GPUPRIM_MAX)
    return (format->kind == GPUPRIM_SIGNED ? left.i < right.i : left.u < right.u) == (op == GPUPRIM_MIN) ? left : right;
  return (wide){.u = op == GPUPRIM_AND ? left.u & right.u : op == GPUPRIM_OR ? left.u | right.u : left.u ^ right.u};
}

static wide identity(const struct format *format, gpuprim_op op) {
  if (format->kind == GPUPRIM_FLOATING)
    return (wide){.f = op == GPUPRIM_MIN ? INFINITY : op == GPUPRIM_MAX ? -INFINITY : op == GPUPRIM_PROD ? 1.0 : 0.0};
  const uint64_t most = format->most;
  return wrap(format, op == GPUPRIM_MIN   ? most
                      : op == GPUPRIM_MAX ? ~most
                      : op == GPUPRIM_AND ? UINT64_MAX
                                          : op == GPUPRIM_PROD);
}

/* For sums, a loop that the compiler can vectorise. */
static void combine_each(struct format format, gpuprim_op op, wide left, wide *values, size_t count) {
  if (op == GPUPRIM_SUM && format.kind == GPUPRIM_FLOATING)
    for (size_t i = 0; i < count; i++)
      values[i].f = combine_floats(format.type != GPUPRIM_F64, GPUPRIM_SUM, left.f, values[i].f);
  else
    for (size_t i = 0; i < count; i++)
      values[i] = combine(&format, op, left, values[i]);
}

/* The order. */
static void pairwise(const struct format *format, gpuprim_op op, wide *values, size_t count) {
  if (count < 2)
    return;
  size_t split = 1;
  while (2 * split < count)
    split *= 2;
  pairwise(format, op, values, split);
  pairwise(format, op, values + split, count - split);
  combine_each(*format, op, values[split - 1], values + split, count - split);
}

/* Only float sums and products can tell one order from another, and this one takes less time. */
static void serial(const struct format *format, gpuprim_op op, wide *values, size_t count) {
  for (size_t i = 1; i < count; i++)
    values[i] = combine(format, op, values[i - 1], values[i]);
}

void reference_scan(const struct reference_scan *scan, const void *in, void *out, size_t count) {
  const struct format from = format_of(scan->in_type), to = format_of(scan->out_type);
  wide *values = malloc((count + 1) * sizeof *values); /* the exclusive scan, and from 1 the inclusive one */
  if (!values)
    abort();
  for (size_t i = 0; i < count; i++)
    values[i + 1] = convert(&to, load(&from, in, i));
  const bool rounds = to.kind == GPUPRIM_FLOATING && (scan->op == GPUPRIM_SUM || scan->op == GPUPRIM_PROD);
  (rounds ? pairwise : serial)(&to, scan->op, values + 1, count);
  values[0] = scan->init.kind ? convert(&to, scan->init) : identity(&to, scan->op);
  for (size_t i = 1; scan->init.kind && i <= count; i++)
    values[i] = combine(&to, scan->op, values[0], values[i]);
  for (size_t i = 0; i < count; i++)
    store(&to, out, i, values[i + !scan->exclusive]);
  free(values);
}

gpuprim_scalar reference_load(gpuprim_type type, const void *array, size_t index) {
  const struct format format = format_of(type);
  return load(&format, array, index);
}

void reference_store(gpuprim_type type, void *array, size_t index, gpuprim_scalar value) {
  const struct format format = format_of(type);
  store(&format, array, index, convert(&format, value));
}

size_t reference_first_difference(gpuprim_type type, const void *first, const void *second, size_t count) {
  const struct format format = format_of(type);
  const size_t size = format.size;
  if (memcmp(first, second, count * size) == 0)
    return count;
  size_t i = 0;
  while (i < count && (memcmp((const char *)first + i * size, (const char *)second + i * size, size) == 0 ||
                       (format.kind == GPUPRIM_FLOATING && isnan(load(&format, first, i).as.f) &&
                        isnan(load(&format, second, i).as.f))))
    i++;
  return i;
}
