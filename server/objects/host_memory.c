#include "server/objects/host_memory.h"

#include "server/objects/user.h"
#include "server/system/heap.h"

#include <fcntl.h>
#include <limits.h>
#include <unistd.h>
#include <utlist.h>

enum {
  LONGEST_SWEEP_PERIOD_MS = 1000,
  LOOKS_FOR_ROOM = 64, /* each is a system call, and a client can be refused room as often as it likes */
};

void host_memories_open(struct host_memories *all, struct backend *backend, struct jobs *jobs, struct users *users) {
  *all = (struct host_memories){.backend = backend, .jobs = jobs, .users = users, .timer.data = all};
  uv_timer_init(jobs->loop, &all->timer);
}

static void unpin(struct job *job) {
  struct host_memory *memory = (struct host_memory *)job;
  struct backend *backend = memory->all->backend;
  if (memory->pinned)
    backend->table->unpin(backend, memory->shared.address, memory->size_bytes);
  /* A mapping that a client kept would hold pages that the daemon pays for, beyond any limit. */
  if (!memory->keeps_pages && memory->shared.descriptor >= 0)
    fallocate(memory->shared.descriptor, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, (off_t)memory->size_bytes);
  shared_memory_free(&memory->shared);
}

static void finish_unpin(struct job *job) {
  const struct host_memory *memory = (struct host_memory *)job;
  struct holder *holder = memory->pool->holder;
  memory->all->leaving_bytes -= memory->size_bytes;
  holder->user->leaving_host_bytes -= memory->size_bytes;
  quota_refund(holder->user, QUOTA_HOST_BYTES, memory->size_bytes);
  quota_refund(holder->user, QUOTA_HOST_BUFFERS, 1);
  quota_refund(holder->user, QUOTA_DESCRIPTORS, 1);
  holder->host_bytes -= memory->size_bytes;
  pool_release(memory->pool);
  if ((memory->all->leaving = memory->next_leaving))
    job_start(&memory->next_leaving->job);
}

static void leave(struct host_memory *memory) {
  struct host_memories *all = memory->all;
  memory->keeps_pages = all->stopping;
  all->leaving_bytes += memory->size_bytes;
  memory->pool->holder->user->leaving_host_bytes += memory->size_bytes;
  *(all->leaving ? &all->last_leaving->next_leaving : &all->leaving) = memory;
  all->last_leaving = memory;
  if (all->leaving == memory)
    job_start(&memory->job);
}

/* Releases what no process maps any more, or all if the daemon is stopping. Of each user's it looks at no more than
 * `most`, those that it has not seen for longest. Returns whether it found any. */
static bool sweep(struct host_memories *all, unsigned most) {
  const unsigned before = all->mapped;
  for (struct user *user = all->users->table; user; user = user->hh.next) {
    const struct host_memory *last = user->mapped ? user->mapped->prev : NULL;
    struct host_memory *memory = NULL;
    for (unsigned looks = 0; memory != last && looks < most; looks++) {
      memory = user->mapped;
      DL_DELETE(user->mapped, memory); // NOLINT(clang-analyzer-core.NullDereference): `last` is still to come
      if (!all->stopping && shared_memory_is_held(&memory->shared)) {
        DL_APPEND(user->mapped, memory);
        continue;
      }
      all->mapped--;
      if (memory->ties_holder)
        holder_untie(memory->pool->holder);
      leave(memory);
    }
  }
  return all->mapped < before;
}

static void on_sweep(uv_timer_t *timer) {
  struct host_memories *all = timer->data;
  sweep(all, UINT_MAX);
  all->period_ms = 2 * all->period_ms < LONGEST_SWEEP_PERIOD_MS ? 2 * all->period_ms : LONGEST_SWEEP_PERIOD_MS;
  if (all->mapped)
    uv_timer_start(timer, on_sweep, all->period_ms, 0);
}

void host_memories_stop(struct host_memories *all) {
  all->stopping = true;
  sweep(all, UINT_MAX);
}

void host_memory_release(struct host_memory *memory, bool outlives_handles) {
  struct host_memories *all = memory->all;
  struct holder *holder = memory->pool->holder;
  memory->released = true;
  if (memory->pinning)
    return;
  if (!outlives_handles || all->stopping || !shared_memory_is_held(&memory->shared)) {
    leave(memory);
    return;
  }
  memory->ties_holder = holder->ties > 0;
  holder->ties += memory->ties_holder;
  DL_APPEND(holder->user->mapped, memory);
  all->mapped++;
  /* Each look costs a system call for all that are listed, so a steady flow of new ones must not keep them close. */
  if (!uv_is_active((uv_handle_t *)&all->timer) || all->period_ms == LONGEST_SWEEP_PERIOD_MS)
    uv_timer_start(&all->timer, on_sweep, all->period_ms = 1, 0);
}

