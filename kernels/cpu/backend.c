/* The CPU back end. Each lane is a thread that sleeps until it has a launch, and the lanes share one set of workers. A
 * launch that is over sooner than a thread wakes runs at once in `submit`, if its lane is idle. */
#include "kernels/backend.h"
#include "kernels/cpu/expression/evaluate.h"
#include "kernels/cpu/host/library.h"
#include "kernels/cpu/host/memory.h"
#include "kernels/cpu/loop.h"
#include "kernels/cpu/primitives/group.h"
#include "kernels/cpu/primitives/primitives.h"
#include "kernels/cpu/scan/operators.h"
#include "kernels/cpu/scan/scan.h"
#include "kernels/cpu/strided.h"
#include "kernels/scalar.h"
#include "proto/spin.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
  OPERATION_COST_NS = 100,
  BYTES_PER_NS = 8, /* read plus written */
  ELEMENT_NS = 2,   /* read or written by a scan that is not plain */
  LINE_BYTES = 64,
  FUNCTION_ELEMENT_NS = 20,
  AT_ONCE_COST_NS = 5000,
  MERGED_COST_NS = 10000,
  MOST_CPUS = 8192, /* Linux's own limit */
};

struct lane {
  struct cpu *cpu;
  pthread_t thread;
  sem_t queued;
  struct launch queue[LANE_DEPTH];       /* one with no operations ends the thread */
  uint64_t queue_end, submitted, polled; /* the loop thread's */
  _Atomic uint64_t finished;
};

struct cpu {
  struct backend backend;
  struct backend_options options;
  struct workers *workers;
  _Atomic bool armed;
  unsigned started_lanes;
  struct lane lanes[LANES];
};

static struct cpu *cpu_of(struct backend *backend) { return (struct cpu *)backend; }

static bool has_functions(const struct scan *scan) { return scan->transform_function || scan->op_function; }

/* What strides add to the time of an operation. */
static uint64_t scattered_ns(const struct operation *operation) {
  return (operation->in.count + operation->out.count) * ELEMENT_NS +
         (strided_traffic_bytes(&operation->in, LINE_BYTES) + strided_traffic_bytes(&operation->out, LINE_BYTES)) /
             BYTES_PER_NS;
}

static uint64_t contiguous_ns(const struct operation *operation) {
  if (operation->kind == OPERATION_PRIMITIVE)
    return OPERATION_COST_NS + cpu_primitive_cost_ns(operation);
  const struct scan *scan = &operation->scan;
  if (operation->kind == OPERATION_SCAN && !cpu_scan_is_plain(scan))
    return OPERATION_COST_NS + (operation->in.count + operation->out.count + scan->offsets.count) *
                                   (has_functions(scan) ? FUNCTION_ELEMENT_NS : ELEMENT_NS);
  return OPERATION_COST_NS + (operand_bytes(&operation->in) + operand_bytes(&operation->out)) / BYTES_PER_NS;
}

static uint64_t burst_ns(const struct burst *burst) {
  uint64_t sum_ns = 0;
  for (const struct bare_scan *scan = burst->scans; scan < burst->scans + burst->count; scan++)
    sum_ns += OPERATION_COST_NS + 2 * operand_bytes(&scan->in) / BYTES_PER_NS;
  return sum_ns;
}

static uint64_t cost_ns(const struct operation *operation) {
  if (operation->kind == OPERATION_BURST)
    return burst_ns(&operation->burst);
  if (operation->kind == OPERATION_EVALUATE)
    return cpu_evaluation_cost_ns(operation->evaluation);
  return contiguous_ns(operation) + (operation->in.layout || operation->out.layout ? scattered_ns(operation) : 0);
}

static void run_staged(struct workers *workers, struct operation *operation) {
  struct staging staging;
  scan_stage(operation, &staging);
  for (unsigned i = 0; i < staging.count; i++)
    i == staging.scan ? cpu_scan_run(workers, &staging.steps[i]) : cpu_strided_run(workers, &staging.steps[i]);
  operation->failure = staging.steps[staging.scan].failure;
}

static void run_bare_scan(struct workers *workers, const struct bare_scan *bare) {
  const struct scan scan = {bare->op,
                            .accumulator = bare->out.type,
                            .exclusive = bare->exclusive,
                            .identity = op_identity(bare->op, bare->out.type),
                            .outer = 1,
                            .length = bare->in.count,
                            .inner = 1};
  cpu_scan_run(workers,
               &(struct operation){OPERATION_SCAN, GPUPRIM_GPU_TO_GPU, .in = bare->in, .out = bare->out, .scan = scan});
}

