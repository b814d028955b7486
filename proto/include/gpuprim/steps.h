/* The steps that expressions are made of. docs/expressions.md says what they mean. Built programs and the protocol hold
 * these values, so new ones go at the end of their table. */
#ifndef GPUPRIM_STEPS_H
#define GPUPRIM_STEPS_H

#include <gpuprim/types.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* X(enumerator, name): the steps that are no functions. Beside each are its arguments: `x` is the number of an earlier
 * step, and `k` that of an input, a scalar or an output. */
// clang-format off
#define GPUPRIM_STEP_KINDS(X) \
  X(INPUT, "input")           /* k: the element of an input */ \
  X(LINE_INPUT, "line_input") /* k: that of an input with one element for each line */ \
  X(INDEX, "index")           /* k: offset + i * strides[0] + j * strides[1]... of an input with no buffer, as an i64 */ \
  X(SCALAR, "scalar")         /* k */ \
  X(CONSTANT, "constant")     /* the low and the high byte of a signed whole number, which is converted to the type */ \
  X(CONVERT, "convert")       /* x */ \
  X(REDUCE, "reduce")         /* x, gpuprim_op: the fold of x over its line */ \
  X(SCAN, "scan")             /* x, gpuprim_op, 1 if it is exclusive */ \
  X(KEEP, "keep")             /* x: select and count see only the elements where this bool is true */ \
  X(STORE, "store")           /* x, k: for each element */ \
  X(LINE_STORE, "line_store") /* x, k: for each line */ \
  X(SELECT, "select")         /* x, k: for each kept element, with no gaps */ \
  X(STORE_KEPT, "store_kept") /* 0, k: how many were selected */ \
  X(COUNT, "count")           /* x, k: how many kept elements have each value of the integer x */

/* X(enumerator, name, arguments, the types that it takes, the type that it gives, about how many instructions it costs)
 *
 * All arguments have one type, but for the bool that `where` starts with. The random functions take a seed and an
 * index, and `random_below` also a bound. */
#define GPUPRIM_FUNCTIONS(X) \
  X(WHERE, where, 3, ANY, SAME, 1) \
  X(ADD, add, 2, NUMBERS, SAME, 1)                     X(SUBTRACT, subtract, 2, NUMBERS, SAME, 1) \
  X(MULTIPLY, multiply, 2, NUMBERS, SAME, 1)           X(DIVIDE, divide, 2, FLOATS, SAME, 8) \
  X(FLOOR_DIVIDE, floor_divide, 2, NUMBERS, SAME, 30)  X(REMAINDER, remainder, 2, NUMBERS, SAME, 36) \
  X(FMOD, fmod, 2, NUMBERS, SAME, 32)                  X(POW, pow, 2, NUMBERS, SAME, 115) \
  X(NEGATIVE, negative, 1, NUMBERS, SAME, 1)           X(POSITIVE, positive, 1, NUMBERS, SAME, 0) \
  X(ABS, abs, 1, NUMBERS, SAME, 1)                     X(SIGN, sign, 1, NUMBERS, SAME, 3) \
  X(SQUARE, square, 1, NUMBERS, SAME, 1)               X(RECIPROCAL, reciprocal, 1, FLOATS, SAME, 8) \
  X(MINIMUM, minimum, 2, ANY, SAME, 1)                 X(MAXIMUM, maximum, 2, ANY, SAME, 1) \
  X(FMIN, fmin, 2, FLOATS, SAME, 1)                    X(FMAX, fmax, 2, FLOATS, SAME, 1) \
  X(CLIP, clip, 3, NUMBERS, SAME, 2) \
  X(EQUAL, equal, 2, ANY, BOOL, 1)                     X(NOT_EQUAL, not_equal, 2, ANY, BOOL, 1) \
  X(LESS, less, 2, ANY, BOOL, 1)                       X(LESS_EQUAL, less_equal, 2, ANY, BOOL, 1) \
  X(GREATER, greater, 2, ANY, BOOL, 1)                 X(GREATER_EQUAL, greater_equal, 2, ANY, BOOL, 1) \
  X(LOGICAL_AND, logical_and, 2, BOOLS, SAME, 1)       X(LOGICAL_OR, logical_or, 2, BOOLS, SAME, 1) \
  X(LOGICAL_XOR, logical_xor, 2, BOOLS, SAME, 1)       X(LOGICAL_NOT, logical_not, 1, BOOLS, SAME, 1) \
  X(BITWISE_AND, bitwise_and, 2, INTEGERS, SAME, 1)    X(BITWISE_OR, bitwise_or, 2, INTEGERS, SAME, 1) \
  X(BITWISE_XOR, bitwise_xor, 2, INTEGERS, SAME, 1)    X(BITWISE_INVERT, bitwise_invert, 1, INTEGERS, SAME, 1) \
  X(BITWISE_LEFT_SHIFT, bitwise_left_shift, 2, INTEGERS, SAME, 2) \
  X(BITWISE_RIGHT_SHIFT, bitwise_right_shift, 2, INTEGERS, SAME, 2) \
  X(ISFINITE, isfinite, 1, FLOATS, BOOL, 1)            X(ISINF, isinf, 1, FLOATS, BOOL, 1) \
  X(ISNAN, isnan, 1, FLOATS, BOOL, 1)                  X(SIGNBIT, signbit, 1, FLOATS, BOOL, 1) \
  X(COPYSIGN, copysign, 2, FLOATS, SAME, 1)            X(NEXTAFTER, nextafter, 2, FLOATS, SAME, 14) \
  X(CEIL, ceil, 1, FLOATS, SAME, 1)                    X(FLOOR, floor, 1, FLOATS, SAME, 1) \
  X(ROUND, round, 1, FLOATS, SAME, 1)                  X(TRUNC, trunc, 1, FLOATS, SAME, 1) \
  X(SQRT, sqrt, 1, FLOATS, SAME, 8)                    X(CBRT, cbrt, 1, FLOATS, SAME, 40) \
  X(HYPOT, hypot, 2, FLOATS, SAME, 32)                 X(ERF, erf, 1, FLOATS, SAME, 32) \
  X(EXP, exp, 1, FLOATS, SAME, 20)                     X(EXP2, exp2, 1, FLOATS, SAME, 16) \
  X(EXPM1, expm1, 1, FLOATS, SAME, 36)                 X(LOG, log, 1, FLOATS, SAME, 32) \
  X(LOG2, log2, 1, FLOATS, SAME, 36)                   X(LOG10, log10, 1, FLOATS, SAME, 36) \
  X(LOG1P, log1p, 1, FLOATS, SAME, 42)                 X(LOGADDEXP, logaddexp, 2, FLOATS, SAME, 90) \
  X(SIN, sin, 1, FLOATS, SAME, 28)                     X(COS, cos, 1, FLOATS, SAME, 28) \
  X(TAN, tan, 1, FLOATS, SAME, 64)                     X(ASIN, asin, 1, FLOATS, SAME, 34) \
  X(ACOS, acos, 1, FLOATS, SAME, 36)                   X(ATAN, atan, 1, FLOATS, SAME, 32) \
  X(ATAN2, atan2, 2, FLOATS, SAME, 46)                 X(SINH, sinh, 1, FLOATS, SAME, 50) \
  X(COSH, cosh, 1, FLOATS, SAME, 46)                   X(TANH, tanh, 1, FLOATS, SAME, 32) \
  X(ASINH, asinh, 1, FLOATS, SAME, 82)                 X(ACOSH, acosh, 1, FLOATS, SAME, 82) \
  X(ATANH, atanh, 1, FLOATS, SAME, 60) \
  X(RANDOM_BITS, random_bits, 2, U64S, SAME, 42)       X(RANDOM_BELOW, random_below, 3, U64S, SAME, 60) \
  X(RANDOM_UNIFORM, random_uniform, 2, U64S, FLOAT, 44) X(RANDOM_NORMAL, random_normal, 2, U64S, FLOAT, 120)
