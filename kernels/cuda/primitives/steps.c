#include "kernels/cuda/primitives/steps.h"

#include "kernels/cuda/device/program.h"
#include "kernels/cuda/move/move.h"
#include "kernels/cuda/primitives/cub_primitives.h"
#include "kernels/cuda/primitives/primitives.h"
#include "kernels/cuda/scan/fold_job.h"
#include "kernels/cuda/scan/kind.h"
#include "kernels/primitive.h"
#include "kernels/scan.h"

enum { SECTOR_BYTES = 32 }; /* what a load or a store out of order moves */
enum { UNASKED_SHARED_BYTES = 48 << 10 };

struct steps {
  const struct cuda *cuda;
  const struct operation *operation;
  struct place *place; /* NULL while planning */
  struct plan plan;    /* so far */
  uint64_t jumps;
  cudaError_t result;
};

struct column steps_column(const struct steps *steps, enum role role) {
  return column_of(primitive_operand(steps->operation, role));
}

const struct primitive_settings *steps_settings(const struct steps *steps) {
  return &steps->operation->primitive->settings;
}

bool steps_on_host(const struct steps *steps, enum role role) {
  return primitive_operand(steps->operation, role)->on_host;
}
bool steps_must_repeat(const struct steps *steps) { return steps->operation->determinism != GPUPRIM_NOT_GUARANTEED; }
void steps_jump(struct steps *steps, uint64_t jumps) { steps->jumps += jumps; }

/* Counts a step that moves so many bytes. Returns whether to launch it now, and set `result`. */
static bool steps_launches(struct steps *steps, uint64_t moved_bytes) {
  steps->plan.cost_ns += LAUNCH_NS + moved_bytes / DEVICE_BYTES_PER_NS;
  return steps->place && steps->result == cudaSuccess;
}

static uint64_t bytes_of(struct column column) { return column.count * column.format.size; }

struct column steps_scratch(struct steps *steps, gpuprim_type type, uint64_t count) {
  char *const address = steps->place && count ? (char *)steps->operation->scratch + steps->plan.scratch_bytes : NULL;
  const struct column column = {address, count, type, format_of(type)};
  steps->plan.scratch_bytes += divide_up(bytes_of(column), MEMORY_ALIGNMENT) * MEMORY_ALIGNMENT;
  return column;
}

struct column steps_zeros(struct steps *steps, gpuprim_type type, uint64_t count) {
  const struct column column = steps_scratch(steps, type, count);
  if (count && steps_launches(steps, bytes_of(column)))
    steps->result = cudaMemsetAsync(column.address, 0, bytes_of(column), steps->place->stream);
  return column;
}

struct column steps_near_and_still(struct steps *steps, enum role role) {
  const struct operand *operand = primitive_operand(steps->operation, role);
  if (!steps->operation->primitive->in_place && !operand->on_host)
    return column_of(operand);
  const struct column column = steps_scratch(steps, operand->type, operand->count);
  const struct operation copy = {.kind = OPERATION_COPY,
                                 .in = *operand,
                                 .out = {.address = column.address, .count = operand->count, .type = operand->type}};
  if (operand->count && steps_launches(steps, 2 * bytes_of(column)))
    steps->result = cuda_move_launch(&copy, steps->place);
  return column;
}

void steps_move(struct steps *steps, uint64_t bytes) { steps->plan.cost_ns += bytes / DEVICE_BYTES_PER_NS; }
size_t steps_shared_bytes(const struct steps *steps) { return steps->cuda->shared_bytes; }

void steps_launch_task(struct steps *steps, const void *kernel, uint64_t blocks, unsigned threads, size_t shared_bytes,
                       const void *task) {
  if (!blocks || !steps_launches(steps, 0))
    return;
  if (shared_bytes > UNASKED_SHARED_BYTES)
    steps->result =
        cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, (int)steps_shared_bytes(steps));
  if (steps->result == cudaSuccess)
    steps->result = cudaLaunchKernel(kernel, (dim3){(unsigned)blocks, 1, 1}, (dim3){threads, 1, 1},
                                     (void *[]){(void *)task}, shared_bytes, steps->place->stream);
}

void steps_launch(struct steps *steps, const void *kernel, uint64_t blocks, size_t shared_bytes,
                  const struct primitive_job *job) {
  steps_launch_task(steps, kernel, blocks, PRIMITIVE_THREADS, shared_bytes, job);
}

/* Never NULL at the launch, which CUB would take for a question. */
static void *storage_for(struct steps *steps, cudaError_t asked, const size_t *storage_bytes) {
  if (steps->result == cudaSuccess)
    steps->result = asked;
  return steps_scratch(steps, GPUPRIM_U8, *storage_bytes + 1).address;
}

