#include "kernels/cuda/scan/scan.h"

#include "kernels/arithmetic/scaled.h"
#include "kernels/cuda/device/tuning.h"
#include "kernels/cuda/scan/board.h"
#include "kernels/cuda/scan/builtin.h"
#include "kernels/cuda/scan/cub_scan.h"
#include "kernels/cuda/scan/kind.h"
#include "kernels/cuda/scan/runs.h"
#include "kernels/cuda/scan/segments.h"
#include "kernels/scan.h"

#include <sys/param.h>

enum { MERGED_MOST_ELEMENTS = 16384, MERGED_TILE_ELEMENTS = 4096 };

/* The indices of the built-in scans, plus one, by the types and the operator that a request names. */
static uint8_t builtin_places[GPUPRIM_F64 + 1][GPUPRIM_F64 + 1][GPUPRIM_XOR + 1];

static void index_builtins(void) {
  for (gpuprim_type in = GPUPRIM_BOOL; in <= GPUPRIM_F64; in++)
    for (gpuprim_type out = GPUPRIM_BOOL; out <= GPUPRIM_F64; out++)
      for (size_t i = 0; i < builtin_scan_count; i++) {
        const struct scan_kernels *row = &builtin_scans[i];
        const union scan_kind kind = scan_kind_of(
            &(struct operation){.in.type = in, .out.type = out, .scan = {.op = row->op, .accumulator = out}});
        if (row->in == kind.in && row->out == kind.out)
          builtin_places[in][out][row->op] = (uint8_t)(i + 1);
      }
}

static const struct scan_kernels *find_builtin(const struct operation *operation) {
  const unsigned place = builtin_places[operation->in.type][operation->out.type][operation->scan.op];
  const struct scan *scan = &operation->scan;
  return place && scan_is_plain(scan) && scan->accumulator == operation->out.type ? &builtin_scans[place - 1] : NULL;
}

bool cuda_scan_is_built_in(const struct operation *operation) { return find_builtin(operation); }

uint16_t cuda_scan_builtin_index(gpuprim_type in, gpuprim_type out, gpuprim_op op) {
  return (uint16_t)(builtin_places[in][out][op] - 1);
}

static bool uses_cub(const struct cuda *cuda, const struct operation *operation) {
  return cuda->options.scan_engine == SCAN_ENGINE_CUB && scan_is_plain(&operation->scan) && cub_scan_allowed(operation);
}

static cudaError_t allow_ring(const void *ring) {
  return cudaFuncSetAttribute(ring, cudaFuncAttributeMaxDynamicSharedMemorySize, RING_BYTES);
}

cudaError_t cuda_scan_open(struct cuda *cuda) {
  struct cudaFuncAttributes ring;
  int shared_bytes;
  index_builtins();
  CUDA_TRY(cudaFuncGetAttributes(&ring, builtin_scans->ring));
  CUDA_TRY(cudaDeviceGetAttribute(&shared_bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, cuda->options.device));
  cuda->has_ring =
      !cuda->options.no_bulk_copy && ring.ptxVersion >= 90 && shared_bytes >= RING_BYTES + RING_STATIC_BYTES;
  for (size_t i = 0; cuda->has_ring && builtin_scans[i].ring; i++)
    CUDA_TRY(allow_ring(builtin_scans[i].ring));
  return cudaSuccess;
}

/* How a scan of at least one element runs. Its scratch holds the four arrays in this order. */
struct course {
  union scan_kind kind;
  struct scan_task task;
  uint64_t tiles;
  bool on_host, general;
  uint64_t totals_bytes; /* 0 if the lane's board will do */
  uint64_t length_bytes, heads_bytes;
  uint64_t scanned_bytes; /* of a reduction by offsets */
};

