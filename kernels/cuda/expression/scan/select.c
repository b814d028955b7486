#include "kernels/cuda/device/tuning.h"
#include "kernels/cuda/expression/scan/bare.h"
#include "kernels/cuda/expression/scan/sweep.h"
#include "kernels/cuda/scan/board.h"

EMBED_TEXT(select_text, TEXT_OF("kernels/cuda/expression/scan/select.cuh"));

/* Returns the bytes that are selected of an element. */
static uint32_t set_outputs(const struct evaluation *evaluation, struct sweep_task *task) {
  const struct expression *expression = evaluation->expression;
  uint32_t before = 0;
  task->first_output = expression->input_count;
  task->output_count = expression->output_count;
  for (uint32_t i = 0; i < expression->output_count; i++) {
    const struct operand *operand = &evaluation->operands[task->first_output + i].operand;
    const bool selects = expression->ports[task->first_output + i].code == GPUPRIM_STEP_SELECT;
    const unsigned size = (unsigned)gpuprim_type_size(operand->type);
    *(selects ? &task->outputs[i] : &task->tally) =
        (struct packed_output){operand->address, operand->count, size, before};
    before += selects ? size : 0;
  }
  return before;
}

static uint32_t compiled_runs(const struct cuda *cuda, const struct evaluation *evaluation) {
  const uint32_t run_bytes = SCAN_THREADS * RUN * set_outputs(evaluation, &(struct sweep_task){0});
  uint32_t runs = sweep_most_runs(evaluation);
  while (runs > 1 && runs * run_bytes > sweep_shared_room(cuda, true) / PLAIN_BLOCKS)
    runs /= 2;
  return runs;
}

static struct sweep sweep_of(const struct cuda *cuda, const struct evaluation *evaluation, bool compiled) {
  struct sweep sweep = sweep_of_line(evaluation, SWEEP_SELECT, compiled ? compiled_runs(cuda, evaluation) : 0);
  const uint32_t bytes = set_outputs(evaluation, &sweep.task) << sweep.task.scan.layout.tile_bits;
  sweep.task.in_shared = bytes <= sweep_shared_room(cuda, compiled);
  sweep.use.own_shared_bytes = sweep.task.in_shared ? bytes : 0;
  sweep.board_bytes = scan_board_bytes(&sweep.task.scan.layout, 2 * sizeof(uint64_t));
  return sweep;
}

static gpuprim_status plan_select(const struct cuda *cuda, const struct operation *operation, struct plan *plan,
                                  struct error *error) {
  if (bare_select_plan(operation, plan))
    return GPUPRIM_OK;
  const struct sweep interpreted = sweep_of(cuda, operation->evaluation, false);
  const struct sweep compiled = sweep_of(cuda, operation->evaluation, true);
  return sweep_plan(cuda, &interpreted, &compiled, (union sweep_kind){{.runs = (uint8_t)compiled.use.runs}}, plan,
                    error);
}

static cudaError_t launch_select(const struct operation *operation, uint32_t index, struct place *place) {
  if (bare_select_plan(operation, &(struct plan){0}))
    return bare_select_launch(operation, place);
  struct sweep sweep = sweep_of(place->cuda, operation->evaluation, operation->program);
  return sweep_launch(operation, &sweep, index, place);
}

static void emit_select(const struct expression *expression, uint32_t variant, FILE *source) {
  const union sweep_kind kind = {.variant = variant};
  sweep_emit(expression, select_text, kind.cut ? "select<true>" : "select<false>", kind.runs, source);
}

const struct cuda_form select_on_gpu = {sweep_kernels, plan_select, launch_select, emit_select};
