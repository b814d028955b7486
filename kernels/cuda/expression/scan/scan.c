#include "kernels/cuda/device/tuning.h"
#include "kernels/cuda/expression/scan/bare.h"
#include "kernels/cuda/expression/scan/sweep.h"
#include "kernels/cuda/lines/lines.h"
#include "kernels/cuda/scan/board.h"

#include <sys/param.h>

EMBED_TEXT(fused_scan_text, TEXT_OF("kernels/cuda/expression/scan/scan.cuh"));

static const struct instruction *scan_of(const struct expression *expression) {
  const struct instruction *scan = expression->instructions;
  while (scan->code != GPUPRIM_STEP_SCAN)
    scan++;
  return scan;
}

/* Whether more bytes lie close across the lines than along them. */
static bool has_columns(const struct evaluation *evaluation) {
  if (!evaluation->kept || evaluation->kept == evaluation->rank)
    return evaluation->kept;
  int64_t lead = 0;
  for (uint32_t place = 0; place < evaluation_operand_count(evaluation); place++) {
    const struct evaluated *operand = &evaluation->operands[place];
    const uint64_t across = stride_size(operand->strides[evaluation->kept - 1]);
    const uint64_t along = stride_size(operand->strides[evaluation->rank - 1]);
    if (across && along)
      lead += (across < along ? 1 : -1) * (int64_t)gpuprim_type_size(operand->operand.type);
  }
  return lead > 0;
}

/* A compiled thread's share of a tile. */
static uint32_t runs_of(const struct instruction *scan) {
  return (uint32_t)(LIGHT_ROWS * VECTOR_BYTES / RUN / gpuprim_type_size(scan->from));
}

static struct sweep sweep_of(const struct evaluation *evaluation, bool compiled) {
  const struct instruction *scan = scan_of(evaluation->expression);
  struct sweep sweep = sweep_of_line(evaluation, SWEEP_SCAN, compiled ? runs_of(scan) : 0);
  struct scan_task *task = &sweep.task.scan;
  const uint64_t inner = has_columns(evaluation) ? evaluation->shape[evaluation->kept - 1] : 1;
  const bool across = compiled && inner > 1;
  const struct tiling tiling = {1U << task->layout.tile_bits,   sweep.use.threads / 32,
                                .least_span = across ? 0 : RUN, .least_columns = across ? RUN : 0,
                                .lines = evaluation->lines > 1, .columns = true};
  sweep.tiles = scan_lay_out(tiling, evaluation->lines / inner, evaluation->line_length, inner, &task->layout);
  sweep.board_bytes =
      scan_board_bytes(&task->layout, 2 * (compiled ? gpuprim_type_size(scan->from) : sizeof(uint64_t)));
  sweep.task.method = (int)scan_method_of(scan->op, scan->from, false, false);
  task->job = (struct scan_job){.init = fold_identity(scan), .exclusive = scan->exclusive};
  if (compiled)
    sweep.use.parts = 3U << PART_ROUND;
  return sweep;
}

static gpuprim_status plan_scan(const struct cuda *cuda, const struct operation *operation, struct plan *plan,
                                struct error *error) {
  const struct evaluation *evaluation = operation->evaluation;
  if (bare_scan_plan(cuda, operation, plan))
    return GPUPRIM_OK;
  struct line_fold bare;
  const bool is_bare = line_fold_of(operation, &bare);
  if (is_bare && lines_are_columns(&bare.lines)) {
    lines_plan(&bare, plan);
    return GPUPRIM_OK;
  }
  const struct sweep interpreted = sweep_of(evaluation, false), compiled = sweep_of(evaluation, true);
  const uint32_t runs = sweep_most_runs(evaluation);
  union sweep_kind kind = {.variant = 0};
  kind.runs = (uint8_t)MIN(runs, compiled.use.runs);
  kind.lines = evaluation->lines > 1;
  kind.columns = compiled.task.scan.layout.inner > 1;
  /* Only a run along a line of several axes can pass the end of one. */
  const uint32_t line_axes = evaluation->rank - evaluation->kept;
  const uint32_t axis = (kind.columns ? evaluation->kept : evaluation->rank) - 1;
  if (kind.columns || line_axes == 1 || (line_axes && evaluation->shape[axis] % RUN == 0))
    kind.spaced = 4 * sizeof kind.spacings;
  kind.spacings = (uint16_t)spacings_pack(evaluation, axis, kind.spaced, SPACING_ALIGNED);
  TRY(sweep_plan(cuda, &interpreted, &compiled, kind, plan, error));
  if (is_bare) /* until its program is there */
    plan->scratch_bytes = MAX(plan->scratch_bytes, lines_scratch_bytes(&bare));
  return GPUPRIM_OK;
}

static cudaError_t launch_scan(const struct operation *operation, uint32_t index, struct place *place) {
  if (bare_scan_plan(place->cuda, operation, &(struct plan){0}))
    return bare_scan_launch(operation, index, place);
  struct line_fold bare;
  if (!operation->program && line_fold_of(operation, &bare))
    return lines_launch(&bare, operation->scratch, place);
  struct sweep sweep = sweep_of(operation->evaluation, operation->program);
  return sweep_launch(operation, &sweep, index, place);
}

static void emit_scan(const struct expression *expression, uint32_t variant, FILE *source) {
#define NAME(enumerator, ...) [GPUPRIM_##enumerator] = #enumerator,
  static const char *const types[] = {GPUPRIM_TYPES(NAME)}, *const ops[] = {GPUPRIM_OPS(NAME)};
  const union sweep_kind kind = {.variant = variant};
  const struct instruction *scan = scan_of(expression);
  char body[128];
  snprintf(body, sizeof body, "scan<gpuprim::fused::ScanOfRuns<gpuprim::%s, gpuprim::%s, %d, %d>, %d, %d, %#llx>",
           types[scan->from], ops[scan->op], kind.lines, kind.columns, kind.cut,
           expression->cost > MOST_UNROLLED_COST ? 1 : LIGHT_ROWS,
           spacings_unpack(expression, kind.spacings, kind.spaced));
  sweep_emit(expression, fused_scan_text, body, kind.runs, source);
}

const struct cuda_form scan_on_gpu = {sweep_kernels, plan_scan, launch_scan, emit_scan};
