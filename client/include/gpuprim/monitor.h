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
} gpuprim_client;

typedef void gpuprim_client_visitor(const gpuprim_client *client, void *context);

GPUPRIM_CHECKED gpuprim_status gpuprim_list_clients_sized(gpuprim *gpu, gpuprim_client_visitor *visit, void *context,
                                                          const gpuprim_env *env, size_t env_size);
GPUPRIM_CHECKED gpuprim_status gpuprim_get_metrics_sized(gpuprim *gpu, char **text, const gpuprim_env *env,
                                                         size_t env_size);

/* Calls `visit` for each connection, in the order of their ids. Always waits. */
GPUPRIM_CHECKED static inline gpuprim_status gpuprim_list_clients(gpuprim *gpu, gpuprim_client_visitor *visit,
                                                                  void *context, const gpuprim_env *env) {
  return gpuprim_list_clients_sized(gpu, visit, context, env, sizeof *env);
}

/* The daemon's metrics in Prometheus's text format, for the caller to free(). Always waits. */
GPUPRIM_CHECKED static inline gpuprim_status gpuprim_get_metrics(gpuprim *gpu, char **text, const gpuprim_env *env) {
  return gpuprim_get_metrics_sized(gpu, text, env, sizeof *env);
}

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif
#endif
