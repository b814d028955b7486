/* What the back ends are given: instructions, and simplified axes. */
#include "kernels/expression/evaluation.h"
#include "tests/server/expressions/steps.h"

#include <stdio.h>
#include <stdlib.h>

TestSuite(lowering, .timeout = 120);

static struct expression *made;

/* Its instructions, as NAME:TYPE with spaces between them. */
static const char *lowered(gpuprim_expression given) {
  static char text[1024];
  struct error error;
  free(made);
  cr_assert(!expression_make(given.steps, given.step_count, &made, &error), "%s", error.message);
  char *end = text;
  for (const struct instruction *each = made->instructions; each < made->instructions + made->count; each++)
    end += sprintf(end, " %s:%s",
                   each->code == FN_SETTLE  ? "settle"
                   : each->code > FN_SETTLE ? "own"
                                            : gpuprim_step_name(each->code),
                   gpuprim_type_name(each->type));
  return text + 1;
}

#define LOWERS(wanted, ...) cr_assert_str_eq(lowered((gpuprim_expression){STEPS(__VA_ARGS__)}), wanted)
#define F STEP(INPUT, F32, 0)

Test(lowering, a_nan_is_settled_only_where_its_bits_can_be_seen) {
  LOWERS("input:f32 add:f32 exp:f32 settle:f32 store:f32", F, FN(ADD, F32, 0, 0), FN(EXP, F32, 1),
         STEP(STORE, F32, 2, 0));
  LOWERS("input:f32 negative:f32 store:f32", F, FN(NEGATIVE, F32, 0), FN(POSITIVE, F32, 1), STEP(STORE, F32, 2, 0));
  LOWERS("input:f32 exp:f32 settle:f32 negative:f32 store:f32", F, FN(EXP, F32, 0), FN(NEGATIVE, F32, 1),
         STEP(STORE, F32, 2, 0));
  LOWERS("input:f32 exp:f32 settle:f32 copysign:f32 isnan:bool store:bool", F, FN(EXP, F32, 0), FN(COPYSIGN, F32, 0, 1),
         FN(ISNAN, BOOL, 2), STEP(STORE, BOOL, 3, 0));
  LOWERS("input:f32 exp:f32 abs:f32 reduce:f32 settle:f32 line_store:f32", F, FN(EXP, F32, 0), FN(ABS, F32, 1),
         STEP(REDUCE, F32, 2, GPUPRIM_MAX), STEP(LINE_STORE, F32, 3, 0));
  LOWERS("input:f16 settle:f32 signbit:bool store:bool", STEP(INPUT, F16, 0), FN(SIGNBIT, BOOL, 0),
         STEP(STORE, BOOL, 1, 0));
  LOWERS("input:i8 convert:f64 store:f64", STEP(INPUT, I8, 0), STEP(CONVERT, F64, 0), STEP(STORE, F64, 1, 0));
}

Test(lowering, a_narrow_result_is_converted_unless_it_always_fits) {
  LOWERS("input:i8 add:i32 convert:i8 maximum:i32 store:i8", STEP(INPUT, I8, 0), FN(ADD, I8, 0, 0),
         FN(MAXIMUM, I8, 0, 1), STEP(STORE, I8, 2, 0));
  LOWERS("input:bf16 sqrt:f32 convert:bf16 own:f32 store:bf16", STEP(INPUT, BF16, 0), FN(SQRT, BF16, 0),
         FN(NEXTAFTER, BF16, 0, 1), STEP(STORE, BF16, 2, 0));
  LOWERS("constant:i8 scan:i8 convert:i8 store:i8", STEP(CONSTANT, I8, 0xff, 0), STEP(SCAN, I8, 0, GPUPRIM_MAX, 1),
         STEP(STORE, I8, 1, 0));
  cr_assert(constant_bits(&made->instructions[0]) == UINT32_MAX &&
            fold_identity(&made->instructions[1]) == (uint32_t)-128);
}

Test(lowering, what_no_output_needs_is_gone) {
  LOWERS("input:f32 scalar:f32 less:bool store:bool", F, STEP(REDUCE, F32, 0), STEP(SCALAR, I8, 0),
         STEP(LINE_INPUT, F32, 2), STEP(SCALAR, F32, 5), FN(LESS, BOOL, 3, 4), STEP(STORE, BOOL, 5, 0));
  cr_assert(made->form == EXPRESSION_MAP && made->input_count == 1 && made->scalar_count == 1 &&
            !made->reduction_count);
  cr_assert(made->ports[0].number == 2 && made->scalar_ports[0].number == 5 && made->instructions[3].place == 1);
}

