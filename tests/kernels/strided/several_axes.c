/* Reductions of one array along any of its axes at once, on random operands and against their definition. */
#include "tests/kernels/strided/operands.h"

#include <math.h>

TestSuite(several_axes, .init = scan_connect, .fini = scan_disconnect, .timeout = 240);

#define STEP(code, type, ...)                                                                                          \
  {                                                                                                                    \
    GPUPRIM_##code, (uint8_t)(type), { __VA_ARGS__ }                                                                   \
  }

/* The last axes run along a line. The operand's may lie in any order. */
struct trial {
  struct shape shape, of_lines;
  uint32_t axes;
  uint64_t lines, line_length;
  struct strided in;
};

/* Each magnitude of an extent is as likely, and floats are all finite. */
static struct trial trial_of(gpuprim_type type) {
  struct trial trial = {.shape = {3, {1, 1, 1}}, .lines = 1, .line_length = 1};
  uint64_t left = one_in(&dice, 3) ? 60000 : 5000;
  for (size_t i = 0, first = below(&dice, 3); i < 3 && left; i++) {
    const uint64_t most = 1ULL << below(&dice, i ? 14 : 10), extent = left < most ? left : most;
    left /= trial.shape.extents[(first + i) % 3] = one_in(&dice, 3) ? extent : extent - below(&dice, extent / 2 + 1);
  }
  trial.axes = (uint32_t[]){4, 6, 6, 7}[below(&dice, 4)];
  trial.of_lines = trial.shape;
  for (size_t axis = 0; axis < 3; axis++) {
    *(trial.axes >> axis & 1 ? &trial.line_length : &trial.lines) *= trial.shape.extents[axis];
    trial.of_lines.extents[axis] = trial.axes >> axis & 1 ? 1 : trial.shape.extents[axis];
  }
  trial.in = random_operand(type, trial.shape, false);
  for (size_t i = 0; is_float(type) && i < trial.in.twin.count; i++)
    reference_store(type, trial.in.twin.expected, i, gpuprim_float((double)below(&dice, 2000001) / 99991 - 7));
  upload(trial.in.twin);
  return trial;
}

static void evaluate(const struct trial *trial, const gpuprim_step *steps, uint32_t step_count,
                     const gpuprim_operand *centres, gpuprim_operand out) {
  const gpuprim_operand inputs[] = {trial->in.operand, centres ? *centres : trial->in.operand};
  const gpuprim_scalar scalars[] = {gpuprim_float((double)trial->line_length), gpuprim_float(3)};
  const gpuprim_expression expression = {steps,          inputs, &out, scalars, trial->shape.extents, step_count,
                                         LENGTH(inputs), 1,      2,    3,       .axes = trial->axes};
  assert_ok(gpuprim_evaluate(gpu, &expression, &later));
}

/* For free(). */
static void *folded(const struct trial *trial, gpuprim_type to, gpuprim_type working, gpuprim_op op, void *elements) {
  const struct reference_scan scan = {trial->in.operand.type, to,        working, op, .reduces = true,
                                      .outer = trial->lines,  .inner = 1};
  void *results = new_array(to, trial->lines);
  reference_scan(&scan, elements, results, trial->lines * trial->line_length);
  return results;
}

Test(several_axes, a_reduction_has_the_pairwise_order_of_the_index_wherever_the_elements_lie) {
  EACH_SEED(0, 120, 400) {
    const gpuprim_type from = one_in(&dice, 2) ? GPUPRIM_F32 : (gpuprim_type)(1 + below(&dice, GPUPRIM_F64));
    const gpuprim_op op = !one_in(&dice, 3) ? GPUPRIM_SUM : one_in(&dice, 2) ? GPUPRIM_MIN : GPUPRIM_MAX;
    const gpuprim_type to = is_float(from) || op != GPUPRIM_SUM ? from : GPUPRIM_I64;
    const gpuprim_type working = to == GPUPRIM_F16 || to == GPUPRIM_BF16 ? GPUPRIM_F32 : to;
    const struct trial trial = trial_of(from);
    const struct strided out = random_operand(to, trial.of_lines, true);
    const gpuprim_step steps[] = {STEP(STEP_INPUT, from, 0), STEP(STEP_CONVERT, working, 0),
                                  STEP(STEP_REDUCE, working, 1, (uint8_t)op), STEP(STEP_CONVERT, to, 2),
                                  STEP(STEP_LINE_STORE, to, 3)};
    evaluate(&trial, steps, LENGTH(steps), NULL, out.operand);
    void *elements = packed(trial.in), *results = folded(&trial, to, working, op, elements);
    expect_packed(out, results, trial.lines);
    free(elements);
    free(results);
    assert_all_as_expected();
  }
}

