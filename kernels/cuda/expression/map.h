/* Maps on the GPU, beside their row in forms.h. */
#ifndef GPUPRIM_KERNELS_CUDA_EXPRESSION_MAP_H
#define GPUPRIM_KERNELS_CUDA_EXPRESSION_MAP_H

#include "kernels/cuda/expression/map_task.h"
#include "kernels/expression/evaluation.h"

enum {
  SMALL_PLANES = 20, /* which leave room for two warps */
  SPAN_ELEMENTS = 256,
  MOST_SPANS = 32,
};

enum small_way { SMALL_GENERAL, SMALL_LEAN, SMALL_SWEEP };

/* Of an expression that is no map, and has one line (kernels/cuda/small/sweep.cuh). */
struct small_sweep {
  uint64_t of_nothing; /* what its scan starts with, or its reductions give for an empty line */
  uint8_t parts;       /* a bit for each expression_part to run */
  uint8_t first_output, sizes[GPUPRIM_MAX_OUTPUTS];
  uint8_t count_place, count_size; /* of the output that gets how many are selected; or 0 */
};

/* An expression that one block of a merged launch runs, with the first `threads` of its threads. */
struct small_map {
  union {
    struct map_task task;
    struct small_sweep sweep;
  };
  uint16_t threads, tiles;
  enum small_way way;
  struct interpreter_job job; /* only the words that it uses */
};

#ifdef __cplusplus
extern "C" {
#endif

/* Whether so many such blocks would end it sooner than a launch of its own. It may be of any form. */
bool small_map_suits(const struct evaluation *evaluation, uint32_t blocks);

bool map_touches_host(const struct evaluation *evaluation);

/* The one that is built ahead, and NULL. */
extern const void *const map_kernels[];

#ifdef __cplusplus
}
#endif

#endif