Test(lowering, a_reduction_that_comes_back_to_the_elements_makes_rows) {
  lowered((gpuprim_expression){
      STEPS(F, STEP(STORE, F32, 0, 0), STEP(REDUCE, F32, 0), FN(SQRT, F32, 2), STEP(LINE_STORE, F32, 3, 1))});
  cr_assert(made->form == EXPRESSION_REDUCE && made->rounds == 1 && made->instructions[3].scope == SCOPE_LINE);
  lowered((gpuprim_expression){STEPS(F, STEP(REDUCE, F32, 0, GPUPRIM_MAX), FN(SUBTRACT, F32, 0, 1), FN(EXP, F32, 2),
                                     STEP(REDUCE, F32, 3), FN(DIVIDE, F32, 3, 4), STEP(STORE, F32, 5, 0))});
  cr_assert(made->form == EXPRESSION_ROWS && made->rounds == 2 && made->instructions[4].place == 1);
  cr_assert(made->instructions[3].last_use == 5 && made->instructions[3].round == 1);
}

static uint64_t below(uint64_t end) { return (uint64_t)lrand48() % end; }

/* A checksum of each line's places in both operands, in order, summed over the lines in any order. */
static uint64_t fingerprint(const struct evaluation *evaluation, uint32_t line_axes, uint32_t cut_axis, uint64_t cut) {
  uint64_t shape[LAYOUT_RANK], counts[2] = {1, 1}, sum = 0;
  for (uint32_t axis = 0; axis < evaluation->rank; axis++)
    counts[line_axes >> axis & 1] *= shape[axis] =
        evaluation->length.type && axis == cut_axis ? cut : evaluation->shape[axis];
  for (uint64_t line = 0; line < counts[0]; line++) {
    uint64_t hash = 1;
    for (uint64_t element = 0; element < counts[1]; element++)
      for (const struct evaluated *operand = evaluation->operands; operand < evaluation->operands + 2; operand++) {
        uint64_t left[2] = {line, element};
        for (uint32_t axis = evaluation->rank; axis--;) {
          // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): with an extent of 0 there is no element
          hash += left[line_axes >> axis & 1] % shape[axis] * (uint64_t)operand->strides[axis];
          left[line_axes >> axis & 1] /= shape[axis];
        }
        hash = (hash ^ hash >> 29) * UINT64_C(0x9e3779b97f4a7c15);
      }
    sum += hash;
  }
  return sum;
}

static void pick_strides(const struct evaluation *evaluation, struct evaluated *operand) {
  const uint64_t turn = below(2) * below(LAYOUT_RANK);
  int64_t inside = 1;
  for (uint32_t i = evaluation->rank; i--;) {
    const uint64_t axis = (i + turn) % evaluation->rank;
    operand->strides[axis] = below(6) ? inside : inside * ((int64_t)below(4) - 1);
    inside *= (int64_t)evaluation->shape[axis];
  }
}

Test(lowering, simplified_axes_visit_the_same_lines_in_the_same_order_along_each) {
  lowered((gpuprim_expression){COPIES});
  srand48(3);
  unsigned merged = 0;
  for (unsigned trial = 0; trial < 5000; trial++) {
    struct evaluated operands[2] = {{.operand.type = GPUPRIM_I32}, {.operand.type = GPUPRIM_I32}};
    struct evaluation evaluation = {made, .rank = (uint32_t)below(6), .lines = 1, .line_length = 1,
                                    .operands = operands};
    const uint32_t line_axes = (uint32_t)(below(2) * below(1U << evaluation.rank));
    unsigned long_axes = 0;
    for (uint32_t axis = 0; axis < evaluation.rank; axis++) {
      *(line_axes >> axis & 1 ? &evaluation.line_length : &evaluation.lines) *= evaluation.shape[axis] = 1 + below(3);
      long_axes += evaluation.shape[axis] > 1;
    }
    pick_strides(&evaluation, &operands[0]);
    pick_strides(&evaluation, &operands[1]);
    evaluation.length.type = evaluation.rank && below(2) ? GPUPRIM_I32 : GPUPRIM_NO_TYPE;
    const uint64_t length = below(evaluation.shape[0] + 1), before = fingerprint(&evaluation, line_axes, 0, length);
    evaluation_simplify(&evaluation, line_axes);
    cr_assert_eq(fingerprint(&evaluation, ~0U << evaluation.kept, evaluation.cut_axis, length * evaluation.cut_unit),
                 before, "trial %u", trial);
    merged += evaluation.rank < long_axes;
  }
  cr_assert_gt(merged, 400);
}

Test(lowering, axes_in_another_order_are_sorted_and_merged) {
  lowered((gpuprim_expression){COPIES});
  struct evaluated operands[2] = {{{.count = 24, .type = GPUPRIM_I32}, .strides = {1, 8, 2}}};
  operands[1] = operands[0];
  struct evaluation evaluation = {made,        .rank = 3,        .shape = {2, 3, 4},
                                  .lines = 24, .line_length = 1, .operands = operands};
  evaluation_simplify(&evaluation, 0);
  cr_assert(evaluation.rank == 1 && evaluation.shape[0] == 24 && operands[1].strides[0] == 1);
  cr_assert_eq(evaluation_traffic_bytes(&evaluation, 32), 192);
}
