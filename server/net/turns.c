#include "server/net/turns.h"

#include "server/net/intake.h"
#include "server/queue/scheduler.h"

#include <utlist.h>

enum {
  LATELY_NS = 1000000,
  TURN_REQUESTS = 128, /* after these, launching comes first: requests that pile up fall out of the cache */
  /* An idle device waits for so many clients that are ready, or so many requests. Each launch closes one of four lanes,
   * and 14 clients that wait for their scans get 40% more of them this way. */
  HUNGRY_CLIENTS = 4,
  HUNGRY_REQUESTS = 16,
};

/* Finds the news that libuv will not announce. With `all_doze` false, only the rings that have been quiet do doze. */
static void look_round(struct connections *all, bool all_doze) {
  struct connection *connection, *following;
  DL_FOREACH_SAFE2 (all->polled, connection, following, next_listed) {
    const struct inlet *inlet = &connection->inlet;
    if (inlet_ring_has_news(inlet)) {
      __builtin_prefetch(&inlet->ring->bytes[inlet->taken % RING_BYTES]);
      __builtin_prefetch(&inlet->ring->bytes[(inlet->taken + 48) % RING_BYTES]);
      connection_move_to(connection, &all->ready);
    } else if (all_doze || all->queue->now_ns - connection->heard_ns > LATELY_NS + (uint64_t)connection->spin_ns) {
      connection_move_to(connection, inlet_doze(&connection->inlet) ? NULL : &all->ready);
    }
  }
  DL_FOREACH_SAFE2 (all->stalled, connection, following, next_listed)
    if (connection_user_has_room(connection))
      connection_move_to(connection, &all->backlog);
}

bool connections_serve(struct connections *all) {
  look_round(all, false);
  if (all->backlog && !all->from_backlog) {
    struct connection *first = all->backlog;
    connection_move_to(first, &all->ready);
    all->from_backlog = first;
  }
  if (!all->ready) {
    all->slice_bytes = FIRST_SLICE_BYTES;
    return false;
  }
  const uint64_t before = all->queue->requests;
  const struct connection *last = all->ready->prev_listed;
  for (unsigned served = 1;; served++) {
    struct connection *connection = all->ready;
    connection_take_turn(connection);
    const uint64_t requests = all->queue->requests - before;
    if (connection == last || requests >= TURN_REQUESTS ||
        ((served >= HUNGRY_CLIENTS || requests >= HUNGRY_REQUESTS) && scheduler_is_hungry(all->queue)))
      return true;
  }
}

bool connections_expect_socket(const struct connections *all) {
  return all->queue->now_ns - all->socket_heard_ns < LATELY_NS;
}

bool connections_doze(struct connections *all) {
  if (!all->ready && !all->backlog)
    look_round(all, true);
  return !all->ready && !all->backlog;
}
