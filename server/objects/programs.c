#include "server/objects/programs.h"

#include "kernels/lang/map.h"
#include "server/objects/expressions.h"
#include "server/system/heap.h"

#include <sodium.h>
#include <sys/param.h>
#include <utlist.h>

enum { IDLE_PROGRAMS = 256, LEAST_COMPILES = 2 };

struct program_job {
  struct build build;
  struct programs *all;
  struct holder *holder;
  struct program *program;
  struct kernel *kernels[RECIPE_PARTS];
};

gpuprim_status kernel_adopt(struct user *user, struct lang_kernel *code, const char *source, size_t source_bytes,
                            struct kernel **result, struct error *error) {
  const uint64_t size_bytes = sizeof **result + lang_size_bytes(code) + REQUEST_BYTES; /* for its memo and its map */
  struct kernel *kernel = NULL;
  gpuprim_status status = quota_check(user, QUOTA_HEAP_BYTES, size_bytes, error);
  struct lang_map *map = NULL;
  if (!status)
    status = lang_map_make(code, &map, error);
  if (!status && !(kernel = malloc(sizeof *kernel)))
    status = FAIL(error, GPUPRIM_OUT_OF_MEMORY, "the daemon has no memory for a kernel");
  if (status) {
    free(map);
    lang_free(code);
    return status;
  }
  *kernel = (struct kernel){.references = 1, .user = user, .size_bytes = size_bytes, .code = code, .map = map};
  quota_charge(user, QUOTA_HEAP_BYTES, size_bytes);
  const char *name = lang_signature(code)->name;
  crypto_generichash_state state;
  crypto_generichash_init(&state, NULL, 0, DIGEST_BYTES);
  crypto_generichash_update(&state, (const unsigned char *)name, strlen(name) + 1);
  crypto_generichash_update(&state, (const unsigned char *)source, source_bytes);
  crypto_generichash_final(&state, kernel->digest, DIGEST_BYTES);
  *result = kernel;
  return GPUPRIM_OK;
}

struct kernel *kernel_retain(struct kernel *kernel) {
  if (kernel)
    kernel->references++;
  return kernel;
}

void kernel_release(struct kernel *kernel) {
  if (kernel && !--kernel->references) {
    quota_refund(kernel->user, QUOTA_HEAP_BYTES, kernel->size_bytes);
    lang_free(kernel->code);
    expression_release(kernel->map_expression);
    free(kernel->map);
    free(kernel->memo);
    free(kernel);
  }
}

/* On the CPU it is a descriptor and some mappings. */
static void charge(struct program *program, struct user *user) {
  program->user = user;
  quota_charge(user, QUOTA_PROGRAMS, 1);
  quota_charge(user, QUOTA_DESCRIPTORS, 1);
  quota_charge(user, QUOTA_HEAP_BYTES, program->size_bytes);
}

static void refund(const struct program *program) {
  quota_refund(program->user, QUOTA_PROGRAMS, 1);
  quota_refund(program->user, QUOTA_DESCRIPTORS, 1);
  quota_refund(program->user, QUOTA_HEAP_BYTES, program->size_bytes);
}

static void finish_program(struct build *done) {
  struct program_job *build = (struct program_job *)done;
  struct program *program = build->program;
  build->all->compiling--;
  build->holder->user->compiling--;
  program->compiling = false;
  program->abandoned = false;
  program->loaded = build->build.loaded;
  quota_charge(program->user, QUOTA_HEAP_BYTES, program->size_bytes = build->build.image_bytes);
  program->error = done->job.error;
  if (program->error.status)
    HASH_DEL(build->all->table, program);
  for (size_t i = 0; i < RECIPE_PARTS; i++)
    kernel_release(build->kernels[i]);
  program_release(program);
  holder_end_job(build->holder);
}

