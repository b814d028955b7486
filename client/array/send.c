/* Gives a pass's outputs their memory, and sends it. A failure, of an input or of the sending, goes to the outputs. */
#include "client/array/plan.h"

#include <gpuprim/scan.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

enum { MOST_TAGS = 64, MOST_USES = GPUPRIM_MAX_INPUTS + GPUPRIM_MAX_OUTPUTS + 2 };
enum { SHORT_STEPS = 16, MOST_SCRATCH_BYTES = 256 << 20 };

/* Requests that belong together. Once it has a failure, all that is asked of it does nothing. */
struct sending {
  struct plan *plan;
  struct order *order;
  const char *name;
  struct failure *failure;
  bool may_lack_scratch;
  gpuprim_stream *home; /* the thread's stream */
  unsigned use_count;
  struct {
    struct ledger *ledger;
    bool writes;
  } uses[MOST_USES];
};

bool must_stay_apart(const struct plan *plan, uint64_t origin, uint64_t other) {
  struct order *order = plan->nodes->storages->order;
  return origin != other && (order->has_unsent_risk || order_has_open_risk(order));
}

/* What another thread or stream has recorded takes a detour, where only its own inputs can fail it. */
static void begin(struct sending *sending, struct plan *plan, const struct node *node, const char *name) {
  sending->plan = plan;
  sending->order = plan->nodes->storages->order;
  sending->name = name;
  sending->use_count = 0;
  sending->may_lack_scratch = false;
  sending->home = sending->order->env.stream;
  sending->failure = plan->rehearses ? NULL : order_open(sending->order);
  if (!plan->rehearses && !sending->failure && node->kind != NODE_EMPTY &&
      must_stay_apart(plan, node->origin, sending->order->origin))
    sending->failure = order_take_detour(sending->order, plan->number, node->origin, name);
}

static bool is_on(const struct sending *sending) { return !sending->failure && !sending->plan->rehearses; }

static gpuprim_buffer *use(struct sending *sending, const struct node *node, bool writes) {
  if (!is_on(sending))
    return NULL;
  sending->failure =
      node->failure ? failure_retain(node->failure) : order_follow(sending->order, node->storage->ledger, writes);
  if (sending->failure)
    return NULL;
  sending->uses[sending->use_count].ledger = node->storage->ledger;
  sending->uses[sending->use_count++].writes = writes;
  return node->storage->buffer;
}

static gpuprim_view view_of(struct sending *sending, const struct node *node, bool writes) {
  return node ? (gpuprim_view){use(sending, node, writes), node->type, 0, node->count} : (gpuprim_view){0};
}

/* `heir_of` is NULL, or a node whose memory it shares until that is released. */
static void give_memory(struct sending *sending, struct node *node, const struct node *heir_of) {
  if (!is_on(sending))
    return;
  if (!heir_of)
    sending->failure = storage_new(sending->plan->nodes->storages, node_bytes(node), sending->name, &node->storage);
  else if ((node->storage = heir_of->storage))
    node->storage->references++;
}

static void drop_memory(const struct sending *sending, struct node *node) {
  storage_release(sending->plan->nodes->storages, node->storage);
  node->storage = NULL;
}

static void check(struct sending *sending, gpuprim_status status) {
  sending->failure = order_check(sending->order, status, sending->name);
}

/* A fold or a long map may take scratch memory when its turn comes. If that is in doubt, it runs alone. This comes
 * before its uses. */
static void expect_scratch(struct sending *sending, uint64_t elements) {
  if (is_on(sending) && (sending->may_lack_scratch = !storages_keep_room(sending->plan->nodes->storages,
                                                                         MIN(elements / 8, MOST_SCRATCH_BYTES), false)))
    order_drain(sending->order);
}

/* Whether the request that has just been sent found none. It has then changed nothing, and there is a failure. */
static bool lacked_scratch(struct sending *sending) {
  struct order *order = sending->order;
  if (!sending->may_lack_scratch || sending->failure)
    return false;
  const gpuprim_ticket ticket = order_sent(order, sending->name);
  order_expose(order, ticket);
  const gpuprim_status status = gpuprim_wait_ticket(order->gpu, ticket, GPUPRIM_FOREVER);
  if (status != GPUPRIM_OUT_OF_MEMORY)
    return false;
  check(sending, status);
  struct failure *of_stream = order_judge(order, ticket, status);
  failure_dismiss(of_stream);
  failure_release(of_stream);
  return true;
}

static gpuprim_ticket note_uses(struct sending *sending) {
  if (sending->plan->rehearses || !sending->order->chain)
    return (gpuprim_ticket){0};
  const gpuprim_ticket ticket = order_sent(sending->order, sending->name);
  for (unsigned i = 0; !sending->failure && i < sending->use_count; i++)
    ledger_note(sending->uses[i].ledger, ticket, sending->uses[i].writes);
  return ticket;
}