static struct course course_of(const struct cuda *cuda, const struct operation *operation, bool general) {
  const struct scan *scan = &operation->scan;
  struct course course = {.kind = scan_kind_of(operation), .general = general};
  const struct scan_layout *layout = &course.task.layout;
  const enum scan_method method = scan_method_of(scan->op, scan->accumulator, course.kind.recurs, false);
  course.tiles = scan_lay_out(general ? general_tiling(course.kind, method) : scan_kind_tiling(course.kind),
                              scan->outer, scan->length, scan->inner, &course.task.layout);
  course.task.board.tiles = (unsigned)course.tiles;
  course.on_host = operation->in.on_host || scan->decays.on_host || (operation->out.on_host && !scan->reduces);
  course.kind.ring = cuda->has_ring && !general && !course.on_host && !course.kind.staged &&
                     course.tiles > (uint64_t)PLAIN_MOST_TILES * scan_multiprocessors(cuda);
  /* A product's scaled numbers cost less than a second launch, until memory bounds it. */
  course.kind.tries = scan_is_scaled(scan) && (course.kind.recurs || (course.kind.ring && !course.kind.reduces));
  course.totals_bytes = scan_board_bytes(layout, general ? 2 * (size_t)scan_method_sizes(method).total_bytes
                                                         : scan_kind_node_bytes(course.kind));
  course.length_bytes = course.kind.cut ? MEMORY_ALIGNMENT : 0;
  course.heads_bytes = roundup(scan_heads_bytes(scan, &course.task), (uint64_t)MEMORY_ALIGNMENT);
  course.scanned_bytes =
      scan->reduces && scan->offsets.type ? operation->in.count * gpuprim_type_size(operation->out.type) : 0;
  return course;
}

static const void *builtin_kernel(const struct operation *operation, bool ring) {
  const struct scan_kernels *builtin = find_builtin(operation);
  return !builtin ? NULL : ring ? builtin->ring : builtin->plain;
}

/* Until its program is there, a built-in scan takes the plain kernel in place of the ring, and any other the general.
 */
static struct course course_without_program(const struct cuda *cuda, const struct operation *operation) {
  const struct scan_kernels *builtin = find_builtin(operation);
  struct course course = course_of(cuda, operation, !builtin);
  if (builtin && !builtin->ring)
    course.kind.ring = course.kind.tries = false;
  return course;
}

static uint64_t scratch_bytes_of(const struct course *course) {
  return course->totals_bytes + course->length_bytes + course->heads_bytes + course->scanned_bytes;
}

uint64_t cuda_scan_merged_ns(const struct cuda *cuda, const struct operation *operation) {
  if (operation->in.count > MERGED_MOST_ELEMENTS || !find_builtin(operation) || uses_cub(cuda, operation))
    return 0;
  const uint64_t trip_ns = operation->in.on_host || operation->out.on_host ? HOST_TRIP_NS : DEVICE_TRIP_NS;
  return 2 * trip_ns * howmany(operation->in.count, MERGED_TILE_ELEMENTS);
}

gpuprim_status cuda_scan_plan(const struct cuda *cuda, const struct operation *operation, struct plan *plan,
                              struct error *error) {
  if (uses_cub(cuda, operation))
    return cuda_check(cub_scan_scratch_bytes(operation, &plan->scratch_bytes), "plan a scan", error);
  if ((plan->merged_ns = cuda_scan_merged_ns(cuda, operation)) || !operation->in.count)
    return GPUPRIM_OK;
  if (scan_is_by_offsets(operation)) {
    scan_offsets_plan(operation, plan);
    return GPUPRIM_OK;
  }
  plan->needs_program = operation->scan.transform_function || operation->scan.op_function;
  const struct course course = course_of(cuda, operation, false);
  const struct course meanwhile = plan->needs_program ? course : course_without_program(cuda, operation);
  if (MAX(course.tiles, meanwhile.tiles) > INT32_MAX / 2)
    return FAIL(error, GPUPRIM_LIMIT, "the array has too many elements for one scan on the GPU");
  plan->scratch_bytes = MAX(scratch_bytes_of(&course), scratch_bytes_of(&meanwhile));
  plan->gains_by_program = !plan->needs_program && !builtin_kernel(operation, course.kind.ring);
  plan->recipe = (struct recipe){.functions = {operation->scan.transform_function, operation->scan.op_function},
                                 .variant = course.kind.variant};
  return GPUPRIM_OK;
}

cudaError_t cuda_scan_load(const struct recipe *recipe, const void *cubin, struct cuda_program **program) {
  const union scan_kind kind = {.variant = recipe->variant};
  CUDA_TRY(cuda_program_open(cubin, 2, program));
  CUDA_TRY(cuda_program_add(*program, "scan"));
  if (kind.tries)
    CUDA_TRY(cuda_program_add(*program, "rescan"));
  return kind.ring ? allow_ring((*program)->kernels[0]) : cudaSuccess;
}

void cuda_scan_job(const struct operation *operation, struct scan_job *job) {
  const struct scan *scan = &operation->scan;
  job->in = operation->in.address;
  job->out = operation->out.address;
  job->count = operation->in.count;
  job->init = scan->has_init ? scan->init : scan->identity;
  job->exclusive = scan->exclusive;
  job->has_init = scan->has_init;
}

