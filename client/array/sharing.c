/* Memory that others reach too: the caller's own buffers, published arrays, and loans. Such a cell is pinned. */
#include "client/array/sharing.h"

#include "client/calls/call.h"

bool cell_pin(struct operation *operation, struct cell *cell) {
  cell_restore_formula(operation->graph, cell);
  if (!cell->pins && operation_store(operation, cell->node, NULL) && cell->node->references > 1) {
    const unsigned held = operation->held_count;
    const struct value whole = {.node = cell->node, .type = cell->node->type, .rank = 1, .shape = {cell->node->count}};
    struct node *copy = value_copy(operation, whole).node;
    if (operation_store(operation, copy, NULL))
      cell_set(operation->graph, cell, copy);
    operation_let_go(operation, held);
  }
  if (operation->failure)
    return false;
  node_part_twins(cell->node);
  cell->node->known = false;
  cell->node->limit = 0;
  cell->pins++;
  return true;
}

/* The first use comes after what the stream holds now. A request of ours stands for that. */
static void follow_stream(struct operation *operation, struct ledger *ledger) {
  struct order *order = &operation->graph->order;
  if (!operation_take(operation, order_open(order)))
    return;
  if (operation_take(operation, order_follow(order, ledger, true)))
    operation_take(operation,
                   order_check(order, gpuprim_after(order->gpu, (gpuprim_ticket){0}, &order->env), operation->name));
  const gpuprim_ticket ticket = order_sent(order, operation->name);
  if (!operation->failure)
    ledger_note(ledger, ticket, true);
}

/* A node for all elements of a buffer. It does not take over the handle after a failure. */
static struct node *wrap_buffer(struct operation *operation, gpuprim_buffer *buffer, gpuprim_type type,
                                bool owns_handle) {
  struct node *node = operation_node(operation, NODE_DATA, type, gpuprim_buffer_view(buffer, type).count, NULL, NULL);
  if (node && (node->storage = storage_wrap(&operation->graph->storages, buffer, owns_handle))) {
    node->foreign = true;
    return node;
  }
  operation_take(operation, &failure_no_memory);
  return NULL;
}

static gpuprim_array *end_wrapped(struct operation *operation, struct node *node, gpuprim_array *like,
                                  gpuprim_sharing sharing) {
  if (sharing > GPUPRIM_CONSTANT)
    operation_fail(operation, GPUPRIM_INVALID, "%u is no way of sharing", sharing);
  struct cell *cell = cell_new(operation, node);
  if (cell && node) {
    cell->pins = sharing != GPUPRIM_CONSTANT;
    like->type = node->type;
    like->read_only = sharing != GPUPRIM_WRITABLE;
  }
  return operation_end_with(operation, cell, like);
}

static bool check_operand(struct operation *operation, const gpuprim_operand *operand, struct window *window) {
  uint64_t least, greatest;
  if (!operand || !operand->buffer || operand->mistake)
    return operation_fail(operation, GPUPRIM_INVALID, "%s",
                          operand && operand->mistake ? operand->mistake : "the operand has no buffer");
  if (!check_type(operation, operand->type) || !check_shape(operation, operand->rank, operand->shape))
    return false;
  if (operand->length.buffer)
    return operation_fail(operation, GPUPRIM_UNSUPPORTED,
                          "the operand has a length: wrap that too, and truncate by it");
  window_fill(window, operand->rank, operand->shape);
  if (!window_count(window))
    return true;
  window->offset = operand->offset;
  for (uint32_t axis = 0; axis < window->rank; axis++)
    window->strides[axis] = operand->shape[axis] > 1 ? operand->strides[axis] : 0;
  return (window_bounds(window, &least, &greatest) &&
          greatest < gpuprim_buffer_view(operand->buffer, operand->type).count) ||
         operation_fail(operation, GPUPRIM_OUT_OF_RANGE, "the operand leaves its buffer");
}

gpuprim_array *gpuprim_array_wrap_operand(gpuprim_graph *graph, const gpuprim_operand *operand,
                                          gpuprim_sharing sharing) {
  struct operation operation;
  gpuprim_array like = {0};
  struct node *node = NULL;
  if (operation_begin(&operation, "wrap", graph) && check_operand(&operation, operand, &like.window) &&
      (node = wrap_buffer(&operation, operand->buffer, operand->type, false)))
    follow_stream(&operation, node->storage->ledger);
  return end_wrapped(&operation, node, &like, sharing);
}

