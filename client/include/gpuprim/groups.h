/* Statistics of the rows that have equal keys, which docs/groups.md describes. Include <gpuprim/gpuprim.h>. */
#ifndef GPUPRIM_GROUPS_H
#define GPUPRIM_GROUPS_H

#include <gpuprim/buffer.h>
#include <gpuprim/statistics.h>
#include <gpuprim/steps.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* One result for each group. A count has an integer type, a minimum and a maximum that of `in`, and a mean and a
 * variance a floating type. A sum has a floating type, or for integers also an integer type, in which it wraps. */
typedef struct gpuprim_aggregate {
  gpuprim_view in; /* a value for each row; all zeros for a count */
  gpuprim_view out;
  gpuprim_statistic statistic;
  uint32_t ddof; /* a variance is divided by the count less this */
} gpuprim_aggregate;

/* All inputs have one count, and so have all outputs. A view that is all zeros is absent. */
typedef struct gpuprim_grouping {
  const gpuprim_view *keys;     /* of any types; the first decides the order first */
  const gpuprim_view *keys_out; /* NULL, or one for each key, of its type */
  const gpuprim_aggregate *aggregates;
  uint32_t key_count, aggregate_count;
  gpuprim_view count;  /* one integer, which gets the number of groups */
  gpuprim_view where;  /* absent, or a bool for each row: only the true ones count */
  gpuprim_view length; /* absent, or one integer that is read when the request runs: only so many rows count */
  /* Result i is for the one integer key i, whether or not a row has that. Rows with other keys are left out. There is
   * then no `keys_out` and no `count`. */
  bool bins;
  uint8_t reserved[3];
  /* No steps, or simple ones that store columns which need not lie in memory. A key, `where` or an aggregate's `in`
   * whose buffer is NULL is their output number `offset`. */
  uint32_t step_count;
  const gpuprim_step *steps;
  const gpuprim_view *inputs; /* a value for each row */
  const gpuprim_scalar *scalars;
  uint32_t input_count, scalar_count;
} gpuprim_grouping;

GPUPRIM_CHECKED gpuprim_status gpuprim_group_by_sized(gpuprim *gpu, const gpuprim_grouping *grouping,
                                                      size_t grouping_size, const gpuprim_env *env, size_t env_size);

/* Gives the distinct keys in ascending order, and the aggregates of each one's rows. No result depends on the order of
 * the rows or on the device. If the outputs have no room for all groups, they get the first ones, `count` gets the
 * number of all, and the request fails with GPUPRIM_OUT_OF_RANGE. */
GPUPRIM_CHECKED static inline gpuprim_status gpuprim_group_by(gpuprim *gpu, const gpuprim_grouping *grouping,
                                                              const gpuprim_env *env) {
  return gpuprim_group_by_sized(gpu, grouping, sizeof *grouping, env, sizeof *env);
}

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif
#endif
