/* Runs a loop's body once, with steps for values. Both sides of a branch are run, and a choice then joins what they
 * have left in each local and element. Anything that could fail, or that an expression cannot say, ends the attempt. */
#include "kernels/lang/map.h"
#include "kernels/lang/tree.h"

#include <stdlib.h>
#include <string.h>

enum {
  MOST_PLACES = 24,
  MOST_DEPTH = 24,
  MOST_VISITS = 1024,
  MOST_NUMBER = 1 << 20, /* of indices and bounds, so that none wraps in any type */
  UNSET = UINT8_MAX,
};

typedef uint8_t value; /* a step's number */

/* A scalar, or an element. */
struct place {
  const struct variable *variable;
  uint32_t first, stride;
  value start; /* what it holds before any assignment, once that has been needed */
};

/* What each place holds now. */
struct contents {
  value values[MOST_PLACES];
  uint32_t surely, perhaps; /* a bit for each that has been assigned on every path, and on any */
};

struct mapping {
  const struct counter *counter;
  bool refused;
  unsigned depth, visits;
  value previous;
  uint32_t step_count, place_count, input_count, scalar_count;
  gpuprim_step steps[MAP_MOST_STEPS];
  struct place places[MOST_PLACES];
  struct contents now;
  struct map_operand inputs[MAP_MOST_OPERANDS], outputs[GPUPRIM_MAX_OUTPUTS];
  struct map_scalar scalars[MAP_MOST_SCALARS];
};

static value refuse(struct mapping *mapping) {
  mapping->refused = true;
  return 0;
}

static value add_step(struct mapping *mapping, unsigned code, gpuprim_type type, value a, value b, value c) {
  if (mapping->step_count == MAP_MOST_STEPS || is_half(type))
    return refuse(mapping);
  mapping->steps[mapping->step_count] = (gpuprim_step){(uint8_t)code, (uint8_t)type, {a, b, c}};
  return (value)mapping->step_count++;
}

static gpuprim_type type_of(const struct mapping *mapping, value x) { return mapping->steps[x].type; }

static value convert(struct mapping *mapping, value x, gpuprim_type type) {
  const gpuprim_step *step = &mapping->steps[x];
  if (step->code == GPUPRIM_STEP_CONVERT && type_of(mapping, step->arguments[0]) == GPUPRIM_BOOL)
    x = step->arguments[0];
  return type_of(mapping, x) == type ? x : add_step(mapping, GPUPRIM_STEP_CONVERT, type, x, 0, 0);
}

static value add_scalar(struct mapping *mapping, gpuprim_type type, struct map_scalar scalar) {
  if (mapping->scalar_count == MAP_MOST_SCALARS)
    return refuse(mapping);
  mapping->scalars[mapping->scalar_count] = scalar;
  return add_step(mapping, GPUPRIM_STEP_SCALAR, type, (value)mapping->scalar_count++, 0, 0);
}

static value add_input(struct mapping *mapping, unsigned code, gpuprim_type type, struct map_operand operand) {
  if (mapping->input_count == MAP_MOST_OPERANDS)
    return refuse(mapping);
  mapping->inputs[mapping->input_count] = operand;
  return add_step(mapping, code, type, (value)mapping->input_count++, 0, 0);
}

static value add_constant(struct mapping *mapping, const struct node *node) {
  uint64_t bits = node->bits;
  if (node->type == GPUPRIM_F32) {
    uint32_t word;
    memcpy(&word, &(float){(float)node->real}, sizeof word);
    bits = word;
  } else if (gpuprim_type_size(node->type) < sizeof bits) {
    bits &= (UINT64_C(1) << 8 * gpuprim_type_size(node->type)) - 1;
  }
  return add_scalar(mapping, node->type, (struct map_scalar){MAP_NO_PARAMETER, bits});
}

static bool is_wide_integer(gpuprim_type type) { return !is_floating(type) && gpuprim_type_size(type) >= 4; }

static const struct node *uncast(const struct node *node) {
  while (node->kind == NODE_CAST && is_wide_integer(node->type))
    node = node->operands[0];
  return node;
}

