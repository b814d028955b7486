/* The programs of hot expressions compile. Needs the CUDA toolkit, but no GPU. */
#include "kernels/cuda/expression/forms.h"
#include "kernels/toolchain.h"

#include <criterion/criterion.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

TestSuite(expression_nvrtc, .timeout = 300);

/* clang-format off */
#define STEP(kind, type, ...) {GPUPRIM_STEP_##kind, GPUPRIM_##type, {__VA_ARGS__}}
#define FN(function, type, ...) {GPUPRIM_FN_##function, GPUPRIM_##type, {__VA_ARGS__}}
#define STEPS(...) (const gpuprim_step[]){__VA_ARGS__}, sizeof((gpuprim_step[]){__VA_ARGS__}) / sizeof(gpuprim_step)
/* clang-format on */

struct sample {
  const gpuprim_step *steps;
  size_t count;
  uint32_t rank, kept;
  uint64_t shape[3];
  bool transposes; /* the first input */
};

static void lay_out(const struct sample *sample, struct evaluation *evaluation) {
  const struct expression *expression = evaluation->expression;
  for (uint32_t axis = 0; axis < sample->rank; axis++)
    *(axis < sample->kept ? &evaluation->lines : &evaluation->line_length) *= evaluation->shape[axis] =
        sample->shape[axis];
  for (uint32_t place = 0; place < evaluation_operand_count(evaluation); place++) {
    const struct port port = expression->ports[place];
    struct evaluated *operand = &evaluation->operands[place];
    operand->operand = (struct operand){.count = 1, .type = port.code == GPUPRIM_STEP_INDEX ? 0 : port.type};
    const uint32_t rank = port.per_line ? sample->kept : sample->rank;
    for (uint32_t i = 0; i < rank; i++) {
      const uint32_t axis = sample->transposes && !place ? i : rank - 1 - i;
      operand->strides[axis] = (int64_t)operand->operand.count;
      operand->operand.count *= sample->shape[axis];
    }
  }
}

static void assert_compiles(const char *source, size_t source_bytes, const char *architecture) {
  char self[PATH_MAX], helper[PATH_MAX];
  cr_assert(realpath("/proc/self/exe", self));
  snprintf(helper, sizeof helper, "%s/gpuprim-nvrtc", dirname(self));
  const struct command command = {
      {helper, COMMAND_OUTPUT, architecture, "--std=c++17", "--fmad=false", "--device-as-default-execution-space"}};
  const struct toolchain_limits limits = {.time_ms = 120000, .memory_bytes = UINT64_C(4) << 30};
  struct error error;
  void *image = NULL;
  size_t image_bytes = 0;
  cr_assert_eq(toolchain_run(&command, &limits, source, source_bytes, &image, &image_bytes, &error), GPUPRIM_OK,
               "%s: %s", architecture, error.message);
  cr_expect(memmem(image, image_bytes, ".text.kernel0", sizeof ".text.kernel0"));
  free(image);
}

/* The caller frees the expression of its recipe. */
static struct plan plan_of(struct sample sample) {
  struct error error;
  struct expression *expression;
  cr_assert_eq(expression_make(sample.steps, sample.count, &expression, &error), GPUPRIM_OK, "%s", error.message);
  struct evaluated operands[GPUPRIM_MAX_INPUTS + GPUPRIM_MAX_OUTPUTS] = {0};
  const uint64_t scalars[GPUPRIM_MAX_SCALARS] = {0};
  struct evaluation evaluation = {expression,       sample.rank,        sample.kept,         .lines = 1,
                                  .line_length = 1, .scalars = scalars, .operands = operands};
  lay_out(&sample, &evaluation);
  const struct cuda cuda = {.backend.device.multiprocessors = 40, .shared_bytes = 64 << 10};
  const struct operation operation = {.kind = OPERATION_EVALUATE, .evaluation = &evaluation};
  struct plan plan = {0};
  cr_assert_eq(cuda_expression_plan(&cuda, &operation, &plan, &error), GPUPRIM_OK, "%s", error.message);
  return plan;
}

