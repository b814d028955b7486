/* What the CPU's primitives have in common: arrays of any type, and work in shares for the threads. */
#ifndef GPUPRIM_KERNELS_CPU_SHARES_H
#define GPUPRIM_KERNELS_CPU_SHARES_H

#include "kernels/cpu/workers.h"
#include "kernels/primitive.h"

enum { MOST_SHARES = 32, LEAST_SHARE_ELEMENTS = 1 << 14 };

struct column {
  void *address;
  uint64_t count;
  struct format format;
};

static inline struct column column_of(const struct span *span) {
  return (struct column){span->address, span->count, format_of(span->type)};
}

static inline uint64_t column_get(const struct column *column, uint64_t index) {
  return load_bits(column->address, column->format.size, index);
}

/* What lies past the column's end is dropped, so one that is absent takes nothing. */
static inline void column_put(const struct column *column, uint64_t index, uint64_t bits) {
  if (index < column->count)
    store_bits(column->address, column->format.size, index, bits);
}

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

#endif
