/* Turns a formula into lazy arrays. */
#ifndef GPUPRIM_CLI_FORMULA_EVALUATE_H
#define GPUPRIM_CLI_FORMULA_EVALUATE_H

#include "client/cli/formula/names.h"

struct results {
  gpuprim_array **arrays; /* which last until context_free */
  int count;
};

/* The tree has passed names_check. A tuple gives several results. Work is sent only where a shape depends on data, or
 * a primitive is needed. */
bool formula_evaluate(struct context *context, const struct tree *tree, const struct variable *inputs, int input_count,
                      struct results *results);

/* As `succeeded`, for a wait for the results. A late failure names its operation, which gets a caret if the formula
 * calls it only once. */
bool formula_succeeded(const struct tree *tree, gpuprim_status status);

#endif
