/* The lean interpreter, for the commonest maps, reductions and rows. It runs the same code as the general one (code.h),
 * but its addresses take no division and it has few rolled functions, so all of a thread's accumulator is in use. */
#ifndef GPUPRIM_KERNELS_CUDA_EXPRESSION_LEAN_H
#define GPUPRIM_KERNELS_CUDA_EXPRESSION_LEAN_H

#include "kernels/cuda/expression/evaluator.h"
#include "kernels/cuda/expression/lean_kernels.h"

/* How many a thread may take. LEAN_WIDE_RUNS serve any expression. */
uint32_t lean_most_runs(const struct expression *expression);

/* Returns false if the use needs the general interpreter. */
bool lean_write_job(const struct cuda *cuda, struct use use, struct interpreter_job *job);

/* The same for a block with so much shared memory. */
bool lean_write_job_within(uint32_t room_bytes, struct use use, struct interpreter_job *job);

/* Launches the one of `kernels` that has the use's runs. It launches all the blocks, and needs no scratch. */
cudaError_t lean_launch(const void *const kernels[2], struct use use, uint64_t blocks, void *task,
                        struct interpreter_job *job, const struct place *place);

#endif
