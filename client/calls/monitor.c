/* The daemon's figures. */
#include "client/calls/call.h"

#include <stdio.h>
#include <stdlib.h>

static void take_usage(gpuprim *gpu, const union body *event, const struct reply *reply) {
  (void)gpu;
  const struct usage_body *got = &event->usage;
  const gpuprim_usage usage = {got->clients,
                               got->device_bytes,
                               got->host_bytes,
                               got->requests,
                               got->launches,
                               got->compiles,
                               got->other_clients,
                               got->other_device_bytes,
                               got->other_host_bytes,
                               got->other_objects,
                               got->other_queued_requests,
                               got->other_requests,
                               got->other_failures,
                               got->other_busy_ns};
  give_struct(reply->to, reply->size_bytes, &usage, sizeof usage);
}

gpuprim_status gpuprim_get_usage_sized(gpuprim *gpu, gpuprim_usage *usage, size_t usage_size, const gpuprim_env *env,
                                       size_t env_size) {
  struct call call;
  TRY(call_begin(&call, gpu, env, env_size));
  TRY(need(usage, "the place for the usage"));
  return call_ask(&call, MESSAGE_GET_USAGE, NULL, &(struct reply){MESSAGE_USAGE, take_usage, usage, usage_size});
}

struct client_page {
  size_t count;
  gpuprim_client clients[LIMIT_LISTED];
  char names[LIMIT_LISTED][LIMIT_NAME_BYTES + 1];
};

static void take_clients(gpuprim *gpu, const union body *event, const struct reply *reply) {
  (void)gpu;
  struct client_page *page = reply->to;
  page->count = event->clients.clients.count;
  for (size_t i = 0; i < page->count; i++) {
    const wire_client *sent = &event->clients.clients.items[i];
    snprintf(page->names[i], sizeof page->names[i], "%.*s", (int)sent->name.size, sent->name.data);
    page->clients[i] = (gpuprim_client){sent->id,           page->names[i],   sent->pid,     sent->user,
                                        sent->device_bytes, sent->host_bytes, sent->objects, sent->queued_requests,
                                        sent->requests,     sent->failures,   sent->busy_ns, sent->age_ns,
                                        sent->is_caller,    sent->has_left};
  }
}

gpuprim_status gpuprim_list_clients_sized(gpuprim *gpu, gpuprim_client_visitor *visit, void *context,
                                          const gpuprim_env *env, size_t env_size) {
  struct call call;
  struct client_page page = {0};
  TRY(call_begin(&call, gpu, env, env_size));
  TRY(need(visit ? gpu : NULL, "the visitor"));
  for (struct get_clients_body body = {0};; body.after = page.clients[LIMIT_LISTED - 1].id) {
    TRY(call_ask(&call, MESSAGE_GET_CLIENTS, &body, &(struct reply){MESSAGE_CLIENTS, take_clients, &page, 0}));
    for (size_t i = 0; i < page.count; i++)
      visit(&page.clients[i], context);
    if (page.count < LIMIT_LISTED)
      return GPUPRIM_OK;
  }
}

struct limit_page {
  size_t count;
  gpuprim_limit limits[LIMIT_LISTED];
  char texts[LIMIT_LISTED][3][64];
};

static const char *keep_text(wire_text text, char kept[64]) {
  snprintf(kept, 64, "%.*s", (int)text.size, text.data ? text.data : "");
  return kept;
}

static void take_limits(gpuprim *gpu, const union body *event, const struct reply *reply) {
  (void)gpu;
  struct limit_page *page = reply->to;
  page->count = event->limits.limits.count;
  for (size_t i = 0; i < page->count; i++) {
    const wire_limit *sent = &event->limits.limits.items[i];
    page->limits[i] = (gpuprim_limit){keep_text(sent->name, page->texts[i][0]),
                                      keep_text(sent->what, page->texts[i][1]),
                                      keep_text(sent->set_by, page->texts[i][2]),
                                      sent->used,
                                      sent->most,
                                      sent->total,
                                      sent->others,
                                      sent->in_clients,
                                      sent->in_published,
                                      sent->in_removed,
                                      sent->in_departed,
                                      sent->is_share};
  }
}

gpuprim_status gpuprim_list_limits_sized(gpuprim *gpu, uint32_t user, gpuprim_limit_visitor *visit, void *context,
                                         const gpuprim_env *env, size_t env_size) {
  struct call call;
  struct limit_page page = {0};
  TRY(call_begin(&call, gpu, env, env_size));
  TRY(need(visit ? gpu : NULL, "the visitor"));
  const struct get_limits_body body = {.user = user == GPUPRIM_OWN_USER ? (gpuprim_scalar){0} : gpuprim_uint(user)};
  TRY(call_ask(&call, MESSAGE_GET_LIMITS, &body, &(struct reply){MESSAGE_LIMITS, take_limits, &page, 0}));
  for (size_t i = 0; i < page.count; i++)
    visit(&page.limits[i], context);
  return GPUPRIM_OK;
}

static void take_metrics(gpuprim *gpu, const union body *event, const struct reply *reply) {
  (void)gpu;
  *(char **)reply->to = strndup(event->metrics.text.data, event->metrics.text.size);
}

gpuprim_status gpuprim_get_metrics_sized(gpuprim *gpu, char **text, const gpuprim_env *env, size_t env_size) {
  struct call call;
  TRY(need(text, "the place for the text"));
  *text = NULL;
  TRY(call_begin(&call, gpu, env, env_size));
  TRY(call_ask(&call, MESSAGE_GET_METRICS, NULL, &(struct reply){MESSAGE_METRICS, take_metrics, text, 0}));
  return *text ? GPUPRIM_OK : FAIL(&last_error, GPUPRIM_OUT_OF_MEMORY, "no memory for the metrics");
}

static void set_timing_visitor(gpuprim *gpu, gpuprim_timing_visitor *visit, void *context) {
  pthread_mutex_lock(&gpu->lock);
  gpu->take_timing = visit;
  gpu->timing_context = context;
  pthread_mutex_unlock(&gpu->lock);
}

gpuprim_status gpuprim_time_requests_sized(gpuprim *gpu, gpuprim_timing_visitor *visit, void *context,
                                           const gpuprim_env *env, size_t env_size) {
  struct call call;
  TRY(call_begin(&call, gpu, env, env_size));
  set_timing_visitor(gpu, visit, context);
  const gpuprim_status status = call_make(&call, MESSAGE_SET_TIMING, &(struct set_timing_body){.on = visit != NULL});
  if (status)
    set_timing_visitor(gpu, NULL, NULL);
  return status;
}