static void assert_compiles_everywhere(struct sample sample) {
  static const char *const architectures[] = {"--gpu-architecture=sm_75", "--gpu-architecture=sm_80",
                                              "--gpu-architecture=sm_90", "--gpu-architecture=sm_100",
                                              "--gpu-architecture=sm_120"};
  const struct plan plan = plan_of(sample);
  cr_assert(plan.gains_by_program);
  char *source = NULL;
  size_t source_bytes = 0;
  FILE *out = open_memstream(&source, &source_bytes);
  cuda_expression_emit(&plan.recipe, out);
  fclose(out);
  for (size_t i = 0; i < sizeof architectures / sizeof *architectures; i++)
    assert_compiles(source, source_bytes, architectures[i]);
  free(source);
  free((void *)plan.recipe.expression);
}

Test(expression_nvrtc, flat_and_transposed_maps_compile) {
  struct sample triad = {STEPS(STEP(INPUT, F32, 0), STEP(INPUT, F32, 1), STEP(SCALAR, F32, 0), FN(MULTIPLY, F32, 1, 2),
                               FN(ADD, F32, 0, 3), STEP(STORE, F32, 4, 0)),
                         1, 1, .shape = {1 << 20}};
  assert_compiles_everywhere(triad);
  assert_compiles_everywhere(
      (struct sample){STEPS(STEP(INPUT, F32, 0), STEP(INPUT, F32, 1), FN(DIVIDE, F32, 0, 1), STEP(STORE, F32, 2, 0)),
                      2,
                      2,
                      {1000, 1000},
                      true});
}

Test(expression_nvrtc, a_map_of_mixed_types_with_maths_compiles) {
  assert_compiles_everywhere((struct sample){
      STEPS(STEP(INPUT, F16, 0), STEP(INDEX, I64, 1), STEP(CONVERT, U64, 1), STEP(CONSTANT, U64, 7),
            FN(RANDOM_NORMAL, F64, 3, 2), FN(SIN, F16, 0), STEP(INPUT, BOOL, 2), STEP(CONVERT, F64, 5),
            FN(WHERE, F64, 6, 4, 7), STEP(STORE, F64, 8, 0), STEP(CONVERT, I8, 8), STEP(STORE, I8, 10, 1)),
      3, 3, .shape = {30, 50, 70}});
}

Test(expression_nvrtc, reductions_of_one_line_and_of_columns_compile) {
  struct sample dot = {STEPS(STEP(INPUT, F32, 0), STEP(INPUT, F32, 1), FN(MULTIPLY, F32, 0, 1),
                             STEP(REDUCE, F32, 2, GPUPRIM_SUM), STEP(LINE_STORE, F32, 3, 0)),
                       1, 0, .shape = {1 << 28}};
  assert_compiles_everywhere(dot);
  assert_compiles_everywhere(
      (struct sample){STEPS(STEP(INPUT, I16, 0), STEP(REDUCE, I16, 0, GPUPRIM_MIN), STEP(LINE_STORE, I16, 1, 0),
                            STEP(CONVERT, F64, 0), STEP(REDUCE, F64, 3, GPUPRIM_SUM), STEP(LINE_STORE, F64, 4, 1)),
                      2,
                      1,
                      {64, 100000},
                      true});
}

Test(expression_nvrtc, a_softmax_compiles) {
  assert_compiles_everywhere((struct sample){
      STEPS(STEP(INPUT, F32, 0), STEP(REDUCE, F32, 0, GPUPRIM_MAX), FN(SUBTRACT, F32, 0, 1), FN(EXP, F32, 2),
            STEP(REDUCE, F32, 3, GPUPRIM_SUM), FN(DIVIDE, F32, 3, 4), STEP(STORE, F32, 5, 0)),
      2, 1, .shape = {1000, 1024}});
}
