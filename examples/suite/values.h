/* How an exercise lists its values. Each function for an array returns its initial contents, which may be changed. */
#ifndef GPUPRIM_EXAMPLES_SUITE_VALUES_H
#define GPUPRIM_EXAMPLES_SUITE_VALUES_H

#include "examples/suite/suite.h"

void add_integer(struct problem *problem, long number);
void add_real(struct problem *problem, double number);

/* Inputs, and arrays that are updated, are random: floats from -1 to 1, or any i32. Outputs start as zeros. */
void *add_input(struct problem *problem, gpuprim_type type, long count);
void *add_updated(struct problem *problem, gpuprim_type type, long count);
void *add_output(struct problem *problem, gpuprim_type type, long count);

#endif
