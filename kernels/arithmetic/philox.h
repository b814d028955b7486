/* Random bits from Philox4x32-10 (Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3", 2011).
 * The seed is the key, and the index is the low half of the counter. */
#ifndef GPUPRIM_KERNELS_ARITHMETIC_PHILOX_H
#define GPUPRIM_KERNELS_ARITHMETIC_PHILOX_H

#include "kernels/arithmetic/types.h"

struct philox {
  u32 a, b, c, d;
};

ARITHMETIC struct philox philox_round(struct philox x, u64 key, u32 number) {
  const u64 first = (u64)x.a * 0xd2511f53U, second = (u64)x.c * 0xcd9e8d57U;
  const struct philox next = {(u32)(second >> 32) ^ x.b ^ ((u32)key + number * 0x9e3779b9U), (u32)second,
                              (u32)(first >> 32) ^ x.d ^ ((u32)(key >> 32) + number * 0xbb67ae85U), (u32)first};
  return next;
}

/* With no loop, so that a loop over it is the innermost, which compilers vectorise. */
ARITHMETIC struct philox philox_of(struct philox x, u64 key) {
  x = philox_round(philox_round(x, key, 0), key, 1);
  x = philox_round(philox_round(x, key, 2), key, 3);
  x = philox_round(philox_round(x, key, 4), key, 5);
  x = philox_round(philox_round(x, key, 6), key, 7);
  return philox_round(philox_round(x, key, 8), key, 9);
}

ARITHMETIC struct philox philox_at(u64 seed, u64 index) {
  const struct philox counter = {(u32)index, (u32)(index >> 32), 0, 0};
  return philox_of(counter, seed);
}

ARITHMETIC u64 fn_random_bits_u64(u64 seed, u64 index) {
  const struct philox x = philox_at(seed, index);
  return (u64)x.b << 32 | x.a;
}

/* The bound times a fraction of 128 bits, so no value is likelier than another by more than one part in 2^64. */
ARITHMETIC u64 fn_random_below_u64(u64 seed, u64 index, u64 bound) {
  const struct philox x = philox_at(seed, index);
  const u64 high = (u64)x.b << 32 | x.a, carried = high_product((u64)x.d << 32 | x.c, bound);
  return bound == 0 ? high : high_product(high, bound) + (high * bound + carried < carried);
}

#endif
