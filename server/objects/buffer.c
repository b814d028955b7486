#include "server/objects/buffer.h"

#include "server/objects/user.h"

#include <stdlib.h>
#include <unistd.h>

struct buffer *buffer_new(uint32_t id, uint64_t size_bytes, bool on_host) {
  struct buffer *buffer = aligned_alloc(alignof(struct buffer), sizeof *buffer);
  if (buffer)
    *buffer = (struct buffer){.references = 1, .id = id, .size_bytes = size_bytes, .on_host = on_host};
  return buffer;
}

void buffer_recount(struct buffer *buffer) {
  const struct pool *pool = buffer->host ? buffer->host->pool : buffer->allocation.pool;
  if (!pool || !(buffer->was_published |= buffer->names > 0))
    return;
  struct holder *holder = pool->holder;
  const uint64_t size_bytes = buffer->host ? buffer->host->size_bytes : buffer->allocation.size_bytes;
  if (buffer->counted_in) {
    *buffer->counted_in -= size_bytes;
    holder->named_bytes[buffer->on_host] -= size_bytes;
  }
  buffer->counted_in = buffer->names                                ? &holder->user->published_bytes[buffer->on_host]
                       : buffer->maker_let_go && buffer->references ? &holder->user->removed_bytes[buffer->on_host]
                                                                    : NULL;
  if (buffer->counted_in) {
    *buffer->counted_in += size_bytes;
    holder->named_bytes[buffer->on_host] += size_bytes;
  }
}

void buffer_settle(struct buffer *buffer) {
  struct export *export = buffer->export;
  if (buffer->counted_in) {
    const uint64_t more_bytes = export->size_bytes - buffer->allocation.size_bytes;
    *buffer->counted_in += more_bytes;
    export->pool->holder->named_bytes[false] += more_bytes;
  }
  account_release(&buffer->allocation);
  buffer->allocation = (struct allocation){export->memory.address, export->size_bytes, export->pool};
  buffer->has_memory = export->in_use = true;
}

gpuprim_status buffer_adopt(struct exports *all, struct pool *pool, uint64_t size_bytes, int descriptor,
                            struct buffer **buffer, struct error *error) {
  struct buffer *made = buffer_new(0, size_bytes, false);
  if (!made) {
    close(descriptor);
    return FAIL(error, GPUPRIM_OUT_OF_MEMORY, "the daemon has no memory for a buffer");
  }
  if (export_adopt(all, pool, size_bytes, descriptor, &made->export, error)) {
    buffer_release(made);
    return error->status;
  }
  buffer_settle(*buffer = made);
  return GPUPRIM_OK;
}

void buffer_free(struct buffer *buffer) {
  if (buffer->counted_in)
    buffer_recount(buffer);
  if (!buffer_is_exportable(buffer))
    account_release(&buffer->allocation);
  if (buffer->export)
    export_release(buffer->export);
  if (buffer->host)
    host_memory_release(buffer->host, buffer->outlives_handles);
  free(buffer);
}
