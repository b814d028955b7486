/* A "group_by" becomes a `struct grouping`. */
#include "kernels/group/grouping.h"
#include "kernels/primitive.h"
#include "kernels/scalar.h"
#include "proto/steps.h"
#include "server/check/check.h"

#include <inttypes.h>
#include <stdio.h>

enum { MOST_VIEWS = 2 * GPUPRIM_MAX_GROUP_KEYS + 2 * GPUPRIM_MAX_AGGREGATES + GPUPRIM_MAX_INPUTS + 3, NAME_BYTES = 32 };

struct checking {
  struct request *request;
  struct grouping *grouping;
  const wire_view *values[GPUPRIM_MAX_AGGREGATES];
  char names[MOST_VIEWS][NAME_BYTES];
  uint32_t name_count;
  const char *use_names[MOST_VIEWS];
  const char *first_in, *first_out; /* the names of those whose counts the others must have */
  struct error *error;
};

#define REFUSE(...) FAIL(checking->error, GPUPRIM_INVALID, __VA_ARGS__)

/* Names the next view. */
#define NAME(...)                                                                                                      \
  (checking->use_names[checking->request->use_count] = checking->names[checking->name_count],                          \
   snprintf(checking->names[checking->name_count++], NAME_BYTES, __VA_ARGS__))

static const char *last_name(const struct checking *checking) { return checking->names[checking->name_count - 1]; }

static gpuprim_status check_count_agrees(struct checking *checking, bool writes, const struct operand *operand) {
  const char *name = last_name(checking);
  const char **first = writes ? &checking->first_out : &checking->first_in;
  uint32_t *count = writes ? &checking->grouping->job.room : &checking->grouping->job.rows;
  if (operand->count > MOST_PLACES)
    return FAIL(checking->error, GPUPRIM_LIMIT, "%s has %" PRIu64 " elements, and the limit is %" PRIu64, name,
                operand->count, MOST_PLACES);
  if (!*first)
    *first = name, *count = (uint32_t)operand->count;
  if (operand->count != *count)
    return REFUSE("%s has %" PRIu64 " elements and %s has %" PRIu32 ": the counts must agree", name, operand->count,
                  *first, *count);
  return GPUPRIM_OK;
}

static gpuprim_status check_column(struct checking *checking, const wire_view *view, bool writes,
                                   struct operand *operand) {
  TRY(check_view(checking->request, view, writes, last_name(checking), operand, checking->error));
  return check_count_agrees(checking, writes, operand);
}

static bool is_integer(gpuprim_type type) {
  return gpuprim_type_class(type) == GPUPRIM_SIGNED || gpuprim_type_class(type) == GPUPRIM_UNSIGNED;
}

/* This and the next are about the last view. */
static gpuprim_status check_counts_rows(const struct checking *checking, gpuprim_type type) {
  const struct format format = format_of(type);
  const uint32_t rows = checking->grouping->job.rows;
  if (!is_integer(type))
    return REFUSE("%s is %s, but must have an integer type", last_name(checking), gpuprim_type_name(type));
  if (rows > (format.kind == GPUPRIM_SIGNED ? format.sign - 1 : format.ones))
    return REFUSE("%s is %s, but may have to hold %" PRIu32, last_name(checking), gpuprim_type_name(type), rows);
  return GPUPRIM_OK;
}

static gpuprim_status check_type(const struct checking *checking, gpuprim_type type, gpuprim_type wanted) {
  return type == wanted ? GPUPRIM_OK
                        : REFUSE("%s is %s, but must be %s", last_name(checking), gpuprim_type_name(type),
                                 gpuprim_type_name(wanted));
}

/* A column that is read, or computed by the steps. */
static gpuprim_status check_source(struct checking *checking, const wire_view *view, struct operand *operand,
                                   struct series *series) {
  const struct grouping *grouping = checking->grouping;
  if (view->buffer || !grouping->expression)
    return check_column(checking, view, false, operand);
  if (view->layout || view->offset >= grouping->formulas.count)
    return REFUSE("%s has no buffer, and is none of the %" PRIu32 " outputs of the steps", last_name(checking),
                  grouping->formulas.count);
  series->formula = (uint16_t)(view->offset + 1);
  *operand = (struct operand){.type = view->type, .count = view->count};
  TRY(check_type(checking, view->type, grouping->computed_types[view->offset]));
  return check_count_agrees(checking, false, operand);
}