/* The element that a scan starts at. */
static void *origin_of(const struct scan *scan, struct operand operand) {
  return scan->reverse && operand.count
             ? (char *)operand.address + operand_bytes(&operand) - gpuprim_type_size(operand.type)
             : operand.address;
}

static void set_arrays(struct scan_task *task, const struct operation *operation, struct operand out) {
  const struct scan *scan = &operation->scan;
  cuda_scan_job(operation, &task->job);
  task->job.in = origin_of(scan, operation->in);
  task->job.out = origin_of(scan, out);
  task->decays = origin_of(scan, scan->decays);
  task->decay = scan->decay;
  task->inits = origin_of(scan, scan->inits);
  task->shares_init = scan->inits.count == 1;
  task->job.has_init |= scan->inits.type != GPUPRIM_NO_TYPE;
}

static cudaError_t launch_pass(const struct operation *operation, struct course *course, enum scan_pass pass,
                               struct place *place) {
  const struct cuda_program *program = operation->program;
  const bool rescans = pass == PASS_IF_DOUBTFUL, ring = course->kind.ring && !rescans;
  const void *kernel = program           ? program->kernels[rescans]
                       : course->general ? general_scan_kernel
                                         : builtin_kernel(operation, ring);
  struct general_kind kind; /* no other kernel reads it */
  if (course->general)
    kind = general_kind_of(operation, !rescans);
  course->task.pass = pass;
  CUDA_TRY(scan_board_open(&course->task.board, operation->scratch, course->totals_bytes, place));
  const unsigned ours = scan_multiprocessors(place->cuda);
  const unsigned blocks = ring ? ours : course->on_host ? HOST_BLOCKS : PLAIN_BLOCKS * ours;
  const size_t stage_bytes = scan_kind_stage_bytes(course->kind);
  const unsigned stages = ring ? (unsigned)MIN(RING_BYTES / stage_bytes, RING_MOST_STAGES) : 0;
  return cuda_launch_overlapping(place->cuda, kernel, (dim3){MIN(blocks, course->task.board.tiles), 1, 1},
                                 (dim3){ring ? 32 * (RING_FIXED_WARPS + stages) : SCAN_THREADS, 1, 1},
                                 stages * stage_bytes, (void *[]){&course->task, &kind}, place->stream);
}

static cudaError_t launch_tiles(const struct operation *operation, struct course *course, struct place *place) {
  _Static_assert(sizeof place->device->doubts == DOUBTS * sizeof *course->task.doubts, "a word for each");
  if (!course->kind.tries)
    return launch_pass(operation, course, PASS_ONLY, place);
  const bool in_place = operation->in.address == operation->out.address;
  course->task.doubts = place->device->doubts;
  course->task.serial = ++place->tries;
  CUDA_TRY(launch_pass(operation, course, in_place ? PASS_TRY_DRY : PASS_TRY, place));
  if (in_place)
    CUDA_TRY(launch_pass(operation, course, PASS_IF_SURE, place));
  return launch_pass(operation, course, PASS_IF_DOUBTFUL, place);
}

cudaError_t cuda_scan_launch(const struct operation *operation, uint32_t index, struct place *place) {
  uint64_t *failure = &place->host->failures[index];
  if (uses_cub(place->cuda, operation))
    return cub_scan_launch(operation, place->stream);
  if (!operation->in.count)
    return scan_collect(operation, NULL, failure, place->stream);
  if (scan_is_by_offsets(operation))
    return scan_offsets_launch(operation, failure, place);
  struct course course =
      operation->program ? course_of(place->cuda, operation, false) : course_without_program(place->cuda, operation);
  char *length = (char *)operation->scratch + course.totals_bytes, *heads = length + course.length_bytes;
  struct operand out = operation->out;
  if (course.scanned_bytes) {
    out.address = heads + course.heads_bytes;
    out.count = operation->in.count;
  }
  set_arrays(&course.task, operation, out);
  if (course.length_bytes)
    CUDA_TRY(scan_read_length(operation, &course.task, length, failure, place->stream));
  if (course.heads_bytes)
    CUDA_TRY(scan_mark_heads(&operation->scan, &course.task, heads, failure, place->stream));
  CUDA_TRY(launch_tiles(operation, &course, place));
  return course.scanned_bytes ? scan_collect(operation, out.address, failure, place->stream) : cudaSuccess;
}
