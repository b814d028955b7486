/* Goes back from an instruction to those that give its values. */
#ifndef GPUPRIM_KERNELS_EXPRESSION_SOURCES_H
#define GPUPRIM_KERNELS_EXPRESSION_SOURCES_H

#include "kernels/expression/evaluation.h"

static inline const struct instruction *source_of(const struct expression *expression, const struct instruction *at,
                                                  unsigned which) {
  return &expression->instructions[at->sources[which]];
}

/* Goes back past what only settles a NaN or converts to `type`. */
static inline const struct instruction *before_conversions(const struct expression *expression,
                                                           const struct instruction *at, gpuprim_type type) {
  while (at->code == FN_SETTLE || (at->code == GPUPRIM_STEP_CONVERT && at->type == type))
    at = source_of(expression, at, 0);
  return at;
}

#endif
