/* The one description of the memory that an operation reads or writes. server/check/operand.c has made sure that all
 * its elements lie in its buffer, and that those of an output are distinct. */
#ifndef GPUPRIM_KERNELS_OPERAND_H
#define GPUPRIM_KERNELS_OPERAND_H

#include "proto/layout.h"

#include <assert.h>
#include <gpuprim/types.h>

struct operand {
  void *address;     /* of its first element, as the device sees it. Not yet set when the operation is planned. */
  uint64_t count;    /* of elements; an operation whose output has none never reaches a back end */
  gpuprim_type type; /* GPUPRIM_NO_TYPE if the operand is absent */
  bool on_host;      /* in a host buffer */
  bool is_new;       /* memory that was not zeroed, since this operation writes all of it, or else zeroes it */
  /* NULL if it is contiguous, as are all but the `in` and `out` of a scan and of a strided move. Where two operands go
   * element by element and both have a layout, their shapes are the same. */
  const struct layout *layout;
};

/* As gpuprim_type_size without a call, for a type that the decoder has passed. */
static inline uint64_t type_bytes(gpuprim_type type) {
  static_assert(GPUPRIM_F64 < 16, "each size has four bits of one word");
#define TYPE_SIZE(enumerator, name, size, class) | (uint64_t)(size) << 4 * GPUPRIM_##enumerator
  return (0 GPUPRIM_TYPES(TYPE_SIZE)) >> 4 * type & 15;
#undef TYPE_SIZE
}

static inline uint64_t operand_bytes(const struct operand *operand) {
  return operand->count * type_bytes(operand->type);
}

#endif
