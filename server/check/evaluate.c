/* Expressions: a message becomes a `struct evaluation`. Its steps are checked when they first come, and what is checked
 * here is how the shape, the operands and the scalars suit them. */
#include "kernels/expression/evaluation.h"
#include "kernels/scalar.h"
#include "proto/steps.h"
#include "server/check/check.h"
#include "server/check/overlap.h"

#include <inttypes.h>

enum {
  MOST_OVERLAP_TRIES = 8192,         /* for all pairs of operands together: some 120 µs of the loop thread */
  MOST_INSTRUCTIONS_PER_NS = 200000, /* far more than any device runs */
  CPU_PATIENCE = 10,                 /* times the time limit, since the same work takes it so much longer */
};

struct checking {
  struct request *request;
  const struct evaluate_body *body;
  const struct expression *expression;
  struct evaluation *evaluation;
  uint32_t line_axes;
  unsigned overlap_tries;
  struct layout shapes[2]; /* of the elements and of the lines, with the strides of row-major order */
  struct error *error;
};

#define REFUSE(...) FAIL(checking->error, GPUPRIM_INVALID, __VA_ARGS__)

static gpuprim_status check_counts(const struct checking *checking) {
  const struct evaluate_body *body = checking->body;
  const struct expression *expression = checking->expression;
  if (body->inputs.count < expression->named_inputs)
    return REFUSE("a step reads input %u, but there are only %" PRIu64, expression->named_inputs - 1,
                  body->inputs.count);
  if (body->scalars.count < expression->named_scalars)
    return REFUSE("a step reads scalar %u, but there are only %" PRIu64, expression->named_scalars - 1,
                  body->scalars.count);
  if (body->outputs.count < expression->output_count)
    return REFUSE("a step writes output %u, but there are only %" PRIu64, expression->output_count - 1,
                  body->outputs.count);
  if (body->outputs.count > expression->output_count)
    return REFUSE("no step writes output %u", expression->output_count);
  return GPUPRIM_OK;
}

/* The operands, and then the scalars, follow the evaluation in the request's block. */
static gpuprim_status make_room(struct checking *checking) {
  const struct expression *expression = checking->expression;
  struct request *request = checking->request;
  const uint32_t count = expression->input_count + expression->output_count;
  TRY(request_reserve_uses(request, count + !!checking->body->length.type, checking->error));
  TRY(check_block(request,
                  sizeof(struct evaluation) + count * sizeof(struct evaluated) +
                      expression->scalar_count * sizeof(uint64_t),
                  checking->error));
  struct evaluation *evaluation = checking->evaluation = request->block;
  struct evaluated *operands = (struct evaluated *)(evaluation + 1);
  explicit_bzero(evaluation, sizeof *evaluation + count * sizeof *operands);
  evaluation->expression = expression;
  evaluation->operands = operands;
  evaluation->scalars = (uint64_t *)(operands + count);
  return GPUPRIM_OK;
}

/* Stays at the greatest number after an overflow, unless an extent of 0 follows. */
static uint64_t times(uint64_t product, uint64_t extent) {
  return __builtin_mul_overflow(product, extent, &product) ? UINT64_MAX : product;
}

static gpuprim_status check_shape(struct checking *checking) {
  const struct evaluate_body *body = checking->body;
  const enum expression_form form = checking->expression->form;
  struct evaluation *evaluation = checking->evaluation;
  if (body->shape.count > LAYOUT_RANK)
    return FAIL(checking->error, GPUPRIM_LIMIT, "the shape has %" PRIu64 " dimensions, and the limit is %d",
                body->shape.count, LAYOUT_RANK);
  const uint32_t rank = evaluation->rank = (uint32_t)body->shape.count;
  if (body->axes >> rank)
    return REFUSE("there is no axis %d in a shape of rank %u", 31 - __builtin_clz(body->axes), rank);
  if (body->axes && !checking->expression->has_lines)
    return REFUSE("there are axes, but no step reduces or scans along them");
  checking->line_axes = form == EXPRESSION_SELECT ? (1U << rank) - 1 : form == EXPRESSION_MAP ? 0 : body->axes;
  uint64_t groups[2] = {1, 1}, strides[2] = {1, 1};
  for (uint32_t axis = rank; axis--;) {
    const uint64_t extent = evaluation->shape[axis] = body->shape.items[axis];
    uint64_t *group = &groups[checking->line_axes >> axis & 1];
    *group = times(*group, extent);
    for (unsigned per_line = 0; per_line < 2; per_line++) {
      struct layout *shape = &checking->shapes[per_line];
      shape->shape[axis] = per_line && body->axes >> axis & 1 ? 1 : extent;
      shape->strides[axis] = shape->shape[axis] == 1 ? 0 : (int64_t)strides[per_line];
      strides[per_line] *= shape->shape[axis];
    }
  }
  checking->shapes[0].rank = checking->shapes[1].rank = rank;
  evaluation->lines = groups[0];
  evaluation->line_length = groups[1];
  if (groups[0] > MOST_ELEMENTS || times(groups[0], groups[1]) > MOST_ELEMENTS)
    return FAIL(checking->error, GPUPRIM_LIMIT, "the shape passes the limit of 2^48 elements");
  if (form == EXPRESSION_ROWS && evaluation->lines && evaluation->line_length > GPUPRIM_MAX_ROW)
    return FAIL(checking->error, GPUPRIM_LIMIT,
                "a line has %" PRIu64 " elements, and the limit is %d where a reduction comes back to them: store the "
                "reduction first",
                evaluation->line_length, GPUPRIM_MAX_ROW);
  return GPUPRIM_OK;
}