static void pass_failure_on(const struct sending *sending, struct node *node) {
  if (!sending->failure)
    return;
  node->failure = failure_retain(sending->failure);
  sending->order->mishaps++;
  drop_memory(sending, node);
}

static bool refuse(struct sending *sending) {
  order_come_home(sending->order, sending->home);
  sending->plan->refusal = sending->failure;
  return false;
}

static bool end(struct sending *sending) {
  struct order *order = sending->order;
  if (sending->may_lack_scratch)
    order_drain(order); /* so that any other failure reaches the ledgers */
  if (order->env.stream != sending->home) {
    if (order->has_unsent_risk && order->chain)
      order_note_risk(order, order_unfinished(order, order_stream(order)));
    order_come_home(order, sending->home);
  }
  order_keep(order, sending->failure);
  failure_release(sending->failure);
  return true;
}

static bool is_watched(const struct sending *sending) { return sending->plan->visit && !sending->failure; }

static void tell_of_request(const struct sending *sending, const struct node *node, gpuprim_pass pass) {
  pass.operations = node->name;
  pass.tags = &node->tag;
  pass.tag_count = node->tag != 0;
  if (is_watched(sending))
    sending->plan->visit(&pass, sending->plan->context);
}

bool send_empty(struct plan *plan, struct node *node) {
  struct sending sending;
  begin(&sending, plan, node, node->name);
  give_memory(&sending, node, NULL);
  if (sending.failure)
    return refuse(&sending);
  use(&sending, node, true);
  note_uses(&sending);
  pass_failure_on(&sending, node);
  return end(&sending);
}

static gpuprim_status request_product(const struct order *order, const struct node *node, gpuprim_view in,
                                      gpuprim_view length, gpuprim_view out) {
  gpuprim_scan_options options = {.op = GPUPRIM_PROD, .exclusive = node->exclusive, .length = length};
  if (!node->sources[SOURCE_LENGTH]) {
    options.shape = node->window->shape;
    options.rank = node->window->rank;
    options.axis = 1;
  }
  return (node->runs ? gpuprim_scan : gpuprim_reduce)(order->gpu, in, out, &options, &order->env);
}

static gpuprim_status request_extreme(const struct order *order, const struct node *node, gpuprim_view in,
                                      gpuprim_view out) {
  const uint64_t shape[] = {node->window->shape[0], 1, node->window->shape[2]};
  return (node->code == GPUPRIM_MIN ? gpuprim_argmin_strided : gpuprim_argmax_strided)(
      order->gpu, window_operand(node->window, in.buffer, in.type), gpuprim_operand_of(out, 3, shape), &order->env);
}

bool send_request(struct plan *plan, struct node *node) {
  struct sending sending;
  const struct node *source = node->sources[0];
  const bool is_product = node->kind == NODE_PRODUCT;
  const uint64_t elements = window_count(node->window);
  begin(&sending, plan, node, node->name);
  give_memory(&sending, node, NULL);
  if (sending.failure)
    return refuse(&sending);
  expect_scratch(&sending, elements);
  const gpuprim_view in = view_of(&sending, source, false);
  const gpuprim_view length = view_of(&sending, node->sources[SOURCE_LENGTH], false);
  const gpuprim_view out = view_of(&sending, node, true);
  if (is_on(&sending))
    check(&sending, is_product ? request_product(sending.order, node, in, length, out)
                               : request_extreme(sending.order, node, in, out));
  if (lacked_scratch(&sending)) {
    drop_memory(&sending, node);
    return refuse(&sending);
  }
  tell_of_request(&sending, node,
                  (gpuprim_pass){.kind = is_product ? "product" : "extreme",
                                 .elements = elements,
                                 .read_bytes = elements * element_bytes(source),
                                 .written_bytes = node_bytes(node),
                                 .ticket = note_uses(&sending)});
  pass_failure_on(&sending, node);
  return end(&sending);
}

static uint64_t copy_part(struct sending *sending, const struct node *update, const struct window *part) {
  const uint64_t count = window_count(part);
  if (count && is_on(sending))
    check(sending, gpuprim_copy_strided(
                       sending->order->gpu, window_operand(part, update->sources[0]->storage->buffer, update->type),
                       window_operand(part, update->storage->buffer, update->type), &sending->order->env));
  return count;
}

static uint64_t copy_range(struct sending *sending, const struct node *update, uint64_t first, uint64_t end) {
  return copy_part(sending, update, &(struct window){1, first, {end - first}, {1}});
}

