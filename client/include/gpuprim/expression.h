/* Expressions: many element-wise steps, and at most one kind of heavy step, in one pass over memory. Include
 * <gpuprim/gpuprim.h>. Lazy arrays write them for you. */
#ifndef GPUPRIM_EXPRESSION_H
#define GPUPRIM_EXPRESSION_H

#include <gpuprim/operand.h>
#include <gpuprim/steps.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* The steps run for each element of `shape`. A line is the elements that differ only along `axes`, in row-major order.
 * Inputs are broadcast to the shape by NumPy's rule, and outputs are not. An operand with one element for each line has
 * an extent of 1 along `axes`. */
typedef struct gpuprim_expression {
  const gpuprim_step *steps;
  const gpuprim_operand *inputs, *outputs;
  const gpuprim_scalar *scalars;
  const uint64_t *shape;
  uint32_t step_count, input_count, output_count, scalar_count, rank;
  uint32_t axes; /* bit i stands for axis i; 0 without a reduction or a scan */
  /* All zeros, or one integer that is read when the request runs: only so much of the outermost axis counts. */
  gpuprim_view length;
} gpuprim_expression;

GPUPRIM_CHECKED gpuprim_status gpuprim_evaluate_sized(gpuprim *gpu, const gpuprim_expression *expression,
                                                      size_t expression_size, const gpuprim_env *env, size_t env_size);

/* Queues the expression. It never waits for a compiler, and gives the same bits on every device. */
GPUPRIM_CHECKED static inline gpuprim_status gpuprim_evaluate(gpuprim *gpu, const gpuprim_expression *expression,
                                                              const gpuprim_env *env) {
  return gpuprim_evaluate_sized(gpu, expression, sizeof *expression, env, sizeof *env);
}

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif
#endif
