/* All that clients hold. It knows nothing of requests, and tells of a job's end through `jobs.on_end`. */
#ifndef GPUPRIM_SERVER_OBJECTS_STORE_H
#define GPUPRIM_SERVER_OBJECTS_STORE_H

#include "server/objects/account.h"
#include "server/objects/exports.h"
#include "server/objects/expressions.h"
#include "server/objects/host_memory.h"
#include "server/objects/hot_programs.h"
#include "server/objects/names.h"
#include "server/objects/programs.h"
#include "server/objects/user.h"

struct store {
  struct jobs jobs;
  struct users users;
  struct accounts accounts;
  struct host_memories host;
  struct exports exports;
  struct builder builder;
  struct programs programs;
  struct hot_programs hot_programs;
  struct expressions expressions;
  struct names names;
};

/* It starts as zeros, and needs quotas_start and quotas_limit too. */
static inline void store_open(struct store *store, struct backend *backend, uv_loop_t *loop, const struct cache *cache,
                              unsigned cores) {
  store->jobs.loop = loop;
  store->accounts = (struct accounts){.backend = backend, .jobs = &store->jobs};
  store->builder = (struct builder){.backend = backend, .jobs = &store->jobs, .cache = cache, .cores = cores};
  store->programs.builder = store->hot_programs.builder = &store->builder;
  expressions_open(&store->expressions);
  exports_open(&store->exports, backend, &store->jobs);
  host_memories_open(&store->host, backend, &store->jobs, &store->users);
}

#endif
