/* A failure may come from a GPU that is hard to get again, so it says all that there is to know, in few lines. */
#include "tests/kernels/expression/elements.h"
#include "tests/kernels/expression/trial.h"

#include <inttypes.h>
#include <stdio.h>

enum { LINE_STEPS = 10, SHOWN_ELEMENTS = 4 };

static void print_numbers(FILE *out, const char *name, const uint64_t *numbers, uint32_t count) {
  fprintf(out, " %s [", name);
  for (uint32_t i = 0; i < count; i++)
    fprintf(out, "%s%" PRId64, i ? ", " : "", (int64_t)numbers[i]);
  fputc(']', out);
}

static void print_element(FILE *out, gpuprim_type type, uint64_t element) {
  const gpuprim_scalar value = element_value(type, element);
  fprintf(out, "%#" PRIx64 " (%.9g)", element,
          value.kind == GPUPRIM_FLOATING ? value.as.f
          : value.kind == GPUPRIM_SIGNED ? (double)value.as.i
                                         : (double)value.as.u);
}

static void print_step(FILE *out, gpuprim_step step) {
  const uint8_t *arguments = step.arguments;
  fprintf(out, "%s.%s(", gpuprim_step_name(step.code), gpuprim_type_name(step.type));
  for (unsigned k = 0; k < step_source_count(step); k++)
    fprintf(out, "%sr%u", k ? "," : "", arguments[k]);
  if (step.code <= GPUPRIM_STEP_CONSTANT)
    fprintf(out, "%d", (int16_t)(arguments[0] | arguments[1] << 8));
  else if (step.code == GPUPRIM_STEP_REDUCE || step.code == GPUPRIM_STEP_SCAN)
    fprintf(out, ",%s%s", gpuprim_op_name(arguments[1]), arguments[2] ? ",exclusive" : "");
  else if (step_writes(step))
    fprintf(out, "->%u", arguments[1]);
  fputc(')', out);
}

static void print_operand(FILE *out, const struct trial *trial, const char *name, uint32_t number,
                          const struct held *held) {
  fprintf(out, "%s %s %u: %s at %" PRId64, number % 3 ? ";" : "\n ", name, number,
          gpuprim_type_name(held->operand.type), (int64_t)held->operand.offset);
  print_numbers(out, "shape", held->operand.shape, held->operand.rank);
  print_numbers(out, "strides", (const uint64_t *)held->operand.strides, held->operand.rank);
  fprintf(out, "%s%s", held->on_host ? " on the host" : "", held->is_new ? " new" : "");
  for (uint32_t i = 0; held->is_borrowed && i < trial->program.input_count; i++)
    if (&trial->inputs[i] != held && trial->inputs[i].expected == held->expected)
      fprintf(out, " on input %u", i);
}

char *trial_describe(const struct trial *trial) {
#define FORM_NAME(enumerator, name) #name,
  static const char *const forms[] = {FORMS(FORM_NAME)};
  const struct program *program = &trial->program;
  char *text;
  size_t size;
  FILE *out = open_memstream(&text, &size);
  fprintf(out, "  GPUPRIM_TEST_SEED=%" PRIu64 ": %s,", trial->seed, forms[program->form]);
  print_numbers(out, "shape", trial->shape.extents, trial->shape.rank);
  fprintf(out, " axes %#x", trial->shape.axes);
  if (trial->length.expected)
    fprintf(out, " length %" PRId64, trial->given_length);
  for (uint32_t i = 0; i < program->scalar_count; i++) {
    fprintf(out, ", scalar %u = ", i);
    print_element(out, program->scalars[i], trial->scalar_elements[i]);
  }
  if (program->count == GPUPRIM_MAX_STEPS)
    fputs("\n  the steps of widest_program()", out);
  for (uint32_t i = 0; i < program->count && program->count < GPUPRIM_MAX_STEPS; i++) {
    fprintf(out, "%s r%u=", i % LINE_STEPS ? "" : "\n ", i);
    print_step(out, program->steps[i]);
  }
  for (uint32_t i = 0; i < program->input_count; i++)
    print_operand(out, trial, "input", i, &trial->inputs[i]);
  for (uint32_t i = 0; i < program->output_count; i++)
    print_operand(out, trial, "output", i, &trial->outputs[i]);
  fclose(out);
  return text;
}

/* The element at a place of the buffer. Strides nest, so the greatest is taken off first. */
static bool find_element(const gpuprim_operand *operand, uint64_t place, uint64_t *index) {
  uint64_t sizes[GPUPRIM_MAX_RANK], rest = place - operand->offset;
  for (uint32_t axis = 0; axis < operand->rank; axis++) {
    const int64_t stride = operand->shape[axis] > 1 ? operand->strides[axis] : 0;
    sizes[axis] = (uint64_t)(stride < 0 ? -stride : stride);
    rest += stride < 0 ? sizes[axis] * (operand->shape[axis] - 1) : 0;
    index[axis] = 0;
  }
  for (uint32_t round = 0; round < operand->rank; round++) {
    uint32_t axis = 0;
    for (uint32_t other = 0; other < operand->rank; other++)
      axis = sizes[other] > sizes[axis] ? other : axis;
    if (!sizes[axis])
      break;
    const uint64_t steps = rest / sizes[axis];
    if (steps >= operand->shape[axis])
      return false;
    index[axis] = operand->strides[axis] < 0 ? operand->shape[axis] - 1 - steps : steps;
    rest %= sizes[axis];
    sizes[axis] = 0;
  }
  return !rest;
}

static void print_place(FILE *out, const struct held *held, const char *actual, uint64_t place) {
  const gpuprim_type type = held->operand.type;
  uint64_t index[GPUPRIM_MAX_RANK];
  if (find_element(&held->operand, place, index))
    print_numbers(out, "element", index, held->operand.rank);
  else
    fprintf(out, " the sentinel at %" PRIu64, place);
  fputs(" is ", out);
  print_element(out, type, element_get(actual, gpuprim_type_size(type), (int64_t)place));
  fputs(", not ", out);
  print_element(out, type, element_get(held->expected, gpuprim_type_size(type), (int64_t)place));
}

char *held_difference(const struct held *held, const char *actual) {
  const size_t size = gpuprim_type_size(held->operand.type);
  char *text;
  size_t text_size;
  FILE *out = open_memstream(&text, &text_size);
  uint64_t wrong = 0, last = 0;
  fputs("is wrong:", out);
  for (uint64_t place = 0; place < held->count; place++) {
    if (element_get(actual, size, (int64_t)place) == element_get(held->expected, size, (int64_t)place))
      continue;
    last = place;
    if (wrong++ < SHOWN_ELEMENTS) {
      print_place(out, held, actual, place);
      fputc(';', out);
    }
  }
  fprintf(out, "\n  of %" PRIu64 " that are wrong, the last in memory:", wrong);
  print_place(out, held, actual, last);
  fclose(out);
  return text;
}
