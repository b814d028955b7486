#include "kernels/cuda/scan/runs.h"

#include "kernels/cuda/device/program.h"
#include "kernels/cuda/scan/kind.h"
#include "kernels/cuda/scan/scan.h"
#include "kernels/cuda/scan/segments.h"
#include "kernels/scan.h"

#include <sys/param.h>

enum { CUT_BLOCKS = 2048 }; /* with a length, which may leave most of them nothing to do */

static uint64_t tallies_of(uint64_t count) { return count / TALLY_ELEMENTS + 1; }
static uint64_t aligned(uint64_t bytes) { return roundup(bytes, (uint64_t)MEMORY_ALIGNMENT); }

static struct operation scan_of(const struct operation *operation, gpuprim_op op) {
  const gpuprim_type in = operation->in.type, out = operation->out.type;
  return (struct operation){.in.type = in, .out.type = out, .scan = scan_of_runs(in, out, op)};
}

uint64_t scan_runs_plan(const struct operation *operation, gpuprim_op op, uint64_t count, struct plan *plan) {
  const struct operation scan = scan_of(operation, op);
  union scan_kind kind = scan_kind_of(&scan);
  kind.folds = true;
  plan->gains_by_program = true;
  plan->recipe.variant = kind.variant;
  uint64_t bytes = 0;
  for (uint64_t blocks = tallies_of(count);; blocks = howmany(blocks, FOLD_THREADS)) {
    bytes += aligned(blocks * FOLD_LEFTOVER_BYTES);
    plan->cost_ns += LAUNCH_NS;
    if (blocks == 1)
      return bytes;
  }
}

cudaError_t scan_runs_launch(const struct operation *operation, gpuprim_op op, struct fold_job job,
                             cudaStream_t stream) {
  const struct cuda_program *program = operation->program;
  const struct operation scan = scan_of(operation, op);
  struct general_kind general = general_kind_of(&scan, false); /* a program's kernel does not read it */
  for (uint64_t blocks = tallies_of(job.count);; blocks = howmany(blocks, FOLD_THREADS)) {
    const dim3 grid = {(unsigned)(job.length ? MIN(blocks, CUT_BLOCKS) : blocks), 1, 1};
    CUDA_TRY(cudaLaunchKernel(program ? program->kernels[0] : general_fold_kernel, grid, (dim3){FOLD_THREADS, 1, 1},
                              (void *[]){&job, &general}, 0, stream));
    if (blocks == 1)
      return cudaSuccess;
    job.in = job.leftovers;
    job.leftovers = (char *)job.leftovers + aligned(blocks * FOLD_LEFTOVER_BYTES);
    job.level++;
  }
}

bool scan_is_by_offsets(const struct operation *operation) {
  struct scan rest = operation->scan;
  rest.reduces = false;
  rest.offsets.type = GPUPRIM_NO_TYPE;
  return operation->scan.reduces && operation->scan.offsets.type && scan_is_plain(&rest) && !rest.has_init &&
         rest.length && rest.length <= INT32_MAX && rest.accumulator == scan_of(operation, rest.op).scan.accumulator;
}

/* Each segment that has elements is a run. Its total goes to scratch memory, from where it is collected by its rank. */
struct course {
  struct ranking ranking;
  struct operation sum; /* of the tallies, whose `last` is 0. Its scratch comes after the rest. */
  struct fold_job fold;
  uint64_t scratch_bytes;
};

static void *take(struct course *course, char *scratch, uint64_t bytes) {
  void *taken = scratch ? scratch + course->scratch_bytes : NULL;
  course->scratch_bytes += aligned(bytes);
  return taken;
}

static struct course course_of(const struct operation *operation, struct plan *plan) {
  const struct scan *scan = &operation->scan;
  const uint64_t tallies = tallies_of(scan->length), words = tallies * (TALLY_ELEMENTS / 32);
  char *scratch = operation->scratch;
  struct course course = {0};
  struct ranking *ranking = &course.ranking;
  ranking->heads = take(&course, scratch, words * sizeof *ranking->heads);
  ranking->before = take(&course, scratch, words * sizeof *ranking->before);
  ranking->tallies = take(&course, scratch, tallies * sizeof *ranking->tallies);
  ranking->room = MIN(operation->out.count + 1, scan->length);
  course.fold = (struct fold_job){.in = operation->in.address,
                                  .count = scan->length,
                                  .room = ranking->room,
                                  .starts = ranking->heads,
                                  .tallies = ranking->tallies};
  course.fold.out = take(&course, scratch, ranking->room * gpuprim_type_size(operation->out.type));
  course.fold.leftovers = take(&course, scratch, scan_runs_plan(operation, scan->op, scan->length, plan));
  const struct operand all = {ranking->tallies, tallies, .type = GPUPRIM_U64};
  course.sum = (struct operation){OPERATION_SCAN,
                                  GPUPRIM_GPU_TO_GPU,
                                  .in = all,
                                  .out = all,
                                  .scratch = take(&course, scratch, 0),
                                  .scan = scan_of_runs(all.type, all.type, GPUPRIM_SUM)};
  course.sum.scan.length = tallies;
  return course;
}

gpuprim_status scan_offsets_plan(const struct cuda *cuda, const struct operation *operation, struct plan *plan,
                                 struct error *error) {
  const struct course course = course_of(operation, plan);
  struct plan of_sum = {0};
  TRY(cuda_scan_plan(cuda, &course.sum, &of_sum, error));
  plan->scratch_bytes = course.scratch_bytes + of_sum.scratch_bytes;
  return GPUPRIM_OK;
}

cudaError_t scan_offsets_launch(const struct operation *operation, uint32_t index, struct place *place) {
  uint64_t *failure = &place->host->failures[index];
  struct course course = course_of(operation, &(struct plan){0});
  course.sum.scratch_bytes = operation->scratch_bytes - course.scratch_bytes;
  CUDA_TRY(scan_rank_offsets(&operation->scan, &course.ranking, failure, place->stream));
  if (course.sum.in.count > 1)
    CUDA_TRY(cuda_scan_launch(&course.sum, index, place));
  CUDA_TRY(scan_runs_launch(operation, operation->scan.op, course.fold, place->stream));
  return scan_collect(operation, course.fold.out, &course.ranking, failure, place->stream);
}
