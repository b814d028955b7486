/* Which instructions a part of an expression runs. Both evaluators follow this. */
#ifndef GPUPRIM_KERNELS_CUDA_EXPRESSION_PARTS_H
#define GPUPRIM_KERNELS_CUDA_EXPRESSION_PARTS_H

#include "kernels/cuda/expression/job.h"
#include "kernels/expression/expression.h"

struct part {
  uint32_t count;
  struct instruction instructions[MOST_INSTRUCTIONS];
};

/* Copies those that it needs, and numbers their sources and last uses anew. A reduction or scan that it only takes the
 * result of has no source there. An input is read once. What nothing uses is its own last use. */
void part_of(const struct expression *expression, enum expression_part which, struct part *part);

static inline bool is_load(const struct instruction *instruction) {
  return instruction->code == GPUPRIM_STEP_INPUT || instruction->code == GPUPRIM_STEP_LINE_INPUT ||
         instruction->code == GPUPRIM_STEP_INDEX;
}

/* The type in the name of its function, fn_NAME_V. */
gpuprim_type function_type(const struct instruction *instruction);

#endif
