/* The primitives around scans, which docs/primitives.md describes. Include <gpuprim/gpuprim.h>.
 *
 * length    One integer in a buffer, which is read when the primitive runs. Only that many elements are taken: none if
 *           it is negative, and all if there are fewer. Outputs past them stay as they were.
 * count     One integer, which gets the number of results and can be a later request's `length`. If `out` has no room
 *           for them all, the request fails with GPUPRIM_OUT_OF_RANGE.
 * truncate  Keeps the results that fit instead. `count` still gets the number of all.
 * rows      Each view holds this many rows, one after another, and each row is a task of its own. 0 means 1. More than
 *           one excludes `length`.
 *
 * Indices and counts go into any integer type that holds the greatest that there could be. In options, a view or a
 * scalar that is all zeros is absent. */
#ifndef GPUPRIM_PRIMITIVES_H
#define GPUPRIM_PRIMITIVES_H

#include <gpuprim/buffer.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

typedef struct gpuprim_select_options {
  gpuprim_view length;
  bool truncate;
  uint8_t reserved[7];
} gpuprim_select_options;

typedef struct gpuprim_sort_options {
  gpuprim_view length;
  uint64_t rows;
  gpuprim_view values, values_out; /* of any one type: each moves with its key. One may lie exactly on the other. */
  bool descending;
  uint8_t reserved[7];
} gpuprim_sort_options;

typedef struct gpuprim_argsort_options {
  gpuprim_view length;
  uint64_t rows;
  bool descending;
  uint8_t reserved[7];
  gpuprim_view order; /* the indices from a sort by a less important key, which decide ties; `out` may lie on them */
} gpuprim_argsort_options;

typedef struct gpuprim_extreme_options {
  gpuprim_view length;
  uint64_t rows;
} gpuprim_extreme_options;

typedef struct gpuprim_runs_options {
  gpuprim_view length;
  gpuprim_view run_lengths; /* an output with the count of `out` */
  bool truncate;
  uint8_t reserved[7];
} gpuprim_runs_options;

typedef struct gpuprim_reduce_by_key_options {
  gpuprim_view length;
  gpuprim_view keys_out; /* the first key of each run; it has the count of `out` */
  gpuprim_op op;         /* the default is GPUPRIM_SUM */
  bool truncate;
  uint8_t reserved[3];
} gpuprim_reduce_by_key_options;

/* A bin holds its lower edge, and the last one its upper edge too. Inputs and edges are compared exactly. */
typedef struct gpuprim_histogram_options {
  gpuprim_view length;
  gpuprim_scalar low, high; /* a range, to cut into bins of equal width */
  gpuprim_view edges;       /* instead of a range: one more than there are bins, ascending, of any type */
  bool truncate;            /* with neither: an integer that has no bin is left out */
  uint8_t reserved[7];
} gpuprim_histogram_options;

typedef struct gpuprim_search_options {
  gpuprim_view length; /* of `in` */
  uint64_t rows;
  gpuprim_view sorted_length; /* the same for `sorted` */
  bool right;                 /* equal elements count too */
  uint8_t reserved[7];
} gpuprim_search_options;

typedef struct gpuprim_gather_options {
  gpuprim_view length; /* of the indices */
  uint64_t rows;
} gpuprim_gather_options;

typedef struct gpuprim_scatter_options {
  gpuprim_view length; /* of the input and the indices */
  uint64_t rows;
} gpuprim_scatter_options;

typedef struct gpuprim_convert_options {
  gpuprim_view length;
} gpuprim_convert_options;

GPUPRIM_CHECKED gpuprim_status gpuprim_select_sized(gpuprim *gpu, gpuprim_view in, gpuprim_view flags, gpuprim_view out,
                                                    gpuprim_view count, const gpuprim_select_options *options,
                                                    size_t options_size, const gpuprim_env *env, size_t env_size);
GPUPRIM_CHECKED gpuprim_status gpuprim_sort_sized(gpuprim *gpu, gpuprim_view in, gpuprim_view out,
                                                  const gpuprim_sort_options *options, size_t options_size,
                                                  const gpuprim_env *env, size_t env_size);
GPUPRIM_CHECKED gpuprim_status gpuprim_argsort_sized(gpuprim *gpu, gpuprim_view in, gpuprim_view out,
                                                     const gpuprim_argsort_options *options, size_t options_size,
                                                     const gpuprim_env *env, size_t env_size);
