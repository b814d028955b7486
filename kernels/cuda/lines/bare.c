/* Finds the expressions and the scans that are bare: they only fold the lines of one array. */
#include "kernels/cuda/lines/lines.h"
#include "kernels/expression/evaluation.h"
#include "kernels/scan.h"

static bool is_floating(gpuprim_type type) { return gpuprim_type_class(type) == GPUPRIM_FLOATING; }
static bool is_integer(gpuprim_type type) { return !is_floating(type) && type != GPUPRIM_BOOL; }

/* Whether the kernels give what `working`, the type that it computes in, gives. */
static bool suits(struct line_fold *fold, gpuprim_type working) {
  const struct lines *lines = &fold->lines;
  const gpuprim_type in = lines->in_type, out = lines->out_type;
  const size_t in_size = gpuprim_type_size(in), out_size = gpuprim_type_size(out);
  const uint64_t elements = lines->outer.extent * lines->along.extent * lines->inner.extent;
  if (working == GPUPRIM_BOOL && (fold->op == GPUPRIM_AND || fold->op == GPUPRIM_OR))
    fold->op = fold->op == GPUPRIM_AND ? GPUPRIM_MIN : GPUPRIM_MAX;
  if (!elements || elements > MOST_LINED_ELEMENTS || lines->outer.extent * lines->inner.extent > MOST_LINES)
    return false;
  if (fold->op != GPUPRIM_SUM && (fold->result != LINE_TOTAL || (fold->op != GPUPRIM_MIN && fold->op != GPUPRIM_MAX)))
    return false;
  if (fold->is_of_truth)
    return fold->result == LINE_TOTAL && out == working &&
           (fold->op == GPUPRIM_SUM ? is_integer(out) : out == GPUPRIM_BOOL);
  if (is_floating(in))
    return working == value_type(in) && (out == in || (out == working && fold->result != LINE_RUNNING));
  if (out != working || fold->op != GPUPRIM_SUM)
    return out == working && out == in;
  if (fold->result == LINE_QUOTIENT) /* each partial sum is exact in an f64 */
    return out == GPUPRIM_F64 && in_size < 8 && lines->along.extent <= UINT64_C(1) << (53 - 8 * in_size);
  return is_integer(out) && (fold->result == LINE_TOTAL || out_size == 8 || (out_size == 4 && in_size == 4));
}

static const struct instruction *source_of(const struct expression *expression, const struct instruction *at,
                                           unsigned which) {
  return &expression->instructions[at->sources[which]];
}

/* Goes back past what only settles a NaN or converts to `type`. */
static const struct instruction *before_conversions(const struct expression *expression, const struct instruction *at,
                                                    gpuprim_type type) {
  while (at->code == FN_SETTLE || (at->code == GPUPRIM_STEP_CONVERT && at->type == type))
    at = source_of(expression, at, 0);
  return at;
}

static struct line_axis axis_of(const struct evaluation *evaluation, bool exists, uint32_t axis) {
  const struct evaluated *operands = evaluation->operands;
  return exists ? (struct line_axis){evaluation->shape[axis], operands[0].strides[axis], operands[1].strides[axis]}
                : (struct line_axis){1, 0, 0};
}

static bool fold_of_evaluation(const struct evaluation *evaluation, struct line_fold *fold) {
  const struct expression *expression = evaluation->expression;
  const uint32_t kept = evaluation->kept;
  if (expression->input_count != 1 || expression->output_count != 1 || expression->rounds != 1 ||
      evaluation->length.type || kept > 2 || evaluation->rank != kept + 1)
    return false;
  const struct operand *in = &evaluation->operands[0].operand, *out = &evaluation->operands[1].operand;
  *fold = (struct line_fold){.lines = {in->address, out->address, in->type, out->type, axis_of(evaluation, kept > 1, 0),
                                       axis_of(evaluation, true, kept), axis_of(evaluation, kept, kept - 1)}};
  const struct instruction *store = &expression->instructions[expression->count - 1];
  const bool runs = store->code == GPUPRIM_STEP_STORE;
  if (in->on_host || (runs ? out->on_host : store->code != GPUPRIM_STEP_LINE_STORE))
    return false;
  const struct instruction *at = before_conversions(expression, source_of(expression, store, 0), out->type);
  fold->result = runs ? LINE_RUNNING : LINE_TOTAL;
  if (!runs && at->code == FN_DIVIDE && source_of(expression, at, 1)->code == GPUPRIM_STEP_SCALAR &&
      source_of(expression, at, 1)->type == at->type) {
    fold->result = LINE_QUOTIENT;
    fold->divisor = evaluation->scalars[source_of(expression, at, 1)->place];
    at = source_of(expression, at, 0);
  }
  if (at->code != (runs ? GPUPRIM_STEP_SCAN : GPUPRIM_STEP_REDUCE) || at->exclusive)
    return false;
  fold->op = at->op;
  const struct instruction *element = before_conversions(expression, source_of(expression, at, 0), at->type);
  fold->is_of_truth =
      at->type == GPUPRIM_BOOL || (element->code == GPUPRIM_STEP_CONVERT && element->type == GPUPRIM_BOOL);
  element = fold->is_of_truth ? before_conversions(expression, element, GPUPRIM_BOOL) : element;
  return element->code == GPUPRIM_STEP_INPUT && suits(fold, at->type);
}

static bool fold_of_scan(const struct operation *operation, struct line_fold *fold) {
  const struct scan *scan = &operation->scan;
  const struct operand *in = &operation->in, *out = &operation->out;
  if (!scan->reduces && scan->inner <= 1) /* most small requests */
    return false;
  struct scan flat = *scan;
  flat.outer = flat.inner = 1;
  flat.reduces = false;
  const int64_t inner = (int64_t)scan->inner, line = (int64_t)scan->length * inner;
  *fold = (struct line_fold){.lines = {in->address,
                                       out->address,
                                       in->type,
                                       out->type,
                                       {scan->outer, line, scan->reduces ? inner : line},
                                       {scan->length, inner, inner},
                                       {scan->inner, 1, 1}},
                             .op = scan->op,
                             .result = scan->reduces ? LINE_TOTAL : LINE_RUNNING};
  return !in->layout && !out->layout && scan_is_plain(&flat) && !scan->exclusive && !scan->has_init && !in->on_host &&
         (scan->reduces || !out->on_host) && suits(fold, scan->accumulator);
}

bool line_fold_of(const struct operation *operation, struct line_fold *fold) {
  return operation->kind == OPERATION_SCAN ? fold_of_scan(operation, fold)
                                           : fold_of_evaluation(operation->evaluation, fold);
}
