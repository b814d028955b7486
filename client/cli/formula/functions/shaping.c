/* Shapes and views, and arrays that are made of others' elements. */
#include "client/cli/formula/functions/function.h"

NATIVE(shape) {
  const struct extents extents = extents_of(context, as_array(context, arguments[0]));
  struct value items[GPUPRIM_MAX_RANK];
  for (uint32_t axis = 0; axis < extents.rank; axis++)
    items[axis] = number_as_value(whole_number(extents.of[axis]));
  return tuple_value(context, items, (int)extents.rank);
}

NATIVE(size) {
  const struct extents extents = extents_of(context, as_array(context, arguments[0]));
  return number_as_value(
      whole_number(is_none(arguments[1]) ? extents.count : extents.of[as_axis(context, arguments[1], extents.rank)]));
}

NATIVE(length) {
  if (is_sequence(arguments[0]))
    return number_as_value(whole_number(arguments[0].count));
  const struct extents extents = extents_of(context, as_array(context, arguments[0]));
  return extents.rank ? number_as_value(whole_number(extents.of[0]))
                      : complain(context, arguments[0].span, "a single number has no length");
}

NATIVE(ndim) { return number_as_value(whole_number(gpuprim_array_rank(as_array(context, arguments[0])))); }

static gpuprim_type type_of(struct context *context, struct value value) {
  return value.kind == VALUE_TYPE || value.kind == VALUE_STRING ? as_type(context, value, GPUPRIM_F64)
                                                                : gpuprim_array_type(as_array(context, value));
}

NATIVE(dtype) { return (struct value){.kind = VALUE_TYPE, .type = type_of(context, arguments[0])}; }

NATIVE(result_type) {
  gpuprim_array *samples[2];
  for (int i = 0; i < 2; i++)
    samples[i] = arguments[i].kind == VALUE_NUMBER
                     ? as_operand(context, arguments[i])
                     : gpuprim_array_full(context->graph, type_of(context, arguments[i]), 0, NULL, gpuprim_int(0));
  gpuprim_array *both = gpuprim_maximum(samples[0], samples[1]);
  is_well_after(context, gpuprim_array_status(both));
  return (struct value){.kind = VALUE_TYPE, .type = gpuprim_array_type(both)};
}

NATIVE(reshape) {
  const struct value list = as_sequence(context, arguments[1]);
  if (list.count > GPUPRIM_MAX_RANK)
    return complain(context, arguments[1].span, "an array has at most %d dimensions", GPUPRIM_MAX_RANK);
  int64_t extents[GPUPRIM_MAX_RANK];
  for (int axis = 0; axis < list.count; axis++)
    extents[axis] = as_whole(context, list.items[axis]);
  return array_value(gpuprim_array_reshape(as_array(context, arguments[0]), (uint32_t)list.count, extents));
}

NATIVE(ravel) { return array_value(flattened(as_array(context, arguments[0]))); }

NATIVE(transpose) {
  gpuprim_array *array = as_array(context, arguments[0]);
  if (is_none(arguments[1]))
    return array_value(gpuprim_array_permute(array, NULL));
  const uint32_t rank = gpuprim_array_rank(array);
  const struct value list = as_sequence(context, arguments[1]);
  if (list.count != (int)rank)
    return complain(context, arguments[1].span, "give each of the array's %u axes once", rank);
  int32_t order[GPUPRIM_MAX_RANK];
  for (uint32_t axis = 0; axis < rank; axis++)
    order[axis] = (int32_t)as_axis(context, list.items[axis], rank);
  return array_value(gpuprim_array_permute(array, order));
}

NATIVE(move_axis) {
  gpuprim_array *array = as_array(context, arguments[0]);
  const uint32_t rank = gpuprim_array_rank(array);
  const uint32_t from = as_axis(context, arguments[1], rank), to = as_axis(context, arguments[2], rank);
  array = with_axes_moved(array, from, 1, to);
  const bool swaps = variant && from != to;
  return array_value(swaps ? with_axes_moved(array, from < to ? to - 1 : to + 1, 1, from) : array);
}

NATIVE(flip) {
  gpuprim_array *array = as_array(context, arguments[0]);
  return array_value(gpuprim_array_flip(array, as_axes(context, arguments[1], gpuprim_array_rank(array))));
}

NATIVE(expand_dims) {
  gpuprim_array *array = as_array(context, arguments[0]);
  return array_value(
      gpuprim_array_expand(array, (int32_t)as_axis(context, arguments[1], gpuprim_array_rank(array) + 1)));
}

