/* A cycle is the requests of a replay (proto/replay.h), checked once and lent to the device. That watches the client's
 * bell and writes the tickets to its page, so the loop only keeps count, from time to time.
 *
 * None of a cycle's requests can fail. They hold their buffers as any do, and the session has no others meanwhile: its
 * next frame waits until the cycle is back. So does a buffer's move. What was rung but not run by then takes the usual
 * way. A cycle that makes no progress is recalled too, whether its client pauses or the device has no room. */
#ifndef GPUPRIM_SERVER_QUEUE_CYCLES_H
#define GPUPRIM_SERVER_QUEUE_CYCLES_H

#include "proto/replay.h"
#include "server/queue/queue.h"
#include "server/queue/session.h"

struct cycle {
  struct session *session;
  struct stream *stream;
  unsigned length, seat;
  struct request *requests[REPLAY_FRAMES];
  enum message_kind kinds[REPLAY_FRAMES];
  uint64_t rung;
  uint64_t changed_ns; /* when it last made progress, or was recalled */
  bool is_recalled;
  struct cycle *prev, *next;
};

enum lending { LENDING_DONE, LENDING_LATER, LENDING_NEVER };

/* How long a cycle may stand still. 0 if none is to be lent now. */
uint64_t cycle_patience_ns(const struct queue *queue);

/* For a session with nothing queued. NULL if memory ran out. */
struct cycle *cycle_new(struct session *session);
void cycle_add(struct cycle *cycle, struct request *request, enum message_kind kind);
void cycle_free(struct cycle *cycle);

/* Takes over the cycle, all of which has run before. The bell has been served as far as `rung`. */
enum lending cycle_lend(struct cycle *cycle, uint64_t rung);

/* Soon afterwards the session's `cycle` is NULL, the stream's waiters are woken and the connection is told. */
void cycle_recall(struct cycle *cycle);

/* The loop calls it on every turn, and does not sleep while any is lent. Returns whether one has made progress. */
bool cycles_tend(struct queue *queue);

/* For a session whose client has gone. */
void cycles_leave(struct session *session);

#endif
