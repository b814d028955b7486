#include "server/objects/exports.h"

#include "server/objects/user.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>
#include <utlist.h>

enum {
  DESCRIPTORS = 2, /* of the memory, and of the lease */
  LEAST_PAUSE_MS = 50,
  LOOKS_FOR_ROOM = 64, /* each is a system call, and a client can be refused room as often as it likes */
};

void exports_open(struct exports *all, struct backend *backend, struct jobs *jobs) {
  *all = (struct exports){.backend = backend, .jobs = jobs};
  uv_timer_init(jobs->loop, &all->timer);
}

static struct shared_memory as_file(const struct export *export) {
  return (struct shared_memory){.descriptor = export->memory.descriptor};
}

/* A memfd is a lease too, or a client could keep pages that the daemon pays for, beyond any limit. */
static bool is_leased(const struct export *export) {
  const struct shared_memory file = as_file(export);
  return export->is_made && !export->all->stopping &&
         (shared_memory_is_held(&export->lease) || (export->memory.is_memfd && shared_memory_is_held(&file)));
}

static void unmake(struct job *job) {
  struct export *export = (struct export *)job;
  struct backend *backend = export->all->backend;
  if (export->is_made)
    backend->table->release_exportable(backend, &export->memory);
  shared_memory_free(&export->lease);
}

static void finish_unmaking(struct job *job) {
  struct export *export = (struct export *)job;
  struct exports *all = export->all;
  quota_refund(export->pool->holder->user, QUOTA_DESCRIPTORS, DESCRIPTORS);
  account_refund(export->pool, export->size_bytes);
  DL_DELETE(all->leaving, export);
  if (all->leaving)
    job_start(&all->leaving->job);
}

static void leave(struct export *export) {
  DL_APPEND(export->all->leaving, export);
  if (export->all->leaving == export)
    job_start(&export->job);
}

/* Returns whether its leases have ended. Otherwise it goes to the end of the list. */
static bool look_at(struct export *export) {
  struct exports *all = export->all;
  DL_DELETE(all->leased, export); // NOLINT(clang-analyzer-core.NullDereference): it is on that list
  if (is_leased(export)) {
    DL_APPEND(all->leased, export);
    return false;
  }
  leave(export);
  return true;
}

/* It waits longer the more there are to look at. */
static void sweep(uv_timer_t *timer) {
  struct exports *all = (struct exports *)timer;
  const struct export *export;
  uint64_t count;
  DL_COUNT(all->leased, export, count);
  for (uint64_t i = 0; i < count; i++)
    look_at(all->leased);
  if (all->leased)
    uv_timer_start(timer, sweep, LEAST_PAUSE_MS + count / 4, 0);
}

void exports_stop(struct exports *all) {
  all->stopping = true;
  sweep(&all->timer);
}

bool exports_make_room(struct exports *all, const struct user *user) {
  struct export *export, *following;
  DL_FOREACH (all->leaving, export)
    if (export->pool->holder->user == user)
      return true;
  unsigned looks = 0;
  DL_FOREACH_SAFE (all->leased, export, following)
    if (export->pool->holder->user == user && looks++ < LOOKS_FOR_ROOM && look_at(export))
      return true;
  return false;
}

void export_release(struct export *export) {
  struct exports *all = export->all;
  export->released = true;
  if (export->is_coming)
    return;
  if (!is_leased(export)) {
    leave(export);
    return;
  }
  if (!all->leased)
    uv_timer_start(&all->timer, sweep, LEAST_PAUSE_MS, 0);
  DL_APPEND(all->leased, export);
}

static gpuprim_status round_up(const struct exports *all, uint64_t *size_bytes, struct error *error) {
  const struct device *device = &all->backend->device;
  if (!device->granule_bytes)
    return FAIL(error, GPUPRIM_UNSUPPORTED, "the %s has no memory that another process can map", device->name);
  *size_bytes = (*size_bytes + device->granule_bytes - 1) / device->granule_bytes * device->granule_bytes;
  return GPUPRIM_OK;
}

static gpuprim_status charge(struct exports *all, struct pool *pool, uint64_t size_bytes, struct export **result,
                             struct error *error) {
  struct export *export = *result = job_new(all->jobs, sizeof *export, unmake, finish_unmaking);
  if (!export)
    return FAIL(error, GPUPRIM_OUT_OF_MEMORY, "the daemon has no memory for a buffer");
  export->all = all;
  export->pool = pool;
  export->size_bytes = size_bytes;
  export->lease.descriptor = -1;
  account_charge(pool, size_bytes);
  quota_charge(pool->holder->user, QUOTA_DESCRIPTORS, DESCRIPTORS);
  return GPUPRIM_OK;
}

static gpuprim_status make_lease(struct export *export, struct error *error) {
  return shared_memory_create("gpuprim-lease", (uint64_t)getpagesize(), false, &export->lease, error);
}

struct making {
  struct job job;
  struct export *export;
  struct holder *asker;
};

static void make(struct job *job) {
  struct export *export = ((struct making *)job)->export;
  struct backend *backend = export->all->backend;
  if (!make_lease(export, &job->error))
    backend->table->allocate_exportable(backend, export->size_bytes, &export->memory, &job->error);
}

static void finish_making(struct job *job) {
  const struct making *making = (struct making *)job;
  struct export *export = making->export;
  export->is_coming = false;
  export->is_made = !job->error.status;
  export->job.error = job->error;
  holder_end_job(making->asker);
  if (export->released)
    leave(export);
}

gpuprim_status export_new(struct exports *all, struct pool *pool, struct holder *asker, uint64_t size_bytes,
                          struct export **result, struct error *error) {
  struct export *export;
  TRY(round_up(all, &size_bytes, error));
  TRY(account_check(pool, size_bytes, error));
  TRY(quota_check(pool->holder->user, QUOTA_DESCRIPTORS, DESCRIPTORS, error));
  TRY(charge(all, pool, size_bytes, &export, error));
  struct making *making = job_new(all->jobs, sizeof *making, make, finish_making);
  if (!making) {
    leave(export);
    return FAIL(error, GPUPRIM_OUT_OF_MEMORY, "the daemon has no memory for a buffer");
  }
  export->is_coming = true;
  making->export = *result = export;
  making->asker = asker;
  holder_begin_job(asker);
  job_start(&making->job);
  return GPUPRIM_OK;
}

gpuprim_status export_adopt(struct exports *all, struct pool *pool, uint64_t size_bytes, int descriptor,
                            struct export **result, struct error *error) {
  struct export *export;
  if (round_up(all, &size_bytes, error) || charge(all, pool, size_bytes, &export, error)) {
    close(descriptor);
    return error->status;
  }
  export->is_made = !all->backend->table->adopt(all->backend, descriptor, size_bytes, &export->memory, error);
  if (!export->is_made || make_lease(export, error)) {
    leave(export);
    return error->status;
  }
  *result = export;
  return GPUPRIM_OK;
}

gpuprim_status export_open(const struct export *export, bool writable, int *descriptor, struct error *error) {
  const struct shared_memory file = as_file(export);
  if (export->memory.is_memfd)
    return shared_memory_open(&file, writable, descriptor, error);
  if ((*descriptor = fcntl(file.descriptor, F_DUPFD_CLOEXEC, 0)) < 0)
    return FAIL(error, GPUPRIM_SYSTEM_ERROR, "the daemon cannot open device memory for a client: %s", strerror(errno));
  return GPUPRIM_OK;
}

gpuprim_status export_open_lease(const struct export *export, int *descriptor, struct error *error) {
  return shared_memory_open(&export->lease, false, descriptor, error);
}
