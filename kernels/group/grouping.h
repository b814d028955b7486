/* A checked group-by. docs/groups.md says what it means. It reaches the back end even if its views are empty.
 *
 * The inputs have one count and the outputs another, both of at most MOST_PLACES. No output overlaps anything. */
#ifndef GPUPRIM_KERNELS_GROUP_GROUPING_H
#define GPUPRIM_KERNELS_GROUP_GROUPING_H

#include "kernels/group/table.h"
#include "kernels/operation.h"
#include "proto/formulas.h"

struct expression;

struct grouping {
  struct operand keys[GPUPRIM_MAX_GROUP_KEYS], keys_out[GPUPRIM_MAX_GROUP_KEYS];
  struct operand values[GPUPRIM_MAX_AGGREGATES], outs[GPUPRIM_MAX_AGGREGATES]; /* no two values are the same view */
  struct operand where, length, count;
  struct group_job job; /* its series have only their formulas */

  /* For the columns that are computed, whose operands have only a type and a count. */
  const struct expression *expression; /* or NULL; a map */
  struct formulas formulas;            /* the same */
  struct operand inputs[GPUPRIM_MAX_INPUTS];
  uint64_t scalars[GPUPRIM_MAX_SCALARS]; /* as registers hold them */
  gpuprim_type computed_types[GPUPRIM_MAX_OUTPUTS];
};

/* Adds the aggregate for the next of `outs`, with the accumulators that no earlier one has brought. */
void grouping_add(struct grouping *grouping, gpuprim_statistic statistic, uint32_t values, uint32_t ddof);

/* Sizes the table, once all aggregates are added. */
void grouping_finish(struct grouping *grouping);

/* An output of the steps, for which the back end finds an address. */
struct series grouping_computed(const struct grouping *grouping, uint32_t output);

/* With the operands' present addresses, and those in `computed` for the outputs of the steps. */
struct group_job grouping_job(const struct grouping *grouping, const struct series *computed);

bool grouping_has(const struct group_job *job, enum accumulation kind);

/* Of the inputs that lie in host buffers, or of the others. */
uint64_t grouping_input_bytes(const struct grouping *grouping, bool on_host);

void grouping_explain(const struct operation *operation, struct error *error);

#endif
