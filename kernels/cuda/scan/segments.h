/* The passes round a scan. Before it, keys or offsets become its heads, so that it need not know their type, and a
 * length in a buffer is read once, so that its blocks agree. After it, a reduction by offsets collects each segment's
 * last output. */
#ifndef GPUPRIM_KERNELS_CUDA_SCAN_SEGMENTS_H
#define GPUPRIM_KERNELS_CUDA_SCAN_SEGMENTS_H

#include "kernels/cuda/scan/fold_job.h"
#include "kernels/cuda/scan/segments_job.h"

#include <cuda_runtime_api.h>

uint64_t scan_heads_bytes(const struct scan *scan, const struct scan_task *task);

/* Sets the task's length, which is put in `memory`. A reduction gets the output that it keeps if that is 0. */
cudaError_t scan_read_length(const struct operation *operation, struct scan_task *task, void *memory, uint64_t *failure,
                             cudaStream_t stream);

/* Puts a length in `memory`, as a u64 from 0 to `most`. */
cudaError_t scan_copy_length(const struct operand *length, uint64_t most, void *memory, cudaStream_t stream);

/* Sets the task's heads, which are put in `memory`. Bad offsets set *failure. */
cudaError_t scan_mark_heads(const struct scan *scan, struct scan_task *task, void *memory, uint64_t *failure,
                            cudaStream_t stream);

/* Fills in the `firsts` of a fold by offsets, and clears its `has_empty`. */
cudaError_t scan_find_firsts(struct fold_job *job, cudaStream_t stream);

/* `scanned` is the whole scan, in the output's type. It is not read if the length is 0. */
cudaError_t scan_collect(const struct operation *operation, const void *scanned, uint64_t *failure,
                         cudaStream_t stream);

#endif
