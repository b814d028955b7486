/* Operands: arrays with a shape and strides, and the calls that take them. Include <gpuprim/gpuprim.h>.
 *
 * The helpers move no data. They describe the same buffer in another way, as NumPy's views do, and can be nested. What
 * is wrong in a helper's arguments is reported by the call that gets the operand.
 *
 * An output's elements must not overlap each other, nor those of an input, unless the two are the same operand.
 * Operands that only interleave, such as two columns of one matrix, are fine. */
#ifndef GPUPRIM_OPERAND_H
#define GPUPRIM_OPERAND_H

#include <gpuprim/scan.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

enum { GPUPRIM_MAX_RANK = 8 };

/* Its element [i][j]... is the buffer's element offset + i * strides[0] + j * strides[1]... */
typedef struct gpuprim_operand {
  gpuprim_buffer *buffer;
  gpuprim_type type;
  uint32_t rank; /* 0 is one element */
  uint64_t offset;
  uint64_t shape[GPUPRIM_MAX_RANK];  /* the outermost first */
  int64_t strides[GPUPRIM_MAX_RANK]; /* in elements; they may be negative, and an input's may be zero */
  /* All zeros, or one integer that is read when the request runs: only so much of the outermost axis counts, in the
   * input and the output. */
  gpuprim_view length;
  const char *mistake; /* NULL, or why a helper could not make it */
} gpuprim_operand;

/* A view's elements in row-major order, with `rank` extents whose product is its count. With NULL, as one axis. */
static inline gpuprim_operand gpuprim_operand_of(gpuprim_view view, uint32_t rank, const uint64_t *shape) {
  gpuprim_operand operand = {view.buffer, view.type, 1, view.offset, {view.count}, {1}, {NULL, GPUPRIM_NO_TYPE, 0, 0},
                             NULL};
  uint64_t count = 1;
  bool overflows = false;
  if (rank > GPUPRIM_MAX_RANK || (!shape && rank > 1))
    operand.mistake = shape ? "gpuprim_operand_of got more than 8 dimensions" : "gpuprim_operand_of got no shape";
  if (operand.mistake || !shape)
    return operand;
  for (operand.rank = rank; rank--;) {
    operand.shape[rank] = shape[rank];
    operand.strides[rank] = (int64_t)count;
    overflows |= __builtin_mul_overflow(count, shape[rank], &count);
  }
  if (overflows || count != view.count)
    operand.mistake = "gpuprim_operand_of got a shape whose product is not the view's count";
  return operand;
}

/* Swaps two axes. */
static inline gpuprim_operand gpuprim_operand_transpose(gpuprim_operand operand, uint32_t axis, uint32_t other_axis) {
  gpuprim_operand result = operand;
  if (operand.rank > GPUPRIM_MAX_RANK || axis >= operand.rank || other_axis >= operand.rank) {
    result.mistake = operand.mistake ? operand.mistake : "gpuprim_operand_transpose got an axis that the operand lacks";
    return result;
  }
  result.shape[axis] = operand.shape[other_axis];
  result.shape[other_axis] = operand.shape[axis];
  result.strides[axis] = operand.strides[other_axis];
  result.strides[other_axis] = operand.strides[axis];
  return result;
}

/* Keeps `count` indices along an axis: first, first + step, and so on. A negative step goes backwards. All of them must
 * be within the axis. */
static inline gpuprim_operand gpuprim_operand_slice(gpuprim_operand operand, uint32_t axis, uint64_t first,
                                                    uint64_t count, int64_t step) {
  const uint64_t distance = step < 0 ? 0 - (uint64_t)step : (uint64_t)step;
  if (operand.mistake)
    return operand;
  if (operand.rank > GPUPRIM_MAX_RANK || axis >= operand.rank)
    operand.mistake = "gpuprim_operand_slice got an axis that the operand lacks";
  else if (!step)
    operand.mistake = "gpuprim_operand_slice got a step of 0";
  else if (count && (first >= operand.shape[axis] ||
                     count - 1 > (step < 0 ? first : operand.shape[axis] - 1 - first) / distance))
    operand.mistake = "gpuprim_operand_slice got indices that leave the axis";
  if (operand.mistake)
    return operand;
  operand.offset += count ? first * (uint64_t)operand.strides[axis] : 0;
  operand.shape[axis] = count;
  operand.strides[axis] = (int64_t)((uint64_t)operand.strides[axis] * (uint64_t)step);
  return operand;
}

