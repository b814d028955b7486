/* Histograms. If there are few bins, each task counts in its own, and adds them to the output when it ends. */
#ifndef GPUPRIM_KERNELS_CPU_EXPRESSION_COUNT_H
#define GPUPRIM_KERNELS_CPU_EXPRESSION_COUNT_H

#include "kernels/cpu/expression/machine.h"

static inline const struct operand *bins_of(const struct run *run) {
  return &run->evaluation->operands[run->evaluation->expression->input_count].operand;
}

/* Sets `private_bins`, and returns the bytes that a machine needs for them. */
size_t count_plan(struct run *run, uint64_t task_elements);

void count_start(const struct machine *machine);
void count_tile(const struct machine *machine, const struct action *action);
void count_finish(const struct machine *machine);

#endif
