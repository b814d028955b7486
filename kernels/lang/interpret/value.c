/* What only the interpreter does to numbers. */
#include "kernels/arithmetic/elements.h"
#include "kernels/arithmetic/functions.h"
#include "kernels/lang/interpret/interpret.h"

#include <math.h>
#include <string.h>

static union number integer(wide value) { return (union number){.bits = (uint64_t)value}; }
static union number real(double value) { return (union number){.real = value}; }

union number number_load(gpuprim_type type, const void *array, uint64_t place) {
  return number_of(type, load_bits(array, (unsigned)gpuprim_type_size(type), place));
}

void number_store(gpuprim_type type, void *array, uint64_t place, union number number) {
  store_bits(array, (unsigned)gpuprim_type_size(type), place, number_bits(type, number));
}

union number number_combine(gpuprim_op op, gpuprim_type type, union number held, union number given) {
  static const enum operation_code operations[] = {[GPUPRIM_SUM] = ADD,
                                                   [GPUPRIM_PROD] = MULTIPLY,
                                                   [GPUPRIM_AND] = BIT_AND,
                                                   [GPUPRIM_OR] = BIT_OR,
                                                   [GPUPRIM_XOR] = BIT_XOR};
  if (op != GPUPRIM_MIN && op != GPUPRIM_MAX)
    return number_apply(operations[op], type, held, given);
  const bool least = op == GPUPRIM_MIN; /* which a wider type gives too */
  if (is_floating(type))
    return real((least ? min_f64 : max_f64)(held.real, given.real));
  return integer(is_signed(type) ? (wide)(least ? min_i64 : max_i64)((i64)held.bits, (i64)given.bits)
                                 : (wide)(least ? min_u64 : max_u64)(held.bits, given.bits));
}

/* clang-format off */
#define ONE(name) {#name, .one = (name), .one_float = name##f}
#define TWO(name) {#name, .two = (name), .two_floats = name##f}
static const struct library_function {
  const char *name;
  double (*one)(double), (*two)(double, double);
  float (*one_float)(float), (*two_floats)(float, float);
} library[] = {
    ONE(sqrt), ONE(fabs), ONE(floor), ONE(ceil), ONE(trunc), ONE(round), ONE(rint), ONE(nearbyint),
    {"fmin", .two = fmin_f64, .two_floats = fmin_f32}, {"fmax", .two = fmax_f64, .two_floats = fmax_f32},
    TWO(remainder), TWO(fdim),
};
/* clang-format on */

static union number call_maths(enum maths maths, bool single, const union number arguments[3]) {
  const double a = arguments[0].real, b = arguments[1].real;
#define UNARY(F) (F) a
#define BINARY(F) (F) a, (F)b
#define SCALING(F) (F) a, (i32)arguments[1].bits
#define CALL(name, own, ARGUMENTS)                                                                                     \
  case MATHS_##name:                                                                                                   \
    return real(single ? (f64)fn_##own##_f32(ARGUMENTS(f32)) : fn_##own##_f64(ARGUMENTS(f64)));
  switch (maths) {
    LANG_MATHS(CALL)
  default:
    return real(NAN);
  }
}

static union number test(const char *name, double value) {
  return integer(!strcmp(name, "isnan")      ? isnan_f64(value)
                 : !strcmp(name, "isinf")    ? isinf_f64(value)
                 : !strcmp(name, "isfinite") ? isfinite_f64(value)
                                             : (i32)fn_settled_signbit_f64(value));
}

union number number_call(const struct node *call, const union number arguments[3]) {
  const struct function *function = call->function;
  const double a = arguments[0].real, b = arguments[1].real, c = arguments[2].real;
  const bool single = function->result == GPUPRIM_F32;
  if (!function->parameters[0])
    return test(function->name, a);
  if (!is_floating(function->result)) /* abs and its kin */
    return number_of(function->result, (u64)abs_i64((i64)arguments[0].bits));
  if (function->parameters[2])
    return real(single ? fmaf((float)a, (float)b, (float)c) : fma(a, b, c));
  if (function->maths)
    return call_maths(function->maths, single, arguments);
  const size_t length = strlen(function->name) - single;
  for (const struct library_function *entry = library; entry < library + sizeof library / sizeof *library; entry++) {
    if (*entry->name != *function->name || strncmp(entry->name, function->name, length) != 0 || entry->name[length])
      continue;
    if (entry->one)
      return real(single ? entry->one_float((float)a) : entry->one(a));
    return real(single ? entry->two_floats((float)a, (float)b) : entry->two(a, b));
  }
  return real(NAN);
}