bool operation_come_back(struct operation *operation, gpuprim_status status) {
  struct order *order = &operation->graph->order;
  operation_return(operation);
  if (!status)
    return true;
  operation_fail(operation, status, "%s", gpuprim_last_error());
  if (!order_open(order))
    order_poll(order, order_unfinished(order, order_stream(order)));
  return false;
}

gpuprim_array *gpuprim_array_attach(gpuprim_graph *graph, const char *name, gpuprim_sharing sharing) {
  struct operation operation;
  gpuprim_array like = {0};
  struct node *node = NULL;
  gpuprim_view view;
  if (!operation_begin(&operation, "attach", graph))
    return end_wrapped(&operation, NULL, &like, sharing);
  const gpuprim_env env = operation_leave(&operation);
  const gpuprim_attach_options options = {.writable = sharing == GPUPRIM_WRITABLE};
  if (operation_come_back(&operation, gpuprim_attach(graph->order.gpu, &view, name, &options, &env))) {
    const gpuprim_entry *entry = gpuprim_buffer_entry(view.buffer);
    if (check_shape(&operation, entry->rank, entry->shape) &&
        (node = wrap_buffer(&operation, view.buffer, view.type, true)))
      window_fill(&like.window, entry->rank, entry->shape);
    else
      graph->order.requests += !gpuprim_buffer_destroy(graph->order.gpu, view.buffer, &graph->order.env);
  }
  return end_wrapped(&operation, node, &like, sharing);
}

static bool can_share_as_it_is(const gpuprim_array *array) {
  const struct node *node = array->cell->node;
  return !array->read_only && window_count(&array->window) == node->count && window_is_contiguous(&array->window) &&
         !(node->foreign && gpuprim_buffer_entry(node->storage->buffer));
}

gpuprim_status gpuprim_array_publish_sized(const char *name, gpuprim_array *array, const gpuprim_publish_options *given,
                                           size_t given_size) {
  struct operation operation;
  gpuprim_publish_options options;
  TRY(take_options(&options, sizeof options, given, given_size, "gpuprim_publish_options"));
  if (!operation_begin_on(&operation, "publish", &array, 1) || !array_resolve(&operation, array))
    return operation_end(&operation);
  struct order *order = &operation.graph->order;
  const bool as_it_is = can_share_as_it_is(array);
  struct node *node = as_it_is ? NULL : value_copy(&operation, value_of(&operation, array)).node;
  if (as_it_is ? !cell_pin(&operation, array->cell) : !operation_store(&operation, node, NULL))
    return operation_end(&operation);
  struct storage *storage = (as_it_is ? array->cell->node : node)->storage;
  if (storage->ledger->mappings)
    operation_await_program(&operation);
  if (!order_knows(order, storage->ledger->written))
    operation_await(&operation, storage->ledger->written, GPUPRIM_FOREVER);
  if (operation_take(&operation, ledger_failure(storage->ledger))) {
    options.shape = array->window.shape;
    options.rank = array->window.rank;
    const gpuprim_env env = operation_leave(&operation);
    if (operation_come_back(&operation,
                            gpuprim_publish(order->gpu, name, storage->buffer, array->type, &options, &env)))
      ledger_share(order, storage->ledger, storage->buffer);
  }
  array->cell->pins -= as_it_is && operation.failure;
  return operation_end(&operation);
}

struct loan {
  struct node *node, *length;
  bool pinned, copied, on_host, is_result;
  bool may_lack_scratch; /* in the first */
  gpuprim_ticket before;
};

static void end_loan(gpuprim_graph *graph, gpuprim_loan *loan) {
  struct loan *record = loan->record;
  if (!record)
    return;
  loan->array->cell->pins -= record->pinned;
  node_release(&graph->nodes, record->node);
  node_release(&graph->nodes, record->length);
  array_release(loan->array);
  free(record);
  loan->record = NULL;
}

static bool needs_copy(const gpuprim_loan *loan) {
  return !loan->strided && !window_is_contiguous(&loan->array->window);
}

