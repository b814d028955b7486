/* What all sessions share. One thread, the loop's, owns all of it. */
#ifndef GPUPRIM_SERVER_QUEUE_QUEUE_H
#define GPUPRIM_SERVER_QUEUE_QUEUE_H

#include "server/objects/store.h"
#include "server/queue/batch.h"
#include "server/queue/crowd.h"
#include "server/queue/lanes.h"
#include "server/queue/metrics.h"
#include "server/queue/pace.h"
#include "server/queue/request.h"
#include "server/queue/share.h"

struct connection;

struct queue_options {
  uint32_t kernel_time_limit_ms, hang_timeout_ms, spin_us;
};

/* The only ways back up, to a session's connection. */
struct connection_calls {
  /* Queues an event, and counts it in the session's `events`. It takes over `descriptor`, unless that is -1. */
  void (*send)(struct connection *connection, const struct header *header, const void *body, int descriptor);
  /* The session's queue has got shorter. */
  void (*notice_room)(struct connection *connection);
  /* The device has served the bell this far, and perhaps has let go of it (cycles.h). */
  void (*notice_replayed)(struct connection *connection, uint64_t rung, bool has_ended);
  /* For a session whose client has gone. An error with a message is its last event. */
  void (*close)(struct connection *connection, const struct error *why);
};

/* The longest bare scan of a type, an operator and a power of two that has been merged (server/check/burst.h). */
enum { PRECEDENT_LENGTH_BITS = 15 };
struct precedent {
  uint32_t count, merged_ns;
};

struct queue {
  struct backend *backend;
  struct store *store;
  struct queue_options options;
  struct connection_calls connection;
  uint64_t now_ns; /* when the present turn of the loop began */
  bool stopping;

  struct session *clients;        /* all that have not ended, in the order of their ids */
  struct session *ended_sessions; /* to be freed at the end of the turn */
  uint64_t sessions, last_session_id, requests;
  uint64_t moves; /* of buffers to exportable memory, that have begun */

  struct stream *runnable, *job_waiters, *unannounced;
  struct cycle *cycles; /* that are lent */
  uint64_t cycles_tended_ns;
  struct shares shares;
  struct crowd crowd;
  struct pace pace;
  struct lanes lanes;
  struct batch batch;
  struct metrics metrics;
  struct precedent precedents[GPUPRIM_F64 + 1][GPUPRIM_XOR + 1][PRECEDENT_LENGTH_BITS];
  struct spare_requests spare_requests;
  struct error fatal; /* the device has failed, once this has a status */
};

/* It starts as zeros, and the store is open. */
void queue_open(struct queue *queue, struct store *store, struct queue_options options, unsigned cores);

enum { SPINS_FOR_DEVICE = 10 };

/* How long the loop polls in vain before it sleeps. A wake-up by the device can take longer than two launches, and
 * their lane then runs dry. */
static inline uint64_t queue_spin_ns(const struct queue *queue) {
  const bool awaits_device = queue->lanes.in_flight && !is_crowded(&queue->crowd);
  const bool awaits_client = is_paced(&queue->pace) && has_free_core(&queue->crowd);
  const bool stays = queue->backend->table->leaves_cores_free && (awaits_device || awaits_client);
  return queue->options.spin_us * UINT64_C(1000) * (stays ? SPINS_FOR_DEVICE : 1);
}

static inline void queue_note_pause(struct queue *queue, uint64_t pause_ns) {
  const uint64_t spin_ns = queue->options.spin_us * UINT64_C(1000);
  pace_note(&queue->pace, pause_ns, spin_ns, spin_ns * SPINS_FOR_DEVICE);
}

/* How long a client polls for the last of its work. Its wake-up would add to the time of each waited launch. */
static inline uint64_t queue_last_spin_ns(const struct queue *queue) {
  const bool has_core = queue->backend->table->leaves_cores_free && has_free_core(&queue->crowd);
  return has_core ? queue->options.spin_us * UINT64_C(1000) * SPINS_FOR_DEVICE : 0;
}

#endif
