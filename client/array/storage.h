/* Buffers that hold arrays. Those that fall free are kept for the next result of their size, which then needs no
 * request to make it, but never so that the graph has more memory than it has needed at once. */
#ifndef GPUPRIM_CLIENT_ARRAY_STORAGE_H
#define GPUPRIM_CLIENT_ARRAY_STORAGE_H

#include "client/array/order.h"

#include <gpuprim/buffer.h>

struct storage {
  gpuprim_buffer *buffer;
  struct ledger *ledger;
  uint64_t size_bytes; /* 0 unless it was made here */
  size_t references;
  bool owns_handle, has_pool;
  struct link link;
};

struct storages {
  struct order *order;
  struct slab records;
  struct link *used, *spare;
  uint64_t used_bytes, peak_bytes, spare_bytes, spare_count;
};

/* With any contents, and ready to be written, after order_open. */
struct failure *storage_new(struct storages *storages, uint64_t size_bytes, const char *name, struct storage **result);

/* NULL if memory ran out. */
struct storage *storage_wrap(struct storages *storages, gpuprim_buffer *buffer, bool owns_handle);

/* It takes NULL. Its requests may not come between order_follow and order_sent. */
void storage_release(struct storages *storages, struct storage *storage);

/* Destroys the oldest spare buffers until the rest have at most so much. */
void storages_trim(struct storages *storages, uint64_t spare_bytes);

void storages_free(struct storages *storages);

#endif