static bool is_small_constant(const struct node *node) {
  return is_integer_constant(node) && constant_value(node) >= -MOST_NUMBER && constant_value(node) <= MOST_NUMBER;
}

/* Whether it is a constant, a variable, or a variable plus or minus a constant. */
static bool is_shifted(const struct node *node, const struct variable **variable, int64_t *offset) {
  node = uncast(node);
  *variable = NULL;
  *offset = 0;
  if (is_small_constant(node)) {
    *offset = (int64_t)constant_value(node);
    return true;
  }
  if (node->kind == NODE_BINARY && (node->operation == ADD || node->operation == SUBTRACT) &&
      is_small_constant(node->operands[1])) {
    *offset = (int64_t)constant_value(node->operands[1]) * (node->operation == ADD ? 1 : -1);
    node = uncast(node->operands[0]);
  }
  *variable = node->kind == NODE_VARIABLE ? node->variable : NULL;
  return *variable && is_wide_integer(node->type);
}

static uint32_t first_index(const struct mapping *mapping) { return (uint32_t)constant_value(mapping->counter->start); }

static uint32_t find_place(struct mapping *mapping, const struct variable *variable, const struct node *index) {
  const struct variable *moving = NULL;
  int64_t first = 0;
  if (is_array(variable) &&
      (variable->storage != STORAGE_PARAMETER || variable->rank != 1 || !index || !is_tracked(index) ||
       !is_shifted(index, &moving, &first) || (moving && moving != mapping->counter->variable)))
    return refuse(mapping);
  first += moving ? first_index(mapping) : 0;
  const struct place wanted = {variable, (uint32_t)first, moving != NULL, UNSET};
  for (uint32_t i = 0; i < mapping->place_count; i++) {
    const struct place *place = &mapping->places[i];
    if (place->variable == variable && place->first == wanted.first && place->stride == wanted.stride)
      return i;
    if (place->variable == variable && variable->written)
      return refuse(mapping);
  }
  if (first < 0 || mapping->place_count == MOST_PLACES)
    return refuse(mapping);
  mapping->places[mapping->place_count] = wanted;
  return mapping->place_count++;
}

static value evaluate(struct mapping *mapping, const struct node *node);

static struct map_operand operand_at(const struct place *place) {
  return (struct map_operand){place->variable->number, place->first, place->stride};
}

static value start_of(struct mapping *mapping, const struct place *place) {
  const struct variable *variable = place->variable;
  if (is_array(variable))
    return add_input(mapping, GPUPRIM_STEP_INPUT, variable->type, operand_at(place));
  if (variable == mapping->counter->variable) {
    const struct map_operand index = {MAP_NO_PARAMETER, first_index(mapping), 1};
    return convert(mapping, add_input(mapping, GPUPRIM_STEP_INDEX, GPUPRIM_I64, index), variable->type);
  }
  if (variable->assignments)
    return refuse(mapping);
  if (variable->storage == STORAGE_PARAMETER)
    return add_scalar(mapping, variable->type, (struct map_scalar){variable->number, 0});
  return variable->outermost && variable->initial ? evaluate(mapping, variable->initial) : refuse(mapping);
}

static value read_place(struct mapping *mapping, const struct contents *contents, uint32_t number) {
  struct place *place = &mapping->places[number];
  if (mapping->refused || contents->perhaps >> number & 1)
    return mapping->refused ? 0 : contents->values[number];
  if (place->start == UNSET)
    place->start = start_of(mapping, place);
  return place->start;
}

static value write_place(struct mapping *mapping, uint32_t number, value x) {
  mapping->now.surely |= 1U << number;
  mapping->now.perhaps |= 1U << number;
  return mapping->now.values[number] = x;
}

static uint32_t place_of(struct mapping *mapping, const struct node *target) {
  return find_place(mapping, target->variable, target->kind == NODE_ELEMENT ? target->operands[0] : NULL);
}

