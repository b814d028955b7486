/* What the daemon's clients hold and do. Include <gpuprim/gpuprim.h>. */
#ifndef GPUPRIM_MONITOR_H
#define GPUPRIM_MONITOR_H

#include <gpuprim/connection.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* One connection. The library owns it, and later versions add members at the end. */
typedef struct gpuprim_client {
  uint64_t id;      /* counts the daemon's connections from 1 */
  const char *name; /* what the client calls itself, as one line of printable UTF-8 */
  uint32_t pid, user;
  uint64_t device_bytes, host_bytes, objects, queued_requests;
  uint64_t requests, failures, busy_ns; /* since it connected; the last is the scheduler's estimate of device time */
  uint64_t age_ns;                      /* since it connected, so that two samples give rates */
  bool is_caller;
  bool has_left; /* it is still listed for work that has yet to end, or for memory that a process still maps */
} gpuprim_client;

typedef void gpuprim_client_visitor(const gpuprim_client *client, void *context);

/* One of a user's limits. The library owns it, and later versions add members at the end. */
typedef struct gpuprim_limit {
  const char *name;   /* such as "device_bytes" */
  const char *what;   /* such as "bytes of device memory" */
  const char *set_by; /* the daemon's option that decides `most`, or "" if that is fixed */
  uint64_t used, most;
  uint64_t total, others; /* what all users may hold together, and what the others do; 0 if only each is limited */
  /* For device and host memory, what holds `used`: connected clients, published arrays, arrays whose names were removed
   * while others still hold them, and clients that have left. */
  uint64_t in_clients, in_published, in_removed, in_departed;
  bool is_share; /* `most` is a share of what the others leave of `total` */
} gpuprim_limit;

typedef void gpuprim_limit_visitor(const gpuprim_limit *limit, void *context);

/* What one request took on the device. The library owns it, and later versions add members at the end. */
typedef struct gpuprim_timing {
  gpuprim_ticket ticket;
  const char *kind;     /* "work", "upload", "download", or "zeros" for the clearing of new memory before it */
  uint64_t start_ns;    /* by CLOCK_MONOTONIC: when it was launched, or when the timed launch before it ended */
  uint64_t duration_ns; /* by the device's own clock */
} gpuprim_timing;

/* It may not call the library. */
typedef void gpuprim_timing_visitor(const gpuprim_timing *timing, void *context);

/* Stands for the connection's own user. */
#define GPUPRIM_OWN_USER UINT32_MAX

GPUPRIM_CHECKED gpuprim_status gpuprim_list_limits_sized(gpuprim *gpu, uint32_t user, gpuprim_limit_visitor *visit,
                                                         void *context, const gpuprim_env *env, size_t env_size);
GPUPRIM_CHECKED gpuprim_status gpuprim_list_clients_sized(gpuprim *gpu, gpuprim_client_visitor *visit, void *context,
                                                          const gpuprim_env *env, size_t env_size);
GPUPRIM_CHECKED gpuprim_status gpuprim_get_metrics_sized(gpuprim *gpu, char **text, const gpuprim_env *env,
                                                         size_t env_size);
GPUPRIM_CHECKED gpuprim_status gpuprim_time_requests_sized(gpuprim *gpu, gpuprim_timing_visitor *visit, void *context,
                                                           const gpuprim_env *env, size_t env_size);

/* Calls `visit` for each of the user's limits. Only root and the daemon's user may name another user. Always waits. */
GPUPRIM_CHECKED static inline gpuprim_status
gpuprim_list_limits(gpuprim *gpu, uint32_t user, gpuprim_limit_visitor *visit, void *context, const gpuprim_env *env) {
  return gpuprim_list_limits_sized(gpu, user, visit, context, env, sizeof *env);
}

/* Calls `visit` for each of the user's connections, in the order of their ids. Root and the daemon's user get those of
 * all users. Always waits. */
GPUPRIM_CHECKED static inline gpuprim_status gpuprim_list_clients(gpuprim *gpu, gpuprim_client_visitor *visit,
                                                                  void *context, const gpuprim_env *env) {
  return gpuprim_list_clients_sized(gpu, visit, context, env, sizeof *env);
}

/* The daemon's metrics in Prometheus's text format, for the caller to free(). Always waits. */
GPUPRIM_CHECKED static inline gpuprim_status gpuprim_get_metrics(gpuprim *gpu, char **text, const gpuprim_env *env) {
  return gpuprim_get_metrics_sized(gpu, text, env, sizeof *env);
}

/* Times the connection's requests from now on, on all its streams. Each then gets a launch of its own, which slows
 * small ones down. For each that has run on the device, `visit` is called in some thread that is using the connection,
 * before a wait for it returns. NULL ends that at once, and so does a failure of this call. */
GPUPRIM_CHECKED static inline gpuprim_status gpuprim_time_requests(gpuprim *gpu, gpuprim_timing_visitor *visit,
                                                                   void *context, const gpuprim_env *env) {
  return gpuprim_time_requests_sized(gpu, visit, context, env, sizeof *env);
}

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif
#endif
