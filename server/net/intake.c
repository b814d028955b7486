#include "server/net/intake.h"

#include "server/check/check.h"
#include "server/net/greeting.h"
#include "server/net/replay.h"
#include "server/queue/departure.h"

enum { MANY_REQUESTS = 32 }; /* in one read of a socket: they take longer than handing the read to a worker */

static gpuprim_status client_left(struct error *error) { return FAIL(error, GPUPRIM_DISCONNECTED, "%s", ""); }

static gpuprim_status take_frames(struct connection *connection, struct error *error) {
  struct bytes *in = &connection->inlet.bytes;
  const struct message *message;
  struct error wrong;
  for (size_t size; !(connection->paused = !connection_has_room(connection)); bytes_consume(in, size)) {
    TRY(frame_size(in, &size, error));
    if (size > bytes_size(in))
      return replay_is_on(connection) ? replay_serve(connection, error) : GPUPRIM_OK;
    const gpuprim_status status =
        patterns_decode(&connection->all->patterns, in->data + in->start, size, &message, &wrong);
    if (status == GPUPRIM_PROTOCOL_ERROR)
      return FAIL(error, status, "%s", wrong.message);
    if (replay_is_on(connection) || (message->header.kind == MESSAGE_REPLAY && connection->inlet.bell)) {
      if ((connection->paused = !replay_take_back(connection)))
        break;
      if (status)
        return FAIL(error, GPUPRIM_PROTOCOL_ERROR, "%s", wrong.message);
      TRY(replay_change(connection, message, error));
    } else if (connection->session->version) {
      TRY(check_message(connection->session, message, status ? &wrong : NULL, error));
    } else {
      TRY(status ? FAIL(error, status, "%s", wrong.message) : greet(connection, message, error));
    }
  }
  replay_take_back(connection); /* it is paused, and the device must not serve it either */
  return GPUPRIM_OK;
}

static struct connection **next_list(const struct connection *connection, bool new_events) {
  struct connections *all = connection->all;
  const struct inlet *inlet = &connection->inlet;
  if (!connection->paused && !inlet->reading && (inlet->more || inlet->readable))
    return &all->backlog;
  if (new_events)
    return &all->ready;
  if (connection->paused)
    return connection_user_has_room(connection) ? NULL : &all->stalled;
  return inlet->ring ? &all->polled : NULL;
}

static void on_read(struct inlet *inlet, bool got_any) {
  struct connection *connection = (struct connection *)((char *)inlet - offsetof(struct connection, inlet));
  struct connections *all = connection->all;
  if (!connection->session)
    return;
  connection->session->sends_many &= got_any;
  if (all->draining && !connection->leaving)
    inlet_seal(inlet);
  if (connection != all->from_backlog)
    connection_move_to(connection, &all->backlog);
}

static gpuprim_status read_slice(struct connection *connection, struct error *error) {
  struct connections *all = connection->all;
  struct queue *queue = all->queue;
  struct inlet *inlet = &connection->inlet;
  if (connection->session->sends_many && inlet->readable && !inlet->ring && !inlet->reading && !inlet->lost_bytes &&
      !all->draining && !inlet->hung_up && bytes_size(&inlet->bytes) < (size_t)2 * MOST_SLICE_BYTES &&
      !is_crowded(&queue->crowd))
    inlet_read_ahead(inlet, &queue->store->jobs, MOST_SLICE_BYTES, on_read);
  TRY(inlet_read(inlet, all->slice_bytes, error));
  if (inlet->more && all->slice_bytes < MOST_SLICE_BYTES)
    all->slice_bytes *= 2;
  return GPUPRIM_OK;
}

/* All that the client sent before it hung up is taken, even if the daemon is stopping. */
static void begin_leaving(struct connection *connection) {
  struct inlet *inlet = &connection->inlet;
  connection->leaving = true;
  shutdown(inlet->socket, SHUT_RD);
  inlet->end = UINT64_MAX;
  inlet->readable = true;
  if (inlet->ring)
    inlet_seal(inlet);
}

static gpuprim_status flush(struct connection *connection, struct error *error) {
  struct inlet *inlet = &connection->inlet;
  inlet->hung_up |= !outbox_flush(&connection->outbox, inlet->socket);
  if (inlet->hung_up && bytes_size(&connection->outbox.bytes)) {
    connection->deaf = true;
    outbox_free(&connection->outbox);
  }
  connection_count_outbox(connection);
  if (inlet->hung_up && departure_is_abrupt(connection->session))
    return client_left(error);
  if (inlet->hung_up && !connection->leaving)
    begin_leaving(connection);
  return GPUPRIM_OK;
}

gpuprim_status connection_serve(struct connection *connection, struct error *error) {
  struct inlet *inlet = &connection->inlet;
  TRY(flush(connection, error));
  const uint64_t events = connection->outbox.events;
  if (connection_has_room(connection))
    TRY(read_slice(connection, error));
  if (inlet->owes_wake)
    connection_send(connection, &(struct header){.kind = MESSAGE_WAKE}, NULL, -1);
  inlet->owes_wake = false;
  const bool has_bytes = bytes_size(&inlet->bytes);
  const uint64_t requests = connection->session->requests;
  TRY(take_frames(connection, error));
  if (connection->session->requests > requests)
    connection->session->sends_many = connection->session->requests - requests >= MANY_REQUESTS;
  connection_count_descriptors(connection);
  TRY(connection_count_frames(connection, error));
  if (has_bytes || connection->session->requests > requests)
    connection_note_heard(connection);
  const bool sealed = inlet->taken == inlet->end, reads = !connection->paused && !sealed;
  if (inlet->hung_up && !connection->leaving) { /* the read has found that out */
    connection_move_to(connection, &connection->all->ready);
    return GPUPRIM_OK;
  }
  if (sealed && !connection->paused && connection->leaving)
    return client_left(error);
  if (sealed && !connection->paused && !connection->session->queued_requests && !connection->unsent_bytes)
    return (*error = *connection->all->draining).status;
  const bool new_events = connection->outbox.events > events;
  const bool socket_is_full = bytes_size(&connection->outbox.bytes) && !new_events;
  connection_watch(connection, UV_DISCONNECT | (reads ? UV_READABLE : 0) | (socket_is_full ? UV_WRITABLE : 0));
  connection_move_to(connection, next_list(connection, new_events));
  return GPUPRIM_OK;
}

void connection_take_turn(struct connection *connection) {
  struct error error;
  if (connection_serve(connection, &error))
    connection_end_for_cause(connection, &error);
}
