#include "server/queue/request.h"

#include "kernels/expression/evaluation.h"
#include "kernels/group/grouping.h"
#include "kernels/lang/lang.h"
#include "kernels/primitive.h"
#include "kernels/scan.h"
#include "server/objects/buffer.h"
#include "server/queue/queue.h"
#include "server/queue/session.h"

#include <sanitizer/asan_interface.h>
#include <stdlib.h>
#include <string.h>

static const struct error no_memory = {GPUPRIM_OUT_OF_MEMORY, "the daemon has no memory for the request"};

/* Requests come and go by the hundred, which is more than malloc keeps at hand. */
static struct request *take_spare(struct spare_requests *spares) {
  if (!spares->count)
    return malloc(sizeof(struct request));
  struct request *request = spares->all[--spares->count];
  /* The next one may have left the cache. */
  const char *next = (char *)(spares->count ? spares->all[spares->count - 1] : request);
#pragma GCC unroll 16
  for (size_t offset = 0; offset < sizeof *request; offset += CACHE_LINE_BYTES)
    __builtin_prefetch(next + offset, true);
  ASAN_UNPOISON_MEMORY_REGION(request, sizeof *request);
  return request;
}

static void keep_spare(struct spare_requests *spares, struct request *request) {
  if (spares->count == LIMIT_QUEUED_REQUESTS) {
    free(request);
    return;
  }
  spares->all[spares->count++] = request;
  ASAN_POISON_MEMORY_REGION(request, sizeof *request);
}

void requests_free_spares(struct spare_requests *spares) {
  while (spares->count)
    free(take_spare(spares));
}

struct request *request_new(struct stream *stream) {
  static const struct request_type plain = {0};
  struct request *request = take_spare(&stream->session->queue->spare_requests);
  if (!request)
    return NULL;
  explicit_bzero(request, sizeof *request); /* an initialiser becomes `rep stos`, which stalls the loads that follow */
  request->type = &plain;
  request->stream = stream;
  request->timed = stream->session->is_timed;
  request->uses = request->few_uses;
  stream->session->references++;
  stream->session->queued_requests++;
  stream->session->user->queued_requests++;
  return request;
}

static void leave_buffer(struct buffer *buffer, const struct request *request) {
  if (buffer->maker == request)
    buffer->maker = NULL;
  if (buffer->first_writer == request) {
    buffer->first_writer = NULL;
    buffer->needs_zeros = !request->launched;
  }
  buffer_release(buffer);
}

/* Most small requests hold none of these. */
static void release_extras(struct request *request) {
  if (request->uses != request->few_uses)
    free(request->uses);
  if (request->scratch.pool)
    account_release(&request->scratch);
  if (request->program || request->hot.program) {
    program_release(request->program);
    hot_program_release(request->hot.program);
  }
  if (request->kernel || request->functions[0] || request->functions[1]) {
    kernel_release(request->kernel);
    kernel_release(request->functions[0]);
    kernel_release(request->functions[1]);
  }
  if (request->expression)
    expression_release(request->expression);
  if (request->failure && request->failure != &no_memory)
    free((void *)request->failure);
  if (request->block)
    free(request->block);
}

void request_free(struct request *request) {
  struct session *session = request->stream->session;
  const bool is_counted = request->is_counted;
  for (const struct use *use = request->uses, *end = use + request->use_count; use < end; use++) {
    if (is_counted && use->writes)
      buffer_end_write(use->buffer);
    else if (is_counted)
      use->buffer->readers--;
    leave_buffer(use->buffer, request);
  }
  release_extras(request);
  pool_release(request->pool);
  session->queued_requests -= 1 + request->more_tickets;
  session->queued_bytes -= request->queued_bytes;
  session->user->queued_requests -= 1 + request->more_tickets;
  session->user->queued_bytes -= request->queued_bytes;
  keep_spare(&session->queue->spare_requests, request);
  session_release(session);
}

void request_count_uses(struct request *request) {
  request->is_counted = true;
  for (const struct use *use = request->uses, *end = use + request->use_count; use < end; use++) {
    if (use->writes)
      buffer_begin_write(use->buffer);
    else
      use->buffer->readers++;
  }
}

static void count_ticket(struct session *session, enum message_kind kind) {
  session->requests++;
  session->queue->requests++;
  session->queue->metrics.requests[kind]++;
}

void request_accept(struct request *request, enum message_kind kind) {
  struct session *session = request->stream->session;
  request->accepted_ns = session->queue->now_ns;
  count_ticket(session, kind);
  if (!request->failure)
    request_count_uses(request);
  stream_push(request->stream, request);
}

