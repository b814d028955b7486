/* The formulas of a group-by, as its kernels take them. */
#ifndef GPUPRIM_KERNELS_CUDA_GROUP_MOVES_H
#define GPUPRIM_KERNELS_CUDA_GROUP_MOVES_H

#include "kernels/cuda/group/task.h"
#include "kernels/group/grouping.h"

/* Sets the task's `moves`, `formula_starts` and `chain_types`. */
void group_take_moves(struct group_task *task, const struct grouping *grouping);

#endif
