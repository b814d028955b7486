/* Only plain scans are built into chains. A reduction of one short line, or a scan of one with a length, joins them as
 * the expression that says the same. Only for the loop thread. */
#ifndef GPUPRIM_KERNELS_CUDA_SMALL_AS_EXPRESSION_H
#define GPUPRIM_KERNELS_CUDA_SMALL_AS_EXPRESSION_H

#include "kernels/expression/evaluation.h"
#include "kernels/operation.h"

/* Returns NULL for any other scan. The result is valid until the next call. */
const struct evaluation *scan_as_evaluation(const struct operation *operation);

/* The operation's own, the one that stands for its scan, or NULL. */
static inline const struct evaluation *small_evaluation_of(const struct operation *operation) {
  if (operation->kind == OPERATION_SCAN && (operation->scan.reduces || operation->scan.length_from.type))
    return scan_as_evaluation(operation);
  return operation->kind == OPERATION_EVALUATE ? operation->evaluation : NULL;
}

#endif
