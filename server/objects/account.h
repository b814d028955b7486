/* Who holds how much memory. A pool is an account over the back end's one allocator. */
#ifndef GPUPRIM_SERVER_OBJECTS_ACCOUNT_H
#define GPUPRIM_SERVER_OBJECTS_ACCOUNT_H

#include "kernels/backend.h"

struct user;

struct accounts {
  struct backend *backend;
  struct jobs *jobs;
  uint64_t device_peak_bytes;
  bool released;       /* since the last accounts_trim */
  uint64_t trim_at_ns; /* 0, or when released memory goes back to the driver unless more is used before */
};

/* What one client holds, in all its pools. Its memory may outlive the client, which ends with its last tie. */
struct holder {
  unsigned references; /* its pools */
  unsigned ties; /* one for the client itself, and one for each of its jobs and of the mappings that it has left */
  unsigned jobs;
  struct accounts *accounts;
  struct user *user;
  void (*end)(void *client);
  void *client;
  uint64_t device_bytes, host_bytes;
  uint64_t named_bytes[2]; /* of those two: what names hold, or those who found it by one */
};

void holder_untie(struct holder *holder);

/* Whether it may start another job. Neither one client nor one user can take all the workers. */
bool holder_admits_job(const struct holder *holder);
void holder_begin_job(struct holder *holder);
void holder_end_job(struct holder *holder);

/* It lives while a handle, a request or some of its memory does. */
struct pool {
  unsigned references;
  struct holder *holder;
  uint64_t used_bytes, peak_bytes, limit_bytes;
};

/* Device memory that is charged to a pool. All zeros is none. */
struct allocation {
  void *address;
  uint64_t size_bytes;
  struct pool *pool;
};

/* A client's own pool, and another of the same client's. NULL if memory ran out. */
struct pool *pool_first(struct accounts *accounts, struct user *user, void (*end)(void *client), void *client);
struct pool *pool_new(const struct pool *own, uint64_t limit_bytes);
void pool_free(struct pool *pool);

static inline struct pool *pool_retain(struct pool *pool) {
  pool->references++;
  return pool;
}

static inline void pool_release(struct pool *pool) {
  if (pool && !--pool->references)
    pool_free(pool);
}

/* For device memory that does not come from account_allocate. A charge holds a reference to the pool. */
gpuprim_status account_check(const struct pool *pool, uint64_t size_bytes, struct error *error);
void account_charge(struct pool *pool, uint64_t size_bytes);
void account_refund(struct pool *pool, uint64_t size_bytes);

gpuprim_status account_allocate(struct pool *pool, uint64_t size_bytes, struct allocation *allocation, bool *zeroed,
                                struct error *error);
void account_release(struct allocation *allocation);

/* Gives released memory back to the driver, if its time has come. */
void accounts_trim(struct accounts *accounts, uint64_t now);

#endif