static gpuprim_status check_ports(struct checking *checking, const struct group_by_body *body) {
  struct grouping *grouping = checking->grouping;
  const struct expression *expression = grouping->expression;
  if (body->inputs.count < expression->named_inputs || body->scalars.count < expression->named_scalars)
    return REFUSE("the steps need %u inputs and %u scalars, but there are %" PRIu64 " and %" PRIu64,
                  expression->named_inputs, expression->named_scalars, body->inputs.count, body->scalars.count);
  for (const struct port *port = expression->ports; port < expression->ports + expression->input_count; port++) {
    NAME("%s", input_names[port->number]);
    TRY(check_column(checking, &body->inputs.items[port->number], false, &grouping->inputs[port->number]));
    TRY(check_type(checking, grouping->inputs[port->number].type, port->type));
  }
  for (uint32_t place = 0; place < expression->scalar_count; place++) {
    const struct port *port = &expression->scalar_ports[place];
    uint64_t bits;
    if (scalar_fit(body->scalars.items[port->number], port->type, "", &bits, checking->error))
      return REFUSE("scalar %u%s", port->number, checking->error->message);
    grouping->scalars[port->number] = value_bits(port->type, bits);
  }
  return GPUPRIM_OK;
}

static gpuprim_status check_steps(struct checking *checking, const struct group_by_body *body) {
  struct request *request = checking->request;
  struct grouping *grouping = checking->grouping;
  TRY(expressions_find(&request->stream->session->queue->store->expressions, body->steps.data, body->steps.size,
                       &request->expression, checking->error));
  request_weigh(request, request->expression->size_bytes);
  grouping->expression = request->expression->checked;
  if (grouping->expression->form != EXPRESSION_MAP)
    return REFUSE("the steps of a group-by must be a map");
  const gpuprim_step *steps = request->expression->steps;
  for (uint32_t output = 0; output < grouping->expression->output_count; output++) {
    const gpuprim_step *store = steps;
    while (store->code != GPUPRIM_STEP_STORE || store->arguments[1] != output)
      store++;
    grouping->computed_types[output] = store->type;
    TRY(formulas_add(&grouping->formulas, steps, store->arguments[0], checking->error));
  }
  return check_ports(checking, body);
}

static gpuprim_status check_keys(struct checking *checking, const struct group_by_body *body) {
  struct grouping *grouping = checking->grouping;
  if (!body->keys.count)
    return REFUSE("a group-by needs a key");
  if (body->keys_out.count && body->keys_out.count != body->keys.count)
    return REFUSE("there are %" PRIu64 " keys, but %" PRIu64 " in `keys_out`", body->keys.count, body->keys_out.count);
  if (body->bins && (body->keys.count > 1 || gpuprim_type_class(body->keys.items[0].type) == GPUPRIM_FLOATING))
    return REFUSE("`bins` takes one key, which is an integer");
  if (body->bins && (body->keys_out.count || body->count.type))
    return REFUSE("`bins` excludes `keys_out` and `count`");
  grouping->job.key_count = (uint32_t)body->keys.count;
  for (uint32_t k = 0; k < body->keys.count; k++) {
    NAME("`keys[%u]`", k);
    TRY(check_source(checking, &body->keys.items[k], &grouping->keys[k], &grouping->job.keys[k]));
  }
  for (uint32_t k = 0; k < body->keys_out.count; k++) {
    NAME("`keys_out[%u]`", k);
    TRY(check_column(checking, &body->keys_out.items[k], true, &grouping->keys_out[k]));
    TRY(check_type(checking, grouping->keys_out[k].type, grouping->keys[k].type));
  }
  return GPUPRIM_OK;
}

static bool are_same(const wire_view *a, const wire_view *b) {
  return a->buffer == b->buffer && a->type == b->type && a->offset == b->offset && a->count == b->count && !a->layout &&
         !b->layout;
}

/* Sets their place among the job's values, which they get unless an earlier aggregate has the same view. */
static gpuprim_status check_values(struct checking *checking, const wire_view *view, uint32_t *place) {
  struct grouping *grouping = checking->grouping;
  for (*place = 0; *place < grouping->job.values_count; ++*place)
    if (are_same(view, checking->values[*place]))
      return GPUPRIM_OK;
  checking->values[grouping->job.values_count++] = view;
  NAME("`aggregates[%u].in`", grouping->job.aggregate_count);
  return check_source(checking, view, &grouping->values[*place], &grouping->job.values[*place]);
}

