#include "server/check/prometheus.h"

#include <inttypes.h>
#include <limits.h>

enum {
  MOST_PATH_BYTES = 300,
  LINE_BYTES = 80,               /* of a user's series, without the daemon's label */
  USER_SERIES = QUOTA_COUNT + 4, /* what it holds, and its shares */
  OTHER_SERIES = 256,
};

struct sheet {
  FILE *file;
  const char *label;
};

void metrics_name(struct metrics *metrics, const char *socket_path) {
  char path[PATH_MAX];
  if (!realpath(socket_path, path))
    snprintf(path, sizeof path, "%s", socket_path);
  char *from = path + (strlen(path) > MOST_PATH_BYTES ? strlen(path) - MOST_PATH_BYTES : 0);
  make_printable(from, false);
  char *to = stpcpy(metrics->label, "socket=\"");
  for (; *from; *to++ = *from++)
    if (*from == '"' || *from == '\\')
      *to++ = '\\';
  memcpy(to, "\"", 2);
}

static void begin(struct sheet out, const char *name, const char *help) {
  const char *type = strstr(name, "_total") ? "counter" : "gauge";
  fprintf(out.file, "# HELP gpuprim_%s %s.\n# TYPE gpuprim_%s %s\n", name, help, name, type);
}

/* `key` is NULL for a series with no label but the daemon's. */
static void sample(struct sheet out, const char *name, const char *key, const char *text, uint64_t value) {
  fprintf(out.file, "gpuprim_%s{%s", name, out.label);
  if (key)
    fprintf(out.file, ",%s=\"%s\"", key, text);
  fprintf(out.file, "} %" PRIu64 "\n", value);
}

static void single(struct sheet out, const char *name, uint64_t value, const char *help) {
  begin(out, name, help);
  sample(out, name, NULL, NULL, value);
}

static void histogram(struct sheet out, const char *name, const struct histogram *values, unsigned last, double unit,
                      const char *help) {
  fprintf(out.file, "# HELP gpuprim_%s %s.\n# TYPE gpuprim_%s histogram\n", name, help, name);
  char buckets[64], edge[32];
  snprintf(buckets, sizeof buckets, "%s_bucket", name);
  uint64_t count = 0;
  for (unsigned bucket = 0; bucket <= 64; bucket++) {
    count += values->buckets[bucket];
    if (bucket > last)
      continue;
    snprintf(edge, sizeof edge, "%.9g", (double)(UINT64_C(1) << bucket) * unit);
    sample(out, buckets, "le", edge, count);
  }
  sample(out, buckets, "le", "+Inf", count);
  fprintf(out.file, "gpuprim_%s_sum{%s} %.15g\ngpuprim_%s_count{%s} %" PRIu64 "\n", name, out.label,
          (double)values->sum * unit, name, out.label, count);
}

static bool is_active(const struct user *user) {
  return user->connections || user->descriptors || user->objects || user->device_bytes;
}

/* What users hold, or may. Those who are hidden from the viewer, or would not fit in the frame, are added up. */
static void by_user(struct sheet out, const struct queue *queue, const struct user *viewer, enum quota quota,
                    bool limits) {
  size_t room = (LIMIT_FRAME_BYTES / (strlen(out.label) + LINE_BYTES) - OTHER_SERIES) / USER_SERIES;
  uint64_t others = 0;
  char name[64], help[128], id[16];
  snprintf(name, sizeof name, "user_%s%s", limits ? "limit_" : "", quota_rows[quota].name);
  snprintf(help, sizeof help, "How many %s a user %s", quota_rows[quota].what, limits ? "may have" : "has");
  begin(out, name, help);
  if (limits && !queue->store->users.quotas.total[quota]) {
    sample(out, name, NULL, NULL, queue->store->users.quotas.each[quota]);
    return;
  }
  for (const struct user *user = queue->store->users.table; user; user = user->hh.next) {
    if (room && user_sees(viewer, user) && is_active(user)) {
      snprintf(id, sizeof id, "%u", user->id);
      sample(out, name, "uid", id, limits ? quota_allowance(user, quota).most : user->used[quota]);
      room--;
    } else {
      others += user->used[quota];
    }
  }
  if (!limits)
    sample(out, name, "uid", "others", others);
}

