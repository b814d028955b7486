/* Of the product it uses only kernels/arithmetic/, which tests/kernels/arithmetic/ holds to outside references. */
#include "tests/kernels/expression/elements.h"

#include "kernels/arithmetic/functions.h"
#include "tests/support/reference.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#define CLASS(E, name, size, class) [GPUPRIM_##E] = GPUPRIM_##class,
#define SPARE_BITS(E, name, size, class) [GPUPRIM_##E] = 64 - 8 * (size),
static const gpuprim_class classes[] = {GPUPRIM_TYPES(CLASS)};
static const unsigned spare_bits[] = {GPUPRIM_TYPES(SPARE_BITS)};

static uint64_t wrapped(gpuprim_type type, uint64_t bits) { return bits << spare_bits[type] >> spare_bits[type]; }

static i64 get_i64(gpuprim_type type, uint64_t bits) { return (i64)(bits << spare_bits[type]) >> spare_bits[type]; }
static i32 get_i32(gpuprim_type type, uint64_t bits) { return (i32)get_i64(type, bits); }
#define get_u32(type, bits) ((u32)(bits))
#define get_u64(type, bits) (bits)
#define get_f64(type, bits) f64_from_bits(bits)
static __attribute__((noinline)) f32 get_f32(gpuprim_type type, uint64_t bits) {
  return type == GPUPRIM_F32   ? f32_from_bits((u32)bits)
         : type == GPUPRIM_F16 ? load_f16((f16)bits)
                               : load_bf16((bf16)bits);
}

/* Every NaN is the positive quiet one, unless the step only moves bits. */
static __attribute__((noinline)) uint64_t put_f32(gpuprim_type type, f32 value, bool moves) {
  return type == GPUPRIM_F32   ? f32_bits(moves ? value : fn_settle_f32(value))
         : type == GPUPRIM_F16 ? f32_to_f16(value)
                               : f32_to_bf16(value);
}
#define put_f64(type, value, moves) f64_bits((moves) ? (value) : fn_settle_f64(value))
#define put_i32(type, value, moves) wrapped(type, (uint64_t)(value))
#define put_u32 put_i32
#define put_i64 put_i32
#define put_u64 put_i32

static bool is_half(gpuprim_type type) { return type == GPUPRIM_F16 || type == GPUPRIM_BF16; }

uint64_t element_read(gpuprim_type type, uint64_t stored) {
  return type == GPUPRIM_BOOL ? stored != 0 : is_half(type) ? put_f32(type, get_f32(type, stored), false) : stored;
}

uint64_t element_of(gpuprim_type type, gpuprim_scalar value) {
  uint64_t element = 0;
  if (classes[type] == GPUPRIM_FLOATING && value.kind == GPUPRIM_FLOATING && isnan(value.as.f))
    return type == GPUPRIM_F64 ? put_f64(type, value.as.f, false) : put_f32(type, NAN, false);
  reference_store(type, &element, 0, value);
  return element;
}

gpuprim_scalar element_value(gpuprim_type type, uint64_t element) {
  if (classes[type] == GPUPRIM_FLOATING)
    return gpuprim_float(type == GPUPRIM_F64 ? f64_from_bits(element) : get_f32(type, element));
  return classes[type] == GPUPRIM_SIGNED ? gpuprim_int(get_i64(type, element)) : gpuprim_uint(element);
}

/* X(V, the type of the result, the type of the arguments, ...) */
#define SAME(V, X, ...) X(V, V, V, __VA_ARGS__)
#define BOOL(V, X, ...) X(V, u32, V, __VA_ARGS__)
#define FLOAT(V, X, ...) X(V, V, u64, __VA_ARGS__)
#define FLOATS(gives, ...) gives(f32, __VA_ARGS__) gives(f64, __VA_ARGS__)
#define INTEGERS(gives, ...)                                                                                           \
  gives(i32, __VA_ARGS__) gives(u32, __VA_ARGS__) gives(i64, __VA_ARGS__) gives(u64, __VA_ARGS__)
#define ANY(...) FLOATS(__VA_ARGS__) INTEGERS(__VA_ARGS__)
#define NUMBERS ANY
#define BOOLS(gives, ...) gives(u32, __VA_ARGS__)
#define U64S(gives, ...) U64S_TO_##gives(__VA_ARGS__)
#define U64S_TO_SAME(...) SAME(u64, __VA_ARGS__)
#define U64S_TO_FLOAT(...) FLOATS(FLOAT, __VA_ARGS__)

