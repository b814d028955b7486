/* A pass has the instructions that its folds and stores need, so a later round computes again what an earlier one did.
 * Stores come last, since an output may lie on an input. */
#include "kernels/cpu/expression/program.h"

#include <string.h>
#include <sys/param.h>

enum { NEEDED = 1, NEEDED_BY_ELEMENTS = 2, FOR_GOOD = UINT16_MAX };

struct maker {
  const struct evaluation *evaluation;
  const struct expression *expression;
  struct program *program;
  bool in_rounds, keeps;
  uint16_t keep;
  uint32_t round; /* how many have finished */
  uint8_t needs[MOST_INSTRUCTIONS];
  uint16_t own[MOST_INSTRUCTIONS], spread[MOST_INSTRUCTIONS]; /* the actions that give each instruction's result */
};

static bool writes(const struct instruction *instruction) {
  return instruction->code >= GPUPRIM_STEP_STORE && instruction->code <= GPUPRIM_STEP_COUNT;
}

/* With no reduction, nothing is gained by working on lines. */
static enum scope scope_of(const struct maker *maker, const struct instruction *instruction) {
  if (instruction->code == GPUPRIM_STEP_KEEP || instruction->code == GPUPRIM_STEP_SCAN)
    return SCOPE_ELEMENT;
  if (instruction->code == GPUPRIM_STEP_REDUCE)
    return SCOPE_LINE;
  if (instruction->scope == SCOPE_REQUEST && !writes(instruction))
    return SCOPE_REQUEST;
  return maker->expression->reduction_count && instruction->scope != SCOPE_ELEMENT ? SCOPE_LINE : SCOPE_ELEMENT;
}

static bool is_finished(const struct maker *maker, const struct instruction *instruction) {
  return maker->in_rounds && instruction->code == GPUPRIM_STEP_REDUCE && instruction->round <= maker->round;
}

static bool reads_elements(const struct maker *maker, const struct instruction *instruction) {
  return instruction->code == GPUPRIM_STEP_REDUCE || scope_of(maker, instruction) == SCOPE_ELEMENT;
}

static void mark_sources(struct maker *maker) {
  for (uint32_t i = maker->expression->count; i--;) {
    const struct instruction *instruction = &maker->expression->instructions[i];
    if (maker->needs[i] && !is_finished(maker, instruction))
      for (unsigned k = 0; k < instruction->source_count; k++)
        maker->needs[instruction->sources[k]] |= reads_elements(maker, instruction) ? NEEDED_BY_ELEMENTS : NEEDED;
  }
}

/* Actions are filled in where they lie: building one aside and copying it takes twice as long. */
static struct action *add(struct maker *maker, enum action_kind kind, enum scope scope, gpuprim_type result) {
#define SIZE(enumerator, name, size, class) [GPUPRIM_##enumerator] = (size),
  static const uint8_t sizes[] = {GPUPRIM_TYPES(SIZE)};
#undef SIZE
  struct action *action = memset(&maker->program->actions[maker->program->count++], 0, sizeof *action);
  action->kind = (uint8_t)kind;
  action->scope = (uint8_t)scope;
  action->size = sizes[result];
  action->place = NO_PLACE;
  return action;
}

static uint16_t number_of(const struct maker *maker, const struct action *action) {
  return (uint16_t)(action - maker->program->actions);
}

static struct action *with_source(struct action *action, uint16_t source) {
  action->sources[action->source_count++] = source;
  return action;
}

static uint16_t source_of(const struct maker *maker, const struct instruction *instruction, unsigned number) {
  return (reads_elements(maker, instruction) ? maker->spread : maker->own)[instruction->sources[number]];
}

static uint16_t add_call(struct maker *maker, element_loop *loop, enum scope scope, gpuprim_type result,
                         uint16_t source) {
  struct action *action = with_source(add(maker, ACTION_CALL, scope, result), source);
  action->loop = loop;
  return number_of(maker, action);
}

/* A client may change its memory at any time. So what is checked, and then divides or picks from a table, is read from
 * a register. */
static bool checks_its_sources(unsigned code) {
  return (code >= FN_FLOOR_DIVIDE && code <= FN_POW) || (code >= FN_SIN && code <= FN_TAN);
}

static uint16_t add_function(struct maker *maker, const struct instruction *instruction, enum scope scope) {
  const bool is_random = instruction->code == FN_RANDOM_UNIFORM || instruction->code == FN_RANDOM_NORMAL;
  struct action *action = add(maker, ACTION_CALL, scope, value_type(instruction->type));
  action->loop = function_loop(instruction->code, is_random ? instruction->type : instruction->from);
  for (unsigned k = 0; k < instruction->source_count; k++) {
    with_source(action, source_of(maker, instruction, k));
    maker->program->actions[action->sources[k]].is_private |= checks_its_sources(instruction->code);
  }
  return number_of(maker, action);
}