/* Copies what lies before and behind an update's window, and in its gaps along each axis. */
static uint64_t copy_surroundings(struct sending *sending, const struct node *update) {
  const struct window sorted = window_sorted(update->window);
  uint64_t span = 1, count = 0;
  for (uint32_t axis = sorted.rank; axis--; span += (uint64_t)sorted.strides[axis] * (sorted.shape[axis] - 1)) {
    struct window gaps = sorted;
    gaps.rank = axis + 2;
    gaps.offset += span;
    gaps.shape[axis]--;
    gaps.shape[axis + 1] = (uint64_t)sorted.strides[axis] - span;
    gaps.strides[axis + 1] = 1;
    count += copy_part(sending, update, &gaps);
  }
  count += copy_range(sending, update, 0, sorted.offset);
  return count + copy_range(sending, update, sorted.offset + span, update->count);
}

static void prepare_update(struct sending *sending, struct node *update, enum placement placement) {
  const struct node *old = update->sources[0];
  if (is_on(sending))
    sending->failure = placement == PLACE_ON_OLD ? failure_retain(old->failure) : NULL;
  if (placement == PLACE_ON_OLD || update->sources[1]->count == old->count)
    return;
  use(sending, old, false);
  const uint64_t count =
      placement == PLACE_ON_COPY ? copy_range(sending, update, 0, old->count) : copy_surroundings(sending, update);
  const uint64_t size_bytes = count * gpuprim_type_size(update->type);
  gpuprim_pass told = {.kind = "copy", .elements = count, .read_bytes = size_bytes, .written_bytes = size_bytes};
  if (is_on(sending) && sending->plan->visit)
    told.ticket = gpuprim_last_ticket(sending->order->gpu, sending->order->env.stream);
  tell_of_request(sending, update, told);
}

/* An input that nothing needs afterwards, and that is read only at the element that is being written. A write must
 * follow other streams' reads, and would fail with them. */
static const struct node *find_donor(struct order *order, const struct pass *pass, const struct pass_operand *output) {
  const struct pass_operand *end = pass->inputs + pass->has.inputs;
  for (const struct pass_operand *input = pass->inputs; output->kind == GPUPRIM_STEP_STORE && input < end; input++) {
    const struct node *node = input->node;
    bool suits = input->kind == GPUPRIM_STEP_INPUT && node->storage && !node->foreign &&
                 node->storage->references == 1 && !node->mark.holders[ALL_HOLDERS] &&
                 node->count == output->node->count && node_bytes(node) == node_bytes(output->node);
    for (const struct pass_operand *other = pass->inputs; suits && other < end; other++)
      suits = other->node != node || other->frame == WHOLE_FRAME;
    if (suits && (ledger_is_at_hand(order, node->storage->ledger) || !order_has_open_risk(order)))
      return node;
  }
  return NULL;
}

/* Of the operation that is likeliest to fail. */
static const char *name_of(const struct pass *pass) {
  for (unsigned i = 0; pass->length && i < pass->has.steps; i++) {
    const gpuprim_step *step = &pass->steps[i];
    if (step->code == GPUPRIM_STEP_REDUCE && (step->arguments[1] == GPUPRIM_MIN || step->arguments[1] == GPUPRIM_MAX))
      return pass->step_nodes[i]->name;
  }
  return pass->outputs[0].node->name;
}

static uint64_t distinct_bytes(const gpuprim_operand *operand) {
  uint64_t size_bytes = gpuprim_type_size(operand->type);
  for (uint32_t axis = 0; axis < operand->rank; axis++)
    size_bytes *= operand->strides[axis] ? operand->shape[axis] : 1;
  return size_bytes;
}

/* Several views of a node take no more than the whole of it. */
static uint64_t bytes_read(const struct pass *pass, const gpuprim_operand *inputs) {
  uint64_t total = 0;
  uint32_t counted = 0;
  for (unsigned i = 0; i < pass->has.inputs; i++) {
    const struct node *node = pass->inputs[i].node;
    uint64_t size_bytes = 0;
    for (unsigned k = i; pass->inputs[i].kind != GPUPRIM_STEP_INDEX && k < pass->has.inputs; k++)
      if (pass->inputs[k].node == node && !(counted >> k & 1)) {
        counted |= 1U << k;
        size_bytes += distinct_bytes(&inputs[k]);
      }
    total += size_bytes < node_bytes(node) ? size_bytes : node_bytes(node);
  }
  return total;
}

