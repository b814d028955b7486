/* Loop kernels and functions, which docs/kernels.md describes. Include <gpuprim/gpuprim.h>. */
#ifndef GPUPRIM_LAUNCH_H
#define GPUPRIM_LAUNCH_H

#include <gpuprim/buffer.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

typedef struct gpuprim_kernel_options {
  const char *name;      /* NULL: the only kernel in the source */
  const char *file_name; /* what messages call the source; it is never opened */
} gpuprim_kernel_options;

/* One dimension of an array parameter. The library owns it. */
typedef struct gpuprim_extent {
  const char *text; /* the expression between the brackets */
  /* If it is scale * p + offset for one scalar parameter p, with a scale that is not 0, this is p's index; else -1. */
  int32_t parameter;
  int64_t scale, offset;
} gpuprim_extent;

/* The library owns it, and later versions add members at the end. */
typedef struct gpuprim_parameter {
  const char *name;
  gpuprim_type type;
  uint32_t rank;                 /* 0 for a scalar */
  bool writable;                 /* an array that is not const */
  const gpuprim_extent *extents; /* `rank` of them, the outermost first */
} gpuprim_parameter;

/* An argument: `array` if it has a buffer, and `scalar` otherwise. */
typedef struct gpuprim_arg {
  gpuprim_view array;
  gpuprim_scalar scalar;
} gpuprim_arg;

typedef struct gpuprim_launch_options {
  uint32_t time_limit_ms; /* 0: the daemon's, which is also the most */
} gpuprim_launch_options;

GPUPRIM_CHECKED gpuprim_status gpuprim_kernel_create_sized(gpuprim *gpu, gpuprim_kernel **function, const char *source,
                                                           const gpuprim_kernel_options *options, size_t options_size,
                                                           const gpuprim_env *env, size_t env_size);
GPUPRIM_CHECKED gpuprim_status gpuprim_kernel_destroy_sized(gpuprim *gpu, gpuprim_kernel *function,
                                                            const gpuprim_env *env, size_t env_size);
GPUPRIM_CHECKED gpuprim_status gpuprim_kernel_shape_sized(gpuprim *gpu, gpuprim_kernel *function,
                                                          const gpuprim_arg *args, size_t arg_count, size_t arg_size,
                                                          size_t parameter, uint64_t *shape, const gpuprim_env *env,
                                                          size_t env_size);
GPUPRIM_CHECKED gpuprim_status gpuprim_launch_sized(gpuprim *gpu, gpuprim_kernel *function, const gpuprim_arg *args,
                                                    size_t arg_count, size_t arg_size,
                                                    const gpuprim_launch_options *options, size_t options_size,
                                                    const gpuprim_env *env, size_t env_size);

/* Compiles a kernel for the environment's determinism. Always waits. On failure *function is NULL. */
GPUPRIM_CHECKED static inline gpuprim_status gpuprim_kernel_create(gpuprim *gpu, gpuprim_kernel **function,
                                                                   const char *source,
                                                                   const gpuprim_kernel_options *options,
                                                                   const gpuprim_env *env) {
  return gpuprim_kernel_create_sized(gpu, function, source, options, sizeof *options, env, sizeof *env);
}

GPUPRIM_CHECKED static inline gpuprim_status gpuprim_kernel_destroy(gpuprim *gpu, gpuprim_kernel *function,
                                                                    const gpuprim_env *env) {
  return gpuprim_kernel_destroy_sized(gpu, function, env, sizeof *env);
}

/* The signature. These make no request, and their results live as long as the kernel. There is no parameter, but NULL,
 * at an index past the last. */
const char *gpuprim_kernel_name(const gpuprim_kernel *function);
size_t gpuprim_kernel_parameter_count(const gpuprim_kernel *function);
const gpuprim_parameter *gpuprim_kernel_parameter(const gpuprim_kernel *function, size_t index);

/* Writes the extents that the array `parameter` has under `args`, one for each of its dimensions. Only the scalars that
 * those extents use need to be set. Always waits. */
GPUPRIM_CHECKED static inline gpuprim_status gpuprim_kernel_shape(gpuprim *gpu, gpuprim_kernel *function,
                                                                  const gpuprim_arg *args, size_t arg_count,
                                                                  size_t parameter, uint64_t *shape,
                                                                  const gpuprim_env *env) {
  return gpuprim_kernel_shape_sized(gpu, function, args, arg_count, sizeof *args, parameter, shape, env, sizeof *env);
}

/* One argument for each parameter. A view has its array's type and at least as many elements. */
GPUPRIM_CHECKED static inline gpuprim_status gpuprim_launch(gpuprim *gpu, gpuprim_kernel *function,
                                                            const gpuprim_arg *args, size_t arg_count,
                                                            const gpuprim_launch_options *options,
                                                            const gpuprim_env *env) {
  return gpuprim_launch_sized(gpu, function, args, arg_count, sizeof *args, options, sizeof *options, env, sizeof *env);
}

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif
#endif
