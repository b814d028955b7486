/* Whether strided elements share memory. That is as hard as the knapsack problem, so the search is bounded. What
 * slices, transposes and reshapes of one array give takes it a few steps. */
#ifndef GPUPRIM_SERVER_CHECK_OVERLAP_H
#define GPUPRIM_SERVER_CHECK_OVERLAP_H

#include "kernels/operand.h"

enum overlap { OVERLAP_NONE, OVERLAP_FOUND, OVERLAP_UNDECIDED };

/* Both take operands that have elements, all in one buffer. */
enum overlap overlap_within(const struct layout *layout);

/* `distance_bytes` is from the lowest byte of `one` to the highest of `other`. It adds the steps of its search to
 * `*spent`. */
enum overlap overlap_between(const struct operand *one, const struct operand *other, uint64_t distance_bytes,
                             unsigned *spent);

#endif