static gpuprim_status check_result_type(const struct checking *checking, const wire_aggregate *aggregate) {
  const gpuprim_type in = aggregate->in.type, out = aggregate->out.type;
  if (aggregate->statistic == GPUPRIM_GROUP_COUNT)
    return check_counts_rows(checking, out);
  if (aggregate->statistic == GPUPRIM_GROUP_MIN || aggregate->statistic == GPUPRIM_GROUP_MAX)
    return check_type(checking, out, in);
  const bool may_wrap = aggregate->statistic == GPUPRIM_GROUP_SUM && gpuprim_type_class(in) != GPUPRIM_FLOATING;
  if (gpuprim_type_class(out) == GPUPRIM_FLOATING || (may_wrap && is_integer(out)))
    return GPUPRIM_OK;
  return REFUSE("%s is %s, but must have %s floating type", last_name(checking), gpuprim_type_name(out),
                may_wrap ? "an integer or a" : "a");
}

static gpuprim_status check_aggregate(struct checking *checking, const wire_aggregate *aggregate) {
  struct grouping *grouping = checking->grouping;
  const uint32_t number = grouping->job.aggregate_count;
  const bool counts = aggregate->statistic == GPUPRIM_GROUP_COUNT;
  if (counts == (aggregate->in.type != GPUPRIM_NO_TYPE))
    return REFUSE("`aggregates[%u]` %s `in`", number, counts ? "is a count, which takes no" : "needs");
  if (aggregate->ddof && aggregate->statistic != GPUPRIM_GROUP_VAR)
    return REFUSE("`aggregates[%u]` has `ddof`, which is only for a variance", number);
  uint32_t values = 0;
  if (!counts)
    TRY(check_values(checking, &aggregate->in, &values));
  NAME("`aggregates[%u].out`", number);
  TRY(check_column(checking, &aggregate->out, true, &grouping->outs[number]));
  TRY(check_result_type(checking, aggregate));
  grouping_add(grouping, aggregate->statistic, values, aggregate->ddof);
  return GPUPRIM_OK;
}

static gpuprim_status check_count(struct checking *checking, const wire_view *view) {
  struct operand *count = &checking->grouping->count;
  if (!view->type)
    return REFUSE("a group-by needs `count`, unless it has `bins`");
  NAME("`count`");
  TRY(check_view(checking->request, view, true, "`count`", count, checking->error));
  if (count->count != 1)
    return REFUSE("`count` has %" PRIu64 " elements, but must have 1", count->count);
  return check_counts_rows(checking, count->type);
}

static gpuprim_status check_overlaps(const struct checking *checking) {
  const struct request *request = checking->request;
  for (uint32_t i = 0; i < request->use_count; i++)
    for (uint32_t other = 0; request->uses[i].writes && other < request->use_count; other++)
      if (other != i)
        TRY(check_apart(&request->uses[i], checking->use_names[i], &request->uses[other], checking->use_names[other],
                        NULL, checking->error));
  return GPUPRIM_OK;
}

static gpuprim_status check_views(struct checking *checking, const struct group_by_body *body) {
  struct grouping *grouping = checking->grouping;
  if (body->steps.size)
    TRY(check_steps(checking, body));
  TRY(check_keys(checking, body));
  for (uint32_t i = 0; i < body->aggregates.count; i++)
    TRY(check_aggregate(checking, &body->aggregates.items[i]));
  if (!checking->first_out)
    return REFUSE("a group-by needs an aggregate or `keys_out`");
  if (body->where.type) {
    NAME("`where`");
    TRY(check_source(checking, &body->where, &grouping->where, &grouping->job.where));
    TRY(check_type(checking, grouping->where.type, GPUPRIM_BOOL));
  }
  if (!body->bins)
    TRY(check_count(checking, &body->count));
  NAME("`length`");
  return check_length(checking->request, &body->length, "`length`", &grouping->length, checking->error);
}

gpuprim_status check_group_by(struct request *request, const struct message *message, struct error *error) {
  const struct group_by_body *body = &message->body.group_by;
  TRY(request_reserve_uses(request, 2 * (body->keys.count + body->aggregates.count) + body->inputs.count + 3, error));
  TRY(check_block(request, sizeof(struct grouping), error));
  struct checking checking = {.request = request, .grouping = request->block, .error = error};
  *checking.grouping = (struct grouping){.job.bins = body->bins};
  request->operation.kind = OPERATION_GROUP;
  request->operation.grouping = checking.grouping;
  TRY(check_views(&checking, body));
  TRY(check_overlaps(&checking));
  grouping_finish(checking.grouping);
  return request_plan(request, error);
}
