#include "server/queue/export.h"

#include "server/objects/buffer.h"
#include "server/queue/cycles.h"
#include "server/queue/prepare.h"
#include "server/queue/queue.h"
#include "server/queue/session.h"

static bool begin(struct request *request, struct buffer *buffer, struct pool *pool) {
  struct stream *stream = request->stream;
  struct queue *queue = stream->session->queue;
  struct exports *exports = &queue->store->exports;
  struct error error;
  if (!holder_admits_job(request->pool->holder))
    return stream_park(stream, &queue->job_waiters);
  if (!export_new(exports, pool, request->pool->holder, buffer->size_bytes, &buffer->export, &error))
    return true;
  if (stream->oldest != request)
    return stream_park(stream, &stream->waiters);
  return exports_make_room(exports, pool->holder->user) ? stream_park(stream, &queue->job_waiters)
                                                        : request_fail(request, &error);
}

/* A step of a start: the buffer has its `export`, which is made. */
static bool get_memory(struct request *request, struct buffer *buffer, struct pool *pool) {
  if (!buffer->export && !begin(request, buffer, pool))
    return false;
  struct export *export = buffer->export;
  if (export->is_coming) // NOLINT(clang-analyzer-core.NullDereference): `begin` is true only once it has set `export`
    return stream_park(request->stream, &request->stream->session->queue->job_waiters);
  if (export->is_made)
    return true;
  request_fail(request, &export->job.error);
  export_release(export);
  buffer->export = NULL;
  return false;
}

bool buffer_start_exportable(struct request *maker) {
  struct buffer *buffer = maker->uses->buffer;
  if (!buffer->size_bytes)
    return buffer_start_on_device(maker);
  if (!get_memory(maker, buffer, maker->pool))
    return false;
  buffer_settle(buffer);
  return true;
}

/* Rounding up must cost it little, and must not be why it is refused. */
static bool could_not_move(const struct request *maker) {
  enum { LEAST_GRANULES = 16 };
  const struct store *store = maker->stream->session->queue->store;
  const uint64_t size_bytes = maker->uses->buffer->size_bytes;
  const uint64_t granule_bytes = store->exports.backend->device.granule_bytes;
  if (!keeper_is_open(&store->names.keeper) || size_bytes < LEAST_GRANULES * granule_bytes)
    return false;
  const uint64_t rounded_bytes = (size_bytes + granule_bytes - 1) / granule_bytes * granule_bytes;
  struct error error;
  return !account_check(maker->pool, rounded_bytes, &error) && account_check(maker->pool, 2 * rounded_bytes, &error);
}

bool buffer_start_publishable(struct request *maker) {
  return maker->uses->buffer->export || could_not_move(maker) ? buffer_start_exportable(maker)
                                                              : buffer_start_on_device(maker);
}

static bool uses(const struct request *request, const struct buffer *buffer) {
  for (const struct use *use = request->uses; use < request->uses + request->use_count; use++)
    if (use->buffer == buffer)
      return true;
  return false;
}

/* A request that is queued for a lane has the old address already. Woken, it starts again, and waits for the move. */
static bool is_left_alone_by(const struct session *session, struct request *move) {
  const struct buffer *buffer = move->uses->buffer;
  struct stream *busy = NULL;
  for (size_t id = 0; id < session->stream_capacity; id++) {
    struct stream *stream = session->streams[id];
    if (!stream || stream == move->stream)
      continue;
    if ((stream->list == &session->small.queue || stream->list == &session->large.queue) &&
        uses(stream->unstarted, buffer))
      stream_wake(stream);
    for (const struct request *request = stream->oldest; request != stream->unstarted; request = request->next)
      if (request->launched && !request->finished && uses(request, buffer))
        busy = stream;
  }
  for (unsigned i = 0; session->cycle && i < session->cycle->length; i++)
    if (uses(session->cycle->requests[i], buffer)) {
      cycle_recall(session->cycle);
      busy = session->cycle->stream;
    }
  if (busy && !move->stream->list)
    stream_park(move->stream, &busy->waiters);
  return !busy;
}

static bool start_move(struct request *move) {
  const struct session *own = move->stream->session;
  if (!move->uses->buffer->was_published)
    return is_left_alone_by(own, move);
  bool alone = true;
  for (const struct session *session = own->queue->clients; session; session = session->next)
    alone &= is_left_alone_by(session, move);
  return alone;
}

static void finish_move(struct request *move) { buffer_settle(move->uses->buffer); }

static bool move_first(struct request *request, struct buffer *buffer) {
  static const struct request_type moves = {start_move, finish_move, .runs = true};
  struct request *move = request_new(request->stream);
  if (!move)
    return request_fail_for_memory(request);
  move->pool = pool_retain(request->pool);
  buffer->references++;
  buffer->maker = move;
  request->stream->session->queue->moves++;
  move->uses[move->use_count++] = (struct use){.buffer = buffer, .end = buffer->size_bytes};
  move->operation = (struct operation){.kind = OPERATION_COPY,
                                       .determinism = GPUPRIM_GPU_TO_GPU,
                                       .in = {buffer->allocation.address, buffer->size_bytes, .type = GPUPRIM_U8},
                                       .out = {buffer->export->memory.address, buffer->size_bytes, .type = GPUPRIM_U8}};
  struct error error;
  if (request_plan(move, &error))
    request_fail(move, &error);
  move->type = &moves;
  stream_imply(request->stream, move);
  stream_wake(request->stream); /* so that the move wakes no stream while the scheduler walks their queues */
  return false;
}

bool buffer_make_exportable(struct request *request) {
  struct buffer *buffer = request->uses->buffer;
  if (!buffers_prepare(request))
    return false;
  if (buffer->on_host || !buffer->size_bytes || buffer_is_exportable(buffer))
    return true;
  return get_memory(request, buffer, buffer->allocation.pool) && move_first(request, buffer);
}
