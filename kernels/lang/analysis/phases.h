/* Splits a kernel's body into phases. control.c turns what stands round nests into jumps, and hands the statements that
 * are left to phases.c, in the order of the text. */
#ifndef GPUPRIM_KERNELS_LANG_ANALYSIS_PHASES_H
#define GPUPRIM_KERNELS_LANG_ANALYSIS_PHASES_H

#include "kernels/lang/analysis/analyse.h"

struct splitter {
  struct analysis analysis;
  struct node *last; /* the last statement of the current phase, if more may join it */
  struct variable **uniforms_end, **state_end;
  uint64_t repeated; /* the nodes that every phase starts with */
  uint32_t nest_count;

  const struct outer_loop *loop;
  struct label *on_break, *on_continue, *on_leave;
  uint64_t labels; /* a bit for each phase that a jump leads to */
  uint32_t depth;  /* of the statements round this place that hold nests */
};

void flatten_block(struct splitter *splitter, struct node *block);

/* A nest, or a statement that holds none. */
void add_statement(struct splitter *splitter, struct node *statement);

#endif
