#include "server/objects/builder.h"

#include "server/system/log.h"

#include <stdlib.h>

static const struct toolchain_limits compiler_limits = {.time_ms = 60000, .memory_bytes = UINT64_C(2) << 30};

static gpuprim_status write_source(struct build *build, char **source, size_t *size, struct command *command) {
  struct backend *backend = build->builder->backend;
  FILE *text = open_memstream(source, size);
  gpuprim_status status = text ? backend->table->emit(backend, &build->recipe, text, command, &build->job.error) : 0;
  if (!text || (ferror(text) | fclose(text)))
    status = FAIL(&build->job.error, GPUPRIM_OUT_OF_MEMORY, "the daemon has no memory for a program's source");
  return status;
}

static gpuprim_status load(struct build *build, const void *image, size_t image_bytes, struct error *error) {
  struct backend *backend = build->builder->backend;
  build->image_bytes = image_bytes;
  return backend->table->load(backend, &build->recipe, image, image_bytes, &build->loaded, error);
}

static bool load_from_disk(struct build *build, const struct cache_key *key) {
  size_t image_bytes;
  void *image = cache_find(build->builder->cache, key, &image_bytes);
  const bool loaded = image && !load(build, image, image_bytes, &(struct error){0});
  free(image);
  return loaded;
}

static void load_or_compile(struct build *build, const struct command *command, const char *source,
                            size_t source_bytes) {
  const struct cache *cache = build->builder->cache;
  struct toolchain_limits limits = compiler_limits;
  limits.abandoned = build->abandoned;
  limits.unawaited = build->unawaited;
  struct cache_key key;
  const bool has_key = cache_key(cache, build->owner, command, &limits, source, source_bytes, &key);
  if (has_key && build->is_hot)
    cache_key_give_way(&key);
  if (has_key && load_from_disk(build, &key))
    return;
  build->compiled = true;
  void *image = NULL;
  size_t image_bytes;
  if (!toolchain_run(command, &limits, source, source_bytes, &image, &image_bytes, &build->job.error) &&
      !load(build, image, image_bytes, &build->job.error) && has_key)
    cache_keep(cache, &key, image, image_bytes, &build->cache_error);
  free(image);
}

static void run_build(struct job *job) {
  struct build *build = (struct build *)job;
  struct command command = {0};
  char *source = NULL;
  size_t source_bytes;
  if (!write_source(build, &source, &source_bytes, &command))
    load_or_compile(build, &command, source, source_bytes);
  free(source);
}

static void finish_build(struct job *job) {
  struct build *build = (struct build *)job;
  struct builder *builder = build->builder;
  builder->compiles += build->compiled;
  builder->disk_hits += !build->compiled && !job->error.status;
  if (build->cache_error.status && !builder->cache_has_failed) {
    builder->cache_has_failed = true;
    log_line(LOG_WARNING, "compiled programs are not kept: %s", build->cache_error.message);
  }
  build->finish(build);
}

void *build_new(struct builder *builder, size_t size_bytes, const struct recipe *recipe, uint64_t owner,
                const _Atomic bool *abandoned) {
  struct build *build = job_new(builder->jobs, size_bytes, run_build, finish_build);
  if (build) {
    build->builder = builder;
    build->recipe = *recipe;
    build->owner = owner;
    build->abandoned = abandoned;
  }
  return build;
}

void build_start(struct build *build, void (*finish)(struct build *build)) {
  build->finish = finish;
  job_start(&build->job);
}

struct unloading {
  struct job job;
  const struct builder *builder;
  void *loaded;
};

static void run_unloading(struct job *job) {
  const struct unloading *unloading = (struct unloading *)job;
  builder_unload_now(unloading->builder, unloading->loaded);
}

bool builder_unload(struct builder *builder, void *loaded) {
  struct unloading *unloading = job_new(builder->jobs, sizeof *unloading, run_unloading, NULL);
  if (!unloading)
    return false;
  unloading->builder = builder;
  unloading->loaded = loaded;
  job_start(&unloading->job);
  return true;
}