static void run_operation(struct workers *workers, struct operation *operation) {
  const struct operand *in = &operation->in, *out = &operation->out;
  switch (operation->kind) {
  case OPERATION_FILL:
    cpu_fill(workers, out, operation->fill_bits);
    break;
  case OPERATION_COPY:
    cpu_copy(workers, in->address, out->address, operand_bytes(out));
    break;
  case OPERATION_WRITE:
    cpu_copy(workers, operation->data, out->address, operand_bytes(out));
    break;
  case OPERATION_READ:
    cpu_copy(workers, in->address, operation->data, operand_bytes(in));
    break;
  case OPERATION_SCAN:
    (scan_is_strided(operation) ? run_staged : cpu_scan_run)(workers, operation);
    break;
  case OPERATION_BURST:
    for (uint32_t i = 0; i < operation->burst.count; i++)
      run_bare_scan(workers, &operation->burst.scans[i]);
    break;
  case OPERATION_EVALUATE:
    cpu_evaluate(workers, operation);
    break;
  case OPERATION_STRIDED:
    cpu_strided_run(workers, operation);
    break;
  case OPERATION_PRIMITIVE:
    cpu_primitive_run(workers, operation);
    break;
  case OPERATION_GROUP:
    cpu_group_run(workers, operation);
    break;
  case OPERATION_LOOP:
    cpu_loop_run(workers, operation);
    break;
  }
}

/* A lane stores `finished` and then looks at `armed`; `arm` stores `armed` and then looks at `finished`. All four are
 * sequentially consistent, so at least one side sees the other's store. */
static void wake_if_armed(struct cpu *cpu) {
  if (atomic_exchange(&cpu->armed, false))
    cpu->options.wake(cpu->options.wake_context);
}

static void run_launch(struct lane *lane, struct launch launch) {
  const uint64_t start_ns = launch.took_ns ? now_ns() : 0;
  for (size_t i = 0; i < launch.count; i++)
    run_operation(lane->cpu->workers, launch.operations[i]);
  if (launch.took_ns)
    *launch.took_ns = now_ns() - start_ns;
  atomic_fetch_add(&lane->finished, 1);
  wake_if_armed(lane->cpu);
}

static void *run_lane(void *argument) {
  struct lane *lane = argument;
  pthread_setname_np(pthread_self(), "gpuprim-lane");
  for (uint64_t next = 0;; next++) {
    TEMP_FAILURE_RETRY(sem_wait(&lane->queued));
    const struct launch launch = lane->queue[next % LANE_DEPTH];
    if (!launch.operations)
      return NULL;
    run_launch(lane, launch);
  }
}

static void enqueue(struct lane *lane, struct launch launch) {
  lane->queue[lane->queue_end++ % LANE_DEPTH] = launch;
  sem_post(&lane->queued);
}

static void read_model_name(struct device *device) {
  FILE *file = fopen("/proc/cpuinfo", "re");
  if (!file)
    return;
  char line[sizeof device->name];
  while (fgets(line, sizeof line, file) && sscanf(line, "model name : %[^\n]", device->name) != 1)
    continue;
  fclose(file);
}

static gpuprim_status describe(struct device *device, struct error *error) {
  cpu_set_t allowed[MOST_CPUS / CPU_SETSIZE];
  if (sched_getaffinity(0, sizeof allowed, allowed))
    return FAIL(error, GPUPRIM_SYSTEM_ERROR, "cannot count the processors: %s", strerror(errno));
  *device = (struct device){.name = "CPU",
                            .granule_bytes = (uint64_t)getpagesize(),
                            .memory_bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE),
                            .shares_host_memory = true,
                            .multiprocessors = (uint32_t)CPU_COUNT_S(sizeof allowed, allowed),
                            .side_by_side = 1,
                            .warp_sizes = {1},
                            .warp_size_count = 1,
                            .preferred_warp_size = 1};
  read_model_name(device);
  return GPUPRIM_OK;
}

static gpuprim_status start(struct cpu *cpu, struct error *error) {
  TRY(describe(&cpu->backend.device, error));
  TRY(workers_create(cpu->backend.device.multiprocessors, &cpu->workers, error));
  for (; cpu->started_lanes < LANES; cpu->started_lanes++) {
    struct lane *lane = &cpu->lanes[cpu->started_lanes];
    lane->cpu = cpu;
    sem_init(&lane->queued, 0, 0);
    const int failure = start_thread_for_tasks(&lane->thread, run_lane, lane);
    if (failure)
      return FAIL(error, GPUPRIM_SYSTEM_ERROR, "cannot start a lane's thread: %s", strerror(failure));
  }
  return GPUPRIM_OK;
}

static void cpu_close(struct backend *backend) {
  struct cpu *cpu = cpu_of(backend);
  for (struct lane *lane = cpu->lanes; lane < cpu->lanes + cpu->started_lanes; lane++) {
    enqueue(lane, (struct launch){0});
    pthread_join(lane->thread, NULL);
    sem_destroy(&lane->queued);
  }
  workers_destroy(cpu->workers);
  free(cpu);
}

