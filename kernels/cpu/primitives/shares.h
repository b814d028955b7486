/* Cuts a primitive's work into shares for the threads. */
#ifndef GPUPRIM_KERNELS_CPU_PRIMITIVES_SHARES_H
#define GPUPRIM_KERNELS_CPU_PRIMITIVES_SHARES_H

#include "kernels/cpu/host/workers.h"
#include "kernels/primitive.h"

enum { MOST_SHARES = 32, LEAST_SHARE_ELEMENTS = 1 << 14 };

struct share {
  unsigned number;
  uint64_t first, end;
};

struct sharing {
  uint64_t count, shares;
  void (*task)(void *context, struct share share);
  void *context;
};

static inline void run_share(void *context, uint64_t number) {
  const struct sharing *sharing = context;
  sharing->task(sharing->context, (struct share){(unsigned)number, sharing->count * number / sharing->shares,
                                                 sharing->count * (number + 1) / sharing->shares});
}

/* Cuts `count` items of `weight` elements each into shares, always in the same way, and returns their number. Without
 * `workers` there is one. */
static inline unsigned share_out(struct workers *workers, uint64_t count, uint64_t weight,
                                 void (*task)(void *context, struct share share), void *context) {
  const uint64_t wanted = workers ? count * weight / LEAST_SHARE_ELEMENTS : 1;
  struct sharing sharing = {count, wanted > MOST_SHARES ? MOST_SHARES : wanted + !wanted, task, context};
  if (sharing.shares == 1)
    run_share(&sharing, 0);
  else
    workers_run(workers, sharing.shares, run_share, &sharing);
  return (unsigned)sharing.shares;
}

/* Turns each share's count into the sum of those before it, and returns that of all. */
static inline uint64_t sum_shares(uint64_t *counts, unsigned shares) {
  uint64_t total = 0;
  for (uint64_t *count = counts; count < counts + shares; count++) {
    total += *count;
    *count = total - *count;
  }
  return total;
}

#endif
