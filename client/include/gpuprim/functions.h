/* What can be computed from lazy arrays. Include <gpuprim/gpuprim.h>. */
#ifndef GPUPRIM_FUNCTIONS_H
#define GPUPRIM_FUNCTIONS_H

#include <gpuprim/graph.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* ---- Element by element ---- */

/* Any row of GPUPRIM_FUNCTIONS, with NULL for the arguments that it does not take. They are broadcast and promoted as
 * in NumPy 2, and integers are compared exactly. As there, a power with the number 2, 1, 0.5 or -1 is a square, a copy,
 * a root or a reciprocal. */
gpuprim_array *gpuprim_array_apply(gpuprim_fn function, gpuprim_array *a, gpuprim_array *b, gpuprim_array *c);

/* Each row is also a call of its own, such as gpuprim_exp(a), gpuprim_add(a, b) and gpuprim_where(a, b, c). */
#define GPUPRIM_CALL_1(function, call)                                                                                 \
  static inline gpuprim_array *call(gpuprim_array *a) { return gpuprim_array_apply(function, a, NULL, NULL); }
#define GPUPRIM_CALL_2(function, call)                                                                                 \
  static inline gpuprim_array *call(gpuprim_array *a, gpuprim_array *b) {                                              \
    return gpuprim_array_apply(function, a, b, NULL);                                                                  \
  }
#define GPUPRIM_CALL_3(function, call)                                                                                 \
  static inline gpuprim_array *call(gpuprim_array *a, gpuprim_array *b, gpuprim_array *c) {                            \
    return gpuprim_array_apply(function, a, b, c);                                                                     \
  }
#define GPUPRIM_CALL(enumerator, name, count, ...) GPUPRIM_CALL_##count(GPUPRIM_FN_##enumerator, gpuprim_##name)
GPUPRIM_FUNCTIONS(GPUPRIM_CALL)
#undef GPUPRIM_CALL
#undef GPUPRIM_CALL_1
#undef GPUPRIM_CALL_2
#undef GPUPRIM_CALL_3

/* The type that NumPy 2 gives to a sum of the two. bf16 is promoted as f16 is, and the two together give f32. */
gpuprim_type gpuprim_promote(gpuprim_type a, gpuprim_type b);

/* ---- Reductions and scans ---- */

/* A set of axes, such as GPUPRIM_ALL_AXES, or gpuprim_axis(0) | gpuprim_axis(-1) | GPUPRIM_KEEPDIMS. */
typedef uint32_t gpuprim_axes;
enum { GPUPRIM_ALL_AXES = 1 << 16, GPUPRIM_KEEPDIMS = 1 << 17 };

/* The set of one axis. */
static inline gpuprim_axes gpuprim_axis(int64_t axis) {
  return 1U << (axis >= -GPUPRIM_MAX_RANK && axis < GPUPRIM_MAX_RANK ? axis & 15 : 31);
}

/* X(enumerator, name) */
#define GPUPRIM_REDUCTIONS(X)                                                                                          \
  X(REDUCE_SUM, "sum")                                                                                                 \
  X(REDUCE_PROD, "prod")                                                                                               \
  X(REDUCE_MIN, "min")                                                                                                 \
  X(REDUCE_MAX, "max")                                                                                                 \
  X(REDUCE_ALL, "all")                                                                                                 \
  X(REDUCE_ANY, "any")                                                                                                 \
  X(REDUCE_MEAN, "mean")                                                                                               \
  X(REDUCE_VAR, "var") X(REDUCE_STD, "std") X(REDUCE_ARGMIN, "argmin") X(REDUCE_ARGMAX, "argmax")

#define GPUPRIM_ENUMERATOR(enumerator, ...) GPUPRIM_##enumerator,
typedef enum gpuprim_reduction { GPUPRIM_REDUCTIONS(GPUPRIM_ENUMERATOR) } gpuprim_reduction;
#undef GPUPRIM_ENUMERATOR

/* As NumPy's, in the pairwise order over the row-major index along `axes`. `type` is NumPy's dtype, or GPUPRIM_NO_TYPE.
 * `correction` is the ddof of a variance or a deviation. f16 and bf16 are added and multiplied in f32. */
gpuprim_array *gpuprim_array_reduce(gpuprim_reduction reduction, gpuprim_array *array, gpuprim_axes axes,
                                    gpuprim_type type, double correction);

