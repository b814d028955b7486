#include "proto/formulas.h"

#include "proto/steps.h"

enum { NO_MOVE = -1 };

struct writing {
  struct formulas *formulas;
  const gpuprim_step *steps;
  uint8_t columns[GPUPRIM_MAX_STEPS]; /* how many registers each step takes, up to 3; 0 for a scalar */
  uint8_t end;
  struct error *error;
};

static gpuprim_type register_type(gpuprim_type type) {
  if (type == GPUPRIM_I32 || type == GPUPRIM_I64 || type == GPUPRIM_F32 || type == GPUPRIM_F64)
    return type;
  return gpuprim_type_size(type) < 4 && gpuprim_type_class(type) != GPUPRIM_FLOATING ? GPUPRIM_I32 : GPUPRIM_NO_TYPE;
}

static int conversion_to(gpuprim_type type) {
  return type == GPUPRIM_BOOL  ? MOVE_TO_BOOL
         : type == GPUPRIM_I32 ? MOVE_TO_I32
         : type == GPUPRIM_I64 ? MOVE_TO_I64
         : type == GPUPRIM_F32 ? MOVE_TO_F32
                               : MOVE_TO_F64;
}

/* With `swapped`, it gets its arguments the other way round. */
static int move_for(const gpuprim_step *step, bool swapped) {
#define MOVE(code, straight, other)                                                                                    \
  case GPUPRIM_FN_##code:                                                                                              \
    return swapped ? MOVE_##other : MOVE_##straight
#define EITHER_WAY(code, move)                                                                                         \
  case GPUPRIM_FN_##code:                                                                                              \
    return MOVE_##move
  switch (step->code) {
    MOVE(SUBTRACT, SUBTRACT, FROM);
    MOVE(LESS, LESS, GREATER);
    MOVE(LESS_EQUAL, LESS_EQUAL, GREATER_EQUAL);
    MOVE(GREATER, GREATER, LESS);
    MOVE(GREATER_EQUAL, GREATER_EQUAL, LESS_EQUAL);
    EITHER_WAY(ADD, ADD);
    EITHER_WAY(MULTIPLY, MULTIPLY);
    EITHER_WAY(EQUAL, EQUAL);
    EITHER_WAY(NOT_EQUAL, NOT_EQUAL);
    EITHER_WAY(NEGATIVE, NEGATIVE);
    EITHER_WAY(ABS, ABS);
    EITHER_WAY(SQUARE, SQUARE);
    EITHER_WAY(ISNAN, ISNAN);
    EITHER_WAY(LOGICAL_NOT, NOT);
  case GPUPRIM_FN_LOGICAL_AND:
    EITHER_WAY(BITWISE_AND, AND);
  case GPUPRIM_FN_LOGICAL_OR:
    EITHER_WAY(BITWISE_OR, OR);
  case GPUPRIM_FN_LOGICAL_XOR:
    EITHER_WAY(BITWISE_XOR, XOR);
  case GPUPRIM_FN_BITWISE_RIGHT_SHIFT:
    return swapped ? NO_MOVE : MOVE_RIGHT_SHIFT;
  case GPUPRIM_STEP_CONVERT:
    return conversion_to(step->type);
  default:
    return NO_MOVE;
  }
#undef MOVE
#undef EITHER_WAY
}

static gpuprim_status refuse(const struct writing *writing, unsigned number, const char *why) {
  return FAIL(writing->error, GPUPRIM_UNSUPPORTED, "step %u, %s, %s: evaluate it before the group-by", number,
              gpuprim_step_name(writing->steps[number].code), why);
}

static gpuprim_status put(struct writing *writing, struct move move) {
  if (writing->end == MOST_MOVES)
    return FAIL(writing->error, GPUPRIM_LIMIT, "the computed columns have over %d inputs and functions in all",
                MOST_MOVES);
  writing->formulas->moves[writing->end++] = move;
  return GPUPRIM_OK;
}

/* Leaves the step's result on top. `keeps` says that what is there now must then be below. */
static gpuprim_status write_step(struct writing *writing, unsigned number, bool keeps) { // NOLINT(misc-no-recursion)
  const gpuprim_step *step = &writing->steps[number];
  const bool is_input = step->code == GPUPRIM_STEP_INPUT;
  if (!register_type(step->type) ||
      (!is_input && register_type(step->type) != step->type && step->type != GPUPRIM_BOOL))
    return refuse(writing, number, "has a type that a group-by does not compute in");
  if (is_input)
    return put(writing, (struct move){keeps ? MOVE_PUSH : MOVE_LOAD, step->type, .number = step->arguments[0]});
  if (move_for(step, false) != NO_MOVE && !writing->columns[number])
    return refuse(writing, number, "follows from no input");
  if (writing->columns[number] > 2)
    return refuse(writing, number, "needs more than two columns at once");
  const bool is_binary = step_rule(step->code)->source_count == 2;
  const uint8_t *arguments = step->arguments;
  const bool swapped = is_binary && writing->columns[arguments[1]] > writing->columns[arguments[0]];
  const int kind = move_for(step, swapped);
  if (kind == NO_MOVE)
    return refuse(writing, number, "is none that a group-by runs");
  const gpuprim_step *first = &writing->steps[arguments[swapped]], *second = &writing->steps[arguments[!swapped]];
  const bool has_scalar = is_binary && second->code == GPUPRIM_STEP_SCALAR;
  TRY(write_step(writing, arguments[swapped], keeps));
  if (is_binary && !has_scalar)
    TRY(write_step(writing, arguments[!swapped], true));
  return put(writing, (struct move){(uint8_t)kind, (uint8_t)register_type(first->type), has_scalar,
                                    has_scalar ? second->arguments[0] : 0});
}

gpuprim_status formulas_add(struct formulas *formulas, const gpuprim_step *steps, unsigned root, struct error *error) {
  struct writing writing = {formulas, steps, .end = formulas->starts[formulas->count], .error = error};
  for (unsigned number = 0; number <= root; number++) {
    const unsigned sources = step_rule(steps[number].code)->source_count;
    const uint8_t one = sources ? writing.columns[steps[number].arguments[0]] : 0;
    const uint8_t two = sources > 1 ? writing.columns[steps[number].arguments[1]] : 0;
    writing.columns[number] = one > two ? one : one && one == two && one < 3 ? one + 1 : two;
    writing.columns[number] |= steps[number].code == GPUPRIM_STEP_INPUT;
  }
  if (steps[root].code == GPUPRIM_STEP_INPUT)
    return FAIL(error, GPUPRIM_INVALID, "step %u is stored as it is: give its view in place of that output", root);
  TRY(write_step(&writing, root, false));
  formulas->starts[++formulas->count] = writing.end;
  return GPUPRIM_OK;
}
