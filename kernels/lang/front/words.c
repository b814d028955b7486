#include "kernels/lang/front/front.h"

#include <float.h>
#include <math.h>

const char *const headers[] = {"gpuprim/kernel.h", "float.h",  "limits.h", "math.h", "stdbool.h",
                               "stddef.h",         "stdint.h", "stdlib.h", NULL};

/* clang-format off */
#define KEYWORD(text) {.name = (text), .kind = WORD_KEYWORD}
#define TYPE(text, T) {.name = (text), .kind = WORD_TYPE, .type = GPUPRIM_##T}
#define SPECIFIER(text, part) {.name = (text), .kind = WORD_SPECIFIER, .specifier = SPECIFIER_##part}
#define COMBINER(text, OP, is_reduction) {.name = (text), .kind = WORD_COMBINER, .combiner = {GPUPRIM_##OP, (is_reduction)}}
#define ATOMIC(text, op, has_expected) {.name = (text), .kind = WORD_ATOMIC, .combiner = {(op), false}, .compares = (has_expected)}
#define REFUSED(text, why) {.name = (text), .kind = WORD_REFUSED, .advice = (why)}
#define MISSING(text, why) {.name = (text), .kind = WORD_MISSING, .advice = (why)}
#define VALUE(text, T, number) {.name = (text), .kind = WORD_CONSTANT, .type = GPUPRIM_##T, .value = (number)}
#define CONSTANT(macro, T) VALUE(#macro, T, macro)
#define FUNCTION(text, time, of_maths, own_name, R, A, B, C) \
  {.name = (text), .kind = WORD_FUNCTION, \
   .function = {(text), GPUPRIM_##R, {GPUPRIM_##A, GPUPRIM_##B, GPUPRIM_##C}, (time), (of_maths), (own_name)}}
#define UNARY(text, time, maths) \
  FUNCTION(text, time, maths, NULL, F64, F64, NO_TYPE, NO_TYPE), \
  FUNCTION(text "f", time, maths, NULL, F32, F32, NO_TYPE, NO_TYPE)
#define BINARY(text, time, maths, own) \
  FUNCTION(text, time, maths, own, F64, F64, F64, NO_TYPE), \
  FUNCTION(text "f", time, maths, own, F32, F32, F32, NO_TYPE)
#define TEST(text) FUNCTION(text, QUICK, NO_MATHS, text, I32, NO_TYPE, NO_TYPE, NO_TYPE)
#define EXACT(text) UNARY(text, QUICK, NO_MATHS)
#define SERIES(name) UNARY(#name, SLOW, MATHS_##name)
#define MODULO(text, maths) \
  FUNCTION(text, STEPS * DBL_MAX_EXP, maths, NULL, F64, F64, F64, NO_TYPE), \
  FUNCTION(text "f", STEPS * FLT_MAX_EXP, maths, NULL, F32, F32, F32, NO_TYPE)

/* Weights. A remainder takes some steps for each power of two between its operands. */
enum { QUICK = 4, SLOW = 40, SLOWEST = 200, STEPS = 4 };

#define USE_SCALARS "use scalars, and an array parameter for each member"
#define LEAVE_OUT "leave it out"

const struct word words[] = {
    KEYWORD("kernel"), KEYWORD("void"), KEYWORD("forall"), KEYWORD("for"), KEYWORD("while"), KEYWORD("do"),
    KEYWORD("if"), KEYWORD("else"), KEYWORD("break"), KEYWORD("continue"), KEYWORD("return"), KEYWORD("enum"),
    KEYWORD("static"), KEYWORD("inline"), KEYWORD("teams"), KEYWORD("threads"), KEYWORD("shared"), KEYWORD("barrier"),
    KEYWORD("switch"), KEYWORD("case"), KEYWORD("default"), KEYWORD("typedef"),
    COMBINER("atomic_add", SUM, false), COMBINER("atomic_min", MIN, false), COMBINER("atomic_max", MAX, false),
    COMBINER("reduce_sum", SUM, true), COMBINER("reduce_min", MIN, true), COMBINER("reduce_max", MAX, true),
    ATOMIC("atomic_and", GPUPRIM_AND, false), ATOMIC("atomic_or", GPUPRIM_OR, false),
    ATOMIC("atomic_xor", GPUPRIM_XOR, false), ATOMIC("atomic_exch", SWAP, false), ATOMIC("atomic_cas", SWAP, true),
    {.name = "scan_sum", .kind = WORD_SCAN},

    SPECIFIER("const", CONST), SPECIFIER("signed", SIGNED), SPECIFIER("unsigned", UNSIGNED),
    SPECIFIER("short", SHORT), SPECIFIER("long", LONG),
    TYPE("char", I8), TYPE("int", I32), TYPE("float", F32), TYPE("double", F64), TYPE("bool", BOOL), TYPE("_Bool", BOOL),
    TYPE("int8_t", I8), TYPE("int16_t", I16), TYPE("int32_t", I32), TYPE("int64_t", I64),
    TYPE("uint8_t", U8), TYPE("uint16_t", U16), TYPE("uint32_t", U32), TYPE("uint64_t", U64),
    TYPE("intptr_t", I64), TYPE("uintptr_t", U64), TYPE("intmax_t", I64), TYPE("uintmax_t", U64),
    TYPE("size_t", U64), TYPE("ptrdiff_t", I64), TYPE("float16_t", F16), TYPE("_Float16", F16), TYPE("bfloat16_t", BF16),

    REFUSED("goto", "write if, break or continue"),
    REFUSED("struct", USE_SCALARS), REFUSED("union", USE_SCALARS), REFUSED("_Complex", USE_SCALARS),
    REFUSED("sizeof", "write the number, or use the array's extent"),
    REFUSED("extern", "pass the value as a parameter"),
    REFUSED("auto", "write the type"), REFUSED("register", LEAVE_OUT), REFUSED("volatile", LEAVE_OUT),
    REFUSED("restrict", "leave it out, since an array that is written never overlaps another"),
    REFUSED("asm", "write C"), REFUSED("__asm__", "write C"), REFUSED("__attribute__", LEAVE_OUT),
    REFUSED("__global__", "write 'kernel'"), REFUSED("__kernel", "write 'kernel'"),
    REFUSED("__shared__", "write 'shared'"), REFUSED("__device__", "write 'static'"),

    MISSING("min", "write fmin, fminf or 'a < b ? a : b'"), MISSING("max", "write fmax, fmaxf or 'a > b ? a : b'"),
    MISSING("printf", "write the values to an array, or build the file as serial C with <gpuprim/kernel.h>"),
    MISSING("malloc", "use an array parameter"), MISSING("memset", "write a loop"), MISSING("memcpy", "write a loop"),
    MISSING("rand", "pass random numbers in an array, or hash the index"),
    MISSING("assert", "write an if that sets an element of an array"),
    MISSING("INT64_C", "write the suffix L"), MISSING("UINT64_C", "write the suffix UL"),
    MISSING("threadIdx", "use the index of a threads loop"), MISSING("blockIdx", "use the index of a teams loop"),
    MISSING("__syncthreads", "write barrier()"), MISSING("atomicAdd", "write atomic_add(a[i], v)"),
    MISSING("atomicExch", "write atomic_exch(a[i], v)"), MISSING("atomicCAS", "write atomic_cas(a[i], expected, v)"),
    MISSING("lround", "write (long)round(x)"), MISSING("lroundf", "write (long)roundf(x)"),
    MISSING("lrint", "write (long)rint(x)"), MISSING("lrintf", "write (long)rintf(x)"),

    VALUE("true", I32, 1), VALUE("false", I32, 0),
    VALUE("CHAR_BIT", I32, 8), VALUE("CHAR_MIN", I32, INT8_MIN), VALUE("CHAR_MAX", I32, INT8_MAX),
    VALUE("SCHAR_MIN", I32, INT8_MIN), VALUE("SCHAR_MAX", I32, INT8_MAX), VALUE("UCHAR_MAX", I32, UINT8_MAX),
    VALUE("SHRT_MIN", I32, INT16_MIN), VALUE("SHRT_MAX", I32, INT16_MAX), VALUE("USHRT_MAX", I32, UINT16_MAX),
    VALUE("INT_MIN", I32, INT32_MIN), VALUE("INT_MAX", I32, INT32_MAX), VALUE("UINT_MAX", U32, UINT32_MAX),
    VALUE("LONG_MIN", I64, INT64_MIN), VALUE("LONG_MAX", I64, INT64_MAX), VALUE("ULONG_MAX", U64, UINT64_MAX),
    VALUE("LLONG_MIN", I64, INT64_MIN), VALUE("LLONG_MAX", I64, INT64_MAX), VALUE("ULLONG_MAX", U64, UINT64_MAX),
    CONSTANT(INT8_MIN, I32), CONSTANT(INT8_MAX, I32), CONSTANT(UINT8_MAX, I32),
    CONSTANT(INT16_MIN, I32), CONSTANT(INT16_MAX, I32), CONSTANT(UINT16_MAX, I32),
    CONSTANT(INT32_MIN, I32), CONSTANT(INT32_MAX, I32), CONSTANT(UINT32_MAX, U32),
    CONSTANT(INT64_MIN, I64), CONSTANT(INT64_MAX, I64), CONSTANT(UINT64_MAX, U64), CONSTANT(SIZE_MAX, U64),
    CONSTANT(PTRDIFF_MIN, I64), CONSTANT(PTRDIFF_MAX, I64), CONSTANT(INTPTR_MIN, I64), CONSTANT(INTPTR_MAX, I64),
    CONSTANT(INTMAX_MIN, I64), CONSTANT(INTMAX_MAX, I64), CONSTANT(UINTPTR_MAX, U64), CONSTANT(UINTMAX_MAX, U64),
    CONSTANT(FLT_MIN, F32), CONSTANT(FLT_MAX, F32), CONSTANT(FLT_EPSILON, F32),
    CONSTANT(DBL_MIN, F64), CONSTANT(DBL_MAX, F64), CONSTANT(DBL_EPSILON, F64),
    CONSTANT(INFINITY, F32), CONSTANT(NAN, F32), CONSTANT(HUGE_VALF, F32), CONSTANT(HUGE_VAL, F64),
    CONSTANT(M_E, F64), CONSTANT(M_LOG2E, F64), CONSTANT(M_LOG10E, F64), CONSTANT(M_LN2, F64), CONSTANT(M_LN10, F64),
    CONSTANT(M_PI, F64), CONSTANT(M_PI_2, F64), CONSTANT(M_PI_4, F64), CONSTANT(M_1_PI, F64), CONSTANT(M_2_PI, F64),
    CONSTANT(M_2_SQRTPI, F64), CONSTANT(M_SQRT2, F64), CONSTANT(M_SQRT1_2, F64),

    EXACT("sqrt"), EXACT("fabs"), EXACT("floor"), EXACT("ceil"), EXACT("trunc"), EXACT("round"),
    EXACT("rint"), EXACT("nearbyint"),
    MODULO("fmod", MATHS_fmod), MODULO("remainder", NO_MATHS), BINARY("fdim", QUICK, NO_MATHS, NULL),
    BINARY("fmin", QUICK, NO_MATHS, "fmin"), BINARY("fmax", QUICK, NO_MATHS, "fmax"),
    FUNCTION("fma", QUICK, NO_MATHS, NULL, F64, F64, F64, F64),
    FUNCTION("fmaf", QUICK, NO_MATHS, NULL, F32, F32, F32, F32),
    FUNCTION("abs", QUICK, NO_MATHS, "abs", I32, I32, NO_TYPE, NO_TYPE),
    FUNCTION("labs", QUICK, NO_MATHS, "abs", I64, I64, NO_TYPE, NO_TYPE),
    FUNCTION("llabs", QUICK, NO_MATHS, "abs", I64, I64, NO_TYPE, NO_TYPE),
    TEST("isnan"), TEST("isinf"), TEST("isfinite"),
    FUNCTION("signbit", QUICK, MATHS_signbit, NULL, I32, NO_TYPE, NO_TYPE, NO_TYPE),
    BINARY("copysign", QUICK, MATHS_copysign, NULL),
    SERIES(exp), SERIES(exp2), SERIES(expm1), SERIES(cbrt),
    SERIES(log), SERIES(log2), SERIES(log10), SERIES(log1p), SERIES(logb),
    SERIES(sin), SERIES(cos), SERIES(tan),
    SERIES(asin), SERIES(acos), SERIES(atan),
    SERIES(sinh), SERIES(cosh), SERIES(tanh),
    SERIES(asinh), SERIES(acosh), SERIES(atanh),
    SERIES(erf), SERIES(erfc), UNARY("tgamma", SLOWEST, MATHS_tgamma), UNARY("lgamma", SLOWEST, MATHS_lgamma),
    BINARY("pow", SLOW, MATHS_pow, NULL), BINARY("atan2", SLOW, MATHS_atan2, NULL),
    BINARY("hypot", SLOW, MATHS_hypot, NULL), BINARY("nextafter", SLOW, MATHS_nextafter, NULL),
    FUNCTION("ldexp", SLOW, MATHS_ldexp, NULL, F64, F64, I32, NO_TYPE),
    FUNCTION("ldexpf", SLOW, MATHS_ldexp, NULL, F32, F32, I32, NO_TYPE),
    {.name = NULL},
};
/* clang-format on */
