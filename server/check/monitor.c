/* Requests for the daemon's figures and listings. */
#include "server/check/check.h"
#include "server/check/prometheus.h"

#include <unistd.h>

static void add_others(const struct queue *queue, const struct user *viewer, struct usage_body *body) {
  for (const struct user *user = queue->store->users.table; user; user = user->hh.next)
    if (user != viewer) {
      body->other_device_bytes += user->device_bytes;
      body->other_host_bytes += user->host_bytes;
      body->other_queued_requests += user->queued_requests;
      body->other_requests += user->past_requests;
      body->other_failures += user->past_failures;
      body->other_busy_ns += user->past_busy_ns;
    }
  for (const struct session *client = queue->clients; client; client = client->next)
    if (client->user != viewer) {
      body->other_clients++;
      body->other_objects += client->object_count;
      body->other_requests += client->requests;
      body->other_failures += client->failures;
      body->other_busy_ns += client->small.busy_ns + client->large.busy_ns;
    }
}

static void send_usage(struct request *request) {
  const struct session *caller = request->stream->session;
  const struct queue *queue = caller->queue;
  struct usage_body body = {.clients = queue->sessions,
                            .device_bytes = queue->store->users.quotas.used[QUOTA_DEVICE_BYTES],
                            .host_bytes = queue->store->users.quotas.used[QUOTA_HOST_BYTES],
                            .requests = queue->requests,
                            .launches = queue->lanes.launches,
                            .compiles = queue->store->builder.compiles};
  if (caller->version >= 2 && !user_is_trusted(caller->user))
    add_others(queue, caller->user, &body);
  session_reply(request, MESSAGE_USAGE, &body, -1);
}

gpuprim_status check_get_usage(struct request *request, const struct message *message, struct error *error) {
  static const struct request_type asks = {.finish = send_usage, .comes_last = true};
  (void)message, (void)error;
  request->type = &asks;
  return GPUPRIM_OK;
}

/* For a long reply, which depends on one number. */
static gpuprim_status ask(struct request *request, const struct request_type *type, uint64_t number,
                          struct error *error) {
  TRY(check_block(request, sizeof number, error));
  *(uint64_t *)request->block = number;
  request_weigh(request, LISTING_QUEUE_BYTES);
  request->type = type;
  return GPUPRIM_OK;
}

static wire_client describe(const struct session *client, const struct session *caller) {
  return (wire_client){.id = client->id,
                       .name = text_of(client->name),
                       .pid = (uint32_t)client->peer.pid,
                       .user = client->user->id,
                       .device_bytes = client->pool->holder->device_bytes,
                       .host_bytes = client->pool->holder->host_bytes,
                       .objects = client->object_count,
                       .queued_requests = client->cycle ? 0 : client->queued_requests - (client == caller),
                       .requests = client->requests,
                       .failures = client->failures,
                       .busy_ns = client->small.busy_ns + client->large.busy_ns,
                       .age_ns = client->queue->now_ns - client->connected_ns,
                       .is_caller = client == caller,
                       .has_left = !client->connection && caller->version >= 2};
}

static void send_clients(struct request *request) {
  const struct session *caller = request->stream->session;
  struct clients_body body;
  wire_clients *list = &body.clients;
  list->count = 0;
  for (const struct session *client = caller->queue->clients; client && list->count < LIMIT_LISTED;
       client = client->next)
    if (client->id > *(uint64_t *)request->block && user_sees(caller->user, client->user))
      list->items[list->count++] = describe(client, caller);
  session_reply(request, MESSAGE_CLIENTS, &body, -1);
}

gpuprim_status check_get_clients(struct request *request, const struct message *message, struct error *error) {
  static const struct request_type asks = {.finish = send_clients, .comes_last = true};
  return ask(request, &asks, message->body.get_clients.after, error);
}

static void send_entries(struct request *request) {
  const struct session *session = request->stream->session;
  uint64_t skip = *(uint64_t *)request->block;
  struct entries_body body;
  wire_entries *list = &body.entries;
  list->count = 0;
  for (const struct entry *entry = session->queue->store->names.table; entry && list->count < LIMIT_LISTED;
       entry = entry->hh.next) {
    if (!names_shows(&session->peer, entry))
      continue;
    if (skip) {
      skip--;
      continue;
    }
    list->items[list->count] = names_describe(entry);
    list->items[list->count++].damaged = request->stream->session->version >= 2 && entry_is_damaged(entry);
  }
  session_reply(request, MESSAGE_ENTRIES, &body, -1);
}

