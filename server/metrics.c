#include "server/server.h"

#include <inttypes.h>

enum { MOST_USERS = 500 }; /* so that the text fits in a frame */

static void begin(FILE *out, const char *name, const char *help) {
  const char *type = strstr(name, "_total") ? "counter" : "gauge";
  fprintf(out, "# HELP gpuprim_%s %s.\n# TYPE gpuprim_%s %s\n", name, help, name, type);
}

static void single(FILE *out, const char *name, uint64_t value, const char *help) {
  begin(out, name, help);
  fprintf(out, "gpuprim_%s %" PRIu64 "\n", name, value);
}

static void histogram(FILE *out, const char *name, const struct histogram *values, unsigned last, double unit,
                      const char *help) {
  fprintf(out, "# HELP gpuprim_%s %s.\n# TYPE gpuprim_%s histogram\n", name, help, name);
  uint64_t count = 0;
  for (unsigned bucket = 0; bucket <= 64; bucket++) {
    count += values->buckets[bucket];
    if (bucket <= last)
      fprintf(out, "gpuprim_%s_bucket{le=\"%.9g\"} %" PRIu64 "\n", name, (double)(UINT64_C(1) << bucket) * unit, count);
  }
  fprintf(out, "gpuprim_%s_bucket{le=\"+Inf\"} %" PRIu64 "\ngpuprim_%s_sum %.15g\ngpuprim_%s_count %" PRIu64 "\n", name,
          count, name, (double)values->sum * unit, name, count);
}

static void by_user(FILE *out, const struct users *users, const char *name, size_t offset, const char *help) {
  unsigned shown = 0;
  begin(out, name, help);
  for (const struct user *user = users->table; user && shown < MOST_USERS; user = user->hh.next)
    if (user->connections || user->objects) {
      const uint64_t *value = (const uint64_t *)((const char *)user + offset);
      fprintf(out, "gpuprim_%s{uid=\"%u\"} %" PRIu64 "\n", name, user->id, *value);
      shown++;
    }
}

static void write_work(const struct server *server, FILE *out) {
  const struct metrics *metrics = &server->metrics;
  begin(out, "requests_total", "Requests that were read");
  for (enum message_kind kind = 0; kind < MESSAGE_WELCOME; kind++)
    fprintf(out, "gpuprim_requests_total{kind=\"%s\"} %" PRIu64 "\n", kind ? message_name(kind) : "unknown",
            metrics->requests[kind]);
  begin(out, "errors_total", "Requests that were refused or failed");
  for (unsigned status = GPUPRIM_INVALID; status < STATUSES; status++)
    fprintf(out, "gpuprim_errors_total{status=\"%s\"} %" PRIu64 "\n", gpuprim_status_name(status),
            metrics->failures[status]);
  single(out, "launches_total", server->scheduler.launches, "Batches that were given to the device");
  single(out, "launches_in_flight", server->scheduler.in_flight, "Batches that have not finished");
  histogram(out, "batch_size", &metrics->batch_sizes, 9, 1, "Requests in a batch");
  histogram(out, "request_duration_seconds", &metrics->latency_us, 24, 1e-6, "From reading a request until it is done");
}

static void write_holdings(const struct server *server, FILE *out) {
  const struct accounts *accounts = &server->accounts;
  const struct programs *programs = &server->programs;
  single(out, "device_bytes", accounts->device_bytes, "Device memory in all pools");
  single(out, "device_peak_bytes", accounts->device_peak_bytes, "The most that all pools have held");
  single(out, "device_limit_bytes", accounts->device_limit_bytes, "The most that all pools may hold");
  single(out, "host_bytes", accounts->host_bytes, "Pinned memory of host buffers");
  single(out, "host_limit_bytes", accounts->host_limit_bytes, "The most that host buffers may hold");
  single(out, "published_buffers", HASH_COUNT(server->entries), "Names of published buffers");
  single(out, "programs", programs_count(programs), "Compiled programs in memory");
  single(out, "program_hits_total", programs->hits, "Requests that found their program in memory");
  single(out, "program_disk_hits_total", programs->disk_hits, "Programs that were loaded from the disk");
  single(out, "compiles_total", programs->compiles, "Runs of a compiler");
}

void metrics_write(const struct server *server, FILE *out) {
  const struct users *users = &server->users;
  begin(out, "info", "The daemon's version and back end");
  fprintf(out, "gpuprim_info{version=\"%s\",backend=\"%s\"} 1\n", GPUPRIM_VERSION, server->backend->table->name);
  write_work(server, out);
  write_holdings(server, out);
  single(out, "clients", server->sessions, "Clients that are connected or still have work");
  single(out, "connections_total", server->last_session_id, "Connections that were accepted");
  single(out, "refused_connections_total", server->metrics.refused_connections, "Connections that were turned away");
  single(out, "broken_connections_total", server->metrics.broken_connections, "Connections that the daemon had to end");
  by_user(out, users, "user_connections", offsetof(struct user, connections), "A user's connections");
  by_user(out, users, "user_objects", offsetof(struct user, objects),
          "A user's buffers, pools, kernels, streams and names");
  by_user(out, users, "user_device_bytes", offsetof(struct user, device_bytes), "A user's device memory");
  by_user(out, users, "user_host_bytes", offsetof(struct user, host_bytes), "A user's pinned memory");
  by_user(out, users, "user_queued_requests", offsetof(struct user, queued_requests), "A user's unfinished requests");
}
