/* Memory that a client will map too. The daemon makes all of it, and seals its size, so that no client can make the
 * daemon's own mapping fault. Any thread may call these. */
#ifndef GPUPRIM_SERVER_SYSTEM_SHARED_MEMORY_H
#define GPUPRIM_SERVER_SYSTEM_SHARED_MEMORY_H

#include "proto/error.h"

#include <stdbool.h>

struct shared_memory {
  void *address; /* or NULL */
  uint64_t size_bytes;
  int descriptor; /* or -1 once it is closed or has been handed on */
};

/* `reserve` takes all the pages now, so that a shortage is an error here. After a failure it still needs freeing. */
gpuprim_status shared_memory_create(const char *name, uint64_t size_bytes, bool reserve, struct shared_memory *memory,
                                    struct error *error);

/* Maps all of what an earlier daemon created, and takes over the descriptor. After a failure it still needs freeing. */
gpuprim_status shared_memory_adopt(int descriptor, uint64_t least_bytes, struct shared_memory *memory,
                                   struct error *error);

/* Another descriptor of it. The file's mode keeps other users from reopening one that is read-only for writing. */
gpuprim_status shared_memory_open(const struct shared_memory *memory, bool writable, int *descriptor,
                                  struct error *error);

/* Whether any process still has one of those descriptors, or a mapping that it made of one. */
bool shared_memory_is_held(const struct shared_memory *memory);

void shared_memory_close(struct shared_memory *memory);
void shared_memory_free(struct shared_memory *memory);

#endif