/* Every launch looks its program up, and the digests are hashes already. */
static unsigned hash_of(const struct program_key *key) {
  unsigned hash = (unsigned)(key->variant * UINT64_C(0x9e3779b97f4a7c15) >> 32), word;
  for (size_t i = 0; i < RECIPE_PARTS; i++) {
    memcpy(&word, key->digests[i], sizeof word);
    hash = 31 * hash + word;
  }
  return hash;
}

static struct program *start_program(struct programs *all, struct holder *holder, const struct program_key *key,
                                     const struct recipe *recipe, struct kernel *const parts[RECIPE_PARTS]) {
  struct program *program = calloc(1, sizeof *program);
  if (!program)
    return NULL;
  program->key = *key;
  HASH_ADD_BYHASHVALUE(hh, all->table, key, sizeof *key, hash_of(key), program);
  struct program_job *build =
      program->hh.tbl ? build_new(all->builder, sizeof *build, recipe, key->owner, &program->abandoned) : NULL;
  if (!build) {
    if (program->hh.tbl)
      HASH_DEL(all->table, program);
    free(program);
    return NULL;
  }
  program->all = build->all = all;
  program->references = 1;
  charge(program, holder->user);
  program->compiling = true;
  build->holder = holder;
  build->program = program;
  for (size_t i = 0; i < RECIPE_PARTS; i++)
    build->kernels[i] = kernel_retain(parts[i]);
  all->compiling++;
  holder->user->compiling++;
  holder_begin_job(holder);
  build_start(&build->build, finish_program);
  return program;
}

/* One for each core that the daemon may run on. A user who is not alone gets half. */
static bool admits_compile(const struct programs *all, const struct holder *holder) {
  const unsigned most = MIN(MAX(all->builder->cores, LEAST_COMPILES), BUSY_JOBS);
  return holder_admits_job(holder) && all->compiling < most &&
         holder->user->compiling < most >> user_has_company(holder->user);
}

gpuprim_status programs_find(struct programs *all, struct holder *holder, const struct recipe *recipe,
                             struct kernel *const parts[RECIPE_PARTS], struct program **result, struct error *error) {
  struct program_key key = {.variant = recipe->variant, .owner = NO_OWNER};
  for (size_t i = 0; i < RECIPE_PARTS; i++)
    if (parts[i]) {
      memcpy(key.digests[i], parts[i]->digest, DIGEST_BYTES);
      key.owner = holder->user->id;
    }
  const unsigned hash = hash_of(&key);
  struct program *program;
  HASH_FIND_BYHASHVALUE(hh, all->table, &key, sizeof key, hash, program);
  if (program ? program->compiling && program->abandoned : !admits_compile(all, holder))
    return GPUPRIM_OK;
  all->hits += program != NULL;
  if (!program) {
    TRY(user_compile(holder->user, error));
    TRY(check_memory(program = start_program(all, holder, &key, recipe, parts), error));
  }
  if (!program->references++) {
    charge(program, holder->user);
    DL_DELETE(all->idle, program);
    all->idle_count--;
  }
  *result = program;
  return GPUPRIM_OK;
}

static void *forget_oldest(struct programs *programs) {
  struct program *oldest = programs->idle;
  void *loaded = oldest->loaded;
  DL_DELETE(programs->idle, oldest);
  HASH_DEL(programs->table, oldest); // NOLINT(clang-analyzer-core.NullDereference): an idle program is in the table
  programs->idle_count--;
  free(oldest);
  return loaded;
}

void program_release(struct program *program) {
  if (!program)
    return;
  struct programs *programs = program->all;
  if (--program->references == 1 && program->compiling) /* that one is its job's */
    program->abandoned = true;
  if (program->references)
    return;
  refund(program);
  if (program->error.status) {
    free(program);
    return;
  }
  DL_APPEND(programs->idle, program);
  if (++programs->idle_count > IDLE_PROGRAMS && builder_unload(programs->builder, programs->idle->loaded))
    forget_oldest(programs);
}

void programs_free(struct programs *programs) {
  while (programs->idle)
    builder_unload_now(programs->builder, forget_oldest(programs));
}
