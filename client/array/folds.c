/* Reductions and scans. */
#include "client/array/value.h"

static uint64_t line_length(const struct value *value, uint32_t axes) {
  uint64_t length = 1;
  for (uint32_t axis = 0; axis < value->rank; axis++)
    length *= axes >> axis & 1 ? value->shape[axis] : 1;
  return length;
}

/* Merges neighbouring axes that are both folded or both kept. It gives which of the groups are folded. */
static uint8_t group_axes(const struct value *value, uint32_t axes, struct window *groups) {
  unsigned folded = 0;
  *groups = (struct window){0};
  for (uint32_t axis = 0; axis < value->rank; axis++) {
    const unsigned is_folded = axes >> axis & 1;
    if (value->shape[axis] == 1)
      continue;
    if (!groups->rank || (folded >> (groups->rank - 1) & 1) != is_folded) {
      folded |= is_folded << groups->rank;
      groups->shape[groups->rank++] = 1;
    }
    groups->shape[groups->rank - 1] *= value->shape[axis];
  }
  return (uint8_t)folded;
}

/* A product's request takes one folded axis, between two kept ones. If there are more, the kept ones go first. */
static struct value in_three_axes(struct operation *operation, struct value value, uint8_t folded,
                                  struct window *groups) {
  uint64_t shape[3] = {1, 1, 1};
  const bool is_scattered = folded & (folded - 1);
  struct window whole, moved = {0};
  window_fill(&whole, groups->rank, groups->shape);
  for (unsigned part = 0; part < 2; part++)
    for (uint32_t group = 0; group < groups->rank; group++)
      if ((folded >> group & 1) == part) {
        shape[part ? 1 : is_scattered || folded >> group ? 0 : 2] *= groups->shape[group];
        moved.shape[moved.rank] = whole.shape[group];
        moved.strides[moved.rank++] = whole.strides[group];
      }
  window_fill(groups, 3, shape);
  return is_scattered ? value_view(operation, value.node, &moved) : value;
}

/* Lines have at least two elements. */
static struct node *fold(struct operation *operation, enum node_kind kind, struct value value, uint32_t axes,
                         gpuprim_op op, bool exclusive) {
  const bool is_product = op == GPUPRIM_PROD && is_float(value.type);
  const uint64_t count = value_count(&value) / (kind == NODE_SCAN ? 1 : line_length(&value, axes));
  struct window groups;
  const uint8_t folded = group_axes(&value, axes, &groups);
  if (is_product)
    value = in_three_axes(operation, value, folded, &groups);
  struct node *node = operation_node(operation, is_product ? NODE_PRODUCT : kind, value.type, count, &groups, &value);
  if (node) {
    node->code = (uint8_t)op;
    node->axes = folded;
    node->runs = kind == NODE_SCAN;
    node->exclusive = exclusive;
  }
  operation_link(node, 0, value.node);
  return node;
}

/* Gives the value the type that is computed in, and the operator that means the same there. */
static struct value prepare(struct operation *operation, struct value value, gpuprim_op *op) {
  if (is_float(value.type) && *op >= GPUPRIM_AND)
    operation_fail(operation, GPUPRIM_UNSUPPORTED, "there is no %s of %s", gpuprim_op_name(*op),
                   gpuprim_type_name(value.type));
  if (value.type == GPUPRIM_BOOL && *op <= GPUPRIM_PROD)
    *op = *op == GPUPRIM_SUM ? GPUPRIM_OR : GPUPRIM_AND;
  if (is_float(value.type) && *op == GPUPRIM_PROD && value.rank > 1)
    value = value_resolved(operation, value);
  return value_convert(operation, value, is_half(value.type) ? GPUPRIM_F32 : value.type);
}

