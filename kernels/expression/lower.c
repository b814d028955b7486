/* Checked steps become instructions. A pass backwards finds what the outputs need, and whose NaNs they can tell apart.
 * A pass forwards then writes each step as up to three instructions: itself, a conversion and `settle`. Each is the
 * only use of the one before, so no more results are live than among the steps. */
#include "kernels/arithmetic/functions.h"
#include "kernels/expression/check.h"
#include "proto/steps.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

struct lowering {
  const gpuprim_step *steps;
  size_t count;
  bool needed[GPUPRIM_MAX_STEPS], seen[GPUPRIM_MAX_STEPS]; /* seen: the bits of its NaN would show */
  uint16_t results[GPUPRIM_MAX_STEPS];                     /* the instruction that holds each step's value */
  bool folds;                                              /* a reduction or a scan is needed */
  int16_t input_places[GPUPRIM_MAX_INPUTS], scalar_places[GPUPRIM_MAX_SCALARS];
  struct expression expression;
  struct instruction instructions[MOST_INSTRUCTIONS];
};

static bool is_fold(unsigned code) { return code == GPUPRIM_STEP_REDUCE || code == GPUPRIM_STEP_SCAN; }
static bool reads_input(unsigned code) { return code <= GPUPRIM_STEP_INDEX; }
static bool writes_output(unsigned code) { return code >= GPUPRIM_STEP_STORE && code <= GPUPRIM_STEP_COUNT; }
static bool is_wide_float(gpuprim_type type) { return type == GPUPRIM_F32 || type == GPUPRIM_F64; }

/* Whether its result has the bits of a source, or of memory, but for the sign. */
static bool moves_bits(const gpuprim_step *step) {
  switch (step->code) {
  case GPUPRIM_STEP_INPUT:
  case GPUPRIM_STEP_LINE_INPUT:
  case GPUPRIM_STEP_SCALAR:
  case GPUPRIM_FN_WHERE:
  case GPUPRIM_FN_POSITIVE:
  case GPUPRIM_FN_NEGATIVE:
  case GPUPRIM_FN_ABS:
  case GPUPRIM_FN_COPYSIGN:
    return is_wide_float(step->type);
  default:
    return false;
  }
}

/* Storing a 16-bit float gives one NaN for all. */
static bool sees_bits(const struct lowering *lowering, size_t number, unsigned argument) {
  const gpuprim_step *step = &lowering->steps[number];
  return step->code == GPUPRIM_FN_SIGNBIT || (step->code == GPUPRIM_FN_COPYSIGN && argument) ||
         (writes_output(step->code) ? is_wide_float(step->type) : lowering->seen[number] && moves_bits(step));
}

static void find_needs(struct lowering *lowering) {
  for (size_t i = lowering->count; i--;) {
    const gpuprim_step *step = &lowering->steps[i];
    const struct step_rule *rule = step_rule(step->code);
    lowering->expression.has_lines |= is_fold(step->code);
    if (!(lowering->needed[i] |= !rule->has_result))
      continue;
    lowering->folds |= is_fold(step->code);
    for (unsigned k = 0; k < rule->source_count; k++) {
      lowering->needed[step->arguments[k]] = true;
      lowering->seen[step->arguments[k]] |= sees_bits(lowering, i, k);
    }
  }
}

/* With no reduction or scan there are no lines, and an input with one element for each is just broadcast. */
static uint8_t code_of(const struct lowering *lowering, const gpuprim_step *step) {
  if (step->code == GPUPRIM_FN_NEXTAFTER && !is_wide_float(step->type))
    return step->type == GPUPRIM_F16 ? FN_NEXTAFTER_F16 : FN_NEXTAFTER_BF16;
  return step->code == GPUPRIM_STEP_LINE_INPUT && !lowering->folds ? GPUPRIM_STEP_INPUT : step->code;
}

/* Closes the gaps among ports that lie at their numbers. */
static uint32_t close_gaps(struct port *ports, uint32_t count, int16_t *places) {
  uint32_t kept = 0;
  for (uint32_t number = 0; number < count; number++)
    if (ports[number].type) {
      places[number] = (int16_t)kept;
      ports[kept++] = ports[number];
    }
  return kept;
}

static void find_ports(struct lowering *lowering) {
  struct expression *expression = &lowering->expression;
  struct port *outputs = expression->ports + GPUPRIM_MAX_INPUTS;
  for (size_t i = 0; i < lowering->count; i++) {
    const gpuprim_step *step = &lowering->steps[i];
    const bool writes = writes_output(step->code), reads = reads_input(step->code);
    if (!writes && !reads && step->code != GPUPRIM_STEP_SCALAR)
      continue;
    const uint8_t number = step->arguments[writes];
    uint32_t *named = writes  ? &expression->output_count
                      : reads ? &expression->named_inputs
                              : &expression->named_scalars;
    struct port *ports = writes ? outputs : reads ? expression->ports : expression->scalar_ports;
    *named = MAX(*named, number + 1U);
    if (lowering->needed[i])
      ports[number] = (struct port){code_of(lowering, step), step->type, number,
                                    step->code == GPUPRIM_STEP_LINE_INPUT || step->code == GPUPRIM_STEP_LINE_STORE};
  }
  expression->input_count = close_gaps(expression->ports, expression->named_inputs, lowering->input_places);
  expression->scalar_count = close_gaps(expression->scalar_ports, expression->named_scalars, lowering->scalar_places);
  memmove(expression->ports + expression->input_count, outputs, expression->output_count * sizeof *outputs);
}

