/* The forms `reduce` and `rows`, which share one kernel. */
#include "kernels/cuda/device/tuning.h"
#include "kernels/cuda/expression/fold/interpreted.h"
#include "kernels/cuda/expression/fold/layout.h"
#include "kernels/cuda/expression/fold/tuning.h"
#include "kernels/cuda/expression/forms.h"
#include "kernels/cuda/expression/lean.h"
#include "kernels/cuda/expression/map.h"
#include "kernels/cuda/lines/lines.h"

#include <sys/param.h>

EMBED_TEXT(fold_source,
           TEXT_OF("kernels/cuda/expression/fold/task.h") TEXT_OF("kernels/cuda/expression/fold/operators.cuh")
               TEXT_OF("kernels/cuda/expression/fold/kernel.cuh"));

_Static_assert((int)FOLD_REDUCTIONS == GPUPRIM_MAX_REDUCTIONS, "a task has room for each");

enum { VARIANT_OPERANDS = 10 };

/* What tells an expression's compiled kernels apart. */
union variant {
  uint32_t bits;
  struct {
    uint32_t doubled_threads : 2, run_bits : 2, lane_bits : 3, whole : 1, transposes : 1, shallow : 1;
    uint32_t turns : 1;                       /* a run may pass the end of an axis */
    uint32_t spacings : 2 * VARIANT_OPERANDS; /* of the first operands, from SPACING_APART on */
  };
};

static enum fold_operator operator_of(const struct instruction *reduction) {
#define OPERATOR_ROW(op, type) [GPUPRIM_##op][GPUPRIM_##type] = FOLD_##op##_##type,
  static const uint8_t operators[GPUPRIM_XOR + 1][GPUPRIM_F64 + 1] = {FOLD_OPERATORS(OPERATOR_ROW)};
  gpuprim_type type = reduction->from;
  if (gpuprim_type_class(type) == GPUPRIM_SIGNED && reduction->op != GPUPRIM_MIN && reduction->op != GPUPRIM_MAX)
    type += GPUPRIM_U32 - GPUPRIM_I32;
  return operators[reduction->op][type];
}

static struct fold_task task_of(const struct expression *expression, bool whole) {
  struct fold_task task = {
      .program = {.count = expression->reduction_count, .levels = FOLD_LEVELS(expression->reduction_count)}};
  struct fold_program *program = &task.program;
  for (const struct instruction *at = expression->instructions; at < expression->instructions + expression->count; at++)
    if (at->code == GPUPRIM_STEP_REDUCE) {
      program->operators |= (uint64_t)operator_of(at) << 8 * at->place;
      program->rounds |= (uint64_t)at->round << 8 * at->place;
      program->parts |= 1U << (PART_ROUND + at->round - 1);
      task.of_nothing[at->place] = fold_identity(at);
    } else if (at->code == GPUPRIM_STEP_STORE) {
      program->parts |= 1U << (PART_ROUND + (expression->form == EXPRESSION_ROWS ? expression->rounds : 0));
    } else if (at->code == GPUPRIM_STEP_LINE_STORE) {
      program->parts |= 1U << PART_LINES;
    }
  if (whole)
    program->parts = 1U << PART_WHOLE;
  return task;
}

struct course {
  struct fold_task task;
  struct use use;
  struct fold_board board;
};

static struct course course_of(const struct cuda *cuda, const struct evaluation *evaluation, struct fold_block block) {
  const struct fold_layout layout = fold_lay_out(evaluation, block, cuda->backend.device.multiprocessors);
  struct course course = {.task = task_of(evaluation->expression, layout.whole),
                          .board = fold_board_of(&layout, evaluation->expression->reduction_count)};
  const uint32_t threads = roundup(layout.width << (layout.lane_bits + layout.team_bits), 32U);
  const uint32_t teams = layout.team_bits ? threads >> layout.lane_bits : 0;
  course.task.layout = layout;
  course.use = (struct use){evaluation, course.task.program.parts, threads, block.runs,
                            .own_shared_bytes = 2 * teams * (uint32_t)sizeof(uint64_t)};
  return course;
}

static uint64_t counters_bytes(struct fold_board board) {
  return roundup(board.counters * sizeof(unsigned), (uint64_t)MEMORY_ALIGNMENT);
}

static uint64_t scratch_bytes(struct fold_board board) {
  return fold_board_fits(board) ? 0 : counters_bytes(board) + board.totals * sizeof(uint64_t);
}

static union variant variant_of(const struct evaluation *evaluation, struct fold_block block,
                                const struct fold_layout *layout) {
  const uint32_t line_axes = evaluation->rank - evaluation->kept;
  const uint32_t axis = (layout->transposes ? evaluation->kept : evaluation->rank) - 1;
  union variant variant = {0};
  variant.doubled_threads = (unsigned)__builtin_ctz(block.threads / FOLD_ROWS_THREADS) & 3;
  variant.run_bits = (unsigned)__builtin_ctz(block.runs) & 3;
  variant.lane_bits = layout->lane_bits & 7;
  variant.whole = layout->whole;
  variant.transposes = layout->transposes;
  variant.shallow =
      layout->step_bits < FOLD_SHALLOW_LEVELS && evaluation->expression->reduction_count <= FOLD_SHALLOW_REDUCTIONS;
  variant.turns = !layout->transposes && line_axes > 1 && evaluation->shape[axis] % RUN;
  if (line_axes && !variant.turns)
    variant.spacings =
        spacings_pack(evaluation, axis, VARIANT_OPERANDS, SPACING_ALIGNED) & ((1U << 2 * VARIANT_OPERANDS) - 1);
  return variant;
}

