/* One client: its ids, its streams, and its completion page. It outlives its connection until its last request and job
 * are done. */
#ifndef GPUPRIM_SERVER_SESSION_H
#define GPUPRIM_SERVER_SESSION_H

#include "proto/messages.h"
#include "server/scheduler.h"
#include "server/shared_memory.h"
#include "server/stream.h"

enum object_kind { OBJECT_NONE, OBJECT_BUFFER, OBJECT_POOL, OBJECT_KERNEL, OBJECT_FUNCTION };

/* What an id stands for. A request to create always takes its id, even if it is refused, so that the client can destroy
 * it without knowing; the pointer is then NULL. */
struct object {
  enum object_kind kind;
  union {
    void *any;
    struct buffer *buffer;
    struct pool *pool;
    struct kernel *kernel; /* a function too */
  };
};

struct session {
  struct server *server;
  struct connection *connection; /* NULL once the client has gone */
  unsigned references, jobs;
  uint32_t version; /* of the protocol; 0 before "hello" */
  struct shared_memory page;

  struct object *objects;
  struct stream **streams;
  size_t object_capacity, stream_capacity;
  unsigned host_buffers, kernels;
  struct pool *pool;

  uint64_t queued_requests, queued_bytes;
  struct share small, large;
  struct session *next_ended;
};

struct session *session_new(struct server *server, struct connection *connection);

/* The client has gone: drops its handles and all that has not started. */
void session_close(struct session *session);
void session_release(struct session *session);
void sessions_free_ended(struct server *server);

/* The stream, which is made at its first use. */
gpuprim_status session_stream(struct session *session, uint32_t id, struct stream **stream, struct error *error);

gpuprim_status session_claim(struct session *session, uint32_t id, enum object_kind kind, struct object **object,
                             struct error *error);
gpuprim_status session_find(const struct session *session, uint32_t id, enum object_kind kind, struct object *object,
                            struct error *error);
gpuprim_status session_remove(struct session *session, uint32_t id, struct error *error);

/* Sends an event with the request's ticket. It takes over `descriptor`, unless that is -1. */
void session_reply(struct request *request, enum message_kind kind, const void *body, int descriptor);

/* Has the client read all events so far before it counts this request as done. */
void session_order_events(struct request *request);

/* Tells the client that a stream's tickets up to `sequence` are done. */
void session_publish(struct session *session, uint32_t stream, uint64_t sequence);

#endif
