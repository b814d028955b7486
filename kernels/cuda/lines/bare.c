/* Finds the expressions and the scans that are bare: they only fold the lines of one array. */
#include "kernels/cuda/lines/lines.h"
#include "kernels/expression/evaluation.h"
#include "kernels/expression/sources.h"
#include "kernels/scan.h"

static bool is_floating(gpuprim_type type) { return gpuprim_type_class(type) == GPUPRIM_FLOATING; }
static bool is_integer(gpuprim_type type) { return !is_floating(type) && type != GPUPRIM_BOOL; }

/* Whether the kernels give what `working`, the type that it computes in, gives. */
static bool suits(struct line_fold *fold, gpuprim_type working) {
  struct lines *lines = &fold->lines;
  if (is_integer(working) && is_integer(lines->in_type) &&
      gpuprim_type_size(working) == gpuprim_type_size(lines->in_type))
    lines->in_type = working; /* the conversion keeps the bits */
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
  if (fold->result == LINE_VARIANCE)
    return in == working && out == working && (in == GPUPRIM_F32 || in == GPUPRIM_F64);
  if (is_floating(in))
    return working == value_type(in) && (out == in || (out == working && fold->result != LINE_RUNNING));
  if (out != working || fold->op != GPUPRIM_SUM)
    return out == working && out == in;
  if (fold->result == LINE_QUOTIENT) /* each partial sum is exact in an f64 */
    return out == GPUPRIM_F64 && in_size < 8 && lines->along.extent <= UINT64_C(1) << (53 - 8 * in_size);
  return is_integer(out) && (fold->result == LINE_TOTAL || out_size == 8 || (out_size == 4 && in_size == 4));
}

/* Goes back past a division by a scalar, if there is one. */
static bool takes_quotient(const struct evaluation *evaluation, const struct instruction **at, uint64_t *divisor) {
  const struct instruction *by = (*at)->code == FN_DIVIDE ? source_of(evaluation->expression, *at, 1) : NULL;
  if (!by || by->code != GPUPRIM_STEP_SCALAR || by->type != (*at)->type)
    return false;
  *divisor = evaluation->scalars[by->place];
  *at = source_of(evaluation->expression, *at, 0);
  return true;
}

/* Returns x if `square` is that of x less a centre, which is an input or the mean of x; or else NULL. */
static const struct instruction *deviating(const struct evaluation *evaluation, const struct instruction *square,
                                           struct line_fold *fold) {
  const struct expression *expression = evaluation->expression;
  const struct instruction *difference = source_of(expression, square, 0);
  if (difference->code != FN_SUBTRACT)
    return NULL;
  const struct instruction *x = source_of(expression, difference, 0), *centre = source_of(expression, difference, 1);
  if (takes_quotient(evaluation, &centre, &fold->centre_divisor))
    return centre->code == GPUPRIM_STEP_REDUCE && centre->op == GPUPRIM_SUM && source_of(expression, centre, 0) == x
               ? x
               : NULL;
  if (centre->code != GPUPRIM_STEP_LINE_INPUT || centre->type != x->type)
    return NULL;
  const struct evaluated *given = &evaluation->operands[centre->place];
  const struct evaluated *out = &evaluation->operands[expression->input_count];
  for (uint32_t axis = 0; axis < evaluation->kept; axis++)
    if (given->strides[axis] != out->strides[axis])
      return NULL;
  fold->has_centres = true;
  fold->centres = given->operand.address;
  return given->operand.on_host ? NULL : x;
}

/* Sets what the steps tell of the fold. Returns the input that is folded, or NULL. */
static const struct instruction *read_steps(const struct evaluation *evaluation, struct line_fold *fold,
                                            gpuprim_type *working) {
  const struct expression *expression = evaluation->expression;
  const struct instruction *store = &expression->instructions[expression->count - 1];
  const bool runs = store->code == GPUPRIM_STEP_STORE;
  if (!runs && store->code != GPUPRIM_STEP_LINE_STORE)
    return NULL;
  const struct instruction *at = before_conversions(expression, source_of(expression, store, 0), store->type);
  fold->takes_root = at->code == FN_SQRT;
  at = fold->takes_root ? source_of(expression, at, 0) : at;
  fold->result = runs ? LINE_RUNNING : takes_quotient(evaluation, &at, &fold->divisor) ? LINE_QUOTIENT : LINE_TOTAL;
  if (at->code != (runs ? GPUPRIM_STEP_SCAN : GPUPRIM_STEP_REDUCE) || at->exclusive)
    return NULL;
  fold->op = at->op;
  *working = at->type;
  const struct instruction *element = source_of(expression, at, 0);
  if (fold->result == LINE_QUOTIENT && element->code == FN_SQUARE) {
    fold->result = LINE_VARIANCE;
    return deviating(evaluation, element, fold);
  }
  element = before_conversions(expression, element, at->type);
  fold->is_of_truth =
      at->type == GPUPRIM_BOOL || (element->code == GPUPRIM_STEP_CONVERT && element->type == GPUPRIM_BOOL);
  return fold->takes_root ? NULL : fold->is_of_truth ? before_conversions(expression, element, GPUPRIM_BOOL) : element;
}

