/* What the host passes to the kernel of reductions and rows, beside the evaluator's job. NVRTC reads this too. */
#ifndef GPUPRIM_KERNELS_CUDA_EXPRESSION_FOLD_TASK_H
#define GPUPRIM_KERNELS_CUDA_EXPRESSION_FOLD_TASK_H

#ifndef __CUDACC_RTC__
#include "kernels/cuda/expression/job.h"

#include <stdbool.h>
#endif

/* X(operator, value type). Only minima and maxima see an integer's sign. */
// clang-format off
#define FOLD_OPERATORS(X) \
  X(SUM, F32) X(SUM, F64) X(SUM, U32) X(SUM, U64) X(PROD, U32) X(PROD, U64) \
  X(MIN, F32) X(MIN, F64) X(MIN, U32) X(MIN, U64) X(MIN, I32) X(MIN, I64) \
  X(MAX, F32) X(MAX, F64) X(MAX, U32) X(MAX, U64) X(MAX, I32) X(MAX, I64) \
  X(AND, U32) X(AND, U64) X(OR, U32) X(OR, U64) X(XOR, U32) X(XOR, U64)
// clang-format on

#define FOLD_ENUMERATOR(op, type) FOLD_##op##_##type,
enum fold_operator { FOLD_OPERATORS(FOLD_ENUMERATOR) };
#undef FOLD_ENUMERATOR

enum {
  FOLD_REDUCTIONS = 8,
  FOLD_TEAMS_BITS = 3,   /* a thread joins so many levels of the tree at once, where teams meet */
  FOLD_BOARD_BITS = 4,   /* and where blocks do */
  FOLD_STACK_WORDS = 80, /* of a thread, for all its reductions: with more, a frame would pass 1 KiB */
  FOLD_MOST_LEVELS = 16,
  FOLD_SHALLOW_LEVELS = 7, /* a compiled kernel may keep such a stack in registers */
};

/* A thread takes fewer than 2^levels steps along a line. */
#define FOLD_LEVELS(reductions)                                                                                        \
  ((reductions)*FOLD_MOST_LEVELS < FOLD_STACK_WORDS ? FOLD_MOST_LEVELS : FOLD_STACK_WORDS / (reductions))

/* How threads cover the lines. A block takes one piece of each of `width` lines. A piece is a chunk for each team, and
 * a chunk is a span for each step. In a span, the lanes of the team take runs in turn. */
struct fold_layout {
  unsigned long long batches; /* of `width` lines */
  unsigned width, pieces;
  unsigned lane_bits, team_bits, step_bits; /* logarithms of their numbers */
  unsigned turn_shift;                      /* the threads that transpose are 2^turn_shift apart */
  bool whole;                               /* one step of one block covers its lines */
  bool transposes;                          /* four threads with neighbouring lines load runs across them */
};

/* What follows from the expression. */
struct fold_program {
  unsigned long long operators, rounds; /* a byte for each reduction */
  unsigned count, levels;               /* of reductions, and FOLD_LEVELS of that */
  unsigned parts;                       /* a bit for each expression_part to run */
};

struct fold_task {
  struct fold_layout layout;
  struct fold_program program;
  struct divisor by_batches;
  unsigned *counters; /* zeros, before the launch and after it */
  unsigned long long *totals;
  unsigned long long of_nothing[FOLD_REDUCTIONS];
  unsigned long long *failure, failure_code; /* NULL unless an empty line has no result */
};

#endif
