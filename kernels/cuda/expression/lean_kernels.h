/* What the lean interpreter's kernels share with the host. */
#ifndef GPUPRIM_KERNELS_CUDA_EXPRESSION_LEAN_KERNELS_H
#define GPUPRIM_KERNELS_CUDA_EXPRESSION_LEAN_KERNELS_H

enum {
  LEAN_RUNS = 4,
  LEAN_WIDE_RUNS = 2,   /* where a value has eight bytes */
  LEAN_ALIGNMENT = 128, /* of the planes */
  LEAN_MAP_THREADS = 128,
  LEAN_MAP_BLOCKS = 6, /* on an SM */
  LEAN_FOLD_RESIDENT_THREADS = 640,
};

/* X(function, name, value type, its enumerator, arguments): the rolled functions that it has. */
/* clang-format off */
#define LEAN_FUNCTIONS(X) \
  X(SQRT, sqrt, f32, F32, 1) X(RECIPROCAL, reciprocal, f32, F32, 1) X(EXP, exp, f32, F32, 1) X(LOG, log, f32, F32, 1) \
  X(SIN, sin, f32, F32, 1) X(COS, cos, f32, F32, 1) X(TANH, tanh, f32, F32, 1) \
  X(DIVIDE, divide, f64, F64, 2) X(SQRT, sqrt, f64, F64, 1) X(EXP, exp, f64, F64, 1) X(LOG, log, f64, F64, 1)
/* clang-format on */

#ifdef __cplusplus
extern "C" {
#endif

/* Each for LEAN_RUNS and for LEAN_WIDE_RUNS. */
extern const void *const lean_map_kernels[2], *const lean_fold_kernels[2];

#ifdef __cplusplus
}
#endif

#endif
