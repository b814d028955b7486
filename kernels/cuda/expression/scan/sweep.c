#include "kernels/cuda/expression/scan/sweep.h"

#include "kernels/cuda/device/tuning.h"
#include "kernels/cuda/scan/board.h"
#include "kernels/cuda/scan/segments.h"

#include <sys/param.h>

_Static_assert((int)MOST_SELECTED == GPUPRIM_MAX_OUTPUTS && (int)NO_BIN_FAILURE == EVALUATION_NO_BIN &&
                   (int)NO_ROOM_FAILURE == EVALUATION_NO_ROOM,
               "NVRTC reads only the first of each");

/* clang-format off */
EMBED_TEXT(sweep_text,
           TEXT_OF("kernels/cuda/scan/job.h")
           TEXT_OF("kernels/cuda/scan/tile.cuh")
           TEXT_OF("kernels/cuda/scan/pairwise.cuh")
           TEXT_OF("kernels/cuda/scan/board.cuh")
           TEXT_OF("kernels/cuda/scan/staging.cuh")
           TEXT_OF("kernels/cuda/scan/plain.cuh")
           TEXT_OF("kernels/cuda/expression/scan/task.h")
           TEXT_OF("kernels/cuda/expression/scan/sweep.cuh"));
/* clang-format on */

enum {
  LOADED_BYTES = 128,      /* of a compiled thread's registers, for the loads that it has in flight */
  MOST_SHARING_BYTES = 32, /* of an element's inputs; with more, a compiled block has an SM to itself */
  STATIC_BYTES = 4 << 10,  /* of shared memory, for two compiled blocks and what the driver keeps for them */
};

static size_t loaded_bytes(const struct expression *expression) {
  size_t bytes = 0;
  for (uint32_t place = 0; place < expression->input_count; place++)
    bytes += MAX(gpuprim_type_size(expression->ports[place].type), 4);
  return bytes;
}

static bool shares_multiprocessor(const struct expression *expression) {
  return loaded_bytes(expression) <= MOST_SHARING_BYTES && expression->cost <= MOST_UNROLLED_COST;
}

uint32_t sweep_most_runs(const struct evaluation *evaluation) {
  const size_t bytes = RUN * loaded_bytes(evaluation->expression);
  return evaluation->expression->cost > MOST_UNROLLED_COST || 2 * bytes > LOADED_BYTES ? 1
         : 4 * bytes > LOADED_BYTES                                                    ? 2
                                                                                       : 4;
}

/* The interpreter's values need the rest. */
uint32_t sweep_shared_room(const struct cuda *cuda, bool compiled) {
  return compiled ? cuda->shared_bytes - STATIC_BYTES : evaluator_own_room(cuda, 32 * SWEEP_WARPS, SWEEP_RUNS) / 2;
}

struct sweep sweep_of_line(const struct evaluation *evaluation, enum sweep_form form, uint32_t runs) {
  struct sweep sweep = {{evaluation, 1U << PART_WHOLE, runs ? SCAN_THREADS : 32 * SWEEP_WARPS, runs ? runs : SWEEP_RUNS,
                         .own_shared_bytes = 0},
                        .task.form = form};
  const struct tiling tiling = {sweep.use.threads * sweep.use.runs * RUN, .warps = sweep.use.threads / 32};
  sweep.tiles = scan_lay_out(tiling, 1, evaluation->line_length, 1, &sweep.task.scan.layout);
  return sweep;
}

static uint64_t length_bytes(const struct sweep *sweep) {
  return sweep->use.evaluation->length.type ? MEMORY_ALIGNMENT : 0;
}
static uint64_t scratch_bytes(const struct sweep *sweep) {
  return length_bytes(sweep) + sweep->board_bytes + sweep->own_bytes;
}

void *sweep_own_scratch(const struct operation *operation, const struct sweep *sweep) {
  return (char *)operation->scratch + length_bytes(sweep) + sweep->board_bytes;
}

gpuprim_status sweep_plan(const struct cuda *cuda, const struct sweep *interpreted, const struct sweep *compiled,
                          union sweep_kind kind, struct plan *plan, struct error *error) {
  if (MAX(interpreted->tiles, compiled->tiles) > INT32_MAX / 2)
    return FAIL(error, GPUPRIM_LIMIT, "the expression has too many elements for one pass on the GPU");
  plan->scratch_bytes = MAX(scratch_bytes(interpreted), scratch_bytes(compiled));
  struct use use = interpreted->use;
  use.parts |= compiled->use.parts;
  kind.cut = use.evaluation->length.type;
  evaluator_plan(cuda, use, kind.variant, 1, plan);
  return GPUPRIM_OK;
}

static unsigned most_blocks(const struct operation *operation, const struct cuda *cuda) {
  const struct evaluation *evaluation = operation->evaluation;
  for (uint32_t place = 0; place < evaluation_operand_count(evaluation); place++)
    if (evaluation->operands[place].operand.on_host && evaluation->operands[place].operand.count > 1 &&
        evaluation->expression->ports[place].code != GPUPRIM_STEP_COUNT)
      return operation->program ? HOST_BLOCKS : 2 * HOST_BLOCKS;
  const unsigned each = !operation->program                             ? SWEEP_BLOCKS
                        : shares_multiprocessor(evaluation->expression) ? PLAIN_BLOCKS
                                                                        : 1;
  return each * scan_multiprocessors(cuda);
}

cudaError_t sweep_launch(const struct operation *operation, struct sweep *sweep, uint32_t index, struct place *place) {
  const struct evaluation *evaluation = sweep->use.evaluation;
  struct scan_task *task = &sweep->task.scan;
  sweep->task.failure = (unsigned long long *)&place->host->failures[index];
  task->board.tiles = (unsigned)sweep->tiles;
  if (evaluation->length.type) {
    task->length = operation->scratch;
    CUDA_TRY(scan_copy_length(&evaluation->length, evaluation->full_length, operation->scratch, place->stream));
  }
  char *board = sweep->board_bytes ? (char *)operation->scratch + length_bytes(sweep) : NULL;
  CUDA_TRY(scan_board_open(&task->board, board, sweep->board_bytes, place));
  const unsigned blocks = most_blocks(operation, place->cuda);
  return evaluator_launch(operation, sweep->use, sweep_kernels[0], 0, MIN(sweep->tiles, blocks), &sweep->task, place);
}

void sweep_emit(const struct expression *expression, const char *text, const char *body, uint32_t runs, FILE *source) {
  fprintf(source,
          "%s%sEXPRESSION_KERNEL(kernel0, SCAN_THREADS, %d, sweep_task, (gpuprim::fused::%s), "
          "gpuprim::fused::Compiled<%u>)\n",
          sweep_text, text, shares_multiprocessor(expression) ? PLAIN_BLOCKS : 1, body, runs);
}
