/* Loop kernels and functions, which docs/kernels.md describes. Include <gpuprim/gpuprim.h>. */
#ifndef GPUPRIM_LAUNCH_H
#define GPUPRIM_LAUNCH_H

#include <gpuprim/buffer.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

typedef struct gpuprim_kernel_options {
  const char *name;      /* NULL: the only kernel in the source, or its last function */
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
  bool writable;                 /* an array that the kernel assigns to */
  bool needed;                   /* an array for which zeros are no start, such as an input or a minimum */
  const gpuprim_extent *extents; /* `rank` of them, the outermost first */
} gpuprim_parameter;

/* An argument: `array` if it has a buffer, and `scalar` otherwise. An integer that gives extents may be a view of
 * one integer, which is read when the kernel starts, and may pass the views only if they all end together. */
typedef struct gpuprim_arg {
  gpuprim_view array;
  gpuprim_scalar scalar;
} gpuprim_arg;

/* All but the time limit make up the launch policy, which says how `teams` nests run. The first launch under a policy
 * compiles the kernel for it. */
typedef struct gpuprim_launch_options {
  uint32_t time_limit_ms; /* 0: the daemon's, which is also the most */
  uint32_t team_size[3];  /* threads along x, y and z, where 0 is 1. All 0: to fit the kernel's `threads` loops. */
  gpuprim_policy policy;  /* of the `threads` loops */
  /* What the launch context holds in registers. GPUPRIM_CACHED needs the first two. */
  bool cache_thread_idx, cache_block_dim, cache_block_idx, cache_grid_dim;
} gpuprim_launch_options;

/* What a kernel needs on the daemon's device once its indices are proved: the most of any nest. All 0 on the CPU. */
typedef struct gpuprim_description {
  uint32_t registers;    /* of a thread */
  uint32_t shared_bytes; /* of a team */
  uint32_t local_bytes;  /* of a thread, for arrays and spills that are not in registers */
} gpuprim_description;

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
GPUPRIM_CHECKED gpuprim_status gpuprim_kernel_describe_sized(gpuprim *gpu, gpuprim_kernel *function,
                                                             gpuprim_description *description, size_t description_size,
                                                             const gpuprim_launch_options *options, size_t options_size,
                                                             const gpuprim_env *env, size_t env_size);
GPUPRIM_CHECKED gpuprim_status gpuprim_kernel_code_sized(gpuprim *gpu, gpuprim_kernel *function, gpuprim_code language,
                                                         char **code, const gpuprim_launch_options *options,
                                                         size_t options_size, const gpuprim_env *env, size_t env_size);
GPUPRIM_CHECKED gpuprim_status gpuprim_function_create_sized(gpuprim *gpu, gpuprim_function **function,
                                                             const char *source, const gpuprim_kernel_options *options,
                                                             size_t options_size, const gpuprim_env *env,
                                                             size_t env_size);
GPUPRIM_CHECKED gpuprim_status gpuprim_function_destroy_sized(gpuprim *gpu, gpuprim_function *function,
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

/* Compiles the kernel for the options' policy and the environment's determinism, and says what that needs. Always
 * waits. */
GPUPRIM_CHECKED static inline gpuprim_status gpuprim_kernel_describe(gpuprim *gpu, gpuprim_kernel *function,
                                                                     gpuprim_description *description,
                                                                     const gpuprim_launch_options *options,
                                                                     const gpuprim_env *env) {
  return gpuprim_kernel_describe_sized(gpu, function, description, sizeof *description, options, sizeof *options, env,
                                       sizeof *env);
}

/* The code that is generated for them, in either language on any daemon. Free it with free(). Always waits. */
GPUPRIM_CHECKED static inline gpuprim_status gpuprim_kernel_code(gpuprim *gpu, gpuprim_kernel *function,
                                                                 gpuprim_code language, char **code,
                                                                 const gpuprim_launch_options *options,
                                                                 const gpuprim_env *env) {
  return gpuprim_kernel_code_sized(gpu, function, language, code, options, sizeof *options, env, sizeof *env);
}

/* A scan's transform or operator: a C function of one or two scalars, with no loops or arrays. Always waits. On failure
 * *function is NULL. */
GPUPRIM_CHECKED static inline gpuprim_status gpuprim_function_create(gpuprim *gpu, gpuprim_function **function,
                                                                     const char *source,
                                                                     const gpuprim_kernel_options *options,
                                                                     const gpuprim_env *env) {
  return gpuprim_function_create_sized(gpu, function, source, options, sizeof *options, env, sizeof *env);
}

GPUPRIM_CHECKED static inline gpuprim_status gpuprim_function_destroy(gpuprim *gpu, gpuprim_function *function,
                                                                      const gpuprim_env *env) {
  return gpuprim_function_destroy_sized(gpu, function, env, sizeof *env);
}

/* A function's types. There is none, but GPUPRIM_NO_TYPE, at an index past the last parameter. */
gpuprim_type gpuprim_function_result(const gpuprim_function *function);
gpuprim_type gpuprim_function_parameter(const gpuprim_function *function, size_t index);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif
#endif
