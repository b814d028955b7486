/* Chooses how a kernel's threads cover the lines of a reduction. No choice changes a result's bits. */
#ifndef GPUPRIM_KERNELS_CUDA_EXPRESSION_FOLD_LAYOUT_H
#define GPUPRIM_KERNELS_CUDA_EXPRESSION_FOLD_LAYOUT_H

#include "kernels/cuda/expression/fold/task.h"
#include "kernels/expression/evaluation.h"

/* An evaluation whose lines may be numbered in another order. */
struct fold_view {
  struct evaluation evaluation;
  struct evaluated operands[GPUPRIM_MAX_INPUTS + GPUPRIM_MAX_OUTPUTS];
};

/* Returns `given`, or the view's evaluation. */
const struct evaluation *fold_view_of(const struct evaluation *given, struct fold_view *view);

struct fold_block {
  unsigned threads, runs;
};

struct fold_block fold_interpreted_block(const struct evaluation *evaluation);
struct fold_block fold_compiled_block(const struct evaluation *evaluation);

/* How many compiled blocks an SM should have registers for. */
unsigned fold_resident_blocks(const struct expression *expression, unsigned threads);

struct fold_layout fold_lay_out(const struct evaluation *evaluation, struct fold_block block, unsigned multiprocessors);

/* What the blocks of a line need to meet: a counter for each group of pieces, and a word for each total. */
struct fold_board {
  uint64_t counters, totals;
};

struct fold_board fold_board_of(const struct fold_layout *layout, unsigned reductions);

/* Whether a lane's own board will do. */
bool fold_board_fits(struct fold_board board);

#endif