void steps_select(struct steps *steps, const struct primitive_job *job, const uint8_t *flags) {
  const struct cub_selection selection = {flags, job->in, job->out, job->count};
  size_t bytes = 0;
  void *storage = storage_for(steps, cub_select(&selection, NULL, &bytes, NULL), &bytes);
  if (steps_launches(steps, 0))
    steps->result = cub_select(&selection, storage, &bytes, steps->place->stream);
}

void steps_sum(struct steps *steps, struct tally *tallies, uint32_t count) {
  size_t bytes = 0;
  void *storage = storage_for(steps, cub_sum(tallies, count, NULL, &bytes, NULL), &bytes);
  if (steps_launches(steps, 0))
    steps->result = cub_sum(tallies, count, storage, &bytes, steps->place->stream);
}

void steps_fold(struct steps *steps, const struct primitive_job *job, uint64_t tallies) {
  const struct operation *operation = steps->operation;
  const struct cuda_program *program = operation->program;
  const gpuprim_type in = operation->in.type, out = operation->out.type;
  const struct operation scan = {
      .in.type = in, .out.type = out, .scan = scan_of_runs(in, out, operation->primitive->settings.op)};
  struct general_kind general = general_kind_of(&scan, false); /* a program's kernel does not read it */
  union scan_kind kind = scan_kind_of(&scan);
  kind.folds = true;
  steps->plan.gains_by_program = true;
  steps->plan.recipe.variant = kind.variant;
  struct fold_job fold = {.in = operation->in.address,
                          .out = operation->out.address,
                          .count = job->extent,
                          .room = operation->out.count,
                          .length = (const unsigned long long *)job->lengths,
                          .starts = job->starts,
                          .tallies = job->tallies};
  for (uint64_t blocks = tallies;; blocks = divide_up(blocks, FOLD_THREADS)) {
    fold.leftovers = steps_scratch(steps, GPUPRIM_U8, blocks * FOLD_LEFTOVER_BYTES).address;
    if (steps_launches(steps, 0))
      steps->result =
          cudaLaunchKernel(program ? program->kernels[0] : general_fold_kernel, (dim3){(unsigned)blocks, 1, 1},
                           (dim3){FOLD_THREADS, 1, 1}, (void *[]){&fold, &general}, 0, steps->place->stream);
    if (blocks == 1)
      return;
    fold = (struct fold_job){.in = fold.leftovers, .out = fold.out, .count = blocks, .room = fold.room};
  }
}

static void go_through(struct steps *steps, uint64_t *failure) {
  const struct primitive *primitive = steps->operation->primitive;
  const struct primitive_settings *settings = steps_settings(steps);
  const uint64_t extent = primitive_extent(steps->operation);
  const struct primitive_job job = {.in = steps_column(steps, ROLE_IN),
                                    .out = steps_column(steps, ROLE_OUT),
                                    .side = steps_column(steps, ROLE_SIDE),
                                    .side_out = steps_column(steps, ROLE_SIDE_OUT),
                                    .extent = extent,
                                    .rows = settings->rows,
                                    .row_length = extent / settings->rows,
                                    .side_row_length = primitive->side.count / settings->rows,
                                    .failure = failure,
                                    .count = steps_column(steps, ROLE_COUNT),
                                    .descending = settings->descending,
                                    .right = settings->right,
                                    .truncate = settings->truncate,
                                    .binning = primitive->binning,
                                    .even = primitive->even,
                                    .wide = primitive->wide};
  take_steps(steps, primitive->kind, job);
}

gpuprim_status cuda_primitive_plan(struct backend *backend, const struct operation *operation, struct plan *plan,
                                   struct error *error) {
  struct steps steps = {.cuda = cuda_of(backend), .operation = operation};
  go_through(&steps, NULL);
  *plan = steps.plan;
  bool on_host = false;
  for (enum role role = ROLE_IN; role < ROLE_COUNT; role++) {
    const struct operand *operand = primitive_operand(operation, role);
    plan->cost_ns += operand_bytes(operand) / (operand->on_host ? HOST_BYTES_PER_NS : DEVICE_BYTES_PER_NS);
    on_host |= operand->on_host;
  }
  plan->cost_ns += steps.jumps * SECTOR_BYTES / (on_host ? HOST_BYTES_PER_NS : DEVICE_BYTES_PER_NS);
  return cuda_check(steps.result, "plan a primitive", error);
}

cudaError_t cuda_primitive_launch(const struct operation *operation, uint32_t index, struct place *place) {
  struct steps steps = {.cuda = place->cuda, .operation = operation, .place = place};
  go_through(&steps, &place->host->failures[index]);
  return steps.result;
}
