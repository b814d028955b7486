#include "kernels/cpu/primitives.h"

/* The checkers refuse every primitive, so none arrives. */
uint64_t cpu_primitive_cost_ns(const struct operation *operation) { return operation->in.count; }
uint64_t cpu_primitive_scratch_bytes(const struct operation *operation) { return span_bytes(&operation->in); }
void cpu_primitive_run(struct workers *workers, struct operation *operation) { (void)workers, (void)operation; }
