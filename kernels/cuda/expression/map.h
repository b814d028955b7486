/* Maps on the GPU, beside their row in forms.h. */
#ifndef GPUPRIM_KERNELS_CUDA_EXPRESSION_MAP_H
#define GPUPRIM_KERNELS_CUDA_EXPRESSION_MAP_H

#include "kernels/cuda/expression/map_task.h"
#include "kernels/expression/evaluation.h"

/* A map that one block of a merged launch runs, with the first `threads` of its threads. */
struct small_map {
  struct map_task task;
  unsigned threads, tiles;
  struct interpreter_job job; /* only the words that it uses */
};

#ifdef __cplusplus
extern "C" {
#endif

/* Whether so many such blocks would end it sooner than a launch of its own. It may be of any form. */
bool small_map_suits(const struct evaluation *evaluation, uint32_t blocks);

/* For one that suits some. Returns its size, a multiple of 16 bytes, which is a plan's merged_bytes. */
size_t small_map_write(const struct evaluation *evaluation, struct small_map *map);

bool map_touches_host(const struct evaluation *evaluation);

/* The one that is built ahead, and NULL. */
extern const void *const map_kernels[];

#ifdef __cplusplus
}
#endif

#endif
