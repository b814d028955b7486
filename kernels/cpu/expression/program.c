/* A pass has the instructions that its folds and stores need, so a later round computes again what an earlier one did.
 * Stores come last, since an output may lie on an input. */
#include "kernels/cpu/expression/program.h"

#include <sys/param.h>

enum { NEEDED = 1, NEEDED_BY_ELEMENTS = 2, FOR_GOOD = UINT16_MAX };

struct maker {
  const struct evaluation *evaluation;
  const struct expression *expression;
  struct program *program;
  bool in_rounds;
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

static uint16_t add(struct maker *maker, struct action action) {
  maker->program->actions[maker->program->count] = action;
  return (uint16_t)maker->program->count++;
}

static struct action call(element_loop *loop, enum scope scope, gpuprim_type result, uint16_t source) {
  return (struct action){.kind = ACTION_CALL,
                         .scope = (uint8_t)scope,
                         .size = (uint8_t)gpuprim_type_size(result),
                         .source_count = 1,
                         .place = NO_PLACE,
                         .sources = {source},
                         .loop = loop};
}

/* A client may change its memory at any time. So what is checked, and then divides or picks from a table, is read from
 * a register. */
static bool checks_its_sources(unsigned code) {
  return (code >= FN_FLOOR_DIVIDE && code <= FN_POW) || (code >= FN_SIN && code <= FN_TAN);
}

static uint16_t add_function(struct maker *maker, const struct instruction *instruction, struct action action) {
  const bool is_random = instruction->code == FN_RANDOM_UNIFORM || instruction->code == FN_RANDOM_NORMAL;
  action.kind = ACTION_CALL;
  action.loop = function_loop(instruction->code, is_random ? value_type(instruction->type) : instruction->from);
  action.place = NO_PLACE;
  for (unsigned k = 0; k < action.source_count; k++)
    maker->program->actions[action.sources[k]].is_private |= checks_its_sources(instruction->code);
  return add(maker, action);
}

static uint16_t add_load(struct maker *maker, gpuprim_type type, struct action action) {
  action.kind = ACTION_LOAD;
  action.size = (uint8_t)gpuprim_type_size(type);
  const uint16_t stored = add(maker, action);
  return type == value_type(type) ? stored
                                  : add(maker, call(widening_loop(type), action.scope, value_type(type), stored));
}

static uint16_t add_store(struct maker *maker, gpuprim_type type, enum action_kind kind, struct action action) {
  struct action *actions = maker->program->actions;
  actions[action.sources[0]].is_private |= maker->evaluation->in_place;
  if (type != value_type(type))
    action.sources[0] = add(maker, call(narrowing_loop(type), action.scope, type, action.sources[0]));
  struct action *source = &actions[action.sources[0]];
  source->is_private |= maker->evaluation->in_place;
  if (kind == ACTION_STORE && source->kind == ACTION_CALL && source->scope == action.scope)
    source->place = action.place;
  action.kind = (uint8_t)kind;
  action.size = (uint8_t)gpuprim_type_size(type);
  return add(maker, action);
}

static const struct instruction *keep_of(const struct expression *expression) {
  for (const struct instruction *one = expression->instructions; one < expression->instructions + expression->count;
       one++)
    if (one->code == GPUPRIM_STEP_KEEP)
      return one;
  return NULL;
}

/* What a selection or a count keeps is its second source. */
static struct action with_keep(const struct maker *maker, struct action action) {
  const struct instruction *keep = keep_of(maker->expression);
  if (keep)
    action.sources[action.source_count++] = maker->own[keep - maker->expression->instructions];
  return action;
}

static uint16_t add_instruction(struct maker *maker, const struct instruction *instruction) {
  const gpuprim_type type = instruction->type;
  struct action action = {.scope = (uint8_t)scope_of(maker, instruction),
                          .size = (uint8_t)gpuprim_type_size(value_type(type)),
                          .source_count = is_finished(maker, instruction) ? 0 : instruction->source_count,
                          .place = instruction->place,
                          .fold = instruction};
  for (unsigned k = 0; k < action.source_count; k++)
    action.sources[k] = (reads_elements(maker, instruction) ? maker->spread : maker->own)[instruction->sources[k]];
  switch (instruction->code) {
  case GPUPRIM_STEP_INPUT:
  case GPUPRIM_STEP_LINE_INPUT:
  case GPUPRIM_STEP_INDEX:
    return add_load(maker, type, action);
  case GPUPRIM_STEP_SCALAR:
  case GPUPRIM_STEP_CONSTANT:
    action.kind = ACTION_NUMBER;
    action.bits = instruction->code == GPUPRIM_STEP_SCALAR ? maker->evaluation->scalars[instruction->place]
                                                           : constant_bits(instruction);
    return add(maker, action);
  case GPUPRIM_STEP_CONVERT:
    return add(maker,
               call(conversion_loop(instruction->from, type), action.scope, value_type(type), action.sources[0]));
  case GPUPRIM_STEP_REDUCE:
    action.kind = !maker->in_rounds ? ACTION_FOLD : action.source_count ? ACTION_ACCUMULATE : ACTION_RESULT;
    return add(maker, action);
  case GPUPRIM_STEP_SCAN:
    action.kind = ACTION_SCAN;
    return add(maker, action);
  case GPUPRIM_STEP_KEEP:
    action.kind = ACTION_KEEP;
    return maker->expression->form == EXPRESSION_SELECT ? add(maker, action) : action.sources[0];
  case GPUPRIM_STEP_STORE:
  case GPUPRIM_STEP_LINE_STORE:
    return add_store(maker, type, ACTION_STORE, action);
  case GPUPRIM_STEP_SELECT:
    return add_store(maker, type, ACTION_SELECT, with_keep(maker, action));
  case GPUPRIM_STEP_COUNT:
    action.kind = ACTION_COUNT;
    action.sources[0] = add(
        maker, call(conversion_loop(instruction->from, GPUPRIM_U64), SCOPE_ELEMENT, GPUPRIM_U64, action.sources[0]));
    return add(maker, with_keep(maker, action));
  default:
    return add_function(maker, instruction, action);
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
    const struct action *action = &maker->program->actions[own];
    if (maker->needs[i] & NEEDED_BY_ELEMENTS && action->scope == SCOPE_LINE)
      maker->spread[i] = add(maker, (struct action){.kind = ACTION_SPREAD,
                                                    .scope = SCOPE_ELEMENT,
                                                    .size = action->size,
                                                    .source_count = 1,
                                                    .sources = {own}});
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
