/* Arrays from numbers, from lists and from other arrays. */
#include "client/cli/formula/functions/value.h"
#include "client/cli/formula/syntax/tree.h"

#include <inttypes.h>
#include <string.h>

gpuprim_array *flattened(gpuprim_array *array) {
  return gpuprim_array_rank(array) == 1 ? array : gpuprim_array_reshape(array, 1, (int64_t[]){-1});
}

gpuprim_array *with_axes_moved(gpuprim_array *array, uint32_t from, uint32_t count, uint32_t to) {
  if (from == to || !count)
    return array;
  int32_t order[GPUPRIM_MAX_RANK] = {0};
  for (uint32_t axis = 0; axis < gpuprim_array_rank(array); axis++) {
    const uint32_t among_others = axis < to ? axis : axis - count;
    order[axis] = (int32_t)(axis >= to && axis < to + count ? from + axis - to
                            : among_others < from           ? among_others
                                                            : among_others + count);
  }
  return gpuprim_array_permute(array, order);
}

gpuprim_array *joined(struct context *context, gpuprim_array *const *arrays, int count, struct value axis_value,
                      bool stacks) {
  const uint32_t rank = gpuprim_array_rank(arrays[0]), axis = as_axis(context, axis_value, rank + stacks);
  gpuprim_array **parts = context_allocate(context, (size_t)count, sizeof(gpuprim_array *));
  gpuprim_type type = gpuprim_array_type(arrays[0]);
  struct extents whole = {0};
  for (int i = 0; i < count && !context->failed; i++) {
    parts[i] = stacks ? gpuprim_array_expand(arrays[i], (int32_t)axis) : arrays[i];
    struct extents part = extents_of(context, parts[i]);
    type = gpuprim_promote(type, gpuprim_array_type(parts[i]));
    if (__builtin_add_overflow(part.of[axis], whole.of[axis], &whole.of[axis]))
      complain(context, context->operation, "the result would have too many elements");
    part.of[axis] = whole.of[axis];
    if (i && (part.rank != whole.rank || memcmp(part.of, whole.of, part.rank * sizeof *part.of) != 0))
      complain(context, context->operation, "item %d has another shape than the first%s", i + 1,
               stacks ? "" : ", apart from the axis that they are joined along");
    whole = part;
  }
  if (context->failed)
    return arrays[0];
  gpuprim_array *result = gpuprim_array_empty(context->graph, type, whole.rank, whole.of);
  int64_t start = 0;
  for (int i = 0; i < count && !context->failed; i++) {
    const int64_t stop = (int64_t)((uint64_t)start + extents_of(context, parts[i]).of[axis]);
    is_well_after(context, gpuprim_array_assign(gpuprim_array_slice(result, (int32_t)axis, start, stop, 1), parts[i]));
    start = stop;
  }
  return result;
}

/* The leaves of nested sequences. Names let a short formula make many, so they are counted. */
struct leaves {
  struct extents extents;
  const struct value **values;
  size_t count;
};

static void collect(struct context *context, struct leaves *leaves, const struct value *value, uint32_t depth) {
  const bool is_leaf = depth == leaves->extents.rank;
  if (is_leaf == is_sequence(*value) || (!is_leaf && (uint64_t)value->count != leaves->extents.of[depth]))
    complain(context, value->span, "the rows of this list differ in length");
  else if (is_leaf)
    leaves->values[leaves->count++] = value;
  else
    for (int i = 0; i < value->count && !context->failed; i++)
      collect(context, leaves, &value->items[i], depth + 1);
}

static struct leaves leaves_of(struct context *context, const struct value *list) {
  struct leaves leaves = {0};
  uint64_t most = 1;
  for (const struct value *row = list; is_sequence(*row); row = row->items) {
    if (leaves.extents.rank == GPUPRIM_MAX_RANK ||
        (most *= row->count ? (uint64_t)row->count : 1) > FORMULA_MAX_BYTES) {
      complain(context, list->span, "a list has at most %d dimensions and %d items", GPUPRIM_MAX_RANK,
               FORMULA_MAX_BYTES);
      return leaves;
    }
    leaves.extents.of[leaves.extents.rank++] = (uint64_t)row->count;
    if (!row->count)
      break;
  }
  leaves.values = context_allocate(context, most, sizeof(struct value *));
  collect(context, &leaves, list, 0);
  return leaves;
}