static gpuprim_status plan(const struct cuda *cuda, const struct operation *operation, struct plan *plan,
                           struct error *error) {
  (void)error;
  struct line_fold bare;
  struct fold_view view;
  const struct evaluation *evaluation = fold_view_of(operation->evaluation, &view);
  const struct fold_block block = fold_compiled_block(evaluation);
  const struct course interpreted = course_of(cuda, evaluation, fold_interpreted_block(evaluation));
  const struct course compiled = course_of(cuda, evaluation, block);
  const uint64_t meanwhile_bytes =
      line_fold_of(operation, &bare) ? lines_scratch_bytes(&bare) : scratch_bytes(interpreted.board);
  plan->scratch_bytes = MAX(meanwhile_bytes, scratch_bytes(compiled.board));
  evaluator_plan(cuda, interpreted.use, variant_of(evaluation, block, &compiled.task.layout).bits, 1, plan);
  union program_kind kind = {.variant = plan->recipe.variant};
  kind.parts = (uint8_t)compiled.use.parts; /* a compiled step may cover lines that an interpreted one does not */
  plan->recipe.variant = kind.variant;
  return GPUPRIM_OK;
}

static uint64_t blocks_of(const struct evaluation *evaluation, const struct fold_layout *layout) {
  const uint64_t items = layout->batches * layout->pieces;
  if (map_touches_host(evaluation))
    return MIN(items, HOST_MAP_BLOCKS);
  return MIN(items, MAX(items / MAX(FOLD_BLOCK_STEPS >> layout->step_bits, 1), FOLD_GRID_BLOCKS));
}

/* Short lines would leave half of a thread's runs idle. The scratch was planned for the other evaluators. */
static bool goes_lean(const struct cuda *cuda, const struct operation *operation, const struct evaluation *evaluation,
                      struct course *course, struct interpreter_job *job) {
  if (operation->program)
    return false;
  struct fold_block block = fold_interpreted_block(evaluation);
  block.runs = evaluation->line_length <= (uint64_t)RUN * LEAN_WIDE_RUNS ? LEAN_WIDE_RUNS
                                                                         : lean_most_runs(evaluation->expression);
  *course = course_of(cuda, evaluation, block);
  return scratch_bytes(course->board) <= operation->scratch_bytes && lean_write_job(cuda, course->use, job);
}

static cudaError_t launch(const struct operation *operation, uint32_t index, struct place *place) {
  struct line_fold bare;
  if (!operation->program && line_fold_of(operation, &bare))
    return lines_launch(&bare, operation->scratch, place);
  struct fold_view view;
  const struct evaluation *evaluation = fold_view_of(operation->evaluation, &view);
  struct course course;
  struct interpreter_job job;
  const bool lean = goes_lean(place->cuda, operation, evaluation, &course, &job);
  if (!lean)
    course = course_of(place->cuda, evaluation,
                       (operation->program ? fold_compiled_block : fold_interpreted_block)(evaluation));
  struct fold_task *task = &course.task;
  task->by_batches = divisor_of(task->layout.batches);
  task->counters = place->device->fold_counters;
  task->totals = place->device->fold_totals;
  if (scratch_bytes(course.board)) {
    task->counters = operation->scratch;
    task->totals = (void *)((char *)operation->scratch + counters_bytes(course.board));
    CUDA_TRY(cudaMemsetAsync(task->counters, 0, counters_bytes(course.board), place->stream));
  }
  if (evaluation->expression->extreme) {
    task->failure = (void *)&place->host->failures[index];
    task->failure_code = EVALUATION_NO_EXTREME;
  }
  const uint64_t blocks = blocks_of(evaluation, &task->layout);
  return lean ? lean_launch(lean_fold_kernels, course.use, blocks, task, &job, place)
              : evaluator_launch(operation, course.use, fold_kernels[0], 0, blocks, task, place);
}

/* As a Tile has them. */
static unsigned long long spacings_of(const struct expression *expression, union variant variant) {
  unsigned long long spacings = spacings_unpack(expression, variant.spacings, variant.turns ? 0 : VARIANT_OPERANDS);
  for (uint32_t place = 0; place < MIN(expression->input_count + expression->output_count, SPACED_OPERANDS); place++)
    if (expression->ports[place].per_line && !variant.transposes) {
      spacings &= ~(((1ULL << SPACING_BITS) - 1) << SPACING_BITS * place);
      spacings |= (unsigned long long)SPACING_SAME << SPACING_BITS * place;
    }
  return spacings;
}

static void emit(const struct expression *expression, uint32_t bits, FILE *source) {
  const union variant variant = {bits};
  const struct fold_program program = task_of(expression, variant.whole).program;
  const unsigned threads = (unsigned)FOLD_ROWS_THREADS << variant.doubled_threads;
  fputs(fold_source, source);
  fprintf(
      source,
      "struct FoldConstants {\n"
      "  static constexpr unsigned long long OPERATORS = %#llx, ROUNDS = %#llx, SPACINGS = %#llx;\n"
      "  static constexpr unsigned COUNT = %u, PART_BITS = %#x, LANE_BITS = %d, TRANSPOSES = %d, SHALLOW = %d;\n"
      "};\n"
      "EXPRESSION_KERNEL(kernel0, %u, %u, fold_task,\n"
      "  gpuprim::fused::fold_lines<gpuprim::fused::KnownReductions<FoldConstants>>, gpuprim::fused::Compiled<%u>)\n",
      program.operators, program.rounds, spacings_of(expression, variant), program.count, program.parts,
      variant.lane_bits, variant.transposes, variant.shallow, threads, fold_resident_blocks(expression, threads),
      1U << variant.run_bits);
}

const struct cuda_form fold_on_gpu = {fold_kernels, plan, launch, emit};
