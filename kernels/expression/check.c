#include "kernels/expression/check.h"

#include "proto/steps.h"

#include <sys/param.h>

enum { KINDS = GPUPRIM_STEP_COUNT + 1 };

struct checking {
  const gpuprim_step *steps, *step;
  unsigned kinds[KINDS]; /* how many of each there have been */
  uint8_t scopes[GPUPRIM_MAX_STEPS], rounds[GPUPRIM_MAX_STEPS];
  /* The first step that names each, or NULL. */
  const gpuprim_step *inputs[GPUPRIM_MAX_INPUTS], *outputs[GPUPRIM_MAX_OUTPUTS], *scalars[GPUPRIM_MAX_SCALARS];
  struct error *error;
};

#define NUMBER(step) ((unsigned)((step)-checking->steps))
#define REFUSE_AS(status, format, ...)                                                                                 \
  FAIL(checking->error, status, "step %u, %s: " format, NUMBER(checking->step),                                        \
       gpuprim_step_name(checking->step->code), ##__VA_ARGS__)
#define REFUSE(...) REFUSE_AS(GPUPRIM_INVALID, __VA_ARGS__)

static gpuprim_type source_type(const struct checking *checking, unsigned argument) {
  return checking->steps[checking->step->arguments[argument]].type;
}

static bool is_integer(gpuprim_type type) {
  return gpuprim_type_class(type) == GPUPRIM_SIGNED || gpuprim_type_class(type) == GPUPRIM_UNSIGNED;
}

static gpuprim_status check_arguments(struct checking *checking, const struct step_rule *rule) {
  const gpuprim_step *step = checking->step;
  const unsigned number = NUMBER(step);
  if (!gpuprim_type_size(step->type))
    return REFUSE("its type, %u, is no element type", step->type);
  for (unsigned i = 0; i < sizeof step->arguments; i++) {
    const uint8_t argument = step->arguments[i];
    if (argument && (i >= rule->argument_count || (step->code == GPUPRIM_STEP_STORE_KEPT && !i)))
      return REFUSE("argument %u must be 0, not %u", i, argument);
    if (i >= rule->source_count)
      continue;
    if (argument >= number)
      return REFUSE("it reads step %u, which does not come before it", argument);
    if (!step_rule(checking->steps[argument].code)->has_result)
      return REFUSE("it reads step %u, %s, which has no result", argument,
                    gpuprim_step_name(checking->steps[argument].code));
    checking->scopes[number] = MAX(checking->scopes[number], checking->scopes[argument]);
    checking->rounds[number] = MAX(checking->rounds[number], checking->rounds[argument]);
  }
  return GPUPRIM_OK;
}

static gpuprim_status check_result(const struct checking *checking, gpuprim_type wanted) {
  if (checking->step->type == wanted)
    return GPUPRIM_OK;
  return REFUSE("its type must be %s, not %s; only a convert step changes a type", gpuprim_type_name(wanted),
                gpuprim_type_name(checking->step->type));
}

static gpuprim_status check_function(const struct checking *checking, const struct step_rule *rule) {
  static const char *const takes[] = {[TAKES_NUMBERS] = "numbers",
                                      [TAKES_FLOATS] = "floats",
                                      [TAKES_INTEGERS] = "integers",
                                      [TAKES_BOOLS] = "bool",
                                      [TAKES_U64S] = "u64"};
  const gpuprim_step *step = checking->step;
  const unsigned first = step->code == GPUPRIM_FN_WHERE;
  const gpuprim_type type = source_type(checking, first), result = gpuprim_fn_result(step->code, type);
  if (first && source_type(checking, 0) != GPUPRIM_BOOL)
    return REFUSE("its condition is %s, but must be bool", gpuprim_type_name(source_type(checking, 0)));
  for (unsigned i = first + 1; i < rule->source_count; i++)
    if (source_type(checking, i) != type)
      return REFUSE("its arguments are %s and %s: convert them to one type", gpuprim_type_name(type),
                    gpuprim_type_name(source_type(checking, i)));
  if (!result)
    return REFUSE("it takes %s, not %s", takes[rule->takes], gpuprim_type_name(type));
  if (rule->gives != GIVES_FLOAT)
    return check_result(checking, result);
  return step->type == GPUPRIM_F32 || step->type == GPUPRIM_F64
             ? GPUPRIM_OK
             : REFUSE("its type must be f32 or f64, not %s", gpuprim_type_name(step->type));
}

static gpuprim_status check_number(const struct checking *checking, const char *what, unsigned number, unsigned most) {
  return number < most ? GPUPRIM_OK
                       : REFUSE_AS(GPUPRIM_LIMIT, "it names %s %u, and the limit is %u %ss", what, number, most, what);
}

/* Several steps may read one input or scalar, if they read it alike. */
static gpuprim_status check_read(struct checking *checking, const char *what, const gpuprim_step **readers,
                                 unsigned most, uint8_t scope) {
  const gpuprim_step *step = checking->step;
  const unsigned number = step->arguments[0];
  TRY(check_number(checking, what, number, most));
  const gpuprim_step *first = readers[number] = readers[number] ? readers[number] : step;
  if (first->code != step->code || first->type != step->type)
    return REFUSE("step %u has already read %s %u in another way, as the %s %s", NUMBER(first), what, number,
                  gpuprim_type_name(first->type), gpuprim_step_name(first->code));
  checking->scopes[NUMBER(step)] = scope;
  return GPUPRIM_OK;
}

static gpuprim_status check_fold(struct checking *checking) {
  const gpuprim_step *step = checking->step;
  const gpuprim_op op = step->arguments[1];
  const gpuprim_class class = gpuprim_type_class(step->type);
  const bool reduces = step->code == GPUPRIM_STEP_REDUCE;
  TRY(check_result(checking, source_type(checking, 0)));
  if (!gpuprim_op_name(op))
    return REFUSE("there is no operator %u", op);
  if (step->arguments[2] > 1)
    return REFUSE("argument 2 must be 1 if it is exclusive and otherwise 0, not %u", step->arguments[2]);
  if (class == GPUPRIM_LOGICAL
          ? op == GPUPRIM_SUM || op == GPUPRIM_PROD
          : class == GPUPRIM_FLOATING && (op == GPUPRIM_AND || op == GPUPRIM_OR || op == GPUPRIM_XOR))
    return REFUSE("there is no %s of %s: convert it to an integer type first", gpuprim_op_name(op),
                  gpuprim_type_name(step->type));
  if (class == GPUPRIM_FLOATING && op == GPUPRIM_PROD)
    return REFUSE_AS(GPUPRIM_UNSUPPORTED,
                     "an expression has no product of floats: store the factors, and use gpuprim_%s",
                     gpuprim_step_name(step->code));
  if (step->type == GPUPRIM_F16 || step->type == GPUPRIM_BF16)
    return REFUSE_AS(GPUPRIM_UNSUPPORTED, "it does not compute in %s: convert to f32 first",
                     gpuprim_type_name(step->type));
  if (reduces && checking->kinds[GPUPRIM_STEP_REDUCE] == GPUPRIM_MAX_REDUCTIONS)
    return REFUSE_AS(GPUPRIM_LIMIT, "the limit is %d reductions", GPUPRIM_MAX_REDUCTIONS);
  if (++checking->rounds[NUMBER(step)] > GPUPRIM_MAX_ROUNDS)
    return REFUSE_AS(GPUPRIM_LIMIT, "the limit is %d reductions that each need the one before", GPUPRIM_MAX_ROUNDS);
  checking->scopes[NUMBER(step)] = reduces ? SCOPE_LINE : SCOPE_ELEMENT;
  return GPUPRIM_OK;
}

static gpuprim_status check_write(struct checking *checking) {
  const gpuprim_step *step = checking->step;
  const unsigned number = step->arguments[1];
  TRY(check_number(checking, "output", number, GPUPRIM_MAX_OUTPUTS));
  if (checking->outputs[number])
    return REFUSE("step %u has already written output %u", NUMBER(checking->outputs[number]), number);
  checking->outputs[number] = step;
  if (step->code == GPUPRIM_STEP_LINE_STORE && checking->scopes[NUMBER(step)] == SCOPE_ELEMENT)
    return REFUSE("step %u has a value for each element, not one for each line", step->arguments[0]);
  if (step->code == GPUPRIM_STEP_COUNT && !is_integer(source_type(checking, 0)))
    return REFUSE("it counts integers, not %s", gpuprim_type_name(source_type(checking, 0)));
  if (step->code != GPUPRIM_STEP_COUNT && step->code != GPUPRIM_STEP_STORE_KEPT)
    return check_result(checking, source_type(checking, 0));
  if (!is_integer(step->type) || gpuprim_type_size(step->type) < sizeof(uint32_t))
    return REFUSE("its type must be an integer of 32 or 64 bits, not %s", gpuprim_type_name(step->type));
  return GPUPRIM_OK;
}

#define KIND(NAME) (1U << GPUPRIM_STEP_##NAME)

/* What may stand together in one of the forms. */
static gpuprim_status check_company(const struct checking *checking) {
  static const unsigned forms[] = {KIND(REDUCE) | KIND(STORE) | KIND(LINE_STORE), KIND(SCAN) | KIND(STORE),
                                   KIND(KEEP) | KIND(SELECT) | KIND(STORE_KEPT), KIND(KEEP) | KIND(COUNT)};
  const unsigned code = checking->step->code, bit = 1U << code;
  unsigned company = 0;
  for (size_t i = 0; i < sizeof forms / sizeof *forms; i++)
    company |= forms[i] & bit ? forms[i] : 0;
  for (unsigned other = GPUPRIM_STEP_REDUCE; other < KINDS; other++)
    if (checking->kinds[other] && !(company >> other & 1))
      return REFUSE("one expression cannot have both %s and %s", gpuprim_step_name(other), gpuprim_step_name(code));
  if (checking->kinds[code] && bit & (KIND(SCAN) | KIND(KEEP) | KIND(STORE_KEPT) | KIND(COUNT)))
    return REFUSE("an expression may have only one");
  if (bit & (KIND(SELECT) | KIND(STORE_KEPT)) && !checking->kinds[GPUPRIM_STEP_KEEP])
    return REFUSE("a keep step must come before it");
  if (code == GPUPRIM_STEP_KEEP && checking->kinds[GPUPRIM_STEP_COUNT])
    return REFUSE("it must come before the count");
  return GPUPRIM_OK;
}

static gpuprim_status check_kind(struct checking *checking) {
  const unsigned code = checking->step->code;
  switch (code) {
  case GPUPRIM_STEP_INDEX:
  case GPUPRIM_STEP_INPUT:
  case GPUPRIM_STEP_LINE_INPUT:
    if (code == GPUPRIM_STEP_INDEX)
      TRY(check_result(checking, GPUPRIM_I64));
    return check_read(checking, "input", checking->inputs, GPUPRIM_MAX_INPUTS,
                      code == GPUPRIM_STEP_LINE_INPUT ? SCOPE_LINE : SCOPE_ELEMENT);
  case GPUPRIM_STEP_SCALAR:
    return check_read(checking, "scalar", checking->scalars, GPUPRIM_MAX_SCALARS, SCOPE_REQUEST);
  case GPUPRIM_STEP_CONSTANT:
  case GPUPRIM_STEP_CONVERT:
    return GPUPRIM_OK;
  default:
    break;
  }
  TRY(check_company(checking));
  if (code == GPUPRIM_STEP_REDUCE || code == GPUPRIM_STEP_SCAN)
    return check_fold(checking);
  if (code != GPUPRIM_STEP_KEEP)
    return check_write(checking);
  if (source_type(checking, 0) != GPUPRIM_BOOL)
    return REFUSE("its condition is %s, but must be bool", gpuprim_type_name(source_type(checking, 0)));
  return check_result(checking, GPUPRIM_BOOL);
}

static gpuprim_status check_whole(const struct checking *checking, size_t count) {
  const unsigned *kinds = checking->kinds;
  struct error *error = checking->error;
  if (kinds[GPUPRIM_STEP_KEEP] && !kinds[GPUPRIM_STEP_SELECT] && !kinds[GPUPRIM_STEP_COUNT])
    return FAIL(error, GPUPRIM_INVALID, "a keep step needs a select or a count after it");
  unsigned output_count = GPUPRIM_MAX_OUTPUTS;
  while (output_count > 1 && !checking->outputs[output_count - 1])
    output_count--;
  for (unsigned number = 0; number < output_count; number++)
    if (!checking->outputs[number])
      return FAIL(error, GPUPRIM_INVALID, "no step writes output %u", number);
  const unsigned live = gpuprim_steps_most_live(checking->steps, count);
  if (live > GPUPRIM_MAX_LIVE)
    return FAIL(error, GPUPRIM_LIMIT, "the steps need %u results at once, and the limit is %d", live, GPUPRIM_MAX_LIVE);
  return GPUPRIM_OK;
}

gpuprim_status steps_check(const gpuprim_step *steps, size_t count, struct error *error) {
  if (count > GPUPRIM_MAX_STEPS)
    return FAIL(error, GPUPRIM_LIMIT, "there are %zu steps, and the limit is %d", count, GPUPRIM_MAX_STEPS);
  struct checking checking = {.steps = steps, .error = error};
  for (size_t i = 0; i < count; i++) {
    const unsigned code = steps[i].code;
    const struct step_rule *rule = step_rule(code);
    if (!rule)
      return FAIL(error, GPUPRIM_UNSUPPORTED, "step %zu has the unknown code %u", i, code);
    checking.step = &steps[i];
    TRY(check_arguments(&checking, rule));
    TRY(is_function(code) ? check_function(&checking, rule) : check_kind(&checking));
    if (!is_function(code))
      checking.kinds[code]++;
  }
  return check_whole(&checking, count);
}
