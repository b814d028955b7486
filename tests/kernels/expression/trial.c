#include "tests/kernels/expression/trial.h"

#include "tests/kernels/expression/elements.h"
#include "tests/kernels/scan/support.h"

#include <malloc.h>
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
  MARGIN = 256, /* elements round an operand, which keep it aligned */
  SENTINEL = 0x5b,
  MOST_ON_HOST = 1 << 18,
  MOST_FAILURES = 3,
};

/* How wild a trial's operands are. Fast paths need all of them to be tame at once. */
enum style { TIDY, UNALIGNED, BROADCAST, ONE_STRIDED, STRIDED, STYLES };

struct making {
  struct trial *trial;
  uint64_t *dice;
  enum style style;
  unsigned edge_odds;
  bool is_wild;
};

/* Otherwise the page faults of fresh arrays take most of the time. */
__attribute__((constructor)) static void reuse_memory(void) {
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, 1 << 30);
}

static gpuprim_env env_of(const struct trial *trial, bool waits) {
  return (gpuprim_env){.stream = trial->options.stream, .nosync = !waits};
}

void trial_assert_ok(const struct trial *trial, gpuprim_status status) {
  if (status)
    cr_assert_fail("%s: %s\n%s", gpuprim_status_name(status), gpuprim_last_error(), trial_describe(trial));
}

/* Sets the strides and the offset, and returns the size of the buffer. */
static uint64_t lay_out(struct making *making, gpuprim_operand *operand, bool is_strided, uint64_t margin) {
  uint32_t order[GPUPRIM_MAX_RANK] = {0};
  const bool transposes = is_strided && one_in(making->dice, 2);
  for (uint32_t i = 0; i < operand->rank; i++) {
    const size_t other = transposes ? below(making->dice, i + 1) : i;
    order[i] = order[other];
    order[other] = i;
  }
  uint64_t span = 1, dense = 1;
  operand->offset = margin + (making->style != TIDY && margin && one_in(making->dice, 2) ? below(making->dice, 9) : 0);
  const uint64_t before = operand->offset;
  for (uint32_t i = operand->rank; i--;) {
    const uint64_t extent = MAX(operand->shape[order[i]], 1);
    if (is_strided && span < 2 * dense && one_in(making->dice, 4))
      span = one_in(making->dice, 2) ? 2 * span : span + 1 + below(making->dice, 2);
    const bool flips = is_strided && one_in(making->dice, 5);
    operand->strides[order[i]] = flips ? -(int64_t)span : (int64_t)span;
    operand->offset += flips ? span * (extent - 1) : 0;
    span *= extent;
    dense *= extent;
  }
  return before + span + margin;
}

static bool is_strided(struct making *making) {
  if (making->style == ONE_STRIDED && one_in(making->dice, 2)) {
    making->style = UNALIGNED;
    return true;
  }
  return making->style == STRIDED && !one_in(making->dice, 4);
}

static void upload(struct making *making, struct held *held) {
  const struct trial *trial = making->trial;
  const gpuprim_env env = env_of(trial, false);
  held->on_host = !trial->options.is_tidy && held->count < MOST_ON_HOST && one_in(making->dice, 24);
  trial_assert_ok(trial,
                  gpuprim_buffer_create(
                      trial->options.gpu, &held->operand.buffer, held->count * gpuprim_type_size(held->operand.type),
                      &(gpuprim_buffer_options){held->on_host ? GPUPRIM_HOST_MEMORY : GPUPRIM_DEVICE_MEMORY}, &env));
  if (!held->is_new)
    trial_assert_ok(trial, gpuprim_write(trial->options.gpu, held->expected,
                                         gpuprim_buffer_view(held->operand.buffer, held->operand.type), &env));
}

static gpuprim_operand shaped(const struct shape *shape, gpuprim_step step) {
  const bool per_line = step.code == GPUPRIM_STEP_LINE_INPUT || step.code == GPUPRIM_STEP_LINE_STORE;
  gpuprim_operand operand = {.type = step.type, .rank = shape->rank};
  for (uint32_t axis = 0; axis < shape->rank; axis++)
    operand.shape[axis] = per_line && shape->axes >> axis & 1 ? 1 : shape->extents[axis];
  return operand;
}

