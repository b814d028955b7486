/* Requests for the descriptors by which a client maps a device buffer. They come last so that, once they have one, no
 * earlier failure can keep them from handing it on. */
#include "server/queue/export.h"
#include "server/check/check.h"
#include "server/objects/buffer.h"

static bool start_opening(struct request *request, bool of_lease) {
  if (!buffer_make_exportable(request))
    return false;
  const struct export *export = request->uses->buffer->export;
  const bool *writable = request->block;
  struct error error;
  return !(quota_check(request->stream->session->user, QUOTA_DESCRIPTORS, 1, &error) ||
           (of_lease ? export_open_lease(export, &request->descriptor, &error)
                     : export_open(export, *writable, &request->descriptor, &error))) ||
         request_fail(request, &error);
}

static bool start_lease(struct request *request) { return start_opening(request, true); }
static bool start_export(struct request *request) { return start_opening(request, false); }

static void send_lease(struct request *request) {
  const struct mapping_body body = {.size_bytes = request->uses->buffer->export->lease.size_bytes};
  session_reply(request, MESSAGE_MAPPING, &body, request->descriptor);
}

static void send_exported(struct request *request) {
  const struct exported_body body = {.size_bytes = request->uses->buffer->export->size_bytes,
                                     .writable = *(bool *)request->block};
  session_reply(request, MESSAGE_EXPORTED, &body, request->descriptor);
}

/* Whoever has a GPU's descriptor can map it for writing, whatever the daemon says. */
static gpuprim_status check_opening(struct request *request, uint32_t id, const struct request_type *type,
                                    struct error *error) {
  const struct session *session = request->stream->session;
  struct object object;
  TRY(session_find(session, id, OBJECT_BUFFER, &object, error));
  if (object.buffer->on_host || !object.buffer->size_bytes)
    return FAIL(error, GPUPRIM_INVALID, "buffer %u has no device memory to map: it is %s", id,
                object.buffer->on_host ? "a host buffer" : "empty");
  if (object.is_readers)
    return FAIL(error, GPUPRIM_FORBIDDEN, "user %u may not write buffer %u, and so may not map it: map a copy",
                session->user->id, id);
  TRY(check_block(request, sizeof(bool), error));
  *(bool *)request->block = !object.read_only;
  request_weigh(request, DESCRIPTOR_QUEUE_BYTES);
  request->uses[request->use_count++] = (struct use){.buffer = object.buffer};
  object.buffer->references++;
  request->type = type;
  return GPUPRIM_OK;
}

gpuprim_status check_lease(struct request *request, const struct message *message, struct error *error) {
  static const struct request_type leases = {start_lease, send_lease, .comes_last = true};
  return check_opening(request, message->body.lease.buffer, &leases, error);
}

gpuprim_status check_export(struct request *request, const struct message *message, struct error *error) {
  static const struct request_type exports = {start_export, send_exported, .comes_last = true};
  return check_opening(request, message->body.export.buffer, &exports, error);
}
