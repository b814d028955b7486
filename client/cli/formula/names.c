#include "client/cli/formula/names.h"

#include "client/cli/common/message.h"

#include <math.h>
#include <stdlib.h>

static const struct function *const families[] = {elementwise_functions, reducing_functions, shaping_functions,
                                                  creating_functions,    ordering_functions, NULL};

struct alias {
  const char *name, *meant;
};

/* NumPy and the array API standard often have two names for one thing. */
static const struct alias function_aliases[] = {{"absolute", "abs"},
                                                {"power", "pow"},
                                                {"mod", "remainder"},
                                                {"true_divide", "divide"},
                                                {"arcsin", "asin"},
                                                {"arccos", "acos"},
                                                {"arctan", "atan"},
                                                {"arctan2", "atan2"},
                                                {"arcsinh", "asinh"},
                                                {"arccosh", "acosh"},
                                                {"arctanh", "atanh"},
                                                {"invert", "bitwise_invert"},
                                                {"bitwise_not", "bitwise_invert"},
                                                {"left_shift", "bitwise_left_shift"},
                                                {"right_shift", "bitwise_right_shift"},
                                                {"around", "round"},
                                                {"fix", "trunc"},
                                                {"rad2deg", "degrees"},
                                                {"deg2rad", "radians"},
                                                {"conjugate", "conj"},
                                                {"amin", "min"},
                                                {"amax", "max"},
                                                {"average", "mean"},
                                                {"cumulative_sum", "cumsum"},
                                                {"cumulative_prod", "cumprod"},
                                                {"array", "asarray"},
                                                {"copy", "asarray"},
                                                {"flatten", "ravel"},
                                                {"permute_dims", "transpose"},
                                                {"concat", "concatenate"},
                                                {"unique_values", "unique"},
                                                {0}},
                          keyword_aliases[] = {{"correction", "ddof"}, {"a_min", "min"}, {"a_max", "max"}, {0}};

static const struct {
  const char *name;
  struct value value;
} constants[] = {
#define REAL(x)                                                                                                        \
  {                                                                                                                    \
    VALUE_NUMBER, .number = { GPUPRIM_FLOATING, .real = (x) }                                                          \
  }
    {"pi", REAL(M_PI)},
    {"e", REAL(M_E)},
    {"inf", REAL(INFINITY)},
    {"nan", REAL(NAN)},
    {"newaxis", {.kind = VALUE_NONE}},
    {"np", {.kind = VALUE_MODULE}},
    {"numpy", {.kind = VALUE_MODULE}},
    {"xp", {.kind = VALUE_MODULE}},
    {"linalg", {.kind = VALUE_MODULE}},
    {"random", {.kind = VALUE_GENERATOR}}};

static bool is_named(struct span name, struct span known, struct guess *guess) {
  if (guess)
    guess_consider(guess, known);
  return spans_match(name, known);
}

static struct span meant_by(const struct alias *alias, struct span name, struct guess *guess) {
  for (; alias->name; alias++)
    if (is_named(name, span_of(alias->name), guess))
      return span_of(alias->meant);
  return name;
}

struct span keyword_meant(struct span keyword) {
  return meant_by(keyword_aliases, keyword, NULL);
}

const struct variable *variable_find(const struct variable *variables, int count, struct span name) {
  while (count--)
    if (spans_match(variables[count].name, name))
      return &variables[count];
  return NULL;
}

struct span function_name(const struct function *function) {
  return (struct span){function->signature, (int)strcspn(function->signature, "(")};
}

/* The daemon's steps for random numbers are the generator's business. */
static bool is_public(const struct function *function) { return strncmp(function->signature, "random_", 7) != 0; }

static const struct function *find_in(const struct function *function, struct span name, struct guess *guess) {
  for (; function->signature; function++)
    if (is_public(function) && is_named(name, function_name(function), guess))
      return function;
  return NULL;
}

const struct function *function_find(struct span name, struct guess *guess) {
  const struct span meant = meant_by(function_aliases, name, guess);
  const struct function *function = NULL;
  for (size_t i = 0; families[i] && !function; i++)
    function = find_in(families[i], meant, guess);
  return function;
}

const struct function *generator_method_find(struct span name, struct guess *guess) {
  return find_in(generator_functions, name, guess);
}

