/* Requests about published buffers. */
#include "server/check/check.h"
#include "server/objects/buffer.h"
#include "server/queue/export.h"
#include "server/queue/host_buffer.h"

#include <inttypes.h>
#include <sys/stat.h>

struct publication {
  struct entry entry;
  bool replace;
};

/* It reads the buffer, so that has been made and zeroed before any other client can reach it. */
static bool start_publish(struct request *request) {
  const struct publication *publication = request->block;
  struct names *names = &request->stream->session->queue->store->names;
  struct error error;
  return (keeper_is_open(&names->keeper) ? buffer_make_exportable(request) : buffers_prepare(request)) &&
         (!names_add(names, &publication->entry, publication->replace, &error) || request_fail(request, &error));
}

static gpuprim_status check_access(const struct session *session, const struct publish_body *body, struct entry *entry,
                                   struct error *error) {
  if (entry->key.owner != session->user->id)
    return FAIL(error, GPUPRIM_FORBIDDEN, "user %u cannot publish as user %u", session->user->id, entry->key.owner);
  if (body->mode & ~0666U)
    return FAIL(error, GPUPRIM_INVALID, "the mode %#o has bits other than those for reading and writing, 0666",
                body->mode);
  entry->mode = body->mode ? body->mode : 0600;
  entry->group = session->peer.groups[0];
  if (!body->group.kind)
    return GPUPRIM_OK;
  if (body->group.kind != GPUPRIM_UNSIGNED || body->group.as.u > UINT32_MAX)
    return FAIL(error, GPUPRIM_INVALID, "the group must be an id");
  entry->group = (uint32_t)body->group.as.u;
  if (session->user->id && !peer_is_in(&session->peer, entry->group))
    return FAIL(error, GPUPRIM_FORBIDDEN, "user %u is not in the group %u", session->user->id, entry->group);
  return GPUPRIM_OK;
}

gpuprim_status check_publish(struct request *request, const struct message *message, struct error *error) {
  static const struct request_type publishes = {.start = start_publish, .comes_last = true};
  const struct publish_body *body = &message->body.publish;
  struct session *session = request->stream->session;
  wire_view view = {body->buffer, body->type, .count = 1};
  for (size_t i = 0; i < body->shape.count; i++)
    if (__builtin_mul_overflow(view.count, body->shape.items[i], &view.count))
      return FAIL(error, GPUPRIM_OUT_OF_RANGE, "the shape's product overflows");
  TRY(check_view(request, &view, false, "the shape", &request->operation.in, error));
  if (session->objects[body->buffer].attached)
    return FAIL(error, GPUPRIM_FORBIDDEN, "only the connection that made a buffer may publish it");
  TRY(check_block(request, sizeof(struct publication), error));
  struct publication *publication = request->block;
  *publication = (struct publication){
      {.user = session->user, .buffer = request->uses->buffer, .type = body->type, .shape = body->shape},
      body->replace};
  publication->entry.identity = body->identity;
  TRY(names_parse(&session->peer, body->name, &publication->entry.key, error));
  request->type = &publishes;
  TRY(check_access(session, body, &publication->entry, error));
  request->shared = request->uses->buffer->shared = true;
  return GPUPRIM_OK;
}

static gpuprim_status unpublish(struct session *session, const struct entry_key *key, struct error *error) {
  struct entry *entry;
  TRY(names_find(&session->queue->store->names, &session->peer, key, &entry, error));
  if (session->user->id && session->user->id != key->owner)
    return FAIL(error, GPUPRIM_FORBIDDEN, "only its owner may remove \"%u/%s\"", key->owner, key->name);
  names_remove(&session->queue->store->names, entry);
  return GPUPRIM_OK;
}

static bool start_unpublish(struct request *request) {
  struct error error;
  return !unpublish(request->stream->session, request->block, &error) || request_fail(request, &error);
}

gpuprim_status check_unpublish(struct request *request, const struct message *message, struct error *error) {
  static const struct request_type removes = {.start = start_unpublish, .comes_last = true};
  TRY(check_block(request, sizeof(struct entry_key), error));
  request->type = &removes;
  request->shared = true;
  return names_parse(&request->stream->session->peer, message->body.unpublish.name, request->block, error);
}

struct attachment {
  struct entry entry; /* a copy, since it may be removed before the reply */
  bool writable;
};

static bool start_attach(struct request *request) {
  const struct attachment *attachment = request->block;
  const struct buffer *buffer = attachment->entry.buffer;
  return !buffer->on_host || host_buffer_open(request, buffer->host, attachment->writable);
}

static void send_attached(struct request *request) {
  const struct entry *entry = &((struct attachment *)request->block)->entry;
  const bool on_host = entry->buffer->on_host;
  const struct attached_body body = {.entry = names_describe(entry),
                                     .mapping_bytes = on_host ? entry->buffer->host->size_bytes : 0,
                                     .identity = request->stream->session->version >= 2 ? entry->identity : 0};
  session_reply(request, MESSAGE_ATTACHED, &body, on_host ? request->descriptor : -1);
}

/* The name is looked up now, so that the requests that follow can be checked against its buffer. */
gpuprim_status check_attach(struct request *request, const struct message *message, struct error *error) {
  static const struct request_type attaches = {start_attach, send_attached, .comes_last = true};
  const struct attach_body *body = &message->body.attach;
  struct session *session = request->stream->session;
  struct entry_key key;
  struct entry *entry;
  TRY(names_parse(&session->peer, body->name, &key, error));
  TRY(names_find(&session->queue->store->names, &session->peer, &key, &entry, error));
  if (!names_allow(&session->peer, entry, body->writable ? S_IROTH | S_IWOTH : S_IROTH))
    return FAIL(error, GPUPRIM_FORBIDDEN, "\"%u/%s\" has the mode %04o, so user %u may not %s it", key.owner, key.name,
                entry->mode, session->user->id, names_allow(&session->peer, entry, S_IROTH) ? "write" : "read");
  if (entry_is_damaged(entry))
    return FAIL(error, GPUPRIM_DEPENDENCY,
                "\"%u/%s\" is damaged: it was being written when the last daemon ended, or this one could not take it "
                "over, as its log says. Publish it again, or remove it",
                key.owner, key.name);
  struct buffer *buffer = entry->buffer;
  TRY(check_block(request, sizeof(struct attachment), error));
  *(struct attachment *)request->block = (struct attachment){*entry, body->writable};
  request_weigh(request, buffer->on_host ? DESCRIPTOR_QUEUE_BYTES : 0);
  request->uses[request->use_count++] = (struct use){.buffer = buffer};
  request->type = &attaches;
  session->objects[body->id] = (struct object){OBJECT_BUFFER, true, !body->writable,
                                               !names_allow(&session->peer, entry, S_IWOTH), .buffer = buffer};
  session->host_buffers += buffer->on_host;
  buffer->references += 2;
  return GPUPRIM_OK;
}
