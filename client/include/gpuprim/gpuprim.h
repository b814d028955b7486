/* libgpuprim: scans and loop kernels on the GPU that gpuprimd owns. docs/api.md is the manual.
 *
 * Threads   Every call may be made from any thread, but an object must not be in use while it is destroyed.
 * Errors    A call returns a status, and on failure gpuprim_last_error() names the cause.
 * Options   NULL or all zeros means the defaults. The structs grow at their ends: the inline functions pass their sizes
 *           to the exported `_sized` ones, which are also what bindings for other languages call.
 * Process   The library starts no thread or process, prints nothing, never exits and raises no SIGPIPE. */
#ifndef GPUPRIM_H
#define GPUPRIM_H

#include <gpuprim/types.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

#define GPUPRIM_CHECKED __attribute__((warn_unused_result))
#define GPUPRIM_FOREVER INT64_C(-1)

typedef struct gpuprim gpuprim;
typedef struct gpuprim_stream gpuprim_stream;
typedef struct gpuprim_pool gpuprim_pool;
typedef struct gpuprim_buffer gpuprim_buffer;
typedef struct gpuprim_kernel gpuprim_kernel;

/* Where and how a request runs: the last argument of every call that makes one. */
typedef struct gpuprim_env {
  gpuprim_stream *stream;          /* NULL: the calling thread's default stream */
  gpuprim_pool *pool;              /* for device buffers and scratch memory; NULL: the connection's own */
  gpuprim_determinism determinism; /* a requirement: what cannot meet it is refused */
  bool nosync;                     /* return at once; the stream's last ticket then stands for the request */
  bool try_again;                  /* return GPUPRIM_TRY_AGAIN, with nothing sent, if the queue is full */
  uint8_t reserved[2];
} gpuprim_env;

/* The message of the calling thread's last failed call. It is valid until that thread's next call. */
const char *gpuprim_last_error(void);

/* The library's version, as "major.minor.patch". */
const char *gpuprim_version(void);

/* ---- Connections ---- */

typedef struct gpuprim_connect_options {
  const char *socket_path; /* NULL: $GPUPRIM_SOCKET, or else the user's and then the system's default path */
} gpuprim_connect_options;

/* What the daemon computes on. The library owns it, and later versions add members at the end. */
typedef struct gpuprim_device_info {
  const char *name;
  const char *backend; /* "cuda" or "cpu" */
  const char *daemon_version;
  uint64_t memory_bytes;      /* the most that all clients' device buffers may hold */
  uint64_t host_memory_bytes; /* the same for host buffers */
  uint32_t multiprocessors;   /* threads, on the CPU */
  uint32_t preferred_warp_size;
  uint32_t warp_size_count;
  const uint32_t *warp_sizes; /* in decreasing order */
  uint32_t max_streams, max_objects, max_source_bytes, max_kernel_time_ms;
} gpuprim_device_info;

/* What the daemon holds and has done, over all clients. */
typedef struct gpuprim_usage {
  uint64_t clients, device_bytes, host_bytes;
  uint64_t requests, launches, compiles;
} gpuprim_usage;

GPUPRIM_CHECKED gpuprim_status gpuprim_connect_sized(gpuprim **gpu, const gpuprim_connect_options *options,
                                                     size_t options_size);
GPUPRIM_CHECKED gpuprim_status gpuprim_get_usage_sized(gpuprim *gpu, gpuprim_usage *usage, size_t usage_size,
                                                       const gpuprim_env *env, size_t env_size);

/* GPUPRIM_NO_DAEMON means that nothing listens there. On failure *gpu is NULL. */
GPUPRIM_CHECKED static inline gpuprim_status gpuprim_connect(gpuprim **gpu, const gpuprim_connect_options *options) {
  return gpuprim_connect_sized(gpu, options, sizeof *options);
}

/* Destroys the connection and all its objects, and drops the work that has not started. It takes NULL, and in a forked
 * child it takes the parent's connection, which it does not disturb. */
void gpuprim_disconnect(gpuprim *gpu);

/* Makes no request. The result lives as long as the connection. */
const gpuprim_device_info *gpuprim_device(const gpuprim *gpu);

/* Always waits. */
GPUPRIM_CHECKED static inline gpuprim_status gpuprim_get_usage(gpuprim *gpu, gpuprim_usage *usage,
                                                               const gpuprim_env *env) {
  return gpuprim_get_usage_sized(gpu, usage, sizeof *usage, env, sizeof *env);
}

/* ---- Streams and tickets ---- */

/* A place in a stream. It is done when everything up to it has finished, failed or been skipped. It stays valid as long
 * as its connection, and all zeros is a ticket that is done. */
typedef struct gpuprim_ticket {
  uint64_t stream, sequence;
} gpuprim_ticket;

GPUPRIM_CHECKED gpuprim_status gpuprim_stream_create(gpuprim *gpu, gpuprim_stream **stream);

/* Does not wait: the stream's work goes on, and its tickets can still be waited for. It takes NULL. */
void gpuprim_stream_destroy(gpuprim *gpu, gpuprim_stream *stream);

/* The ticket of the last request on `stream`, or with NULL on the calling thread's default stream. */
gpuprim_ticket gpuprim_last_ticket(gpuprim *gpu, gpuprim_stream *stream);