/* GCC vectorises the maximum and the minimum of floats, but not the two in one loop. */
static uint16_t add_clip(struct maker *maker, const struct instruction *instruction, enum scope scope) {
  uint16_t result = source_of(maker, instruction, 0);
  for (unsigned bound = 1; bound <= 2; bound++) {
    element_loop *loop = function_loop(bound == 1 ? FN_MAXIMUM : FN_MINIMUM, instruction->from);
    result = add_call(maker, loop, scope, instruction->from, result);
    with_source(&maker->program->actions[result], source_of(maker, instruction, bound));
  }
  return result;
}

static uint16_t add_load(struct maker *maker, const struct instruction *instruction, enum scope scope) {
  const gpuprim_type type = instruction->type;
  struct action *action = add(maker, ACTION_LOAD, scope, type);
  action->place = instruction->place;
  const uint16_t stored = number_of(maker, action);
  return type == value_type(type) ? stored : add_call(maker, widening_loop(type), scope, value_type(type), stored);
}

static uint16_t add_number(struct maker *maker, gpuprim_type type, uint64_t bits) {
  struct action *action = add(maker, ACTION_NUMBER, SCOPE_REQUEST, value_type(type));
  action->bits = bits;
  return number_of(maker, action);
}

static uint16_t add_fold(struct maker *maker, const struct instruction *instruction, enum action_kind kind) {
  struct action *action = add(maker, kind, scope_of(maker, instruction), value_type(instruction->type));
  action->fold = instruction;
  action->place = instruction->place;
  return number_of(maker, kind == ACTION_RESULT ? action : with_source(action, source_of(maker, instruction, 0)));
}

/* What a selection or a count keeps is its second source. */
static uint16_t add_write(struct maker *maker, const struct instruction *instruction, enum action_kind kind,
                          uint16_t source) {
  struct action *action = with_source(add(maker, kind, scope_of(maker, instruction), instruction->type), source);
  action->place = instruction->place;
  return number_of(maker, maker->keeps ? with_source(action, maker->keep) : action);
}

static uint16_t add_store(struct maker *maker, const struct instruction *instruction, enum scope scope) {
  const gpuprim_type type = instruction->type;
  const bool selects = instruction->code == GPUPRIM_STEP_SELECT, in_place = maker->evaluation->in_place;
  struct action *actions = maker->program->actions;
  uint16_t source = source_of(maker, instruction, 0);
  actions[source].is_private |= in_place;
  if (type != value_type(type))
    source = add_call(maker, narrowing_loop(type), scope, type, source);
  if (!selects && !in_place && actions[source].kind == ACTION_CALL && actions[source].scope == scope)
    actions[source].place = instruction->place;
  return add_write(maker, instruction, selects ? ACTION_SELECT : ACTION_STORE, source);
}

static uint16_t add_keep(struct maker *maker, uint16_t flags) {
  maker->keeps = true;
  if (maker->expression->form == EXPRESSION_HISTOGRAM)
    return maker->keep = flags;
  return maker->keep = number_of(maker, with_source(add(maker, ACTION_KEEP, SCOPE_ELEMENT, GPUPRIM_U32), flags));
}

static uint16_t add_instruction(struct maker *maker, const struct instruction *instruction) {
  const gpuprim_type type = instruction->type;
  const enum scope scope = scope_of(maker, instruction);
  switch (instruction->code) {
  case GPUPRIM_STEP_INPUT:
  case GPUPRIM_STEP_LINE_INPUT:
  case GPUPRIM_STEP_INDEX:
    return add_load(maker, instruction, scope);
  case GPUPRIM_STEP_SCALAR:
    return add_number(maker, type, maker->evaluation->scalars[instruction->place]);
  case GPUPRIM_STEP_CONSTANT:
    return add_number(maker, type, constant_bits(instruction));
  case GPUPRIM_STEP_CONVERT:
    return add_call(maker, conversion_loop(instruction->from, type), scope, value_type(type),
                    source_of(maker, instruction, 0));
  case GPUPRIM_STEP_REDUCE:
    return add_fold(maker, instruction,
                    is_finished(maker, instruction) ? ACTION_RESULT
                    : maker->in_rounds              ? ACTION_ACCUMULATE
                                                    : ACTION_FOLD);
  case GPUPRIM_STEP_SCAN:
    return add_fold(maker, instruction, ACTION_SCAN);
  case GPUPRIM_STEP_KEEP:
    return add_keep(maker, source_of(maker, instruction, 0));
  case GPUPRIM_STEP_STORE:
  case GPUPRIM_STEP_LINE_STORE:
  case GPUPRIM_STEP_SELECT:
    return add_store(maker, instruction, scope);
  case GPUPRIM_STEP_COUNT:
    return add_write(maker, instruction, ACTION_COUNT,
                     add_call(maker, conversion_loop(instruction->from, GPUPRIM_U64), scope, GPUPRIM_U64,
                              source_of(maker, instruction, 0)));
  case FN_CLIP:
    return add_clip(maker, instruction, scope);
  default:
    return add_function(maker, instruction, scope);
  }
}

