/* Selections, lengths that the device computes, and bins. */
#include "client/array/value.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* The length for `room` that was made from `source` before, or NULL. */
static struct node *find_length(struct operation *operation, struct node *source, uint64_t room) {
  struct node *twin = source->twin;
  return twin && twin->limit == room && twin->serial > source->serial ? operation_hold(operation, node_retain(twin))
                                                                      : NULL;
}

static struct node *make_length(struct node *length, struct node *source, uint64_t room) {
  if (length) {
    node_part_twins(source);
    length->limit = room;
    length->twin = source;
    source->twin = length;
  }
  return length;
}

/* An axis of extent 1 could not be told from one that repeats, so its length is read at once. */
static struct value with_length(struct operation *operation, struct value value, struct node *length) {
  if (operation->failure || !value.shape[0])
    return value;
  value.length = length;
  return value.shape[0] == 1 ? value_resolved(operation, value) : value;
}

static bool check_mask(struct operation *operation, const struct value *value, const struct value *mask) {
  if (mask->type != GPUPRIM_BOOL)
    return operation_fail(operation, GPUPRIM_UNSUPPORTED, "the mask is %s, but must be bool",
                          gpuprim_type_name(mask->type));
  if (mask->rank > value->rank || memcmp(mask->shape, value->shape, mask->rank * sizeof *mask->shape) != 0)
    return operation_fail(operation, GPUPRIM_BAD_INDEX, "the mask has the shape %s, and the array %s",
                          shape_words(mask->rank, mask->shape).text, shape_words(value->rank, value->shape).text);
  if (value->rank - mask->rank == GPUPRIM_MAX_RANK)
    return operation_fail(operation, GPUPRIM_LIMIT, "the limit is %d axes", GPUPRIM_MAX_RANK);
  return !operation->failure;
}

static struct value select_by(struct operation *operation, struct value value, struct value mask) {
  if (value.length != mask.length) {
    value = value_resolved(operation, value);
    mask = value_resolved(operation, mask);
  }
  if (!check_mask(operation, &value, &mask))
    return NO_VALUE;
  const uint64_t room = value_count(&mask);
  struct value result = {.rank = 1, .shape = {room}}, spread = mask;
  for (; spread.rank < value.rank; spread.shape[spread.rank++] = 1)
    result.shape[result.rank++] = value.shape[spread.rank];
  spread = value_fit(operation, &spread, &value, GPUPRIM_BOOL);
  struct node *node = operation_node(operation, NODE_SELECT, value.type, value_count(&value), NULL, &value);
  operation_link(node, 0, value.node);
  operation_link(node, 1, spread.node);
  struct node *kept = room ? find_length(operation, mask.node, room) : NULL;
  if (room && !kept) {
    kept = make_length(operation_node(operation, NODE_KEPT, GPUPRIM_I64, 1, NULL, &mask), mask.node, room);
    operation_link(kept, 0, mask.node);
  }
  return with_length(operation, value_with(operation, &result, node), kept);
}

gpuprim_array *gpuprim_array_select(gpuprim_array *array, gpuprim_array *mask) {
  struct operation operation;
  operation_begin_on(&operation, "select", (gpuprim_array *[]){array, mask}, 2);
  const struct value value = value_of(&operation, array);
  return value_return(&operation, select_by(&operation, value, value_of(&operation, mask)));
}

static struct node *clamp(struct operation *operation, struct value length, uint64_t room) {
  if (value_count(&length) != 1 || length.type == GPUPRIM_BOOL || is_float(length.type))
    operation_fail(operation, GPUPRIM_INVALID, "the length must be one integer, but is %s of %s",
                   shape_words(length.rank, length.shape).text, gpuprim_type_name(length.type));
  if (operation->failure || !room)
    return NULL;
  struct node *source = length.node, *known = source->limit == room ? source : find_length(operation, source, room);
  if (known)
    return known;
  length = value_convert(operation, length, length.type == GPUPRIM_U64 ? GPUPRIM_U64 : GPUPRIM_I64);
  length = APPLY(operation, CLIP, length, value_number(operation, gpuprim_int(0)),
                 value_number(operation, gpuprim_uint(room)));
  return make_length(value_convert(operation, length, GPUPRIM_I64).node, source, room);
}

gpuprim_array *gpuprim_array_truncate(gpuprim_array *array, gpuprim_array *length) {
  struct operation operation;
  uint32_t axis;
  if (operation_begin_on(&operation, "truncate", (gpuprim_array *[]){array, length}, 2) &&
      array_resolve(&operation, array))
    array_resolve(&operation, length);
  struct value value = value_of(&operation, array);
  check_axis(&operation, 0, value.rank, &axis);
  struct node *clamped = clamp(&operation, value_of(&operation, length), value.shape[0]);
  return value_return(&operation, with_length(&operation, value, clamped));
}

