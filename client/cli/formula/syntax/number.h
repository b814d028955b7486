/* Python's numbers. A number in a formula has no type until it meets an array, so arithmetic between numbers is done
 * here, by Python's rules. */
#ifndef GPUPRIM_CLI_FORMULA_SYNTAX_NUMBER_H
#define GPUPRIM_CLI_FORMULA_SYNTAX_NUMBER_H

#include <gpuprim/gpuprim.h>

struct number {
  gpuprim_class kind; /* GPUPRIM_LOGICAL, GPUPRIM_SIGNED or GPUPRIM_FLOATING */
  __int128 whole;
  double real;
};

static inline struct number whole_number(__int128 value) { return (struct number){GPUPRIM_SIGNED, value, 0}; }
static inline struct number real_number(double value) { return (struct number){GPUPRIM_FLOATING, 0, value}; }
static inline struct number truth(bool value) { return (struct number){GPUPRIM_LOGICAL, value, 0}; }

static inline double number_as_real(struct number number) {
  return number.kind == GPUPRIM_FLOATING ? number.real : (double)number.whole;
}

/* Each returns NULL, or what is wrong. */
const char *number_from_literal(const char *text, size_t length, struct number *number);

/* `fn` is the function of one of Python's operators. A unary one ignores `right`. */
const char *number_operate(gpuprim_fn fn, struct number left, struct number right, struct number *result);

#endif
