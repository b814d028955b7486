#include "kernels/cuda/loop/loop.h"

#include <sys/param.h>

enum {
  UNSIZED_BLOCKS_PER_MULTIPROCESSOR = 32,
  /* The last block gathers a reduction's parts. With many it gets none of its own, and so starts on them sooner. */
  MOST_PARTS_WITHOUT_GATHERER = 1024,
  /* A launch does not watch the clock if it would end in time even at this many times its estimate. */
  ESTIMATE_MARGIN = 1024,
  /* What is small enough to be merged. */
  MERGED_BLOCKS = 4,
  MERGED_MOST_NS = 8000,
};

/* Rough figures for a GPU of the Hopper class. */
enum {
  OPERATIONS_PER_NS = 10000,
  ATOMICS_PER_NS = 250,
  THREAD_OPERATION_NS = 3, /* when each waits for the last */
  TILE_NS = 500,
  THREAD_ACCESS_NS = 100,
  HOST_THREAD_ACCESS_NS = 1000,
  HOST_ATOMIC_NS = 10,
  QUEUE_WIDTH = 32, /* iterations that the one block of a nest with a queue gets through in the time of one */
};

static uint64_t estimate_ns(const struct loop *loop) {
  const struct lang_launch *launch = loop->launch;
  const double bytes_per_ns = loop->on_host ? HOST_BYTES_PER_NS : DEVICE_BYTES_PER_NS;
  const double access_ns = loop->on_host ? HOST_THREAD_ACCESS_NS : THREAD_ACCESS_NS;
  double cost_ns = 0;
  for (uint32_t i = 0; i < launch->phase_count; i++) {
    const struct lang_phase *phase = &launch->phases[i];
    const struct lang_work *work = &phase->work, *own = &phase->thread_work;
    if (!phase->bounded)
      return COST_UNKNOWN;
    double phase_ns = 0;
    if (phase->queues)
      phase_ns += phase->iterations * (own->operations * THREAD_OPERATION_NS + own->accesses * access_ns) / QUEUE_WIDTH;
    /* A team's idle threads take as long as its busy ones. */
    const uint32_t threads = phase->block[0] * phase->block[1] * phase->block[2];
    const uint32_t lanes = phase->tile_iterations > 1 ? 1 : (threads + 31) / 32 * 32;
    phase_ns += LAUNCH_NS + own->operations * THREAD_OPERATION_NS + own->accesses * access_ns +
                phase->iterations * (work->bytes / bytes_per_ns + own->operations * lanes / OPERATIONS_PER_NS +
                                     work->atomics * (loop->on_host ? HOST_ATOMIC_NS : 1.0 / ATOMICS_PER_NS));
    cost_ns += phase->repeats * phase_ns;
  }
  return cost_ns < 0x1p63 ? (uint64_t)cost_ns : COST_UNKNOWN;
}

static bool needs_clock(const struct loop *loop, uint64_t cost_ns) {
  return cost_ns >= loop->time_limit_ms * UINT64_C(1000000) / ESTIMATE_MARGIN;
}

static double count_tiles(const struct lang_phase *phase) {
  return (phase->iterations + phase->tile_iterations - 1) / phase->tile_iterations;
}

static uint32_t merged_blocks(const struct lang_launch *launch) {
  const double tiles = launch->phase_count == 1 ? count_tiles(launch->phases) : 1;
  return tiles < 1 ? 1 : tiles < MERGED_BLOCKS ? (uint32_t)tiles : MERGED_BLOCKS;
}

/* A launch that can be merged always is, if only with itself: a compiler might contract other products and sums in the
 * merged entry point than in the phases' own. */