static gpuprim_array *array_of_numbers(struct context *context, const struct leaves *leaves, gpuprim_type wanted) {
  gpuprim_type type = leaves->count ? GPUPRIM_BOOL : GPUPRIM_F64;
  struct number least = whole_number(0), greatest = least;
  for (size_t i = 0; i < leaves->count; i++) {
    const struct number number = leaves->values[i]->number;
    if (number.kind != GPUPRIM_LOGICAL && type != GPUPRIM_F64)
      type = number.kind == GPUPRIM_FLOATING ? GPUPRIM_F64 : GPUPRIM_I64;
    least = number.whole < least.whole ? number : least;
    greatest = number.whole > greatest.whole ? number : greatest;
  }
  if (type == GPUPRIM_I64 && greatest.whole > INT64_MAX)
    type = least.whole < 0 ? GPUPRIM_F64 : GPUPRIM_U64;
  as_array_of(context, number_as_value(least), wanted); /* which complains if it does not fit */
  as_array_of(context, number_as_value(greatest), wanted);

  const size_t size = gpuprim_type_size(type);
  char *elements = context_allocate(context, leaves->count, size);
  for (size_t i = 0; i < leaves->count; i++) {
    const struct number number = leaves->values[i]->number;
    const gpuprim_scalar scalar =
        type == GPUPRIM_F64 ? gpuprim_float(number_as_real(number)) : gpuprim_uint((uint64_t)number.whole);
    memcpy(elements + i * size, &scalar.as, size);
  }
  return gpuprim_array_from(context->graph, type, leaves->extents.rank, leaves->extents.of, elements);
}

static gpuprim_array *array_of_sequence(struct context *context, struct value list, gpuprim_type wanted) {
  const struct leaves leaves = leaves_of(context, &list);
  size_t numbers = 0;
  while (numbers < leaves.count && leaves.values[numbers]->kind == VALUE_NUMBER)
    numbers++;
  if (context->failed)
    return gpuprim_whole(context->graph, 0);
  if (numbers == leaves.count)
    return array_of_numbers(context, &leaves, wanted);
  gpuprim_array **rows = context_allocate(context, (size_t)list.count, sizeof(gpuprim_array *));
  for (int i = 0; i < list.count; i++)
    rows[i] = as_array_of(context, list.items[i], wanted);
  return joined(context, rows, list.count, number_as_value(whole_number(0)), true);
}

gpuprim_array *as_operand(struct context *context, struct value value) {
  if (value.kind == VALUE_ARRAY)
    return value.array;
  if (is_sequence(value))
    return array_of_sequence(context, value, GPUPRIM_NO_TYPE);
  if (value.kind != VALUE_NUMBER) {
    complain_of_kind(context, value, "an array or a number");
    return gpuprim_whole(context->graph, 0);
  }
  const gpuprim_scalar scalar = as_scalar(context, value);
  return value.number.kind == GPUPRIM_LOGICAL ? gpuprim_array_full(context->graph, GPUPRIM_BOOL, 0, NULL, scalar)
                                              : gpuprim_array_number(context->graph, scalar);
}

gpuprim_array *as_array_of(struct context *context, struct value value, gpuprim_type type) {
  gpuprim_array *array = is_sequence(value) ? array_of_sequence(context, value, type) : as_operand(context, value);
  if (value.kind != VALUE_NUMBER)
    return type && type != gpuprim_array_type(array) ? gpuprim_array_astype(array, type) : array;
  const gpuprim_class to = gpuprim_type_class(type);
  if (value.number.kind != GPUPRIM_SIGNED || (to != GPUPRIM_SIGNED && to != GPUPRIM_UNSIGNED))
    return gpuprim_array_astype(array, type ? type : gpuprim_array_type(array));
  array = gpuprim_array_full(context->graph, type, 0, NULL, as_scalar(context, value));
  is_well_after(context, gpuprim_array_status(array));
  return array;
}

gpuprim_array *as_array(struct context *context, struct value value) {
  return as_array_of(context, value, GPUPRIM_NO_TYPE);
}