/* Keeps one index along an axis, and drops that axis: a row or a column of a matrix. */
static inline gpuprim_operand gpuprim_operand_index(gpuprim_operand operand, uint32_t axis, uint64_t index) {
  if (!operand.mistake && (operand.rank > GPUPRIM_MAX_RANK || axis >= operand.rank || index >= operand.shape[axis]))
    operand.mistake = "gpuprim_operand_index got an axis or an index that the operand lacks";
  if (operand.mistake)
    return operand;
  operand.offset += index * (uint64_t)operand.strides[axis];
  for (operand.rank--; axis < operand.rank; axis++) {
    operand.shape[axis] = operand.shape[axis + 1];
    operand.strides[axis] = operand.strides[axis + 1];
  }
  return operand;
}

/* Repeats an input to the given shape, by NumPy's rule: the last axes are lined up, and those that are missing or have
 * an extent of 1 repeat. */
static inline gpuprim_operand gpuprim_operand_broadcast(gpuprim_operand operand, uint32_t rank, const uint64_t *shape) {
  gpuprim_operand result = operand;
  bool fits = operand.rank <= rank && rank <= GPUPRIM_MAX_RANK && (shape || !rank);
  for (uint32_t axis = 0; fits && axis < rank; axis++) {
    const uint32_t added = rank - operand.rank;
    const bool repeats = axis < added || operand.shape[axis - added] == 1;
    fits = repeats || operand.shape[axis - added] == shape[axis];
    result.shape[axis] = shape[axis];
    result.strides[axis] = repeats ? 0 : operand.strides[axis - added];
  }
  result.rank = rank;
  if (!fits && !operand.mistake)
    operand.mistake = "gpuprim_operand_broadcast got a shape that the operand cannot repeat to";
  return fits ? result : operand;
}

GPUPRIM_CHECKED gpuprim_status gpuprim_copy_strided_sized(gpuprim *gpu, const gpuprim_operand *from,
                                                          const gpuprim_operand *to, const gpuprim_env *env,
                                                          size_t env_size);
GPUPRIM_CHECKED gpuprim_status gpuprim_fill_strided_sized(gpuprim *gpu, gpuprim_scalar value, const gpuprim_operand *to,
                                                          const gpuprim_env *env, size_t env_size);
GPUPRIM_CHECKED gpuprim_status gpuprim_convert_strided_sized(gpuprim *gpu, const gpuprim_operand *in,
                                                             const gpuprim_operand *out, const gpuprim_env *env,
                                                             size_t env_size);
GPUPRIM_CHECKED gpuprim_status gpuprim_scan_strided_sized(gpuprim *gpu, const gpuprim_operand *in,
                                                          const gpuprim_operand *out,
                                                          const gpuprim_scan_options *options, size_t options_size,
                                                          const gpuprim_env *env, size_t env_size);
GPUPRIM_CHECKED gpuprim_status gpuprim_reduce_strided_sized(gpuprim *gpu, const gpuprim_operand *in,
                                                            const gpuprim_operand *out,
                                                            const gpuprim_scan_options *options, size_t options_size,
                                                            const gpuprim_env *env, size_t env_size);
GPUPRIM_CHECKED gpuprim_status gpuprim_argmin_strided_sized(gpuprim *gpu, const gpuprim_operand *in,
                                                            const gpuprim_operand *out, const gpuprim_env *env,
                                                            size_t env_size);
GPUPRIM_CHECKED gpuprim_status gpuprim_argmax_strided_sized(gpuprim *gpu, const gpuprim_operand *in,
                                                            const gpuprim_operand *out, const gpuprim_env *env,
                                                            size_t env_size);
GPUPRIM_CHECKED gpuprim_status gpuprim_gather_strided_sized(gpuprim *gpu, const gpuprim_operand *in,
                                                            const gpuprim_operand *indices, const gpuprim_operand *out,
                                                            const gpuprim_env *env, size_t env_size);
GPUPRIM_CHECKED gpuprim_status gpuprim_scatter_strided_sized(gpuprim *gpu, const gpuprim_operand *in,
                                                             const gpuprim_operand *indices, const gpuprim_operand *out,
                                                             const gpuprim_env *env, size_t env_size);