GPUPRIM_CHECKED gpuprim_status gpuprim_argmin_sized(gpuprim *gpu, gpuprim_view in, gpuprim_view out,
                                                    const gpuprim_extreme_options *options, size_t options_size,
                                                    const gpuprim_env *env, size_t env_size);
GPUPRIM_CHECKED gpuprim_status gpuprim_argmax_sized(gpuprim *gpu, gpuprim_view in, gpuprim_view out,
                                                    const gpuprim_extreme_options *options, size_t options_size,
                                                    const gpuprim_env *env, size_t env_size);
GPUPRIM_CHECKED gpuprim_status gpuprim_runs_sized(gpuprim *gpu, gpuprim_view in, gpuprim_view out, gpuprim_view count,
                                                  const gpuprim_runs_options *options, size_t options_size,
                                                  const gpuprim_env *env, size_t env_size);
GPUPRIM_CHECKED gpuprim_status gpuprim_reduce_by_key_sized(gpuprim *gpu, gpuprim_view keys, gpuprim_view in,
                                                           gpuprim_view out, gpuprim_view count,
                                                           const gpuprim_reduce_by_key_options *options,
                                                           size_t options_size, const gpuprim_env *env,
                                                           size_t env_size);
GPUPRIM_CHECKED gpuprim_status gpuprim_histogram_sized(gpuprim *gpu, gpuprim_view in, gpuprim_view out,
                                                       const gpuprim_histogram_options *options, size_t options_size,
                                                       const gpuprim_env *env, size_t env_size);
GPUPRIM_CHECKED gpuprim_status gpuprim_search_sized(gpuprim *gpu, gpuprim_view sorted, gpuprim_view in,
                                                    gpuprim_view out, const gpuprim_search_options *options,
                                                    size_t options_size, const gpuprim_env *env, size_t env_size);
GPUPRIM_CHECKED gpuprim_status gpuprim_gather_sized(gpuprim *gpu, gpuprim_view in, gpuprim_view indices,
                                                    gpuprim_view out, const gpuprim_gather_options *options,
                                                    size_t options_size, const gpuprim_env *env, size_t env_size);
GPUPRIM_CHECKED gpuprim_status gpuprim_scatter_sized(gpuprim *gpu, gpuprim_view in, gpuprim_view indices,
                                                     gpuprim_view out, const gpuprim_scatter_options *options,
                                                     size_t options_size, const gpuprim_env *env, size_t env_size);
GPUPRIM_CHECKED gpuprim_status gpuprim_convert_sized(gpuprim *gpu, gpuprim_view in, gpuprim_view out,
                                                     const gpuprim_convert_options *options, size_t options_size,
                                                     const gpuprim_env *env, size_t env_size);

/* Copies the elements whose flag is not zero, in their order. There is a flag, of any type, for each element. */
GPUPRIM_CHECKED static inline gpuprim_status gpuprim_select(gpuprim *gpu, gpuprim_view in, gpuprim_view flags,
                                                            gpuprim_view out, gpuprim_view count,
                                                            const gpuprim_select_options *options,
                                                            const gpuprim_env *env) {
  return gpuprim_select_sized(gpu, in, flags, out, count, options, sizeof *options, env, sizeof *env);
}

/* A stable sort, with NaN last either way. `out` may lie exactly on `in`. */
GPUPRIM_CHECKED static inline gpuprim_status gpuprim_sort(gpuprim *gpu, gpuprim_view in, gpuprim_view out,
                                                          const gpuprim_sort_options *options, const gpuprim_env *env) {
  return gpuprim_sort_sized(gpu, in, out, options, sizeof *options, env, sizeof *env);
}

/* The indices, each within its row, of the elements in the order of gpuprim_sort. */
GPUPRIM_CHECKED static inline gpuprim_status gpuprim_argsort(gpuprim *gpu, gpuprim_view in, gpuprim_view out,
                                                             const gpuprim_argsort_options *options,
                                                             const gpuprim_env *env) {
  return gpuprim_argsort_sized(gpu, in, out, options, sizeof *options, env, sizeof *env);
}

