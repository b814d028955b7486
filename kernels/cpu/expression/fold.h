/* Reductions in the pairwise order: of a tile, of a part's tiles, and of a line's parts. */
#ifndef GPUPRIM_KERNELS_CPU_EXPRESSION_FOLD_H
#define GPUPRIM_KERNELS_CPU_EXPRESSION_FOLD_H

#include "kernels/cpu/expression/machine.h"

/* The fold of each line's elements in the tile. It lies in the source or in a spare register. */
const void *fold_tile(const struct machine *machine, const struct action *action);

/* Adds the tile to its reduction's levels. */
void fold_accumulate(const struct machine *machine, const struct action *action);

/* Gives the fold of the `tiles` tiles that were accumulated. */
void fold_total(const struct machine *machine, const struct action *action, uint64_t tiles, void *to);

/* Folds `parts` rows of totals, which lie `pitch` bytes apart, into the first. */
void fold_parts(const struct action *action, char *totals, uint64_t parts, size_t pitch, size_t lines);

static inline const struct fold_loops *loops_of_fold(const struct action *action) {
  return fold_loops(action->fold->op, value_type(action->fold->type));
}

#endif
