#include "server/objects/hot_programs.h"

#include "proto/spin.h"
#include "server/system/log.h"

#include <sys/param.h>
#include <utlist.h>

enum {
  MOST_UNLOADED = 4096,
  MOST_LOADED = 256,
  LEAST_USES = 3,
  CORES_FOR_TWO_COMPILERS = 8,
  COMPILES_PER_DOUBLING = 16,
  SUSPECT_OVERRUN_NS = 50000, /* more than it takes to make a launch and to see its end */
};

#define MINUTE_NS (60000 * NS_PER_MS)

struct hot_build {
  struct build build;
  struct hot_program *program;
  struct known_expression *expression;
};

static void forget(struct hot_programs *all, struct hot_program **list) {
  struct hot_program *oldest = *list;
  DL_DELETE(*list, oldest);
  HASH_DEL(all->table, oldest); // NOLINT(clang-analyzer-core.NullDereference): it is in the table
  free(oldest);
}

static void add_unloaded(struct hot_programs *all, struct hot_program *program) {
  DL_APPEND(all->unloaded, program);
  if (all->unloaded_count == MOST_UNLOADED)
    forget(all, &all->unloaded);
  else
    all->unloaded_count++;
}

static void remove_unloaded(struct hot_programs *all, struct hot_program *program) {
  DL_DELETE(all->unloaded, program);
  all->unloaded_count--;
}

/* The newest stays, for the requests that may be waiting for it. */
static void add_idle(struct hot_programs *all, struct hot_program *program) {
  DL_APPEND(all->idle, program);
  while (all->loaded_count > MOST_LOADED && all->idle != program && builder_unload(all->builder, all->idle->loaded)) {
    forget(all, &all->idle);
    all->loaded_count--;
  }
}

static void finish(struct build *done) {
  const struct hot_build *build = (struct hot_build *)done;
  struct hot_program *program = build->program;
  struct hot_programs *all = program->all;
  all->compiling--;
  expression_release(build->expression);
  if (done->job.error.status) {
    if (!all->failures++ && !all->stopped)
      log_line(LOG_INFO, "an expression or scan goes on without a compiled program: %s", done->job.error.message);
    program->state = HOT_FAILED;
    add_unloaded(all, program);
    return;
  }
  program->state = HOT_LOADED;
  program->loaded = done->loaded;
  all->loaded_count++;
  add_idle(all, program);
}

/* A compile takes far longer than the time that sets it off. So the more of them a user has set off in this minute, the
 * more the next must have used, or a stream of lukewarm expressions would keep a compiler running for ever. */
static bool repays(const struct hot_programs *all, const struct hot_program *program, const struct hot_use *use) {
  struct user *user = use->user;
  if (use->now_ns - user->hot_minute_ns > MINUTE_NS) {
    user->hot_minute_ns = use->now_ns;
    user->hot_compiles = 0;
  }
  return program->uses >= LEAST_USES &&
         program->spent_ns >> MIN(user->hot_compiles / COMPILES_PER_DOUBLING, 63) >= all->compile_after_ms * NS_PER_MS;
}

static bool has_free_compiler(const struct hot_programs *all) {
  return all->compiling < 1U + (all->builder->cores >= CORES_FOR_TWO_COMPILERS) &&
         (!all->compile_after_ms || all->builder->jobs->running < BUSY_JOBS);
}

/* False if memory ran out. */
static bool start(struct hot_programs *all, struct hot_program *program, const struct hot_use *use) {
  struct hot_build *build = build_new(all->builder, sizeof *build, &use->plan->recipe, NO_OWNER, &all->stopped);
  if (!build)
    return false;
  build->build.is_hot = true;
  build->build.unawaited = all->compile_after_ms;
  build->program = program;
  build->expression = expression_retain(use->expression);
  remove_unloaded(all, program);
  program->state = HOT_COMPILING;
  all->compiling++;
  use->user->hot_compiles++;
  build_start(&build->build, finish);
  return true;
}

static struct hot_key key_of(const struct hot_use *use) {
  struct hot_key key = {.variant = use->plan->recipe.variant};
  if (use->expression)
    memcpy(key.digest, use->expression->digest, DIGEST_BYTES);
  return key;
}

static unsigned hash_of(const struct hot_use *use) {
  return (unsigned)(use->plan->recipe.variant * UINT64_C(0x9e3779b97f4a7c15) >> 32) +
         (use->expression ? use->expression->hh.hashv : 0);
}

static struct hot_program *find(const struct hot_programs *all, const struct hot_use *use) {
  const struct hot_key key = key_of(use);
  const unsigned hash = hash_of(use);
  struct hot_program *program;
  HASH_FIND_BYHASHVALUE(hh, all->table, &key, sizeof key, hash, program);
  return program;
}

/* NULL if memory ran out. */
static struct hot_program *find_or_add(struct hot_programs *all, const struct hot_use *use) {
  struct hot_program *program = find(all, use);
  if (program || !(program = malloc(sizeof *program)))
    return program;
  *program = (struct hot_program){.key = key_of(use), .all = all};
  const unsigned hash = hash_of(use);
  HASH_ADD_BYHASHVALUE(hh, all->table, key, sizeof program->key, hash, program);
  if (!program->hh.tbl) {
    free(program);
    return NULL;
  }
  add_unloaded(all, program);
  return program;
}

bool hot_programs_use(struct hot_programs *all, const struct hot_use *use, struct hot_answer *answer) {
  const bool waits = !all->compile_after_ms;
  struct hot_program *program = all->compile_after_ms == COMPILE_NEVER ? NULL : find_or_add(all, use);
  if (!program)
    return true;
  if (program->state == HOT_COMPILING)
    return !waits;
  if (program->state == HOT_LOADED) {
    if (!program->references++)
      DL_DELETE(all->idle, program);
    all->uses++;
    answer->program = program;
    return true;
  }
  remove_unloaded(all, program);
  add_unloaded(all, program);
  if (program->state == HOT_FAILED || all->stopped)
    return true;
  program->uses += program->uses < LEAST_USES;
  program->spent_ns += MIN(use->plan->cost_ns, MINUTE_NS);
  if (!waits && !repays(all, program, use)) {
    *answer = (struct hot_answer){.is_warming = true, .runs_alone = program->is_suspect};
    return true;
  }
  return (has_free_compiler(all) && !start(all, program, use)) || !waits;
}

void hot_programs_note_end(struct hot_programs *all, const struct hot_use *use, uint64_t overrun_ns, bool ran_alone) {
  struct hot_program *program = find(all, use);
  if (!program)
    return;
  program->is_suspect = overrun_ns > SUSPECT_OVERRUN_NS;
  if (!ran_alone)
    return;
  program->spent_ns += MIN(overrun_ns, program->worst_overrun_ns);
  program->worst_overrun_ns = MAX(overrun_ns, program->worst_overrun_ns);
}

void hot_program_release(struct hot_program *program) {
  if (program && !--program->references)
    add_idle(program->all, program);
}

void hot_programs_free(struct hot_programs *all) {
  for (; all->idle; forget(all, &all->idle))
    builder_unload_now(all->builder, all->idle->loaded);
  while (all->unloaded)
    forget(all, &all->unloaded);
}