enum kind { KIND_i32, KIND_u32, KIND_i64, KIND_u64, KIND_f32, KIND_f64, KINDS };

static enum kind kind_of(gpuprim_type type) {
  if (classes[type] == GPUPRIM_FLOATING)
    return type == GPUPRIM_F64 ? KIND_f64 : KIND_f32;
  return (spare_bits[type] ? KIND_i32 : KIND_i64) + (classes[type] != GPUPRIM_SIGNED);
}

#define ARGUMENTS_1(In) get_##In(from, arguments[0][i])
#define ARGUMENTS_2(In) ARGUMENTS_1(In), get_##In(from, arguments[1][i])
#define ARGUMENTS_3(In) ARGUMENTS_2(In), get_##In(from, arguments[2][i])
#define CASE(V, Out, In, E, name, arity)                                                                               \
  case GPUPRIM_FN_##E *KINDS + KIND_##V:                                                                               \
    for (size_t i = 0; i < count && GPUPRIM_FN_##E != GPUPRIM_FN_WHERE; i++) {                                         \
      __typeof__(fn_##name##_##V) *const volatile function = fn_##name##_##V; /* never inlined or vectorised */        \
      const Out result = function(ARGUMENTS_##arity(In));                                                              \
      results[i] = put_##Out(to, result, moves);                                                                       \
    }                                                                                                                  \
    return;
#define CASES(E, name, arity, takes, gives, cost) takes(gives, CASE, E, name, arity)

#pragma GCC diagnostic ignored "-Wconversion" /* in the cases of `where`, which are never reached */
#pragma GCC diagnostic ignored "-Wsign-conversion"
#pragma GCC diagnostic ignored "-Wfloat-conversion"

void elements_apply(gpuprim_fn fn, gpuprim_type from, gpuprim_type to, const uint64_t *const arguments[3],
                    uint64_t *results, size_t count) {
  const bool moves =
      fn == GPUPRIM_FN_POSITIVE || fn == GPUPRIM_FN_NEGATIVE || fn == GPUPRIM_FN_ABS || fn == GPUPRIM_FN_COPYSIGN;
  if (fn == GPUPRIM_FN_WHERE) {
    for (size_t i = 0; i < count; i++)
      results[i] = arguments[0][i] ? arguments[1][i] : arguments[2][i];
    return;
  }
  if (fn == GPUPRIM_FN_NEXTAFTER && is_half(from)) {
    for (size_t i = 0; i < count; i++)
      results[i] =
          put_f32(to, (from == GPUPRIM_F16 ? fn_nextafter_f16_f32 : fn_nextafter_bf16_f32)(ARGUMENTS_2(f32)), false);
    return;
  }
  switch (fn * KINDS + kind_of(classes[to] == GPUPRIM_FLOATING ? to : from)) {
    GPUPRIM_FUNCTIONS(CASES)
  default:
    abort();
  }
}

uint64_t element_identity(gpuprim_op op, gpuprim_type type) {
  const uint64_t ones = type == GPUPRIM_BOOL ? 1 : wrapped(type, UINT64_MAX);
  const uint64_t sign = classes[type] == GPUPRIM_SIGNED ? ones / 2 + 1 : 0;
  if (classes[type] == GPUPRIM_FLOATING)
    return element_of(type, gpuprim_float(op == GPUPRIM_MIN ? INFINITY : op == GPUPRIM_MAX ? -INFINITY : 0));
  return op == GPUPRIM_PROD  ? 1
         : op == GPUPRIM_AND ? ones
         : op == GPUPRIM_MIN ? ones - sign
         : op == GPUPRIM_MAX ? sign
                             : 0;
}

static bool is_below(gpuprim_type type, uint64_t left, uint64_t right) {
  if (classes[type] != GPUPRIM_FLOATING)
    return classes[type] == GPUPRIM_SIGNED ? get_i64(type, left) < get_i64(type, right) : left < right;
  const double x = element_value(type, left).as.f, y = element_value(type, right).as.f;
  return x < y || (x == y && signbit(x) && !signbit(y));
}

uint64_t element_combine(gpuprim_op op, gpuprim_type type, uint64_t left, uint64_t right) {
  if (type == GPUPRIM_F32 && (op == GPUPRIM_SUM || isnan(get_f32(type, left)) || isnan(get_f32(type, right))))
    return put_f32(type, get_f32(type, left) + get_f32(type, right), false);
  if (type == GPUPRIM_F64 && (op == GPUPRIM_SUM || isnan(get_f64(type, left)) || isnan(get_f64(type, right))))
    return put_f64(type, get_f64(type, left) + get_f64(type, right), false);
  switch (op) {
  case GPUPRIM_SUM:
    return wrapped(type, left + right);
  case GPUPRIM_PROD:
    return wrapped(type, left * right);
  case GPUPRIM_MIN:
    return is_below(type, left, right) ? left : right;
  case GPUPRIM_MAX:
    return is_below(type, left, right) ? right : left;
  case GPUPRIM_AND:
    return left & right;
  case GPUPRIM_OR:
    return left | right;
  default:
    return left ^ right;
  }
}

static uint64_t mixed(uint64_t bits) {
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

static uint64_t float_edge(gpuprim_type type, unsigned number) {
  static const double sizes[] = {0,     1,     2,     3,     0.5,  1.5,  2.5,    0.1,    M_PI_2, 88.7,   104,
                                 709.7, 127.5, 255.5, 65520, 1e-5, 1e22, 0x1p24, 0x1p31, 0x1p32, 0x1p63, 0x1p64};
  const unsigned fraction_bits = type == GPUPRIM_F64 ? 52 : type == GPUPRIM_F32 ? 23 : type == GPUPRIM_F16 ? 10 : 7;
  const uint64_t sign = wrapped(type, UINT64_MAX) / 2 + 1, normal = (uint64_t)1 << fraction_bits;
  const uint64_t infinity = sign - normal, one = element_of(type, gpuprim_int(1));
  const uint64_t patterns[] = {1,       normal - 1, normal,       infinity - 1,          infinity,
                               one - 1, one + 1,    infinity + 5, infinity + normal / 2, infinity + normal / 2 + 21};
  const size_t size_count = sizeof sizes / sizeof *sizes, which = number / 2;
  _Static_assert(sizeof sizes / sizeof *sizes + sizeof patterns / sizeof *patterns == EDGES / 2, "each has two signs");
  return (which < size_count ? element_of(type, gpuprim_float(sizes[which])) : patterns[which - size_count]) |
         (number % 2 ? sign : 0);
}

uint64_t element_edge(gpuprim_type type, unsigned number) {
  static const uint64_t sizes[] = {0,  1,  2,   3,   7,   8,   15,    16,    31,        32,        33,
                                   63, 64, 127, 128, 255, 256, 65519, 65536, 0x1000001, 0x1010001, 0x20000000000001};
  const uint64_t sign = wrapped(type, UINT64_MAX) / 2 + 1;
  const size_t size_count = sizeof sizes / sizeof *sizes, which = number / 2;
  if (classes[type] == GPUPRIM_FLOATING)
    return float_edge(type, number);
  const uint64_t size = which < size_count ? sizes[which] : which < size_count + 2 ? sign - which % 2 : mixed(number);
  return wrapped(type, number % 2 ? -size : size);
}

static uint64_t small_element(gpuprim_type type, uint64_t bits) {
  const double number = (double)(int64_t)bits * 0x1p-62 + 1; /* from -1 to 3 */
  if (classes[type] == GPUPRIM_FLOATING)
    return type == GPUPRIM_F64 ? f64_bits(number) : put_f32(type, (f32)number, false);
  if (type == GPUPRIM_BOOL)
    return bits >> 63 ? bits >> 32 & 0xff : 0;
  return wrapped(type, (bits >> 57) - (classes[type] == GPUPRIM_SIGNED ? 32 : 0));
}

void elements_random(gpuprim_type type, void *array, size_t count, unsigned edge_odds, bool is_wild, uint64_t seed) {
  const size_t size = gpuprim_type_size(type);
  for (size_t i = 0; i < count; i++) {
    const uint64_t bits = mixed(seed += 0x9e3779b97f4a7c15);
    element_put(array, size, (int64_t)i,
                edge_odds && (uint32_t)bits % edge_odds == 0 ? element_edge(type, (unsigned)(bits >> 32) % EDGES)
                : is_wild                                    ? bits
                                                             : small_element(type, bits));
  }
}