static gpuprim_status cpu_open(const struct backend_options *options, struct backend **backend, struct error *error) {
  struct cpu *cpu = calloc(1, sizeof *cpu);
  if (!cpu)
    return FAIL(error, GPUPRIM_OUT_OF_MEMORY, "no memory for the CPU back end");
  cpu->backend.table = &cpu_backend;
  cpu->options = *options;
  const gpuprim_status status = start(cpu, error);
  if (status == GPUPRIM_OK)
    *backend = &cpu->backend;
  else
    cpu_close(&cpu->backend);
  return status;
}

static gpuprim_status cpu_pin(struct backend *backend, void *mapping, uint64_t size_bytes, struct error *error) {
  (void)backend, (void)mapping, (void)size_bytes, (void)error;
  return GPUPRIM_OK; /* the CPU sees every mapping as it is */
}

static void cpu_unpin(struct backend *backend, void *mapping, uint64_t size_bytes) {
  (void)backend, (void)mapping, (void)size_bytes;
}

static gpuprim_status cpu_plan(struct backend *backend, const struct operation *operation, struct plan *plan,
                               struct error *error) {
  (void)backend, (void)error;
  if (operation->kind == OPERATION_LOOP)
    cpu_loop_plan(operation, plan);
  else
    plan->cost_ns = cost_ns(operation);
  if (operation->kind == OPERATION_PRIMITIVE)
    plan->scratch_bytes = cpu_primitive_scratch_bytes(operation);
  if (operation->kind == OPERATION_GROUP)
    cpu_group_plan(operation, plan);
  if (scan_is_strided(operation)) {
    struct staging staging;
    scan_stage(operation, &staging);
    plan->scratch_bytes = staging.scratch_bytes;
  }
  if (operation->kind == OPERATION_SCAN && has_functions(&operation->scan)) {
    plan->needs_program = true;
    plan->recipe = (struct recipe){.functions = {operation->scan.transform_function, operation->scan.op_function}};
  }
  /* A merged launch is a loop here, which saves a thread's wake-up for each operation. */
  plan->merged_ns = plan->cost_ns <= MERGED_COST_NS ? plan->cost_ns + !plan->cost_ns : 0;
  return GPUPRIM_OK;
}

static gpuprim_status cpu_emit(struct backend *backend, const struct recipe *recipe, FILE *source,
                               struct command *command, struct error *error) {
  (void)backend;
  *command = library_command();
  if (recipe->kernel)
    return cpu_loop_emit(recipe, source, error);
  cpu_functions_emit(recipe, source);
  return GPUPRIM_OK;
}

static gpuprim_status cpu_load(struct backend *backend, const struct recipe *recipe, const void *image,
                               size_t image_bytes, void **program, struct error *error) {
  (void)backend;
  return (recipe->kernel ? cpu_loop_load : cpu_functions_load)(recipe, image, image_bytes, program, error);
}

static void cpu_unload(struct backend *backend, void *program) {
  (void)backend;
  library_unload(program);
}

static bool is_brief(struct launch launch) {
  uint64_t total_ns = 0;
  for (size_t i = 0; i < launch.count; i++) {
    const struct operation *operation = launch.operations[i];
    if (operation->program || (total_ns += cost_ns(operation)) > AT_ONCE_COST_NS)
      return false;
  }
  return true;
}

static gpuprim_status cpu_submit(struct backend *backend, unsigned lane_index, struct launch launch,
                                 struct error *error) {
  (void)error;
  struct lane *lane = &cpu_of(backend)->lanes[lane_index];
  if (atomic_load(&lane->finished) == lane->submitted++ && is_brief(launch))
    run_launch(lane, launch);
  else
    enqueue(lane, launch);
  return GPUPRIM_OK;
}

static gpuprim_status cpu_poll(struct backend *backend, uint64_t finished[LANES], struct error *error) {
  (void)error;
  struct lane *lanes = cpu_of(backend)->lanes;
  for (unsigned i = 0; i < LANES; i++)
    finished[i] = lanes[i].polled = atomic_load(&lanes[i].finished);
  return GPUPRIM_OK;
}

static void cpu_arm(struct backend *backend) {
  struct cpu *cpu = cpu_of(backend);
  atomic_store(&cpu->armed, true);
  for (unsigned i = 0; i < LANES; i++)
    if (atomic_load(&cpu->lanes[i].finished) != cpu->lanes[i].polled)
      wake_if_armed(cpu);
}

const struct backend_table cpu_backend = {
    .name = "cpu",
    .open = cpu_open,
    .close = cpu_close,
    .allocate = cpu_allocate,
    .release = cpu_release,
    .allocate_exportable = cpu_allocate_exportable,
    .adopt = cpu_adopt,
    .release_exportable = cpu_release_exportable,
    .pin = cpu_pin,
    .unpin = cpu_unpin,
    .trim = cpu_trim,
    .plan = cpu_plan,
    .emit = cpu_emit,
    .load = cpu_load,
    .unload = cpu_unload,
    .describe = cpu_loop_describe,
    .submit = cpu_submit,
    .poll = cpu_poll,
    .arm = cpu_arm,
};
