/* The expressions that one block runs: small maps, and other forms along one short line. Only for the loop thread. */
#ifndef GPUPRIM_KERNELS_CUDA_SMALL_EXPRESSION_H
#define GPUPRIM_KERNELS_CUDA_SMALL_EXPRESSION_H

#include "kernels/backend.h"
#include "kernels/cuda/expression/known_maps.h"

/* Says whether an expression that is no map can join a chain, and if so fills in the plan. None that does can fail. */
bool small_sweep_plan(const struct evaluation *evaluation, struct plan *plan);

/* As small_map_find, for those too. */
const struct known_map *small_expression_find(const struct evaluation *evaluation);

#endif
