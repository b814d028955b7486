#include "server/host_memory.h"

#include "server/buffer.h"
#include "server/server.h"
#include "server/session.h"
#include "server/shared_memory.h"

#include <inttypes.h>
#include <unistd.h>

/* It is also the job that will free it, so that freeing cannot fail. */
struct host_memory {
  struct job job;
  struct shared_memory shared;
  uint64_t size_bytes;
  bool pinning, pinned;
};

struct pin_job {
  struct job job;
  struct buffer *buffer;
};

static void pin(struct job *job) {
  struct host_memory *memory = ((struct pin_job *)job)->buffer->host;
  struct backend *backend = job->server->backend;
  if (!shared_memory_create("gpuprim-buffer", memory->size_bytes, true, &memory->shared, &job->error))
    backend->table->pin(backend, memory->shared.address, memory->size_bytes, &job->error);
}

static void finish_pin(struct job *job) {
  struct buffer *buffer = ((struct pin_job *)job)->buffer;
  buffer->host->pinning = false;
  buffer->host->pinned = !job->error.status;
  buffer->host->job.error = job->error;
  if (!buffer->maker)
    shared_memory_close(&buffer->host->shared);
  buffer_release(job->server, buffer);
}

static void unpin(struct job *job) {
  struct host_memory *memory = (struct host_memory *)job;
  if (memory->pinned)
    job->server->backend->table->unpin(job->server->backend, memory->shared.address, memory->size_bytes);
  shared_memory_free(&memory->shared);
}

static void finish_unpin(struct job *job) {
  const uint64_t size_bytes = ((struct host_memory *)job)->size_bytes;
  job->server->accounts.host_bytes -= size_bytes;
  job->server->accounts.leaving_host_bytes -= size_bytes;
}

void host_memory_release(struct host_memory *memory) {
  memory->job.server->accounts.leaving_host_bytes += memory->size_bytes;
  job_start(&memory->job, NULL);
}

static bool begin(struct request *maker, struct buffer *buffer) {
  struct stream *stream = maker->stream;
  struct server *server = stream->session->server;
  struct accounts *accounts = &server->accounts;
  const uint64_t page_bytes = (uint64_t)getpagesize();
  const uint64_t size_bytes =
      buffer->size_bytes ? ((buffer->size_bytes - 1) / page_bytes + 1) * page_bytes : page_bytes;
  const uint64_t room_bytes = accounts->host_limit_bytes - accounts->host_bytes;
  if (size_bytes > room_bytes + accounts->leaving_host_bytes) {
    if (stream->oldest != maker)
      return stream_park(stream, &stream->waiters);
    struct error error;
    error_set(&error, GPUPRIM_OUT_OF_MEMORY,
              "no host memory for %" PRIu64 " bytes: the daemon's limit is %" PRIu64 ", with %" PRIu64 " in use",
              size_bytes, accounts->host_limit_bytes, accounts->host_bytes - accounts->leaving_host_bytes);
    return request_fail(maker, &error);
  }
  if (size_bytes > room_bytes || !jobs_admit(stream->session, false))
    return stream_park(stream, &server->jobs.waiters);

  if (!(buffer->host = job_new(server, sizeof *buffer->host, unpin, finish_unpin)))
    return request_fail_for_memory(maker);
  buffer->host->shared.descriptor = -1;
  buffer->host->size_bytes = size_bytes;
  accounts->host_bytes += size_bytes;
  struct pin_job *job = job_new(server, sizeof *job, pin, finish_pin);
  if (!job)
    return request_fail_for_memory(maker);
  buffer->references++;
  buffer->host->pinning = true;
  job->buffer = buffer;
  job_start(&job->job, stream->session);
  return true;
}

bool host_memory_start(struct request *maker) {
  struct buffer *buffer = maker->uses->buffer;
  if (!buffer->host && !begin(maker, buffer))
    return false;
  if (buffer->host->pinning) // NOLINT(clang-analyzer-core.NullDereference): `begin` is true only once it has set `host`
    return stream_park(maker->stream, &maker->stream->session->server->jobs.waiters);
  if (!buffer->host->pinned) {
    request_fail(maker, &buffer->host->job.error);
    host_memory_release(buffer->host);
    buffer->host = NULL;
    return false;
  }
  return buffer->has_memory = true;
}

void host_memory_finish(struct request *maker) {
  struct host_memory *memory = maker->uses->buffer->host;
  session_reply(maker, MESSAGE_MAPPING, &(struct mapping_body){.size_bytes = memory->size_bytes},
                memory->shared.descriptor);
  memory->shared.descriptor = -1;
}

void *host_memory_address(const struct host_memory *memory) { return memory->shared.address; }