static gpuprim_status check_scalars(const struct checking *checking) {
  uint64_t *scalars = (uint64_t *)checking->evaluation->scalars;
  for (uint32_t place = 0; place < checking->expression->scalar_count; place++) {
    const struct port *port = &checking->expression->scalar_ports[place];
    if (scalar_fit(checking->body->scalars.items[port->number], port->type, "", &scalars[place], checking->error))
      return REFUSE("scalar %u%s", port->number, checking->error->message);
    scalars[place] = value_bits(port->type, scalars[place]);
  }
  return GPUPRIM_OK;
}

static bool is_output(const struct checking *checking, uint32_t place) {
  return place >= checking->expression->input_count;
}

static const char *name_of(const struct checking *checking, uint32_t place) {
  return (is_output(checking, place) ? output_names : input_names)[checking->expression->ports[place].number];
}

/* The outputs of select, store_kept and count, which do not have the shape. */
static gpuprim_status check_list(const struct checking *checking, uint32_t place, const wire_view *view) {
  const uint8_t code = checking->expression->ports[place].code;
  const char *what = name_of(checking, place);
  TRY(check_view(checking->request, view, true, what, &checking->evaluation->operands[place].operand, checking->error));
  if (code == GPUPRIM_STEP_STORE_KEPT && view->count != 1)
    return REFUSE("%s has %" PRIu64 " elements, but store_kept writes 1", what, view->count);
  const uint64_t elements = evaluation_elements(checking->evaluation);
  const uint64_t most = view->type == GPUPRIM_I32 ? INT32_MAX : view->type == GPUPRIM_U32 ? UINT32_MAX : INT64_MAX;
  if (code != GPUPRIM_STEP_SELECT && elements > most)
    return REFUSE("%s is %s, but may have to hold %" PRIu64, what, gpuprim_type_name(view->type), elements);
  return GPUPRIM_OK;
}

static gpuprim_status check_place(const struct checking *checking, uint32_t place) {
  const struct port *port = &checking->expression->ports[place];
  const bool writes = is_output(checking, place);
  const wire_view *view = &(writes ? checking->body->outputs.items : checking->body->inputs.items)[port->number];
  const char *what = name_of(checking, place);
  struct evaluated *operand = &checking->evaluation->operands[place];
  if (port->code == GPUPRIM_STEP_INDEX ? view->buffer : !view->buffer)
    return REFUSE("%s has %s buffer, but its step is %s", what, view->buffer ? "a" : "no",
                  gpuprim_step_name(port->code));
  if (view->type != port->type)
    return REFUSE("%s is %s, but its step's type is %s", what, gpuprim_type_name(view->type),
                  gpuprim_type_name(port->type));
  if (port->code >= GPUPRIM_STEP_SELECT)
    return check_list(checking, place, view);
  TRY(check_strides(view, &checking->shapes[port->per_line], !writes, what, operand->strides, checking->error));
  operand->first = (int64_t)view->offset;
  if (port->code == GPUPRIM_STEP_INDEX)
    return GPUPRIM_OK;
  if (!view->count)
    memset(operand->strides, 0, sizeof operand->strides); /* nothing bounds those of no elements */
  return check_borrowed_operand(checking->request, view, writes, what, &operand->operand, checking->error);
}

static uint32_t place_of(const struct checking *checking, const struct use *use) {
  return (uint32_t)((const struct evaluated *)use->operand - checking->evaluation->operands);
}

static bool lies_exactly_on(const struct checking *checking, const struct use *output, const struct use *input) {
  const struct evaluated *one = (const struct evaluated *)output->operand, *other = (struct evaluated *)input->operand;
  return output->begin == input->begin && output->end == input->end &&
         !memcmp(one->strides, other->strides, checking->evaluation->rank * sizeof *one->strides);
}