static uint32_t cost_of(const struct instruction *instruction) {
#define COST(enumerator, name, arity, takes, gives, cost) [FN_##enumerator] = (cost),
  static const uint8_t costs[FN_END] = {INSTRUCTION_FUNCTIONS(COST)};
#undef COST
  const unsigned code = instruction->code;
  const bool is_random = code >= FN_RANDOM_BITS && code <= FN_RANDOM_NORMAL;
  return (is_function(code) ? costs[code] : 1U) << (gpuprim_type_size(instruction->from) == 8 && !is_random);
}

static bool has_rare_arguments(const struct instruction *instruction) {
#define IS_IT(enumerator, ...) instruction->code == FN_##enumerator ||
  return (FUNCTIONS_WITH_RARE_ARGUMENTS(IS_IT) false) &&
         (instruction->from == GPUPRIM_F32 || instruction->from == GPUPRIM_F64);
#undef IS_IT
}

static uint8_t scope_of(unsigned code, uint8_t of_sources) {
  if (code == GPUPRIM_STEP_LINE_INPUT || code == GPUPRIM_STEP_REDUCE || code == GPUPRIM_STEP_LINE_STORE)
    return SCOPE_LINE;
  const bool follows = is_function(code) || code == GPUPRIM_STEP_CONVERT || code == GPUPRIM_STEP_SCALAR ||
                       code == GPUPRIM_STEP_CONSTANT || code == GPUPRIM_STEP_STORE_KEPT;
  return follows ? of_sources : SCOPE_ELEMENT;
}

static enum expression_form form_of(const struct instruction *instruction) {
  switch (instruction->code) {
  case GPUPRIM_STEP_REDUCE:
    return instruction->round > 1 ? EXPRESSION_ROWS : EXPRESSION_REDUCE;
  case GPUPRIM_STEP_SCAN:
    return EXPRESSION_SCAN;
  case GPUPRIM_STEP_SELECT:
    return EXPRESSION_SELECT;
  case GPUPRIM_STEP_COUNT:
    return EXPRESSION_HISTOGRAM;
  default: /* after a scan, that form wins, as the later one */
    return instruction->round && instruction->scope == SCOPE_ELEMENT ? EXPRESSION_ROWS : EXPRESSION_MAP;
  }
}

/* Fills in all that follows from its code, type and sources. */
static uint16_t add(struct lowering *lowering, struct instruction added) {
  struct expression *expression = &lowering->expression;
  const uint16_t number = added.last_use = (uint16_t)expression->count++;
  added.from = (uint8_t)value_type(added.type);
  for (unsigned k = 0; k < added.source_count; k++) {
    struct instruction *source = &lowering->instructions[added.sources[k]];
    source->last_use = number;
    added.from = (uint8_t)value_type(source->type);
    added.scope = MAX(added.scope, source->scope);
    added.round = MAX(added.round, source->round);
  }
  added.scope = scope_of(added.code, added.scope);
  added.round += is_fold(added.code);
  expression->form = MAX(expression->form, form_of(&added));
  expression->rounds = MAX(expression->rounds, added.round);
  expression->cost += cost_of(&added);
  expression->has_rare_arguments |= has_rare_arguments(&added);
  lowering->instructions[number] = added;
  return number;
}

static uint16_t add_after(struct lowering *lowering, uint16_t source, uint8_t code, gpuprim_type type) {
  return add(lowering,
             (struct instruction){.code = code, .type = (uint8_t)type, .source_count = 1, .sources = {source}});
}

