/* Formulas: the steps of an expression that a group-by runs within its own pass. docs/groups.md has the rule.
 *
 * They become moves of a machine with two registers, `top` and `below`, which is all that the pass has room for. The
 * daemon runs the moves, and the lazy arrays try them to see what it would take. */
#ifndef GPUPRIM_PROTO_FORMULAS_H
#define GPUPRIM_PROTO_FORMULAS_H

#include "proto/error.h"

#include <gpuprim/steps.h>

enum { MOST_MOVES = 32 };

/* X(the move, V): a function of two arguments in the register type V. FROM subtracts the other way round. */
// clang-format off
#define COMMON_MOVES(X, V) X(ADD, V) X(SUBTRACT, V) X(FROM, V) X(MULTIPLY, V) X(EQUAL, V) X(NOT_EQUAL, V) X(LESS, V) \
                           X(LESS_EQUAL, V) X(GREATER, V) X(GREATER_EQUAL, V)
// clang-format on
#define INTEGER_MOVES(X, V) X(AND, V) X(OR, V) X(XOR, V) X(RIGHT_SHIFT, V)

#define MOVE_ENUMERATOR(name, V) MOVE_##name,
enum move_kind {
  COMMON_MOVES(MOVE_ENUMERATOR, ) INTEGER_MOVES(MOVE_ENUMERATOR, ) // top = top and a scalar, or below and top
  MOVE_NEGATIVE,
  MOVE_ABS,
  MOVE_SQUARE,
  MOVE_NOT,
  MOVE_ISNAN,
  MOVE_TO_BOOL,
  MOVE_TO_I32,
  MOVE_TO_I64,
  MOVE_TO_F32,
  MOVE_TO_F64,
  MOVE_LOAD, /* top = an input */
  MOVE_PUSH, /* below = top, and then the same */
};
#undef MOVE_ENUMERATOR

struct move {
  uint8_t kind;
  uint8_t type; /* of the input; or of the registers that it reads, which are i32 for bool and narrower integers */
  bool has_scalar;
  uint8_t number; /* of the input or the scalar */
};

struct formulas {
  struct move moves[MOST_MOVES];
  uint8_t starts[GPUPRIM_MAX_OUTPUTS + 1]; /* of each output's moves, and then their end */
  uint32_t count;
};

/* Adds the next output, which is the result of the step `root`. The steps are well formed. */
gpuprim_status formulas_add(struct formulas *formulas, const gpuprim_step *steps, unsigned root, struct error *error);

#endif