bool builtin_find(struct span name, struct guess *guess, struct value *value) {
  for (size_t i = 0; i < sizeof constants / sizeof *constants; i++)
    if (is_named(name, span_of(constants[i].name), guess)) {
      *value = constants[i].value;
      return true;
    }
  *value = (struct value){.kind = VALUE_FUNCTION, .function = function_find(name, guess)};
  if (value->function)
    return true;
  *value = (struct value){.kind = VALUE_TYPE,
                          .type = type_named(name, guess),
                          .is_pythons = span_is(name, "int") || span_is(name, "float")};
  return value->type;
}

struct known {
  struct variable *variables; /* the inputs, and then what has been assigned */
  int count;
  bool *used;
};

static bool check_name(const struct tree *tree, const struct node *node, struct known *known) {
  const struct variable *variable = variable_find(known->variables, known->count, node->word);
  struct value builtin;
  const bool is_builtin = builtin_find(node->word, NULL, &builtin);
  if (variable && !(node->is_called && is_builtin))
    known->used[variable - known->variables] = true;
  if (variable || is_builtin)
    return true;
  struct guess guess = {.typed = node->word};
  for (int i = 0; i < known->count && !node->is_called; i++)
    guess_consider(&guess, known->variables[i].name);
  if (node->is_called || node->word.length > 2) /* any short name is near to 'e' or 'pi' */
    builtin_find(node->word, &guess, &builtin);
  if (!node->is_called)
    return FAILURE_AT(tree->formula, node->word, "'%.*s' has no value: give it after the expression, as %.*s=FILE%s",
                      SPAN(node->word), SPAN(node->word), guess_text(&guess));
  if (generator_method_find(node->word, NULL))
    return FAILURE_AT(tree->formula, node->word, "write random.%.*s", SPAN(node->word));
  return FAILURE_AT(tree->formula, node->word, "there is no function '%.*s'%s", SPAN(node->word),
                    guess.best.at ? guess_text(&guess) : ": --list names those that there are");
}

static bool check_all(const struct tree *tree, struct known *known) {
  const int input_count = known->count;
  for (const struct node *node = tree->nodes; node < tree->nodes + tree->node_count; node++) {
    if (node->kind == NODE_NAME && !check_name(tree, node, known))
      return false;
    if (node->kind == NODE_ASSIGN)
      for (const struct node *target = node->first->first ? node->first->first : node->first;
           target && target != node->last; target = target->next)
        known->variables[known->count++].name = target->word;
  }
  for (int i = 0; i < input_count; i++)
    if (!known->used[i])
      return FAILURE("the expression does not use the input '%.*s'", SPAN(known->variables[i].name));
  return true;
}

bool names_check(const struct tree *tree, const struct variable *inputs, int input_count) {
  const size_t most = (size_t)input_count + (size_t)tree->node_count;
  struct known known = {calloc(most, sizeof *inputs), input_count, calloc(most, sizeof(bool))};
  for (int i = 0; known.variables && i < input_count; i++)
    known.variables[i].name = inputs[i].name;
  const bool ok = known.variables && known.used ? check_all(tree, &known) : FAILURE("out of memory");
  free(known.variables);
  free(known.used);
  return ok;
}

/* As Python shows it, with * before the parameters that need their keywords. */
static void list_function(FILE *file, const char *owner, struct span name, const char *parameters) {
  const char *mark = strstr(parameters, "...");
  fprintf(file, "%s%.*s(", owner, SPAN(name));
  if (mark)
    fprintf(file, "%.*s*", (int)(mark - parameters), parameters);
  fprintf(file, "%s\n", mark ? mark + strlen("...") : parameters);
}

void names_list(FILE *file) {
  for (size_t i = 0; families[i]; i++)
    for (const struct function *function = families[i]; function->signature; function++) {
      const struct span name = function_name(function);
      if (function_find(name, NULL) != function)
        continue;
      list_function(file, "", name, name.at + name.length + 1);
      for (const struct alias *alias = function_aliases; alias->name; alias++)
        if (span_is(name, alias->meant))
          list_function(file, "", span_of(alias->name), name.at + name.length + 1);
    }
  for (const struct function *method = generator_functions; method->signature; method++)
    list_function(file, "random.", function_name(method), strchr(method->signature, ' ') + 1);
}