static bool has_shape_of(const gpuprim_operand *operand, const gpuprim_operand *other) {
  return operand->rank == other->rank && !memcmp(operand->shape, other->shape, operand->rank * sizeof *other->shape);
}

static bool borrows_output(struct making *making, gpuprim_step step, struct held *input) {
  const struct trial *before = making->trial->options.after;
  for (uint32_t i = 0; before && !before->failure && i < before->program.output_count; i++) {
    const struct held *output = &before->outputs[i];
    if (output->operand.type == step.type && has_shape_of(&output->operand, &input->operand) &&
        before->program.outputs[i].code <= GPUPRIM_STEP_LINE_STORE && !one_in(making->dice, 4)) {
      *input = *output;
      return input->is_borrowed = true;
    }
  }
  return false;
}

static void fill_input(struct making *making, struct held *input, uint32_t number) {
  const gpuprim_type type = input->operand.type;
  const bool sweeps = making->trial->options.sweeps;
  input->expected = malloc(input->count * gpuprim_type_size(type));
  elements_random(type, input->expected, input->count, sweeps ? 2 : making->edge_odds,
                  sweeps ? number % 2 : making->is_wild, random_next(making->dice));
  for (unsigned i = 0; sweeps && number < 2 && i < EDGES * EDGES; i++)
    element_put(input->expected, gpuprim_type_size(type), (int64_t)(input->operand.offset + i),
                element_edge(type, number ? i / EDGES : i % EDGES));
}

static void make_input(struct making *making, uint32_t number) {
  const gpuprim_step step = making->trial->program.inputs[number];
  struct held *input = &making->trial->inputs[number];
  gpuprim_operand *operand = &input->operand;
  *operand = shaped(&making->trial->shape, step);
  if (step.code != GPUPRIM_STEP_INDEX && borrows_output(making, step, input))
    return;
  const gpuprim_operand full = *operand;
  const bool repeats = (making->style == BROADCAST && number) || (making->style == STRIDED && one_in(making->dice, 3));
  for (uint32_t axis = 0; repeats && axis < operand->rank; axis++)
    operand->shape[axis] = one_in(making->dice, 2) ? 1 : operand->shape[axis];
  input->count = lay_out(making, operand, is_strided(making), MARGIN);
  if (repeats && one_in(making->dice, 2))
    *operand = gpuprim_operand_broadcast(*operand, full.rank, full.shape);
  else
    while (repeats && operand->rank && operand->shape[0] == 1)
      *operand = gpuprim_operand_index(*operand, 0, 0);
  if (step.code != GPUPRIM_STEP_INDEX) {
    fill_input(making, input, number);
    upload(making, input);
  } else if (making->style == STRIDED && one_in(making->dice, 2)) {
    operand->offset = random_next(making->dice);
    for (uint32_t axis = 0; axis < operand->rank; axis++)
      operand->strides[axis] = (int64_t)random_next(making->dice) >> 24 * (axis % 3);
  }
}

static bool lies_on_input(struct making *making, uint32_t number) {
  struct trial *trial = making->trial;
  struct held *output = &trial->outputs[number];
  const gpuprim_type type = output->operand.type;
  if (!trial->program.input_count || !one_in(making->dice, 4))
    return false;
  const size_t chosen = below(making->dice, trial->program.input_count);
  const struct held *input = &trial->inputs[chosen];
  bool fits = trial->program.inputs[chosen].code == GPUPRIM_STEP_INPUT &&
              has_shape_of(&input->operand, &output->operand) &&
              gpuprim_type_size(input->operand.type) == gpuprim_type_size(type);
  for (uint32_t axis = 0; axis < input->operand.rank; axis++)
    fits &= input->operand.strides[axis] != 0;
  for (uint32_t other = 0; other < number; other++)
    fits &= trial->outputs[other].expected != input->expected;
  if (fits) {
    *output = *input;
    output->operand.type = type;
    output->is_borrowed = true;
  }
  return fits;
}

