#include "kernels/cpu/loop.h"

#include "kernels/lang/launch.h"
#include "kernels/toolchain.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum {
  BLOCK_NS = 50000,       /* less work than this is not worth waking a thread for */
  BLOCKS_PER_THREAD = 16, /* evens out iterations of unequal length */
};

struct program {
  void *library;
  int file; /* stays open, because the loader would take another library with the same path for this one */
  lang_c_entry *entries[LANG_MAX_PHASES][2];
};

struct run {
  struct lang_arguments arguments;
  lang_c_entry *entry;
  uint64_t block_count, deadline_ns;
  _Atomic uint64_t failure;
};

/* On one thread. */
static double phase_ns(const struct lang_phase *phase) {
  return phase->iterations * (phase->work.operations / 4 + phase->work.bytes / 16);
}

void cpu_loop_plan(const struct operation *operation, struct plan *plan) {
  const struct lang_launch *launch = operation->loop.launch;
  double cost_ns = 0;
  bool bounded = true;
  for (uint32_t i = 0; i < launch->phase_count; i++) {
    cost_ns += phase_ns(&launch->phases[i]);
    bounded &= launch->phases[i].bounded;
  }
  *plan = (struct plan){.cost_ns = bounded && cost_ns < 0x1p63 ? (uint64_t)cost_ns : COST_UNKNOWN,
                        .scratch_bytes = launch->state_bytes,
                        .needs_program = true,
                        .recipe = {launch->kernel, .variant = launch->variant}};
}

gpuprim_status cpu_loop_emit(const struct recipe *recipe, const char *c_compiler, FILE *source, struct command *command,
                             struct error *error) {
  /* No variant contracts here, so that results are those of the serial build. */
  *command = (struct command){{c_compiler, "-std=gnu11", "-O3", "-march=native", "-ffp-contract=off", "-fno-math-errno",
                               "-fno-trapping-math", "-w", "-pipe", "-fPIC", "-shared", "-o", COMMAND_OUTPUT, "-x", "c",
                               "-", "-lm"}};
  return lang_emit(recipe->kernel, recipe->variant, LANG_C, source, error);
}

static gpuprim_status open_library(struct program *program, const struct recipe *recipe, const void *image,
                                   size_t image_bytes, struct error *error) {
  program->file = memfd_create("gpuprim-kernel", MFD_CLOEXEC);
  if (program->file < 0 || write(program->file, image, image_bytes) != (ssize_t)image_bytes)
    return FAIL(error, GPUPRIM_SYSTEM_ERROR, "cannot store the compiled kernel: %m");
  char path[32];
  snprintf(path, sizeof path, "/proc/self/fd/%d", program->file);
  program->library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (!program->library)
    return FAIL(error, GPUPRIM_SYSTEM_ERROR, "cannot load the compiled kernel: %s", dlerror());
  for (uint32_t i = 0; i < 2 * lang_phase_count(recipe->kernel); i++) {
    program->entries[i / 2][i % 2] = (lang_c_entry *)dlsym(program->library, lang_entry_name(i / 2, i % 2).text);
    if (!program->entries[i / 2][i % 2])
      return FAIL(error, GPUPRIM_SYSTEM_ERROR, "the compiled kernel is incomplete: %s", dlerror());
  }
  return GPUPRIM_OK;
}

gpuprim_status cpu_loop_load(const struct recipe *recipe, const void *image, size_t image_bytes, void **program,
                             struct error *error) {
  *program = calloc(1, sizeof(struct program));
  if (!*program)
    return FAIL(error, GPUPRIM_OUT_OF_MEMORY, "the daemon has no memory to load the kernel");
  const gpuprim_status status = open_library(*program, recipe, image, image_bytes, error);
  if (status != GPUPRIM_OK) {
    cpu_loop_unload(*program);
    *program = NULL;
  }
  return status;
}

void cpu_loop_unload(void *program) {
  struct program *loaded = program;
  if (loaded->library)
    dlclose(loaded->library);
  if (loaded->file >= 0)
    close(loaded->file);
  free(loaded);
}

static uint64_t now_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static bool expired(void *control) { return now_ns() > ((const struct run *)control)->deadline_ns; }

static void run_block(void *context, uint64_t block) {
  struct run *run = context;
  const uint64_t failure = run->entry(&run->arguments, block, run->block_count, expired);
  if (failure)
    atomic_compare_exchange_strong(&run->failure, &(uint64_t){0}, failure);
}

static uint64_t count_blocks(const struct lang_phase *phase, unsigned thread_count) {
  if (!phase->nest)
    return 1;
  double count = (double)thread_count * BLOCKS_PER_THREAD;
  if (phase->sized && phase->iterations < count)
    count = phase->iterations;
  if (phase->bounded && phase_ns(phase) < count * BLOCK_NS)
    count = phase_ns(phase) / BLOCK_NS;
  return count < 1 ? 1 : (uint64_t)count;
}

void cpu_loop_run(struct workers *workers, struct operation *operation) {
  const struct lang_launch *launch = operation->loop.launch;
  const struct program *program = operation->program;
  struct run run = {.arguments = launch->arguments,
                    .deadline_ns = now_ns() + operation->loop.time_limit_ms * UINT64_C(1000000)};
  run.arguments.state = operation->scratch;
  run.arguments.control = &run;
  for (uint32_t i = 0; i < launch->phase_count; i++) {
    const struct lang_phase *phase = &launch->phases[i];
    run.entry = program->entries[i][phase->proved];
    run.block_count = count_blocks(phase, workers_thread_count(workers));
    if (phase->iterations != 0)
      workers_run(workers, run.block_count, run_block, &run);
  }
  operation->failure = run.failure;
}

struct program_needs cpu_loop_describe(const void *program) {
  (void)program;
  return (struct program_needs){0};
}
