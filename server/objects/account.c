#include "server/objects/account.h"

#include "proto/spin.h"
#include "server/objects/user.h"
#include "server/system/jobs.h"

#include <inttypes.h>
#include <malloc.h>
#include <stdlib.h>

enum { QUIET_SECONDS = 2, CLIENT_JOBS = 2 };

void holder_untie(struct holder *holder) {
  if (!--holder->ties)
    holder->end(holder->client);
}

bool holder_admits_job(const struct holder *holder) {
  return holder->jobs < CLIENT_JOBS && holder->user->jobs << user_has_company(holder->user) <= BUSY_JOBS;
}

void holder_begin_job(struct holder *holder) {
  holder->jobs++;
  holder->user->jobs++;
  holder->ties++;
}

void holder_end_job(struct holder *holder) {
  holder->jobs--;
  holder->user->jobs--;
  holder_untie(holder);
}

struct pool *pool_new(const struct pool *own, uint64_t limit_bytes) {
  struct pool *pool = malloc(sizeof *pool);
  if (pool) {
    *pool = (struct pool){.references = 1, .holder = own->holder, .limit_bytes = limit_bytes};
    own->holder->references++;
  }
  return pool;
}

struct pool *pool_first(struct accounts *accounts, struct user *user, void (*end)(void *client), void *client) {
  struct holder *holder = calloc(1, sizeof *holder);
  struct pool *pool = holder ? pool_new(&(struct pool){.holder = holder}, 0) : NULL;
  if (pool)
    *holder =
        (struct holder){.references = 1, .ties = 1, .accounts = accounts, .user = user, .end = end, .client = client};
  else
    free(holder);
  return pool;
}

void pool_free(struct pool *pool) {
  if (!--pool->holder->references)
    free(pool->holder);
  free(pool);
}

gpuprim_status account_check(const struct pool *pool, uint64_t size_bytes, struct error *error) {
  if (pool->limit_bytes && size_bytes > pool->limit_bytes - pool->used_bytes)
    return FAIL(error, GPUPRIM_OUT_OF_MEMORY,
                "no device memory for %" PRIu64 " bytes: the pool's limit is %" PRIu64 ", with %" PRIu64 " in use",
                size_bytes, pool->limit_bytes, pool->used_bytes);
  return quota_check(pool->holder->user, QUOTA_DEVICE_BYTES, size_bytes, error);
}

void account_charge(struct pool *pool, uint64_t size_bytes) {
  struct accounts *accounts = pool->holder->accounts;
  struct user *user = pool_retain(pool)->holder->user;
  quota_charge(user, QUOTA_DEVICE_BYTES, size_bytes);
  if (accounts->device_peak_bytes < user->all->quotas.used[QUOTA_DEVICE_BYTES])
    accounts->device_peak_bytes = user->all->quotas.used[QUOTA_DEVICE_BYTES];
  pool->holder->device_bytes += size_bytes;
  pool->used_bytes += size_bytes;
  if (pool->peak_bytes < pool->used_bytes)
    pool->peak_bytes = pool->used_bytes;
}

void account_refund(struct pool *pool, uint64_t size_bytes) {
  quota_refund(pool->holder->user, QUOTA_DEVICE_BYTES, size_bytes);
  pool->holder->device_bytes -= size_bytes;
  pool->used_bytes -= size_bytes;
  pool_release(pool);
}

gpuprim_status account_allocate(struct pool *pool, uint64_t size_bytes, struct allocation *allocation, bool *zeroed,
                                struct error *error) {
  struct backend *backend = pool->holder->accounts->backend;
  size_bytes = (size_bytes + MEMORY_ALIGNMENT - 1) / MEMORY_ALIGNMENT * MEMORY_ALIGNMENT;
  void *address;
  TRY(account_check(pool, size_bytes, error));
  TRY(backend->table->allocate(backend, size_bytes, &address, zeroed, error));
  *allocation = (struct allocation){address, size_bytes, pool};
  account_charge(pool, size_bytes);
  return GPUPRIM_OK;
}

void account_release(struct allocation *allocation) {
  if (!allocation->pool)
    return;
  struct accounts *accounts = allocation->pool->holder->accounts;
  accounts->backend->table->release(accounts->backend, allocation->address, allocation->size_bytes);
  accounts->released = true;
  account_refund(allocation->pool, allocation->size_bytes);
  *allocation = (struct allocation){0};
}

struct trim_job {
  struct job job;
  struct backend *backend;
};

static void trim(struct job *job) {
  struct backend *backend = ((struct trim_job *)job)->backend;
  backend->table->trim(backend);
  malloc_trim(0); /* what queues and the driver have freed would stay resident */
}

void accounts_trim(struct accounts *accounts, uint64_t now) {
  if (accounts->released)
    accounts->trim_at_ns = now + QUIET_SECONDS * NS_PER_SECOND;
  accounts->released = false;
  if (!accounts->trim_at_ns || now < accounts->trim_at_ns)
    return;
  accounts->trim_at_ns = 0;
  struct trim_job *job = job_new(accounts->jobs, sizeof *job, trim, NULL);
  if (job) {
    job->backend = accounts->backend;
    job_start(&job->job);
  }
}
