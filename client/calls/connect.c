#include "client/calls/call.h"
#include "client/link/goodbye.h"
#include "client/link/process.h"
#include "client/link/search.h"
#include "proto/spin.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

const char *gpuprim_last_error(void) { return last_error.message; }
const char *gpuprim_version(void) { return GPUPRIM_VERSION; }
const gpuprim_device_info *gpuprim_device(const gpuprim *gpu) { return gpu ? &gpu->device : NULL; }

static gpuprim_status take_welcome(gpuprim *gpu, const struct welcome_body *welcome, struct error *error) {
  gpu->transport.events = 0; /* the page's counts start with this event, and leave out any "starting" */
  gpu->version = welcome->version;
  gpu->warp_sizes = welcome->warp_sizes;
  if ((gpu->is_cuda = welcome->uuid.size == sizeof gpu->uuid))
    memcpy(gpu->uuid, welcome->uuid.data, sizeof gpu->uuid);
  gpu->device = (gpuprim_device_info){
      .name = strndup(welcome->name.data, welcome->name.size),
      .backend = strndup(welcome->backend.data, welcome->backend.size),
      .daemon_version = strndup(welcome->daemon_version.data, welcome->daemon_version.size),
      .memory_bytes = welcome->memory_bytes,
      .host_memory_bytes = welcome->host_memory_bytes,
      .multiprocessors = welcome->multiprocessors,
      .preferred_warp_size = welcome->preferred_warp_size,
      .warp_size_count = (uint32_t)gpu->warp_sizes.count,
      .warp_sizes = gpu->warp_sizes.items,
      .max_streams = welcome->max_streams < LIMIT_STREAMS ? welcome->max_streams : LIMIT_STREAMS,
      .max_objects = welcome->max_objects,
      .max_source_bytes = welcome->max_source_bytes,
      .max_kernel_time_ms = welcome->max_kernel_time_ms,
      .notice = strndup(welcome->notice.size ? welcome->notice.data : "", welcome->notice.size),
      .under_mps = welcome->under_mps,
  };
  if (!gpu->device.name || !gpu->device.backend || !gpu->device.daemon_version || !gpu->device.notice)
    return FAIL(error, GPUPRIM_OUT_OF_MEMORY, "no memory for the device's information");
  TRY(transport_map(gpu, sizeof *gpu->page, true, (void **)&gpu->page, error));
  if (has_feature(&welcome->features, FEATURE_RING))
    gpu->transport.ring = &gpu->page->ring;
  gpu->replay.granted = has_feature(&welcome->features, FEATURE_REPLAY);
  gpu->goodbye.granted = has_feature(&welcome->features, FEATURE_GOODBYE);
  return GPUPRIM_OK;
}

static void take_timing(const gpuprim *gpu, const struct message *event) {
  const struct timing_body *body = &event->body.timing;
  char kind[16];
  snprintf(kind, sizeof kind, "%.*s", (int)body->kind.size, body->kind.data);
  const gpuprim_timing timing = {
      {event->header.stream, event->header.sequence}, kind, body->start_ns, body->duration_ns};
  if (gpu->take_timing)
    gpu->take_timing(&timing, gpu->timing_context);
}

static gpuprim_status take_event(gpuprim *gpu, const struct message *event, struct error *error) {
  const struct error_body *failure = &event->body.error;
  if (event->header.kind == MESSAGE_ERROR && !event->header.sequence && failure->status)
    return FAIL(error, failure->status, "the daemon closed the connection: %.*s", (int)failure->message.size,
                failure->message.data);
  if (event->header.kind == MESSAGE_WELCOME && !gpu->page)
    return take_welcome(gpu, &event->body.welcome, error);
  if (event->header.kind == MESSAGE_STARTING && !gpu->page) {
    gpu->heard_ns = now_ns();
    return GPUPRIM_OK;
  }
  watches_notice(&gpu->watches);
  if (event->header.kind == MESSAGE_TIMING) {
    take_timing(gpu, event);
    return GPUPRIM_OK;
  }
  return event->header.kind == MESSAGE_WAKE ? GPUPRIM_OK : streams_take_event(gpu, event, error);
}

