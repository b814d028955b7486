/* Scans on the GPU: which kernel runs one, and how. The functions are the scan's part of those in kernels/backend.h. */
#ifndef GPUPRIM_KERNELS_CUDA_SCAN_H
#define GPUPRIM_KERNELS_CUDA_SCAN_H

#include "kernels/cuda/program.h"
#include "kernels/cuda/state.h"

enum { BOARD_TOTALS_BYTES = 1 << 20 }; /* enough for 2^28 elements of eight bytes */

/* What a lane keeps for its scans, so that all but the largest need no scratch and no clearing. */
struct scan_place {
  void *totals;        /* BOARD_TOTALS_BYTES of device memory, zeros at first */
  unsigned *next_tile; /* a word of device memory, 0 at first */
  unsigned epoch;
};

cudaError_t cuda_scan_open(struct cuda *cuda);
cudaError_t cuda_scan_plan(const struct cuda *cuda, const struct operation *operation, struct plan *plan);
void cuda_scan_emit(const struct recipe *recipe, FILE *source);
cudaError_t cuda_scan_load(const struct cuda *cuda, const void *cubin, struct cuda_program **program);
cudaError_t cuda_scan_launch(const struct cuda *cuda, const struct operation *operation, struct scan_place *place,
                             cudaStream_t stream);

#endif
