/* Blocks that each serve one client's replay: they watch its bell, run its jobs and write its tickets
 * (kernels/backend.h).
 *
 * Such a block leaves after REPLAY_LIFE_NS whatever happens, so a driver call that waits for all kernels always
 * returns. While any seat is taken, the next kernel is kept queued behind the present one. A cycle never needs a block
 * to be given back (seat.h), so a full GPU holds nothing up but the replay itself. */
#ifndef GPUPRIM_KERNELS_CUDA_LANES_REPLAYS_H
#define GPUPRIM_KERNELS_CUDA_LANES_REPLAYS_H

#include "kernels/cuda/device/place.h"
#include "kernels/cuda/device/tuning.h"
#include "kernels/cuda/lanes/seat.h"

#include <pthread.h>

/* A set of seats has a bit for each. */
struct replays {
  cudaStream_t stream;
  struct seat *seats;
  uint32_t count, taken;
  uint32_t last_blocks; /* of the latest kernel, less those that were told to leave */
  uint64_t generations; /* made so far */
  uint64_t recalled_ns[REPLAY_SEATS];
  pthread_mutex_t hush_lock;
  int hushers;
};

cudaError_t replays_open(struct replays *replays, const struct cuda *cuda, int priority);
void replays_close(struct replays *replays);

/* With `is_cramped`, large work is on the device, and only a few seats are used. */
bool replays_begin(struct replays *replays, const struct replay_order *order, struct place place, bool is_cramped,
                   unsigned *index);
void replays_end(struct replays *replays, unsigned index);
cudaError_t replays_poll(struct replays *replays, unsigned index, bool is_cramped, uint64_t *rung, bool *has_ended);

/* On any thread, round a driver call that waits for all kernels and holds up every launch meanwhile. No block stays. */
void replays_hush(struct replays *replays, bool begins);

/* Before large work: ends the replays of all but those few seats, and has their blocks leave. */
void replays_make_room(struct replays *replays);

#endif