/* Whether the result, which is computed in a register's type, is one that the step's own type holds. */
static bool always_fits(const gpuprim_step *step) {
  if (step->type == value_type(step->type) || step->type == GPUPRIM_BOOL)
    return true;
  switch (step->code) {
  case GPUPRIM_FN_NEGATIVE:
  case GPUPRIM_FN_ABS:
    return gpuprim_type_class(step->type) == GPUPRIM_FLOATING;
  case GPUPRIM_FN_REMAINDER:
    return gpuprim_type_class(step->type) != GPUPRIM_FLOATING;
  case GPUPRIM_FN_WHERE:
  case GPUPRIM_FN_FMOD:
  case GPUPRIM_FN_POSITIVE:
  case GPUPRIM_FN_SIGN:
  case GPUPRIM_FN_MINIMUM:
  case GPUPRIM_FN_MAXIMUM:
  case GPUPRIM_FN_FMIN:
  case GPUPRIM_FN_FMAX:
  case GPUPRIM_FN_CLIP:
  case GPUPRIM_FN_BITWISE_AND:
  case GPUPRIM_FN_BITWISE_OR:
  case GPUPRIM_FN_BITWISE_XOR:
  case GPUPRIM_FN_BITWISE_RIGHT_SHIFT:
  case GPUPRIM_FN_COPYSIGN:
  case GPUPRIM_FN_NEXTAFTER:
  case GPUPRIM_FN_CEIL:
  case GPUPRIM_FN_FLOOR:
  case GPUPRIM_FN_ROUND:
  case GPUPRIM_FN_TRUNC:
    return true;
  default:
    return !is_function(step->code) && !is_fold(step->code);
  }
}

static bool may_be_any_nan(const struct lowering *lowering, const gpuprim_step *step) {
  if (gpuprim_type_class(step->type) != GPUPRIM_FLOATING || moves_bits(step) || step->code == GPUPRIM_STEP_CONSTANT)
    return false;
  return !step_rule(step->code)->source_count || step->code == GPUPRIM_FN_WHERE ||
         gpuprim_type_class(lowering->steps[step->arguments[0]].type) == GPUPRIM_FLOATING;
}

static int16_t place_of(struct lowering *lowering, const gpuprim_step *step) {
  if (reads_input(step->code))
    return lowering->input_places[step->arguments[0]];
  if (writes_output(step->code))
    return (int16_t)(lowering->expression.input_count + step->arguments[1]);
  if (step->code == GPUPRIM_STEP_SCALAR)
    return lowering->scalar_places[step->arguments[0]];
  if (step->code == GPUPRIM_STEP_CONSTANT)
    return (int16_t)(step->arguments[0] | step->arguments[1] << 8);
  return (int16_t)(step->code == GPUPRIM_STEP_REDUCE ? lowering->expression.reduction_count++ : 0);
}

static uint16_t lower_step(struct lowering *lowering, const gpuprim_step *step) {
  const uint8_t *arguments = step->arguments;
  if (step->code == GPUPRIM_FN_POSITIVE ||
      (step->code == GPUPRIM_STEP_CONVERT && lowering->steps[arguments[0]].type == step->type))
    if (!lowering->seen[step - lowering->steps] || !may_be_any_nan(lowering, step))
      return lowering->results[arguments[0]];
  struct instruction instruction = {.code = code_of(lowering, step),
                                    .type = step->type,
                                    .source_count = step_rule(step->code)->source_count,
                                    .place = place_of(lowering, step)};
  for (unsigned k = 0; k < instruction.source_count; k++)
    instruction.sources[k] = lowering->results[arguments[k]];
  if (is_function(step->code) && step->type != GPUPRIM_BOOL)
    instruction.type = (uint8_t)value_type(step->type);
  if (is_fold(step->code)) {
    instruction.op = arguments[1];
    instruction.exclusive = arguments[2];
  }
  if (step->code == GPUPRIM_STEP_REDUCE && (instruction.op == GPUPRIM_MIN || instruction.op == GPUPRIM_MAX))
    lowering->expression.extreme = instruction.op;
  uint16_t result = add(lowering, instruction);
  if (!always_fits(step))
    result = add_after(lowering, result, GPUPRIM_STEP_CONVERT, step->type);
  if (lowering->seen[step - lowering->steps] && may_be_any_nan(lowering, step))
    result = add_after(lowering, result, FN_SETTLE, value_type(step->type));
  return result;
}

gpuprim_status expression_make(const gpuprim_step *steps, size_t count, struct expression **result,
                               struct error *error) {
  TRY(steps_check(steps, count, error));
  struct lowering lowering;
  memset(&lowering, 0, offsetof(struct lowering, instructions));
  lowering.steps = steps;
  lowering.count = count;
  find_needs(&lowering);
  find_ports(&lowering);
  for (size_t i = 0; i < count; i++) {
    if (steps[i].code == GPUPRIM_STEP_LINE_STORE && !lowering.folds)
      return FAIL(error, GPUPRIM_INVALID, "step %zu, line_store: no output needs a reduction, so there are no lines",
                  i);
    if (lowering.needed[i])
      lowering.results[i] = lower_step(&lowering, &steps[i]);
  }
  struct expression *made = *result = malloc(expression_bytes(&lowering.expression));
  if (!made)
    return FAIL(error, GPUPRIM_OUT_OF_MEMORY, "the daemon has no memory for an expression");
  static _Atomic uint64_t serials;
  *made = lowering.expression;
  made->serial = ++serials;
  made->instructions = memcpy(made + 1, lowering.instructions, made->count * sizeof *made->instructions);
  return GPUPRIM_OK;
}