NATIVE(squeeze) {
  gpuprim_array *array = as_array(context, arguments[0]);
  const struct extents extents = extents_of(context, array);
  const gpuprim_axes axes = as_axes(context, arguments[1], extents.rank);
  for (uint32_t axis = extents.rank; axis--;)
    if (extents.of[axis] == 1 && axes & (GPUPRIM_ALL_AXES | gpuprim_axis(axis)))
      array = gpuprim_array_index(array, (int32_t)axis, 0);
    else if (axes & gpuprim_axis(axis))
      complain(context, arguments[1].span, "only an axis of extent 1 can be dropped");
  return array_value(array);
}

NATIVE(broadcast_to) {
  const struct extents extents = as_extents(context, arguments[1]);
  return array_value(gpuprim_array_broadcast(as_array(context, arguments[0]), extents.rank, extents.of));
}

NATIVE(join) {
  const struct value list = arguments[0];
  if (!is_sequence(list) || !list.count)
    return complain(context, list.span, "a list of arrays is needed here, such as [a, b]");
  const bool flattens = !variant && is_none(arguments[1]);
  gpuprim_array **arrays = context_allocate(context, (size_t)list.count, sizeof(gpuprim_array *));
  for (int i = 0; i < list.count; i++)
    arrays[i] = flattens ? flattened(as_array(context, list.items[i])) : as_array(context, list.items[i]);
  return array_value(
      joined(context, arrays, list.count, flattens ? number_as_value(whole_number(0)) : arguments[1], variant));
}

NATIVE(diff) {
  enum { MOST_DIFFERENCES = 1024 };
  gpuprim_array *array = as_array(context, arguments[0]);
  const int32_t axis = (int32_t)as_axis(context, arguments[2], gpuprim_array_rank(array));
  const uint64_t count = as_count(context, arguments[1]);
  if (count > MOST_DIFFERENCES)
    return complain(context, arguments[1].span, "n is at most %d", MOST_DIFFERENCES);
  for (uint64_t i = 0; i < count; i++)
    array = gpuprim_array_apply(class_of(array) == GPUPRIM_LOGICAL ? GPUPRIM_FN_NOT_EQUAL : GPUPRIM_FN_SUBTRACT,
                                gpuprim_array_slice(array, axis, 1, INT64_MAX, 1),
                                gpuprim_array_slice(array, axis, 0, -1, 1), NULL);
  return array_value(array);
}

NATIVE(roll) {
  gpuprim_array *array = as_array(context, arguments[0]);
  const struct extents given = extents_of(context, array);
  const uint32_t axis = as_axis_or_flatten(context, arguments[2], &array);
  const int64_t extent = (int64_t)extents_of(context, array).of[axis], shift = as_whole(context, arguments[1]);
  const int64_t cut = extent > 0 ? -(shift % extent) : 0;
  gpuprim_array *parts[] = {gpuprim_array_slice(array, (int32_t)axis, cut, INT64_MAX, 1),
                            gpuprim_array_slice(array, (int32_t)axis, 0, cut, 1)};
  return array_value(gpuprim_array_reshape(joined(context, parts, 2, number_as_value(whole_number(axis)), false),
                                           given.rank, (const int64_t *)given.of));
}

const struct function shaping_functions[] = {
    {"shape(a)", .native = shape, .is_attribute = true},
    {"size(a, axis=None)", .native = size, .is_attribute = true},
    {"len(a)", .native = length},
    {"ndim(a)", .native = ndim, .is_attribute = true},
    {"dtype(a)", .native = dtype, .is_attribute = true},
    {"result_type(a, b)", .native = result_type},
    {"reshape(a, shape)", .native = reshape, .gathers = true},
    {"ravel(a)", .native = ravel},
    {"transpose(a, axes=None)", .native = transpose, .gathers = true},
    {"T(a)", .definition = "transpose(a)", .is_attribute = true},
    {"mT(a)", .definition = "swapaxes(a, -1, -2)", .is_attribute = true},
    {"matrix_transpose(a)", .definition = "a.mT"},
    {"moveaxis(a, source, destination)", .native = move_axis},
    {"swapaxes(a, axis1, axis2)", .native = move_axis, true},
    {"flip(a, axis=None)", .native = flip},
    {"expand_dims(a, axis=0)", .native = expand_dims},
    {"squeeze(a, axis=None)", .native = squeeze},
    {"broadcast_to(a, shape)", .native = broadcast_to},
    {"concatenate(arrays, axis=0)", .native = join},
    {"stack(arrays, axis=0)", .native = join, true},
    {"diff(a, n=1, axis=-1)", .native = diff},
    {"roll(a, shift, axis=None)", .native = roll},
    {"tril(a, k=0)", .definition = "where(arange(size(a, -2))[:, None] + k >= arange(size(a, -1)), a, False)"},
    {"triu(a, k=0)", .definition = "where(arange(size(a, -2))[:, None] + k <= arange(size(a, -1)), a, False)"},
    {0}};
