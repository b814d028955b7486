#include "server/net/admission.h"

#include "server/net/intake.h"
#include "server/queue/reply.h"

#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>
#include <utlist.h>

enum { HELLO_MS = 50 };

/* Hears those of the user's seats, or of anybody's, that have not said hello, up to the first that gives its seat up or
 * is still silent after `patience_ns`. */
static void free_seat(struct connections *all, const struct user *user, uint64_t patience_ns) {
  struct connection *connection;
  DL_FOREACH2 (all->seated, connection, next_seated) {
    const struct session *session = connection->session;
    if (session->version || (user && user != session->user))
      continue;
    struct error error = *session->refusal;
    if (connection_serve(connection, &error) ||
        (!session->version && all->queue->now_ns - session->connected_ns >= patience_ns)) {
      connection_end_for_cause(connection, &error);
      return;
    }
  }
}

void connections_free_seat(struct connections *all) {
  all->queue->now_ns = now_ns();
  free_seat(all, NULL, HELLO_MS * NS_PER_MS);
}

/* Gives a turn to each client that has hung up, which refunds its user unless it has left work behind. */
static void hear_hang_ups(struct connections *all) {
  for (struct epoll_event event; epoll_wait(all->hang_ups, &event, 1, 0) > 0;) {
    struct connection *connection = event.data.ptr;
    connection->inlet.hung_up = connection->inlet.readable = true;
    connection_take_turn(connection);
  }
  sessions_announce(all->queue); /* its list may hold streams of the sessions that are freed */
  sessions_free_ended(all->queue);
}

/* The loop may find a new client before the hang-up that came first, and that made room for it. */
static bool has_room(struct connections *all, struct user *user, struct error *error) {
  if (!user_admit(user, error))
    return true;
  hear_hang_ups(all);
  return !user_admit(user, error);
}

/* Whether one that is refused only wants the figures is not known until its hello. */
static gpuprim_status admit(struct connections *all, struct connection *connection, struct peer peer, bool is_last,
                            struct error *error) {
  struct user *user = peer.user;
  if (is_last)
    error_set(error, GPUPRIM_LIMIT, "the daemon has run out of descriptors (RLIMIT_NOFILE)");
  connection->in_seat = is_last || !has_room(all, user, error);
  if (connection->in_seat && !user_has_seat(user))
    free_seat(all, user, 0);
  if (connection->in_seat && (!user_has_seat(user) || (is_last && !user_is_trusted(user))))
    return error->status;
  return session_new(all->queue, connection, peer, connection->in_seat ? error : NULL, &connection->session, error);
}

void connections_add(struct connections *all, int socket, int spare, bool is_last) {
  struct connection *connection = calloc(1, sizeof *connection);
  if (!connection || uv_poll_init(all->loop, &connection->poll, socket)) {
    free(connection);
    close(socket);
    close(spare);
    return;
  }
  connection->inlet = (struct inlet){.socket = socket, .readable = true, .end = UINT64_MAX};
  connection->all = all;
  struct error error;
  struct peer peer = {0};
  all->queue->now_ns = now_ns(); /* the loop may have slept */
  if (user_identify(&all->queue->store->users, socket, &peer, &error) ||
      admit(all, connection, peer, is_last, &error)) {
    free(peer.groups);
    connections_note_refusal(all, &error);
    connection_close(connection, &error);
    close(spare);
    return;
  }
  connection->user = peer.user;
  connection->session->page.descriptor = spare;
  epoll_ctl(all->hang_ups, EPOLL_CTL_ADD, socket, &(struct epoll_event){EPOLLRDHUP | EPOLLONESHOT, {connection}});
  DL_APPEND(connection->all->every, connection);
  if (connection->in_seat)
    DL_APPEND2(connection->all->seated, connection, prev_seated, next_seated);
  connection_make_ready(connection);
}
