/* The kernels that nvcc compiles ahead, for C to launch. */
#ifndef GPUPRIM_KERNELS_CUDA_BUILTIN_H
#define GPUPRIM_KERNELS_CUDA_BUILTIN_H

#include <gpuprim/types.h>

/* X(input, output, operator), as scan.c normalises them. NVRTC compiles the others. */
// clang-format off
#define SCANS_OF_ORDER(X, T)   X(T, T, MIN) X(T, T, MAX)
#define SCANS_OF_NUMBERS(X, T) X(T, T, SUM) X(T, T, PROD) SCANS_OF_ORDER(X, T)
#define SCANS_OF_BITS(X, T)    SCANS_OF_NUMBERS(X, T) \
                                  X(T, T, AND) X(T, T, OR) X(T, T, XOR)
#define BUILTIN_SCANS(X) \
  SCANS_OF_BITS(X, U8) SCANS_OF_BITS(X, U32) SCANS_OF_BITS(X, U64) \
  SCANS_OF_ORDER(X, I32) SCANS_OF_ORDER(X, I64) SCANS_OF_NUMBERS(X, F32) SCANS_OF_NUMBERS(X, F64) \
  X(U8, U32, SUM) X(U8, U64, SUM) X(I32, U64, SUM)
// clang-format on

struct scan_kind {
  gpuprim_type in, out;
  gpuprim_op op;
};

/* Both take a scan_job and a scan_board. */
struct scan_kernels {
  struct scan_kind kind;
  const void *plain, *ring;
};

#ifdef __cplusplus
extern "C" {
#endif

extern const struct scan_kernels builtin_scans[];
extern const size_t builtin_scan_count;

/* They take (const void *from, void *to, uint64_t bytes) and (uint64_t pattern, void *to, uint64_t bytes). */
extern const void *const builtin_copy, *const builtin_fill;

#ifdef __cplusplus
}
#endif

#endif
