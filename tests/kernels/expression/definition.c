/* Expressions by their definition: one step after another, each on all the elements, which are listed line by line. A
 * value of a line is repeated for its elements, and an empty line has one stand-in for that. */
#include "tests/kernels/expression/elements.h"
#include "tests/kernels/expression/trial.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

struct definition {
  struct trial *trial;
  struct shape shape; /* as the length leaves it */
  size_t lines, length, count;
  bool is_empty; /* the lines are */
  uint64_t *values[GPUPRIM_MAX_STEPS];
  const uint64_t *keeps;
};

static uint64_t *new_values(const struct definition *definition) {
  return malloc((definition->count + 1) * sizeof(uint64_t));
}

/* Each element's place in the operand's buffer, or an index's value. */
static uint64_t *places_of(const struct definition *definition, const gpuprim_operand *operand) {
  const struct shape *shape = &definition->shape;
  uint64_t *places = new_values(definition);
  size_t count = 1;
  places[0] = operand->offset;
  for (uint32_t along = 2; along-- && definition->count;)
    for (uint32_t axis = shape->rank; axis--;) {
      if ((shape->axes >> axis & 1) != along || (along && definition->is_empty))
        continue;
      const uint64_t stride = (uint64_t)stride_along(operand, shape, axis);
      for (size_t i = count; i < count * shape->extents[axis]; i++)
        places[i] = places[i - count] + stride;
      count *= shape->extents[axis];
    }
  return places;
}

static uint64_t *read_input(const struct definition *definition, gpuprim_step step) {
  const struct held *input = &definition->trial->inputs[step.arguments[0]];
  const size_t size = gpuprim_type_size(step.type);
  const bool is_absent = definition->is_empty && step.code == GPUPRIM_STEP_INPUT;
  uint64_t *values = places_of(definition, &input->operand);
  for (size_t i = 0; i < definition->count && step.code != GPUPRIM_STEP_INDEX; i++)
    values[i] = is_absent ? 0 : element_read(step.type, element_get(input->expected, size, (int64_t)values[i]));
  return values;
}

static size_t split_of(size_t count) { return (size_t)1 << (63 - __builtin_clzll(count - 1)); }

static uint64_t reduced(gpuprim_op op, gpuprim_type type, const uint64_t *values, size_t count) {
  if (count == 1)
    return values[0];
  const size_t split = split_of(count);
  return element_combine(op, type, reduced(op, type, values, split), reduced(op, type, values + split, count - split));
}

static void scan(gpuprim_op op, gpuprim_type type, uint64_t *values, size_t count) {
  if (count == 1)
    return;
  const size_t split = split_of(count);
  scan(op, type, values, split);
  scan(op, type, values + split, count - split);
  for (size_t i = split; i < count; i++)
    values[i] = element_combine(op, type, values[split - 1], values[i]);
}

static void fold(struct definition *definition, gpuprim_step step, uint64_t *values) {
  const gpuprim_op op = step.arguments[1];
  const uint64_t identity = element_identity(op, step.type);
  const size_t length = definition->length;
  memcpy(values, definition->values[step.arguments[0]], definition->count * sizeof *values);
  for (uint64_t *line = values; line < values + definition->count; line += length) {
    /* A fold of one element is a result too, whose NaN is the usual one. */
    line[0] = element_of(step.type, element_value(step.type, line[0]));
    if (step.code == GPUPRIM_STEP_REDUCE) {
      const uint64_t total = definition->is_empty ? identity : reduced(op, step.type, line, length);
      for (size_t i = 0; i < length; i++)
        line[i] = total;
      if (definition->is_empty && (op == GPUPRIM_MIN || op == GPUPRIM_MAX))
        definition->trial->failure = GPUPRIM_INVALID;
      continue;
    }
    scan(op, step.type, line, length);
    if (step.arguments[2]) {
      memmove(line + 1, line, (length - 1) * sizeof *line);
      line[0] = identity;
    }
  }
}

