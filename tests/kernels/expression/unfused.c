/* Fusing changes no bit: the same trials, with a request for each step, and with the reduce, scan and select requests
 * in place of those steps. Each step's result is an array that lists the elements line by line. */
#include "tests/kernels/expression/trial.h"
#include "tests/kernels/scan/support.h"
#include "tests/support/clients.h"

struct unfused {
  const struct trial *trial;
  uint64_t lines, length;
  gpuprim_operand results[GPUPRIM_MAX_STEPS];
  const gpuprim_operand *keeps;
  gpuprim_view kept;
};

static gpuprim_view view_of(gpuprim_operand operand, uint64_t count) {
  return (gpuprim_view){operand.buffer, operand.type, operand.offset, count};
}

static gpuprim_operand new_result(const struct unfused *unfused, gpuprim_type type, bool per_line) {
  const struct shape *shape = &unfused->trial->shape;
  gpuprim_operand result = {device_view(gpu, type, unfused->lines * unfused->length, &later).buffer, type,
                            .rank = shape->rank};
  uint64_t count = 1;
  for (uint32_t along = 2; along--;)
    for (uint32_t axis = shape->rank; axis--;)
      if ((shape->axes >> axis & 1) == along) {
        result.strides[axis] = (int64_t)count;
        count *= result.shape[axis] = per_line && along ? 1 : shape->extents[axis];
      }
  return result;
}

static void evaluate(const struct unfused *unfused, const struct program *program, const gpuprim_operand *inputs,
                     const gpuprim_scalar *scalar, const gpuprim_operand *output, const uint64_t *shape) {
  const gpuprim_expression expression = {program->steps,
                                         inputs,
                                         output,
                                         scalar,
                                         shape,
                                         program->count,
                                         program->input_count,
                                         1,
                                         program->scalar_count,
                                         .rank = unfused->trial->shape.rank};
  trial_assert_ok(unfused->trial, gpuprim_evaluate(gpu, &expression, &later));
}

/* Stores one step, whose sources are the inputs. */
static void map(const struct unfused *unfused, gpuprim_step step, const gpuprim_operand *inputs,
                const gpuprim_operand *output) {
  struct program program = {.form = FORM_MAP};
  const unsigned sources = step_source_count(step);
  for (unsigned k = 0; k < sources; k++)
    put_read(&program, GPUPRIM_STEP_INPUT, inputs[k].type);
  const unsigned x =
      step.code <= GPUPRIM_STEP_SCALAR
          ? put_read(&program, step.code == GPUPRIM_STEP_LINE_INPUT ? GPUPRIM_STEP_INPUT : step.code, step.type)
      : sources ? put_step(&program, step.code, step.type, 0, sources > 1, sources > 2 ? 2 : 0)
                : put_step(&program, step.code, step.type, step.arguments[0], step.arguments[1], 0);
  put_write(&program, GPUPRIM_STEP_STORE, x);
  evaluate(unfused, &program, inputs,
           step.code == GPUPRIM_STEP_SCALAR ? &unfused->trial->scalars[step.arguments[0]] : NULL, output,
           output->shape);
}

/* Those requests leave a NaN's bits open, and a conversion settles them. */
static void fold(const struct unfused *unfused, gpuprim_step step, gpuprim_operand source,
                 const gpuprim_operand *result) {
  const bool reduces = step.code == GPUPRIM_STEP_REDUCE;
  const uint64_t count = unfused->lines * unfused->length;
  const gpuprim_operand folded = new_result(unfused, step.type, reduces);
  const gpuprim_scan_options options = {step.arguments[1], step.arguments[2],
                                        .shape = (uint64_t[]){unfused->lines, unfused->length}, .rank = 2, .axis = 1};
  trial_assert_ok(unfused->trial, (reduces ? gpuprim_reduce : gpuprim_scan)(
                                      gpu, view_of(source, count), view_of(folded, reduces ? unfused->lines : count),
                                      &options, &later));
  map(unfused, (gpuprim_step){GPUPRIM_STEP_CONVERT, step.type, {0}}, &folded, result);
  assert_ok(gpuprim_buffer_destroy(gpu, folded.buffer, &later));
}

