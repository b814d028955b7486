/* Selection: each tile lists the places that it keeps, learns in its turn how many came before, and copies them. */
#ifndef GPUPRIM_KERNELS_CPU_EXPRESSION_SELECT_H
#define GPUPRIM_KERNELS_CPU_EXPRESSION_SELECT_H

#include "kernels/cpu/expression/machine.h"

void select_places(struct machine *machine, const struct action *action, uint32_t *places);
void select_values(const struct machine *machine, const struct action *action);

/* Stores how many were kept, and returns the failure. */
uint64_t select_finish(const struct run *run);

#endif