static uint64_t *compute(struct definition *definition, gpuprim_step step) {
  if (step.code <= GPUPRIM_STEP_INDEX)
    return read_input(definition, step);
  const gpuprim_step *steps = definition->trial->program.steps;
  const uint8_t *numbers = step.arguments;
  const uint64_t *const arguments[] = {definition->values[numbers[0]], definition->values[numbers[1]],
                                       definition->values[numbers[2]]};
  uint64_t *values = new_values(definition);
  if (step.code == GPUPRIM_STEP_SCALAR || step.code == GPUPRIM_STEP_CONSTANT) {
    const uint64_t value = step.code == GPUPRIM_STEP_SCALAR
                               ? element_read(step.type, definition->trial->scalar_elements[numbers[0]])
                               : element_of(step.type, gpuprim_int((int16_t)(numbers[0] | numbers[1] << 8)));
    for (size_t i = 0; i < definition->count; i++)
      values[i] = value;
  } else if (step.code == GPUPRIM_STEP_CONVERT) {
    for (size_t i = 0; i < definition->count; i++)
      values[i] = element_of(step.type, element_value(steps[numbers[0]].type, arguments[0][i]));
  } else if (step.code == GPUPRIM_STEP_KEEP) {
    definition->keeps = memcpy(values, arguments[0], definition->count * sizeof *values);
  } else if (step.code == GPUPRIM_STEP_REDUCE || step.code == GPUPRIM_STEP_SCAN) {
    fold(definition, step, values);
  } else {
    elements_apply(step.code, steps[numbers[step_source_count(step) - 1]].type, step.type, arguments, values,
                   definition->count);
  }
  return values;
}

static void write_output(const struct definition *definition, gpuprim_step step) {
  const struct held *output = &definition->trial->outputs[step.arguments[1]];
  const uint64_t *values = definition->values[step.arguments[0]];
  const size_t size = gpuprim_type_size(step.type);
  if (step.code == GPUPRIM_STEP_STORE || step.code == GPUPRIM_STEP_LINE_STORE) {
    uint64_t *places = places_of(definition, &output->operand);
    for (size_t i = 0; i < definition->count && !(definition->is_empty && step.code == GPUPRIM_STEP_STORE); i++)
      element_put(output->expected, size, (int64_t)places[i], values[i]);
    free(places);
    return;
  }
  char *first = output->expected + output->operand.offset * size;
  const uint64_t room = output->operand.shape[0];
  const gpuprim_type counted = definition->trial->program.steps[step.arguments[0]].type;
  uint64_t kept = 0;
  if (step.code == GPUPRIM_STEP_COUNT)
    memset(first, 0, room * size);
  for (size_t i = 0; i < definition->count; i++) {
    if (definition->keeps && !definition->keeps[i])
      continue;
    const uint64_t place = step.code == GPUPRIM_STEP_COUNT ? element_value(counted, values[i]).as.u : kept++;
    if (step.code == GPUPRIM_STEP_STORE_KEPT)
      continue;
    if (place >= room)
      definition->trial->failure = step.code == GPUPRIM_STEP_COUNT ? GPUPRIM_BAD_INDEX : GPUPRIM_OUT_OF_RANGE;
    else
      element_put(first, size, (int64_t)place,
                  step.code == GPUPRIM_STEP_COUNT ? element_get(first, size, (int64_t)place) + 1 : values[i]);
  }
  if (step.code == GPUPRIM_STEP_STORE_KEPT)
    element_put(first, size, 0, kept);
}

void trial_expect(struct trial *trial) {
  const struct program *program = &trial->program;
  struct definition definition = {trial, .shape = trial->shape};
  if (trial->length.expected)
    definition.shape.extents[0] = MIN((uint64_t)MAX(trial->given_length, 0), trial->shape.extents[0]);
  definition.lines = shape_count(&definition.shape, ~trial->shape.axes);
  definition.is_empty = !shape_count(&definition.shape, trial->shape.axes);
  definition.length = definition.is_empty ? 1 : shape_count(&definition.shape, trial->shape.axes);
  definition.count = definition.lines * definition.length;

  /* Outputs are written last, and steps that none of them needs do not happen, so cannot fail. */
  unsigned last_uses[GPUPRIM_MAX_STEPS] = {0};
  for (unsigned i = program->count; i--;) {
    const gpuprim_step step = program->steps[i];
    const bool is_kept = step_writes(step) || step.code == GPUPRIM_STEP_KEEP;
    last_uses[i] = is_kept ? GPUPRIM_MAX_STEPS : last_uses[i];
    for (unsigned k = 0; k < step_source_count(step) && last_uses[i]; k++)
      last_uses[step.arguments[k]] = MAX(last_uses[step.arguments[k]], is_kept ? GPUPRIM_MAX_STEPS : i);
  }
  for (unsigned i = 0; i < program->count; i++) {
    if (last_uses[i] && !step_writes(program->steps[i]))
      definition.values[i] = compute(&definition, program->steps[i]);
    for (unsigned earlier = 0; earlier < i; earlier++)
      if (last_uses[earlier] == i) {
        free(definition.values[earlier]);
        definition.values[earlier] = NULL;
      }
  }
  for (unsigned i = 0; i < program->output_count; i++)
    write_output(&definition, program->outputs[i]);
  for (unsigned i = 0; i < program->count; i++)
    free(definition.values[i]);
}