static uint64_t estimate_merged_ns(const struct loop *loop, uint64_t cost_ns) {
  const struct lang_launch *launch = loop->launch;
  const double access_ns = loop->on_host ? HOST_THREAD_ACCESS_NS : THREAD_ACCESS_NS;
  double merged_ns = 1;
  for (const struct lang_phase *phase = launch->phases; phase < launch->phases + launch->phase_count; phase++)
    merged_ns += count_tiles(phase) / merged_blocks(launch) *
                 (TILE_NS + phase->work.operations * THREAD_OPERATION_NS + phase->work.accesses * access_ns);
  return !lang_merges(launch->kernel, launch->cuda_variant) || needs_clock(loop, cost_ns) ||
                 !(merged_ns <= MERGED_MOST_NS)
             ? 0
             : (uint64_t)merged_ns;
}

void cuda_loop_plan(const struct operation *operation, struct plan *plan) {
  const struct lang_launch *launch = operation->loop.launch;
  const uint64_t cost_ns = estimate_ns(&operation->loop);
  const uint64_t merged_ns = estimate_merged_ns(&operation->loop, cost_ns);
  *plan = (struct plan){.cost_ns = cost_ns,
                        .merged_ns = merged_ns,
                        .scratch_bytes = merged_ns ? launch->state_bytes : 0,
                        .needs_program = true,
                        .recipe = {launch->kernel, .variant = launch->cuda_variant}};
}

cudaError_t cuda_loop_load(const struct recipe *recipe, const void *cubin, struct cuda_program **program) {
  const bool solves = lang_solver_teams(recipe->kernel);
  const uint32_t count = solves ? 1 : lang_phase_count(recipe->kernel);
  CUDA_TRY(cuda_program_open(cubin, 3 * count + 1, program));
  /* The proved entry points come first, so that they alone make up the description. Then each phase has a checked one,
   * and a tallying one or NULL. The last is for lengths or merged launches. */
  for (uint32_t i = 0; i < count; i++)
    CUDA_TRY(cuda_program_add(*program, solves ? LANG_SOLVER_ENTRY(true) : lang_entry_name(i, true).text));
  const struct program_needs needs = (*program)->needs;
  for (uint32_t i = 0; i < count; i++)
    CUDA_TRY(cuda_program_add(*program, solves ? LANG_SOLVER_ENTRY(false) : lang_entry_name(i, false).text));
  for (uint32_t i = 0; !solves && i < count; i++) {
    if (lang_tallies(recipe->kernel, i))
      CUDA_TRY(cuda_program_add(*program, lang_tallying_name(i).text));
    else
      (*program)->count++;
  }
  if (lang_has_lengths(recipe->variant))
    CUDA_TRY(cuda_program_add(*program, LANG_LENGTHS_ENTRY));
  else if (lang_merges(recipe->kernel, recipe->variant))
    CUDA_TRY(cuda_program_add(*program, LANG_MERGED_ENTRY));
  (*program)->needs = needs;
  return cudaSuccess;
}

struct program_needs cuda_loop_describe(const void *program) {
  return ((const struct cuda_program *)program)->needs;
}

static unsigned count_blocks(const struct lang_phase *phase, uint32_t multiprocessors) {
  return phase->sized || phase->queues ? lang_blocks(phase) : multiprocessors * UNSIZED_BLOCKS_PER_MULTIPROCESSOR;
}

/* With no more teams than it takes to run each nest in the fewest rounds, since each one more makes their meetings
 * slower. On an H200 a step of conjugate gradients with 1,024 tiles takes 12.7 us with 512 teams, and 13.7 with 528. */
static cudaError_t launch_solver(const struct operation *operation, void **parameters, uint32_t parameter_count,
                                 struct place *place) {
  const struct lang_launch *launch = operation->loop.launch;
  const struct cuda_program *program = operation->program;
  const uint32_t multiprocessors = place->multiprocessors;
  uint64_t running = 0;
  const unsigned most_teams = multiprocessors * lang_solver_teams(launch->kernel);
  unsigned team_count = 1;
  bool proved = true;
  for (uint32_t i = 0; i < launch->phase_count; i++) {
    const struct lang_phase *phase = &launch->phases[i];
    running |= (uint64_t)phase->runs << i;
    proved &= phase->proved || !phase->runs;
    const unsigned tiles = count_blocks(phase, multiprocessors);
    team_count = MAX(team_count, howmany(tiles, howmany(tiles, most_teams)));
  }
  const unsigned depth = MIN(howmany(team_count, multiprocessors), lang_solver_depth(launch->kernel));
  parameters[parameter_count] = &running;
  return cuda_launch_overlapping(place->cuda, program->kernels[!proved], (dim3){howmany(team_count, depth), 1, 1},
                                 (dim3){LANG_BLOCK_THREADS, depth, 1}, 0, parameters, place->stream);
}