static gpuprim_status check_quota(struct host_memories *all, struct user *user, enum quota quota, uint64_t more,
                                  bool *comes, struct error *error) {
  if (!quota_check(user, quota, more, error))
    return GPUPRIM_OK;
  const struct allowance allowance = quota_allowance(user, quota);
  const uint64_t leaving_bytes = allowance.bound == BY_USER_LIMIT ? user->leaving_host_bytes : all->leaving_bytes;
  const bool would_do = quota == QUOTA_HOST_BYTES ? user->host_bytes + more <= allowance.most + leaving_bytes
                                                  : user->leaving_host_bytes > 0;
  *comes = (would_do && all->leaving) || sweep(all, LOOKS_FOR_ROOM);
  return error->status;
}

/* The daemon keeps one descriptor, and sends another. */
gpuprim_status host_memory_check_room(struct host_memories *all, struct user *user, uint64_t size_bytes, bool *comes,
                                      struct error *error) {
  TRY(check_quota(all, user, QUOTA_HOST_BYTES, size_bytes, comes, error));
  TRY(check_quota(all, user, QUOTA_HOST_BUFFERS, 1, comes, error));
  return check_quota(all, user, QUOTA_DESCRIPTORS, 2, comes, error);
}

struct pin_job {
  struct job job;
  struct host_memory *memory;
};

static void pin(struct job *job) {
  struct host_memory *memory = ((struct pin_job *)job)->memory;
  struct backend *backend = memory->all->backend;
  if (!shared_memory_create("gpuprim-buffer", memory->size_bytes, true, &memory->shared, &job->error))
    backend->table->pin(backend, memory->shared.address, memory->size_bytes, &job->error);
}

static void finish_pin(struct job *job) {
  struct host_memory *memory = ((struct pin_job *)job)->memory;
  memory->pinning = false;
  memory->pinned = !job->error.status;
  memory->job.error = job->error;
  holder_end_job(memory->pool->holder);
  if (memory->released)
    leave(memory);
}

static struct host_memory *new_charged(struct host_memories *all, struct pool *pool, uint64_t size_bytes) {
  struct host_memory *memory = job_new(all->jobs, sizeof *memory, unpin, finish_unpin);
  if (!memory)
    return NULL;
  memory->all = all;
  memory->shared.descriptor = -1;
  memory->size_bytes = size_bytes;
  memory->pool = pool_retain(pool);
  pool->holder->host_bytes += size_bytes;
  quota_charge(pool->holder->user, QUOTA_HOST_BYTES, size_bytes);
  quota_charge(pool->holder->user, QUOTA_HOST_BUFFERS, 1);
  quota_charge(pool->holder->user, QUOTA_DESCRIPTORS, 1);
  return memory;
}

struct host_memory *host_memory_new(struct host_memories *all, struct pool *pool, uint64_t size_bytes) {
  struct host_memory *memory = new_charged(all, pool, size_bytes);
  if (!memory)
    return NULL;
  struct pin_job *job = job_new(all->jobs, sizeof *job, pin, finish_pin);
  if (!job) {
    leave(memory);
    return NULL;
  }
  memory->pinning = true;
  job->memory = memory;
  holder_begin_job(pool->holder);
  job_start(&job->job);
  return memory;
}

gpuprim_status host_memory_adopt(struct host_memories *all, struct pool *pool, uint64_t least_bytes, int descriptor,
                                 struct host_memory **result, struct error *error) {
  struct shared_memory shared;
  struct backend *backend = all->backend;
  gpuprim_status status = shared_memory_adopt(descriptor, least_bytes, &shared, error);
  status = status ? status : backend->table->pin(backend, shared.address, shared.size_bytes, error);
  if (!status && (status = check_memory(*result = new_charged(all, pool, shared.size_bytes), error)))
    backend->table->unpin(backend, shared.address, shared.size_bytes);
  if (status) {
    shared_memory_free(&shared);
    return status;
  }
  (*result)->shared = shared;
  (*result)->pinned = true;
  return GPUPRIM_OK;
}