static uint64_t room_for(struct making *making, gpuprim_step step) {
  const struct trial *trial = making->trial;
  const uint64_t enough = step.code == GPUPRIM_STEP_COUNT ? trial->program.bins : shape_count(&trial->shape, ~0U);
  if (step.code == GPUPRIM_STEP_STORE_KEPT)
    return 1;
  return !trial->options.is_whole && one_in(making->dice, 12) ? below(making->dice, enough + 1) : enough;
}

/* A new buffer holds zeros, whether or not the request covers all of it. */
static void make_output(struct making *making, uint32_t number) {
  const gpuprim_step step = making->trial->program.outputs[number];
  struct held *output = &making->trial->outputs[number];
  const bool is_flat = step.code > GPUPRIM_STEP_LINE_STORE;
  output->operand = is_flat ? (gpuprim_operand){.type = step.type, .rank = 1, .shape = {room_for(making, step)}}
                            : shaped(&making->trial->shape, step);
  if (step.code == GPUPRIM_STEP_STORE && lies_on_input(making, number))
    return;
  output->is_new = one_in(making->dice, 5);
  const uint64_t margin = output->is_new && one_in(making->dice, 2) ? 0 : MARGIN;
  output->count = lay_out(making, &output->operand, !is_flat && is_strided(making), margin);
  const size_t bytes = output->count * gpuprim_type_size(step.type);
  output->expected = memset(malloc(bytes), output->is_new ? 0 : SENTINEL, bytes);
  upload(making, output);
}

static void make_length(struct making *making) {
  struct trial *trial = making->trial;
  const uint64_t full = trial->shape.extents[0];
  const gpuprim_type type =
      (gpuprim_type[]){GPUPRIM_I32, GPUPRIM_I64, full < 100 ? GPUPRIM_I8 : GPUPRIM_I64}[below(making->dice, 3)];
  trial->given_length = one_in(making->dice, 4) ? (int64_t[]){-3, 0, 1, (int64_t)full + 2}[below(making->dice, 4)]
                                                : (int64_t)below(making->dice, full + 1);
  trial->length = (struct held){{.type = type}, malloc(gpuprim_type_size(type)), .count = 1};
  element_put(trial->length.expected, gpuprim_type_size(type), 0, (uint64_t)trial->given_length);
  upload(making, &trial->length);
}

/* A scalar travels as an f64, which keeps only the bits of a quiet NaN. */
static void make_scalar(struct making *making, uint32_t number) {
  struct trial *trial = making->trial;
  const gpuprim_type type = trial->program.scalars[number];
  uint64_t element = 0;
  elements_random(type, &element, 1, making->edge_odds ? 3 : 0, false, random_next(making->dice));
  element = element_read(type, element);
  if (type == GPUPRIM_F32 && isnan(element_value(type, element).as.f))
    element |= 1U << 22;
  trial->scalar_elements[number] = element;
  trial->scalars[number] = element_value(type, element);
}

struct trial *trial_make(const struct program *program, struct shape shape, uint64_t seed,
                         struct trial_options options) {
  struct trial *trial = malloc(sizeof *trial);
  *trial = (struct trial){options, *program, shape, .seed = seed, .dice = seed * 977};
  struct making making = {trial, .dice = &trial->dice};
  making.style = options.is_tidy || one_in(making.dice, 6) ? TIDY : (enum style)below(making.dice, STYLES);
  making.edge_odds = (unsigned[]){0, 0, 0, 6, 3000}[below(making.dice, 5)];
  making.is_wild = one_in(making.dice, 8);
  for (uint32_t i = 0; i < program->scalar_count; i++)
    make_scalar(&making, i);
  for (uint32_t i = 0; i < program->input_count; i++)
    make_input(&making, i);
  for (uint32_t i = 0; i < program->output_count; i++)
    make_output(&making, i);
  if (shape.rank && !options.is_tidy && !options.is_whole && one_in(making.dice, 6))
    make_length(&making);
  trial_expect(trial);
  return trial;
}

