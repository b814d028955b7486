/* Buffers. One is a handle from the moment its request is read, gets its memory when that request's turn comes, and
 * keeps it until the last handle and the last request have let go. So memory is never reused while the device may touch
 * it. */
#ifndef GPUPRIM_SERVER_OBJECTS_BUFFER_H
#define GPUPRIM_SERVER_OBJECTS_BUFFER_H

#include "server/objects/exports.h"
#include "server/objects/host_memory.h"
#include "server/objects/record.h"

#include <stdalign.h>

enum { CACHE_LINE_BYTES = 64 };

/* What the queue's present batch (batch.h) does to a buffer. */
struct batch_marks {
  uint64_t serial; /* of the batch; the rest counts only while that is the present one */
  struct use *uses;
};

/* Once it has several uses there, these spare most requests a look at the list. Of what is read, and of what is
 * written: the latest uses, whose places rise, and all before them. A window that slides round a buffer is two such
 * runs. */
struct batch_spans {
  struct batch_bounds {
    uint64_t begin, end;
  } latest[2], earlier[2];
};

/* Many clients' buffers do not all fit the cache, so what every request needs lies in one line of it. */
struct buffer {
  alignas(CACHE_LINE_BYTES) unsigned references;
  unsigned writers;
  uint64_t size_bytes;
  unsigned readers; /* uses by queued requests that do not write */
  bool on_host, has_memory, needs_zeros, was_kept;
  struct request *maker, *first_writer; /* the queue's, until they are done */
  struct batch_marks marks;
  struct allocation allocation; /* of a device buffer */

  uint32_t id; /* for messages */
  unsigned names;
  bool shared;           /* it has been published or is about to be, or a mapping has outlived its handle */
  bool outlives_handles; /* a host buffer, for as long as any process maps it */
  bool was_published, maker_let_go;
  struct record_memory *kept; /* NULL, or its place in the keeper's record */
  uint64_t *counted_in;       /* NULL, or one of its user's published_bytes and removed_bytes */
  struct host_memory *host;
  struct export *export; /* NULL, or its exportable memory, from before it has moved there */
  struct batch_spans spans;
};
_Static_assert(offsetof(struct buffer, allocation.address) < CACHE_LINE_BYTES, "a request needs a second line");

/* With one reference, and no memory yet. NULL if memory ran out. */
struct buffer *buffer_new(uint32_t id, uint64_t size_bytes, bool on_host);
void buffer_free(struct buffer *buffer);

static inline void buffer_release(struct buffer *buffer) {
  if (!--buffer->references)
    buffer_free(buffer);
}

/* After a change of `names` or `maker_let_go`, so that `status` can say what holds its memory. */
void buffer_recount(struct buffer *buffer);

/* Frees the allocation, if it has one, for its `export`, which holds its bytes by now. */
void buffer_settle(struct buffer *buffer);

/* A device buffer round memory that an earlier daemon made exportable. See export_adopt. */
gpuprim_status buffer_adopt(struct exports *all, struct pool *pool, uint64_t size_bytes, int descriptor,
                            struct buffer **buffer, struct error *error);

static inline bool buffer_is_exportable(const struct buffer *buffer) {
  return buffer->export && buffer->export->in_use;
}

/* Borrowed. -1 unless it is an exportable device buffer. */
static inline int buffer_descriptor(const struct buffer *buffer) {
  return buffer_is_exportable(buffer) ? buffer->export->memory.descriptor : -1;
}

static inline void buffer_keep(struct buffer *buffer, struct record_memory *place) {
  buffer->kept = place;
  buffer->was_kept = true;
}

/* Round each request that writes it, from its acceptance to its end. The next daemon can then tell if one was cut off.
 */
static inline void buffer_begin_write(struct buffer *buffer) {
  if (!buffer->writers++ && buffer->was_kept && buffer->kept)
    buffer->kept->is_torn = true;
}

static inline void buffer_end_write(struct buffer *buffer) {
  if (!--buffer->writers && buffer->was_kept && buffer->kept)
    buffer->kept->is_torn = false;
}

/* Whether any request may use it as it is. */
static inline bool buffer_is_ready(const struct buffer *buffer) {
  return !buffer->maker && !buffer->first_writer && !buffer->needs_zeros && buffer->has_memory;
}

static inline void *buffer_address(const struct buffer *buffer) {
  return buffer->on_host ? buffer->host->shared.address : buffer->allocation.address;
}

#endif