/* Finds the node that is lent. It is still pending, unless it is written where it lies. */
static void start_loan(struct operation *operation, gpuprim_loan *loan) {
  gpuprim_array *array = loan->array;
  struct loan *record = loan->record = operation->failure ? NULL : calloc(1, sizeof *record);
  if (!record) {
    operation_take(operation, &failure_no_memory);
    return;
  }
  array->references++;
  const unsigned held = operation->held_count;
  record->copied = needs_copy(loan);
  record->is_result = array->cell->node->kind == NODE_EMPTY;
  record->pinned = loan->writes && !record->copied && cell_pin(operation, array->cell);
  if (record->pinned && record->is_result)
    array->cell->node->storage->ledger->made = (gpuprim_ticket){0};
  struct node *node =
      record->copied ? value_copy(operation, value_of(operation, array)).node : array_base(operation, array);
  record->node = node ? node_retain(node) : NULL;
  record->length = array->length ? node_retain(array->length) : NULL;
  record->on_host = operation->on_host;
  operation_let_go(operation, held);
}

static bool follow_loans(struct operation *operation, const gpuprim_loan *loans, size_t count) {
  struct order *order = &operation->graph->order;
  for (const gpuprim_loan *loan = loans; loan < loans + count; loan++) {
    const struct loan *record = loan->record;
    operation_take(operation, order_follow(order, record->node->storage->ledger, loan->writes));
    if (record->length)
      operation_take(operation, order_follow(order, record->length->storage->ledger, false));
  }
  return !operation->failure;
}

static void describe_loan(gpuprim_loan *loan, gpuprim_ticket before) {
  struct loan *record = loan->record;
  const gpuprim_array *array = loan->array;
  struct window window = array->window;
  if (!loan->strided) {
    window_fill(&window, window.rank, window.shape);
    window.offset = record->copied ? 0 : array->window.offset;
  }
  gpuprim_buffer *buffer = record->node->storage->buffer;
  loan->operand = window_operand(&window, buffer, array->type);
  loan->view =
      loan->strided ? (gpuprim_view){0} : (gpuprim_view){buffer, array->type, window.offset, window_count(&window)};
  if (record->length)
    loan->operand.length = (gpuprim_view){record->length->storage->buffer, GPUPRIM_I64, 0, 1};
  record->before = before;
}

static void check_loan(struct operation *operation, const gpuprim_loan *loan) {
  gpuprim_array *array = loan->array;
  if (!array || array->failure || array->graph != operation->graph) {
    if (array && array->failure && (!array->graph || array->graph == operation->graph))
      operation_take(operation, failure_retain(array->failure));
    operation_fail(operation, GPUPRIM_INVALID, array ? "the arrays belong to different graphs" : "an array is NULL");
    return;
  }
  if (loan->writes && (array->read_only || !window_nests(&array->window))) {
    operation_fail(operation, GPUPRIM_FORBIDDEN, "an array that is to be written is read-only");
  } else if (!loan->padded) {
    const unsigned held = operation->held_count;
    array_resolve(operation, array);
    operation_let_go(operation, held);
  }
  /* It is about to move to memory of its own. */
  if (!operation->failure && loan->writes && !array->cell->pins && array->cell->node->references > 1 &&
      cell_is_at_risk(operation, array->cell))
    operation_await_risks(operation, NULL);
}

/* The arrays that are written come first, so that one that is read too lies in the same place. */
static bool store_loans(struct operation *operation, gpuprim_loan *loans, size_t count) {
  struct plan *plan = &operation->graph->plan;
  operation_free_stranded(operation);
  for (int writes = 1; writes >= 0; writes--)
    for (size_t i = 0; i < count; i++)
      if (loans[i].writes == writes && !(writes && needs_copy(&loans[i])))
        start_loan(operation, &loans[i]);
  for (size_t i = 0; i < count; i++)
    if (!loans[i].record)
      start_loan(operation, &loans[i]);
  if (operation->failure)
    return false;
  operation_begin_plan(operation);
  for (size_t i = 0; i < count; i++) {
    const struct loan *record = loans[i].record;
    if (!record || !record->node)
      return false;
    plan_add_root(plan, record->node);
    plan_add_root(plan, record->length ? record->length : record->node);
  }
  operation_plan(operation, PLAN_ROOTS);
  for (size_t i = 0; i < count; i++) {
    const struct loan *record = loans[i].record;
    operation_take(operation, failure_retain(record->node->failure));
    operation_take(operation, failure_retain(record->length ? record->length->failure : NULL));
  }
  return !operation->failure;
}