static void tell_of_pass(const struct plan *plan, const gpuprim_expression *expression, gpuprim_ticket ticket) {
  static const char *const kinds[] = {"map", "reduce", "scan", "select", "histogram"};
  const struct pass *pass = &plan->pass;
  const char *names[PASS_VISITS + GPUPRIM_MAX_OUTPUTS];
  char operations[1024] = "";
  uint64_t tags[MOST_TAGS];
  size_t name_count = 0, length = 0;
  gpuprim_pass told = {pass->rows ? "rows" : kinds[pass->has.form],
                       operations,
                       pass->elements,
                       bytes_read(pass, expression->inputs),
                       .expression = expression,
                       .tags = tags,
                       .ticket = ticket};
  for (unsigned i = 0; i < pass->has.outputs; i++)
    told.written_bytes += distinct_bytes(&expression->outputs[i]);
  for (unsigned i = 0; i < pass->has.visits + pass->has.outputs; i++) {
    const bool is_output = i >= pass->has.visits;
    const struct node *node = is_output ? pass->outputs[i - pass->has.visits].node : pass->visits[i].node;
    if (!is_output && (node->kind < NODE_MAP || (is_at_hand(node) && !pass_stores(pass, node))))
      continue;
    size_t name = 0, tag = 0;
    while (name < name_count && strcmp(names[name], node->name) != 0)
      name++;
    if (name == name_count && length < sizeof operations) {
      names[name_count++] = node->name;
      length += (size_t)snprintf(operations + length, sizeof operations - length, "%s%s", name ? ", " : "", node->name);
    }
    while (tag < told.tag_count && tags[tag] != node->tag)
      tag++;
    if (node->tag && tag == told.tag_count && tag < MOST_TAGS)
      tags[told.tag_count++] = node->tag;
  }
  plan->visit(&told, plan->context);
}

static inline gpuprim_operand operand_of(struct sending *sending, const struct pass_operand *operand, bool writes) {
  struct window window;
  pass_window(&sending->plan->pass, operand, &window);
  return window_operand(&window, operand->kind == GPUPRIM_STEP_INDEX ? NULL : use(sending, operand->node, writes),
                        operand->node->type);
}

static bool place_outputs(struct sending *sending, enum placement placement) {
  const struct pass *pass = &sending->plan->pass;
  const struct pass_operand *end = pass->outputs + pass->has.outputs;
  for (const struct pass_operand *output = pass->outputs; output < end && is_on(sending); output++)
    if (output->node->kind == NODE_UPDATE)
      give_memory(sending, output->node, placement == PLACE_ON_OLD ? output->node->sources[0] : NULL);
    else
      give_memory(sending, output->node,
                  pass->outputs->node->kind == NODE_UPDATE ? NULL : find_donor(sending->order, pass, output));
  return !sending->failure;
}

static bool refuse_pass(struct sending *sending) {
  for (unsigned i = 0; i < sending->plan->pass.has.outputs; i++)
    drop_memory(sending, sending->plan->pass.outputs[i].node);
  return refuse(sending);
}

bool send_pass(struct plan *plan, enum placement placement) {
  const struct pass *pass = &plan->pass;
  gpuprim_operand inputs[GPUPRIM_MAX_INPUTS], outputs[GPUPRIM_MAX_OUTPUTS];
  struct sending sending;
  begin(&sending, plan, pass->outputs[0].node, name_of(pass));
  if (!place_outputs(&sending, placement))
    return refuse_pass(&sending);
  if (pass->has.form != FORM_MAP || pass->has.steps > SHORT_STEPS)
    expect_scratch(&sending, pass->elements);
  for (unsigned i = 0; i < pass->has.inputs; i++)
    inputs[i] = operand_of(&sending, &pass->inputs[i], false);
  const gpuprim_expression expression = {.steps = pass->steps,
                                         .inputs = inputs,
                                         .outputs = outputs,
                                         .scalars = pass->scalars,
                                         .shape = pass->shape,
                                         .step_count = pass->has.steps,
                                         .input_count = pass->has.inputs,
                                         .output_count = pass->has.outputs,
                                         .scalar_count = pass->has.scalars,
                                         .rank = pass->rank,
                                         .axes = pass->axes,
                                         .length = view_of(&sending, pass->length, false)};
  for (unsigned i = 0; i < pass->has.outputs; i++) {
    const struct pass_operand *output = &pass->outputs[i];
    if (output->node->kind == NODE_UPDATE)
      prepare_update(&sending, output->node, placement);
    outputs[i] = operand_of(&sending, output, true);
  }
  if (is_on(&sending))
    check(&sending, gpuprim_evaluate(sending.order->gpu, &expression, &sending.order->env));
  if (lacked_scratch(&sending))
    return refuse_pass(&sending);
  for (unsigned i = 0; is_on(&sending) && i < pass->has.outputs; i++)
    if (pass->outputs[i].node->kind != NODE_UPDATE)
      pass->outputs[i].node->storage->ledger->made = (gpuprim_ticket){0};
  const gpuprim_ticket ticket = note_uses(&sending);
  if (is_watched(&sending))
    tell_of_pass(plan, &expression, ticket);
  for (unsigned i = 0; i < pass->has.outputs; i++)
    pass_failure_on(&sending, pass->outputs[i].node);
  return end(&sending);
}