/* The same with NumPy's defaults. */
static inline gpuprim_array *gpuprim_sum(gpuprim_array *array, gpuprim_axes axes) {
  return gpuprim_array_reduce(GPUPRIM_REDUCE_SUM, array, axes, GPUPRIM_NO_TYPE, 0);
}
static inline gpuprim_array *gpuprim_prod(gpuprim_array *array, gpuprim_axes axes) {
  return gpuprim_array_reduce(GPUPRIM_REDUCE_PROD, array, axes, GPUPRIM_NO_TYPE, 0);
}
static inline gpuprim_array *gpuprim_min(gpuprim_array *array, gpuprim_axes axes) {
  return gpuprim_array_reduce(GPUPRIM_REDUCE_MIN, array, axes, GPUPRIM_NO_TYPE, 0);
}
static inline gpuprim_array *gpuprim_max(gpuprim_array *array, gpuprim_axes axes) {
  return gpuprim_array_reduce(GPUPRIM_REDUCE_MAX, array, axes, GPUPRIM_NO_TYPE, 0);
}
static inline gpuprim_array *gpuprim_all(gpuprim_array *array, gpuprim_axes axes) {
  return gpuprim_array_reduce(GPUPRIM_REDUCE_ALL, array, axes, GPUPRIM_NO_TYPE, 0);
}
static inline gpuprim_array *gpuprim_any(gpuprim_array *array, gpuprim_axes axes) {
  return gpuprim_array_reduce(GPUPRIM_REDUCE_ANY, array, axes, GPUPRIM_NO_TYPE, 0);
}
static inline gpuprim_array *gpuprim_mean(gpuprim_array *array, gpuprim_axes axes) {
  return gpuprim_array_reduce(GPUPRIM_REDUCE_MEAN, array, axes, GPUPRIM_NO_TYPE, 0);
}
static inline gpuprim_array *gpuprim_var(gpuprim_array *array, gpuprim_axes axes) {
  return gpuprim_array_reduce(GPUPRIM_REDUCE_VAR, array, axes, GPUPRIM_NO_TYPE, 0);
}
static inline gpuprim_array *gpuprim_std(gpuprim_array *array, gpuprim_axes axes) {
  return gpuprim_array_reduce(GPUPRIM_REDUCE_STD, array, axes, GPUPRIM_NO_TYPE, 0);
}
static inline gpuprim_array *gpuprim_array_argmin(gpuprim_array *array, gpuprim_axes axes) {
  return gpuprim_array_reduce(GPUPRIM_REDUCE_ARGMIN, array, axes, GPUPRIM_NO_TYPE, 0);
}
static inline gpuprim_array *gpuprim_array_argmax(gpuprim_array *array, gpuprim_axes axes) {
  return gpuprim_array_reduce(GPUPRIM_REDUCE_ARGMAX, array, axes, GPUPRIM_NO_TYPE, 0);
}

/* The sum of a * b along some axes of the shape that they broadcast to, in the pairwise order, with no memory for the
 * products. So a matrix times a vector is gpuprim_array_contract(m, v, gpuprim_axis(-1)). As in NumPy's matmul the type
 * is gpuprim_promote's, in which integers wrap. f16 and bf16 are multiplied and added in f32. */
gpuprim_array *gpuprim_array_contract(gpuprim_array *a, gpuprim_array *b, gpuprim_axes axes);

/* The running fold along an axis, with the types of gpuprim_array_reduce. For the other direction, flip both ends. */
gpuprim_array *gpuprim_array_scan(gpuprim_op op, gpuprim_array *array, int32_t axis, gpuprim_type type, bool exclusive);

/* The same with NumPy's defaults. */
static inline gpuprim_array *gpuprim_cumsum(gpuprim_array *array, int32_t axis) {
  return gpuprim_array_scan(GPUPRIM_SUM, array, axis, GPUPRIM_NO_TYPE, false);
}
static inline gpuprim_array *gpuprim_cumprod(gpuprim_array *array, int32_t axis) {
  return gpuprim_array_scan(GPUPRIM_PROD, array, axis, GPUPRIM_NO_TYPE, false);
}

/* ---- Selections and counts ---- */

/* As NumPy's array[mask], where the bool mask has the shape of the array's first axes. The length stays on the device,
 * through functions, reductions, scans and counts, until a call needs the shape. */
gpuprim_array *gpuprim_array_select(gpuprim_array *array, gpuprim_array *mask);

/* How often each integer from 0 to bins - 1 occurs, as i64. Any other fails with GPUPRIM_BAD_INDEX when the work runs.
 * With `grows`, `bins` is NumPy's minlength, and the call waits for the greatest element. */
gpuprim_array *gpuprim_array_bincount(gpuprim_array *array, uint64_t bins, bool grows);

/* The i64 counts of NumPy's histogram(array, bins, (low, high)). */
gpuprim_array *gpuprim_array_histogram(gpuprim_array *array, uint64_t bins, double low, double high);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif
#endif
