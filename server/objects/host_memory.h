/* The memory of host buffers: a sealed memfd that the daemon maps and pins, and then passes to the client. Making and
 * freeing it take time, so both are jobs. */
#ifndef GPUPRIM_SERVER_OBJECTS_HOST_MEMORY_H
#define GPUPRIM_SERVER_OBJECTS_HOST_MEMORY_H

#include "server/objects/account.h"
#include "server/system/jobs.h"
#include "server/system/shared_memory.h"

#include <uv.h>

struct host_memories {
  struct backend *backend;
  struct jobs *jobs;
  struct users *users;
  bool stopping;                              /* the daemon is, so the pages are left to the clients that map them */
  uint64_t leaving_bytes;                     /* released, but not yet unpinned */
  struct host_memory *leaving, *last_leaving; /* they are unpinned one at a time, to leave workers for the rest */
  /* Memory that only mappings keep, such as a forked child's. It stays charged. Nothing tells of the last one's end, so
   * it is looked for: soon at first, then every second, and whenever room is short. */
  unsigned mapped; /* how many; their users list them */
  uv_timer_t timer;
  uint64_t period_ms;
};

/* It is also the job that will free it, so that freeing cannot fail. Until then that job's error is why it could not be
 * pinned. */
struct host_memory {
  struct job job;
  struct host_memories *all;
  struct shared_memory shared;
  struct pool *pool; /* whose holder is charged */
  struct host_memory *next_leaving, *prev, *next;
  uint64_t size_bytes;
  bool pinning, pinned, released;
  bool ties_holder; /* so that its maker stays listed while only mappings keep it */
  bool keeps_pages;
};

void host_memories_open(struct host_memories *all, struct backend *backend, struct jobs *jobs, struct users *users);

/* Waits no longer for any mapping to end. */
void host_memories_stop(struct host_memories *all);

/* Refuses unless the user has room for a buffer. `*comes` is then whether some is being freed, by jobs that will end.
 */
gpuprim_status host_memory_check_room(struct host_memories *all, struct user *user, uint64_t size_bytes, bool *comes,
                                      struct error *error);

/* Starts the job that pins it. NULL if memory ran out. */
struct host_memory *host_memory_new(struct host_memories *all, struct pool *pool, uint64_t size_bytes);

/* Pins what an earlier daemon made, and blocks meanwhile. It takes over the descriptor, even if it fails, and charges
 * the pool's user whatever its limits. */
gpuprim_status host_memory_adopt(struct host_memories *all, struct pool *pool, uint64_t least_bytes, int descriptor,
                                 struct host_memory **result, struct error *error);

/* Unless it `outlives_handles`, mappings that are left read as zeros. */
void host_memory_release(struct host_memory *memory, bool outlives_handles);

#endif
