#include "client/link/connection.h"
#include "proto/table.h"

#include <inttypes.h>

struct awaited {
  uint64_t sequence;
  struct reply reply;
  struct awaited *next;
};

static gpuprim_status no_memory(struct error *error) {
  return FAIL(error, GPUPRIM_OUT_OF_MEMORY, "no memory for a stream's records");
}

gpuprim_status stream_obtain(gpuprim *gpu, gpuprim_stream **result) {
  struct streams *streams = &gpu->streams;
  gpuprim_stream *stream = streams->first_free;
  const bool full = streams->count >= gpu->device.max_streams;
  /* A stream that is still busy would hold up its next user. */
  if (stream && (full || gpu->page->streams[stream->id].done >= stream->issued)) {
    streams->first_free = stream->next_free;
    stream->reported = stream->issued;
    stream->must_resume = true;
    *result = stream;
    return GPUPRIM_OK;
  }
  if (full)
    return FAIL(&last_error, GPUPRIM_LIMIT, "a connection may have %" PRIu32 " streams", gpu->device.max_streams);
  gpuprim_stream **all = table_reach(streams->all, &streams->capacity, streams->count, sizeof(void *));
  if (!all)
    return no_memory(&last_error);
  streams->all = all;
  if (!(stream = malloc(sizeof *stream)))
    return no_memory(&last_error);
  *stream = (gpuprim_stream){.gpu = gpu, .id = (uint32_t)streams->count};
  *result = all[streams->count++] = stream;
  return GPUPRIM_OK;
}

void stream_release(struct streams *streams, gpuprim_stream *stream) {
  stream->next_free = NULL;
  *(streams->first_free ? &streams->last_free->next_free : &streams->first_free) = stream;
  streams->last_free = stream;
}

gpuprim_status stream_obtain_default(gpuprim *gpu, size_t thread_index, gpuprim_stream **stream) {
  struct streams *streams = &gpu->streams;
  gpuprim_stream **defaults = table_reach(streams->defaults, &streams->default_capacity, thread_index, sizeof(void *));
  if (!defaults)
    return no_memory(&last_error);
  streams->defaults = defaults;
  if (!defaults[thread_index])
    TRY(stream_obtain(gpu, &defaults[thread_index]));
  *stream = defaults[thread_index];
  return GPUPRIM_OK;
}

void stream_release_default(struct streams *streams, size_t thread_index) {
  if (thread_index < streams->default_capacity && streams->defaults[thread_index]) {
    stream_release(streams, streams->defaults[thread_index]);
    streams->defaults[thread_index] = NULL;
  }
}

static gpuprim_status send_locked(gpuprim_stream *stream, const struct header *header, const void *body,
                                  bool try_again) {
  gpuprim *gpu = stream->gpu;
  struct bytes *out = &gpu->transport.out;
  TRY(transport_begin(gpu, try_again));
  const bool resumes = stream->must_resume;
  if (resumes)
    TRY(frame_encode(out, &(struct header){.kind = MESSAGE_WAIT, .stream = stream->id}, NULL, &last_error));
  gpuprim_status status = frame_encode(out, header, body, &last_error);
  status = status ? status : replay_offer(stream, !resumes && message_is_device_work(header->kind));
  if (status) {
    replay_settle(gpu, false);
    bytes_consume(out, bytes_size(out));
    return status;
  }
  /* Another thread may report a new failure while this one sleeps. */
  stream->must_resume = false;
  status = transport_send(gpu, try_again);
  replay_settle(gpu, !status);
  if (status) {
    stream->must_resume |= resumes;
    return status;
  }
  atomic_store_explicit(&stream->issued, stream->issued + (resumes ? 2 : 1), memory_order_release);
  if (header->kind != MESSAGE_DESTROY)
    atomic_store_explicit(&stream->last_work, stream->issued, memory_order_relaxed);
  return GPUPRIM_OK;
}

gpuprim_status stream_send(gpuprim_stream *stream, const struct header *header, const void *body,
                           const struct reply *reply, bool try_again, uint64_t *sequence) {
  struct awaited *awaited = NULL;
  if (reply && !(awaited = malloc(sizeof *awaited)))
    return no_memory(&last_error);
  pthread_mutex_lock(&stream->gpu->lock);
  const gpuprim_status status = send_locked(stream, header, body, try_again);
  *sequence = stream->issued;
  if (awaited && !status) {
    *awaited = (struct awaited){stream->issued, *reply, NULL};
    *(stream->first_awaited ? &stream->last_awaited->next : &stream->first_awaited) = awaited;
    stream->last_awaited = awaited;
  } else {
    free(awaited);
  }
  pthread_mutex_unlock(&stream->gpu->lock);
  return status;
}

static void forget_before(gpuprim_stream *stream, uint64_t sequence) {
  for (struct awaited *awaited; (awaited = stream->first_awaited) && awaited->sequence < sequence;) {
    stream->first_awaited = awaited->next;
    free(awaited);
  }
}

static gpuprim_status take_failure(gpuprim_stream *stream, const struct message *event, struct error *error) {
  const struct error_body *failure = &event->body.error;
  if (!stream->history && !(stream->history = calloc(1, sizeof *stream->history)))
    return no_memory(error);
  failures_begin(&stream->history->failures, event->header.sequence, failure->status);
  error_set(&stream->history->latest, failure->status, "%.*s", (int)failure->message.size, failure->message.data);
  return GPUPRIM_OK;
}

gpuprim_status streams_take_event(gpuprim *gpu, const struct message *event, struct error *error) {
  const struct header *header = &event->header;
  if (header->stream < gpu->streams.count) {
    gpuprim_stream *stream = gpu->streams.all[header->stream];
    forget_before(stream, header->sequence); /* they failed or were skipped */
    if (header->kind == MESSAGE_ERROR)
      return take_failure(stream, event, error);
    if (header->kind == MESSAGE_DONE) {
      if (stream->history)
        failures_end(&stream->history->failures, header->sequence);
      return GPUPRIM_OK;
    }
    const struct awaited *awaited = stream->first_awaited;
    if (awaited && awaited->sequence == header->sequence && awaited->reply.kind == header->kind) {
      awaited->reply.take(gpu, &event->body, &awaited->reply);
      forget_before(stream, header->sequence + 1);
      return GPUPRIM_OK;
    }
  }
  return FAIL(error, GPUPRIM_PROTOCOL_ERROR, "the daemon sent a \"%s\" that nothing asked for",
              message_name(header->kind));
}

void streams_free(struct streams *streams) {
  for (size_t id = 0; id < streams->count; id++) {
    forget_before(streams->all[id], UINT64_MAX);
    free(streams->all[id]->history);
    free(streams->all[id]);
  }
  free(streams->all);
  free(streams->defaults);
}