static value assign(struct mapping *mapping, const struct node *node) {
  const struct node *target = node->operands[0];
  const uint32_t number = place_of(mapping, target);
  if (is_array(target->variable) ? !mapping->places[number].stride : target->variable->outermost)
    return refuse(mapping);
  const value previous = mapping->previous = node->updates ? read_place(mapping, &mapping->now, number) : 0;
  const value x = write_place(mapping, number, convert(mapping, evaluate(mapping, node->operands[1]), target->type));
  return node->postfix ? previous : x;
}

static value choose(struct mapping *mapping, value condition, value x, value y) {
  return x == y ? x : add_step(mapping, GPUPRIM_FN_WHERE, type_of(mapping, x), condition, x, y);
}

/* A local that only one side has set was declared there, and is gone. */
static value branch(struct mapping *mapping, const struct node *node) {
  const value condition = convert(mapping, evaluate(mapping, node->operands[0]), GPUPRIM_BOOL);
  const struct contents before = mapping->now;
  const value x = evaluate(mapping, node->operands[1]);
  const struct contents taken = mapping->now;
  mapping->now = before;
  const value y = evaluate(mapping, node->operands[2]);
  const struct contents other = mapping->now;
  mapping->now = (struct contents){.surely = taken.surely & other.surely};
  for (uint32_t i = 0; i < mapping->place_count; i++) {
    const bool is_element = is_array(mapping->places[i].variable);
    if (!((is_element ? taken.perhaps | other.perhaps : before.perhaps) >> i & 1))
      continue;
    const value one = read_place(mapping, &taken, i);
    mapping->now.values[i] = choose(mapping, condition, one, read_place(mapping, &other, i));
    mapping->now.perhaps |= 1U << i;
  }
  if (node->kind != NODE_CHOICE)
    return 0;
  const value one = convert(mapping, x, node->type);
  return choose(mapping, condition, one, convert(mapping, y, node->type));
}

/* The language and the expressions differ in a divisor of 0, and in a shift by more than the width. */
static value operate(struct mapping *mapping, const struct node *node) {
  static const uint8_t functions[OPERATION_COUNT] = {[MULTIPLY] = GPUPRIM_FN_MULTIPLY,
                                                     [DIVIDE] = GPUPRIM_FN_DIVIDE,
                                                     [REMAINDER] = GPUPRIM_FN_FMOD,
                                                     [ADD] = GPUPRIM_FN_ADD,
                                                     [SUBTRACT] = GPUPRIM_FN_SUBTRACT,
                                                     [SHIFT_LEFT] = GPUPRIM_FN_BITWISE_LEFT_SHIFT,
                                                     [SHIFT_RIGHT] = GPUPRIM_FN_BITWISE_RIGHT_SHIFT,
                                                     [BIT_AND] = GPUPRIM_FN_BITWISE_AND,
                                                     [BIT_XOR] = GPUPRIM_FN_BITWISE_XOR,
                                                     [BIT_OR] = GPUPRIM_FN_BITWISE_OR,
                                                     [LESS] = GPUPRIM_FN_LESS,
                                                     [LESS_EQUAL] = GPUPRIM_FN_LESS_EQUAL,
                                                     [GREATER] = GPUPRIM_FN_GREATER,
                                                     [GREATER_EQUAL] = GPUPRIM_FN_GREATER_EQUAL,
                                                     [EQUAL] = GPUPRIM_FN_EQUAL,
                                                     [NOT_EQUAL] = GPUPRIM_FN_NOT_EQUAL};
  const struct node *right = node->operands[1];
  const gpuprim_type type = node->operands[0]->type;
  const gpuprim_fn function = functions[node->operation];
  const wide known = is_integer_constant(right) ? constant_value(right) : -1;
  const bool shifts = node->operation == SHIFT_LEFT || node->operation == SHIFT_RIGHT;
  if (!function || (node->operation == REMAINDER && known <= 0) ||
      (shifts && (known < 0 || known >= 8 * (wide)gpuprim_type_size(type))))
    return refuse(mapping);
  const value x = evaluate(mapping, node->operands[0]), y = convert(mapping, evaluate(mapping, right), type);
  const gpuprim_type result = gpuprim_fn_result(function, type);
  return result ? convert(mapping, add_step(mapping, function, result, x, y, 0), node->type) : refuse(mapping);
}