static struct value identity(struct operation *operation, const struct value *like, gpuprim_type type, gpuprim_op op) {
  const bool is_signed = gpuprim_type_class(type) == GPUPRIM_SIGNED;
  const uint64_t greatest = UINT64_MAX >> (64 - 8 * gpuprim_type_size(type) + is_signed);
  gpuprim_scalar number = gpuprim_int(op == GPUPRIM_PROD);
  if (is_float(type) && (op == GPUPRIM_MIN || op == GPUPRIM_MAX))
    number = gpuprim_float(op == GPUPRIM_MIN ? __builtin_inf() : -__builtin_inf());
  else if (is_signed && (op == GPUPRIM_MAX || op == GPUPRIM_AND))
    number = gpuprim_int(op == GPUPRIM_AND ? -1 : (int64_t)~greatest);
  else if (op == GPUPRIM_MIN || op == GPUPRIM_AND)
    number = gpuprim_uint(greatest);
  return value_full(operation, like, type, number);
}

struct value value_reduce(struct operation *operation, struct value value, uint32_t axes, gpuprim_op op) {
  value = prepare(operation, value, &op);
  const uint64_t length = line_length(&value, axes);
  struct value lines = value;
  lines.length = axes & 1 ? NULL : value.length;
  for (uint32_t axis = 0; axis < value.rank; axis++)
    lines.shape[axis] = axes >> axis & 1 ? 1 : value.shape[axis];
  if (!length && (op == GPUPRIM_MIN || op == GPUPRIM_MAX))
    operation_fail(operation, GPUPRIM_INVALID, "there are no elements along the axes of the shape %s",
                   shape_words(value.rank, value.shape).text);
  if (!length)
    return identity(operation, &lines, value.type, op);
  if (value.length && axes & 1 && (op == GPUPRIM_MIN || op == GPUPRIM_MAX))
    order_note_unsent_risk(&operation->graph->order);
  return length == 1 ? value : value_with(operation, &lines, fold(operation, NODE_REDUCE, value, axes, op, false));
}

/* How many elements a line has, less `correction` but not below 0. */
static struct value divisor(struct operation *operation, const struct value *value, uint32_t axes, double correction,
                            gpuprim_type type) {
  const uint64_t length = line_length(value, axes);
  if (!value->length || !(axes & 1))
    return value_full(operation, &NO_VALUE, type,
                      gpuprim_float((double)length < correction ? 0 : (double)length - correction));
  struct value count = value_with(operation, &NO_VALUE, value->length);
  count = APPLY(operation, MULTIPLY, count, value_number(operation, gpuprim_uint(length / value->shape[0])));
  count = APPLY(operation, SUBTRACT, count, value_number(operation, gpuprim_float(correction)));
  return value_convert(operation, APPLY(operation, MAXIMUM, count, value_number(operation, gpuprim_float(0))), type);
}

static struct value mean(struct operation *operation, struct value value, uint32_t axes, double correction) {
  const struct value sum = value_reduce(operation, value, axes, GPUPRIM_SUM);
  return APPLY(operation, DIVIDE, sum,
               divisor(operation, &value, axes, correction, is_float(sum.type) ? sum.type : GPUPRIM_F64));
}

static struct value variance(struct operation *operation, struct value value, uint32_t axes, double correction) {
  const struct value centred = APPLY(operation, SUBTRACT, value, mean(operation, value, axes, 0));
  return mean(operation, APPLY(operation, SQUARE, centred), axes, correction);
}

/* Gives the stored node that the value is a view of, if `lines` can have its lines along the middle of three axes. */
static struct node *find_stored_lines(const struct value *value, uint32_t axes, struct window *lines) {
  if (!value->node || value->length || !value_count(value) || line_length(value, axes) < 2)
    return NULL;
  const bool is_view = value->node->kind == NODE_VIEW;
  struct node *stored = is_view ? value->node->sources[0] : value->node;
  struct window whole, parts[2] = {{0}, {0}};
  window_fill(&whole, value->rank, value->shape);
  whole = is_view ? *value->node->window : whole;
  if (stored->kind != NODE_DATA || !window_nests(&whole) || !window_reshape(&whole, value->rank, value->shape))
    return NULL;
  for (uint32_t axis = 0; axis < value->rank; axis++) {
    struct window *part = &parts[axes >> axis & 1];
    part->shape[part->rank] = whole.shape[axis];
    part->strides[part->rank++] = whole.strides[axis];
  }
  window_simplify(&parts[0]);
  window_simplify(&parts[1]);
  *lines = (struct window){3, whole.offset, {1, parts[1].shape[0], 1}, {0, parts[1].strides[0], 0}};
  if (parts[0].rank > 2 || parts[1].rank > 1)
    return NULL;
  for (size_t axis = 0; axis < parts[0].rank; axis++) {
    lines->shape[2 * axis] = parts[0].shape[axis];
    lines->strides[2 * axis] = parts[0].strides[axis];
  }
  return stored;
}