void trial_send(const struct trial *trial, bool waits) {
  const struct program *program = &trial->program;
  gpuprim_operand inputs[GPUPRIM_MAX_INPUTS], outputs[GPUPRIM_MAX_OUTPUTS];
  for (uint32_t i = 0; i < program->input_count; i++)
    inputs[i] = trial->inputs[i].operand;
  for (uint32_t i = 0; i < program->output_count; i++)
    outputs[i] = trial->outputs[i].operand;
  gpuprim_expression expression = {program->steps,
                                   inputs,
                                   outputs,
                                   trial->scalars,
                                   trial->shape.extents,
                                   program->count,
                                   program->input_count,
                                   program->output_count,
                                   program->scalar_count,
                                   trial->shape.rank,
                                   .axes = trial->shape.axes};
  if (trial->length.expected)
    expression.length = gpuprim_buffer_view(trial->length.operand.buffer, trial->length.operand.type);
  const gpuprim_env env = env_of(trial, waits || trial->failure);
  const gpuprim_status status = gpuprim_evaluate(trial->options.gpu, &expression, &env);
  if (!trial->failure)
    trial_assert_ok(trial, status);
  else if (status != trial->failure)
    cr_expect_fail("it gave %s, and not %s\n%s", gpuprim_status_name(status), gpuprim_status_name(trial->failure),
                   trial_describe(trial));
}

/* A request that failed may have written anything to its outputs' elements, but nothing beside them. */
static void forgive(const struct held *output, const char *actual) {
  const gpuprim_operand *operand = &output->operand;
  const size_t size = gpuprim_type_size(operand->type);
  uint64_t count = 1;
  for (uint32_t axis = 0; axis < operand->rank; axis++)
    count *= operand->shape[axis];
  for (uint64_t i = 0; i < count; i++) {
    uint64_t place = operand->offset, rest = i;
    for (uint32_t axis = operand->rank; axis--; rest /= operand->shape[axis])
      place += rest % operand->shape[axis] * (uint64_t)operand->strides[axis];
    memcpy(output->expected + place * size, actual + place * size, size);
  }
}

static bool is_right(const struct trial *trial, const struct held *held, bool is_output, uint32_t number) {
  const size_t bytes = held->count * gpuprim_type_size(held->operand.type);
  const gpuprim_env env = env_of(trial, true);
  if (!held->expected || (held->is_borrowed && !is_output))
    return true;
  char *actual = malloc(bytes);
  trial_assert_ok(trial, gpuprim_read(trial->options.gpu, gpuprim_buffer_view(held->operand.buffer, held->operand.type),
                                      actual, &env));
  if (is_output && trial->failure)
    forgive(held, actual);
  const bool right = !memcmp(actual, held->expected, bytes);
  if (!right) {
    char *difference = held_difference(held, actual), *description = trial_describe(trial);
    cr_expect_fail("%s %u %s\n%s", is_output ? "output" : "input", number, difference, description);
    free(difference);
    free(description);
  }
  free(actual);
  return right;
}

void trial_check(const struct trial *trial) {
  static unsigned failures;
  bool right = true;
  for (uint32_t i = 0; right && i < trial->program.output_count; i++)
    right = is_right(trial, &trial->outputs[i], true, i);
  for (uint32_t i = 0; right && i < trial->program.input_count; i++)
    right = is_right(trial, &trial->inputs[i], false, i);
  failures += !right;
  cr_assert_lt(failures, MOST_FAILURES, "the remaining seeds were not tried");
}

static void release(const struct trial *trial, const struct held *held) {
  const gpuprim_env env = env_of(trial, false);
  if (held->is_borrowed || !held->expected)
    return;
  trial_assert_ok(trial, gpuprim_buffer_destroy(trial->options.gpu, held->operand.buffer, &env));
  free(held->expected);
}

void trial_free(struct trial *trial) {
  for (uint32_t i = 0; i < trial->program.input_count; i++)
    release(trial, &trial->inputs[i]);
  for (uint32_t i = 0; i < trial->program.output_count; i++)
    release(trial, &trial->outputs[i]);
  release(trial, &trial->length);
  free(trial);
}

void trial_run(const struct program *program, struct shape shape, uint64_t seed, struct trial_options options) {
  if (!is_wanted(seed))
    return;
  struct trial *trial = trial_make(program, shape, seed, options);
  trial_send(trial, false);
  trial_check(trial);
  trial_free(trial);
}