gpuprim_array *gpuprim_array_length(gpuprim_array *array) {
  struct operation operation;
  struct value value = NO_VALUE;
  uint32_t axis;
  if (operation_begin_on(&operation, "length", &array, 1) && check_axis(&operation, 0, array->window.rank, &axis))
    value = array->length ? value_with(&operation, &value, array->length)
                          : value_full(&operation, &value, GPUPRIM_I64, gpuprim_uint(array->window.shape[0]));
  return value_return(&operation, value);
}

/* `keep` may be NULL. */
static struct value count_bins(struct operation *operation, struct value indices, const struct value *keep,
                               uint64_t bins) {
  const struct value result = value_shaped(operation, 1, &bins);
  if (!value_count(&indices))
    return value_full(operation, &result, GPUPRIM_I64, gpuprim_int(0));
  if (!bins)
    operation_fail(operation, GPUPRIM_BAD_INDEX, "there are elements, but no bins");
  struct node *node = operation_node(operation, NODE_COUNT, GPUPRIM_I64, bins, NULL, &indices);
  if (node && !keep)
    order_note_unsent_risk(&operation->graph->order);
  operation_link(node, 0, indices.node);
  operation_link(node, 1, keep ? keep->node : NULL);
  return value_with(operation, &result, node);
}

gpuprim_array *gpuprim_array_bincount(gpuprim_array *array, uint64_t bins, bool grows) {
  struct operation operation;
  if (operation_begin_on(&operation, "bincount", &array, 1) && (grows || !bins))
    array_resolve(&operation, array);
  struct value value = value_of(&operation, array);
  if (is_float(value.type))
    operation_fail(&operation, GPUPRIM_UNSUPPORTED, "it counts integers, not %s", gpuprim_type_name(value.type));
  value = value_convert(&operation, value, value.type == GPUPRIM_BOOL ? GPUPRIM_U8 : value.type);
  if (grows && value_count(&value) && !operation.failure) {
    struct value greatest = value_reduce(&operation, value, (1U << value.rank) - 1, GPUPRIM_MAX);
    greatest = APPLY(&operation, MAXIMUM, greatest, value_number(&operation, gpuprim_int(0)));
    uint64_t last = 0;
    node_read(&operation, value_convert(&operation, greatest, GPUPRIM_U64).node, 0, 1, &last);
    bins = last < bins ? bins : last + (last < UINT64_MAX);
  }
  return value_return(&operation, count_bins(&operation, value, NULL, bins));
}

static struct value real(struct operation *operation, double number) {
  return value_number(operation, gpuprim_float(number));
}

/* As NumPy's linspace gives it, rounded to the type in which NumPy compares. */
static struct value edge(struct operation *operation, struct value bin, double low, double width, gpuprim_type type) {
  const struct value exact =
      APPLY(operation, ADD, APPLY(operation, MULTIPLY, bin, real(operation, width)), real(operation, low));
  return value_convert(operation, exact, type);
}

/* Like NumPy, it estimates the bin, and corrects that by the edges on either side. */
static struct value find_bins(struct operation *operation, struct value value, uint64_t bins, double low, double high) {
  const double width = (high - low) / (double)bins;
  const struct value last = real(operation, (double)(bins - 1));
  struct value bin = APPLY(operation, SUBTRACT, value_convert(operation, value, GPUPRIM_F64), real(operation, low));
  bin = APPLY(operation, FLOOR, APPLY(operation, MULTIPLY, bin, real(operation, 1 / width)));
  bin = APPLY(operation, CLIP, bin, real(operation, 0), last);
  bin = APPLY(operation, SUBTRACT, bin, APPLY(operation, LESS, value, edge(operation, bin, low, width, value.type)));
  const struct value next = edge(operation, APPLY(operation, ADD, bin, real(operation, 1)), low, width, value.type);
  bin = APPLY(operation, MINIMUM, APPLY(operation, ADD, bin, APPLY(operation, GREATER_EQUAL, value, next)), last);
  return value_convert(operation, bin, bins <= INT32_MAX ? GPUPRIM_I32 : GPUPRIM_I64);
}

gpuprim_array *gpuprim_array_histogram(gpuprim_array *array, uint64_t bins, double low, double high) {
  struct operation operation;
  operation_begin_on(&operation, "histogram", &array, 1);
  if (low == high) {
    low -= 0.5;
    high += 0.5;
  }
  if (!bins || !(low < high) || !isfinite(high - low) || !isfinite((double)bins / (high - low)))
    operation_fail(&operation, GPUPRIM_INVALID, "the range from %g to %g cannot be cut into %" PRIu64 " bins", low,
                   high, bins);
  struct value value = value_of(&operation, array);
  value = value_convert(&operation, value, is_float(value.type) ? value.type : GPUPRIM_F64);
  const struct value keep =
      APPLY(&operation, LOGICAL_AND, APPLY(&operation, GREATER_EQUAL, value, real(&operation, low)),
            APPLY(&operation, LESS_EQUAL, value, real(&operation, high)));
  return value_return(&operation, count_bins(&operation, find_bins(&operation, value, bins, low, high), &keep, bins));
}
