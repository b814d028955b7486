#include "server/connection.h"

#include "server/check.h"
#include "server/outbox.h"
#include "server/server.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>
#include <utlist.h>
#include <uv.h>

enum { SLICE_BYTES = 16 << 10 }; /* what a connection may bring in one turn, or one frame if that is more */

struct connection {
  uv_poll_t poll;
  struct connections *all;
  struct session *session;
  int socket, watched;
  bool readable, hung_up, paused, busy;
  struct bytes in;
  struct outbox outbox;
  struct connection *prev, *next, *prev_busy, *next_busy;
};

struct connections {
  uv_loop_t *loop;
  struct connection *list, *busy;
  struct tokens tokens;
};

gpuprim_status connections_start(struct server *server, uv_loop_t *loop, struct error *error) {
  TRY(check_memory(server->connections = calloc(1, sizeof *server->connections), error));
  server->connections->loop = loop;
  return GPUPRIM_OK;
}

void connections_free(struct server *server) { free(server->connections); }

static void set_busy(struct connection *connection, bool busy) {
  if (busy && !connection->busy)
    DL_APPEND2(connection->all->busy, connection, prev_busy, next_busy);
  else if (!busy && connection->busy)
    DL_DELETE2(connection->all->busy, connection, prev_busy, next_busy);
  connection->busy = busy;
}

static void on_socket(uv_poll_t *poll, int status, int events) {
  struct connection *connection = (struct connection *)poll;
  connection->hung_up |= status < 0 || events & UV_DISCONNECT;
  connection->readable |= connection->hung_up || events & UV_READABLE;
  set_busy(connection, true);
}

static void watch(struct connection *connection, int events) {
  if (events != connection->watched)
    uv_poll_start(&connection->poll, connection->watched = events, on_socket);
}

static void on_closed(uv_handle_t *handle) {
  struct connection *connection = (struct connection *)handle;
  close(connection->socket);
  bytes_free(&connection->in);
  outbox_free(&connection->outbox);
  free(connection);
}

void connections_add(struct server *server, int socket) {
  struct connection *connection = calloc(1, sizeof *connection);
  if (!connection || uv_poll_init(server->connections->loop, &connection->poll, socket)) {
    free(connection);
    close(socket);
    return;
  }
  connection->socket = socket;
  connection->all = server->connections;
  if (!(connection->session = session_new(server, connection))) {
    uv_close((uv_handle_t *)&connection->poll, on_closed);
    return;
  }
  DL_APPEND(connection->all->list, connection);
  connection->readable = true;
  set_busy(connection, true);
}

static void end(struct connection *connection, const struct error *why) {
  struct error ignored;
  if (why->status != GPUPRIM_DISCONNECTED || *why->message) {
    const struct error_body body = {.status = why->status, .message = text_of(why->message)};
    outbox_add(&connection->outbox, &(struct header){.kind = MESSAGE_ERROR}, &body, -1, &ignored);
  }
  outbox_flush(&connection->outbox, connection->socket);
  shutdown(connection->socket, SHUT_RDWR);
  session_close(connection->session);
  set_busy(connection, false);
  DL_DELETE(connection->all->list, connection);
  uv_close((uv_handle_t *)&connection->poll, on_closed);
}

void connections_end(struct server *server, const struct error *why) {
  while (server->connections->list)
    end(server->connections->list, why);
}

static gpuprim_status client_left(struct error *error) { return FAIL(error, GPUPRIM_DISCONNECTED, "%s", ""); }

void connection_send(struct connection *connection, const struct header *header, const void *body, int descriptor) {
  struct error error;
  /* A client that misses an event would wait for ever. */
  if (outbox_add(&connection->outbox, header, body, descriptor, &error))
    shutdown(connection->socket, SHUT_RDWR);
  set_busy(connection, true);
}

uint64_t connection_events(const struct connection *connection) { return connection->outbox.events; }

static bool has_room(const struct connection *connection) {
  const struct session *session = connection->session;
  const uint64_t unsent_bytes =
      bytes_size(&connection->outbox.bytes) + (uint64_t)connection->outbox.enclosure_count * DESCRIPTOR_QUEUE_BYTES;
  return session->queued_requests < LIMIT_QUEUED_REQUESTS && session->queued_bytes + unsent_bytes < LIMIT_QUEUED_BYTES;
}

void connection_notice_room(struct connection *connection) {
  if (connection->paused && has_room(connection))
    set_busy(connection, true);
}

/* Reads once, if the next frame is not all there. */
static gpuprim_status read_socket(struct connection *connection, struct error *error) {
  struct bytes *in = &connection->in;
  size_t size;
  TRY(frame_size(in, &size, error));
  if (!connection->readable || size <= bytes_size(in))
    return GPUPRIM_OK;
  const size_t missing = size - bytes_size(in), wanted = missing > SLICE_BYTES ? missing : SLICE_BYTES;
  if (!bytes_reserve(in, wanted))
    return FAIL(error, GPUPRIM_OUT_OF_MEMORY, "the daemon has no memory for a frame");
  /* With no room for control data, any descriptors that a client sends are closed unseen. */
  const ssize_t got = recv(connection->socket, in->data + in->end, wanted, MSG_DONTWAIT);
  connection->readable = got > 0 && (connection->hung_up || (size_t)got == wanted);
  if (got > 0)
    in->end += (size_t)got;
  else if (got == 0 && bytes_size(in))
    return FAIL(error, GPUPRIM_PROTOCOL_ERROR, "a frame is truncated: the input ends after %zu of its %zu bytes",
                bytes_size(in), size);
  else if (got == 0 || errno != EAGAIN)
    return client_left(error);
  return GPUPRIM_OK;
}

static gpuprim_status take_frames(struct connection *connection, struct error *error) {
  struct bytes *in = &connection->in;
  struct message message;
  struct error wrong;
  for (size_t size; !(connection->paused = !has_room(connection)); bytes_consume(in, size)) {
    TRY(frame_size(in, &size, error));
    if (size > bytes_size(in))
      break;
    const gpuprim_status status =
        frame_decode(in->data + in->start, size, TO_DAEMON, &connection->all->tokens, &message, &wrong);
    if (status == GPUPRIM_PROTOCOL_ERROR)
      return FAIL(error, status, "%s", wrong.message);
    TRY(check_message(connection->session, &message, status ? &wrong : NULL, error));
  }
  return GPUPRIM_OK;
}

static gpuprim_status serve(struct connection *connection, struct error *error) {
  if (!outbox_flush(&connection->outbox, connection->socket))
    return client_left(error);
  if (has_room(connection))
    TRY(read_socket(connection, error));
  const uint64_t events = connection->outbox.events;
  TRY(take_frames(connection, error));
  if (connection->paused && connection->hung_up)
    return client_left(error);
  const bool new_events = connection->outbox.events > events;
  const bool socket_is_full = bytes_size(&connection->outbox.bytes) && !new_events;
  watch(connection, UV_DISCONNECT | (connection->paused ? 0 : UV_READABLE) | (socket_is_full ? UV_WRITABLE : 0));
  set_busy(connection, new_events || (connection->readable && !connection->paused));
  return GPUPRIM_OK;
}

bool connections_serve(struct server *server) {
  struct connection *connection, *following;
  const bool any = server->connections->busy;
  DL_FOREACH_SAFE2 (server->connections->busy, connection, following, next_busy) {
    struct error error;
    if (serve(connection, &error))
      end(connection, &error);
  }
  return any;
}

bool connections_busy(const struct server *server) { return server->connections->busy; }
