#include "server/net/greeting.h"

#include "proto/page.h"

#include <string.h>

enum { NOTICE_VERSION = 2 };

/* Adds the feature to the welcome if the client asked for it. */
static bool grant(const struct hello_body *hello, const char *feature, struct welcome_body *welcome) {
  const bool asked = has_feature(&hello->features, feature);
  if (asked)
    welcome->features.items[welcome->features.count++] = text_of(feature);
  return asked;
}

/* The ring outlives the connection, as the session does. */
static void use_ring(struct connection *connection, struct page *page, bool replays) {
  connection->inlet.ring = &page->ring;
  connection->inlet.bell = replays ? &page->bell : NULL;
  connection->inlet.taken = 0;
  connection->inlet.end = connection->all->draining || connection->leaving ? 0 : UINT64_MAX;
}

gpuprim_status greet(struct connection *connection, const struct message *message, struct error *error) {
  struct session *session = connection->session;
  const struct queue *queue = session->queue;
  const struct device *device = &queue->backend->device;
  const struct hello_body *hello = &message->body.hello;
  if (message->header.kind != MESSAGE_HELLO)
    return FAIL(error, GPUPRIM_PROTOCOL_ERROR, "the first message must be \"hello\", not \"%s\"",
                message_name(message->header.kind));
  if (!hello->version)
    return FAIL(error, GPUPRIM_UNSUPPORTED, "there is no version 0: this daemon speaks 1 to %d", PROTOCOL_VERSION);
  if (session->refusal && !has_feature(&hello->features, FEATURE_MONITOR))
    return (*error = *session->refusal).status;
  const struct reception *reception = &connection->all->reception;
  const char *notice = "";
  if (reception->receive)
    TRY(reception->receive(reception->context, hello, &notice, error));
  session->version = hello->version < PROTOCOL_VERSION ? hello->version : PROTOCOL_VERSION;
  snprintf(session->name, sizeof session->name, "%.*s", (int)hello->name.size,
           hello->name.data ? hello->name.data : "");
  make_printable(session->name, false);
  struct welcome_body welcome = {
      .version = session->version,
      .daemon_version = text_of(GPUPRIM_VERSION),
      .backend = text_of(queue->backend->table->name),
      .name = text_of(device->name),
      .memory_bytes = queue->store->users.quotas.total[QUOTA_DEVICE_BYTES],
      .host_memory_bytes = queue->store->users.quotas.total[QUOTA_HOST_BYTES],
      .multiprocessors = device->multiprocessors,
      .warp_sizes.count = device->warp_size_count,
      .preferred_warp_size = device->preferred_warp_size,
      .max_streams = LIMIT_STREAMS,
      .max_objects = LIMIT_OBJECTS,
      .max_source_bytes = LIMIT_SOURCE_BYTES,
      .max_inline_bytes = LIMIT_INLINE_BYTES,
      .max_kernel_time_ms = queue->options.kernel_time_limit_ms,
  };
  if (*notice && session->version >= NOTICE_VERSION)
    welcome.notice = text_of(notice);
  if (session->version >= 2 && memcmp(device->uuid, (uint8_t[sizeof device->uuid]){0}, sizeof device->uuid) != 0)
    welcome.uuid = (wire_binary){(const char *)device->uuid, sizeof device->uuid};
  welcome.under_mps = device->under_mps && session->version >= NOTICE_VERSION;
  memcpy(welcome.warp_sizes.items, device->warp_sizes, sizeof device->warp_sizes);
  grant(hello, FEATURE_MONITOR, &welcome);
  shared_memory_close(&session->page); /* the spare descriptor */
  if (grant(hello, FEATURE_PAGE, &welcome)) {
    TRY(shared_memory_create("gpuprim-page", sizeof(struct page), false, &session->page, error));
    if (grant(hello, FEATURE_RING, &welcome))
      use_ring(connection, session->page.address, session->version >= 2 && grant(hello, FEATURE_REPLAY, &welcome));
    session->departure.promised = grant(hello, FEATURE_GOODBYE, &welcome);
  }
  connection_send(connection, &(struct header){.kind = MESSAGE_WELCOME}, &welcome, session->page.descriptor);
  session->page.descriptor = -1;
  return GPUPRIM_OK;
}
