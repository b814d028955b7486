/* The CUDA streams, and how the host learns that a launch has finished without ever waiting for it.
 *
 * After each launch or post the GPU writes its number to a word of host memory, so that polling is a load. Such a write
 * wakes nobody: for `arm`, each lane has a thread that sleeps on an event. (A host function in the stream would hold up
 * the launches behind it, and would never run once the context has failed.) */
#ifndef GPUPRIM_KERNELS_CUDA_LANES_LANES_H
#define GPUPRIM_KERNELS_CUDA_LANES_LANES_H

#include "kernels/cuda/device/state.h"

cudaError_t cuda_lanes_open(struct cuda *cuda);
void cuda_lanes_close(struct cuda *cuda);

gpuprim_status cuda_submit(struct backend *backend, unsigned index, struct launch launch, struct error *error);
bool cuda_post(struct backend *backend, unsigned index, struct launch launch);
void cuda_stop(struct backend *backend, unsigned index, const struct operation *operation);
bool cuda_is_launching(struct backend *backend);
gpuprim_status cuda_poll(struct backend *backend, uint64_t finished[LANES], struct error *error);
void cuda_arm(struct backend *backend);

bool cuda_begin_replay(struct backend *backend, const struct replay_order *order, unsigned *seat);
void cuda_hush_replays(struct backend *backend, bool begins); /* see replays_hush */
void cuda_end_replay(struct backend *backend, unsigned seat);
gpuprim_status cuda_poll_replay(struct backend *backend, unsigned seat, uint64_t *rung, bool *has_ended,
                                struct error *error);

#endif
