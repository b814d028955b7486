/* A scan's operator and the type that it computes in, as one number, for the kernels that take any (chosen.cuh). */
#ifndef GPUPRIM_KERNELS_CUDA_SCAN_METHOD_H
#define GPUPRIM_KERNELS_CUDA_SCAN_METHOD_H

#include <gpuprim/types.h>
#include <stdbool.h>

/* X(operator, type), by the size of their partial results. Integers wrap, so only min and max tell their signs. */
// clang-format off
#define METHODS_OF_WIDTH(X, U, I, F) \
  X(SUM, U) X(PROD, U) X(AND, U) X(OR, U) X(XOR, U) \
  X(MIN, U) X(MAX, U) X(MIN, I) X(MAX, I) X(MIN, F) X(MAX, F) X(SUM, F)
#define SCAN_METHODS(X) \
  METHODS_OF_WIDTH(X, U32, I32, F32) \
  METHODS_OF_WIDTH(X, U64, I64, F64) X(PROD, F32) X(RECURRENCE, U32) X(QUICK_RECURRENCE, F32) \
  X(RECURRENCE, F32) X(PROD, F64) \
  X(RECURRENCE, U64) X(QUICK_RECURRENCE, F64) X(RECURRENCE, F64)
// clang-format on

#define METHOD_ENUMERATOR(op, type) METHOD_##op##_##type,
enum scan_method { SCAN_METHODS(METHOD_ENUMERATOR) METHOD_COUNT };
#undef METHOD_ENUMERATOR

/* X(first, last, the bytes of an input with its decay, the bytes of a partial result), for the methods that share code
 * in the general scan. A recurrence and its quick form have the same tiles. */
#define METHOD_FAMILIES(X)                                                                                             \
  X(METHOD_SUM_U32, METHOD_SUM_F32, 4, 4)                                                                              \
  X(METHOD_SUM_U64, METHOD_QUICK_RECURRENCE_F32, 8, 8)                                                                 \
  X(METHOD_RECURRENCE_F32, METHOD_PROD_F64, 8, 16)                                                                     \
  X(METHOD_RECURRENCE_U64, METHOD_RECURRENCE_F64, 16, 24)

#ifndef __cplusplus
struct method_sizes {
  unsigned item_bytes, total_bytes;
};

/* The accumulator takes the operator. With `tries`, a recurrence of floats uses quick numbers. */
enum scan_method scan_method_of(gpuprim_op op, gpuprim_type accumulator, bool recurs, bool tries);
struct method_sizes scan_method_sizes(enum scan_method method);
#endif

#endif