/* Sets the one or two axes along a line. Where their order cannot show, they take that of memory, and more merge. */
static bool set_line(const struct evaluation *evaluation, const int64_t *strides, struct line_fold *fold) {
  const bool keeps_order = fold->op == GPUPRIM_SUM && is_floating(fold->lines.in_type) && !fold->is_of_truth;
  struct line_axis axes[LAYOUT_RANK] = {0}; /* from the innermost */
  uint32_t count = 0, last = 0;
  for (uint32_t axis = evaluation->rank; axis-- > evaluation->kept;) {
    uint32_t place = count++;
    for (; !keeps_order && place && stride_size(axes[place - 1].in) > stride_size(strides[axis]); place--)
      axes[place] = axes[place - 1];
    axes[place] = (struct line_axis){evaluation->shape[axis], strides[axis], 0};
  }
  for (uint32_t next = 1; next < count; next++)
    if ((uint64_t)axes[next].in == (uint64_t)axes[last].in * axes[last].extent)
      axes[last].extent *= axes[next].extent;
    else
      axes[++last] = axes[next];
  fold->lines.along.extent = evaluation->line_length;
  fold->lines.along.in = axes[0].in;
  fold->lines.wrap = (struct line_axis){last ? axes[0].extent : 0, axes[1].in, 0};
  return count == 1 || (fold->result != LINE_RUNNING && (!last || (last == 1 && evaluation->line_length <= INT32_MAX)));
}

static bool fold_of_evaluation(const struct evaluation *evaluation, struct line_fold *fold) {
  const struct expression *expression = evaluation->expression;
  const uint32_t kept = evaluation->kept;
  if (expression->input_count > 2 || expression->output_count != 1 || evaluation->length.type || kept > 2 ||
      evaluation->rank == kept)
    return false;
  *fold = (struct line_fold){0};
  gpuprim_type working;
  const struct instruction *element = read_steps(evaluation, fold, &working);
  if (!element || element->code != GPUPRIM_STEP_INPUT)
    return false;
  const struct evaluated *in = &evaluation->operands[element->place];
  const struct evaluated *out = &evaluation->operands[expression->input_count];
  if (in->operand.on_host || (out->operand.on_host && (fold->result == LINE_RUNNING || fold->result == LINE_VARIANCE)))
    return false;
  struct lines *lines = &fold->lines;
  *lines = (struct lines){in->operand.address, out->operand.address, in->operand.type,
                          out->operand.type,   .outer = {1, 0, 0},   .along = {.out = out->strides[kept]},
                          .inner = {1, 0, 0}};
  for (uint32_t axis = 0; axis < kept; axis++)
    *(axis + 1 < kept ? &lines->outer : &lines->inner) =
        (struct line_axis){evaluation->shape[axis], in->strides[axis], out->strides[axis]};
  return set_line(evaluation, in->strides, fold) && suits(fold, working);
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
                                       {scan->inner, 1, 1},
                                       {0}},
                             .op = scan->op,
                             .result = scan->reduces ? LINE_TOTAL : LINE_RUNNING};
  return !in->layout && !out->layout && scan_is_plain(&flat) && !scan->exclusive && !scan->has_init && !in->on_host &&
         (scan->reduces || !out->on_host) && suits(fold, scan->accumulator);
}

bool line_fold_of(const struct operation *operation, struct line_fold *fold) {
  return operation->kind == OPERATION_SCAN ? fold_of_scan(operation, fold)
                                           : fold_of_evaluation(operation->evaluation, fold);
}
