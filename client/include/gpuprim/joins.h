/* Joins and membership, which docs/joins.md describes. Include <gpuprim/gpuprim.h>.
 *
 * Both sides have one type. Their keys are equal as in gpuprim_runs: -0 equals +0, and NaN equals NaN. `length`,
 * `count` and `truncate` are as in <gpuprim/primitives.h>. */
#ifndef GPUPRIM_JOINS_H
#define GPUPRIM_JOINS_H

#include <gpuprim/buffer.h>
#include <gpuprim/join_kinds.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

typedef struct gpuprim_join_options {
  gpuprim_view right_indices;        /* for an inner or a left join: an output with the count of `left_indices` */
  gpuprim_view length, right_length; /* the number of keys on the left, and on the right */
  uint64_t width;                    /* each key is so many elements in a row; 0 means 1 */
  gpuprim_join_kind how;             /* the default is GPUPRIM_INNER_JOIN */
  bool truncate;
  uint8_t reserved[3];
} gpuprim_join_options;

typedef struct gpuprim_isin_options {
  gpuprim_view length, values_length;
} gpuprim_isin_options;

GPUPRIM_CHECKED gpuprim_status gpuprim_join_sized(gpuprim *gpu, gpuprim_view left, gpuprim_view right,
                                                  gpuprim_view left_indices, gpuprim_view count,
                                                  const gpuprim_join_options *options, size_t options_size,
                                                  const gpuprim_env *env, size_t env_size);
GPUPRIM_CHECKED gpuprim_status gpuprim_isin_sized(gpuprim *gpu, gpuprim_view in, gpuprim_view values, gpuprim_view out,
                                                  const gpuprim_isin_options *options, size_t options_size,
                                                  const gpuprim_env *env, size_t env_size);

/* The pairs of indices whose keys are equal, by left index and then by right. A left join adds a pair with the right
 * index -1 for each left key that has none. A semi join gives only the left indices that have a pair, once each, and an
 * anti join the others. `count` has 64 bits. If the results do not fit, it gets their number, the outputs stay as they
 * were, and the request fails with GPUPRIM_OUT_OF_RANGE. */
GPUPRIM_CHECKED static inline gpuprim_status gpuprim_join(gpuprim *gpu, gpuprim_view left, gpuprim_view right,
                                                          gpuprim_view left_indices, gpuprim_view count,
                                                          const gpuprim_join_options *options, const gpuprim_env *env) {
  return gpuprim_join_sized(gpu, left, right, left_indices, count, options, sizeof *options, env, sizeof *env);
}

/* out[i] = whether in[i] equals any of `values`. `out` is bool. */
GPUPRIM_CHECKED static inline gpuprim_status gpuprim_isin(gpuprim *gpu, gpuprim_view in, gpuprim_view values,
                                                          gpuprim_view out, const gpuprim_isin_options *options,
                                                          const gpuprim_env *env) {
  return gpuprim_isin_sized(gpu, in, values, out, options, sizeof *options, env, sizeof *env);
}

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif
#endif
