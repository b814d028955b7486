#include "server/net/replay.h"

#include "server/check/check.h"
#include "server/queue/cycles.h"

#include <inttypes.h>

enum { RETRY_NS = 200000 }; /* of an offer to the device, which takes a check of every frame */

struct replayed {
  unsigned length;
  size_t starts[REPLAY_FRAMES + 1];
  uint64_t idle_ns;  /* when the bell last rang with nothing queued */
  uint64_t offer_ns; /* the earliest time for the next offer */
  char bytes[REPLAY_FRAMES * REPLAY_FRAME_BYTES];
};

static gpuprim_status decode(struct connection *connection, uint64_t index, const struct message **message,
                             struct error *error) {
  const struct replayed *replayed = connection->replayed;
  const size_t *start = &replayed->starts[index];
  return patterns_decode(&connection->all->patterns, replayed->bytes + *start, start[1] - *start, message, error);
}

static gpuprim_status take_rung(struct connection *connection, uint64_t bell, struct error *error) {
  for (struct inlet *inlet = &connection->inlet; BELL_HAS_RUNG(bell, inlet->rung); inlet->rung++) {
    const struct message *message;
    TRY(decode(connection, BELL_COUNT(inlet->rung) % connection->replayed->length, &message, error));
    TRY(check_message(connection->session, message, NULL, error));
  }
  return GPUPRIM_OK;
}

static enum lending offer(struct connection *connection) {
  struct cycle *cycle = cycle_new(connection->session);
  if (!cycle)
    return LENDING_LATER;
  struct error ignored;
  for (unsigned index = 0; index < connection->replayed->length; index++) {
    const struct message *message;
    struct request *request =
        decode(connection, index, &message, &ignored) ? NULL : check_repeatable(connection->session, message);
    if (!request) {
      cycle_free(cycle);
      return LENDING_NEVER;
    }
    cycle_add(cycle, request, message->header.kind);
  }
  return cycle_lend(cycle, connection->inlet.rung);
}

/* The device keeps a replay only for as long as the loop would spin, so a client with longer pauses gains nothing. */
static bool is_worth_an_offer(struct connection *connection) {
  const struct queue *queue = connection->all->queue;
  struct replayed *replayed = connection->replayed;
  if (connection->session->queued_requests)
    return false;
  const uint64_t pause_ns = queue->now_ns - replayed->idle_ns;
  replayed->idle_ns = queue->now_ns;
  return pause_ns < cycle_patience_ns(queue) && queue->now_ns >= replayed->offer_ns &&
         BELL_COUNT(connection->inlet.rung) >= replayed->length;
}

gpuprim_status replay_serve(struct connection *connection, struct error *error) {
  struct inlet *inlet = &connection->inlet;
  const bool is_sealed = inlet_is_sealed(inlet);
  if (connection->session->cycle) {
    connection->paused = is_sealed && !replay_take_back(connection);
    return GPUPRIM_OK;
  }
  const uint64_t bell = inlet_bell(inlet);
  if (BELL_HAS_RUNG(bell, inlet->rung) && !is_sealed && is_worth_an_offer(connection)) {
    const enum lending lending = offer(connection);
    connection->replayed->offer_ns = lending == LENDING_NEVER ? UINT64_MAX : connection->all->queue->now_ns + RETRY_NS;
    inlet->listens = lending != LENDING_DONE;
  }
  return inlet->listens ? take_rung(connection, bell, error) : GPUPRIM_OK;
}

bool replay_take_back(struct connection *connection) {
  if (connection->session->cycle)
    cycle_recall(connection->session->cycle);
  return !connection->session->cycle;
}

static gpuprim_status keep_frames(struct connection *connection, wire_binary frames, struct error *error) {
  if (!connection->replayed) {
    TRY(check_memory(connection->replayed = malloc(sizeof *connection->replayed), error));
    session_charge(connection->session, sizeof *connection->replayed);
  }
  struct replayed *replayed = connection->replayed;
  *replayed = (struct replayed){0};
  for (size_t start = 0, size; start < frames.size; start = replayed->starts[++replayed->length]) {
    TRY(frame_size(&(struct bytes){(char *)frames.data, start, .end = frames.size}, &size, error));
    if (replayed->length == REPLAY_FRAMES || size > REPLAY_FRAME_BYTES || size > frames.size - start)
      return FAIL(error, GPUPRIM_PROTOCOL_ERROR, "a replay takes up to %d whole frames, of up to %d bytes each",
                  REPLAY_FRAMES, REPLAY_FRAME_BYTES);
    memcpy(replayed->bytes + start, frames.data + start, size);
    replayed->starts[replayed->length + 1] = start + size;
    const struct message *message;
    if (decode(connection, replayed->length, &message, error))
      return error->status = GPUPRIM_PROTOCOL_ERROR;
    if (!message_is_device_work(message->header.kind))
      return FAIL(error, GPUPRIM_PROTOCOL_ERROR, "\"%s\" cannot be replayed", message_name(message->header.kind));
  }
  return GPUPRIM_OK;
}

gpuprim_status replay_change(struct connection *connection, const struct message *message, struct error *error) {
  struct inlet *inlet = &connection->inlet;
  if (message->header.kind != MESSAGE_REPLAY)
    return FAIL(error, GPUPRIM_PROTOCOL_ERROR, "\"%s\" came before the \"replay\" that ends a replay",
                message_name(message->header.kind));
  const struct replay_body body = message->body.replay; /* the next decoding takes the message's place */
  const uint64_t taken = BELL_COUNT(inlet->rung);
  if (body.count != taken && !(inlet->listens && BELL_HAS_RUNG(body.count, taken)))
    return FAIL(error, GPUPRIM_PROTOCOL_ERROR,
                "a replay cannot end at %" PRIu64 " requests, when %" PRIu64 " are taken", body.count, taken);
  TRY(take_rung(connection, inlet->rung + (body.count - taken), error));
  inlet->rung = BELL_RENEWED(inlet->rung);
  inlet->listens = body.frames.size;
  return inlet->listens ? keep_frames(connection, body.frames, error) : GPUPRIM_OK;
}
