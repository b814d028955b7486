#include "kernels/cuda/expression/parts.h"

#include <string.h>

enum role { UNUSED, NEEDED, TAKEN };

static bool is_fold(const struct instruction *instruction) {
  return instruction->code == GPUPRIM_STEP_REDUCE || instruction->code == GPUPRIM_STEP_SCAN;
}

/* Whether the part runs it for its own sake. */
static bool is_goal(const struct expression *expression, const struct instruction *instruction, unsigned which) {
  unsigned home;
  if (is_fold(instruction))
    home = PART_ROUND + instruction->round - 1U;
  else if (instruction->code == GPUPRIM_STEP_KEEP || instruction->code == GPUPRIM_STEP_COUNT)
    home = PART_ROUND;
  else if (instruction->code == GPUPRIM_STEP_SELECT)
    home = PART_ROUND + 1;
  else if (instruction->code == GPUPRIM_STEP_STORE)
    home = PART_ROUND + (expression->form == EXPRESSION_REDUCE ? 0 : expression->rounds);
  else if (instruction->code == GPUPRIM_STEP_LINE_STORE)
    home = PART_LINES;
  else
    return false;
  return which == PART_WHOLE || which == home;
}

static void find_roles(const struct expression *expression, unsigned which, uint8_t *roles) {
  memset(roles, UNUSED, expression->count);
  for (uint32_t i = expression->count; i--;) {
    const struct instruction *instruction = &expression->instructions[i];
    if (is_goal(expression, instruction, which))
      roles[i] = NEEDED;
    else if (roles[i] && is_fold(instruction))
      roles[i] = TAKEN;
    for (unsigned k = 0; roles[i] == NEEDED && k < instruction->source_count; k++)
      roles[instruction->sources[k]] = NEEDED;
  }
}

void part_of(const struct expression *expression, enum expression_part which, struct part *part) {
  uint8_t roles[MOST_INSTRUCTIONS];
  uint16_t numbers[MOST_INSTRUCTIONS], loads[GPUPRIM_MAX_INPUTS];
  uint32_t loaded = 0;
  find_roles(expression, which, roles);
  part->count = 0;
  for (uint32_t i = 0; i < expression->count; i++) {
    struct instruction copy = expression->instructions[i];
    if (roles[i] == UNUSED)
      continue;
    if (is_load(&copy) && loaded >> copy.place & 1) {
      numbers[i] = loads[copy.place];
      continue;
    }
    copy.last_use = numbers[i] = (uint16_t)part->count;
    if (is_load(&copy)) {
      loaded |= 1U << copy.place;
      loads[copy.place] = numbers[i];
    }
    if (roles[i] == TAKEN)
      copy.source_count = 0;
    for (unsigned k = 0; k < copy.source_count; k++) {
      copy.sources[k] = numbers[copy.sources[k]];
      part->instructions[copy.sources[k]].last_use = numbers[i];
    }
    part->instructions[part->count++] = copy;
  }
}

gpuprim_type function_type(const struct instruction *instruction) {
  const bool draws_floats = instruction->code == FN_RANDOM_UNIFORM || instruction->code == FN_RANDOM_NORMAL;
  return draws_floats ? value_type(instruction->type) : instruction->from;
}