static void write_work(const struct queue *queue, struct sheet out) {
  const struct metrics *metrics = &queue->metrics;
  begin(out, "requests_total", "Requests that were read");
  for (enum message_kind kind = 0; kind < MESSAGE_WELCOME; kind++)
    sample(out, "requests_total", "kind", kind ? message_name(kind) : "unknown", metrics->requests[kind]);
  begin(out, "errors_total", "Requests that were refused or failed");
  for (unsigned status = GPUPRIM_INVALID; status < STATUSES; status++)
    sample(out, "errors_total", "status", gpuprim_status_name(status), metrics->failures[status]);
  single(out, "burst_requests_total", metrics->burst_requests, "Small scans that were queued as part of a burst");
  single(out, "replayed_requests_total", metrics->replayed_requests, "Requests that the device took from their client");
  single(out, "launches_total", queue->lanes.launches, "Batches that were given to the device");
  single(out, "launches_in_flight", queue->lanes.in_flight, "Batches that have not finished");
  histogram(out, "batch_size", &metrics->batch_sizes, 9, 1, "Requests in a batch");
  histogram(out, "request_duration_seconds", &metrics->latency_us, 24, 1e-6, "From reading a request until it is done");
}

static void write_holdings(const struct queue *queue, struct sheet out) {
  const uint64_t *used = queue->store->users.quotas.used, *total = queue->store->users.quotas.total;
  const struct programs *programs = &queue->store->programs;
  single(out, "device_bytes", used[QUOTA_DEVICE_BYTES], "Device memory in all pools");
  single(out, "device_peak_bytes", queue->store->accounts.device_peak_bytes, "The most that all pools have held");
  single(out, "device_limit_bytes", total[QUOTA_DEVICE_BYTES], "The most that all pools may hold");
  single(out, "host_bytes", used[QUOTA_HOST_BYTES], "Pinned memory of host buffers");
  single(out, "host_limit_bytes", total[QUOTA_HOST_BYTES], "The most that host buffers may hold");
  single(out, "heap_bytes", used[QUOTA_HEAP_BYTES], "The heap that users are charged for");
  single(out, "heap_limit_bytes", total[QUOTA_HEAP_BYTES], "The most of it that they may hold");
  single(out, "descriptors", used[QUOTA_DESCRIPTORS], "The descriptors that users are charged for");
  single(out, "limit_descriptors", total[QUOTA_DESCRIPTORS], "The most of them that they may hold");
  single(out, "published_buffers", HASH_COUNT(queue->store->names.table), "Names of published buffers");
  single(out, "programs", HASH_COUNT(programs->table), "Compiled programs in memory");
  single(out, "program_hits_total", programs->hits, "Requests that found their program in memory");
  single(out, "program_disk_hits_total", queue->store->builder.disk_hits, "Programs that were loaded from the disk");
  single(out, "compiles_total", queue->store->builder.compiles, "Runs of a compiler");
}

static void write_expressions(const struct store *store, struct sheet out) {
  const struct hot_programs *hot = &store->hot_programs;
  single(out, "expressions", HASH_COUNT(store->expressions.table), "Checked expressions in memory");
  single(out, "expression_checks_total", store->expressions.checks, "Requests whose steps were not known");
  single(out, "hot_programs", hot->loaded_count, "Compiled expressions and scans in memory");
  single(out, "hot_programs_compiling", hot->compiling, "Those that are on their way");
  single(out, "hot_program_uses_total", hot->uses, "Requests that were given one");
  single(out, "hot_program_failures_total", hot->failures, "Those that could not be compiled or loaded");
}

void metrics_write(const struct queue *queue, const struct user *viewer, FILE *file) {
  const struct sheet out = {file, queue->metrics.label};
  begin(out, "info", "The daemon's version and back end");
  fprintf(file, "gpuprim_info{%s,version=\"%s\",backend=\"%s\"} 1\n", out.label, GPUPRIM_VERSION,
          queue->backend->table->name);
  write_work(queue, out);
  write_holdings(queue, out);
  write_expressions(queue->store, out);
  single(out, "clients", queue->sessions, "Clients that are connected or still have work");
  single(out, "connections_total", queue->last_session_id, "Connections that were accepted");
  single(out, "refused_connections_total", queue->metrics.refused_connections, "Connections that were turned away");
  single(out, "broken_connections_total", queue->metrics.broken_connections, "Connections that the daemon had to end");
  for (enum quota quota = 0; quota < QUOTA_COUNT; quota++) {
    by_user(out, queue, viewer, quota, false);
    by_user(out, queue, viewer, quota, true);
  }
}