Test(several_axes, an_extreme_of_integers_follows_the_sign_that_they_are_converted_to) {
  const struct twin in = TWIN(I32, int32_t, 5, -2, 7, -9), out = twin_of(GPUPRIM_U32, 1, NULL);
  const struct trial trial = {
      {3, {1, 1, 4}}, .axes = 4, .in = {gpuprim_operand_of(in.view, 3, (uint64_t[]){1, 1, 4}), in}};
  const gpuprim_step steps[] = {STEP(STEP_INPUT, GPUPRIM_I32, 0), STEP(STEP_CONVERT, GPUPRIM_U32, 0),
                                STEP(STEP_REDUCE, GPUPRIM_U32, 1, GPUPRIM_MAX), STEP(STEP_LINE_STORE, GPUPRIM_U32, 2)};
  evaluate(&trial, steps, LENGTH(steps), NULL, gpuprim_operand_of(out.view, 1, NULL));
  expect_number(out, 0, UINT32_MAX - 1);
  assert_all_as_expected();
}

/* One operation on two f32, if it is done in f64 and then rounded, has the bits that it has in f32. */
static double rounded(gpuprim_type type, double x) { return type == GPUPRIM_F32 ? (float)x : x; }

static void divide(gpuprim_type type, void *totals, uint64_t count, double by, bool takes_root) {
  for (uint64_t i = 0; i < count; i++) {
    const double quotient = rounded(type, reference_load(type, totals, i).as.f / by);
    reference_store(type, totals, i, gpuprim_float(takes_root ? sqrt(quotient) : quotient));
  }
}

/* The centres are the means, from the same request or from an input. */
static void check_variance(bool finds_means) {
  const gpuprim_type type = one_in(&dice, 2) ? GPUPRIM_F32 : GPUPRIM_F64;
  const struct trial trial = trial_of(type);
  const bool takes_root = one_in(&dice, 2);
  void *elements = packed(trial.in), *means = folded(&trial, type, type, GPUPRIM_SUM, elements);
  divide(type, means, trial.lines, (double)trial.line_length, false);
  const gpuprim_operand centres = gpuprim_operand_of(twin_of(type, trial.lines, means).view, 3, trial.of_lines.extents);
  const struct twin plain = twin_of(type, trial.lines, NULL);
  const struct strided out = one_in(&dice, 4)
                                 ? random_operand(type, trial.of_lines, true)
                                 : (struct strided){gpuprim_operand_of(plain.view, 3, centres.shape), plain};
  const gpuprim_step steps[] = {STEP(STEP_INPUT, type, 0),      STEP(STEP_REDUCE, type, 0, GPUPRIM_SUM),
                                STEP(STEP_SCALAR, type, 0),     STEP(FN_DIVIDE, type, 1, 2),
                                STEP(STEP_LINE_INPUT, type, 1), STEP(FN_SUBTRACT, type, 0, finds_means ? 3 : 4),
                                STEP(FN_SQUARE, type, 5),       STEP(STEP_REDUCE, type, 6, GPUPRIM_SUM),
                                STEP(STEP_SCALAR, type, 1),     STEP(FN_DIVIDE, type, 7, 8),
                                STEP(FN_SQRT, type, 9),         STEP(STEP_LINE_STORE, type, takes_root ? 10 : 9)};
  evaluate(&trial, steps, LENGTH(steps), &centres, out.operand);
  for (uint64_t i = 0; i < trial.lines * trial.line_length; i++) {
    const double deviation =
        rounded(type, reference_load(type, elements, i).as.f - reference_load(type, means, i / trial.line_length).as.f);
    reference_store(type, elements, i, gpuprim_float(deviation * deviation));
  }
  void *results = folded(&trial, type, type, GPUPRIM_SUM, elements);
  divide(type, results, trial.lines, 3, takes_root);
  expect_packed(out, results, trial.lines);
  free(elements);
  free(means);
  free(results);
  assert_all_as_expected();
}

Test(several_axes, a_variance_rounds_each_of_its_steps) {
  EACH_SEED(1000, 120, 300)
  check_variance(seed % 2);
}