static void compute(struct unfused *unfused, unsigned number) {
  const gpuprim_step step = unfused->trial->program.steps[number];
  if (step.code == GPUPRIM_STEP_KEEP) {
    unfused->keeps = &unfused->results[step.arguments[0]];
    return;
  }
  gpuprim_operand inputs[3], *result = &unfused->results[number];
  for (unsigned k = 0; k < step_source_count(step); k++)
    inputs[k] = unfused->results[step.arguments[k]];
  if (step.code <= GPUPRIM_STEP_INDEX)
    inputs[0] = unfused->trial->inputs[step.arguments[0]].operand;
  *result = new_result(unfused, step.type, false);
  if (step.code == GPUPRIM_STEP_REDUCE || step.code == GPUPRIM_STEP_SCAN)
    fold(unfused, step, unfused->results[step.arguments[0]], result);
  else
    map(unfused, step, inputs, result);
}

static void count(const struct unfused *unfused, gpuprim_operand source, const gpuprim_operand *output) {
  struct program program = {.form = FORM_HISTOGRAM};
  const gpuprim_operand inputs[] = {source, unfused->keeps ? *unfused->keeps : source};
  const unsigned x = put_read(&program, GPUPRIM_STEP_INPUT, source.type);
  if (unfused->keeps)
    put_step(&program, GPUPRIM_STEP_KEEP, GPUPRIM_BOOL, put_read(&program, GPUPRIM_STEP_INPUT, GPUPRIM_BOOL), 0, 0);
  put_count(&program, GPUPRIM_STEP_COUNT, x, output->type);
  evaluate(unfused, &program, inputs, NULL, output, source.shape);
}

static void write_output(const struct unfused *unfused, gpuprim_step step) {
  const gpuprim_operand output = unfused->trial->outputs[step.arguments[1]].operand;
  gpuprim_operand source = unfused->results[step.arguments[0]];
  if (step.code == GPUPRIM_STEP_COUNT) {
    count(unfused, source, &output);
  } else if (step.code == GPUPRIM_STEP_STORE_KEPT) {
    assert_ok(gpuprim_convert(gpu, unfused->kept, view_of(output, 1), NULL, &later));
  } else if (step.code == GPUPRIM_STEP_SELECT && unfused->keeps) {
    assert_ok(gpuprim_select(gpu, view_of(source, unfused->lines), view_of(*unfused->keeps, unfused->lines),
                             view_of(output, output.shape[0]), unfused->kept, NULL, &later));
  } else {
    memcpy(source.shape, output.shape, sizeof source.shape);
    assert_ok(gpuprim_copy_strided(gpu, source, output, &later));
  }
}

static void send_unfused(const struct trial *trial) {
  const struct program *program = &trial->program;
  struct unfused unfused = {trial, shape_count(&trial->shape, ~trial->shape.axes),
                            shape_count(&trial->shape, trial->shape.axes),
                            .kept = device_view(gpu, GPUPRIM_I64, 1, &later)};
  for (unsigned i = 0; i < program->count; i++)
    if (!step_writes(program->steps[i]))
      compute(&unfused, i);
  for (unsigned i = 0; i < program->output_count; i++)
    write_output(&unfused, program->outputs[i]);
  for (unsigned i = 0; i < program->count; i++)
    if (unfused.results[i].buffer)
      assert_ok(gpuprim_buffer_destroy(gpu, unfused.results[i].buffer, &later));
  assert_ok(gpuprim_buffer_destroy(gpu, unfused.kept.buffer, &later));
}

static void try_unfused(enum form form) {
  for (uint64_t seed = 100000; seed < 100000 + scaled_trials(25); seed++) {
    uint64_t dice = seed;
    const struct program program = random_program_of(form, seed);
    const struct shape shape = random_shape_for(form, one_in(&dice, 8) ? 3000 + scaled_elements(60000) : 3000, &dice);
    if (!is_wanted(seed) || !shape_count(&shape, ~0U))
      continue;
    struct trial *trial = trial_make(&program, shape, seed, (struct trial_options){gpu, .is_whole = true});
    send_unfused(trial);
    trial_check(trial);
    trial_free(trial);
  }
}

#define UNFUSED_TEST(E, name)                                                                                          \
  Test(unfused, name##_programs_give_the_same_bits_step_by_step) { try_unfused(FORM_##E); }
TestSuite(unfused, .init = scan_connect, .fini = scan_disconnect, .timeout = 280);
FORMS(UNFUSED_TEST)
