#include "kernels/cuda/scan/runs.h"

#include "kernels/arithmetic/elements.h"
#include "kernels/cuda/device/program.h"
#include "kernels/cuda/scan/kind.h"
#include "kernels/cuda/scan/segments.h"
#include "kernels/scan.h"

#include <sys/param.h>

enum { CUT_BLOCKS = 4096 }; /* with a length, which may leave most of them nothing to do */
/* 6 MiB. On an H200 that takes a reduction by key of 2^26 f32 from 218 us to 204. */
enum { TILES_AHEAD = 400 };

static uint64_t aligned(uint64_t bytes) { return roundup(bytes, (uint64_t)MEMORY_ALIGNMENT); }

static struct operation scan_of(const struct operation *operation, gpuprim_op op) {
  const gpuprim_type in = operation->in.type, out = operation->out.type;
  return (struct operation){.in.type = in, .out.type = out, .scan = scan_of_runs(in, out, op)};
}

static unsigned tile_of(const struct operation *operation, gpuprim_op op) {
  const gpuprim_type accumulator = scan_of(operation, op).scan.accumulator;
  return FOLD_TILE_BYTES / scan_method_sizes(scan_method_of(op, accumulator, false, false)).total_bytes;
}

uint64_t scan_runs_plan(const struct operation *operation, gpuprim_op op, uint64_t count, struct plan *plan) {
  const struct operation scan = scan_of(operation, op);
  union scan_kind kind = scan_kind_of(&scan);
  kind.folds = true;
  plan->gains_by_program = true;
  plan->recipe.variant = kind.variant;
  uint64_t bytes = aligned(FOLD_LEFTOVER_BYTES); /* for a launch that only reports */
  for (uint64_t blocks = count / tile_of(operation, op) + 1;; blocks = howmany(blocks, FOLD_THREADS)) {
    bytes += aligned(blocks * FOLD_LEFTOVER_BYTES);
    plan->cost_ns += LAUNCH_NS;
    if (blocks == 1)
      return bytes;
  }
}

cudaError_t scan_runs_launch(const struct operation *operation, gpuprim_op op, struct fold_job job,
                             const struct place *place) {
  const struct cuda_program *program = operation->program;
  const struct operation scan = scan_of(operation, op);
  struct general_kind general = general_kind_of(&scan, false); /* a program's kernel does not read it */
  job.in_size = general.in.size;
  const bool on_host = operation->in.on_host || (job.offsets.address && operation->scan.offsets.on_host);
  job.tiles_ahead = on_host ? 0 : TILES_AHEAD;
  for (uint64_t blocks = job.count / tile_of(operation, op) + 1;; blocks = howmany(blocks, FOLD_THREADS)) {
    const uint64_t further = job.level ? 0 : howmany(job.offsets.segments, FOLD_SEGMENTS);
    const dim3 grid = {(unsigned)(job.length ? MIN(blocks, CUT_BLOCKS) : blocks + further), 1, 1};
    CUDA_TRY(cuda_launch_overlapping(place->cuda, program ? program->kernels[0] : general_fold_kernel, grid,
                                     (dim3){FOLD_THREADS, 1, 1}, job.starts && !job.level ? FOLD_LIST_BYTES : 0,
                                     (void *[]){&job, &general}, place->stream));
    if (blocks == 1 && (job.level || !job.offsets.has_empty))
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
         rest.length && rest.length <= INT32_MAX && operation->out.count && operation->out.count <= INT32_MAX &&
         rest.accumulator == scan_of(operation, rest.op).scan.accumulator;
}

/* The scratch memory starts with `has_empty` and the `firsts`. */
static uint64_t index_bytes(const struct operation *operation) {
  return aligned((operation->scan.length / tile_of(operation, operation->scan.op) + 3) * sizeof(unsigned));
}

void scan_offsets_plan(const struct operation *operation, struct plan *plan) {
  const struct scan *scan = &operation->scan;
  plan->scratch_bytes = index_bytes(operation) + scan_runs_plan(operation, scan->op, scan->length, plan);
}

cudaError_t scan_offsets_launch(const struct operation *operation, uint64_t *failure, const struct place *place) {
  const struct scan *scan = &operation->scan;
  const unsigned size = (unsigned)gpuprim_type_size(scan->offsets.type);
  const bool is_signed = gpuprim_type_class(scan->offsets.type) == GPUPRIM_SIGNED;
  unsigned *index = operation->scratch;
  struct fold_job job = {.in = operation->in.address,
                         .out = operation->out.address,
                         .leftovers = (char *)index + index_bytes(operation),
                         .count = scan->length,
                         .room = operation->out.count,
                         .offsets = {.address = scan->offsets.address,
                                     .segments = (unsigned)operation->out.count,
                                     .size = size,
                                     .tile = tile_of(operation, scan->op),
                                     .most = MIN(scan->length, UINT64_MAX >> (64 - 8 * size + is_signed)),
                                     .empty = convert_bits(scan->accumulator, operation->out.type, scan->identity),
                                     .firsts = index + 1,
                                     .has_empty = scan->needs_elements ? index : NULL,
                                     .bad_offsets = SCAN_BAD_OFFSETS,
                                     .no_extreme = SCAN_NO_EXTREME}};
  job.offsets.failure = (unsigned long long *)failure;
  CUDA_TRY(scan_find_firsts(&job, place->stream));
  return scan_runs_launch(operation, scan->op, job, place);
}
