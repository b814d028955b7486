#include "kernels/cuda/steps.h"

#include "kernels/cuda/move.h"
#include "kernels/cuda/scan.h"

enum { SORT_PASS_BYTES = 4 }; /* the time of one of CUB's passes over a byte, in bytes of a copy */

static bool launches(struct steps *steps, uint64_t moved_bytes) {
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
  if (count && launches(steps, bytes_of(column)))
    steps->result = cudaMemsetAsync(column.address, 0, bytes_of(column), steps->place->stream);
  return column;
}

struct column steps_copy(struct steps *steps, const struct span *span) {
  const struct column column = steps_scratch(steps, span->type, span->count);
  const struct operation copy = {.kind = OPERATION_COPY,
                                 .in = *span,
                                 .out = {.address = column.address, .count = span->count, .type = span->type}};
  if (span->count && launches(steps, 2 * bytes_of(column)))
    steps->result = cuda_move_launch(&copy, steps->place);
  return column;
}

void steps_launch(struct steps *steps, const void *kernel, uint64_t blocks, size_t shared_bytes,
                  struct primitive_job job) {
  if (blocks && launches(steps, 0))
    steps->result = cudaLaunchKernel(kernel, (dim3){(unsigned)blocks, 1, 1}, (dim3){PRIMITIVE_THREADS, 1, 1},
                                     (void *[]){&job}, shared_bytes, steps->place->stream);
}

void steps_pass(struct steps *steps, const void *kernel, struct primitive_job job) {
  steps_launch(steps, kernel, divide_up(job.extent, PRIMITIVE_TILE), 0, job);
}

/* Never NULL at the launch, which CUB would take for a question. */
static void *storage_for(struct steps *steps, cudaError_t asked, const size_t *storage_bytes) {
  if (steps->result == cudaSuccess)
    steps->result = asked;
  return steps_scratch(steps, GPUPRIM_U8, *storage_bytes + 1).address;
}

void steps_select(struct steps *steps, struct cub_selection selection) {
  size_t bytes = 0;
  void *storage = storage_for(steps, cub_select(&selection, NULL, &bytes, NULL), &bytes);
  if (launches(steps, 0))
    steps->result = cub_select(&selection, storage, &bytes, steps->place->stream);
}

void steps_sum(struct steps *steps, struct tally *tallies, uint32_t count) {
  size_t bytes = 0;
  void *storage = storage_for(steps, cub_sum(tallies, count, NULL, &bytes, NULL), &bytes);
  if (launches(steps, 0))
    steps->result = cub_sum(tallies, count, storage, &bytes, steps->place->stream);
}

void steps_sort(struct steps *steps, struct cub_sorting *sorting) {
  const uint64_t passes = divide_up(sorting->end_bit - sorting->first_bit, CUB_PASS_BITS);
  size_t bytes = 0;
  void *storage = storage_for(steps, cub_sort(sorting, NULL, &bytes, NULL), &bytes);
  steps->plan.cost_ns += 2 * passes * LAUNCH_NS;
  if (launches(steps, passes * SORT_PASS_BYTES * sorting->count * (sorting->key_size + sorting->value_size)))
    steps->result = cub_sort(sorting, storage, &bytes, steps->place->stream);
}

struct column steps_scan(struct steps *steps, const uint64_t *length, uint32_t **starts) {
  const struct column scanned = steps_scratch(steps, steps->operation->out.type, steps->operation->in.count);
  struct operation scan = primitive_scan(steps->operation, scanned.address);
  struct plan plan = {0};
  scan.scan.ends_only = true;
  if (steps->operation->primitive->length.type)
    scan.scan.length_from = (struct span){(void *)length, 1, .type = GPUPRIM_U64};
  if (!scanned.count || steps->result != cudaSuccess)
    return scanned;
  if (cuda_scan_plan(steps->cuda, &scan, &plan, &(struct error){0})) /* only for a size past MOST_PLACES */
    steps->result = cudaErrorInvalidValue;
  steps->plan.needs_program = plan.needs_program;
  steps->plan.recipe = plan.recipe;
  scan.scratch = steps_scratch(steps, GPUPRIM_U8, plan.scratch_bytes).address;
  scan.scratch_bytes = plan.scratch_bytes;
  if (launches(steps, 2 * bytes_of(scanned))) {
    steps->result = cuda_scan_launch(&scan, steps->index, steps->place);
    *starts = (uint32_t *)cuda_scan_heads(steps->cuda, &scan);
  }
  return scanned;
}
