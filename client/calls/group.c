/* A group-by becomes one message. The daemon checks all of it but the handles and the pointers. */
#include "client/calls/operand.h"

#include <gpuprim/groups.h>

static gpuprim_status take_if_given(const gpuprim *gpu, const gpuprim_view *view, const char *what, wire_view *wire) {
  return view_is_given(view) ? view_to_wire(gpu, view, what, wire) : GPUPRIM_OK;
}

static bool is_computed(const gpuprim_grouping *grouping, const gpuprim_view *view, wire_view *wire) {
  *wire = (wire_view){0, view->type, view->offset, view->count, NULL};
  return grouping->step_count && !view->buffer && gpuprim_type_size(view->type);
}

static gpuprim_status take_keys(const gpuprim *gpu, const gpuprim_grouping *grouping, struct group_by_body *body) {
  body->keys.count = grouping->key_count;
  body->keys_out.count = grouping->keys_out ? grouping->key_count : 0;
  for (uint32_t i = 0; i < body->keys.count; i++)
    if (!is_computed(grouping, &grouping->keys[i], &body->keys.items[i]))
      TRY(view_to_wire(gpu, &grouping->keys[i], "the buffer of a key", &body->keys.items[i]));
  for (uint32_t i = 0; i < body->keys_out.count; i++)
    TRY(view_to_wire(gpu, &grouping->keys_out[i], "a buffer of `keys_out`", &body->keys_out.items[i]));
  return GPUPRIM_OK;
}

static gpuprim_status take_steps(const gpuprim *gpu, const gpuprim_grouping *grouping, struct group_by_body *body) {
  TRY(check_list(grouping->steps, grouping->step_count, GPUPRIM_MAX_STEPS, "steps"));
  TRY(check_list(grouping->inputs, grouping->input_count, GPUPRIM_MAX_INPUTS, "inputs"));
  TRY(check_list(grouping->scalars, grouping->scalar_count, GPUPRIM_MAX_SCALARS, "scalars"));
  if (grouping->step_count)
    body->steps = (wire_binary){(const char *)grouping->steps, grouping->step_count * sizeof *grouping->steps};
  body->inputs.count = grouping->input_count;
  for (uint32_t i = 0; i < grouping->input_count; i++)
    TRY(view_to_wire(gpu, &grouping->inputs[i], "the buffer of an input", &body->inputs.items[i]));
  body->scalars.count = grouping->scalar_count;
  for (uint32_t i = 0; i < grouping->scalar_count; i++)
    body->scalars.items[i] = grouping->scalars[i];
  return GPUPRIM_OK;
}

static gpuprim_status take_aggregate(const gpuprim *gpu, const gpuprim_grouping *grouping,
                                     const gpuprim_aggregate *aggregate, wire_aggregate *wire) {
  if ((unsigned)aggregate->statistic > GPUPRIM_GROUP_VAR)
    return FAIL(&last_error, GPUPRIM_INVALID, "there is no statistic %d", (int)aggregate->statistic);
  wire->statistic = aggregate->statistic;
  wire->ddof = aggregate->ddof;
  if (!is_computed(grouping, &aggregate->in, &wire->in))
    TRY(take_if_given(gpu, &aggregate->in, "the buffer of an aggregate's `in`", &wire->in));
  return view_to_wire(gpu, &aggregate->out, "the buffer of an aggregate's `out`", &wire->out);
}

static gpuprim_status take_grouping(const gpuprim *gpu, const gpuprim_grouping *grouping, struct group_by_body *body) {
  TRY(check_reserved(grouping->reserved, sizeof grouping->reserved, "gpuprim_grouping"));
  TRY(check_list(grouping->keys, grouping->key_count, GPUPRIM_MAX_GROUP_KEYS, "keys"));
  TRY(check_list(grouping->aggregates, grouping->aggregate_count, GPUPRIM_MAX_AGGREGATES, "aggregates"));
  *body = (struct group_by_body){.aggregates.count = grouping->aggregate_count, .bins = grouping->bins};
  TRY(take_keys(gpu, grouping, body));
  TRY(take_steps(gpu, grouping, body));
  for (uint32_t i = 0; i < grouping->aggregate_count; i++)
    TRY(take_aggregate(gpu, grouping, &grouping->aggregates[i], &body->aggregates.items[i]));
  TRY(take_if_given(gpu, &grouping->count, "the buffer of `count`", &body->count));
  if (!is_computed(grouping, &grouping->where, &body->where))
    TRY(take_if_given(gpu, &grouping->where, "the buffer of `where`", &body->where));
  return length_to_wire(gpu, &grouping->length, &body->length);
}

gpuprim_status gpuprim_group_by_sized(gpuprim *gpu, const gpuprim_grouping *grouping, size_t grouping_size,
                                      const gpuprim_env *env, size_t env_size) {
  struct call call;
  TRY(call_begin(&call, gpu, env, env_size));
  if (gpu->version < 2)
    return FAIL(&last_error, GPUPRIM_UNSUPPORTED, "gpuprimd %s has no group-by", gpu->device.daemon_version);
  gpuprim_grouping taken;
  struct group_by_body body;
  TRY(need(grouping, "the grouping"));
  TRY(take_options(&taken, sizeof taken, grouping, grouping_size, "gpuprim_grouping"));
  TRY(take_grouping(gpu, &taken, &body));
  return call_make(&call, MESSAGE_GROUP_BY, &body);
}