// clang-format on

/* A step's code is one of either. Functions start at 32. */
#define GPUPRIM_STEP_ENUMERATOR(enumerator, ...) GPUPRIM_STEP_##enumerator,
#define GPUPRIM_FN_ENUMERATOR(enumerator, ...) GPUPRIM_FN_##enumerator,
typedef enum gpuprim_step_kind { GPUPRIM_STEP_KINDS(GPUPRIM_STEP_ENUMERATOR) } gpuprim_step_kind;
typedef enum gpuprim_fn { GPUPRIM_NO_FN = 31, GPUPRIM_FUNCTIONS(GPUPRIM_FN_ENUMERATOR) } gpuprim_fn;
#undef GPUPRIM_STEP_ENUMERATOR
#undef GPUPRIM_FN_ENUMERATOR

/* Each step's result has a register of its own, which later steps name by the step's number. */
typedef struct gpuprim_step {
  uint8_t code;         /* a gpuprim_step_kind or a gpuprim_fn */
  uint8_t type;         /* the gpuprim_type of its result, or of the output that it writes */
  uint8_t arguments[3]; /* those that it does not take are 0 */
} gpuprim_step;

enum {
  GPUPRIM_MAX_STEPS = 256,
  GPUPRIM_MAX_LIVE = 32, /* results that later steps still need, at any step */
  GPUPRIM_MAX_INPUTS = 24,
  GPUPRIM_MAX_OUTPUTS = 8,
  GPUPRIM_MAX_SCALARS = 64,
  GPUPRIM_MAX_REDUCTIONS = 8,
  GPUPRIM_MAX_ROUNDS = 3,    /* reductions that each need the one before */
  GPUPRIM_MAX_ROW = 1 << 18, /* elements of a line whose reduction comes back to its elements */
};

/* Each returns NULL, 0 or GPUPRIM_NO_TYPE for a value that is not in its table. `code` is a kind or a function. */
const char *gpuprim_step_name(unsigned code);
unsigned gpuprim_fn_arity(gpuprim_fn fn);
unsigned gpuprim_fn_cost(gpuprim_fn fn);

/* What the function gives for arguments of this type, or GPUPRIM_NO_TYPE if it does not take them. Random floats are
 * f64, and their step may ask for f32 instead. */
gpuprim_type gpuprim_fn_result(gpuprim_fn fn, gpuprim_type arguments);

/* The most results that later steps still need, after any step. It may be at most GPUPRIM_MAX_LIVE. Only the first
 * GPUPRIM_MAX_STEPS count, and no argument that names no earlier step. */
unsigned gpuprim_steps_most_live(const gpuprim_step *steps, size_t count);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif
#endif
