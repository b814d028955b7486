/* Many small operations in one launch, which itself tells the host when it has finished. */
#ifndef GPUPRIM_KERNELS_CUDA_LANES_MERGED_H
#define GPUPRIM_KERNELS_CUDA_LANES_MERGED_H

#include "kernels/cuda/device/place.h"
#include "kernels/cuda/lanes/merged_job.h"

/* All that the driver needs. */
struct merged_call {
  const void *kernel;
  dim3 grid, block;
  uint32_t shared_bytes;
  struct lang_merged argument;
};

/* Says whether the operation can join a chain, and if so fills in the plan. Maps and moves say that in their own plans
 * instead. */
bool cuda_merged_plan(const struct cuda *cuda, const struct operation *operation, struct plan *plan);

void cuda_merged_prepare(struct launch launch, struct place *place, struct merged_call *call);

/* The jobs of a launch of one chain, in their order, and their maps behind them. */
void cuda_merged_write_chain(struct launch launch, struct place *place, struct merged_job *jobs);

/* Of a scan or a move, but for its place in a chain. Those of a launch are written in their order. */
void cuda_merged_write_job(const struct operation *operation, struct place *place, struct merged_job *job);

#endif