static gpuprim_fn function_for(const struct function *function) {
  static const struct {
    const char *name;
    gpuprim_fn function;
  } same[] = {{"sqrt", GPUPRIM_FN_SQRT}, {"fabs", GPUPRIM_FN_ABS},    {"fmin", GPUPRIM_FN_FMIN},
              {"fmax", GPUPRIM_FN_FMAX}, {"floor", GPUPRIM_FN_FLOOR}, {"ceil", GPUPRIM_FN_CEIL},
              {"exp", GPUPRIM_FN_EXP},   {"log", GPUPRIM_FN_LOG},     {"tanh", GPUPRIM_FN_TANH},
              {"erf", GPUPRIM_FN_ERF}};
  for (size_t i = 0; i < sizeof same / sizeof *same; i++) {
    const size_t length = strlen(same[i].name);
    if (!strncmp(function->name, same[i].name, length) &&
        (!function->name[length] || !strcmp(function->name + length, "f")))
      return same[i].function;
  }
  return GPUPRIM_NO_FN;
}

static value call(struct mapping *mapping, const struct node *node) {
  const gpuprim_fn function = function_for(node->function);
  if (function == GPUPRIM_NO_FN)
    return refuse(mapping);
  const value x = evaluate(mapping, node->operands[0]);
  return add_step(mapping, function, node->type, x, evaluate(mapping, node->operands[1]), 0);
}

static value evaluate_kind(struct mapping *mapping, const struct node *node) {
  switch (node->kind) {
  case NODE_CONSTANT:
    return add_constant(mapping, node);
  case NODE_VARIABLE:
  case NODE_ELEMENT:
    return read_place(mapping, &mapping->now, place_of(mapping, node));
  case NODE_CAST:
    return convert(mapping, evaluate(mapping, node->operands[0]), node->type);
  case NODE_NEGATE:
    return add_step(mapping, GPUPRIM_FN_NEGATIVE, node->type, evaluate(mapping, node->operands[0]), 0, 0);
  case NODE_BINARY:
    return operate(mapping, node);
  case NODE_CHOICE:
  case NODE_IF:
    return branch(mapping, node);
  case NODE_CALL:
    return call(mapping, node);
  case NODE_COMMA:
  case NODE_INLINE: /* one that is left early holds a node that is refused */
    evaluate(mapping, node->operands[0]);
    return node->operands[1] || !node->type ? evaluate(mapping, node->operands[1]) : refuse(mapping);
  case NODE_ASSIGN:
    return assign(mapping, node);
  case NODE_PREVIOUS:
    return mapping->previous;
  case NODE_BLOCK:
    for (const struct node *statement = node->operands[0]; statement && !mapping->refused; statement = statement->next)
      evaluate(mapping, statement);
    return 0;
  case NODE_DECLARE: {
    const value initial = evaluate(mapping, node->variable->initial);
    return node->variable->initial ? write_place(mapping, find_place(mapping, node->variable, NULL), initial)
                                   : refuse(mapping);
  }
  default:
    return refuse(mapping);
  }
}

/* Takes NULL too. */
static value evaluate(struct mapping *mapping, const struct node *node) {
  if (!node || mapping->refused)
    return 0;
  if (mapping->depth == MOST_DEPTH || ++mapping->visits > MOST_VISITS)
    return refuse(mapping);
  mapping->depth++;
  const value result = evaluate_kind(mapping, node);
  mapping->depth--;
  return mapping->refused ? 0 : result;
}

/* An element that only some paths assign would have to be written back, over what others may have put there. */
static void add_stores(struct mapping *mapping) {
  for (uint32_t i = 0, count = 0; i < mapping->place_count && !mapping->refused; i++) {
    const struct place *place = &mapping->places[i];
    if (!is_array(place->variable) || !(mapping->now.perhaps >> i & 1))
      continue;
    if (!(mapping->now.surely >> i & 1) || count == GPUPRIM_MAX_OUTPUTS) {
      refuse(mapping);
      return;
    }
    mapping->outputs[count] = operand_at(place);
    add_step(mapping, GPUPRIM_STEP_STORE, place->variable->type, mapping->now.values[i], (value)count++, 0);
  }
}

