/* Expressions that only scan or select from one long contiguous array. Kernels that are built ahead do that as quickly
 * as a program would. */
#ifndef GPUPRIM_KERNELS_CUDA_EXPRESSION_SCAN_BARE_H
#define GPUPRIM_KERNELS_CUDA_EXPRESSION_SCAN_BARE_H

#include "kernels/cuda/device/place.h"

/* Each says whether the operation is such a one, and if so fills in the plan. */
bool bare_scan_plan(const struct cuda *cuda, const struct operation *operation, struct plan *plan);
bool bare_select_plan(const struct operation *operation, struct plan *plan);

cudaError_t bare_scan_launch(const struct operation *operation, uint32_t index, struct place *place);
cudaError_t bare_select_launch(const struct operation *operation, const struct place *place);

#endif