/* Waits for all that was issued on `stream`, and returns the first failure that no wait has reported yet. Requests that
 * are issued after that run again. A `timeout_ms` of 0 polls, and GPUPRIM_TIMEOUT means "not done yet". */
GPUPRIM_CHECKED gpuprim_status gpuprim_wait(gpuprim *gpu, gpuprim_stream *stream, int64_t timeout_ms);

/* The same for one ticket. A ticket that failed or was skipped says so every time. */
GPUPRIM_CHECKED gpuprim_status gpuprim_wait_ticket(gpuprim *gpu, gpuprim_ticket ticket, int64_t timeout_ms);

/* ---- Pools ---- */

typedef struct gpuprim_pool_options {
  uint64_t limit_bytes; /* 0: none but the daemon's */
} gpuprim_pool_options;

typedef struct gpuprim_pool_figures {
  uint64_t used_bytes, peak_bytes, limit_bytes;
} gpuprim_pool_figures;

GPUPRIM_CHECKED gpuprim_status gpuprim_pool_create_sized(gpuprim *gpu, gpuprim_pool **pool,
                                                         const gpuprim_pool_options *options, size_t options_size,
                                                         const gpuprim_env *env, size_t env_size);
GPUPRIM_CHECKED gpuprim_status gpuprim_pool_destroy_sized(gpuprim *gpu, gpuprim_pool *pool, const gpuprim_env *env,
                                                          size_t env_size);
GPUPRIM_CHECKED gpuprim_status gpuprim_pool_get_figures_sized(gpuprim *gpu, gpuprim_pool *pool,
                                                              gpuprim_pool_figures *figures, size_t figures_size,
                                                              const gpuprim_env *env, size_t env_size);

GPUPRIM_CHECKED static inline gpuprim_status
gpuprim_pool_create(gpuprim *gpu, gpuprim_pool **pool, const gpuprim_pool_options *options, const gpuprim_env *env) {
  return gpuprim_pool_create_sized(gpu, pool, options, sizeof *options, env, sizeof *env);
}

/* The pool's buffers live on. See gpuprim_buffer_destroy for what holds for every destroy. */
GPUPRIM_CHECKED static inline gpuprim_status gpuprim_pool_destroy(gpuprim *gpu, gpuprim_pool *pool,
                                                                  const gpuprim_env *env) {
  return gpuprim_pool_destroy_sized(gpu, pool, env, sizeof *env);
}

/* The figures of `pool`, or with NULL of the connection's own, after the stream's earlier requests. Always waits. */
GPUPRIM_CHECKED static inline gpuprim_status
gpuprim_pool_get_figures(gpuprim *gpu, gpuprim_pool *pool, gpuprim_pool_figures *figures, const gpuprim_env *env) {
  return gpuprim_pool_get_figures_sized(gpu, pool, figures, sizeof *figures, env, sizeof *env);
}

/* ---- Buffers ---- */

typedef enum gpuprim_memory {
  GPUPRIM_DEVICE_MEMORY, /* on the GPU */
  GPUPRIM_HOST_MEMORY    /* mapped into this process; the GPU reads and writes it in place */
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

/* The handle, and a host buffer's mapping, go at once; the memory goes when the requests that use it have finished.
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

/* ---- Scans (docs/scans.md) ---- */

typedef struct gpuprim_scan_options {
  gpuprim_op op;  /* the default is GPUPRIM_SUM */
  bool exclusive; /* output i leaves input i out */
  uint8_t reserved[3];
  gpuprim_scalar init; /* combined on the left of every output, if present */
} gpuprim_scan_options;

GPUPRIM_CHECKED gpuprim_status gpuprim_scan_sized(gpuprim *gpu, gpuprim_view in, gpuprim_view out,
                                                  const gpuprim_scan_options *options, size_t options_size,
                                                  const gpuprim_env *env, size_t env_size);
GPUPRIM_CHECKED gpuprim_status gpuprim_scan_array_sized(gpuprim *gpu, gpuprim_type type, const void *in, void *out,
                                                        uint64_t count, const gpuprim_scan_options *options,
                                                        size_t options_size, const gpuprim_env *env, size_t env_size);

/* The views have one count. Inputs are converted to the type of `out`, which may lie exactly on `in`. */
GPUPRIM_CHECKED static inline gpuprim_status gpuprim_scan(gpuprim *gpu, gpuprim_view in, gpuprim_view out,
                                                          const gpuprim_scan_options *options, const gpuprim_env *env) {
  return gpuprim_scan_sized(gpu, in, out, options, sizeof *options, env, sizeof *env);
}

/* Scans plain memory. `in` follows the rule of gpuprim_write and `out` that of gpuprim_read; they may be the same. */
GPUPRIM_CHECKED static inline gpuprim_status gpuprim_scan_array(gpuprim *gpu, gpuprim_type type, const void *in,
                                                                void *out, uint64_t count,
                                                                const gpuprim_scan_options *options,
                                                                const gpuprim_env *env) {
  return gpuprim_scan_array_sized(gpu, type, in, out, count, options, sizeof *options, env, sizeof *env);
}

/* ---- Loop kernels (docs/kernels.md) ---- */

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
