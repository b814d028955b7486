#include "kernels/cuda/loop.h"

#include "kernels/lang/launch.h"

enum {
  /* Once the time is up, the blocks that are left must still start and leave. */
  MOST_BLOCKS = 1 << 22,
  UNSIZED_BLOCKS_PER_MULTIPROCESSOR = 32,
  /* A launch does not watch the clock if it would end in time even at this many times its estimate. */
  ESTIMATE_MARGIN = 1024,
};

/* Rough figures for a GPU of the Hopper class. */
enum {
  OPERATIONS_PER_NS = 10000,
  THREAD_OPERATION_NS = 3, /* when each waits for the last */
  THREAD_ACCESS_NS = 100,
  HOST_THREAD_ACCESS_NS = 1000,
};

static uint64_t estimate_ns(const struct loop *loop) {
  const struct lang_launch *launch = loop->launch;
  const double bytes_per_ns = loop->on_host ? HOST_BYTES_PER_NS : DEVICE_BYTES_PER_NS;
  const double access_ns = loop->on_host ? HOST_THREAD_ACCESS_NS : THREAD_ACCESS_NS;
  double cost_ns = 0;
  for (uint32_t i = 0; i < launch->phase_count; i++) {
    const struct lang_phase *phase = &launch->phases[i];
    const struct lang_work *work = &phase->work;
    if (!phase->bounded)
      return COST_UNKNOWN;
    cost_ns += LAUNCH_NS + work->operations * THREAD_OPERATION_NS + work->accesses * access_ns +
               phase->iterations * (work->bytes / bytes_per_ns + work->operations / OPERATIONS_PER_NS);
  }
  return cost_ns < 0x1p63 ? (uint64_t)cost_ns : COST_UNKNOWN;
}

void cuda_loop_plan(const struct operation *operation, struct plan *plan) {
  const struct lang_launch *launch = operation->loop.launch;
  *plan = (struct plan){.cost_ns = estimate_ns(&operation->loop),
                        .scratch_bytes = launch->state_bytes,
                        .needs_program = true,
                        .recipe = {launch->kernel, launch->variant}};
}

cudaError_t cuda_loop_load(const struct recipe *recipe, const void *cubin, struct cuda_program **program) {
  const uint32_t count = 2 * lang_phase_count(recipe->kernel);
  CUDA_TRY(cuda_program_open(cubin, count, program));
  for (uint32_t i = 0; i < count; i++)
    CUDA_TRY(cuda_program_add(*program, lang_entry_name(i / 2, i % 2).text));
  return cudaSuccess;
}

static unsigned count_blocks(const struct lang_phase *phase, uint32_t multiprocessors) {
  if (!phase->sized)
    return multiprocessors * UNSIZED_BLOCKS_PER_MULTIPROCESSOR;
  const double tiles = (phase->iterations + phase->tile_iterations - 1) / phase->tile_iterations;
  return tiles < MOST_BLOCKS ? (unsigned)tiles : MOST_BLOCKS;
}

cudaError_t cuda_loop_launch(const struct operation *operation, const struct loop_place *place) {
  const struct lang_launch *launch = operation->loop.launch;
  const struct cuda_program *program = operation->program;
  const uint64_t limit_ns = operation->loop.time_limit_ms * UINT64_C(1000000);
  struct lang_arguments arguments = launch->arguments;
  arguments.state = operation->scratch;
  arguments.control = place->control;
  arguments.failure = place->failure;
  arguments.serial = place->serial;
  arguments.time_limit_ns = estimate_ns(&operation->loop) < limit_ns / ESTIMATE_MARGIN ? 0 : limit_ns;
  for (uint32_t i = 0; i < launch->phase_count; i++) {
    const struct lang_phase *phase = &launch->phases[i];
    if (phase->iterations == 0)
      continue;
    const dim3 grid = {count_blocks(phase, place->multiprocessors), 1, 1};
    const dim3 block = {phase->nest ? LANG_BLOCK_THREADS : 1, 1, 1};
    const cudaError_t result = cudaLaunchKernel(program->kernels[2 * i + phase->proved], grid, block,
                                                (void *[]){&arguments}, 0, place->stream);
    if (result != cudaSuccess)
      return result;
  }
  return cudaSuccess;
}