static const struct counter *only_counter(const struct lang_kernel *kernel) {
  const struct phase *phase = kernel->phases;
  if (kernel->phase_count != 1 || phase->region != REGION_FORALL || phase->level_count != 1 || phase->opening ||
      phase->reductions.count || phase->queue.count || kernel->state || kernel->returns || kernel->is_solver)
    return NULL;
  for (const struct variable *variable = kernel->uniforms; variable; variable = variable->next)
    if (variable->uses & USES_MEMORY)
      return NULL;
  const struct counter *counter = phase->levels[0]->counter;
  const bool counts_up = !counter->down && is_wide_integer(counter->variable->type) &&
                         is_small_constant(counter->start) && constant_value(counter->start) >= 0 &&
                         is_integer_constant(counter->step) && constant_value(counter->step) == 1;
  return counts_up ? counter : NULL;
}

static bool find_count(const struct mapping *mapping, struct lang_map *map) {
  const struct variable *bound;
  if (!is_shifted(mapping->counter->bound, &bound, &map->count_offset) ||
      (bound && (bound->storage != STORAGE_PARAMETER || bound->assignments)))
    return false;
  map->count_parameter = bound ? bound->number : MAP_NO_PARAMETER;
  map->count_offset += (int64_t)mapping->counter->inclusive - first_index(mapping);
  return true;
}

/* False if an array is left out. */
static bool order_ports(const struct mapping *mapping, const struct lang_kernel *kernel,
                        const struct expression *expression, struct lang_map *map) {
  const uint32_t count = map->operand_count = expression->input_count + expression->output_count;
  if (count > MAP_MOST_OPERANDS)
    return false;
  uint64_t named = 0;
  for (uint32_t place = 0; place < count; place++) {
    map->operands[place] =
        (place < expression->input_count ? mapping->inputs : mapping->outputs)[expression->ports[place].number];
    named |= UINT64_C(1) << map->operands[place].parameter;
  }
  for (uint32_t place = 0; place < expression->scalar_count; place++)
    map->scalars[place] = mapping->scalars[expression->scalar_ports[place].number];
  for (uint32_t i = 0; i < kernel->signature.parameter_count; i++)
    if (kernel->parameters[i]->rank && !(named >> i & 1))
      return false;
  return true;
}

gpuprim_status lang_map_make(const struct lang_kernel *kernel, struct lang_map **map, struct error *error) {
  struct mapping mapping = {.counter = only_counter(kernel)};
  struct lang_map made = {0};
  *map = NULL;
  if (!mapping.counter || !find_count(&mapping, &made))
    return GPUPRIM_OK;
  evaluate(&mapping, kernel->phases->body);
  add_stores(&mapping);
  if (mapping.refused)
    return GPUPRIM_OK;
  struct expression *expression;
  const gpuprim_status status = expression_make(mapping.steps, mapping.step_count, &expression, error);
  if (status)
    return status == GPUPRIM_OUT_OF_MEMORY ? status : GPUPRIM_OK;
  memcpy(made.steps, mapping.steps, sizeof made.steps);
  made.step_count = mapping.step_count;
  const bool names_all = order_ports(&mapping, kernel, expression, &made);
  free(expression);
  if (!names_all)
    return GPUPRIM_OK;
  if (!(*map = malloc(sizeof made)))
    return FAIL(error, GPUPRIM_OUT_OF_MEMORY, "the daemon has no memory for a kernel");
  **map = made;
  return GPUPRIM_OK;
}

uint64_t lang_map_count(const struct lang_map *map, const struct lang_launch *launch) {
  const uint64_t given =
      map->count_parameter == MAP_NO_PARAMETER ? 0 : launch->arguments.values[map->count_parameter].bits;
  if (given > MOST_NUMBER || launch->lengths || !launch->phases->proved || !launch->phases->runs)
    return 0;
  const int64_t count = (int64_t)given + map->count_offset;
  return count > 0 ? (uint64_t)count : 0;
}
