#include "server/check/burst.h"

#include "server/check/check.h"
#include "server/objects/buffer.h"
#include "server/queue/batch.h"

#include <stdlib.h>
#include <sys/param.h>

enum { BURST_SCANS = 40 };

/* A burst's one block of memory. */
struct room {
  struct use uses[2 * BURST_SCANS];
  struct bare_scan scans[BURST_SCANS];
  uint64_t moves; /* the queue's, at its start */
  /* A burst cannot be divided, so it must cost no more than its client's turn. In ns of one chain, as is the other. */
  int64_t budget, request_cost;
};
_Static_assert(sizeof(struct request) + sizeof(struct room) <= REQUEST_BYTES, "a burst of one scan is undercharged");

static struct room *room_of(const struct request *burst) { return (struct room *)burst->uses; }

/* Its scans have their addresses, unless a buffer has moved since. */
static bool close_and_prepare(struct request *burst) {
  burst->type = &running_request;
  return room_of(burst)->moves == burst->stream->session->queue->moves || request_prepare(burst);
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

static __attribute__((noinline)) struct request *new_burst(struct stream *stream) {
  const struct session *session = stream->session;
  struct room *room = malloc(sizeof *room);
  struct request *burst = room ? request_new(stream) : NULL;
  if (!burst) {
    free(room);
    return NULL;
  }
  const uint64_t side_by_side = session->queue->backend->device.side_by_side;
  room->moves = session->queue->moves;
  room->budget = (int64_t)(TURN_NS * side_by_side / MAX(share_weight(&session->small), 1));
  room->request_cost = (int64_t)(REQUEST_NS * side_by_side);
  burst->type = &open_burst;
  burst->uses = room->uses;
  burst->operation.kind = OPERATION_BURST;
  burst->operation.burst.scans = room->scans;
  return burst;
}

/* It leaves the burst as it was unless it returns true. */
static bool add_scan(struct request *burst, const struct scan_body *body, uint32_t merged_ns) {
  struct room *room = room_of(burst);
  const uint32_t index = burst->operation.burst.count;
  struct bare_scan *scan = &room->scans[index];
  const struct use *uses = &room->uses[2 * (size_t)index];
  struct error ignored;
  if (check_flat_pair(burst, &body->in, &body->out, &scan->in, &scan->out, &ignored) || !is_free(uses)) {
    while (burst->use_count > 2 * index)
      buffer_release(room->uses[--burst->use_count].buffer);
    return false;
  }
  scan->in.address = (char *)buffer_address(uses[0].buffer) + uses[0].begin;
  scan->out.address = (char *)buffer_address(uses[1].buffer) + uses[1].begin;
  scan->op = body->op;
  scan->exclusive = body->exclusive;
  burst->operation.burst.count++;
  burst->plan.merged_ns += merged_ns;
  room->budget -= room->request_cost + merged_ns;
  return true;
}

bool burst_takes(struct stream *stream, const struct message *message) {
  struct queue *queue = stream->session->queue;
  const struct precedent *precedent = precedent_for(queue, message);
  if (!precedent || message->body.scan.in.count > precedent->count || stream->session->is_timed)
    return false;
  struct request *burst = stream->unstarted ? stream->newest : NULL;
  const bool joins =
      burst && burst->type == &open_burst && burst->operation.burst.count < BURST_SCANS && room_of(burst)->budget > 0;
  if (!joins && !(burst = new_burst(stream)))
    return false;
  if (!add_scan(burst, &message->body.scan, precedent->merged_ns)) {
    if (!joins)
      request_free(burst);
    return false;
  }
  queue->metrics.burst_requests++;
  if (joins)
    request_accept_scan(burst);
  else
    request_accept(burst, MESSAGE_SCAN);
  return true;
}
