/* An expression as the actions that run on each tile, with a register for each result. It is made for each request. */
#ifndef GPUPRIM_KERNELS_CPU_EXPRESSION_PROGRAM_H
#define GPUPRIM_KERNELS_CPU_EXPRESSION_PROGRAM_H

#include "kernels/cpu/expression/loops/loops.h"
#include "kernels/expression/evaluation.h"

enum action_kind {
  ACTION_NUMBER,     /* `bits` */
  ACTION_LOAD,       /* an input as it is stored, or an index */
  ACTION_CALL,       /* `loop` */
  ACTION_SPREAD,     /* each line's value, for each of its elements */
  ACTION_FOLD,       /* of whole lines */
  ACTION_ACCUMULATE, /* the fold of a part of them, which later passes get by: */
  ACTION_RESULT,
  ACTION_SCAN,
  ACTION_STORE,
  ACTION_KEEP, /* of a selection: the places of the kept elements */
  ACTION_SELECT,
  ACTION_COUNT,
};

enum { NO_PLACE = -1 };

struct action {
  uint8_t kind;
  uint8_t scope;
  uint8_t size; /* of an element of its result */
  uint8_t source_count;
  bool is_private; /* its result must be in a register, and not in an operand's memory */
  /* The operand that it reads or writes. A call's is an output that it may write straight to. */
  int16_t place;
  uint16_t sources[3];
  uint16_t last_use;
  uint16_t slot; /* its register; those of a request's scope are small, and are numbered apart */
  union {
    uint64_t bits;
    element_loop *loop;
    const struct instruction *fold; /* or scan */
  };
};

/* The actions from `setup` up to `body` give what many tiles share, and those from there up to `end` run on each. */
struct pass {
  uint32_t setup, body, end;
};

enum { MOST_PASSES = GPUPRIM_MAX_ROUNDS + 2 };

struct program {
  struct action *actions;
  uint32_t count, slots, small_slots;
  uint32_t pass_count;
  struct pass passes[MOST_PASSES];
};

/* The room that `actions` needs. An instruction takes up to two, and one more to be spread. */
static inline size_t most_actions(const struct expression *expression) {
  return (size_t)3 * expression->count * (expression->reduction_count ? expression->rounds + 2 : 1);
}

/* One pass, for tiles that hold whole lines or for a form with no reduction. Its setup depends on no tile. */
void program_make(const struct evaluation *evaluation, struct program *program);

/* A pass over the elements for each round, one more if some are stored after those, and one for what lines store. Their
 * setups depend on the tile's lines and its size. */
void program_make_rounds(const struct evaluation *evaluation, struct program *program);

#endif
