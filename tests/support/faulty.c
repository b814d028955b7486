#include "tests/support/faulty.h"

#include "kernels/expression/evaluation.h"
#include "kernels/toolchain.h"
#include "proto/spin.h"
#include "server/daemon.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

enum { MOST_DELAY_NS = 100000 };

struct held {
  struct launch launch;
  uint64_t due_ns;
};

static const struct backend_table *real;
static struct backend_table table;
static struct backend_options options;
static struct {
  struct held held[LANE_DEPTH];
  uint64_t submitted, passed_on, told;
  uint64_t posted; /* the last launch that was */
} lanes[LANES];
static volatile sig_atomic_t released;
static bool broken;
static uint64_t lags_until_ns;
static char gained_program; /* its address stands for all those of FILL_THAT_GAINS */
static struct fault_plan *fault_plan;

static bool must_fail(enum fault_kind kind) {
  if (!fault_plan || fault_plan->kind != kind || fault_plan->countdown-- != 1)
    return false;
  errno = ENOMEM;
  return true;
}

/* The linker's --wrap sends the calls here. */
#define FALLIBLE(name, failure, parameters, arguments)                                                                 \
  void *__real_##name parameters, *__wrap_##name parameters;                                                           \
  void *__wrap_##name parameters { return must_fail(FAULT_HEAP) ? (failure) : __real_##name arguments; }

FALLIBLE(malloc, NULL, (size_t size), (size))
FALLIBLE(calloc, NULL, (size_t count, size_t size), (count, size))
FALLIBLE(realloc, NULL, (void *old, size_t size), (old, size))
FALLIBLE(aligned_alloc, NULL, (size_t alignment, size_t size), (alignment, size))
FALLIBLE(strdup, NULL, (const char *text), (text))
FALLIBLE(strndup, NULL, (const char *text, size_t size), (text, size))
FALLIBLE(open_memstream, NULL, (char **text, size_t *size), (text, size))
FALLIBLE(mmap, MAP_FAILED, (void *at, size_t size, int access, int flags, int file, off_t offset),
         (at, size, access, flags, file, offset))

static bool fills_with(const struct operation *operation, uint64_t bits) {
  return operation->kind == OPERATION_FILL && operation->fill_bits == bits;
}

static bool gains(uint64_t bits) { return bits >> 20 == FILL_THAT_GAINS >> 20; }

static bool lags(const struct operation *operation) {
  return operation->kind == OPERATION_FILL && gains(operation->fill_bits) && operation->fill_bits & LAGS &&
         !operation->program;
}

static void on_signal(int number) { released = number; }

static gpuprim_status open_faulty(const struct backend_options *given, struct backend **backend, struct error *error) {
  options = *given;
  signal(SIGUSR1, on_signal);
  if (getenv(SLOW_START_VARIABLE))
    for (options.starts_slowly(options.wake_context, "a test holds the start"); !released;)
      usleep(1000);
  TRY(real->open(given, backend, error));
  (*backend)->table = &table;
  return GPUPRIM_OK;
}

static gpuprim_status allocate_dirty(struct backend *backend, uint64_t size_bytes, void **address, bool *zeroed,
                                     struct error *error) {
  if (size_bytes == SIZE_THAT_FAILS || must_fail(FAULT_DEVICE))
    return FAIL(error, GPUPRIM_OUT_OF_MEMORY, "no device memory: an injected failure");
  TRY(real->allocate(backend, size_bytes, address, zeroed, error));
  if (real == &cpu_backend) /* a GPU's pool is dirty by itself */
    memset(*address, 0xa5, size_bytes);
  *zeroed = false;
  return GPUPRIM_OK;
}

static gpuprim_status allocate_exportable_faulty(struct backend *backend, uint64_t size_bytes,
                                                 struct exportable *memory, struct error *error) {
  if (must_fail(FAULT_DEVICE))
    return FAIL(error, GPUPRIM_OUT_OF_MEMORY, "no device memory: an injected failure");
  return real->allocate_exportable(backend, size_bytes, memory, error);
}

static gpuprim_status pin_faulty(struct backend *backend, void *mapping, uint64_t size_bytes, struct error *error) {
  if (must_fail(FAULT_DEVICE))
    return FAIL(error, GPUPRIM_OUT_OF_MEMORY, "cannot pin memory: an injected failure");
  return real->pin(backend, mapping, size_bytes, error);
}

static gpuprim_status emit_faulty(struct backend *backend, const struct recipe *recipe, FILE *source,
                                  struct command *command, struct error *error) {
  if (!gains(recipe->variant))
    return real->emit(backend, recipe, source, command, error);
  const uint16_t number = (uint16_t)recipe->variant;
  fprintf(source, "%u", number);
  *command = number == COMPILER_THAT_FAILS        ? (struct command){{"false"}}
             : number == COMPILER_THAT_IS_MISSING ? (struct command){{"gpuprim-missing-compiler"}}
             : number == COMPILER_THAT_HANGS      ? (struct command){{"sleep", "1000"}}
                                                  : (struct command){{"dd", "of=" COMMAND_OUTPUT}};
  return GPUPRIM_OK;
}

static void unload_faulty(struct backend *backend, void *program) {
  if (program != &gained_program)
    real->unload(backend, program);
}

static gpuprim_status load_faulty(struct backend *backend, const struct recipe *recipe, const void *image,
                                  size_t image_bytes, void **program, struct error *error) {
  if (must_fail(FAULT_DEVICE))
    return FAIL(error, GPUPRIM_OUT_OF_MEMORY, "cannot load the program: an injected failure");
  *program = &gained_program;
  return gains(recipe->variant) ? GPUPRIM_OK : real->load(backend, recipe, image, image_bytes, program, error);
}

