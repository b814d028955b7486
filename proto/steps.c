#include "proto/steps.h"

/* The sources and the arguments of each kind, and whether it has a result. */
#define INPUT_RULE 0, 1, true
#define LINE_INPUT_RULE 0, 1, true
#define INDEX_RULE 0, 1, true
#define SCALAR_RULE 0, 1, true
#define CONSTANT_RULE 0, 2, true
#define CONVERT_RULE 1, 1, true
#define REDUCE_RULE 1, 2, true
#define SCAN_RULE 1, 3, true
#define KEEP_RULE 1, 1, false
#define STORE_RULE 1, 2, false
#define LINE_STORE_RULE 1, 2, false
#define SELECT_RULE 1, 2, false
#define STORE_KEPT_RULE 0, 2, false
#define COUNT_RULE 1, 2, false

#define KIND(enumerator, name) [GPUPRIM_STEP_##enumerator] = {name, enumerator##_RULE, .cost = 0},
#define FUNCTION(enumerator, name, arity, takes, gives, cost)                                                          \
  [GPUPRIM_FN_##enumerator] = {#name, arity, arity, true, TAKES_##takes, GIVES_##gives, cost},

static const struct step_rule rules[] = {GPUPRIM_STEP_KINDS(KIND) GPUPRIM_FUNCTIONS(FUNCTION)};

const char input_names[][9] = {"input 0",  "input 1",  "input 2",  "input 3",  "input 4",  "input 5",
                               "input 6",  "input 7",  "input 8",  "input 9",  "input 10", "input 11",
                               "input 12", "input 13", "input 14", "input 15", "input 16", "input 17",
                               "input 18", "input 19", "input 20", "input 21", "input 22", "input 23"};
const char output_names[][9] = {"output 0", "output 1", "output 2", "output 3",
                                "output 4", "output 5", "output 6", "output 7"};

const struct step_rule *step_rule(unsigned code) {
  return code < sizeof rules / sizeof *rules && rules[code].name ? &rules[code] : NULL;
}

static const struct step_rule *function_rule(gpuprim_fn fn) { return is_function(fn) ? step_rule(fn) : NULL; }

const char *gpuprim_step_name(unsigned code) { return step_rule(code) ? rules[code].name : NULL; }
unsigned gpuprim_fn_arity(gpuprim_fn fn) { return function_rule(fn) ? rules[fn].source_count : 0; }
unsigned gpuprim_fn_cost(gpuprim_fn fn) { return function_rule(fn) ? rules[fn].cost : 0; }

gpuprim_type gpuprim_fn_result(gpuprim_fn fn, gpuprim_type arguments) {
  const gpuprim_class class = gpuprim_type_class(arguments);
  const bool takes[] = {[TAKES_ANY] = true,
                        [TAKES_NUMBERS] = class != GPUPRIM_LOGICAL,
                        [TAKES_FLOATS] = class == GPUPRIM_FLOATING,
                        [TAKES_INTEGERS] = class == GPUPRIM_SIGNED || class == GPUPRIM_UNSIGNED,
                        [TAKES_BOOLS] = class == GPUPRIM_LOGICAL,
                        [TAKES_U64S] = arguments == GPUPRIM_U64};
  const struct step_rule *rule = function_rule(fn);
  if (!rule || !class || !takes[rule->takes])
    return GPUPRIM_NO_TYPE;
  return rule->gives == GIVES_SAME ? arguments : rule->gives == GIVES_BOOL ? GPUPRIM_BOOL : GPUPRIM_F64;
}

unsigned gpuprim_steps_most_live(const gpuprim_step *steps, size_t count) {
  bool needed[GPUPRIM_MAX_STEPS] = {0};
  unsigned live = 0, most = 0;
  for (size_t i = count < GPUPRIM_MAX_STEPS ? count : GPUPRIM_MAX_STEPS; i--;) {
    const struct step_rule *rule = step_rule(steps[i].code);
    live -= needed[i];
    for (unsigned k = 0; rule && k < rule->source_count; k++) {
      const uint8_t source = steps[i].arguments[k];
      live += source < i && !needed[source];
      needed[source] = true;
    }
    most = live > most ? live : most;
  }
  return most;
}
