#include "kernels/cuda/group/moves.h"

static bool is_chain(const struct move *first, const struct move *end) {
  bool is = first->type == GPUPRIM_F32 || first->type == GPUPRIM_F64;
  for (const struct move *move = first; is && move < end; move++) {
    is = move->type == first->type && (move->kind <= MOVE_MULTIPLY || move->kind >= MOVE_LOAD);
    if (move->kind == MOVE_PUSH) /* its term is joined at once, or after one scalar */
      is &= !move[1].has_scalar || !move[2].has_scalar;
  }
  return is;
}

/* Adding -0 changes no number, and the product with a sign is exact. So one fma has the bits of any of these moves. */
static void make_term(struct group_move *link, const struct grouping *grouping, const struct move *move) {
  const u64 minus_zero = format_of(link->type).sign;
  link->scales = move && move->kind == MOVE_MULTIPLY;
  link->sign = move && move->kind == MOVE_FROM ? -1 : 1;
  link->scalar = !move ? minus_zero : grouping->scalars[move->number] ^ (move->kind == MOVE_SUBTRACT ? minus_zero : 0);
}

/* Returns the move after those that it stands for. */
static const struct move *make_link(struct group_move *link, const struct grouping *grouping, const struct move *move,
                                    const struct move *end) {
  const bool is_joined = move->kind == MOVE_PUSH;
  *link = (struct group_move){.code = MOVE_LOAD, .type = move->type};
  if (move->kind >= MOVE_LOAD)
    link->input = grouping->inputs[move++->number].address;
  make_term(link, grouping, move < end && move->has_scalar ? move++ : NULL);
  if (is_joined)
    link->code = move++->kind;
  return move;
}

static struct group_move ready_move(const struct grouping *grouping, struct move move) {
  return (struct group_move){.code = (u16)MOVE_CODE(move.kind, move.type, move.has_scalar),
                             .type = move.type,
                             .input = move.kind >= MOVE_LOAD ? grouping->inputs[move.number].address : NULL,
                             .scalar = move.has_scalar ? grouping->scalars[move.number] : 0};
}

void group_take_moves(struct group_task *task, const struct grouping *grouping) {
  const struct formulas *formulas = &grouping->formulas;
  u8 count = 0;
  for (uint32_t output = 0; output < formulas->count; output++) {
    const struct move *move = formulas->moves + formulas->starts[output];
    const struct move *end = formulas->moves + formulas->starts[output + 1];
    task->chain_types[output] = is_chain(move, end) ? move->type : GPUPRIM_NO_TYPE;
    for (; move < end; count++)
      if (task->chain_types[output])
        move = make_link(&task->moves[count], grouping, move, end);
      else
        task->moves[count] = ready_move(grouping, *move++);
    task->formula_starts[output + 1] = count;
  }
}