/* The least index at which the line has its extreme. A NaN is the extreme, and equals nothing. What is stored takes one
 * pass of a primitive. Anything else takes two rounds, which fuse with it. */
static struct value find_extreme(struct operation *operation, struct value value, uint32_t axes, gpuprim_op op) {
  struct window lines;
  struct node *stored = operation->failure ? NULL : find_stored_lines(&value, axes, &lines);
  if (stored) {
    struct node *node =
        operation_node(operation, NODE_EXTREME, GPUPRIM_I64, lines.shape[0] * lines.shape[2], &lines, NULL);
    if (node)
      node->code = (uint8_t)op;
    operation_link(node, 0, stored);
    for (uint32_t axis = 0; axis < value.rank; axis++)
      value.shape[axis] = axes >> axis & 1 ? 1 : value.shape[axis];
    return value_with(operation, &value, node);
  }
  struct value found = APPLY(operation, EQUAL, value, value_reduce(operation, value, axes, op));
  if (is_float(value.type))
    found = APPLY(operation, LOGICAL_OR, found, APPLY(operation, ISNAN, value));
  struct value line = value;
  for (uint32_t axis = 0; axis < value.rank; axis++)
    line.shape[axis] = axes >> axis & 1 ? value.shape[axis] : 1;
  line = value_indices(operation, &line, 0);
  const gpuprim_type type = value_count(&line) <= INT32_MAX ? GPUPRIM_I32 : GPUPRIM_I64;
  const struct value indices = APPLY(operation, WHERE, found, value_fit(operation, &line, &value, type),
                                     identity(operation, &NO_VALUE, type, GPUPRIM_MIN));
  return value_convert(operation, value_reduce(operation, indices, axes, GPUPRIM_MIN), GPUPRIM_I64);
}

static gpuprim_type type_of_fold(gpuprim_type type, gpuprim_op op) {
  if (op > GPUPRIM_PROD || is_float(type))
    return type;
  return gpuprim_type_class(type) == GPUPRIM_UNSIGNED ? GPUPRIM_U64 : GPUPRIM_I64;
}

static struct value reduce(struct operation *operation, gpuprim_reduction reduction, struct value value, uint32_t axes,
                           gpuprim_type type, double correction) {
  static const gpuprim_op ops[] = {GPUPRIM_SUM, GPUPRIM_PROD, GPUPRIM_MIN, GPUPRIM_MAX, GPUPRIM_AND, GPUPRIM_OR};
  if (reduction >= GPUPRIM_REDUCE_ARGMIN) {
    value = find_extreme(operation, value, axes, reduction == GPUPRIM_REDUCE_ARGMIN ? GPUPRIM_MIN : GPUPRIM_MAX);
    return value_convert(operation, value, type ? type : GPUPRIM_I64);
  }
  if (reduction == GPUPRIM_REDUCE_ALL || reduction == GPUPRIM_REDUCE_ANY)
    value = value_convert(operation, value, GPUPRIM_BOOL);
  if (!type && reduction < GPUPRIM_REDUCE_MEAN)
    type = type_of_fold(value.type, ops[reduction]);
  else if (!type)
    type = is_float(value.type) ? value.type : GPUPRIM_F64;
  if (reduction != GPUPRIM_REDUCE_ALL && reduction != GPUPRIM_REDUCE_ANY)
    value = value_convert(operation, value, type);
  if (reduction < GPUPRIM_REDUCE_MEAN)
    value = value_reduce(operation, value, axes, ops[reduction]);
  else
    value = reduction == GPUPRIM_REDUCE_MEAN ? mean(operation, value, axes, 0)
                                             : variance(operation, value, axes, correction);
  return value_convert(operation, reduction == GPUPRIM_REDUCE_STD ? APPLY(operation, SQRT, value) : value, type);
}

