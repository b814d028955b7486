/* The functions that a formula can call, in a table for each family. */
#ifndef GPUPRIM_CLI_FORMULA_FUNCTIONS_FUNCTION_H
#define GPUPRIM_CLI_FORMULA_FUNCTIONS_FUNCTION_H

#include "client/cli/formula/functions/value.h"

enum { FUNCTION_MAX_PARAMETERS = 8 };

/* There is an argument for each parameter. */
typedef struct value native_function(struct context *context, const struct value *arguments, int variant);
#define NATIVE(name)                                                                                                   \
  static struct value name(struct context *context, const struct value *arguments, __attribute__((unused)) int variant)

struct function {
  /* In the formula's own syntax. A default may use the parameters before it, and those after ... need their keywords.
   */
  const char *signature;
  /* It has one of these: a formula in its parameters, or C. */
  const char *definition;
  native_function *native;
  int variant;
  bool is_attribute; /* x.NAME calls it, with no parentheses */
  bool gathers;      /* the last parameter with no keyword may be written without the parentheses of its tuple */
};

/* Each ends with a row of zeros. The generator's are its methods, and take it as their first argument. */
extern const struct function elementwise_functions[], reducing_functions[], shaping_functions[], creating_functions[],
    ordering_functions[], generator_functions[];

/* One of Python's operators. `fn` is GPUPRIM_NO_FN for @. */
struct value operate(struct context *context, gpuprim_fn fn, const struct value *operands, int count);

struct value subscript(struct context *context, struct value owner, struct value index);

/* A type that is called, as in f32(x). */
struct value call_type(struct context *context, struct value type, struct value value);

/* As NumPy's. */
gpuprim_array *matrix_product(struct context *context, gpuprim_array *left, gpuprim_array *right);
gpuprim_array *taken(struct context *context, gpuprim_array *array, gpuprim_array *indices, uint32_t axis);
gpuprim_array *evenly_spaced(struct context *context, double start, double stop, uint64_t count, bool endpoint);
gpuprim_array *counts_between(struct context *context, gpuprim_array *array, gpuprim_array *edges);

/* A seed that differs from run to run. */
uint64_t fresh_seed(void);

#endif
