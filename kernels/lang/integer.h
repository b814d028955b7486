/* The language's integer arithmetic, as the daemon computes it. Programs must get the same results (prelude.c), since
 * proofs about them rest on these. */
#ifndef GPUPRIM_KERNELS_LANG_INTEGER_H
#define GPUPRIM_KERNELS_LANG_INTEGER_H

#include <gpuprim/types.h>
#include <stdbool.h>

/* Holds the values of every integer type. */
typedef __int128 wide;

/* X(enumerator, spelling, precedence) */
#define OPERATIONS(X)                                                                                                  \
  X(MULTIPLY, "*", 10)                                                                                                 \
  X(DIVIDE, "/", 10)                                                                                                   \
  X(REMAINDER, "%", 10)                                                                                                \
  X(ADD, "+", 9)                                                                                                       \
  X(SUBTRACT, "-", 9)                                                                                                  \
  X(SHIFT_LEFT, "<<", 8)                                                                                               \
  X(SHIFT_RIGHT, ">>", 8)                                                                                              \
  X(BIT_AND, "&", 5)                                                                                                   \
  X(BIT_XOR, "^", 4)                                                                                                   \
  X(BIT_OR, "|", 3)                                                                                                    \
  X(LESS, "<", 7)                                                                                                      \
  X(LESS_EQUAL, "<=", 7)                                                                                               \
  X(GREATER, ">", 7)                                                                                                   \
  X(GREATER_EQUAL, ">=", 7)                                                                                            \
  X(EQUAL, "==", 6)                                                                                                    \
  X(NOT_EQUAL, "!=", 6)                                                                                                \
  X(LOGICAL_AND, "&&", 2)                                                                                              \
  X(LOGICAL_OR, "||", 1)

#define ENUMERATOR(enumerator, ...) enumerator,
enum operation_code { OPERATIONS(ENUMERATOR) OPERATION_COUNT };
#undef ENUMERATOR

extern const char *const operation_spellings[OPERATION_COUNT];

static inline bool is_comparison(enum operation_code operation) { return operation >= LESS && operation <= NOT_EQUAL; }
static inline bool is_half(gpuprim_type type) { return type == GPUPRIM_F16 || type == GPUPRIM_BF16; }
static inline bool is_floating(gpuprim_type type) { return type >= GPUPRIM_F16; }
static inline bool is_signed(gpuprim_type type) { return type >= GPUPRIM_I8 && type <= GPUPRIM_I64; }

/* The values from `least` to `most`. */
struct range {
  wide least, most;
};

extern const struct range type_ranges[GPUPRIM_F64 + 1];

static inline bool range_fits(struct range range, gpuprim_type type) {
  return range.least >= type_ranges[type].least && range.most <= type_ranges[type].most;
}

/* Converts to an integer type. */
wide integer_wrap(wide value, gpuprim_type type);

/* Both operands have `type`, which is at least as wide as int. */
wide integer_apply(enum operation_code operation, wide left, wide right, gpuprim_type type);

#endif
