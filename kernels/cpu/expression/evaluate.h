/* Expressions on the CPU. They are always interpreted, and need no scratch memory. Any thread may call these. */
#ifndef GPUPRIM_KERNELS_CPU_EXPRESSION_EVALUATE_H
#define GPUPRIM_KERNELS_CPU_EXPRESSION_EVALUATE_H

#include "kernels/cpu/host/workers.h"
#include "kernels/operation.h"

uint64_t cpu_evaluation_cost_ns(const struct evaluation *evaluation);

/* It takes up to 3 MiB of the stack, and a few KiB if it is brief. */
void cpu_evaluate(struct workers *workers, struct operation *operation);

#endif