gpuprim_status check_get_entries(struct request *request, const struct message *message, struct error *error) {
  static const struct request_type asks = {.finish = send_entries, .comes_last = true};
  return ask(request, &asks, message->body.get_entries.skip, error);
}

/* What neither a name nor a connected client holds is left from one that has gone. */
static void describe_memory(const struct queue *queue, const struct user *user, bool on_host, wire_limit *limit) {
  for (const struct session *client = queue->clients; client; client = client->next) {
    const struct holder *holder = client->pool->holder;
    if (client->user == user && client->connection)
      limit->in_clients += (on_host ? holder->host_bytes : holder->device_bytes) - holder->named_bytes[on_host];
  }
  limit->in_published = user->published_bytes[on_host];
  limit->in_removed = user->removed_bytes[on_host];
  limit->in_departed = limit->used - limit->in_clients - limit->in_published - limit->in_removed;
}

static wire_limit describe_limit(const struct queue *queue, const struct user *user, enum quota quota) {
  const struct allowance allowance = quota_allowance(user, quota);
  const uint64_t total = queue->store->users.quotas.total[quota];
  wire_limit limit = {.name = text_of(quota_rows[quota].name),
                      .what = text_of(quota_rows[quota].what),
                      .set_by = text_of(quota_option(quota, allowance)),
                      .used = user->used[quota],
                      .most = allowance.most,
                      .total = total,
                      .others = total ? queue->store->users.quotas.used[quota] - user->used[quota] : 0,
                      .is_share = allowance.bound == BY_SHARE};
  if (quota == QUOTA_DEVICE_BYTES || quota == QUOTA_HOST_BYTES)
    describe_memory(queue, user, quota == QUOTA_HOST_BYTES, &limit);
  return limit;
}

static void send_limits(struct request *request) {
  struct queue *queue = request->stream->session->queue;
  struct limits_body body = {.limits.count = QUOTA_COUNT};
  const uint32_t id = (uint32_t) * (uint64_t *)request->block;
  const struct user *user, newcomer = {.id = id, .owns_daemon = id == geteuid(), .all = &queue->store->users};
  HASH_FIND(hh, queue->store->users.table, &id, sizeof id, user);
  quotas_settle(&queue->store->users);
  for (enum quota quota = 0; quota < QUOTA_COUNT; quota++)
    body.limits.items[quota] = describe_limit(queue, user ? user : &newcomer, quota);
  if (user == request->stream->session->user) { /* but for the question itself */
    body.limits.items[QUOTA_QUEUED_REQUESTS].used--;
    body.limits.items[QUOTA_QUEUED_BYTES].used -= request->queued_bytes;
  }
  session_reply(request, MESSAGE_LIMITS, &body, -1);
}

gpuprim_status check_get_limits(struct request *request, const struct message *message, struct error *error) {
  static const struct request_type asks = {.finish = send_limits, .comes_last = true};
  const struct user *caller = request->stream->session->user;
  const wire_scalar user = message->body.get_limits.user;
  if (user.kind && (user.kind != GPUPRIM_UNSIGNED || user.as.u > UINT32_MAX))
    return FAIL(error, GPUPRIM_INVALID, "the user must be an id");
  if (user.kind && user.as.u != caller->id && !user_is_trusted(caller))
    return FAIL(error, GPUPRIM_FORBIDDEN, "only root and the daemon's user may see another user's limits");
  return ask(request, &asks, user.kind ? user.as.u : caller->id, error);
}

static bool write_metrics(struct request *request) {
  quotas_settle(request->stream->session->user->all);
  char *text = NULL;
  size_t size;
  FILE *out = open_memstream(&text, &size);
  if (out)
    metrics_write(request->stream->session->queue, request->stream->session->user, out);
  const bool written = out && !(ferror(out) | fclose(out));
  request->block = text;
  return (written && text) || request_fail_for_memory(request);
}

static void send_metrics(struct request *request) {
  session_reply(request, MESSAGE_METRICS, &(struct metrics_body){.text = text_of(request->block)}, -1);
}

gpuprim_status check_get_metrics(struct request *request, const struct message *message, struct error *error) {
  static const struct request_type asks = {write_metrics, send_metrics, .comes_last = true};
  (void)message, (void)error;
  request_weigh(request, LISTING_QUEUE_BYTES);
  request->type = &asks;
  return GPUPRIM_OK;
}

gpuprim_status check_set_timing(struct request *request, const struct message *message, struct error *error) {
  (void)error;
  request->stream->session->is_timed = message->body.set_timing.on;
  return GPUPRIM_OK;
}
