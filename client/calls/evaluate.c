/* An expression becomes one message. The daemon checks all of it but the handles and the pointers. */
#include "client/calls/operand.h"
#include "proto/steps.h"

#include <gpuprim/expression.h>

struct evaluate_call {
  struct call call;
  gpuprim_expression expression;
  struct evaluate_body body; /* too large to be zeroed for each call */
  struct layout layouts[GPUPRIM_MAX_INPUTS + GPUPRIM_MAX_OUTPUTS];
};

static bool has_the_shape(const gpuprim_expression *expression, const struct layout *layout) {
  bool same = layout->rank == expression->rank;
  for (uint32_t axis = 0; same && axis < layout->rank; axis++)
    same = layout->shape[axis] == expression->shape[axis];
  return same;
}

static gpuprim_status take_length(struct evaluate_call *evaluate, const gpuprim_operand *operand, const char *what) {
  const gpuprim_expression *expression = &evaluate->expression;
  if (operand->rank != expression->rank || (operand->rank && operand->shape[0] != expression->shape[0]))
    return FAIL(&last_error, GPUPRIM_INVALID, "%s has a length, but its outermost axis is not that of the shape", what);
  return length_to_wire(evaluate->call.gpu, &operand->length, &evaluate->body.length);
}

/* A flat view is quicker to send and to decode, and has any shape of its count. So it can stand for a contiguous
 * operand of the expression's shape, or for one element. */
static gpuprim_status take_operand(struct evaluate_call *evaluate, const gpuprim_operand *operand, const char *what,
                                   wire_view *wire, struct layout *layout) {
  TRY(named_operand_layout(operand, what, layout));
  const gpuprim_view view = {operand->buffer, operand->type, operand->offset, layout_count(layout)};
  if (operand->buffer)
    TRY(view_to_wire(evaluate->call.gpu, &view, what, wire));
  else
    *wire = (wire_view){0, GPUPRIM_I64, view.offset, view.count, NULL};
  const bool is_flat = view.count == 1 ? layout->rank <= evaluate->expression.rank
                                       : has_the_shape(&evaluate->expression, layout) && layout_is_contiguous(layout);
  wire->layout = is_flat ? NULL : layout;
  return view_is_given(&operand->length) ? take_length(evaluate, operand, what) : GPUPRIM_OK;
}

static gpuprim_status take_expression(struct evaluate_call *evaluate) {
  const gpuprim_expression *expression = &evaluate->expression;
  struct evaluate_body *body = &evaluate->body;
  TRY(check_list(expression->steps, expression->step_count, GPUPRIM_MAX_STEPS, "steps"));
  TRY(check_list(expression->shape, expression->rank, GPUPRIM_MAX_RANK, "dimensions"));
  TRY(check_list(expression->inputs, expression->input_count, GPUPRIM_MAX_INPUTS, "inputs"));
  TRY(check_list(expression->outputs, expression->output_count, GPUPRIM_MAX_OUTPUTS, "outputs"));
  TRY(check_list(expression->scalars, expression->scalar_count, GPUPRIM_MAX_SCALARS, "scalars"));
  body->steps = (wire_binary){expression->steps ? (const char *)expression->steps : "",
                              expression->step_count * sizeof *expression->steps};
  body->axes = expression->axes;
  body->length = (wire_view){0};
  TRY(length_to_wire(evaluate->call.gpu, &expression->length, &body->length));
  body->shape.count = expression->rank;
  for (uint32_t i = 0; i < expression->rank; i++)
    body->shape.items[i] = expression->shape[i];
  body->scalars.count = expression->scalar_count;
  for (uint32_t i = 0; i < expression->scalar_count; i++)
    body->scalars.items[i] = expression->scalars[i];
  struct layout *layout = evaluate->layouts;
  body->inputs.count = expression->input_count;
  for (uint32_t i = 0; i < expression->input_count; i++)
    TRY(take_operand(evaluate, &expression->inputs[i], input_names[i], &body->inputs.items[i], layout++));
  body->outputs.count = expression->output_count;
  for (uint32_t i = 0; i < expression->output_count; i++)
    TRY(take_operand(evaluate, &expression->outputs[i], output_names[i], &body->outputs.items[i], layout++));
  return GPUPRIM_OK;
}

gpuprim_status gpuprim_evaluate_sized(gpuprim *gpu, const gpuprim_expression *expression, size_t expression_size,
                                      const gpuprim_env *env, size_t env_size) {
  struct evaluate_call evaluate;
  TRY(call_begin(&evaluate.call, gpu, env, env_size));
  TRY(need(expression, "the expression"));
  TRY(take_options(&evaluate.expression, sizeof evaluate.expression, expression, expression_size,
                   "gpuprim_expression"));
  if (gpu->version < 2)
    return FAIL(&last_error, GPUPRIM_UNSUPPORTED, "gpuprimd %s takes no expressions", gpu->device.daemon_version);
  TRY(take_expression(&evaluate));
  return call_make(&evaluate.call, MESSAGE_EVALUATE, &evaluate.body);
}
