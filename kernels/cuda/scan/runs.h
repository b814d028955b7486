/* Reductions of the runs of a flat array, by the kernel of fold.cuh: for a reduction by key, and by offsets. */
#ifndef GPUPRIM_KERNELS_CUDA_SCAN_RUNS_H
#define GPUPRIM_KERNELS_CUDA_SCAN_RUNS_H

#include "kernels/cuda/device/place.h"
#include "kernels/cuda/scan/fold_job.h"

/* Names the program that would gain, and returns the bytes of the leftovers. Only the operation's types count. */
uint64_t scan_runs_plan(const struct operation *operation, gpuprim_op op, uint64_t count, struct plan *plan);

/* `job.leftovers` has those bytes. */
cudaError_t scan_runs_launch(const struct operation *operation, gpuprim_op op, struct fold_job job,
                             const struct place *place);

/* Whether a scan is a reduction by offsets that has no other option. The next two are for those. */
bool scan_is_by_offsets(const struct operation *operation);
void scan_offsets_plan(const struct operation *operation, struct plan *plan);
cudaError_t scan_offsets_launch(const struct operation *operation, uint64_t *failure, const struct place *place);

#endif
