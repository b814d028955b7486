/* A thread that makes launches for the loop thread, which spends as long on one as on ten small requests. It is used
 * only under load: it spins for a while after each launch and then sleeps, and nobody waits for it to wake. */
#ifndef GPUPRIM_KERNELS_CUDA_LAUNCHER_H
#define GPUPRIM_KERNELS_CUDA_LAUNCHER_H

#include "kernels/cuda/state.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdalign.h>
#include <stdatomic.h>

enum { LAUNCHER_POSTS = 2 * LANES * LANE_DEPTH };

struct launcher {
  const struct cuda *cuda;
  void (*launch)(void *flight);
  pthread_t thread;
  sem_t wake;
  uint64_t last_ns; /* when the loop last had a launch */
  alignas(128) _Atomic uint64_t posted;
  void *posts[LAUNCHER_POSTS]; /* NULL ends the thread */
  alignas(128) _Atomic uint64_t done;
  _Atomic bool asleep;
};

cudaError_t launcher_open(struct launcher *launcher, const struct cuda *cuda, void (*launch)(void *flight));
void launcher_close(struct launcher *launcher);

/* Calls `launch`, now or on the thread, after all earlier ones. */
void launcher_run(struct launcher *launcher, void *flight, bool hurried);

static inline bool launcher_is_busy(const struct launcher *launcher) { return launcher->done != launcher->posted; }

#endif
