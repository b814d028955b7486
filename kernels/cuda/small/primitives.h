/* The primitives that one block runs: sorts and selections that are short, and cannot fail. */
#ifndef GPUPRIM_KERNELS_CUDA_SMALL_PRIMITIVES_H
#define GPUPRIM_KERNELS_CUDA_SMALL_PRIMITIVES_H

#include "kernels/backend.h"
#include "kernels/cuda/sort/tasks.h"

enum { SELECT_ITEMS = 8 }; /* of a thread, in a tile */

struct small_selection {
  struct column in, flags, out, count;
};

struct __attribute__((aligned(16))) small_primitive {
  struct column length; /* or absent */
  uint32_t extent;      /* of a row */
  uint16_t sort_items;  /* of a thread, or 0 in a selection */
  uint16_t record_bytes;
  union {
    struct merge_task sort;
    struct small_selection selection;
  };
};

#ifdef __cplusplus
extern "C" {
#endif

/* Says whether the primitive is such a one, and if so fills in the plan. */
bool small_primitive_plan(const struct operation *operation, struct plan *plan);

/* Returns the dynamic shared memory that it needs, in bytes. */
uint32_t small_primitive_write(const struct operation *operation, struct small_primitive *small);

bool small_primitive_touches_host(const struct operation *operation);

#ifdef __cplusplus
}
#endif

#endif
