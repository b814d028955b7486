#include "server/queue/session.h"

#include "proto/page.h"
#include "proto/table.h"
#include "server/queue/queue.h"

#include <sys/mman.h>
#include <unistd.h>
#include <utlist.h>

enum { STREAM_BYTES = sizeof(struct stream) + 512 }; /* with the message of a failure */

void session_charge(struct session *session, uint64_t size_bytes) {
  session->heap_bytes += size_bytes;
  quota_overdraw(session->user, size_bytes);
}

static void on_end(void *client) {
  struct session *session = client;
  DL_DELETE(session->queue->clients, session);
  session->user->past_requests += session->requests;
  session->user->past_failures += session->failures;
  session->user->past_busy_ns += session->small.busy_ns + session->large.busy_ns;
  session->next_ended = session->queue->ended_sessions;
  session->queue->ended_sessions = session;
}

gpuprim_status session_new(struct queue *queue, struct connection *connection, struct peer peer,
                           const struct error *refusal, struct session **result, struct error *error) {
  struct user *user = peer.user;
  struct session *session = *result = malloc(sizeof *session + (refusal ? sizeof *refusal : 0));
  struct pool *pool = session ? pool_first(&queue->store->accounts, user, on_end, session) : NULL;
  if (!pool) {
    free(session);
    return FAIL(error, GPUPRIM_OUT_OF_MEMORY, "the daemon has no memory for another client");
  }
  *session = (struct session){queue,
                              connection,
                              user,
                              peer,
                              ++queue->last_session_id,
                              queue->now_ns,
                              .references = 1,
                              .page.descriptor = -1,
                              .pool = pool,
                              .small.user = user,
                              .large = {.user = user, .is_large = true}};
  if (refusal)
    session->refusal = memcpy(session + 1, refusal, sizeof *refusal);
  user_connect(user, refusal);
  quota_charge(user, QUOTA_DESCRIPTORS, CONNECTION_DESCRIPTORS);
  session_charge(session, CONNECTION_BYTES + peer.group_count * sizeof *peer.groups);
  DL_APPEND(queue->clients, session);
  queue->sessions++;
  return GPUPRIM_OK;
}

/* The daemon pays for the pages that it has touched, and a client that kept its mapping would keep them. */
static void free_page(struct session *session) {
  struct page *page = session->page.address;
  const size_t page_bytes = (size_t)getpagesize();
  const size_t begin = (offsetof(struct page, streams) / page_bytes + 1) * page_bytes;
  if (page && !session->queue->stopping)
    madvise((char *)page + begin, offsetof(struct page, goodbye) / page_bytes * page_bytes - begin, MADV_REMOVE);
  shared_memory_free(&session->page);
}

void sessions_free_ended(struct queue *queue) {
  for (struct session *session; (session = queue->ended_sessions); queue->sessions--) {
    queue->ended_sessions = session->next_ended;
    shares_forget(&queue->shares, &session->small, &session->large);
    for (size_t id = 0; id < session->stream_capacity; id++) {
      quota_refund(session->user, QUOTA_OBJECTS, session->streams[id] != NULL);
      free(session->streams[id] ? session->streams[id]->loss.message : NULL);
      free(session->streams[id]);
    }
    quota_refund(session->user, QUOTA_DESCRIPTORS, CONNECTION_DESCRIPTORS);
    quota_refund(session->user, QUOTA_HEAP_BYTES, session->heap_bytes);
    free(session->peer.groups);
    free(session->streams);
    free(session->objects);
    pool_release(session->pool);
    free_page(session);
    free(session);
  }
}

/* Even a stream that is refused takes memory, so there has to be an end. */
gpuprim_status session_add_stream(struct session *session, uint32_t id, struct error *error) {
  if (id >= LIMIT_STREAMS)
    return FAIL(error, GPUPRIM_PROTOCOL_ERROR, "there is no stream %u: they run from 0 to %d", id, LIMIT_STREAMS - 1);
  if (id && session->user->objects >= 2 * session->user->all->quotas.each[QUOTA_OBJECTS] + LIMIT_STREAMS)
    return quota_check_objects(session->user, error);
  if (id)
    TRY(quota_check_overdraft(session->user, error));
  const size_t capacity = session->stream_capacity;
  struct stream **streams = table_reach(session->streams, &session->stream_capacity, id, sizeof(void *));
  if (!streams)
    return FAIL(error, GPUPRIM_OUT_OF_MEMORY, "the daemon has no memory for another stream");
  session->streams = streams;
  /* The table has twice the places that are needed, and the page is touched up to the last that is. */
  session_charge(session, (session->stream_capacity - capacity) * (sizeof(void *) + sizeof(struct page_stream) / 2));
  if (!(streams[id] = malloc(sizeof **streams)))
    return FAIL(error, GPUPRIM_OUT_OF_MEMORY, "the daemon has no memory for another stream");
  *streams[id] = (struct stream){.session = session, .id = id, .kept = UINT64_MAX};
  session_charge(session, STREAM_BYTES);
  quota_charge(session->user, QUOTA_OBJECTS, 1);
  return GPUPRIM_OK;
}
