/* Waiting for the device, which lets go of the graph's lock. */
#include "client/array/graph.h"
#include "client/link/driver.h"

enum { SLICE_MS = 50 };

static bool is_interrupted(struct operation *operation) {
  const gpuprim_graph_options *options = &operation->graph->options;
  operation_resume(operation);
  const bool is = options->interrupted(options->context);
  operation_pause(operation);
  return is;
}

static gpuprim_status wait_in_slices(struct operation *operation, gpuprim_ticket ticket, int64_t timeout_ms) {
  gpuprim *gpu = operation->graph->order.gpu;
  while (operation->graph->options.interrupted && !operation->holds_memory &&
         (timeout_ms < 0 || timeout_ms > SLICE_MS)) {
    const gpuprim_status status = gpuprim_wait_ticket(gpu, ticket, SLICE_MS);
    if (status != GPUPRIM_TIMEOUT || is_interrupted(operation))
      return status;
    timeout_ms -= timeout_ms < 0 ? 0 : SLICE_MS;
  }
  return gpuprim_wait_ticket(gpu, ticket, timeout_ms);
}

bool operation_await(struct operation *operation, gpuprim_ticket ticket, int64_t timeout_ms) {
  struct order *order = &operation->graph->order;
  order_expose(order, ticket);
  operation_leave(operation);
  const gpuprim_status status = wait_in_slices(operation, ticket, timeout_ms);
  operation_return(operation);
  if (status == GPUPRIM_TIMEOUT)
    return operation_fail(operation, status, "the work is not done yet");
  return operation_take(operation, order_judge(order, ticket, status));
}

void operation_await_host(struct operation *operation) {
  struct order *order = &operation->graph->order;
  if (operation->on_host && order->chain)
    operation_await(operation, order_sent(order, NULL), GPUPRIM_FOREVER);
}

bool operation_await_program(struct operation *operation) {
  struct cuda_device *device;
  operation_pause(operation);
  gpuprim_status status = cuda_find(operation->graph->order.gpu, &device);
  if (!status && device)
    status = cuda_await(device);
  return status ? operation_fail(operation, status, "%s", gpuprim_last_error()) : !operation->failure;
}

void landing_release(gpuprim_graph *graph, struct landing *landing) {
  landing->next = graph->landings;
  graph->landings = landing;
  for (struct landing **place = &graph->landings; (landing = *place);)
    if (order_knows(&graph->order, landing->ticket)) {
      *place = landing->next;
      free(landing);
    } else {
      place = &landing->next;
    }
}

void landings_free(gpuprim_graph *graph) {
  for (struct landing *landing; (landing = graph->landings); free(landing)) {
    operation_pause(graph->operation);
    const gpuprim_status unwanted = gpuprim_wait_ticket(graph->order.gpu, landing->ticket, GPUPRIM_FOREVER);
    (void)unwanted;
    graph->landings = landing->next;
  }
}

static bool send_wanted(struct operation *operation, const char *name, gpuprim_graph *graph) {
  if (!operation_begin(operation, name, graph))
    return false;
  operation_begin_plan(operation);
  graph->plan.thread = 0;
  return operation_plan(operation, PLAN_WANTED);
}

gpuprim_status gpuprim_graph_send(gpuprim_graph *graph) {
  struct operation operation;
  send_wanted(&operation, "send", graph);
  return operation_end(&operation);
}

gpuprim_status gpuprim_graph_wait(gpuprim_graph *graph, int64_t timeout_ms) {
  struct operation operation;
  if (!send_wanted(&operation, "wait", graph))
    return operation_end(&operation);
  struct order *order = &graph->order;
  storages_rest(&graph->storages);
  struct timespec start, now;
  clock_gettime(CLOCK_MONOTONIC, &start);
  for (size_t stream = 0; stream < order->chain_capacity && !operation.failure; stream++) {
    const gpuprim_ticket ticket = order_unfinished(order, stream);
    if (!ticket.sequence)
      continue;
    clock_gettime(CLOCK_MONOTONIC, &now);
    const int64_t spent_ms = (now.tv_sec - start.tv_sec) * 1000 + (now.tv_nsec - start.tv_nsec) / 1000000;
    if (!operation_await(&operation, ticket,
                         timeout_ms < 0          ? timeout_ms
                         : timeout_ms > spent_ms ? timeout_ms - spent_ms
                                                 : 0) &&
        operation.failure->status != GPUPRIM_TIMEOUT) {
      failure_release(operation.failure); /* it is kept below, unless an older one is */
      operation.failure = NULL;
    }
  }
  if (order->unreported && !order->unreported->reported && !operation.failure) {
    operation.failure = order->unreported;
    order->unreported = NULL;
  }
  return operation_end(&operation);
}

gpuprim_status gpuprim_graph_ticket(gpuprim_graph *graph, gpuprim_ticket *ticket) {
  struct operation operation;
  if (ticket)
    *ticket = (gpuprim_ticket){0};
  if (!operation_begin(&operation, "ticket", graph))
    return operation_end(&operation);
  struct order *order = &graph->order;
  operation_begin_plan(&operation);
  if ((graph->nodes.wanted && !operation_plan(&operation, PLAN_WANTED)) || !ticket ||
      !operation_take(&operation, order_open(order)))
    return operation_end(&operation);
  storages_rest(&graph->storages);
  if (operation_take(&operation, order_unreported(order, order_stream(order)))) {
    *ticket = order_unfinished(order, order_stream(order));
    order_expose(order, *ticket);
  }
  return operation_end(&operation);
}

gpuprim_status gpuprim_graph_wait_ticket(gpuprim_graph *graph, gpuprim_ticket ticket, int64_t timeout_ms) {
  struct operation operation;
  if (!operation_begin(&operation, "wait", graph) || !ticket.sequence)
    return operation_end(&operation);
  if (order_has_sent(&graph->order, ticket))
    operation_await(&operation, ticket, timeout_ms);
  else
    operation_fail(&operation, GPUPRIM_INVALID, "the ticket is not the graph's");
  return operation_end(&operation);
}

/* The ledgers may change during a wait, so each search starts anew. */
static gpuprim_ticket find_shared_write(const struct order *order) {
  for (struct link *link = order->ledgers[1]; link; link = link->next)
    if (!order_knows(order, OWNER(link, struct ledger, link)->written))
      return OWNER(link, struct ledger, link)->written;
  return (gpuprim_ticket){0};
}

gpuprim_status gpuprim_graph_wait_shared(gpuprim_graph *graph) {
  struct operation operation;
  if (!operation_begin(&operation, "wait", graph))
    return operation_end(&operation);
  for (gpuprim_ticket ticket; (ticket = find_shared_write(&graph->order)).sequence;)
    if (!operation_await(&operation, ticket, GPUPRIM_FOREVER)) {
      if (operation.failure->status == GPUPRIM_TIMEOUT)
        return operation_end(&operation);
      failure_release(operation.failure); /* the ledger has it */
      operation.failure = NULL;
    }
  for (struct link *link = graph->order.ledgers[1]; link && !operation.failure; link = link->next)
    operation_take(&operation, ledger_failure(OWNER(link, struct ledger, link)));
  return operation_end(&operation);
}
