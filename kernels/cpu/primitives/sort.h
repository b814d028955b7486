/* The sort, for any primitive that needs one. */
#ifndef GPUPRIM_KERNELS_CPU_PRIMITIVES_SORT_H
#define GPUPRIM_KERNELS_CPU_PRIMITIVES_SORT_H

#include "kernels/cpu/host/workers.h"
#include "kernels/sorting.h"

/* A multiple of 8. */
uint64_t cpu_sort_scratch_bytes(uint64_t count);

void cpu_sort(struct workers *workers, const struct sorting *sorting, void *scratch);

static inline uint64_t pairs_bytes(uint64_t count) { return count * (sizeof(uint64_t) + sizeof(uint32_t)); }

/* Gives a sort `count` keys of their present type and as many u32 values, which follow its own scratch memory. */
static inline void pairs_after_sort(struct sorting *sorting, uint64_t count, void *scratch) {
  uint64_t *const keys = (uint64_t *)scratch + cpu_sort_scratch_bytes(count) / sizeof *keys;
  sorting->keys.address = keys;
  sorting->keys.count = count;
  sorting->values = (struct column){keys + count, count, GPUPRIM_U32, format_of(GPUPRIM_U32)};
}

#endif
