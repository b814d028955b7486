#include "kernels/cuda/primitives/steps.h"

#include "kernels/cuda/expression/evaluator.h"
#include "kernels/cuda/lines/lines.h"
#include "kernels/cuda/move/move.h"
#include "kernels/cuda/primitives/cub_primitives.h"
#include "kernels/cuda/primitives/primitives.h"
#include "kernels/cuda/scan/runs.h"
#include "kernels/primitive.h"

#include <sys/param.h>

enum { SECTOR_BYTES = 32 }; /* what a load or a store out of order moves */
enum { UNASKED_SHARED_BYTES = 48 << 10 };

struct steps {
  const struct cuda *cuda;
  const struct operation *operation;
  struct place *place;                /* NULL while planning */
  struct plan plan;                   /* so far */
  uint64_t jumps, most_scratch_bytes; /* before any was freed */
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

uint64_t steps_mark(const struct steps *steps) { return steps->plan.scratch_bytes; }

void steps_free_since(struct steps *steps, uint64_t mark) {
  steps->most_scratch_bytes = MAX(steps->most_scratch_bytes, steps->plan.scratch_bytes);
  steps->plan.scratch_bytes = mark;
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

/* Returns whether to launch it now. */
static bool prepares(struct steps *steps, const void *kernel, uint64_t blocks, size_t shared_bytes) {
  if (!blocks || !steps_launches(steps, 0))
    return false;
  if (shared_bytes > UNASKED_SHARED_BYTES)
    steps->result =
        cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, (int)steps_shared_bytes(steps));
  return steps->result == cudaSuccess;
}

void steps_launch_task(struct steps *steps, const void *kernel, uint64_t blocks, unsigned threads, size_t shared_bytes,
                       const void *task) {
  if (prepares(steps, kernel, blocks, shared_bytes))
    steps->result = cudaLaunchKernel(kernel, (dim3){(unsigned)blocks, 1, 1}, (dim3){threads, 1, 1},
                                     (void *[]){(void *)task}, shared_bytes, steps->place->stream);
}

void steps_launch_overlapping(struct steps *steps, const void *kernel, uint64_t blocks, unsigned threads,
                              size_t shared_bytes, const void *task) {
  if (prepares(steps, kernel, blocks, shared_bytes))
    steps->result = cuda_launch_overlapping(steps->cuda, kernel, (dim3){(unsigned)blocks, 1, 1}, (dim3){threads, 1, 1},
                                            shared_bytes, (void *[]){(void *)task}, steps->place->stream);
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
  const struct cub_selection selection = {flags, job->in, job->out, job->count, .stride = 1};
  size_t bytes = 0;
  void *storage = storage_for(steps, cub_select(&selection, NULL, &bytes, NULL), &bytes);
  if (steps_launches(steps, 0))
    steps->result = cub_select(&selection, storage, &bytes, steps->place->stream);
}

void steps_fold(struct steps *steps, const struct primitive_job *job) {
  const struct operation *operation = steps->operation;
  const gpuprim_op op = operation->primitive->settings.op;
  const uint64_t leftover_bytes = scan_runs_plan(operation, op, job->extent, &steps->plan);
  const struct fold_job fold = {.in = operation->in.address,
                                .out = operation->out.address,
                                .leftovers = steps_scratch(steps, GPUPRIM_U8, leftover_bytes).address,
                                .count = job->extent,
                                .room = operation->out.count,
                                .length = (const unsigned long long *)job->lengths,
                                .starts = job->starts,
                                .tallies = job->tallies};
  if (steps_launches(steps, 0))
    steps->result = scan_runs_launch(operation, op, fold, steps->place);
}

struct divisor steps_divisor(uint64_t extent) {
  return divisor_of(extent);
}

void steps_axes(const struct steps *steps, enum role role, struct layout *axes) {
  *axes = primitive_axes(steps->operation, role);
}

void steps_find_extremes(struct steps *steps, const struct primitive_job *job) {
  const struct layout in = primitive_axes(steps->operation, ROLE_IN), out = primitive_axes(steps->operation, ROLE_OUT);
  const struct line_fold fold = {.lines = {job->in.address,
                                           job->out.address,
                                           job->in.type,
                                           job->out.type,
                                           {in.shape[0], in.strides[0], out.strides[0]},
                                           {in.shape[1], in.strides[1], 0},
                                           {in.shape[2], in.strides[2], out.strides[2]},
                                           {0}},
                                 .op = job->descending ? GPUPRIM_MAX : GPUPRIM_MIN,
                                 .result = LINE_PLACE,
                                 .length = job->lengths};
  void *scratch = steps_scratch(steps, GPUPRIM_U8, lines_scratch_bytes(&fold)).address;
  if (steps_launches(steps, 0))
    steps->result = lines_launch(&fold, scratch, steps->place);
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

static struct plan plan_of(struct steps *steps) {
  steps->plan.scratch_bytes = MAX(steps->plan.scratch_bytes, steps->most_scratch_bytes);
  return steps->plan;
}

cudaError_t steps_plan(const struct cuda *cuda, const struct operation *operation, own_steps *all, struct plan *plan) {
  struct steps steps = {.cuda = cuda, .operation = operation};
  all(&steps, cuda, operation, NULL);
  *plan = plan_of(&steps);
  return steps.result;
}

cudaError_t steps_run(const struct operation *operation, own_steps *all, uint32_t index, struct place *place) {
  struct steps steps = {.cuda = place->cuda, .operation = operation, .place = place};
  all(&steps, place->cuda, operation, &place->host->failures[index]);
  return steps.result;
}

gpuprim_status cuda_primitive_plan(struct backend *backend, const struct operation *operation, struct plan *plan,
                                   struct error *error) {
  struct steps steps = {.cuda = cuda_of(backend), .operation = operation};
  go_through(&steps, NULL);
  *plan = plan_of(&steps);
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