enum section { SETUP, BODY, STORES };

static enum section section_of(const struct maker *maker, const struct instruction *instruction) {
  const enum scope scope = scope_of(maker, instruction);
  if (writes(instruction))
    return STORES;
  if (instruction->code == GPUPRIM_STEP_REDUCE)
    return is_finished(maker, instruction) ? SETUP : BODY;
  return scope == SCOPE_REQUEST || (scope == SCOPE_LINE && maker->in_rounds) ? SETUP : BODY;
}

static void add_section(struct maker *maker, enum section section) {
  for (uint32_t i = 0; i < maker->expression->count; i++) {
    const struct instruction *instruction = &maker->expression->instructions[i];
    if (!maker->needs[i] || section_of(maker, instruction) != section)
      continue;
    const uint16_t own = maker->own[i] = maker->spread[i] = add_instruction(maker, instruction);
    if (maker->needs[i] & NEEDED_BY_ELEMENTS && maker->program->actions[own].scope == SCOPE_LINE)
      maker->spread[i] =
          number_of(maker, with_source(add(maker, ACTION_SPREAD, SCOPE_ELEMENT, value_type(instruction->type)), own));
  }
}

static bool has_result(const struct action *action) {
  return action->kind != ACTION_ACCUMULATE && action->kind != ACTION_STORE && action->kind != ACTION_SELECT &&
         action->kind != ACTION_COUNT;
}

/* The register that was freed last is taken first, since it is still in the cache. */
static void give_registers(struct program *program, struct pass pass) {
  struct action *actions = program->actions;
  uint16_t free_slots[3 * MOST_INSTRUCTIONS], free_count = 0, slots = 0, small_slots = 0;
  for (uint32_t i = pass.setup; i < pass.end; i++)
    for (const uint16_t *source = actions[i].sources; source < actions[i].sources + actions[i].source_count; source++)
      actions[*source].last_use = *source < pass.body && i >= pass.body ? FOR_GOOD : (uint16_t)i;
  for (uint32_t i = pass.setup; i < pass.end; i++) {
    struct action *action = &actions[i];
    if (has_result(action))
      action->slot = action->scope == SCOPE_REQUEST ? small_slots++ : free_count ? free_slots[--free_count] : slots++;
    for (unsigned k = 0; k < action->source_count; k++) {
      struct action *source = &actions[action->sources[k]];
      if (source->last_use == i && source->scope != SCOPE_REQUEST) {
        free_slots[free_count++] = source->slot;
        source->last_use = FOR_GOOD;
      }
    }
  }
  program->slots = MAX(program->slots, slots);
  program->small_slots = MAX(program->small_slots, small_slots);
}

/* `needs` holds the instructions that the pass is for. */
static void add_pass(struct maker *maker) {
  struct program *program = maker->program;
  struct pass *pass = &program->passes[program->pass_count++];
  mark_sources(maker);
  pass->setup = program->count;
  add_section(maker, SETUP);
  pass->body = program->count;
  add_section(maker, BODY);
  add_section(maker, STORES);
  pass->end = program->count;
  give_registers(program, *pass);
}

static void start(struct maker *maker, const struct evaluation *evaluation, struct program *program, bool in_rounds) {
  *program = (struct program){.actions = program->actions};
  maker->evaluation = evaluation;
  maker->expression = evaluation->expression;
  maker->program = program;
  maker->in_rounds = in_rounds;
  maker->keeps = false;
  maker->round = 0;
}

void program_make(const struct evaluation *evaluation, struct program *program) {
  struct maker maker;
  start(&maker, evaluation, program, false);
  for (uint32_t i = 0; i < maker.expression->count; i++) {
    const struct instruction *instruction = &maker.expression->instructions[i];
    maker.needs[i] =
        instruction->code == GPUPRIM_STEP_KEEP || (writes(instruction) && instruction->code != GPUPRIM_STEP_STORE_KEPT);
  }
  add_pass(&maker);
}

void program_make_rounds(const struct evaluation *evaluation, struct program *program) {
  const struct expression *expression = evaluation->expression;
  struct maker maker;
  start(&maker, evaluation, program, true);
  uint32_t storing_round = expression->rounds - 1;
  for (uint32_t i = 0; i < expression->count; i++)
    if (expression->instructions[i].code == GPUPRIM_STEP_STORE)
      storing_round = MAX(storing_round, expression->instructions[expression->instructions[i].sources[0]].round);
  for (; maker.round <= storing_round + 1; maker.round++) {
    for (uint32_t i = 0; i < expression->count; i++) {
      const struct instruction *instruction = &expression->instructions[i];
      maker.needs[i] = (instruction->code == GPUPRIM_STEP_REDUCE && instruction->round == maker.round + 1) ||
                       (instruction->code == GPUPRIM_STEP_STORE && maker.round == storing_round) ||
                       (instruction->code == GPUPRIM_STEP_LINE_STORE && maker.round > storing_round);
    }
    add_pass(&maker);
  }
}
