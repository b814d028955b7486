/* The scan step of an expression. */
#ifndef GPUPRIM_KERNELS_CPU_EXPRESSION_SCAN_H
#define GPUPRIM_KERNELS_CPU_EXPRESSION_SCAN_H

#include "kernels/cpu/expression/machine.h"

/* A tile that holds only a part of its lines has at least this many places, but for the last. */
enum { SCAN_PLACES = 64 };

void scan_tile(const struct machine *machine, const struct action *action, char *to);

#endif
