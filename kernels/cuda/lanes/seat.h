/* Mapped host memory through which a replaying block gets its cycle, and gives it back (replays.h).
 *
 * The host counts a seat's `turn` up when it lends a cycle, which makes it odd, and again when it wants that back. A
 * block says that it is inside before it first reads the turn, and the host changes the turn before it looks who is
 * inside, each with a fence between. So a cycle is back once no block is inside, or one has seen the even turn. */
#ifndef GPUPRIM_KERNELS_CUDA_LANES_SEAT_H
#define GPUPRIM_KERNELS_CUDA_LANES_SEAT_H

#include "kernels/cuda/lanes/mailbox.h"

/* Both sides' words have a turn in their low bits, and a kernel's number at their top. */
enum { TURN_MASK = 0xffff, SEAT_INSIDE = 1 << 16, SEAT_HUSHED = 1 << 16, GENERATION_SHIFT = 17 };

struct __attribute__((aligned(16))) lent_cycle {
  const volatile uint64_t *bell;
  volatile uint64_t *done;
  uint64_t ticket_offset; /* from the bell's count to the ticket */
  uint32_t length;
  bool touches_host;
  __attribute__((aligned(16))) struct merged_job jobs[POST_JOBS]; /* and their maps */
};

struct seat {
  /* The host's. The kernels up to that number are to leave, and all are while it is hushed. */
  __attribute__((aligned(128))) volatile uint64_t order;
  /* The block's: the turn that it has seen, whether it is inside, and its kernel. */
  __attribute__((aligned(128))) volatile uint64_t presence;
  volatile uint64_t rung; /* how far the bell has been served. The host sets it when it lends. */
  __attribute__((aligned(128))) struct lent_cycle cycle;
};

#ifdef __cplusplus
extern "C" {
#endif

/* It takes (struct seat *one_for_each_block, uint64_t generation). */
extern const void *const replay_kernel;

#ifdef __cplusplus
}
#endif

#endif