void request_accept_scan(struct request *burst) {
  struct session *session = burst->stream->session;
  const struct use *end = burst->uses + burst->use_count;
  count_ticket(session, MESSAGE_SCAN);
  end[-2].buffer->readers++;
  buffer_begin_write(end[-1].buffer);
  burst->more_tickets++;
  burst->stream->accepted++;
  session->queued_requests++;
  session->user->queued_requests++;
}

void request_weigh(struct request *request, uint64_t size_bytes) {
  request->queued_bytes += size_bytes;
  request->stream->session->queued_bytes += size_bytes;
  request->stream->session->user->queued_bytes += size_bytes;
}

gpuprim_status request_reserve_uses(struct request *request, size_t count, struct error *error) {
  if (count <= sizeof request->few_uses / sizeof *request->few_uses)
    return GPUPRIM_OK;
  request->uses = calloc(count, sizeof *request->uses);
  return request->uses ? GPUPRIM_OK : FAIL(error, no_memory.status, "%s", no_memory.message);
}

static struct hot_use hot_use_of(const struct request *request) {
  const struct session *session = request->stream->session;
  return (struct hot_use){&request->plan, request->expression, session->user, session->queue->now_ns};
}

void request_land(struct request *request, const struct flight *flight) {
  const struct operation *operation = &request->operation;
  struct error error;
  if (request->hot.is_warming) {
    const struct hot_use use = hot_use_of(request);
    hot_programs_note_end(&request->stream->session->queue->store->hot_programs, &use, flight->overrun_ns,
                          flight->count == 1);
  }
  if (!operation->failure)
    return;
  if (operation->failure >= OPERATION_REFUSED)
    request->stream->session->queue->backend->table->explain_refusal((uint32_t)operation->failure, &error);
  else if (operation->kind == OPERATION_SCAN)
    scan_explain(&operation->scan, operation->failure, &error);
  else if (operation->kind == OPERATION_PRIMITIVE)
    primitive_explain(operation, &error);
  else if (operation->kind == OPERATION_GROUP)
    grouping_explain(operation, &error);
  else if (operation->kind == OPERATION_EVALUATE)
    evaluation_explain(operation->evaluation, operation->failure, &error);
  else
    lang_explain(request->kernel->code, operation->failure, operation->loop.time_limit_ms, &error);
  request_fail(request, &error);
}

bool request_fail_for_memory(struct request *request) {
  request->failure = &no_memory;
  return false;
}

bool request_fail(struct request *request, const struct error *error) {
  if (error->status == GPUPRIM_DEVICE_ERROR)
    request->stream->session->queue->fatal = *error;
  struct error *copy = malloc(sizeof *copy);
  if (!copy)
    return request_fail_for_memory(request);
  *copy = *error;
  request->failure = copy;
  return false;
}

bool request_allocate(struct request *request, uint64_t size_bytes, struct allocation *allocation, bool *zeroed) {
  struct stream *stream = request->stream;
  struct error error;
  if (!account_allocate(request->pool, size_bytes, allocation, zeroed, &error))
    return true;
  if (error.status == GPUPRIM_OUT_OF_MEMORY && stream->oldest != request)
    return stream_park(stream, &stream->waiters);
  struct queue *queue = stream->session->queue;
  if (error.status == GPUPRIM_OUT_OF_MEMORY && exports_make_room(&queue->store->exports, stream->session->user))
    return stream_park(stream, &queue->job_waiters);
  return request_fail(request, &error);
}

bool request_compile(struct request *request) {
  struct session *session = request->stream->session;
  struct kernel *const parts[] = {request->kernel, request->functions[0], request->functions[1]};
  struct error error;
  if (!request->program && programs_find(&session->queue->store->programs, session->pool->holder, &request->plan.recipe,
                                         parts, &request->program, &error))
    return request_fail(request, &error);
  if (!request->program || request->program->compiling)
    return stream_park(request->stream, &session->queue->job_waiters);
  request->operation.program = request->program->loaded;
  return !request->program->error.status || request_fail(request, &request->program->error);
}

bool request_find_hot_program(struct request *request) {
  struct queue *queue = request->stream->session->queue;
  const struct hot_use use = hot_use_of(request);
  if (!hot_programs_use(&queue->store->hot_programs, &use, &request->hot))
    return stream_park(request->stream, &queue->job_waiters);
  request->plan.gains_by_program = false; /* a request may be started again, and counts once */
  request->operation.program = request->hot.program ? request->hot.program->loaded : NULL;
  return true;
}
