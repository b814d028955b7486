/* Connections, streams, tickets and pools. Include <gpuprim/gpuprim.h>. */
#ifndef GPUPRIM_CONNECTION_H
#define GPUPRIM_CONNECTION_H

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
typedef struct gpuprim_function gpuprim_function;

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
  const char *socket_path; /* NULL: $GPUPRIM_SOCKET, or else the user's daemon, the system's, or one on demand */
  bool socket_only;        /* send requests over the socket, and not through the ring in shared memory */
  bool monitor;            /* past the user's limits, connect all the same, for figures and listings only */
  uint8_t reserved[6];
  const char *daemon_path; /* the gpuprimd to start if no daemon is named or running. NULL: $GPUPRIM_DAEMON. "": none */
  int64_t timeout_ms; /* for all of it, or GPUPRIM_FOREVER. 0: 60 s, and longer while the daemon says that it starts */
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
  const char *notice;    /* empty, or what the program's user should be told about this daemon */
  int32_t on_demand_pid; /* 0, unless this is the daemon on demand and no socket was named */
  bool under_mps;        /* it shares the GPU through NVIDIA's MPS, and takes no turns with the other processes there */
} gpuprim_device_info;

/* What the daemon holds and has done, over all clients. */
typedef struct gpuprim_usage {
  uint64_t clients, device_bytes, host_bytes;
  uint64_t requests, launches, compiles;
  /* The totals of other users' clients, which gpuprim_list_clients leaves out. All 0 for root and the daemon's user. */
  uint64_t other_clients, other_device_bytes, other_host_bytes, other_objects, other_queued_requests;
  uint64_t other_requests, other_failures, other_busy_ns; /* since the daemon started */
} gpuprim_usage;

GPUPRIM_CHECKED gpuprim_status gpuprim_connect_sized(gpuprim **gpu, const gpuprim_connect_options *options,
                                                     size_t options_size);
GPUPRIM_CHECKED gpuprim_status gpuprim_get_usage_sized(gpuprim *gpu, gpuprim_usage *usage, size_t usage_size,
                                                       const gpuprim_env *env, size_t env_size);

/* GPUPRIM_NO_DAEMON means that nothing listens there. On failure *gpu is NULL. */
GPUPRIM_CHECKED static inline gpuprim_status gpuprim_connect(gpuprim **gpu, const gpuprim_connect_options *options) {
  return gpuprim_connect_sized(gpu, options, sizeof *options);
}

/* Ends the connection. It waits for the queued requests that other processes can see, with all that they depend on:
 * writes to published arrays and to host buffers that a forked process maps, publishing and unpublishing. All other
 * work is dropped. It returns a failure that cost one of those, unless a wait has reported it.
 *
 * Later requests give GPUPRIM_DISCONNECTED. Handles and mappings stay until gpuprim_disconnect. With NULL, a second
 * time, or with the parent's connection in a forked child, it does nothing. A process that returns from main or calls
 * exit does the same for each of its connections; one that is killed, or calls _exit or exec, does not. */
GPUPRIM_CHECKED gpuprim_status gpuprim_finish(gpuprim *gpu);

/* Does what gpuprim_finish does, with a failure only in the daemon's log, and destroys the connection and all its
 * objects. It takes NULL, and in a forked child it takes the parent's connection, which it does not disturb. */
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

GPUPRIM_CHECKED gpuprim_status gpuprim_after_sized(gpuprim *gpu, gpuprim_ticket ticket, const gpuprim_env *env,
                                                   size_t env_size);

/* A request that holds back the environment's stream until a ticket of the same connection is done. It fails with
 * GPUPRIM_DEPENDENCY if that ticket failed or was skipped. With nosync the caller does not wait. */
GPUPRIM_CHECKED static inline gpuprim_status gpuprim_after(gpuprim *gpu, gpuprim_ticket ticket,
                                                           const gpuprim_env *env) {
  return gpuprim_after_sized(gpu, ticket, env, sizeof *env);
}

/* ---- Event loops ---- */

typedef struct gpuprim_completion {
  void *tag;
  gpuprim_ticket ticket; /* gpuprim_wait_ticket has the message of a failure */
  gpuprim_status status;
} gpuprim_completion;

/* A descriptor for poll, level-triggered epoll or uv_poll, which is readable when gpuprim_reap may have something. The
 * connection owns it. */
GPUPRIM_CHECKED gpuprim_status gpuprim_descriptor(gpuprim *gpu, int *descriptor);

/* Has gpuprim_reap hand out the ticket once, with `tag`, when it is done or the connection is lost. */
GPUPRIM_CHECKED gpuprim_status gpuprim_watch(gpuprim *gpu, gpuprim_ticket ticket, void *tag);

/* Hands out up to `capacity` watched tickets that are done, each stream's in order, and does not wait for others. It
 * counts as a wait for those. It fails only when the connection is lost and no watched ticket is left. */
GPUPRIM_CHECKED gpuprim_status gpuprim_reap(gpuprim *gpu, gpuprim_completion *completions, size_t capacity,
                                            size_t *count);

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

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif
#endif
