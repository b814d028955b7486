/* A client's connection: its socket, the events that it has yet to take, what its user is charged for it, and its end.
 *
 * One whose queue is full, or that does not read its replies, is not read until that changes, so it slows only itself
 * and the daemon does not grow. */
#ifndef GPUPRIM_SERVER_NET_CONNECTION_H
#define GPUPRIM_SERVER_NET_CONNECTION_H

#include "proto/patterns.h"
#include "server/net/inlet.h"
#include "server/net/outbox.h"
#include "server/net/unread.h"
#include "server/queue/queue.h"
#include "server/queue/session.h"

/* A slice grows to about 150 small requests. It starts short, so that an idle device soon has some of a long run. */
enum { FIRST_SLICE_BYTES = 1 << 10, MOST_SLICE_BYTES = 8 << 10 };

struct connection {
  uv_poll_t poll;
  struct connections *all;
  struct session *session;
  struct user *user;                 /* NULL if it was turned away at once */
  uint64_t frame_bytes, descriptors; /* that it is charged for, beyond what every connection is */
  bool in_seat;
  int watched;
  bool paused;
  bool leaving; /* the client has hung up, and what it sent before is being read */
  bool deaf;    /* it takes no more events */
  uint64_t heard_ns;
  uint64_t unsent_bytes; /* as its user is charged for them */
  uint32_t spin_ns;      /* as its page has it */
  struct inlet inlet;
  struct replayed *replayed; /* replay.c: NULL before the first replay */
  struct outbox outbox;
  struct connection *prev, *next, *prev_seated, *next_seated;
  struct connection **list, *prev_listed, *next_listed;
};

/* The daemon's say in a hello. It may refuse the client, or give it a notice for its user, which lasts until the next.
 */
struct reception {
  gpuprim_status (*receive)(void *context, const struct hello_body *hello, const char **notice, struct error *error);
  void *context;
};

struct connections {
  struct queue *queue;
  uv_loop_t *loop;
  struct connection *every, *seated;
  struct unread_sockets unread;
  int hang_ups; /* an epoll set that tells once of each client that has hung up, without a turn of the loop */
  /* A connection is on one of these lists, or on none if libuv will say when it has news. */
  struct connection *ready, *backlog, *polled;
  struct connection *from_backlog; /* the one of those that is ready; they go one at a time */
  struct connection *stalled;      /* by a limit that their user's other connections count towards too */
  uint64_t socket_heard_ns;
  size_t slice_bytes;
  const struct error *draining;
  struct reception reception; /* or zeros */
  struct patterns patterns;
};

/* It starts as zeros. */
gpuprim_status connections_open(struct connections *all, struct queue *queue, uv_loop_t *loop, struct error *error);

/* When the daemon ends, and its clients have gone. */
void connections_free(struct connections *all);

/* Takes no more than has been sent already, and closes each connection when that is done and answered. */
void connections_drain(struct connections *all, const struct error *why);

/* Closes them all, and tells each client why. */
void connections_end(struct connections *all, const struct error *why);

/* Counts and logs one that is turned away. */
void connections_note_refusal(struct connections *all, const struct error *why);

/* These two are the queue's too (struct connection_calls). */
void connection_send(struct connection *connection, const struct header *header, const void *body, int descriptor);
void connection_close(struct connection *connection, const struct error *why);

/* Ends its session. With GPUPRIM_DISCONNECTED and no message, the client has left of its own accord. */
void connection_end_for_cause(struct connection *connection, const struct error *why);

/* `list` is NULL, or one of those in struct connections. */
void connection_move_to(struct connection *connection, struct connection **list);
void connection_make_ready(struct connection *connection);

/* Counts its client as busy, and tells it how long to spin. */
void connection_note_heard(struct connection *connection);

/* `events` are libuv's. */
void connection_watch(struct connection *connection, int events);

/* Each brings a charge to its user up to date. A failure of the last ends the connection. */
void connection_count_outbox(struct connection *connection);
void connection_count_descriptors(struct connection *connection);
gpuprim_status connection_count_frames(struct connection *connection, struct error *error);

/* One with nothing queued may always go on, so that its user's other clients cannot stop it. */
static inline bool connection_user_has_room(const struct connection *connection) {
  const struct session *session = connection->session;
  return user_has_queue_room(session->user) || !(session->queued_requests || connection->unsent_bytes);
}

/* One that is leaving has room for a full ring more, so that it need not wait for work that will be dropped. */
static inline bool connection_has_own_room(const struct connection *connection) {
  const struct session *session = connection->session;
  return session->queued_requests < (uint64_t)LIMIT_QUEUED_REQUESTS << connection->leaving &&
         session->queued_bytes + connection->unsent_bytes < (uint64_t)LIMIT_QUEUED_BYTES << connection->leaving;
}

static inline bool connection_has_room(const struct connection *connection) {
  return connection_has_own_room(connection) && connection_user_has_room(connection);
}

#endif
