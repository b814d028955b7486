/* The shape of the kernel of reductions and rows. No value changes a result's bits. */
#ifndef GPUPRIM_KERNELS_CUDA_EXPRESSION_FOLD_TUNING_H
#define GPUPRIM_KERNELS_CUDA_EXPRESSION_FOLD_TUNING_H

enum {
  FOLD_INTERPRETED_THREADS = 128,
  FOLD_INTERPRETED_ROWS_THREADS = 256,
  FOLD_INTERPRETED_RUNS = 2,
  FOLD_INTERPRETED_RESIDENT_THREADS = 640, /* of an SM; with more, a tile spills from the registers */

  /* A compiled thread takes as many elements as keep it within these. */
  FOLD_COMPILED_THREADS = 256,
  FOLD_ROWS_THREADS = 128, /* small blocks let some load while others compute */
  FOLD_LEAST_RESIDENT_THREADS = 512,
  FOLD_MOST_RUNS = 4,
  FOLD_INPUT_REGISTERS = 48,
  FOLD_STEP_INSTRUCTIONS = 2048,
  FOLD_SHALLOW_REDUCTIONS = 3, /* whose stacks may lie in registers */

  /* So many threads have 64 registers each. That serves long rows whose inputs take half, and light expressions. */
  FOLD_CROWDED_THREADS = 1024,
  FOLD_CROWDED_INPUT_REGISTERS = 32,
  FOLD_LIGHT_COST = 16,

  /* The columns that a block reads together, if there are so many. Rows give up width to stay on the chip. */
  FOLD_LEAST_WIDTH = 64,
  FOLD_LEAST_ROWS_WIDTH = 16,
  FOLD_PANEL_WIDTH = 32,

  /* Lines are cut until each SM has threads to fill it, and then until it has enough to end with the others, as long as
   * a block keeps the steps that repay its start and its meeting. */
  FOLD_FILLING_THREADS = 768,
  FOLD_EVEN_THREADS = 8 * FOLD_FILLING_THREADS,
  FOLD_STEPS = 8,
  FOLD_SERIAL_STEPS = 4, /* take no longer than a meeting of blocks */

  /* Past so many blocks, each takes further lines, up to so many steps: small work then still finds room soon. */
  FOLD_GRID_BLOCKS = 16384,
  FOLD_BLOCK_STEPS = 32,
};

#endif
