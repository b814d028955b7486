/* The scans that nvcc compiles ahead, for C to launch. */
#ifndef GPUPRIM_KERNELS_CUDA_SCAN_BUILTIN_H
#define GPUPRIM_KERNELS_CUDA_SCAN_BUILTIN_H

#include <gpuprim/types.h>

/* X(input, output, operator), as kind.c normalises them. The plain kernel is built in for these plain scans, and
 * the ring kernel for the commonest. The general kernel takes all else, until NVRTC has compiled it. */
// clang-format off
#define SCANS_OF_ORDER(X, T) X(T, T, MIN) X(T, T, MAX)
#define SCANS_OF_BITS(X, T)  X(T, T, AND) X(T, T, OR) X(T, T, XOR)
#define BUILTIN_COMMON(X) \
  X(U8, U8, SUM) X(U32, U32, SUM) X(U64, U64, SUM) X(F32, F32, SUM) X(F64, F64, SUM) \
  X(U8, U32, SUM) X(U8, U64, SUM) X(I32, U64, SUM) X(U32, U32, PROD) X(U64, U64, PROD) \
  SCANS_OF_ORDER(X, I32) SCANS_OF_ORDER(X, I64) SCANS_OF_ORDER(X, F32) SCANS_OF_ORDER(X, F64)
#define BUILTIN_SCALED(X) X(F32, F32, PROD) X(F64, F64, PROD)
#define BUILTIN_OTHERS(X) \
  SCANS_OF_BITS(X, U8) SCANS_OF_BITS(X, U32) SCANS_OF_BITS(X, U64) X(U8, U8, PROD) \
  SCANS_OF_ORDER(X, U8) SCANS_OF_ORDER(X, U32) SCANS_OF_ORDER(X, U64) X(I32, U64, PROD)
#define BUILTIN_SCANS(X) BUILTIN_COMMON(X) BUILTIN_SCALED(X) BUILTIN_OTHERS(X)
// clang-format on

/* Both take a scan_task. `ring` may be NULL. For a product of floats it only tries, and `plain` stands by. */
struct scan_kernels {
  gpuprim_type in, out;
  gpuprim_op op;
  const void *plain, *ring;
};

#ifdef __cplusplus
extern "C" {
#endif

extern const struct scan_kernels builtin_scans[];
extern const size_t builtin_scan_count;

#ifdef __cplusplus
}
#endif

#endif
