/* One client: its ids, its streams, and its completion page. It outlives its connection until its last request and job
 * are done, and no process maps its host buffers. */
#ifndef GPUPRIM_SERVER_QUEUE_SESSION_H
#define GPUPRIM_SERVER_QUEUE_SESSION_H

#include "server/objects/user.h"
#include "server/queue/share.h"
#include "server/queue/stream.h"
#include "server/system/shared_memory.h"

/* See departure.h. */
struct departure {
  bool promised;                 /* the feature "goodbye" was granted */
  unsigned owed_streams;         /* that have yet to get as far as their `kept` */
  struct connection *connection; /* which stays open until then, so that the client can wait; or NULL */
};

struct session {
  struct queue *queue;
  struct connection *connection; /* NULL once the client has gone */
  struct user *user;
  struct peer peer;
  uint64_t id, connected_ns;
  char name[64];         /* printable */
  unsigned references;   /* its connection and its requests, which are one tie of its holder (account.h) */
  uint32_t version;      /* of the protocol; 0 before "hello" */
  struct error *refusal; /* NULL, or why it has only a seat (user.h) */
  uint64_t heap_bytes;   /* that its user is charged until it ends: itself, its tables and its streams */
  bool is_timed;         /* its requests are, as they come in */
  bool sends_many;       /* the last read of its input held many requests */
  uint64_t events;       /* that its connection has queued so far */
  struct shared_memory page;
  struct departure departure;
  struct cycle *cycle; /* NULL unless the device has one */
  enum { PAGE_LOOSE, PAGE_PINNED, PAGE_UNUSABLE } pinning;
  struct page_job *unpinning; /* made ahead, so that it cannot fail */

  struct object *objects;
  struct stream **streams;
  size_t object_capacity, stream_capacity;
  unsigned object_count, host_buffers, kernels;
  struct pool *pool;

  uint64_t queued_requests, queued_bytes, requests, failures;
  struct share small, large;
  struct session *prev, *next, *next_ended;
};

/* After a success it owns `peer.groups`. With a `refusal` it takes one of the user's seats. */
gpuprim_status session_new(struct queue *queue, struct connection *connection, struct peer peer,
                           const struct error *refusal, struct session **result, struct error *error);

static inline void session_release(struct session *session) {
  if (!--session->references)
    holder_untie(session->pool->holder);
}

void sessions_free_ended(struct queue *queue);

/* Charges its user for heap that it keeps until it ends. */
void session_charge(struct session *session, uint64_t size_bytes);

gpuprim_status session_add_stream(struct session *session, uint32_t id, struct error *error);

/* The stream, which is made at its first use. */
static inline gpuprim_status session_stream(struct session *session, uint32_t id, struct stream **stream,
                                            struct error *error) {
  if (id >= session->stream_capacity || !session->streams[id])
    TRY(session_add_stream(session, id, error));
  *stream = session->streams[id];
  return GPUPRIM_OK;
}

#endif
