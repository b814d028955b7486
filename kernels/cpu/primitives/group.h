/* The group-by on the CPU. */
#ifndef GPUPRIM_KERNELS_CPU_PRIMITIVES_GROUP_H
#define GPUPRIM_KERNELS_CPU_PRIMITIVES_GROUP_H

#include "kernels/backend.h"
#include "kernels/cpu/host/workers.h"

void cpu_group_plan(const struct operation *operation, struct plan *plan);
void cpu_group_run(struct workers *workers, struct operation *operation);

#endif