static gpuprim_status plan_faulty(struct backend *backend, const struct operation *operation, struct plan *plan,
                                  struct error *error) {
  if (fills_with(operation, FILL_THAT_SYNCS))
    real->trim(backend); /* which synchronises a stream */
  if (operation->kind == OPERATION_FILL && gains(operation->fill_bits)) {
    *plan = (struct plan){.cost_ns = operation->fill_bits & SEEMS_SHORT ? 1000 : NS_PER_SECOND,
                          .gains_by_program = true,
                          .recipe.variant = operation->fill_bits & ~(uint64_t)(SEEMS_SHORT | LAGS)};
    return GPUPRIM_OK;
  }
  if (fills_with(operation, FILL_THAT_HOLDS)) {
    plan->cost_ns = COST_UNKNOWN;
    return GPUPRIM_OK;
  }
  TRY(real->plan(backend, operation, plan, error));
  if (operation->kind == OPERATION_EVALUATE && operation->evaluation->expression->has_lines &&
      getenv(FOLD_SCRATCH_VARIABLE))
    plan->scratch_bytes += FOLD_SCRATCH_BYTES;
  return GPUPRIM_OK;
}

static gpuprim_status submit_late(struct backend *backend, unsigned lane, struct launch launch, struct error *error) {
  (void)backend;
  if (lanes[lane].submitted - lanes[lane].told >= LANE_DEPTH)
    return FAIL(error, GPUPRIM_DEVICE_ERROR, "lane %u is over its depth", lane);
  if (lanes[lane].posted > lanes[lane].told)
    return FAIL(error, GPUPRIM_DEVICE_ERROR, "lane %u has a launch behind a post", lane);
  launch.hurried = false; /* it is passed on when the real back end may not be ready for that */
  const uint64_t delay_ns = random() % 2 ? (uint64_t)random() % MOST_DELAY_NS : 0;
  for (size_t i = 0; i < launch.count; i++)
    if (lags(launch.operations[i]))
      lags_until_ns = MAX(lags_until_ns, now_ns()) + LAG_MS * NS_PER_MS;
  lanes[lane].held[lanes[lane].submitted++ % LANE_DEPTH] =
      (struct held){launch, MAX(lags_until_ns, now_ns()) + delay_ns};
  return GPUPRIM_OK;
}

static bool post_at_times(struct backend *backend, unsigned lane, struct launch launch) {
  broken |= lane >= SMALL_LANES || (!launch.chains && launch.count > 1) || lanes[lane].submitted > lanes[lane].told;
  if (random() % 2 || submit_late(backend, lane, launch, &(struct error){0}))
    return false;
  lanes[lane].posted = lanes[lane].submitted;
  return true;
}

static gpuprim_status pass_on(struct backend *backend, unsigned lane, struct error *error) {
  for (; lanes[lane].passed_on < lanes[lane].submitted; lanes[lane].passed_on++) {
    const struct held *held = &lanes[lane].held[lanes[lane].passed_on % LANE_DEPTH];
    if (now_ns() < held->due_ns || (fills_with(held->launch.operations[0], FILL_THAT_HOLDS) && !released))
      break;
    for (size_t i = 0; i < held->launch.count; i++) {
      struct operation *operation = held->launch.operations[i];
      broken |= fills_with(operation, FILL_THAT_BREAKS);
      if (operation->program == &gained_program) {
        operation->program = NULL;
        operation->fill_bits = FILL_COMPILED;
      }
    }
    TRY(real->submit(backend, lane, held->launch, error));
  }
  return GPUPRIM_OK;
}

static gpuprim_status poll_late(struct backend *backend, uint64_t finished[LANES], struct error *error) {
  for (unsigned lane = 0; lane < LANES; lane++)
    TRY(pass_on(backend, lane, error));
  if (broken)
    return FAIL(error, GPUPRIM_DEVICE_ERROR, "an injected sticky error");
  TRY(real->poll(backend, finished, error));
  for (unsigned lane = 0; lane < LANES; lane++)
    finished[lane] = lanes[lane].told += finished[lane] > lanes[lane].told && random() % 4 == 0;
  return GPUPRIM_OK;
}

/* Spare calls are allowed, and they stand in for a timer. */
static void arm_at_once(struct backend *backend) {
  (void)backend;
  nanosleep(&(struct timespec){.tv_nsec = 10000}, NULL);
  options.wake(options.wake_context);
}

static const struct backend_table *wrap(const struct backend_table *chosen) {
  real = chosen;
  table = *real;
  table.open = open_faulty;
  table.allocate = allocate_dirty;
  table.allocate_exportable = allocate_exportable_faulty;
  table.pin = pin_faulty;
  table.emit = emit_faulty;
  table.unload = unload_faulty;
  table.load = load_faulty;
  table.plan = plan_faulty;
  table.submit = submit_late;
  table.post = post_at_times;
  table.poll = poll_late;
  table.arm = arm_at_once;
  return &table;
}

int main(int argc, char **argv) {
  const char *path = getenv(FAULT_PLAN_VARIABLE);
  if (path) {
    const int file = open(path, O_RDWR);
    fault_plan = mmap(NULL, sizeof *fault_plan, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (fault_plan == MAP_FAILED || close(file))
      return 1;
  }
  return daemon_main(argc, argv, wrap);
}
