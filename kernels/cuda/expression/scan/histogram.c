#include "kernels/cuda/expression/scan/sweep.h"
#include "kernels/cuda/move/move.h"

#include <sys/param.h>

EMBED_TEXT(histogram_text, TEXT_OF("kernels/cuda/expression/scan/histogram.cuh"));

static struct evaluation as_one_line(struct evaluation evaluation) {
  evaluation.line_length = evaluation.lines;
  evaluation.lines = 1;
  evaluation.kept = 0;
  return evaluation;
}

static const struct operand *bins_of(const struct evaluation *evaluation) {
  return &evaluation->operands[evaluation->expression->input_count].operand;
}

/* Bins in a host buffer are counted in scratch memory, since each addition would cross the bus. */
static struct sweep sweep_of(const struct cuda *cuda, const struct evaluation *line, bool compiled) {
  const struct operand *bins = bins_of(line);
  struct sweep sweep = sweep_of_line(line, SWEEP_HISTOGRAM, compiled ? sweep_most_runs(line) : 0);
  sweep.task.tally =
      (struct packed_output){bins->address, bins->count, .size = (unsigned)gpuprim_type_size(bins->type)};
  sweep.task.in_shared =
      bins->count <= MAX(sweep_shared_room(cuda, compiled) / sizeof(uint32_t), 2 * (size_t)CACHED_BINS);
  sweep.use.own_shared_bytes =
      (uint32_t)sizeof(uint32_t) * (sweep.task.in_shared ? (uint32_t)bins->count : 2 * CACHED_BINS);
  sweep.own_bytes = bins->on_host ? operand_bytes(bins) : 0;
  return sweep;
}

static gpuprim_status plan_histogram(const struct cuda *cuda, const struct operation *operation, struct plan *plan,
                                     struct error *error) {
  const struct evaluation line = as_one_line(*operation->evaluation);
  const struct sweep interpreted = sweep_of(cuda, &line, false), compiled = sweep_of(cuda, &line, true);
  return sweep_plan(cuda, &interpreted, &compiled, (union sweep_kind){{.runs = (uint8_t)compiled.use.runs}}, plan,
                    error);
}

static cudaError_t launch_histogram(const struct operation *operation, uint32_t index, struct place *place) {
  const struct evaluation line = as_one_line(*operation->evaluation);
  struct sweep sweep = sweep_of(place->cuda, &line, operation->program);
  struct operand counted = *bins_of(&line);
  if (sweep.own_bytes) {
    sweep.task.tally.address = counted.address = sweep_own_scratch(operation, &sweep);
    counted.on_host = false;
  }
  if (counted.count)
    CUDA_TRY(cuda_move_launch(&(struct operation){.kind = OPERATION_FILL, .out = counted}, place));
  CUDA_TRY(sweep_launch(operation, &sweep, index, place));
  const struct operation copy = {.kind = OPERATION_COPY, .in = counted, .out = *bins_of(&line)};
  return sweep.own_bytes ? cuda_move_launch(&copy, place) : cudaSuccess;
}

static void emit_histogram(const struct expression *expression, uint32_t variant, FILE *source) {
  const union sweep_kind kind = {.variant = variant};
  sweep_emit(expression, histogram_text, kind.cut ? "histogram<true>" : "histogram<false>", kind.runs, source);
}

const struct cuda_form histogram_on_gpu = {sweep_kernels, plan_histogram, launch_histogram, emit_histogram};
