/* Clients' sockets: bytes in, messages out, and the other way round.
 *
 * Each connection gets a bounded slice of every turn. One whose queue is full, or whose client does not read its
 * replies, is not read until that changes, so it slows only itself and the daemon does not grow. */
#ifndef GPUPRIM_SERVER_CONNECTION_H
#define GPUPRIM_SERVER_CONNECTION_H

#include "proto/error.h"
#include "proto/messages.h"

struct connection;
struct server;
struct uv_loop_s;

/* What a descriptor on its way to the client counts for in the queue. */
enum { DESCRIPTOR_QUEUE_BYTES = LIMIT_QUEUED_BYTES / 16 };

gpuprim_status connections_start(struct server *server, struct uv_loop_s *loop, struct error *error);

/* Takes over the socket. */
void connections_add(struct server *server, int socket);

/* Sends and takes what can be. Returns whether any connection had something to do. */
bool connections_serve(struct server *server);

/* Whether one has something to do that no event of libuv will announce. */
bool connections_busy(const struct server *server);

/* Closes them all, and tells each client why. */
void connections_end(struct server *server, const struct error *why);
void connections_free(struct server *server);

/* Queues an event. It takes over `descriptor`, unless that is -1. */
void connection_send(struct connection *connection, const struct header *header, const void *body, int descriptor);

/* How many events it has queued so far. */
uint64_t connection_events(const struct connection *connection);

/* The session's queue has got shorter. */
void connection_notice_room(struct connection *connection);

#endif
