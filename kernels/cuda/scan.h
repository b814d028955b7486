/* Scans on the GPU: which kernel runs one, and how. The functions are the scan's part of those in kernels/backend.h. */
#ifndef GPUPRIM_KERNELS_CUDA_SCAN_H
#define GPUPRIM_KERNELS_CUDA_SCAN_H

#include "kernels/cuda/place.h"
#include "kernels/cuda/program.h"
#include "kernels/cuda/scan_job.h"

cudaError_t cuda_scan_open(struct cuda *cuda);
cudaError_t cuda_scan_plan(const struct cuda *cuda, const struct operation *operation, struct plan *plan);
void cuda_scan_emit(const struct recipe *recipe, FILE *source);
cudaError_t cuda_scan_load(const struct cuda *cuda, const void *cubin, struct cuda_program **program);

/* `index` is the operation's place in its launch. */
cudaError_t cuda_scan_launch(const struct operation *operation, uint32_t index, struct place *place);

/* For a merged launch. */
struct scan_job cuda_scan_job(const struct operation *operation);
uint16_t cuda_scan_builtin_index(const struct operation *operation);

#endif
