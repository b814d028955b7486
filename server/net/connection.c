#include "server/net/connection.h"

#include "proto/page.h"
#include "server/queue/departure.h"
#include "server/system/log.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <unistd.h>
#include <utlist.h>

enum { USUAL_FRAME_BYTES = 32 << 10 }; /* the room for frames that CONNECTION_BYTES pays for */

void connection_move_to(struct connection *connection, struct connection **list) {
  if (connection == connection->all->from_backlog)
    connection->all->from_backlog = NULL;
  if (connection->list) // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the connection is on that list
    DL_DELETE2(*connection->list, connection, prev_listed, next_listed);
  if ((connection->list = list))
    DL_APPEND2(*list, connection, prev_listed, next_listed);
}

void connection_make_ready(struct connection *connection) {
  struct connections *all = connection->all;
  if (connection->list != &all->ready && connection->list != &all->backlog)
    connection_move_to(connection, &all->ready);
}

void connection_note_heard(struct connection *connection) {
  struct connections *all = connection->all;
  struct queue *queue = all->queue;
  crowd_count(&queue->crowd, connection->heard_ns, queue->now_ns);
  connection->heard_ns = queue->now_ns;
  if (!connection->inlet.ring)
    all->socket_heard_ns = queue->now_ns;
  struct page *page = connection->session->page.address;
  /* Each busy client makes the others' turns come later, and waking one costs the loop as much as fifty requests. */
  const uint64_t wanted_ns =
      is_crowded(&queue->crowd) ? 0 : queue->options.spin_us * UINT64_C(1000) * crowd_size(&queue->crowd);
  const uint32_t spin_ns = (uint32_t)MIN(wanted_ns, UINT32_MAX);
  if (page && spin_ns != connection->spin_ns) {
    page->nap_after_ns = queue->options.spin_us * UINT32_C(1000);
    page->last_spin_ns = (uint32_t)MIN(queue_last_spin_ns(queue), UINT32_MAX);
    page->spin_ns = connection->spin_ns = spin_ns;
  }
}

static void on_socket(uv_poll_t *poll, int status, int events) {
  struct connection *connection = (struct connection *)poll;
  struct inlet *inlet = &connection->inlet;
  inlet->hung_up |= status < 0 || events & UV_DISCONNECT;
  inlet->readable |= inlet->hung_up || events & UV_READABLE;
  if (!inlet->reading || events != UV_READABLE)
    connection_make_ready(connection);
}

void connection_watch(struct connection *connection, int events) {
  if (connection->leaving) /* libuv would tell of the hang-up again and again */
    uv_poll_stop(&connection->poll);
  else if (events != connection->watched)
    uv_poll_start(&connection->poll, connection->watched = events, on_socket);
}

static void on_closed(uv_handle_t *handle) {
  struct connection *connection = (struct connection *)handle;
  inlet_close(&connection->inlet);
  outbox_free(&connection->outbox);
  free(connection->replayed);
  free(connection);
}

void connection_close(struct connection *connection, const struct error *why) {
  struct error ignored;
  struct outbox *outbox = &connection->outbox;
  outbox->unread_count = unread_descriptors(connection->inlet.socket, outbox->unread_count);
  if (*why->message && !connection->deaf) {
    const struct error_body body = {.status = why->status, .message = text_of(why->message)};
    outbox_add(&connection->outbox, &(struct header){.kind = MESSAGE_ERROR}, &body, -1, &ignored);
  }
  outbox_flush(&connection->outbox, connection->inlet.socket);
  shutdown(connection->inlet.socket, SHUT_RDWR);
  if (connection->user) {
    quota_refund(connection->user, QUOTA_HEAP_BYTES, connection->frame_bytes);
    quota_refund(connection->user, QUOTA_DESCRIPTORS, connection->descriptors);
    unread_keep(&connection->all->unread, connection->inlet.socket, outbox->unread_count, connection->user,
                connection->in_seat);
  }
  uv_close((uv_handle_t *)&connection->poll, on_closed);
}

static void count_unsent(struct connection *connection, uint64_t unsent_bytes) {
  connection->session->user->queued_bytes += unsent_bytes - connection->unsent_bytes;
  connection->unsent_bytes = unsent_bytes;
}

/* A client that has left of its own accord may be waiting for the socket to close. */
static void end(struct connection *connection, const struct error *why) {
  const bool lingers = !*why->message;
  count_unsent(connection, 0);
  connection_move_to(connection, NULL);
  DL_DELETE(connection->all->every, connection);
  if (connection->in_seat)
    DL_DELETE2(connection->all->seated, connection, prev_seated, next_seated);
  uv_poll_stop(&connection->poll);
  epoll_ctl(connection->all->hang_ups, EPOLL_CTL_DEL, connection->inlet.socket, NULL);
  struct session *session = connection->session;
  connection->session = NULL;
  departure_begin(session, lingers ? connection : NULL);
  if (!lingers)
    connection_close(connection, why);
}