/* The operands have one type and one shape. */
GPUPRIM_CHECKED static inline gpuprim_status gpuprim_copy_strided(gpuprim *gpu, gpuprim_operand from,
                                                                  gpuprim_operand to, const gpuprim_env *env) {
  return gpuprim_copy_strided_sized(gpu, &from, &to, env, sizeof *env);
}

/* Gives the value to every element. What lies between them stays as it is. */
GPUPRIM_CHECKED static inline gpuprim_status gpuprim_fill_strided(gpuprim *gpu, gpuprim_scalar value,
                                                                  gpuprim_operand to, const gpuprim_env *env) {
  return gpuprim_fill_strided_sized(gpu, value, &to, env, sizeof *env);
}

/* As gpuprim_convert. The operands have one shape. */
GPUPRIM_CHECKED static inline gpuprim_status gpuprim_convert_strided(gpuprim *gpu, gpuprim_operand in,
                                                                     gpuprim_operand out, const gpuprim_env *env) {
  return gpuprim_convert_strided_sized(gpu, &in, &out, env, sizeof *env);
}

/* As gpuprim_scan, with the same bits, along the options' `axis` of the input. The operands have one shape. If the
 * options have a shape too, the elements take that one, in row-major order. A length goes only with one axis. An
 * operand that is not contiguous takes its size in scratch memory, from the environment's pool. */
GPUPRIM_CHECKED static inline gpuprim_status gpuprim_scan_strided(gpuprim *gpu, gpuprim_operand in, gpuprim_operand out,
                                                                  const gpuprim_scan_options *options,
                                                                  const gpuprim_env *env) {
  return gpuprim_scan_strided_sized(gpu, &in, &out, options, sizeof *options, env, sizeof *env);
}

/* As gpuprim_reduce, by the rules of gpuprim_scan_strided. `out` may leave out axes of extent 1, such as the reduced
 * one. */
GPUPRIM_CHECKED static inline gpuprim_status gpuprim_reduce_strided(gpuprim *gpu, gpuprim_operand in,
                                                                    gpuprim_operand out,
                                                                    const gpuprim_scan_options *options,
                                                                    const gpuprim_env *env) {
  return gpuprim_reduce_strided_sized(gpu, &in, &out, options, sizeof *options, env, sizeof *env);
}

/* As gpuprim_argmin, along the middle of three axes: `in` has the shape [a][n][b], and `out` has [a][1][b]. The input
 * must not repeat its elements. */
GPUPRIM_CHECKED static inline gpuprim_status gpuprim_argmin_strided(gpuprim *gpu, gpuprim_operand in,
                                                                    gpuprim_operand out, const gpuprim_env *env) {
  return gpuprim_argmin_strided_sized(gpu, &in, &out, env, sizeof *env);
}

/* As gpuprim_argmax, by the rules of gpuprim_argmin_strided. */
GPUPRIM_CHECKED static inline gpuprim_status gpuprim_argmax_strided(gpuprim *gpu, gpuprim_operand in,
                                                                    gpuprim_operand out, const gpuprim_env *env) {
  return gpuprim_argmax_strided_sized(gpu, &in, &out, env, sizeof *env);
}

/* out[i][j][k] = in[i][indices[i][j][k]][k], as gpuprim_gather. All have three axes; only the middle extent of `in`
 * may differ. Broadcast indices take whole rows or columns. Only `indices` may have a length, for its middle axis. */
GPUPRIM_CHECKED static inline gpuprim_status gpuprim_gather_strided(gpuprim *gpu, gpuprim_operand in,
                                                                    gpuprim_operand indices, gpuprim_operand out,
                                                                    const gpuprim_env *env) {
  return gpuprim_gather_strided_sized(gpu, &in, &indices, &out, env, sizeof *env);
}

/* out[i][indices[i][j][k]][k] = in[i][j][k], by the rules of gpuprim_scatter. All have three axes, and only the middle
 * extent of `out` may differ. */
GPUPRIM_CHECKED static inline gpuprim_status gpuprim_scatter_strided(gpuprim *gpu, gpuprim_operand in,
                                                                     gpuprim_operand indices, gpuprim_operand out,
                                                                     const gpuprim_env *env) {
  return gpuprim_scatter_strided_sized(gpu, &in, &indices, &out, env, sizeof *env);
}

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif
#endif
