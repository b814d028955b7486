#include "kernels/cpu/loop.h"

#include "kernels/cpu/host/library.h"
#include "kernels/lang/launch.h"

#include <stdatomic.h>
#include <time.h>

enum {
  BLOCK_NS = 50000,       /* less work than this is not worth waking a thread for */
  BLOCKS_PER_THREAD = 16, /* evens out iterations of unequal length */
  PHASE_NS = 50,          /* with its look at the clock */
  ATOMIC_NS = 20,         /* where threads contend. A block that is alone needs no atomics. */
};

struct program {
  struct library library;
  lang_c_entry *entries[LANG_MAX_PHASES][2];
};

struct run {
  struct lang_arguments arguments;
  lang_c_entry *entry;
  uint64_t block_count, deadline_ns;
  const bool *stopped;
  _Atomic uint64_t failure, ended_blocks;
};

/* On one thread. */
static double phase_ns(const struct lang_phase *phase) {
  return phase->iterations * (phase->work.operations / 4 + phase->work.bytes / 16);
}

void cpu_loop_plan(const struct operation *operation, struct plan *plan) {
  const struct lang_launch *launch = operation->loop.launch;
  double cost_ns = 0;
  bool bounded = true;
  const bool solves = lang_solver_teams(launch->kernel);
  for (uint32_t i = 0; i < launch->phase_count; i++) {
    cost_ns += launch->phases[i].repeats * (phase_ns(&launch->phases[i]) + (solves ? PHASE_NS : 0));
    bounded &= launch->phases[i].bounded;
  }
  *plan = (struct plan){.cost_ns = bounded && cost_ns < 0x1p63 ? (uint64_t)cost_ns : COST_UNKNOWN,
                        .scratch_bytes = launch->state_bytes,
                        .needs_program = true,
                        .recipe = {launch->kernel, .variant = launch->variant}};
}

gpuprim_status cpu_loop_emit(const struct recipe *recipe, FILE *source, struct error *error) {
  return lang_emit(recipe->kernel, recipe->variant, LANG_C, source, error);
}

gpuprim_status cpu_loop_load(const struct recipe *recipe, const void *image, size_t image_bytes, void **program,
                             struct error *error) {
  TRY(library_load(image, image_bytes, sizeof(struct program), program, error));
  struct program *loaded = *program;
  gpuprim_status status = GPUPRIM_OK;
  for (uint32_t i = 0; !status && i < 2 * lang_phase_count(recipe->kernel); i++)
    status = library_find(&loaded->library, lang_entry_name(i / 2, i % 2).text, &loaded->entries[i / 2][i % 2], error);
  return library_keep_if(status, program);
}

static uint64_t now_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static bool expired(void *control) {
  const struct run *run = control;
  return __atomic_load_n(run->stopped, __ATOMIC_RELAXED) || now_ns() > run->deadline_ns;
}

static bool is_last(void *control) {
  struct run *run = control;
  return ++run->ended_blocks == run->block_count;
}

static void run_block(void *context, uint64_t block) {
  struct run *run = context;
  const uint64_t failure = run->entry(&run->arguments, block, run->block_count, expired, is_last);
  if (failure)
    atomic_compare_exchange_strong(&run->failure, &(uint64_t){0}, failure);
}

static uint64_t count_blocks(const struct lang_phase *phase, unsigned thread_count) {
  if (!phase->nest || phase->queues || phase->iterations * phase->work.atomics * ATOMIC_NS > phase_ns(phase))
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
                    .deadline_ns = now_ns() + operation->loop.time_limit_ms * UINT64_C(1000000),
                    .stopped = &operation->loop.stopped};
  run.arguments.state = operation->scratch;
  run.arguments.control = &run;
  for (size_t i = 0; launch->lengths && i < LIMIT_PARAMETERS; i++) {
    LANG_READ_LENGTH(launch->lengths->items[i], run.arguments.values[i].bits, run.failure)
  }
  for (uint32_t i = 0; i < launch->phase_count; i = lang_next_phase(launch->kernel, i, operation->scratch)) {
    const struct lang_phase *phase = &launch->phases[i];
    run.entry = program->entries[i][phase->proved];
    run.block_count = count_blocks(phase, workers_thread_count(workers));
    run.ended_blocks = 0;
    if (phase->runs)
      workers_run(workers, run.block_count, run_block, &run);
  }
  operation->failure = run.failure;
}

struct program_needs cpu_loop_describe(const void *program) {
  (void)program;
  return (struct program_needs){0};
}
