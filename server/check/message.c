/* What every message goes through, and the table that leads to its own checker. */
#include "server/check/burst.h"
#include "server/check/check.h"
#include "server/queue/departure.h"

#define CHECKER_ROW(NAME, name, version) [MESSAGE_##NAME] = check_##name,
static checker *const checkers[MESSAGE_KINDS] = {REQUESTS(CHECKER_ROW)};

static gpuprim_status claim_id(struct session *session, const struct message *message, struct error *error) {
  struct object *object;
  switch (message->header.kind) {
  case MESSAGE_CREATE_BUFFER:
    return session_claim(session, message->body.create_buffer.id, OBJECT_BUFFER, &object, error);
  case MESSAGE_ATTACH:
    return session_claim(session, message->body.attach.id, OBJECT_BUFFER, &object, error);
  case MESSAGE_CREATE_POOL:
    return session_claim(session, message->body.create_pool.id, OBJECT_POOL, &object, error);
  case MESSAGE_CREATE_KERNEL:
    return session_claim(session, message->body.create_kernel.id, OBJECT_KERNEL, &object, error);
  case MESSAGE_CREATE_FUNCTION:
    return session_claim(session, message->body.create_function.id, OBJECT_FUNCTION, &object, error);
  default:
    return GPUPRIM_OK;
  }
}

/* Those that show a user what it holds, and let it remove a name. */
static bool suits_seat(enum message_kind kind) {
  return kind == MESSAGE_UNPUBLISH || kind == MESSAGE_GET_USAGE || kind == MESSAGE_GET_CLIENTS ||
         kind == MESSAGE_GET_LIMITS || kind == MESSAGE_GET_METRICS || kind == MESSAGE_GET_ENTRIES;
}

/* A connection's first stream is never refused, so that a user at the limit can still remove a name. */
static gpuprim_status admit(struct stream *stream, enum message_kind kind, struct error *error) {
  if (stream->admitted || kind == MESSAGE_WAIT || kind == MESSAGE_DESTROY)
    return GPUPRIM_OK;
  const struct error *refusal = stream->session->refusal;
  if (refusal)
    return suits_seat(kind) ? GPUPRIM_OK : FAIL(error, refusal->status, "%s", refusal->message);
  if (stream->id)
    TRY(quota_check_objects(stream->session->user, error));
  stream->admitted = true;
  return GPUPRIM_OK;
}

static gpuprim_status check(struct request *request, const struct message *message, struct error *error) {
  struct session *session = request->stream->session;
  struct object pool = {.pool = session->pool};
  TRY(claim_id(session, message, error));
  TRY(admit(request->stream, message->header.kind, error));
  if (message->header.pool)
    TRY(session_find(session, message->header.pool, OBJECT_POOL, &pool, error));
  request->pool = pool_retain(pool.pool);
  request->operation.determinism = message->header.determinism ? message->header.determinism : GPUPRIM_GPU_TO_GPU;
  return checkers[message->header.kind](request, message, error);
}

gpuprim_status check_message(struct session *session, const struct message *message, const struct error *wrong,
                             struct error *error) {
  struct stream *stream;
  TRY(session_stream(session, message->header.stream, &stream, error));
  if (!wrong && burst_is_due(stream) && burst_takes(stream, message))
    return GPUPRIM_OK;
  struct request *request = request_new(stream);
  TRY(check_memory(request, error));
  struct error refusal;
  if (wrong) {
    claim_id(session, message, &refusal);
    request_fail(request, wrong);
  } else if (check(request, message, &refusal)) {
    request_fail(request, &refusal);
    departure_note_refusal(request, message);
  }
  burst_note(request, message);
  request_accept(request, message->header.kind);
  if (message->header.kind == MESSAGE_WRITE && !wrong)
    session_note_piece(session, message->body.write.out.buffer, message->body.write.more);
  else if (message->header.kind == MESSAGE_COPY && !wrong)
    session_note_piece(session, message->body.copy.out.buffer, message->body.copy.more);
  return GPUPRIM_OK;
}

struct request *check_repeatable(struct session *session, const struct message *message) {
  if (message->header.kind == MESSAGE_COPY && message->body.copy.more)
    return NULL;
  struct request *request = request_new(session->streams[message->header.stream]);
  struct error ignored;
  if (!request || !check(request, message, &ignored))
    return request;
  request_free(request);
  return NULL;
}

/* With its feature, a "replay" never comes this far. */
gpuprim_status check_replay(struct request *request, const struct message *message, struct error *error) {
  (void)request, (void)message;
  return FAIL(error, GPUPRIM_UNSUPPORTED, "\"replay\" needs the feature of that name");
}
