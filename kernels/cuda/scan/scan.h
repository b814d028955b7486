/* Scans on the GPU: which kernel runs one, and how. The functions are the scan's part of those in kernels/backend.h. */
#ifndef GPUPRIM_KERNELS_CUDA_SCAN_SCAN_H
#define GPUPRIM_KERNELS_CUDA_SCAN_SCAN_H

#include "kernels/cuda/device/place.h"
#include "kernels/cuda/device/program.h"
#include "kernels/cuda/scan/job.h"

cudaError_t cuda_scan_open(struct cuda *cuda);
gpuprim_status cuda_scan_plan(const struct cuda *cuda, const struct operation *operation, struct plan *plan,
                              struct error *error);
cudaError_t cuda_scan_load(const struct recipe *recipe, const void *cubin, struct cuda_program **program);

/* `index` is the operation's place in its launch. */
cudaError_t cuda_scan_launch(const struct operation *operation, uint32_t index, struct place *place);

/* Then it is quick with no program. */
bool cuda_scan_is_built_in(const struct operation *operation);

/* For a merged launch of contiguous scans. The first is 0 for one that cannot join it. */
uint64_t cuda_scan_merged_ns(const struct cuda *cuda, const struct operation *operation);
void cuda_scan_job(const struct operation *operation, struct scan_job *job);
uint16_t cuda_scan_builtin_index(gpuprim_type in, gpuprim_type out, gpuprim_op op);

#endif
