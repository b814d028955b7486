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

gpuprim_status gpuprim_group_by_sized(gpuprim *gpu, const gpuprim_grouping *grouping, size_t grouping_size,
                                      const gpuprim_env *env, size_t env_size) {
  struct call call;
  gpuprim_grouping taken;
  TRY(call_begin(&call, gpu, env, env_size));
  TRY(need(grouping, "the grouping"));
  TRY(take_options(&taken, sizeof taken, grouping, grouping_size, "gpuprim_grouping"));
  TRY(check_reserved(taken.reserved, sizeof taken.reserved, "gpuprim_grouping"));
  if (gpu->version < 2)
    return FAIL(&last_error, GPUPRIM_UNSUPPORTED, "gpuprimd %s has no group-by", gpu->device.daemon_version);
  TRY(check_list(taken.keys, taken.key_count, GPUPRIM_MAX_GROUP_KEYS, "keys"));
  TRY(check_list(taken.aggregates, taken.aggregate_count, GPUPRIM_MAX_AGGREGATES, "aggregates"));
  struct group_by_body body = {.aggregates.count = taken.aggregate_count, .bins = taken.bins};
  TRY(take_keys(gpu, taken.keys, taken.key_count, "the buffer of a key", &body.keys));
  TRY(take_keys(gpu, taken.keys_out, taken.key_count, "a buffer of `keys_out`", &body.keys_out));
  for (uint32_t i = 0; i < taken.aggregate_count; i++)
    TRY(take_aggregate(gpu, &taken.aggregates[i], &body.aggregates.items[i]));
  TRY(take_if_given(gpu, &taken.count, "the buffer of `count`", &body.count));
  TRY(take_if_given(gpu, &taken.where, "the buffer of `where`", &body.where));
  TRY(length_to_wire(gpu, &taken.length, &body.length));
  return call_make(&call, MESSAGE_GROUP_BY, &body);
}
