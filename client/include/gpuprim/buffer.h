/* Buffers, views, and moving data. Include <gpuprim/gpuprim.h>. */
#ifndef GPUPRIM_BUFFER_H
#define GPUPRIM_BUFFER_H

#include <gpuprim/connection.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

typedef enum gpuprim_memory {
  GPUPRIM_DEVICE_MEMORY,  /* on the GPU */
  GPUPRIM_HOST_MEMORY,    /* mapped into this process; the GPU reads and writes it in place */
  GPUPRIM_MAPPABLE_MEMORY /* on the GPU, where gpuprim_buffer_map need not move it */
} gpuprim_memory;

typedef struct gpuprim_buffer_options {
  gpuprim_memory memory;
} gpuprim_buffer_options;

/* `count` elements of a buffer, from the element `offset`. */
typedef struct gpuprim_view {
  gpuprim_buffer *buffer;
  gpuprim_type type;
  uint64_t offset, count;
} gpuprim_view;

static inline gpuprim_scalar gpuprim_int(int64_t value) {
  gpuprim_scalar scalar = {GPUPRIM_SIGNED, {value}};
  return scalar;
}

static inline gpuprim_scalar gpuprim_uint(uint64_t value) {
  gpuprim_scalar scalar = {GPUPRIM_UNSIGNED, {0}};
  scalar.as.u = value;
  return scalar;
}

static inline gpuprim_scalar gpuprim_float(double value) {
  gpuprim_scalar scalar = {GPUPRIM_FLOATING, {0}};
  scalar.as.f = value;
  return scalar;
}

GPUPRIM_CHECKED gpuprim_status gpuprim_buffer_create_sized(gpuprim *gpu, gpuprim_buffer **buffer, uint64_t size_bytes,
                                                           const gpuprim_buffer_options *options, size_t options_size,
                                                           const gpuprim_env *env, size_t env_size);
GPUPRIM_CHECKED gpuprim_status gpuprim_buffer_destroy_sized(gpuprim *gpu, gpuprim_buffer *buffer,
                                                            const gpuprim_env *env, size_t env_size);
GPUPRIM_CHECKED gpuprim_status gpuprim_write_sized(gpuprim *gpu, const void *from, gpuprim_view to,
                                                   const gpuprim_env *env, size_t env_size);
GPUPRIM_CHECKED gpuprim_status gpuprim_read_sized(gpuprim *gpu, gpuprim_view from, void *to, const gpuprim_env *env,
                                                  size_t env_size);
GPUPRIM_CHECKED gpuprim_status gpuprim_copy_sized(gpuprim *gpu, gpuprim_view from, gpuprim_view to,
                                                  const gpuprim_env *env, size_t env_size);
GPUPRIM_CHECKED gpuprim_status gpuprim_fill_sized(gpuprim *gpu, gpuprim_scalar value, gpuprim_view to,
                                                  const gpuprim_env *env, size_t env_size);

/* The new buffer reads as zeros. Making a host buffer always waits. On failure *buffer is NULL; after nosync it needs
 * destroying even if a wait then reports that there was no memory for it. */
GPUPRIM_CHECKED static inline gpuprim_status gpuprim_buffer_create(gpuprim *gpu, gpuprim_buffer **buffer,
                                                                   uint64_t size_bytes,
                                                                   const gpuprim_buffer_options *options,
                                                                   const gpuprim_env *env) {
  return gpuprim_buffer_create_sized(gpu, buffer, size_bytes, options, sizeof *options, env, sizeof *env);
}

/* The handle, and a host buffer's mapping, go at once; the memory goes when the requests that use it have finished,
 * and no forked process maps it any more.
 * A destroy takes NULL and is never skipped. It happens even if it returns an earlier request's failure, but not if it
 * returns GPUPRIM_TRY_AGAIN. */
GPUPRIM_CHECKED static inline gpuprim_status gpuprim_buffer_destroy(gpuprim *gpu, gpuprim_buffer *buffer,
                                                                    const gpuprim_env *env) {
  return gpuprim_buffer_destroy_sized(gpu, buffer, env, sizeof *env);
}

/* A host buffer's memory, or NULL for a device buffer. */
void *gpuprim_buffer_data(const gpuprim_buffer *buffer);

/* As many whole elements of `type` as the buffer holds. */
gpuprim_view gpuprim_buffer_view(gpuprim_buffer *buffer, gpuprim_type type);

/* `from` is consumed before the call returns, with nosync too. */
GPUPRIM_CHECKED static inline gpuprim_status gpuprim_write(gpuprim *gpu, const void *from, gpuprim_view to,
                                                           const gpuprim_env *env) {
  return gpuprim_write_sized(gpu, from, to, env, sizeof *env);
}

/* With nosync, `to` must stay until a wait has found the ticket done, and is valid if that wait succeeded. */
GPUPRIM_CHECKED static inline gpuprim_status gpuprim_read(gpuprim *gpu, gpuprim_view from, void *to,
                                                          const gpuprim_env *env) {
  return gpuprim_read_sized(gpu, from, to, env, sizeof *env);
}

/* The views have one type and one count, and do not overlap unless they are the same. */
GPUPRIM_CHECKED static inline gpuprim_status gpuprim_copy(gpuprim *gpu, gpuprim_view from, gpuprim_view to,
                                                          const gpuprim_env *env) {
  return gpuprim_copy_sized(gpu, from, to, env, sizeof *env);
}

GPUPRIM_CHECKED static inline gpuprim_status gpuprim_fill(gpuprim *gpu, gpuprim_scalar value, gpuprim_view to,
                                                          const gpuprim_env *env) {
  return gpuprim_fill_sized(gpu, value, to, env, sizeof *env);
}

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif
#endif
