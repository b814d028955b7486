#include "kernels/cuda/small/as_expression.h"

#include "kernels/cuda/expression/map.h"

enum { INCLUSIVE, EXCLUSIVE, REDUCING, WAYS };

/* Returns NULL if expressions have no such fold. One that a plan has found must still be there at the launch. */
static const struct expression *expression_of(const struct operation *operation) {
  static struct expression *all[WAYS][GPUPRIM_XOR + 1][GPUPRIM_F64 + 1][GPUPRIM_F64 + 1];
  const struct scan *scan = &operation->scan;
  const uint8_t in = (uint8_t)operation->in.type, out = (uint8_t)operation->out.type;
  const unsigned way = scan->reduces ? REDUCING : scan->exclusive ? EXCLUSIVE : INCLUSIVE;
  struct expression **known = &all[way][scan->op][in][out];
  if (*known)
    return *known;
  const gpuprim_step steps[] = {
      {GPUPRIM_STEP_INPUT, in, {0}},
      {GPUPRIM_STEP_CONVERT, out, {0}},
      {scan->reduces ? GPUPRIM_STEP_REDUCE : GPUPRIM_STEP_SCAN, out, {1, (uint8_t)scan->op, way == EXCLUSIVE}},
      {scan->reduces ? GPUPRIM_STEP_LINE_STORE : GPUPRIM_STEP_STORE, out, {2, 0}}};
  struct error ignored;
  return expression_make(steps, sizeof steps / sizeof *steps, known, &ignored) ? NULL : *known;
}

const struct evaluation *scan_as_evaluation(const struct operation *operation) {
  static const uint64_t no_scalars[1];
  static struct evaluated operands[2];
  static struct evaluation evaluation = {
      .rank = 1, .lines = 1, .cut_unit = 1, .scalars = no_scalars, .operands = operands};
  const struct scan *scan = &operation->scan;
  struct scan plain = *scan;
  plain.reduces = false;
  plain.length_from.type = GPUPRIM_NO_TYPE;
  if (!scan_is_plain(&plain) || scan->has_init || scan->accumulator != operation->out.type || operation->in.layout ||
      operation->out.layout || scan->length > (uint64_t)MOST_SPANS * SPAN_ELEMENTS ||
      !(evaluation.expression = expression_of(operation)))
    return NULL;
  evaluation.shape[0] = evaluation.line_length = evaluation.full_length = scan->length;
  evaluation.length = scan->length_from;
  operands[0] = (struct evaluated){operation->in, .strides = {1}};
  operands[1] = (struct evaluated){operation->out, .strides = {!scan->reduces}};
  return &evaluation;
}
