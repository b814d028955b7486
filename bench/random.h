#ifndef GPUPRIM_BENCH_RANDOM_H
#define GPUPRIM_BENCH_RANDOM_H

#include <stdint.h>

#ifdef __CUDACC__
#define ANYWHERE __host__ __device__
#else
#define ANYWHERE
#endif

/* Any place in a sequence can be had without those before it. */
ANYWHERE static inline uint64_t random_bits(uint64_t seed, uint64_t index) {
  uint64_t x = index + (seed << 40) + 1;
  x = (x ^ x >> 31) * UINT64_C(0x9e3779b97f4a7c15);
  x = (x ^ x >> 29) * UINT64_C(0xd6e8feb86659fd93);
  return x ^ x >> 32;
}

#endif