void connection_count_outbox(struct connection *connection) {
  const struct outbox *outbox = &connection->outbox;
  count_unsent(connection, bytes_size(&outbox->bytes) + (uint64_t)outbox->enclosure_count * DESCRIPTOR_QUEUE_BYTES);
}

/* Its page's descriptor is paid for already, so most connections never need the system call. */
void connection_count_descriptors(struct connection *connection) {
  struct outbox *outbox = &connection->outbox;
  if (outbox->enclosure_count + outbox->unread_count <= 1 && !connection->descriptors)
    return;
  outbox->unread_count = unread_descriptors(connection->inlet.socket, outbox->unread_count);
  quota_refund(connection->user, QUOTA_DESCRIPTORS, connection->descriptors);
  const unsigned held = outbox->enclosure_count + outbox->unread_count;
  quota_charge(connection->user, QUOTA_DESCRIPTORS, connection->descriptors = held ? held - 1 : 0);
}

/* Half a frame, or a reply that is not read, cannot be refused. So the connection that takes more is ended. */
gpuprim_status connection_count_frames(struct connection *connection, struct error *error) {
  const uint64_t room_bytes = connection->inlet.bytes.capacity + connection->outbox.bytes.capacity;
  const uint64_t before = connection->frame_bytes;
  connection->frame_bytes = room_bytes > USUAL_FRAME_BYTES ? room_bytes - USUAL_FRAME_BYTES : 0;
  if (connection->frame_bytes < before)
    quota_refund(connection->user, QUOTA_HEAP_BYTES, before - connection->frame_bytes);
  if (connection->frame_bytes <= before)
    return GPUPRIM_OK;
  quota_overdraw(connection->user, connection->frame_bytes - before);
  if (connection->in_seat && user_is_trusted(connection->user))
    return GPUPRIM_OK;
  return quota_check_overdraft(connection->user, error);
}

void connection_send(struct connection *connection, const struct header *header, const void *body, int descriptor) {
  struct error error;
  /* A client that misses an event would wait for ever. */
  if (outbox_add(&connection->outbox, header, body, descriptor, &error))
    shutdown(connection->inlet.socket, SHUT_RDWR);
  connection->session->events = connection->outbox.events;
  if (connection->deaf)
    outbox_free(&connection->outbox);
  connection_count_outbox(connection);
  if (descriptor >= 0)
    connection_count_descriptors(connection);
  connection_make_ready(connection);
}

static void notice_room(struct connection *connection) {
  if (connection->all->draining || (connection->paused && connection_has_own_room(connection)))
    connection_make_ready(connection);
}

static void notice_replayed(struct connection *connection, uint64_t rung, bool has_ended) {
  if (rung != connection->inlet.rung)
    connection_note_heard(connection);
  connection->inlet.rung = rung;
  if ((connection->inlet.listens = has_ended))
    connection_make_ready(connection);
}

void connections_note_refusal(struct connections *all, const struct error *why) {
  all->queue->metrics.refused_connections++;
  log_line(LOG_NOTICE, "refused a connection: %s", why->message);
}

void connection_end_for_cause(struct connection *connection, const struct error *why) {
  const struct session *session = connection->session;
  /* A process may exit while another of its threads is in the middle of a frame. */
  if (connection->inlet.hung_up && session->departure.promised && why->status == GPUPRIM_PROTOCOL_ERROR) {
    end(connection, &(struct error){GPUPRIM_DISCONNECTED, ""});
    return;
  }
  if (session->refusal && !session->version) {
    connections_note_refusal(connection->all, session->refusal);
  } else if (why->status != GPUPRIM_DISCONNECTED) {
    session->queue->metrics.broken_connections++;
    log_line(LOG_NOTICE, "closed the connection of \"%s\" (pid %d, user %u): %s", session->name, session->peer.pid,
             session->user->id, why->message);
  }
  end(connection, why);
}

gpuprim_status connections_open(struct connections *all, struct queue *queue, uv_loop_t *loop, struct error *error) {
  if ((all->hang_ups = epoll_create1(EPOLL_CLOEXEC)) < 0)
    return FAIL(error, GPUPRIM_SYSTEM_ERROR, "cannot watch clients: %s", strerror(errno));
  all->queue = queue;
  all->loop = loop;
  all->slice_bytes = FIRST_SLICE_BYTES;
  uv_timer_init(loop, &all->unread.timer);
  queue->connection = (struct connection_calls){connection_send, notice_room, notice_replayed, connection_close};
  return GPUPRIM_OK;
}

void connections_free(struct connections *all) {
  unread_free(&all->unread);
  close(all->hang_ups);
}

void connections_drain(struct connections *all, const struct error *why) {
  struct connection *connection;
  all->draining = why;
  DL_FOREACH (all->every, connection) {
    if (!connection->inlet.reading && !connection->leaving)
      inlet_seal(&connection->inlet);
    connection_make_ready(connection);
  }
}

void connections_end(struct connections *all, const struct error *why) {
  while (all->every)
    end(all->every, why);
}
