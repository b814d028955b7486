#include "server/queue/reply.h"

#include "proto/page.h"
#include "server/queue/queue.h"

#include <unistd.h>

void session_order_events(struct request *request) {
  const struct session *session = request->stream->session;
  struct page *page = session->page.address;
  if (page && session->connection)
    atomic_store_explicit(&page->streams[request->stream->id].events, session->events, memory_order_relaxed);
}

void session_reply(struct request *request, enum message_kind kind, const void *body, int descriptor) {
  struct connection *connection = request->stream->session->connection;
  const struct header header = {.kind = kind, .stream = request->stream->id, .sequence = request->sequence};
  if (connection) {
    request->stream->session->queue->connection.send(connection, &header, body, descriptor);
    session_order_events(request);
  } else if (descriptor >= 0) {
    close(descriptor);
  }
}

void session_publish(struct stream *stream) {
  struct session *session = stream->session;
  if (!session->connection)
    return;
  session->queue->connection.notice_room(session->connection);
  struct page *page = session->page.address;
  if (!page)
    return;
  atomic_store_explicit(&page->streams[stream->id].done, stream->done, memory_order_release);
  session_wake_sleepers(stream);
}

void session_wake_sleepers(struct stream *stream) {
  struct session *session = stream->session;
  if (stream->unannounced)
    return;
  stream->unannounced = true;
  stream->next_unannounced = session->queue->unannounced;
  session->queue->unannounced = stream;
}

/* Each store takes a cache line from a client that spins on it. With one fence for all, those waits overlap. */
void sessions_announce(struct queue *queue) {
  struct stream *stream = queue->unannounced;
  if (!stream)
    return;
  queue->unannounced = NULL;
  fence_fully();
  for (; stream; stream = stream->next_unannounced) {
    stream->unannounced = false;
    struct page_stream *slot = &((struct page *)stream->session->page.address)->streams[stream->id];
    const uint64_t wanted = slot->wanted;
    if (wanted && wanted <= stream->done && stream->session->connection) {
      slot->wanted = 0;
      queue->connection.send(stream->session->connection,
                             &(struct header){MESSAGE_WAKE, stream->id, .sequence = stream->done}, NULL, -1);
    }
  }
}
