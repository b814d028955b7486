/* Requests about buffers, pools and streams themselves. The id of one that creates has been claimed already. */
#include "server/check/check.h"
#include "server/objects/buffer.h"
#include "server/queue/export.h"
#include "server/queue/host_buffer.h"

#include <inttypes.h>

gpuprim_status check_create_buffer(struct request *request, const struct message *message, struct error *error) {
  static const struct request_type on_device = {.start = buffer_start_publishable};
  static const struct request_type exportable = {.start = buffer_start_exportable};
  /* It comes last so that, once it has its descriptor, no earlier failure can keep it from handing that on. */
  static const struct request_type on_host = {host_buffer_start, host_buffer_finish, .comes_last = true};
  const struct create_buffer_body *body = &message->body.create_buffer;
  struct session *session = request->stream->session;
  const bool host = body->memory == WIRE_HOST_MEMORY;
  if (body->size_bytes > INT64_MAX)
    return FAIL(error, GPUPRIM_OUT_OF_RANGE, "a size of %" PRIu64 " bytes overflows", body->size_bytes);
  if (host && session->host_buffers >= LIMIT_HOST_BUFFERS)
    return FAIL(error, GPUPRIM_LIMIT, "a connection may have %d host buffers", LIMIT_HOST_BUFFERS);
  struct buffer *buffer = session->objects[body->id].buffer = buffer_new(body->id, body->size_bytes, host);
  TRY(check_memory(buffer, error));
  buffer->references++;
  buffer->maker = request;
  request->uses[request->use_count++] = (struct use){.buffer = buffer};
  request->type = host ? &on_host : body->exportable ? &exportable : &on_device;
  request_weigh(request, host ? DESCRIPTOR_QUEUE_BYTES : 0);
  session->host_buffers += host;
  return GPUPRIM_OK;
}

gpuprim_status check_create_pool(struct request *request, const struct message *message, struct error *error) {
  const struct create_pool_body *body = &message->body.create_pool;
  struct session *session = request->stream->session;
  return check_memory(session->objects[body->id].pool = pool_new(session->pool, body->limit_bytes), error);
}

/* The handle goes now. Requests hold what they use, so the object itself goes in the order of every stream. */
gpuprim_status check_destroy(struct request *request, const struct message *message, struct error *error) {
  return session_remove(request->stream->session, message->body.destroy.id, error);
}

static void send_done(struct request *request) { session_reply(request, MESSAGE_DONE, NULL, -1); }

gpuprim_status check_wait(struct request *request, const struct message *message, struct error *error) {
  static const struct request_type waits = {.finish = send_done, .comes_last = true, .ends_failure = true};
  (void)message, (void)error;
  request->type = &waits;
  return GPUPRIM_OK;
}

static bool start_after(struct request *request) {
  const struct after_body *awaited = request->block;
  struct stream *other = request->stream->session->streams[awaited->other_stream];
  if (other->done < awaited->sequence)
    return stream_park(request->stream, &other->waiters);
  const struct failure_run *run = failures_find(&other->failures, awaited->sequence);
  if (!run)
    return true;
  struct error error;
  error_set(&error, GPUPRIM_DEPENDENCY, "the stream waited for ticket %u:%" PRIu64 ", but %u:%" PRIu64 " failed: %s",
            other->id, awaited->sequence, other->id, run->first, gpuprim_status_text(run->status));
  return request_fail(request, &error);
}

/* The ticket must have been issued already, so streams cannot wait for each other in a circle. */
gpuprim_status check_after(struct request *request, const struct message *message, struct error *error) {
  static const struct request_type follows = {.start = start_after, .finish = session_order_events, .follows = true};
  const struct after_body *body = &message->body.after;
  const struct session *session = request->stream->session;
  if (!body->sequence)
    return GPUPRIM_OK;
  const struct stream *other =
      body->other_stream < session->stream_capacity ? session->streams[body->other_stream] : NULL;
  if (!other || body->sequence > other->accepted)
    return FAIL(error, GPUPRIM_INVALID, "ticket %u:%" PRIu64 " has not been issued", body->other_stream,
                body->sequence);
  TRY(check_block(request, sizeof *body, error));
  *(struct after_body *)request->block = *body;
  request->type = &follows;
  return GPUPRIM_OK;
}

static void send_figures(struct request *request) {
  const struct pool *pool = request->pool;
  const struct figures_body body = {
      .used_bytes = pool->used_bytes, .peak_bytes = pool->peak_bytes, .limit_bytes = pool->limit_bytes};
  session_reply(request, MESSAGE_FIGURES, &body, -1);
}

gpuprim_status check_get_figures(struct request *request, const struct message *message, struct error *error) {
  static const struct request_type asks = {.finish = send_figures, .comes_last = true};
  (void)message, (void)error;
  request->type = &asks;
  return GPUPRIM_OK;
}

gpuprim_status check_hello(struct request *request, const struct message *message, struct error *error) {
  (void)request, (void)message;
  return FAIL(error, GPUPRIM_INVALID, "\"hello\" comes only once");
}
