/* A group-by becomes one message. The daemon checks all of it but the handles and the pointers. */
#include "client/calls/operand.h"

#include <gpuprim/groups.h>

static gpuprim_status take_if_given(const gpuprim *gpu, const gpuprim_view *view, const char *what, wire_view *wire) {
  return view_is_given(view) ? view_to_wire(gpu, view, what, wire) : GPUPRIM_OK;
}

static gpuprim_status take_keys(const gpuprim *gpu, const gpuprim_view *keys, uint32_t count, const char *what,
                                wire_columns *wire) {
  wire->count = keys ? count : 0;
  for (uint32_t i = 0; i < wire->count; i++)
    TRY(view_to_wire(gpu, &keys[i], what, &wire->items[i]));
  return GPUPRIM_OK;
}

static gpuprim_status take_aggregate(const gpuprim *gpu, const gpuprim_aggregate *aggregate, wire_aggregate *wire) {
  if ((unsigned)aggregate->statistic > GPUPRIM_GROUP_VAR)
    return FAIL(&last_error, GPUPRIM_INVALID, "there is no statistic %d", (int)aggregate->statistic);
  wire->statistic = aggregate->statistic;
  wire->ddof = aggregate->ddof;
  TRY(take_if_given(gpu, &aggregate->in, "the buffer of an aggregate's `in`", &wire->in));
  return view_to_wire(gpu, &aggregate->out, "the buffer of an aggregate's `out`", &wire->out);
}

static gpuprim_status take_grouping(const gpuprim *gpu, const gpuprim_grouping *grouping, struct group_by_body *body) {
  TRY(check_reserved(grouping->reserved, sizeof grouping->reserved, "gpuprim_grouping"));
  TRY(check_list(grouping->keys, grouping->key_count, GPUPRIM_MAX_GROUP_KEYS, "keys"));
  TRY(check_list(grouping->aggregates, grouping->aggregate_count, GPUPRIM_MAX_AGGREGATES, "aggregates"));
  *body = (struct group_by_body){.aggregates.count = grouping->aggregate_count, .bins = grouping->bins};
  TRY(take_keys(gpu, grouping->keys, grouping->key_count, "the buffer of a key", &body->keys));
  TRY(take_keys(gpu, grouping->keys_out, grouping->key_count, "a buffer of `keys_out`", &body->keys_out));
  for (uint32_t i = 0; i < grouping->aggregate_count; i++)
    TRY(take_aggregate(gpu, &grouping->aggregates[i], &body->aggregates.items[i]));
  TRY(take_if_given(gpu, &grouping->count, "the buffer of `count`", &body->count));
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