/* For each row, the index of its first NaN, or else of its first least element. */
GPUPRIM_CHECKED static inline gpuprim_status gpuprim_argmin(gpuprim *gpu, gpuprim_view in, gpuprim_view out,
                                                            const gpuprim_extreme_options *options,
                                                            const gpuprim_env *env) {
  return gpuprim_argmin_sized(gpu, in, out, options, sizeof *options, env, sizeof *env);
}

/* For each row, the index of its first NaN, or else of its first greatest element. */
GPUPRIM_CHECKED static inline gpuprim_status gpuprim_argmax(gpuprim *gpu, gpuprim_view in, gpuprim_view out,
                                                            const gpuprim_extreme_options *options,
                                                            const gpuprim_env *env) {
  return gpuprim_argmax_sized(gpu, in, out, options, sizeof *options, env, sizeof *env);
}

/* Run-length encoding: the first element of each run of equal ones. */
GPUPRIM_CHECKED static inline gpuprim_status gpuprim_runs(gpuprim *gpu, gpuprim_view in, gpuprim_view out,
                                                          gpuprim_view count, const gpuprim_runs_options *options,
                                                          const gpuprim_env *env) {
  return gpuprim_runs_sized(gpu, in, out, count, options, sizeof *options, env, sizeof *env);
}

/* For each run of equal keys, the last output that gpuprim_scan gives for it. */
GPUPRIM_CHECKED static inline gpuprim_status gpuprim_reduce_by_key(gpuprim *gpu, gpuprim_view keys, gpuprim_view in,
                                                                   gpuprim_view out, gpuprim_view count,
                                                                   const gpuprim_reduce_by_key_options *options,
                                                                   const gpuprim_env *env) {
  return gpuprim_reduce_by_key_sized(gpu, keys, in, out, count, options, sizeof *options, env, sizeof *env);
}

/* Sets each element of `out`, a bin, to the number of inputs in it. What lies outside the range or the edges is left
 * out. With neither, the integer i is in bin i, and one that has no bin gives GPUPRIM_BAD_INDEX. */
GPUPRIM_CHECKED static inline gpuprim_status gpuprim_histogram(gpuprim *gpu, gpuprim_view in, gpuprim_view out,
                                                               const gpuprim_histogram_options *options,
                                                               const gpuprim_env *env) {
  return gpuprim_histogram_sized(gpu, in, out, options, sizeof *options, env, sizeof *env);
}

/* For each input, the number of elements of `sorted` that come before it in an ascending sort. The two may
 * differ in type, and are compared exactly. */
GPUPRIM_CHECKED static inline gpuprim_status gpuprim_search(gpuprim *gpu, gpuprim_view sorted, gpuprim_view in,
                                                            gpuprim_view out, const gpuprim_search_options *options,
                                                            const gpuprim_env *env) {
  return gpuprim_search_sized(gpu, sorted, in, out, options, sizeof *options, env, sizeof *env);
}

/* out[i] = in[indices[i]]. A negative index counts from the end, and one out of range gives GPUPRIM_BAD_INDEX. */
GPUPRIM_CHECKED static inline gpuprim_status gpuprim_gather(gpuprim *gpu, gpuprim_view in, gpuprim_view indices,
                                                            gpuprim_view out, const gpuprim_gather_options *options,
                                                            const gpuprim_env *env) {
  return gpuprim_gather_sized(gpu, in, indices, out, options, sizeof *options, env, sizeof *env);
}

/* out[indices[i]] = in[i], with indices as in gpuprim_gather. Of equal indices the last wins, unless the
 * determinism is GPUPRIM_NOT_GUARANTEED. */
GPUPRIM_CHECKED static inline gpuprim_status gpuprim_scatter(gpuprim *gpu, gpuprim_view in, gpuprim_view indices,
                                                             gpuprim_view out, const gpuprim_scatter_options *options,
                                                             const gpuprim_env *env) {
  return gpuprim_scatter_sized(gpu, in, indices, out, options, sizeof *options, env, sizeof *env);
}

/* Copies into another type, by the rules of a scan. `out` may lie exactly on `in`. */
GPUPRIM_CHECKED static inline gpuprim_status gpuprim_convert(gpuprim *gpu, gpuprim_view in, gpuprim_view out,
                                                             const gpuprim_convert_options *options,
                                                             const gpuprim_env *env) {
  return gpuprim_convert_sized(gpu, in, out, options, sizeof *options, env, sizeof *env);
}