static struct value drop_axes(struct value value, uint32_t axes) {
  const uint32_t rank = value.rank;
  for (uint32_t axis = value.rank = 0; axis < rank; axis++)
    if (!(axes >> axis & 1))
      value.shape[value.rank++] = value.shape[axis];
  return value;
}

gpuprim_array *gpuprim_array_reduce(gpuprim_reduction reduction, gpuprim_array *array, gpuprim_axes given_axes,
                                    gpuprim_type type, double correction) {
#define NAME(enumerator, name) name,
  static const char *const names[] = {GPUPRIM_REDUCTIONS(NAME)};
#undef NAME
  const bool is_known = (size_t)reduction < sizeof names / sizeof *names;
  struct operation operation;
  uint32_t axes;
  if (operation_begin_on(&operation, is_known ? names[reduction] : "reduce", &array, 1) && !is_known)
    operation_fail(&operation, GPUPRIM_INVALID, "there is no reduction %u", reduction);
  struct value value = value_of(&operation, array);
  if (!check_axes(&operation, given_axes, value.rank, &axes) || (type && !check_type(&operation, type)))
    return value_return(&operation, NO_VALUE);
  value = reduce(&operation, reduction, value, axes, type, correction);
  return value_return(&operation, drop_axes(value, given_axes & GPUPRIM_KEEPDIMS ? 0 : axes));
}

/* No array ever holds the products, so they are not stored even where each operation is sent at once. */
gpuprim_array *gpuprim_array_contract(gpuprim_array *a, gpuprim_array *b, gpuprim_axes given_axes) {
  struct operation operation;
  uint32_t axes;
  operation_begin_on(&operation, "contract", (gpuprim_array *[]){a, b}, 2);
  struct value left = value_of(&operation, a), right = value_of(&operation, b);
  const gpuprim_type type = gpuprim_promote(left.type, right.type), wide = is_half(type) ? GPUPRIM_F32 : type;
  left = value_convert(&operation, left, wide);
  right = value_convert(&operation, right, wide);
  const struct value products = APPLY(&operation, MULTIPLY, left, right);
  if (!check_axes(&operation, given_axes, products.rank, &axes))
    return value_return(&operation, NO_VALUE);
  const struct value sums = value_convert(&operation, value_reduce(&operation, products, axes, GPUPRIM_SUM), type);
  return value_return(&operation, drop_axes(sums, given_axes & GPUPRIM_KEEPDIMS ? 0 : axes));
}

gpuprim_array *gpuprim_array_scan(gpuprim_op op, gpuprim_array *array, int32_t given_axis, gpuprim_type type,
                                  bool exclusive) {
  struct operation operation;
  uint32_t axis;
  const char *name = op == GPUPRIM_SUM ? "cumsum" : op == GPUPRIM_PROD ? "cumprod" : "scan";
  if (operation_begin_on(&operation, name, &array, 1) && !gpuprim_op_name(op))
    operation_fail(&operation, GPUPRIM_INVALID, "there is no operator %u", op);
  struct value value = value_of(&operation, array);
  if (!check_axis(&operation, given_axis, value.rank, &axis) || (type && !check_type(&operation, type)))
    return value_return(&operation, NO_VALUE);
  type = type ? type : type_of_fold(value.type, op);
  value = prepare(&operation, value_convert(&operation, value, type), &op);
  if (value.shape[axis] > 1)
    value = value_with(&operation, &value, fold(&operation, NODE_SCAN, value, 1U << axis, op, exclusive));
  else if (exclusive)
    value = identity(&operation, &value, value.type, op);
  return value_return(&operation, value_convert(&operation, value, type));
}