static gpuprim_status check_overlap(struct checking *checking, const struct use *output, const struct use *other) {
  const struct port *ports = checking->expression->ports;
  const uint32_t place = place_of(checking, output);
  const bool is_length = other->operand == &checking->evaluation->length;
  const bool may_coincide = !is_length && ports[place].code == GPUPRIM_STEP_STORE &&
                            ports[place_of(checking, other)].code == GPUPRIM_STEP_INPUT;
  if (may_coincide && lies_exactly_on(checking, output, other)) {
    checking->evaluation->in_place = true;
    return GPUPRIM_OK;
  }
  const char *name = name_of(checking, place),
             *other_name = is_length ? "the length" : name_of(checking, place_of(checking, other));
  const enum overlap overlap =
      overlap_between(output->operand, other->operand, other->end - 1 - output->begin, &checking->overlap_tries);
  if (overlap == OVERLAP_FOUND)
    return REFUSE("%s overlaps %s%s", name, other_name, may_coincide ? " without lying exactly on it" : "");
  if (overlap == OVERLAP_UNDECIDED || checking->overlap_tries > MOST_OVERLAP_TRIES)
    return refuse_undecided(name, other_name, checking->error);
  return GPUPRIM_OK;
}

static gpuprim_status check_operands(struct checking *checking) {
  struct evaluation *evaluation = checking->evaluation;
  struct request *request = checking->request;
  for (uint32_t place = 0; place < evaluation_operand_count(evaluation); place++)
    TRY(check_place(checking, place));
  if (checking->body->length.type && !evaluation->rank)
    return REFUSE("a length needs an axis to shorten, but the shape has none");
  TRY(check_length(request, &checking->body->length, "the length", &evaluation->length, checking->error));
  const struct use *end = request->uses + request->use_count;
  for (const struct use *output = request->uses; output < end; output++)
    for (const struct use *other = request->uses; output->writes && other < end; other++)
      if ((!other->writes || other < output) && uses_overlap(output, other))
        TRY(check_overlap(checking, output, other));
  for (uint32_t place = 0; place < evaluation_operand_count(evaluation); place++)
    evaluation->operands[place].operand.layout = NULL;
  return GPUPRIM_OK;
}

/* With no elements and no lines to reduce, all that is left is to zero the bins, or the number that was selected. */
static gpuprim_status check_nothing(const struct checking *checking) {
  struct request *request = checking->request;
  for (struct use *use = request->uses; use < request->uses + request->use_count; use++) {
    const uint8_t code = use->writes ? checking->expression->ports[place_of(checking, use)].code : 0;
    if (code == GPUPRIM_STEP_COUNT || code == GPUPRIM_STEP_STORE_KEPT) {
      request->operation.out = *use->operand;
      use->operand = &request->operation.out;
    } else {
      use->end = use->begin;
    }
  }
  request->operation.kind = OPERATION_FILL;
  return check_plan(request, checking->error);
}

/* Broadcasts and indices let a few bytes ask for days of work, and nothing stops an expression once it runs. The first
 * bound keeps the back ends' estimates from overflowing. */
static gpuprim_status check_time(const struct checking *checking) {
  struct request *request = checking->request;
  const struct queue *queue = request->stream->session->queue;
  const struct device *device = &queue->backend->device;
  const uint64_t limit_ms = queue->options.kernel_time_limit_ms *
                            (uint64_t)(device->shares_host_memory && !device->most_kernel_time_ms ? CPU_PATIENCE : 1);
  const uint64_t elements = evaluation_elements(checking->evaluation);
  if (times(elements, checking->expression->cost) / MOST_INSTRUCTIONS_PER_NS <= limit_ms * NS_PER_MS) {
    TRY(request_plan(request, checking->error));
    if (request->plan.cost_ns <= limit_ms * NS_PER_MS)
      return GPUPRIM_OK;
  }
  return FAIL(checking->error, GPUPRIM_LIMIT,
              "the expression would take over %" PRIu64 " ms for its %" PRIu64
              " elements, which is the limit (--kernel-time-limit): evaluate it in parts",
              limit_ms, elements);
}

gpuprim_status check_evaluate(struct request *request, const struct message *message, struct error *error) {
  const struct evaluate_body *body = &message->body.evaluate;
  struct expressions *known = &request->stream->session->queue->store->expressions;
  TRY(expressions_find(known, body->steps.data, body->steps.size, &request->expression, error));
  request_weigh(request, request->expression->size_bytes);
  struct checking checking = {request, body, request->expression->checked, .error = error};
  TRY(check_counts(&checking));
  TRY(make_room(&checking));
  TRY(check_shape(&checking));
  TRY(check_scalars(&checking));
  TRY(check_operands(&checking));
  struct evaluation *evaluation = checking.evaluation;
  if (!evaluation->lines || (!evaluation->line_length && !checking.expression->reduction_count))
    return check_nothing(&checking);
  if (!evaluation->line_length && checking.expression->extreme)
    return evaluation_explain(evaluation, EVALUATION_NO_EXTREME, error);
  evaluation_simplify(evaluation, checking.line_axes);
  request->operation.kind = OPERATION_EVALUATE;
  request->operation.evaluation = evaluation;
  return check_time(&checking);
}
