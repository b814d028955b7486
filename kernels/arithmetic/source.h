/* The text of this folder, for generated programs. */
#ifndef GPUPRIM_KERNELS_ARITHMETIC_SOURCE_H
#define GPUPRIM_KERNELS_ARITHMETIC_SOURCE_H

#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Writes types.h, conversions.h and operators.h, with which every program starts. It leaves out the lines that include
 * a file, so C must have been given `bool`. */
void arithmetic_emit(FILE *out);

/* The files that fn_NAME_V needs, as a set of bits, so that a program need not parse the others. */
unsigned arithmetic_needs(const char *name);

/* Writes what follows that start: functions.h, with the union of the `needs` of the functions that are called. */
void arithmetic_emit_functions(FILE *out, unsigned needs);

#ifdef __cplusplus
}
#endif
#endif
