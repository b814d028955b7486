/* Streams, and the ways to wait for their tickets. */
#include "client/calls/call.h"
#include "client/link/process.h"
#include "client/link/ticket.h"
#include "client/link/wait.h"

gpuprim_status gpuprim_stream_create(gpuprim *gpu, gpuprim_stream **stream) {
  TRY(need(stream, "the place for the stream"));
  *stream = NULL;
  TRY(connection_check(gpu));
  pthread_mutex_lock(&gpu->lock);
  const gpuprim_status status = stream_obtain(gpu, stream);
  pthread_mutex_unlock(&gpu->lock);
  return status;
}

void gpuprim_stream_destroy(gpuprim *gpu, gpuprim_stream *stream) {
  if (!stream || stream->gpu != gpu)
    return;
  pthread_mutex_lock(&gpu->lock);
  stream_release(&gpu->streams, stream);
  pthread_mutex_unlock(&gpu->lock);
}

static gpuprim_ticket last_ticket(const gpuprim_stream *stream) { return (gpuprim_ticket){stream->id, stream->issued}; }

gpuprim_ticket gpuprim_last_ticket(gpuprim *gpu, gpuprim_stream *stream) {
  return process_choose_stream(gpu, stream, &stream) ? (gpuprim_ticket){0} : last_ticket(stream);
}

gpuprim_status gpuprim_wait(gpuprim *gpu, gpuprim_stream *stream, int64_t timeout_ms) {
  TRY(process_choose_stream(gpu, stream, &stream));
  return wait_for(stream, last_ticket(stream).sequence, timeout_ms, AWAIT_STREAM);
}

static gpuprim_status lock_and_find(gpuprim *gpu, gpuprim_ticket ticket, gpuprim_stream **stream) {
  pthread_mutex_lock(&gpu->lock);
  const gpuprim_status status = ticket_find(gpu, ticket, stream);
  pthread_mutex_unlock(&gpu->lock);
  return status;
}

gpuprim_status gpuprim_wait_ticket(gpuprim *gpu, gpuprim_ticket ticket, int64_t timeout_ms) {
  gpuprim_stream *stream;
  TRY(connection_check(gpu));
  if (!ticket.sequence)
    return GPUPRIM_OK;
  TRY(lock_and_find(gpu, ticket, &stream));
  return wait_for(stream, ticket.sequence, timeout_ms,
                  ticket.sequence < stream->last_work ? AWAIT_EARLIER_TICKET : AWAIT_TICKET);
}

gpuprim_status gpuprim_after_sized(gpuprim *gpu, gpuprim_ticket ticket, const gpuprim_env *env, size_t env_size) {
  struct call call;
  gpuprim_stream *other;
  TRY(call_begin(&call, gpu, env, env_size));
  if (ticket.sequence)
    TRY(lock_and_find(gpu, ticket, &other));
  const struct after_body body = {.other_stream = (uint32_t)ticket.stream, .sequence = ticket.sequence};
  return call_make(&call, MESSAGE_AFTER, &body);
}

gpuprim_status gpuprim_descriptor(gpuprim *gpu, int *descriptor) {
  TRY(connection_check(gpu));
  TRY(need(descriptor, "the place for the descriptor"));
  pthread_mutex_lock(&gpu->lock);
  const gpuprim_status status = watches_open(gpu);
  *descriptor = gpu->watches.descriptor;
  pthread_mutex_unlock(&gpu->lock);
  return status;
}

gpuprim_status gpuprim_watch(gpuprim *gpu, gpuprim_ticket ticket, void *tag) {
  gpuprim_stream *stream;
  TRY(ticket.sequence ? connection_check(gpu)
                      : process_choose_stream(gpu, NULL, &stream)); /* so that there is a stream 0 */
  pthread_mutex_lock(&gpu->lock);
  const gpuprim_status status = watches_add(gpu, ticket, tag);
  pthread_mutex_unlock(&gpu->lock);
  return status;
}

gpuprim_status gpuprim_reap(gpuprim *gpu, gpuprim_completion *completions, size_t capacity, size_t *count) {
  TRY(need(count, "the place for the count"));
  *count = 0;
  TRY(connection_check(gpu));
  TRY(need(capacity ? completions : NULL, "the room for completions"));
  pthread_mutex_lock(&gpu->lock);
  const gpuprim_status status = watches_reap(gpu, completions, capacity, count);
  pthread_mutex_unlock(&gpu->lock);
  return status;
}
