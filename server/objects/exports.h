/* Device memory that clients may map. Making and freeing it take time, so both are jobs.
 *
 * CUDA does not tell who still maps an allocation. So a client also gets a lease: a page of shared memory that it maps
 * for just as long, and that the kernel takes back if it is killed. The memory stays charged until all leases end. */
#ifndef GPUPRIM_SERVER_OBJECTS_EXPORTS_H
#define GPUPRIM_SERVER_OBJECTS_EXPORTS_H

#include "server/objects/account.h"
#include "server/system/jobs.h"
#include "server/system/shared_memory.h"

#include <uv.h>

struct exports {
  uv_timer_t timer; /* nothing tells of a lease's end, so it is looked for */
  struct backend *backend;
  struct jobs *jobs;
  struct export *leased;  /* that only leases keep */
  struct export *leaving; /* they are freed one at a time, to leave workers for the rest */
  bool stopping;
};

/* It is also the job that will free it, so that freeing cannot fail. Until then that job's error is why it could not be
 * made. */
struct export {
  struct job job;
  struct exports *all;
  struct pool *pool; /* which is charged */
  uint64_t size_bytes;
  struct exportable memory; /* once it is made */
  struct shared_memory lease;
  bool is_coming, is_made, in_use, released;
  struct export *prev, *next;
};

void exports_open(struct exports *all, struct backend *backend, struct jobs *jobs);

/* Waits no longer for any lease to end. */
void exports_stop(struct exports *all);

/* For a user who is short of memory: whether some of its own is being freed, by jobs that will end. */
bool exports_make_room(struct exports *all, const struct user *user);

/* Charges `pool` for whole granules, and starts the job that makes them, which counts as one of `asker`'s. */
gpuprim_status export_new(struct exports *all, struct pool *pool, struct holder *asker, uint64_t size_bytes,
                          struct export **result, struct error *error);

/* It blocks, takes over the descriptor even if it fails, and charges the pool whatever its limits. */
gpuprim_status export_adopt(struct exports *all, struct pool *pool, uint64_t size_bytes, int descriptor,
                            struct export **result, struct error *error);

/* New descriptors for a client. Only a memfd's can be read-only. */
gpuprim_status export_open(const struct export *export, bool writable, int *descriptor, struct error *error);
gpuprim_status export_open_lease(const struct export *export, int *descriptor, struct error *error);

void export_release(struct export *export);

#endif
