#include "server/queue/retire.h"

#include "server/queue/departure.h"
#include "server/queue/queue.h"
#include "server/queue/reply.h"

#include <string.h>

static const char *timing_kind(const struct request *request) {
  const struct operation *operation = &request->operation;
  const bool crosses = operation->kind == OPERATION_COPY && operation->in.on_host != operation->out.on_host;
  if (operation->kind == OPERATION_WRITE || (crosses && operation->in.on_host))
    return "upload";
  return operation->kind == OPERATION_READ || crosses ? "download" : request->implied ? "zeros" : "work";
}

static void tell_of_timing(struct request *request) {
  const struct timing_body body = {
      .kind = text_of(timing_kind(request)), .start_ns = request->start_ns, .duration_ns = request->took_ns};
  session_reply(request, MESSAGE_TIMING, &body, -1);
}

static void conclude(struct stream *stream, struct request *request) {
  const struct error *failure = request->failure;
  if (stream_drops(request))
    return;
  if (failure || stream->failure_told)
    departure_note_failure(request);
  if (failure && !stream->failure_told) {
    const struct error_body body = {.status = failure->status, .message = {failure->message, strlen(failure->message)}};
    session_reply(request, MESSAGE_ERROR, &body, -1);
    stream->failure_told = true;
    stream->session->failures++;
    stream->session->queue->metrics.failures[failure->status]++;
    failures_begin(&stream->failures, request->sequence, failure->status);
  } else if (!failure && request->type->ends_failure) {
    stream->skip_from = 0;
    stream->failure_told = false;
    failures_end(&stream->failures, request->sequence);
  }
  if (!stream->failure_told && request->timed && request->launched)
    tell_of_timing(request);
  if (!stream->failure_told && request->type->finish)
    request->type->finish(request);
}

void stream_retire(struct stream *stream) {
  struct queue *queue = stream->session->queue;
  const uint64_t done = stream->done;
  if (!stream->oldest || !stream->oldest->finished)
    return;
  for (struct request *request; (request = stream->oldest) && request->finished;) {
    conclude(stream, request);
    if (!request->implied) {
      stream->done = request->sequence + request->more_tickets;
      histogram_add(&queue->metrics.latency_us, (queue->now_ns - request->accepted_ns) / 1000,
                    1 + request->more_tickets);
    }
    stream->oldest = request->next;
    if (stream->last_started == request)
      stream->last_started = NULL;
    request_free(request);
  }
  streams_wake(&stream->waiters);
  if (done < stream->kept && stream->done >= stream->kept && !--stream->session->departure.owed_streams)
    departure_end(stream->session);
  if (stream->done > done)
    session_publish(stream);
}
