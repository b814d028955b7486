/* The vector arithmetic of scans, on blocks that fit in registers. Any thread may call it. */
#ifndef GPUPRIM_KERNELS_CPU_SCAN_BLOCKS_H
#define GPUPRIM_KERNELS_CPU_SCAN_BLOCKS_H

#include <gpuprim/types.h>
#include <stdbool.h>

enum { LEAST_BLOCK_BYTES = 128 };

/* One value of any accumulator, in the low bytes. */
typedef uint64_t partial;

/* One operator on one accumulator. Memory needs no alignment, and `to` may be `from`. */
struct block_functions {
  /* Scans each of `count` blocks by itself, and sets an entry of `tree` for each. If `count` is a power of two, the
   * last entry is the fold of them all. */
  void (*scan)(const void *from, void *to, size_t count, partial *tree);
  /* Completes the scanned blocks `first` to `end` - 1, which start at `from`, by combining on their left the blocks
   * before them and then each of `lefts` in turn. */
  void (*finish)(const void *from, void *to, size_t first, size_t end, const partial *tree, const partial *lefts,
                 size_t left_count);
  partial (*combine)(partial left, partial right);
  size_t block_bytes; /* a power of two */
  bool rounds;        /* the result depends on the order */
};

/* The accumulator is not f16 or bf16. Bools must be 0 or 1. */
const struct block_functions *portable_block_functions(gpuprim_type accumulator, gpuprim_op op);
const struct block_functions *avx2_block_functions(gpuprim_type accumulator, gpuprim_op op);

/* The fastest that this processor runs. All give the same bits. */
static inline const struct block_functions *block_functions(gpuprim_type accumulator, gpuprim_op op) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
    return avx2_block_functions(accumulator, op);
#endif
  return portable_block_functions(accumulator, op);
}

#endif
