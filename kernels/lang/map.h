/* A loop kernel that is one flat loop, in which each iteration only computes elements of its own, says the same as an
 * expression. A small launch of it can then join the chains of merged launches and posts, which no compiled program
 * can. The bits are those of `gpu_to_gpu`. */
#ifndef GPUPRIM_KERNELS_LANG_MAP_H
#define GPUPRIM_KERNELS_LANG_MAP_H

#include "kernels/expression/expression.h"
#include "kernels/lang/lang.h"

enum {
  MAP_MOST_OPERANDS = 12,
  MAP_MOST_SCALARS = 16,
  MAP_MOST_STEPS = 64,
  MAP_NO_PARAMETER = LIMIT_PARAMETERS,
};

/* Iteration k, from 0, has element `first + k * stride` of an array parameter. With none, that number is the value. */
struct map_operand {
  uint32_t parameter, first, stride;
};

/* A scalar parameter, or else a constant. */
struct map_scalar {
  uint32_t parameter;
  uint64_t stored_bits;
};

/* Its operands and scalars are in the order of the places that expression_make gives its steps. Every array parameter
 * is among them, and one that is written has no other elements read. */
struct lang_map {
  gpuprim_step steps[MAP_MOST_STEPS];
  uint32_t step_count, operand_count;
  struct map_operand operands[MAP_MOST_OPERANDS];
  struct map_scalar scalars[MAP_MOST_SCALARS];
  uint32_t count_parameter; /* the iterations are its value, if there is one, plus the offset */
  int64_t count_offset;
};

/* `*map` is one block for free(), or NULL if the kernel is of another kind. It fails only for lack of memory. */
gpuprim_status lang_map_make(const struct lang_kernel *kernel, struct lang_map **map, struct error *error);

/* The launch's iterations, or 0 if it is long, or may fail, or reads a length. */
uint64_t lang_map_count(const struct lang_map *map, const struct lang_launch *launch);

#endif
