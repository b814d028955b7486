/* How a recipe becomes a loaded program, on a worker: its source, the cache on disk or else a compiler in a child
 * process, and the back end's `load`. */
#ifndef GPUPRIM_SERVER_OBJECTS_BUILDER_H
#define GPUPRIM_SERVER_OBJECTS_BUILDER_H

#include "kernels/backend.h"
#include "server/system/cache.h"
#include "server/system/jobs.h"

#define NO_OWNER UINT64_MAX

struct builder {
  struct backend *backend;
  struct jobs *jobs;
  const struct cache *cache;
  unsigned cores;
  uint64_t compiles, disk_hits;
  bool cache_has_failed; /* which is logged once */
};

/* The head of a job's own struct. */
struct build {
  struct job job; /* its error says why there is no program */
  struct builder *builder;
  struct recipe recipe;
  uint64_t owner; /* a user, or NO_OWNER */
  const _Atomic bool *abandoned;
  bool is_hot, unawaited; /* see cache_key_give_way and toolchain_limits */
  void (*finish)(struct build *build);
  void *loaded;
  uint64_t image_bytes;
  bool compiled;
  struct error cache_error;
};

/* NULL if memory ran out. What the recipe names, and `abandoned`, must last until the build's finish. */
void *build_new(struct builder *builder, size_t size_bytes, const struct recipe *recipe, uint64_t owner,
                const _Atomic bool *abandoned);

/* `finish` is called on the loop. The build is freed after it. */
void build_start(struct build *build, void (*finish)(struct build *build));

/* On a worker. False if memory ran out, and the program is still loaded. */
bool builder_unload(struct builder *builder, void *loaded);

/* It blocks, and is for the daemon's end. */
static inline void builder_unload_now(const struct builder *builder, void *loaded) {
  builder->backend->table->unload(builder->backend, loaded);
}

#endif
