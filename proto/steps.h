/* The tables of <gpuprim/steps.h> as data. */
#ifndef GPUPRIM_PROTO_STEPS_H
#define GPUPRIM_PROTO_STEPS_H

#include <gpuprim/steps.h>
#include <stdbool.h>

enum takes { TAKES_ANY, TAKES_NUMBERS, TAKES_FLOATS, TAKES_INTEGERS, TAKES_BOOLS, TAKES_U64S };
enum gives { GIVES_SAME, GIVES_BOOL, GIVES_FLOAT };

struct step_rule {
  const char *name;
  uint8_t source_count;   /* its first arguments, which name earlier steps */
  uint8_t argument_count; /* the others are 0 */
  bool has_result;
  uint8_t takes, gives, cost; /* of a function */
};

/* NULL if there is no such code. */
const struct step_rule *step_rule(unsigned code);

/* How refusals name an expression's operands: "input 0", "output 0" and so on. */
extern const char input_names[GPUPRIM_MAX_INPUTS][9], output_names[GPUPRIM_MAX_OUTPUTS][9];

static inline bool is_function(unsigned code) { return code > GPUPRIM_NO_FN; }

#endif
