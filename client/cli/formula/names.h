/* What the names in a formula mean. */
#ifndef GPUPRIM_CLI_FORMULA_NAMES_H
#define GPUPRIM_CLI_FORMULA_NAMES_H

#include "client/cli/formula/functions/function.h"
#include "client/cli/formula/syntax/tree.h"

#include <stdio.h>

struct variable {
  struct span name;
  struct value value;
};

/* The last of that name, or NULL. */
const struct variable *variable_find(const struct variable *variables, int count, struct span name);

struct span function_name(const struct function *function);

/* Each returns nothing if the name is unknown, and has then shown `guess` all that it knows, unless that is NULL. */
const struct function *function_find(struct span name, struct guess *guess);
const struct function *generator_method_find(struct span name, struct guess *guess);

/* A function, a constant, a type or a module. A generator's state is for the caller to set. */
bool builtin_find(struct span name, struct guess *guess, struct value *value);

/* The name that a signature has for a keyword. */
struct span keyword_meant(struct span keyword);

/* Whether every name is known and every input is used. It reads only the inputs' names, so it can come before any
 * file or daemon. */
bool names_check(const struct tree *tree, const struct variable *inputs, int input_count);

/* Prints every function's signature. */
void names_list(FILE *file);

#endif
