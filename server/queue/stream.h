/* A client's stream: a queue of requests that start in order and are done in order.
 *
 *   oldest ... started, some finished ... | unstarted ... newest
 *
 * A stream with an unstarted request is on exactly one list: the runnable streams, a queue for a lane, or
 * the waiters of whatever it is parked on. Waking only makes it look again, so a spare wake does no harm. */
#ifndef GPUPRIM_SERVER_QUEUE_STREAM_H
#define GPUPRIM_SERVER_QUEUE_STREAM_H

#include "proto/failures.h"
#include "server/queue/request.h"

/* A stream's failure, until it is clear that it cost no shared request or that the client knows of it. */
struct loss {
  uint64_t sequence; /* of the request that failed */
  gpuprim_status status;
  bool is_shared; /* it, or one that was skipped for it */
  char *message;  /* NULL if memory ran out */
};

struct stream {
  struct session *session;
  uint32_t id;
  uint64_t accepted, done; /* the last ticket, and the last that is done */
  struct request *oldest, *last_started, *unstarted, *newest;

  uint64_t skip_from; /* 0, or the first ticket that failed since the last "wait" */
  bool failure_told;
  bool admitted; /* within its user's limit on objects */

  uint64_t kept; /* the last ticket that will run: UINT64_MAX until the client has gone */
  struct loss loss;
  bool to_examine; /* these three belong to departure_begin */
  struct stream *next_to_examine;
  const struct request *unexamined;

  unsigned free_scans;  /* in a row: see server/check/burst.h */
  uint64_t burst_batch; /* the serial of the last batch that took one of its bursts */

  uint64_t guess_ns;           /* 0, or what each took in its last launch of requests whose cost was unknown */
  const void *guessed_program; /* theirs; only for comparing */
  unsigned in_flight, lane;    /* requests on the device; they are all on one lane */

  bool unannounced; /* reply.c: its sleepers have yet to be looked for */
  struct stream *next_unannounced;
  struct stream **list, *prev, *next;
  struct stream *waiters;   /* woken when one of this stream's requests is done */
  struct failures failures; /* among the tickets that are done, for the streams that wait for those */
};

/* Gives the request the next ticket. */
void stream_push(struct stream *stream, struct request *request);

/* For a `start`: puts a request of the daemon's own before the one that is starting. */
void stream_imply(struct stream *stream, struct request *request);

/* Whether nobody wants it, since its client has gone; and whether it is not to start, for that or for a failure. */
static inline bool stream_drops(const struct request *request) { return request->sequence > request->stream->kept; }
static inline bool stream_skips(const struct request *request) {
  const struct stream *stream = request->stream;
  return stream_drops(request) || (stream->skip_from && request->sequence >= stream->skip_from);
}

/* The first unstarted request has been given to a lane. */
static inline void stream_started(struct stream *stream) {
  stream->last_started = stream->unstarted;
  stream->unstarted = stream->unstarted->next;
}

/* A request that had started has finished or failed. stream_retire must follow. */
static inline void stream_finished(struct request *request) {
  struct stream *stream = request->stream;
  request->finished = true;
  if (request->failure && (!stream->skip_from || stream->skip_from > request->sequence))
    stream->skip_from = request->sequence;
}

/* Moves the stream to the end of a list. Returns false, for a `start` to return. */
bool stream_park(struct stream *stream, struct stream **list);
void stream_unpark(struct stream *stream);
void stream_wake(struct stream *stream);
void streams_wake(struct stream **list);

#endif
