#include "kernels/scalar.h"

#include "kernels/arithmetic/elements.h"

#include <math.h>

/* Every 64-bit integer and every double is exact in a long double, on x86-64 and on AArch64. */
static long double value_of(gpuprim_scalar scalar) {
  if (scalar.kind == GPUPRIM_FLOATING)
    return scalar.as.f;
  return scalar.kind == GPUPRIM_SIGNED ? (long double)scalar.as.i : (long double)scalar.as.u;
}

static gpuprim_type type_of(gpuprim_scalar scalar) {
  return scalar.kind == GPUPRIM_FLOATING ? GPUPRIM_F64 : scalar.kind == GPUPRIM_SIGNED ? GPUPRIM_I64 : GPUPRIM_U64;
}

/* Whether `bits`, which the value was converted to, stand for it. */
static bool fits(long double value, gpuprim_type type, uint64_t bits) {
  const gpuprim_class class = gpuprim_type_class(type);
  gpuprim_scalar back = {.kind = class};
  back.as.u = convert_bits(type, type_of(back), bits);
  return class == GPUPRIM_FLOATING ? isfinite(back.as.f) || !isfinite(value) : value_of(back) == value;
}

static uint64_t all_ones(gpuprim_type type) {
  return type == GPUPRIM_BOOL ? 1 : UINT64_MAX >> (64 - 8 * gpuprim_type_size(type));
}

gpuprim_status scalar_fit(gpuprim_scalar scalar, gpuprim_type type, const char *what, uint64_t *bits,
                          struct error *error) {
  if (scalar.kind == GPUPRIM_NO_CLASS)
    return FAIL(error, GPUPRIM_INVALID, "%s is missing", what);
  const long double value = value_of(scalar);
  *bits = convert_bits(type_of(scalar), type, scalar.as.u);
  if (fits(value, type, *bits))
    return GPUPRIM_OK;
  return FAIL(error, GPUPRIM_INVALID, "%s is %.*Lg, which does not fit in %s", what,
              scalar.kind == GPUPRIM_FLOATING ? 15 : 20, value, gpuprim_type_name(type));
}

uint64_t op_identity(gpuprim_op op, gpuprim_type accumulator) {
  if (op == GPUPRIM_SUM || op == GPUPRIM_OR || op == GPUPRIM_XOR)
    return 0;
  const gpuprim_class class = gpuprim_type_class(accumulator);
  if (class == GPUPRIM_FLOATING) {
    const float value = op == GPUPRIM_PROD ? 1 : op == GPUPRIM_MIN ? INFINITY : -INFINITY;
    return accumulator == GPUPRIM_F32 ? f32_bits(value) : f64_bits(value);
  }
  const uint64_t ones = all_ones(accumulator), greatest = class == GPUPRIM_SIGNED ? ones >> 1 : ones;
  return op == GPUPRIM_PROD ? 1 : op == GPUPRIM_AND ? ones : op == GPUPRIM_MIN ? greatest : ones ^ greatest;
}

static bool holds_integers(gpuprim_type type, gpuprim_type of) {
  const size_t size = gpuprim_type_size(type), other = gpuprim_type_size(of);
  if (of == GPUPRIM_BOOL || gpuprim_type_class(type) == gpuprim_type_class(of))
    return size >= other;
  return gpuprim_type_class(type) == GPUPRIM_SIGNED && size > other;
}

static bool fits_f32(gpuprim_type type) { return type == GPUPRIM_F32 || gpuprim_type_size(type) <= 2; }

gpuprim_type natural_accumulator(gpuprim_type in, gpuprim_type out, gpuprim_op op, gpuprim_transform transform) {
  if (op == GPUPRIM_AND || op == GPUPRIM_OR || op == GPUPRIM_XOR || (in == out && out == accumulator_type(out)))
    return out;
  if (gpuprim_type_class(in) == GPUPRIM_FLOATING || gpuprim_type_class(out) == GPUPRIM_FLOATING)
    return fits_f32(in) && fits_f32(out) ? GPUPRIM_F32 : GPUPRIM_F64;
  /* Sums and products come to the same whether they wrap first or last. */
  const bool compares = op == GPUPRIM_MIN || op == GPUPRIM_MAX || transform == GPUPRIM_ABS;
  return !compares || holds_integers(out, in) ? out : in == GPUPRIM_U64 ? GPUPRIM_U64 : GPUPRIM_I64;
}
