/* What a scan does to runs of values: the built-in operators and transforms, and a client's, which take the same text
 * through the C compiler. Any thread may call them. */
#ifndef GPUPRIM_KERNELS_CPU_OPERATORS_H
#define GPUPRIM_KERNELS_CPU_OPERATORS_H

#include "kernels/backend.h"

/* An item is a value of the accumulator, followed in a recurrence by its decay. */
struct operator_functions {
  /* Scans the items from `first` to `end` - 1, in the pairwise tree that starts at item 0. With `last_only` the others
   * are left as anything. */
  void (*scan)(void *items, size_t first, size_t end, bool last_only);
  /* Combines `left` on the left of each item. */
  void (*prepend)(const void *left, void *items, size_t count);
};

struct transform {
  gpuprim_type from, to; /* the input is converted to `from`, and what `apply` gives is converted from `to` */
  void (*apply)(const void *from, void *to, size_t count); /* or NULL; the arrays do not overlap */
};

/* For an operation that has its program, if it needs one. */
struct operator_functions operator_of(const struct operation *operation);
struct transform transform_of(const struct operation *operation);

/* The part of `emit` and `load` in kernels/backend.h for scans with functions. */
void cpu_functions_emit(const struct recipe *recipe, FILE *source);
gpuprim_status cpu_functions_load(const struct recipe *recipe, const void *image, size_t image_bytes, void **program,
                                  struct error *error);

#endif