static void set_arguments(const struct operation *operation, uint32_t index, struct place *place,
                          struct lang_arguments *arguments) {
  *arguments = operation->loop.launch->arguments;
  arguments->state = operation->scratch;
  arguments->control = place->device->loop_controls[index];
  arguments->failure = &place->host->failures[index];
  arguments->serial = place->serial += LANG_MAX_PHASES;
  arguments->time_limit_ns = 0;
}

cudaError_t cuda_loop_launch(const struct operation *operation, uint32_t index, struct place *place) {
  const struct lang_launch *launch = operation->loop.launch;
  const struct cuda_program *program = operation->program;
  struct lang_arguments arguments;
  set_arguments(operation, index, place, &arguments);
  _Static_assert(sizeof place->device->loop_state >= LANG_MOST_STATE_BYTES, "a lane has no room for a kernel's state");
  arguments.state = (uint64_t *)place->device->loop_state + LIMIT_PARAMETERS;
  if (needs_clock(&operation->loop, estimate_ns(&operation->loop)))
    arguments.time_limit_ns = operation->loop.time_limit_ms * UINT64_C(1000000);
  if (launch->lengths)
    CUDA_TRY(cudaLaunchKernel(program->kernels[program->count - 1], (dim3){1, 1, 1}, (dim3){LIMIT_PARAMETERS, 1, 1},
                              (void *[]){&arguments, launch->lengths}, 0, place->stream));
  const struct lang_signature *signature = lang_signature(launch->kernel);
  void *parameters[2 + LIMIT_PARAMETERS] = {&arguments};
  uint32_t count = 1;
  for (uint32_t i = 0; i < signature->parameter_count; i++)
    if (signature->parameters[i].rank)
      parameters[count++] = &arguments.values[i].address;
  if (lang_solver_teams(launch->kernel))
    return launch_solver(operation, parameters, count, place);
  for (uint32_t i = 0; i < launch->phase_count; i++) {
    const struct lang_phase *phase = &launch->phases[i];
    if (!phase->runs)
      continue;
    const uint32_t entry = i + launch->phase_count * (phase->tally_bytes ? 2 : !phase->proved);
    unsigned blocks = count_blocks(phase, place->cuda->backend.device.multiprocessors);
    blocks += phase->reduces && blocks > MOST_PARTS_WITHOUT_GATHERER;
    CUDA_TRY(cuda_launch_overlapping(place->cuda, program->kernels[entry], (dim3){blocks, 1, 1},
                                     (dim3){phase->block[0], phase->block[1], phase->block[2]}, phase->tally_bytes,
                                     parameters, place->stream));
  }
  return cudaSuccess;
}

size_t cuda_loop_job_bytes(const struct operation *operation) {
  const uint32_t parameters = lang_signature(operation->loop.launch->kernel)->parameter_count;
  return offsetof(struct lang_job, arguments.values) + parameters * sizeof(uint64_t);
}

void cuda_loop_job(const struct operation *operation, uint32_t index, struct place *place, struct lang_job *job) {
  const struct lang_launch *launch = operation->loop.launch;
  job->blocks = merged_blocks(launch);
  job->running_phases = job->proved_phases = 0;
  for (uint32_t i = 0; i < launch->phase_count; i++) {
    job->running_phases |= (uint64_t)launch->phases[i].runs << i;
    job->proved_phases |= (uint64_t)launch->phases[i].proved << i;
  }
  set_arguments(operation, index, place, &job->arguments);
}

const void *cuda_loop_merged_kernel(const struct operation *operation) {
  const struct cuda_program *program = operation->program;
  return program->kernels[program->count - 1];
}