typedef struct gpuprim_sort_key {
  gpuprim_view view;
  bool descending;
} gpuprim_sort_key;

typedef struct gpuprim_argsort_by_options {
  gpuprim_view length;
  uint64_t rows;
} gpuprim_argsort_by_options;

GPUPRIM_CHECKED gpuprim_status gpuprim_argsort_by_sized(gpuprim *gpu, const gpuprim_sort_key *keys, size_t key_count,
                                                        gpuprim_view out, const gpuprim_argsort_by_options *options,
                                                        size_t options_size, const gpuprim_env *env, size_t env_size);

/* The indices that sort by the first key, equal ones by the second, and so on. Elements that are equal in all keep
 * their order. The keys may have any types, and have the count of `out`. */
GPUPRIM_CHECKED static inline gpuprim_status gpuprim_argsort_by(gpuprim *gpu, const gpuprim_sort_key *keys,
                                                                size_t key_count, gpuprim_view out,
                                                                const gpuprim_argsort_by_options *options,
                                                                const gpuprim_env *env) {
  return gpuprim_argsort_by_sized(gpu, keys, key_count, out, options, sizeof *options, env, sizeof *env);
}

typedef struct gpuprim_top_k_options {
  gpuprim_view length;
  uint64_t rows;
  gpuprim_view indices; /* an output with the count of `out`: where each result was in its row */
  bool smallest;
  uint8_t reserved[7];
} gpuprim_top_k_options;

GPUPRIM_CHECKED gpuprim_status gpuprim_top_k_sized(gpuprim *gpu, gpuprim_view in, gpuprim_view out,
                                                   const gpuprim_top_k_options *options, size_t options_size,
                                                   const gpuprim_env *env, size_t env_size);

/* The k largest elements, where k is the count of `out`, or of one of its rows. They are the first k of a stable
 * descending sort, or with `smallest` of an ascending one. So NaN is taken last either way. */
GPUPRIM_CHECKED static inline gpuprim_status gpuprim_top_k(gpuprim *gpu, gpuprim_view in, gpuprim_view out,
                                                           const gpuprim_top_k_options *options,
                                                           const gpuprim_env *env) {
  return gpuprim_top_k_sized(gpu, in, out, options, sizeof *options, env, sizeof *env);
}

typedef struct gpuprim_partition_options {
  gpuprim_view length;
  uint64_t rows;
  gpuprim_view indices; /* an output with the count of `out`: where each result was in its row */
  uint64_t kth;         /* from 0; beyond the `length` it means the last */
  bool descending;
  uint8_t reserved[7];
} gpuprim_partition_options;

GPUPRIM_CHECKED gpuprim_status gpuprim_partition_sized(gpuprim *gpu, gpuprim_view in, gpuprim_view out,
                                                       const gpuprim_partition_options *options, size_t options_size,
                                                       const gpuprim_env *env, size_t env_size);

/* Finds the element that a sort would put at `kth`. `out` gets those that sort before it, then those equal to it, and
 * then the others, each in the order in which they came. */
GPUPRIM_CHECKED static inline gpuprim_status gpuprim_partition(gpuprim *gpu, gpuprim_view in, gpuprim_view out,
                                                               const gpuprim_partition_options *options,
                                                               const gpuprim_env *env) {
  return gpuprim_partition_sized(gpu, in, out, options, sizeof *options, env, sizeof *env);
}

typedef struct gpuprim_reverse_options {
  gpuprim_view length;
  uint64_t rows;
} gpuprim_reverse_options;

GPUPRIM_CHECKED gpuprim_status gpuprim_reverse_sized(gpuprim *gpu, gpuprim_view in, gpuprim_view out,
                                                     const gpuprim_reverse_options *options, size_t options_size,
                                                     const gpuprim_env *env, size_t env_size);

/* out[i] = in[n - 1 - i], where n is the `length`, or else the length of a row. */
GPUPRIM_CHECKED static inline gpuprim_status gpuprim_reverse(gpuprim *gpu, gpuprim_view in, gpuprim_view out,
                                                             const gpuprim_reverse_options *options,
                                                             const gpuprim_env *env) {
  return gpuprim_reverse_sized(gpu, in, out, options, sizeof *options, env, sizeof *env);
}

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif
#endif
