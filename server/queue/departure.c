#include "server/queue/departure.h"

#include "proto/page.h"
#include "proto/schema.h"
#include "server/objects/buffer.h"
#include "server/queue/cycles.h"
#include "server/queue/handles.h"
#include "server/queue/queue.h"
#include "server/system/log.h"

#include <inttypes.h>

enum { LOSS_MESSAGE_BYTES = 400 }; /* each of a connection's streams may keep one */

static struct page *page_of(const struct session *session) { return session->page.address; }

bool departure_is_abrupt(const struct session *session) {
  return session->departure.promised && !page_of(session)->goodbye.said;
}

static bool is_shared_id(const struct session *session, uint32_t id) {
  const struct buffer *buffer =
      id < session->object_capacity && session->objects[id].kind == OBJECT_BUFFER ? session->objects[id].buffer : NULL;
  return buffer && (buffer->shared || (buffer->on_host && session_leaves_mapping(session, id, false)));
}

static bool is_shared(const struct request *request) {
  const struct session *session = request->stream->session;
  for (const struct use *use = request->uses; use < request->uses + request->use_count; use++) {
    const struct buffer *buffer = use->buffer;
    if (use->writes &&
        (buffer->shared || (is_shared_id(session, buffer->id) && session->objects[buffer->id].buffer == buffer)))
      return true;
  }
  return request->shared;
}

void departure_note_refusal(struct request *request, const struct message *message) {
  const struct session *session = request->stream->session;
  const enum message_kind kind = message->header.kind;
  const struct schema *body = &message_schemas[kind].body;
  request->shared = kind == MESSAGE_PUBLISH || kind == MESSAGE_UNPUBLISH;
  for (const struct key *key = body->keys; kind != MESSAGE_READ && key < body->keys + body->count; key++)
    if (key->schema == &schema_view)
      request->shared |=
          is_shared_id(session, ((const wire_view *)((const char *)&message->body + key->offset))->buffer);
  const wire_arguments *args = &message->body.launch.args;
  for (size_t i = 0; kind == MESSAGE_LAUNCH && i < args->count; i++)
    request->shared |= args->items[i].view.type && is_shared_id(session, args->items[i].view.buffer);
  const wire_outputs *outputs = &message->body.evaluate.outputs;
  for (size_t i = 0; kind == MESSAGE_EVALUATE && i < outputs->count; i++)
    request->shared |= is_shared_id(session, outputs->items[i].buffer);
  const struct group_by_body *groups = &message->body.group_by;
  for (size_t i = 0; kind == MESSAGE_GROUP_BY && i < groups->keys_out.count; i++)
    request->shared |= is_shared_id(session, groups->keys_out.items[i].buffer);
  for (size_t i = 0; kind == MESSAGE_GROUP_BY && i < groups->aggregates.count; i++)
    request->shared |= is_shared_id(session, groups->aggregates.items[i].out.buffer);
}

/* A client that promised no goodbye says that it knows of a failure by the "wait" that ends it. */
static bool is_untold_loss(const struct stream *stream) {
  const struct session *session = stream->session;
  if (!stream->loss.is_shared)
    return false;
  if (session->departure.promised)
    return page_of(session)->streams[stream->id].told < stream->loss.sequence;
  return stream->failure_told && stream->failures.runs[stream->failures.count - 1].first == stream->loss.sequence;
}

void departure_note_failure(const struct request *request) {
  struct stream *stream = request->stream;
  if (is_untold_loss(stream))
    return;
  if (!stream->failure_told) {
    free(stream->loss.message);
    stream->loss = (struct loss){request->sequence, request->failure->status,
                                 .message = strndup(request->failure->message, LOSS_MESSAGE_BYTES)};
  }
  stream->loss.is_shared |= is_shared(request);
}

/* Has the stream go on up to `sequence`, and lists it among those whose needs have yet to be looked at. */
static void keep(struct stream *stream, uint64_t sequence, struct stream **unexamined) {
  if (sequence <= stream->kept || sequence <= stream->done)
    return;
  if (!stream->kept) {
    stream->session->departure.owed_streams++;
    stream->unexamined = stream->oldest;
  }
  if (!stream->to_examine) {
    stream->to_examine = true;
    stream->next_to_examine = *unexamined;
    *unexamined = stream;
  }
  stream->kept = sequence;
}

static void keep_needs(const struct request *request, struct stream **unexamined) {
  struct session *session = request->stream->session;
  if (request->type->follows) {
    const struct after_body *awaited = request->block;
    keep(session->streams[awaited->other_stream], awaited->sequence, unexamined);
  }
  for (const struct use *use = request->uses; use < request->uses + request->use_count; use++) {
    const struct request *maker = use->buffer->maker;
    if (maker && maker->stream->session == session)
      keep(maker->stream, maker->sequence, unexamined);
  }
}

/* Sets each stream's `kept`. */
static void keep_shared(struct session *session) {
  const bool abrupt = departure_is_abrupt(session);
  struct stream *unexamined = NULL;
  uint64_t dropped = 0;
  for (size_t id = 0; id < session->stream_capacity; id++) {
    struct stream *stream = session->streams[id];
    if (!stream)
      continue;
    stream->kept = 0;
    for (const struct request *request = stream->oldest; request; request = request->next)
      if (is_shared(request) && abrupt)
        dropped++;
      else if (is_shared(request))
        keep(stream, request->sequence, &unexamined);
  }
  for (struct stream *stream; (stream = unexamined);) {
    unexamined = stream->next_to_examine;
    stream->to_examine = false;
    for (const struct request *request; (request = stream->unexamined) && request->sequence <= stream->kept;) {
      stream->unexamined = request->next;
      keep_needs(request, &unexamined);
    }
  }
  if (dropped)
    log_line(LOG_WARNING,
             "\"%s\" (pid %d, user %u) was killed, or ended by _exit or exec: its unfinished writes to "
             "shared arrays are dropped",
             session->name, session->peer.pid, session->user->id);
}

void departure_begin(struct session *session, struct connection *lingering) {
  session->connection = NULL;
  session->departure.connection = lingering;
  cycles_leave(session);
  session_remove_all(session);
  keep_shared(session);
  if (session->queued_requests)
    lanes_stop_dropped(session->queue);
  for (size_t id = 0; id < session->stream_capacity; id++)
    if (session->streams[id] && session->streams[id]->unstarted)
      stream_wake(session->streams[id]);
  if (!session->departure.owed_streams)
    departure_end(session);
  session_release(session);
}

void departure_end(struct session *session) {
  struct error error = {0};
  for (size_t id = 0; id < session->stream_capacity && !error.status; id++) {
    const struct stream *stream = session->streams[id];
    if (stream && is_untold_loss(stream))
      error_set(&error, stream->loss.status, "a write to a shared array was not made: %s (ticket %u:%" PRIu64 ")",
                stream->loss.message ? stream->loss.message : gpuprim_status_text(stream->loss.status), stream->id,
                stream->loss.sequence);
  }
  if (error.status)
    log_line(LOG_WARNING, "\"%s\" (pid %d, user %u) has left, and %s", session->name, session->peer.pid,
             session->user->id, error.message);
  if (session->departure.promised) {
    struct page_goodbye *goodbye = &page_of(session)->goodbye;
    memcpy(goodbye->message, error.message, sizeof goodbye->message);
    goodbye->status = error.status;
    goodbye->answered = true;
  }
  user_disconnect(session->user, session->refusal);
  if (session->departure.connection)
    session->queue->connection.close(session->departure.connection, &error);
}
