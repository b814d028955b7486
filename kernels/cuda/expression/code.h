/* The interpreter's code: what an expression is lowered to for each launch.
 *
 * The machine has one accumulator, in registers, and planes of shared memory. A plane holds four bytes for each of a
 * thread's elements, and a value of eight bytes takes two. Most steps are `a = a OP b`, where `a` may first be read
 * from a plane, b is in a plane or a constant, and the result may be saved in a plane too. */
#ifndef GPUPRIM_KERNELS_CUDA_EXPRESSION_CODE_H
#define GPUPRIM_KERNELS_CUDA_EXPRESSION_CODE_H

#include "kernels/cuda/expression/job.h"
#include "kernels/expression/expression.h"

/* X(function, name, value type, its enumerator, arguments): those with a copy for each element. The others are rolled.
 * Where signs make no difference, the unsigned one serves. */
/* clang-format off */
#define UNROLLED_SUMS(X, ...) \
  X(ADD, add, __VA_ARGS__, 2) X(SUBTRACT, subtract, __VA_ARGS__, 2) X(MULTIPLY, multiply, __VA_ARGS__, 2) \
  X(EQUAL, equal, __VA_ARGS__, 2) X(NOT_EQUAL, not_equal, __VA_ARGS__, 2)
#define UNROLLED_ORDER(X, ...) \
  X(LESS, less, __VA_ARGS__, 2) X(LESS_EQUAL, less_equal, __VA_ARGS__, 2) \
  X(GREATER, greater, __VA_ARGS__, 2) X(GREATER_EQUAL, greater_equal, __VA_ARGS__, 2)
#define UNROLLED_BITS(X, ...) \
  UNROLLED_SUMS(X, __VA_ARGS__) X(WHERE, where, __VA_ARGS__, 3) X(BITWISE_AND, bitwise_and, __VA_ARGS__, 2) \
  X(BITWISE_OR, bitwise_or, __VA_ARGS__, 2) X(BITWISE_XOR, bitwise_xor, __VA_ARGS__, 2)
#define UNROLLED_FLOATS(X, ...) \
  UNROLLED_SUMS(X, __VA_ARGS__) UNROLLED_ORDER(X, __VA_ARGS__) X(SQUARE, square, __VA_ARGS__, 1) \
  X(NEGATIVE, negative, __VA_ARGS__, 1) X(ABS, abs, __VA_ARGS__, 1) X(SETTLE, settle, __VA_ARGS__, 1)
#define UNROLLED_FUNCTIONS(X) \
  UNROLLED_BITS(X, u32, U32) UNROLLED_BITS(X, u64, U64) UNROLLED_FLOATS(X, f32, F32) UNROLLED_FLOATS(X, f64, F64) \
  UNROLLED_ORDER(X, i32, I32) UNROLLED_ORDER(X, u32, U32) UNROLLED_ORDER(X, i64, I64) \
  X(LOGICAL_NOT, logical_not, u32, U32, 1) X(DIVIDE, divide, f32, F32, 2) X(ISNAN, isnan, f32, F32, 1) \
  X(MINIMUM, minimum, f32, F32, 2) X(MAXIMUM, maximum, f32, F32, 2) \
  X(MINIMUM, minimum, i32, I32, 2) X(MAXIMUM, maximum, i32, I32, 2)

/* X(value type, its enumerator, type, its enumerator): likewise. */
#define UNROLLED_CONVERSIONS(X) \
  X(u32, U32, u8, U8) X(u32, U32, i8, I8) X(u32, U32, u16, U16) X(u32, U32, i16, I16) X(u32, U32, u64, U64) \
  X(u32, U32, f32, F32) X(u32, U32, f64, F64) X(i32, I32, u64, U64) X(i32, I32, f32, F32) X(i32, I32, f64, F64) \
  X(u64, U64, u32, U32) X(i64, I64, f32, F32) X(i64, I64, f64, F64) X(f64, F64, f32, F32) \
  X(f32, F32, f64, F64) X(f32, F32, f16, F16) X(f32, F32, bf16, BF16)

/* As the functions: the comparisons that the lean interpreter can join to a condition, `a = a && b OP c`, where b is in
 * a plane and c is a constant. A filter then takes one step for each test, and its condition stays in registers. */
#define JOINED_TESTS(X) \
  UNROLLED_ORDER(X, f32, F32) UNROLLED_ORDER(X, f64, F64) UNROLLED_ORDER(X, i32, I32) UNROLLED_ORDER(X, i64, I64)

#define NARROW_TYPES(X) X(BOOL) X(I8) X(I16) X(U8) X(U16) X(F16) X(BF16)

#define FUNCTION_OP(FN, name, V, E, arguments) OP_##FN##_##E,
#define TEST_OP(FN, name, V, E, arguments) OP_AND_##FN##_##E,
#define CONVERSION_OP(V, FROM, T, TO) OP_##FROM##_TO_##TO,
#define UNPACKING_OP(E) OP_UNPACK_##E,
enum step_op {
  OP_END,
  OP_LOAD,    /* starts to copy operand c, whose size is `detail` or 0 for an index, to `to` */
  OP_STORE,   /* to operand c, whose size is `detail`; `to` is set for a line store */
  OP_NOTHING,
  OP_TAKE_B,  /* a constant */
  OP_ROLLED,  /* to = detail(a, b, c), in shared memory; `detail` is a function, or the type to convert to */
  OP_GIVE,    /* for the fold with type `detail`, whose place and code are in c, and the rest in the flags */
  OP_TAKE,
  OP_SPILL,   /* moves plane `to` to device memory, at plane `detail` + 256 c */
  OP_UNSPILL, /* and back */
  OP_PACK_F16,
  OP_PACK_BF16,
  NARROW_TYPES(UNPACKING_OP) UNROLLED_CONVERSIONS(CONVERSION_OP) UNROLLED_FUNCTIONS(FUNCTION_OP)
  JOINED_TESTS(TEST_OP)
};
#undef FUNCTION_OP
#undef TEST_OP
#undef CONVERSION_OP
#undef UNPACKING_OP
/* clang-format on */

enum step_flags {
  READS_A = 1 << 0,
  READS_WIDE_A = 1 << 1, /* beside the one before, as in the next pair */
  SAVES = 1 << 2,
  SAVES_WIDE = 1 << 3,
  IN_PLANE = 1 << 4, /* shifted by 0 to 2 for a, b and c. Otherwise it is a constant, as only a rolled `a` can be. */
  WIDE_SOURCES = 1 << 7, /* these two are a rolled step's */
  WIDE_RESULT = 1 << 8,
  OPERATOR_SHIFT = 9, /* a fold's */
  EXCLUSIVE_FOLD = WIDE_RESULT,
  TYPE_SHIFT = 12, /* the value type of a rolled function, or of a fold's source */
};

enum { FOLD_CODE_SHIFT = 5 }; /* of its code's distance from GPUPRIM_STEP_REDUCE, above its place */

struct __attribute__((aligned(8))) step {
  uint16_t flags;
  uint8_t op, detail, a, b, c, to;
};

enum { LEAST_PLANES = 6 }; /* for three wide sources */

/* What `lower` makes. It counts the words that do not fit, and drops them. */
struct code {
  unsigned long long *words;
  uint32_t capacity, count;
  uint32_t planes, spilled_planes;
};

/* Appends the constants and the given parts, and sets their places in the head. It uses at most `most_planes`, which is
 * at least LEAST_PLANES. */
void lower(const struct expression *expression, const uint64_t *scalars, uint32_t parts, uint32_t most_planes,
           bool is_lean, struct job_head *head, struct code *code);

#endif