static gpuprim_status greet(gpuprim *gpu, const gpuprim_connect_options *options, const struct search *search) {
  char name[64];
  snprintf(name, sizeof name, "%s", program_invocation_short_name);
  make_printable(name, false);
  struct hello_body hello = {.version = PROTOCOL_VERSION,
                             .name = text_of(name),
                             .features = {2, {text_of(FEATURE_PAGE), text_of(FEATURE_GOODBYE)}}};
  if (search->is_on_demand && *search->starter.stamp)
    hello.stamp = text_of(search->starter.stamp);
  if (!options->socket_only) {
    hello.features.items[hello.features.count++] = text_of(FEATURE_RING);
    hello.features.items[hello.features.count++] = text_of(FEATURE_REPLAY);
  }
  if (options->monitor)
    hello.features.items[hello.features.count++] = text_of(FEATURE_MONITOR);
  TRY(frame_encode(&gpu->transport.out, &(struct header){.kind = MESSAGE_HELLO}, &hello, &last_error));
  TRY(transport_send(gpu, false));
  gpu->heard_ns = now_ns();
  while (!gpu->page) {
    const uint64_t deadline_ns = search_deadline_ns(search, gpu->heard_ns);
    if (now_ns() >= deadline_ns)
      return search_time_out(search, &last_error);
    transport_receive(gpu, deadline_ns);
    TRY(transport_status(gpu));
  }
  return GPUPRIM_OK;
}

static gpuprim_status start(gpuprim *gpu, const gpuprim_connect_options *options, struct search *search) {
  TRY(process_add(gpu));
  if (!(gpu->transport.tokens = malloc(sizeof *gpu->transport.tokens)))
    return FAIL(&last_error, GPUPRIM_OUT_OF_MEMORY, "no memory for a connection");
  TRY(search_connect(search, gpu->transport.socket, &last_error));
  pthread_mutex_lock(&gpu->lock);
  const gpuprim_status status = greet(gpu, options, search);
  pthread_mutex_unlock(&gpu->lock);
  gpu->device.on_demand_pid = search->pid;
  return status;
}

static gpuprim_status connect_once(gpuprim **result, const gpuprim_connect_options *options, struct search *search) {
  gpuprim *gpu = malloc(sizeof *gpu);
  if (!gpu)
    return FAIL(&last_error, GPUPRIM_OUT_OF_MEMORY, "no memory for a connection");
  *gpu = (gpuprim){.lock = PTHREAD_MUTEX_INITIALIZER,
                   .transport = {.socket = -1, .take_event = take_event, .changed = PTHREAD_COND_INITIALIZER},
                   .watches = {.descriptor = -1, .bell = -1}};
  const gpuprim_status status = start(gpu, options, search);
  if (status)
    gpuprim_disconnect(gpu);
  else
    *result = gpu;
  return status;
}

gpuprim_status gpuprim_connect_sized(gpuprim **result, const gpuprim_connect_options *given, size_t given_size) {
  TRY(need(result, "the place for the connection"));
  *result = NULL;
  gpuprim_connect_options options;
  TRY(take_options(&options, sizeof options, given, given_size, "gpuprim_connect_options"));
  TRY(check_reserved(options.reserved, sizeof options.reserved, "gpuprim_connect_options"));
  if (options.timeout_ms < GPUPRIM_FOREVER)
    return FAIL(&last_error, GPUPRIM_INVALID, "timeout_ms must be GPUPRIM_FOREVER, or not negative");
  struct search search = search_begin(&options);
  gpuprim_status status;
  do
    status = connect_once(result, &options, &search);
  while (search_goes_on(&search, &status, &last_error));
  return status;
}

gpuprim_status gpuprim_finish(gpuprim *gpu) { return gpu ? goodbye_finish(gpu) : GPUPRIM_OK; }

void gpuprim_disconnect(gpuprim *gpu) {
  if (!gpu)
    return;
  /* The mappings go first, so that the daemon finds the host buffers free. */
  pthread_mutex_lock(&gpu->lock);
  objects_free(&gpu->objects);
  gpu->objects = (struct objects){0};
  pthread_mutex_unlock(&gpu->lock);
  const struct error earlier = last_error;
  if (gpuprim_finish(gpu))
    last_error = earlier;
  process_remove(gpu);
  watches_free(&gpu->watches);
  streams_free(&gpu->streams);
  bytes_free(&gpu->transport.in);
  bytes_free(&gpu->transport.out);
  free(gpu->transport.tokens);
  if (gpu->page)
    munmap(gpu->page, sizeof *gpu->page);
  free((char *)gpu->device.name);
  free((char *)gpu->device.backend);
  free((char *)gpu->device.daemon_version);
  free((char *)gpu->device.notice);
  free(gpu);
}
