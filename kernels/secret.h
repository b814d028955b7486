/* What a hash table's hash starts from. No client knows it, so none can make its keys collide. */
#ifndef GPUPRIM_KERNELS_SECRET_H
#define GPUPRIM_KERNELS_SECRET_H

#include <stdint.h>
#include <string.h>
#include <sys/auxv.h>

/* From Linux's random bytes for this process. */
static inline uint64_t secret_seed(void) {
  uint64_t halves[2];
  memcpy(halves, (const void *)getauxval(AT_RANDOM), sizeof halves); // NOLINT(performance-no-int-to-ptr)
  return halves[0] ^ halves[1];
}

#endif
