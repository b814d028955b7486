/* Buffers that hold arrays. Those that fall free are kept for the next result of their size, which then needs no
 * request to make it. A new buffer displaces them, so that the graph has no more memory than it has needed at once.
 * Only when displaced sizes come back, as in a loop, may it have up to twice that.
 *
 * A refusal on a stream would take all the work behind it. So a new buffer is asked for on a stream that has no work,
 * where the answer comes at once, and is used only after that. */
#ifndef GPUPRIM_CLIENT_ARRAY_STORAGE_H
#define GPUPRIM_CLIENT_ARRAY_STORAGE_H

#include "client/array/order.h"

#include <gpuprim/buffer.h>

struct storage {
  gpuprim_buffer *buffer;
  struct ledger *ledger;
  uint64_t size_bytes; /* 0 unless it was made here */
  size_t references;
  bool owns_handle, has_pool, is_mappable;
  uint8_t rests; /* that it has been kept through, since it fell free */
  struct link link;
};

enum { REMEMBERED_SIZES = 8 };

/* The latest that were added. */
struct sizes {
  uint64_t bytes[REMEMBERED_SIZES], count;
};

struct storages {
  struct order *order;
  struct sizes given_up, displaced; /* by storages_rest, and by new buffers */
  uint64_t regretted_bytes;         /* of displaced buffers that had to be made again; at most the peak */
  struct slab records;
  struct link *used, *spare;
  uint64_t used_bytes, peak_bytes, spare_bytes, spare_count;
  uint64_t leaving_bytes;         /* destroyed since the last order_pace; queued work may still hold them */
  gpuprim_stream *stream;         /* for new buffers and questions; NULL until the first */
  uint64_t taken_bytes, asked_ns; /* of the device, what could not be had at that time, and what has been taken since */
  uint64_t mapped_next_bytes;     /* 0, or the size of a result that is being stored in order to be mapped */
  uint64_t scratch_bytes;         /* the most that a queued request may take */
};

/* With any contents, and ready to be written, after order_open. It may learn of failures of earlier work, so it
 * comes before order_follow. */
struct failure *storage_new(struct storages *storages, uint64_t size_bytes, const char *name, struct storage **result);

/* Whether a request will find its scratch memory, which is at most `size_bytes` and a fixed part. New buffers then
 * leave room for it. Otherwise all spares are given up, and nothing may be sent behind the request until it is done. It
 * comes between two runs of requests. With `looks_around` it allows for what other processes have taken lately. */
bool storages_keep_room(struct storages *storages, uint64_t size_bytes, bool looks_around);

/* NULL if memory ran out. */
struct storage *storage_wrap(struct storages *storages, gpuprim_buffer *buffer, bool owns_handle);

/* It takes NULL. Its requests may not come between order_follow and order_sent. */
void storage_release(struct storages *storages, struct storage *storage);

/* Destroys the oldest spare buffers until the rest have at most so much. */
void storages_trim(struct storages *storages, uint64_t spare_bytes);

/* At a wait, after which the program may be idle for long. Few spares stay, but for those of a size that an earlier
 * wait gave up in vain: the program is then in a loop, and they stay until it has passed them over. */
void storages_rest(struct storages *storages);

void storages_free(struct storages *storages);

#endif
