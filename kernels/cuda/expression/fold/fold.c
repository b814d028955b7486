/* The forms `reduce` and `rows`, which share one kernel. */
#include "kernels/cuda/expression/fold/interpreted.h"
#include "kernels/cuda/expression/fold/layout.h"
#include "kernels/cuda/expression/fold/tuning.h"
#include "kernels/cuda/expression/forms.h"

#include <sys/param.h>

EMBED_TEXT(fold_source,
           TEXT_OF("kernels/cuda/expression/fold/task.h") TEXT_OF("kernels/cuda/expression/fold/operators.cuh")
               TEXT_OF("kernels/cuda/expression/fold/kernel.cuh"));

_Static_assert((int)FOLD_REDUCTIONS == GPUPRIM_MAX_REDUCTIONS, "a task has room for each");

static const struct fold_block INTERPRETED_BLOCK = {FOLD_INTERPRETED_THREADS, FOLD_INTERPRETED_RUNS};

enum { PACKED_BITS = 21 };

/* What tells an expression's compiled kernels apart. */
union variant {
  uint32_t bits;
  struct {
    uint32_t doubled_threads : 2, run_bits : 2, lane_bits : 3, across : 1, whole : 1, transposes : 1;
    uint32_t packed : PACKED_BITS; /* a bit for each operand whose elements are neighbours where the lanes' are */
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
  const uint32_t teams = layout.team_bits ? block.threads >> layout.lane_bits : 0;
  course.task.layout = layout;
  course.use = (struct use){evaluation, course.task.program.parts, block.threads, block.runs,
                            2 * teams * (uint32_t)sizeof(uint64_t)};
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
  uint32_t packed = 0;
  const uint32_t axis = layout->across ? evaluation->kept - 1 : evaluation->rank - 1;
  if (layout->across || evaluation->rank > evaluation->kept)
    for (uint32_t place = 0; place < MIN(evaluation_operand_count(evaluation), PACKED_BITS); place++) {
      const struct evaluated *operand = &evaluation->operands[place];
      packed |= (uint32_t)(operand->operand.type && operand->strides[axis] == 1) << place;
    }
  union variant variant = {0};
  variant.doubled_threads = (unsigned)__builtin_ctz(block.threads / FOLD_COMPILED_THREADS) & 3;
  variant.run_bits = (unsigned)__builtin_ctz(block.runs) & 3;
  variant.lane_bits = layout->lane_bits & 7;
  variant.across = layout->across;
  variant.whole = layout->whole;
  variant.transposes = layout->transposes;
  variant.packed = packed & ((1U << PACKED_BITS) - 1);
  return variant;
}

static gpuprim_status plan(const struct cuda *cuda, const struct operation *operation, struct plan *plan,
                           struct error *error) {
  (void)error;
  const struct evaluation *evaluation = operation->evaluation;
  const struct fold_block block = fold_compiled_block(evaluation);
  const struct course interpreted = course_of(cuda, evaluation, INTERPRETED_BLOCK);
  const struct course compiled = course_of(cuda, evaluation, block);
  plan->scratch_bytes = MAX(scratch_bytes(interpreted.board), scratch_bytes(compiled.board));
  struct use either = interpreted.use;
  either.parts |= compiled.use.parts;
  evaluator_plan(cuda, either, variant_of(evaluation, block, &compiled.task.layout).bits, 1, plan);
  return GPUPRIM_OK;
}

static uint64_t blocks_of(const struct fold_layout *layout) {
  const uint64_t items = layout->batches * layout->pieces;
  return MIN(items, MAX(items / MAX(FOLD_BLOCK_STEPS >> layout->step_bits, 1), FOLD_GRID_BLOCKS));
}

static cudaError_t launch(const struct operation *operation, uint32_t index, struct place *place) {
  const struct evaluation *evaluation = operation->evaluation;
  struct course course =
      course_of(place->cuda, evaluation, operation->program ? fold_compiled_block(evaluation) : INTERPRETED_BLOCK);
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
  return evaluator_launch(operation, course.use, fold_kernels[0], 0, blocks_of(&task->layout), task, place);
}

static void emit(const struct expression *expression, uint32_t bits, FILE *source) {
  const union variant variant = {bits};
  const struct fold_program program = task_of(expression, variant.whole).program;
  const int threads = FOLD_COMPILED_THREADS << variant.doubled_threads;
  fputs(fold_source, source);
  fputs("namespace gpuprim::fused {\n"
        "template <class E> INLINED void body(const fold_task &task, E &general) {\n"
        "  auto job = reinterpret_cast<const typename E::Job &>(general.head);\n",
        source);
  for (unsigned place = 0; place < PACKED_BITS; place++)
    if (variant.packed >> place & 1)
      fprintf(source, "  set_stride<Program>(job.words, %u, %d, %zu);\n", place, variant.across,
              gpuprim_type_size(expression->ports[place].type));
  fprintf(source,
          "  E evaluator(job, general.own_memory);\n"
          "  fold_lines<KnownReductions<%#llxULL, %#llxULL, %u, %#x, %d, %d>>(task, evaluator);\n}\n}\n"
          "EXPRESSION_KERNEL(kernel0, %d, %d, fold_task, gpuprim::fused::body, gpuprim::fused::Compiled<%d>)\n",
          program.operators, program.rounds, program.count, program.parts, variant.lane_bits, variant.transposes,
          threads, MAX(FOLD_LEAST_RESIDENT_THREADS / threads, 1), 1 << variant.run_bits);
}

const struct cuda_form fold_on_gpu = {fold_kernels, plan, launch, emit};
