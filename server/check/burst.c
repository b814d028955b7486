#include "server/check/burst.h"

#include "server/check/check.h"
#include "server/objects/buffer.h"
#include "server/queue/batch.h"

#include <stdlib.h>
#include <sys/param.h>

enum { BURST_SCANS = 40 };
_Static_assert(sizeof(struct request) + BURST_SCANS * (sizeof(struct bare_scan) + sizeof(struct use[2])) <=
                   REQUEST_BYTES,
               "a burst of one scan is charged for less than it takes");

static bool close_and_prepare(struct request *burst) {
  static const struct request_type closed = {.start = request_prepare, .runs = true};
  burst->type = &closed;
  return request_prepare_at_once(burst) || request_prepare(burst);
}

static const struct request_type open_burst = {.start = close_and_prepare, .runs = true};

/* NULL unless the message is a bare scan of a length that a precedent may have. One that promises no bits may be
 * planned otherwise. */
static inline struct precedent *precedent_for(struct queue *queue, const struct message *message) {
  const struct scan_body *body = &message->body.scan;
  if (message->header.kind != MESSAGE_SCAN || !scan_is_bare(message) || message->header.pool ||
      message->header.determinism == GPUPRIM_NOT_GUARANTEED || body->in.type != body->out.type ||
      body->in.count != body->out.count || !body->in.count || body->in.count >> PRECEDENT_LENGTH_BITS)
    return NULL;
  return &queue->precedents[body->in.type][body->op][63 - __builtin_clzll(body->in.count)];
}

/* For an input and an output that are not counted yet. */
static inline bool is_free(const struct use uses[2]) {
  const struct buffer *in = uses[0].buffer, *out = uses[1].buffer;
  return !(in->writers | out->writers | out->readers) && !(in->on_host | out->on_host) && buffer_is_ready(in) &&
         buffer_is_ready(out) && (in != out || uses[0].begin == uses[1].begin);
}

void burst_note(const struct request *request, const struct message *message) {
  struct stream *stream = request->stream;
  struct precedent *precedent = request->failure ? NULL : precedent_for(stream->session->queue, message);
  if (!precedent || !request_is_light(request) || request->plan.merged_bytes || !is_free(request->uses) ||
      request->operation.scan.accumulator != request->operation.out.type) {
    stream->free_scans = 0;
    return;
  }
  stream->free_scans = MIN(stream->free_scans + 1, BURST_AFTER_FREE_SCANS);
  if (request->operation.in.count > precedent->count)
    *precedent = (struct precedent){(uint32_t)request->operation.in.count, (uint32_t)request->plan.merged_ns};
}

static struct request *new_burst(struct stream *stream) {
  struct request *burst = request_new(stream);
  if (!burst)
    return NULL;
  burst->type = &open_burst;
  burst->operation.kind = OPERATION_BURST;
  burst->operation.burst.scans = burst->block = malloc(sizeof(struct bare_scan[BURST_SCANS]));
  burst->uses = malloc(sizeof(struct use[2 * BURST_SCANS]));
  if (burst->block && burst->uses)
    return burst;
  request_free(burst);
  return NULL;
}

/* It leaves the burst as it was unless it returns true. */
static bool add_scan(struct request *burst, const struct scan_body *body) {
  struct bare_scan *scan = &burst->operation.burst.scans[burst->operation.burst.count];
  const unsigned first = burst->use_count;
  struct error ignored;
  if (check_flat_pair(burst, &body->in, &body->out, &scan->in, &scan->out, &ignored) || !is_free(burst->uses + first)) {
    while (burst->use_count > first)
      buffer_release(burst->uses[--burst->use_count].buffer);
    return false;
  }
  scan->op = body->op;
  scan->exclusive = body->exclusive;
  burst->operation.burst.count++;
  return true;
}

/* A burst cannot be divided, so it must cost less than its client's turn. */
static bool has_room(const struct request *burst) {
  const struct session *session = burst->stream->session;
  const uint64_t count = burst->operation.burst.count, side_by_side = session->queue->backend->device.side_by_side;
  const uint64_t cost = count * REQUEST_NS * side_by_side + burst->plan.merged_ns;
  return count < BURST_SCANS && cost * MAX(share_weight(&session->small), 1) < TURN_NS * side_by_side;
}

bool burst_takes(struct stream *stream, const struct message *message) {
  struct queue *queue = stream->session->queue;
  const struct precedent *precedent = precedent_for(queue, message);
  if (!precedent || message->body.scan.in.count > precedent->count || stream->session->is_timed)
    return false;
  struct request *burst = stream->unstarted ? stream->newest : NULL;
  const bool joins = burst && burst->type == &open_burst && has_room(burst);
  if (!joins && !(burst = new_burst(stream)))
    return false;
  if (!add_scan(burst, &message->body.scan)) {
    if (!joins)
      request_free(burst);
    return false;
  }
  burst->plan.merged_ns += precedent->merged_ns;
  queue->metrics.burst_requests++;
  if (joins)
    request_accept_more(burst, MESSAGE_SCAN, 2);
  else
    request_accept(burst, MESSAGE_SCAN);
  return true;
}