/* No primitive takes more scratch memory than a few copies of its arrays. */
static void expect_scratch(struct operation *operation, const gpuprim_loan *loans, size_t count) {
  uint64_t size_bytes = 0;
  for (const gpuprim_loan *loan = loans; loan < loans + count; loan++)
    size_bytes += window_count(&loan->array->window) * (2 * gpuprim_type_size(loan->array->type) + sizeof(uint64_t));
  ((struct loan *)loans->record)->may_lack_scratch =
      loans->trusted && !storages_keep_room(&operation->graph->storages, size_bytes, true);
}

gpuprim_status gpuprim_array_lend(gpuprim_loan *loans, size_t count, gpuprim_env *env) {
  struct operation operation;
  TRY(need(count ? loans : NULL, "the first loan"));
  for (size_t i = 0; i < count; i++)
    loans[i].record = NULL;
  for (size_t i = 0; i < count; i++)
    TRY(check_reserved(loans[i].reserved, sizeof loans[i].reserved, "gpuprim_loan"));
  TRY(need(env, "the place for the environment"));
  if (!operation_begin_on(&operation, "lend", &loans->array, 1))
    return operation_end(&operation);
  struct order *order = &operation.graph->order;
  operation_let_device_catch_up(&operation);
  if (!loans->trusted && !operation.failure && operation.graph->has_unsent_change) { /* they must not get behind it */
    operation_begin_plan(&operation);
    operation_plan(&operation, PLAN_WANTED);
  }
  for (size_t i = 0; i < count && !operation.failure; i++)
    check_loan(&operation, &loans[i]);
  const bool are_stored = !operation.failure && store_loans(&operation, loans, count);
  if (are_stored && operation_take(&operation, order_open(order))) {
    expect_scratch(&operation, loans, count);
    follow_loans(&operation, loans, count);
    if (order->requests)
      order_sent(order, operation.name);
  }
  const gpuprim_ticket before = gpuprim_last_ticket(order->gpu, order->env.stream);
  for (size_t i = 0; i < count; i++)
    if (!are_stored || operation.failure)
      end_loan(operation.graph, &loans[i]);
    else
      describe_loan(&loans[i], before);
  *env = order->env;
  return operation_end(&operation);
}

/* Other threads may have used other parts of the arrays meanwhile, and the new ticket has to stand for those too. */
static void note_loans(struct operation *operation, const gpuprim_loan *loans, size_t count, const char *name,
                       bool failed) {
  struct order *order = &operation->graph->order;
  follow_loans(operation, loans, count);
  const gpuprim_ticket ticket = order_sent(order, name);
  order_backdate(order, ((struct loan *)loans->record)->before);
  if (!loans->trusted)
    order_note_risk(order, ticket);
  for (const gpuprim_loan *loan = loans; loan < loans + count; loan++) {
    const struct loan *record = loan->record;
    if (record->is_result)
      loan->array->cell->risks = order->risks;
    ledger_note(record->node->storage->ledger, ticket, loan->writes);
    if (record->length)
      ledger_note(record->length->storage->ledger, ticket, false);
    operation->on_host |= record->on_host || record->may_lack_scratch; /* either is waited for */
  }
  if (failed)
    order_poll(order, ticket);
}

gpuprim_status gpuprim_array_take_back(gpuprim_loan *loans, size_t count, const char *name, gpuprim_status status) {
  struct operation operation;
  bool are_lent = loans && count;
  for (size_t i = 0; are_lent && i < count; i++)
    are_lent = loans[i].record;
  if (!are_lent && status)
    return status;
  if (!are_lent)
    return FAIL(&last_error, GPUPRIM_INVALID, "an array that was not lent cannot be taken back");
  const struct error cause = status ? last_error : (struct error){0};
  if (!operation_begin_on(&operation, "take_back", &loans->array, 1))
    return operation_end(&operation);
  if (operation_take(&operation, order_open(&operation.graph->order)))
    note_loans(&operation, loans, count, name ? name : operation.name, status);
  operation_await_host(&operation);
  for (gpuprim_loan *loan = loans; loan < loans + count; loan++) {
    const struct loan *record = loan->record;
    if (loan->writes && record->copied && !status) {
      const struct value like = value_shaped(&operation, loan->array->window.rank, loan->array->window.shape);
      array_write(&operation, loan->array, value_with(&operation, &like, record->node));
      operation_let_go(&operation, 0);
    }
    end_loan(operation.graph, loan);
  }
  const gpuprim_status own = operation_end(&operation);
  if (status)
    last_error = cause;
  return status ? status : own;
}
