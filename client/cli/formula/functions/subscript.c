/* NumPy's indexing: numbers, slices, None, an ellipsis, and one mask or array of indices. */
#include "client/cli/formula/functions/function.h"

static gpuprim_array *sliced(struct context *context, gpuprim_array *array, uint32_t axis, struct value slice) {
  const int64_t step = slice.count < 3 || is_none(slice.items[2]) ? 1 : as_whole(context, slice.items[2]);
  int64_t bounds[] = {step < 0 ? INT64_MAX : INT64_MIN, step < 0 ? INT64_MIN : INT64_MAX};
  for (int i = 0; i < 2; i++)
    if (!is_none(slice.items[i]))
      bounds[i] = as_whole(context, slice.items[i]);
  return gpuprim_array_slice(array, (int32_t)axis, bounds[0], bounds[1], step);
}

static struct value part_of_sequence(struct context *context, struct value list, struct value index) {
  if (index.kind != VALUE_SLICE) {
    const int64_t place = as_whole(context, index);
    if (place < -list.count || place >= list.count)
      return complain(context, index.span, "there is no such item among these %d", list.count);
    return list.items[place < 0 ? place + list.count : place];
  }
  /* An array knows the rules of slices, and its view tells which items they pick. */
  gpuprim_array *all = gpuprim_array_empty(context->graph, GPUPRIM_U8, 1, (uint64_t[]){(uint64_t)list.count});
  gpuprim_array_info picked;
  if (!is_well_after(context, gpuprim_array_describe(sliced(context, all, 0, index), &picked)))
    return list;
  struct value *items = context_allocate(context, picked.shape[0], sizeof *items);
  for (uint64_t i = 0; i < picked.shape[0]; i++)
    items[i] = list.items[picked.offset + i * (uint64_t)picked.strides[0]];
  return (struct value){.kind = list.kind, .items = items, .count = (int)picked.shape[0]};
}

static bool is_picker(struct value index) {
  return is_sequence(index) ||
         (index.kind == VALUE_ARRAY && (gpuprim_array_rank(index.array) || class_of(index.array) == GPUPRIM_LOGICAL));
}

struct value subscript(struct context *context, struct value owner, struct value index) {
  if (is_sequence(owner))
    return part_of_sequence(context, owner, index);
  gpuprim_array *array = as_array(context, owner), *picker = NULL;
  const struct value list = index.kind == VALUE_TUPLE ? index : tuple_value(context, &index, 1);
  const uint32_t rank = gpuprim_array_rank(array);
  uint32_t named = 0, picked_axes = 0, ellipses = 0;
  for (const struct value *item = list.items; item < list.items + list.count; item++) {
    if (is_picker(*item)) {
      if (picker)
        return complain(context, item->span, "only one index can be an array: take them in turn, as in x[i][:, j]");
      picker = as_array(context, *item);
      picked_axes = class_of(picker) == GPUPRIM_LOGICAL ? gpuprim_array_rank(picker) : 1;
    }
    named += is_picker(*item) ? picked_axes : !is_none(*item) && item->kind != VALUE_ELLIPSIS;
    if (item->kind == VALUE_ELLIPSIS && ellipses++)
      return complain(context, item->span, "an index has at most one ellipsis");
    if (named > rank)
      return complain(context, item->span, "this is an index too many for an array of %u dimension%s", rank,
                      rank == 1 ? "" : "s");
  }

  /* NumPy puts the picked axes first if a slice stands between the picker and a number. */
  uint32_t axis = 0, picker_axis = 0, groups = 0;
  bool in_group = false;
  for (const struct value *item = list.items; item < list.items + list.count && !context->failed; item++) {
    const bool is_basic = item->kind == VALUE_SLICE || item->kind == VALUE_ELLIPSIS || is_none(*item);
    groups += !is_basic && !in_group;
    in_group = !is_basic;
    if (item->kind == VALUE_SLICE) {
      array = sliced(context, array, axis++, *item);
    } else if (item->kind == VALUE_ELLIPSIS) {
      axis += rank - named;
    } else if (is_none(*item)) {
      array = gpuprim_array_expand(array, (int32_t)axis++);
    } else if (is_picker(*item)) {
      picker_axis = axis;
      axis += picked_axes;
    } else {
      array = gpuprim_array_index(array, (int32_t)axis, as_whole(context, *item));
    }
  }
  if (!picker || !is_well_after(context, gpuprim_array_status(array)))
    return array_value(array);
  const uint32_t place = groups > 1 ? 0 : picker_axis;
  if (class_of(picker) != GPUPRIM_LOGICAL)
    return array_value(
        with_axes_moved(taken(context, array, picker, picker_axis), picker_axis, gpuprim_array_rank(picker), place));
  return array_value(
      with_axes_moved(gpuprim_array_select(with_axes_moved(array, picker_axis, picked_axes, 0), picker), 0, 1, place));
}
